"""Evidence that several rows are one patient's, where nothing states who the patients are."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from radloom.cohort.evidence.groupings import FEW_ROWS, FOLDER, Grouping
from radloom.cohort.evidence.likeness import Likeness
from radloom.cohort.sheets.column_names import ID_LIKE, PATIENT_LIKE, is_bookkeeping, tells_of_the_patient
from radloom.errors import Finding
from radloom.schema import as_yaml

PATIENTS = "data.patient"  # the place of these findings
_MANY_GROUPS = 10  # fewer are mostly centres or scanners, and are tested as confounders
_LEAST_GROUPS = 5
_PAIRS_OF_A_GROUP, _SAME_OUTCOME, _BY_CHANCE = 3, 0.9, 1e-4
_LARGEST_SHARE = 0.25  # of the rows, that one patient may have
_CHOICES = 3
_ONLY_PEOPLE = re.compile("patient|subj|participant|person|animal|mrn", re.IGNORECASE)
_NUMBERED_PART = r"(?i)^(.*\d)[ _.-](?:lesion|slice|visit|nodule|node|roi|ses)[ _.-]?\d+$"


class Evidence(NamedTuple):
    """For one way of grouping the rows."""

    grouping: Grouping
    named: bool  # the column's name proposes it
    built: bool  # the ids or paths are built of a group and its members
    one_outcome: bool
    alike: bool

    @property
    def reasons(self) -> list[str]:
        reasons = {
            "the column is named like a patient id": self.named,
            "that is how a patient's lesions, visits or slices are usually named": self.built,
            "they share their outcome far more often than chance": self.one_outcome,
            "their features are far more alike than those of other rows": self.alike,
        }
        return [reason for reason, holds in reasons.items() if holds]

    @property
    def rank(self) -> tuple[int, ...]:
        """Lowest for the likeliest grouping. In a tie the coarser wins: a patient's visits must not be split."""
        has_gaps = bool((self.grouping.codes < 0).any())
        return not self.named, not self.built, has_gaps, not self.one_outcome, self.grouping.count


def patients_in_ids(ids: pd.Series, outcomes: pd.Series) -> pd.Series | None:
    """P01_lesion1 and P01_lesion2 are one patient's, if the outcomes bear it out. Site3_ROI_017 is spelt alike."""
    patients = ids.str.extract(_NUMBERED_PART)[0].fillna(ids)
    labelled = (outcomes != "").to_numpy()
    grouping = Grouping("", patients[labelled])
    if not patients.duplicated().any() or not _has_many_groups(grouping):
        return None
    agreeing, _ = _agreement(grouping, pd.factorize(outcomes[labelled])[0])
    return patients if agreeing.all() and grouping.sizes.mean() < grouping.count else None


def patient_finding(
    groupings: Sequence[Grouping],
    cases: pd.DataFrame,
    likeness: Likeness | None,
    id_column: str,
    *,
    stated: bool,
    grouped: bool,
    listed: bool,
) -> Finding | None:
    """An error if the rows seem to belong together, or a warning if the user `stated` that they do not.

    `cases` has the patient, stratum and site of each row. Without features there is no `likeness`. `grouped`: some
    patients are known to have several rows, but what is taken for a patient may be only one of their visits.
    `listed`: a column `patient` tells the rows apart, so likeness that no grouping explains is only a warning.
    """
    found = [_evidence(grouping, cases, likeness, id_column) for grouping in groupings]
    if grouped:  # the rows of one patient share their neighbours, so their likeness alone proves little
        found = [each._replace(alike=each.alike and each.one_outcome) for each in found]
    found = [each for each in found if (each.alike if stated else each.reasons)]
    found.sort(key=lambda each: each.rank)
    offered = [grouping for grouping in groupings if _may_be_patients(grouping, cases)]
    if found:
        best = found[0]
        offered = [each.grouping for each in found if each.named or each.built or not (best.named or best.built)]
        rows, count = best.grouping.sizes.sum(), best.grouping.count
        cause = f"By {best.grouping.name}, {rows:,} rows fall into {count:,} groups: {'; '.join(best.reasons)}."
    elif likeness is None or grouped:
        return None
    elif likeness.adjacent_rows_are_alike():
        cause = "Rows next to each other are far more alike than the rest, and share their outcome."
    elif likeness.rows_form_clusters():
        cause = "The rows fall into small groups that are far more alike than the rest, and share their outcome."
    else:
        return None
    cause += " If such rows are one patient's, that patient would be both trained and tested on."
    if stated or (listed and not found):
        claim = "The patients were stated" if grouped else "Each row was stated to be a different patient"
        cause = f"{claim}, but some seem to belong together. {cause}"
        return Finding("warning", "", PATIENTS, cause, "If so, the results are optimistic: correct data.patient.")
    return Finding("error", "", PATIENTS, cause, _choices(offered, id_column))


def _choices(groupings: Sequence[Grouping], id_column: str) -> str:
    lines = []
    distinct = {grouping.partition: grouping for grouping in reversed(groupings)}
    for grouping in [each for each in groupings if each is distinct[each.partition]][:_CHOICES]:
        example = grouping.values[grouping.codes == grouping.sizes.argmax()].iloc[0]
        comment = f"{grouping.count:,} patients, such as {example}"
        if gaps := int((grouping.values == "").sum()):
            comment += f"; first fill in its {gaps:,} empty cells"
        lines.append(f"data.patient: {grouping.setting}    # {comment}")
    lines.append(f"data.patient: {as_yaml(id_column)}    # every row is a different patient")
    if groupings and groupings[0].sizes.mean() > FEW_ROWS:
        lines.append(f"data.site: {groupings[0].setting}    # the groups are centres, and not patients")
    lead = "Add one of these lines to params.yaml:"
    if not groupings:
        lead = "Add a column named patient to the sheet, or else this line to params.yaml:"
    return "\n  ".join([lead, *lines])


def _evidence(grouping: Grouping, cases: pd.DataFrame, likeness: Likeness | None, id_column: str) -> Evidence:
    nothing = Evidence(grouping, named=False, built=False, one_outcome=False, alike=False)
    # A patient who is known already, as by a copied row, counts once.
    first_rows = ~cases["patient"].duplicated().to_numpy()
    once = Grouping(grouping.column, grouping.cells[first_rows], grouping.pattern) if not first_rows.all() else grouping
    if once.sizes.max(initial=0) < 2 or grouping.splits_rows_like(pd.factorize(cases["site"])[0]):
        return nothing
    named = not grouping.pattern and _is_named_like_a_patient(grouping)
    if not _has_many_groups(once):
        alike = likeness is not None and _may_be_patients(grouping, cases) and likeness.groups_are_alike(grouping.codes)
        return nothing._replace(named=named, alike=alike)
    return Evidence(
        grouping,
        named,
        built=grouping.pattern == FOLDER or (grouping.column == id_column and _has_recurring_endings(once)),
        one_outcome=_groups_share_an_outcome(once, pd.factorize(cases["stratum"][first_rows])[0]),
        alike=likeness is not None and likeness.groups_are_alike(grouping.codes),
    )


def _has_many_groups(grouping: Grouping) -> bool:
    if grouping.sizes.max() > grouping.sizes.sum() * _LARGEST_SHARE and grouping.sizes.max() > FEW_ROWS:
        return False
    return grouping.count >= _MANY_GROUPS or (grouping.count >= _LEAST_GROUPS and grouping.sizes.mean() <= 2)


def _may_be_patients(grouping: Grouping, cases: pd.DataFrame) -> bool:
    """Whether every row has a group and every group one outcome, as with the slices of a handful of animals."""
    if grouping.count < _LEAST_GROUPS or (grouping.codes < 0).any():
        return False
    outcomes = cases["stratum"].groupby(grouping.codes).nunique()
    return bool(outcomes.max() == 1 and grouping.count >= 2 * cases["stratum"].nunique())


def _is_named_like_a_patient(grouping: Grouping) -> bool:
    """The values must fit a name of several meanings: Group may hold two arms, pT a stage and PT a clotting time."""
    name = grouping.column
    if PATIENT_LIKE.fullmatch(name):
        if _ONLY_PEOPLE.search(name):
            return True
        is_measured = grouping.cells.str.fullmatch(r"\d+[.,]\d*[1-9]").mean() > 0.5
        return _has_many_groups(grouping) and not is_measured and not tells_of_the_patient(name)
    is_id = bool(ID_LIKE.fullmatch(name)) and not is_bookkeeping(name)
    return is_id and grouping.count >= max(_MANY_GROUPS, 2 * grouping.sizes.mean())


def _has_recurring_endings(grouping: Grouping) -> bool:
    """Whether each id is its group and one of a few endings, as 001_L and 001_R are."""
    if grouping.sizes.mean() > FEW_ROWS or not grouping.is_beginning:
        return False
    endings = set(map(str.removeprefix, grouping.cells, grouping.values))
    # Hexadecimal or random ids share beginnings by chance, and have no gap or change of kind at a fixed place.
    forms = {re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", value)) for value in grouping.values}
    return len(endings) <= max(len(grouping.cells) / 4, 2) and len(forms) <= 3


def _groups_share_an_outcome(grouping: Grouping, outcomes: np.ndarray) -> bool:
    if grouping.sizes.mean() >= grouping.count and not grouping.pattern:  # such as subtypes of the outcomes
        return False
    agreeing, by_chance = _agreement(grouping, outcomes)
    p_value = scipy.stats.binom.sf(agreeing.sum() - 1, len(agreeing), by_chance)
    return bool(agreeing.mean() >= _SAME_OUTCOME and p_value < _BY_CHANCE)


def _agreement(grouping: Grouping, outcomes: np.ndarray) -> tuple[np.ndarray, float]:
    """For a few pairs of rows in each group, whether they have one outcome; and the chance of that.

    The chance is at least that of rows in successive groups, since ties in a survival time share their outcome too.
    """
    # In a sheet that is sorted by outcome, the first rows of any group would agree.
    shuffled = np.random.default_rng(0).permutation(len(outcomes))
    order = shuffled[np.argsort(grouping.codes[shuffled], kind="stable")]
    order = order[grouping.codes[order] >= 0]
    groups, outcomes = grouping.codes[order], outcomes[order]
    agree, within = outcomes[1:] == outcomes[:-1], groups[1:] == groups[:-1]
    place_in_group = np.arange(len(groups)) - np.searchsorted(groups, groups)
    at_random = np.square(np.bincount(outcomes) / len(outcomes)).sum()
    return agree[within & (place_in_group[1:] <= _PAIRS_OF_A_GROUP)], max(at_random, agree[~within].mean())
