"""Applies a bundle to a sheet of new cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from radloom.cohort.cohort import Sources
from radloom.cohort.sheets.clinical import judge_levels, read_clinical
from radloom.cohort.sheets.joins import holder
from radloom.cohort.sheets.patients import stated_values
from radloom.errors import Finding, InputError, listing
from radloom.findings import describe, raise_on_errors
from radloom.inference.bundle import REASON, SETTINGS_DIGEST, Bundle, joined_reasons
from radloom.inference.distribution import effective_size
from radloom.inference.spelling import spelling
from radloom.levels import one_spelling
from radloom.outcomes.kinds import outcome_of
from radloom.params.study import ColumnPart, Data
from radloom.prediction.drift import Drift, DriftTest
from radloom.prediction.features import Values, features_of, numbers_of
from radloom.prediction.overrides import Overrides
from radloom.runtime.progress import say, warn


@dataclass(frozen=True)
class Predictions:
    """A model's predictions. Each table has a row for each case, in the order of the sheet.

    Attributes:
        bundle: The model.
        table: The columns id, those of the prediction, out_of_range and out_of_range_reason.
        inputs: What the model was given, in the form that a served model takes.
        truth: The true outcomes, as `Labelling.read` gives them. Their `stratum` is "" where a case has none.
        patients: The patient of each case.
        trained_on: Whether the model was trained on each case, or None if that cannot be determined.
        errors: Why some cases could not be read or measured. Those have no prediction.
        drift: How the cases as a group compare with the training cases.
    """

    bundle: Bundle
    table: pd.DataFrame
    inputs: pd.DataFrame
    truth: pd.DataFrame
    patients: pd.Series
    trained_on: np.ndarray | None
    errors: list[Finding]
    drift: Drift

    @property
    def is_predicted(self) -> np.ndarray:
        """Whether each case has a prediction. One without any feature has none."""
        return self.table[self.bundle.readout.outputs[0]].notna().to_numpy()

    @property
    def scorable(self) -> np.ndarray:
        """Whether each case has both a true outcome and a prediction."""
        return (self.truth["stratum"] != "").to_numpy() & self.is_predicted

    def scores(self, rows: np.ndarray) -> dict[str, Any]:
        """The metrics and their confidence intervals on `rows`. It is empty if their outcomes are all alike."""
        outcome = outcome_of(self.bundle)
        scored = self.table.join(self.truth).assign(patient=self.patients, site="", repeat=0, fold=0)[rows]
        if not len(scored) or not outcome.can_score(scored):
            return {}
        return outcome.performance(scored, "external").with_intervals


def apply_bundle(
    bundle: Bundle,
    cases: Path,
    given: Overrides,
    cache: Path,
    jobs: int | None,
    *,
    scoring: bool = True,
    keep_going: bool = False,
) -> Predictions:
    """Predict the cases of a sheet.

    Args:
        bundle: The model.
        cases: A table of features, or a manifest of images and masks.
        given: How this sheet and its files differ from those of training.
        cache: A folder for the features that are extracted from images.
        jobs: How many cores extract them. None uses all.
        scoring: Whether to read the true outcomes, if the sheet has them.
        keep_going: Whether to predict the other cases if some have an error.
    """
    sources = _with_patients(_sources(bundle, cases, given.data), bundle)
    ids = sources.sheet.ids(sources.data.id)
    is_told = given.data.keys() & {"labels", *sources.data.outcome_keys}
    has_labels = scoring and (is_told or all(map(sources.sheet.find, sources.data.outcome_columns)))
    truth = pd.DataFrame({"stratum": [""] * len(ids)})
    try:
        truth = _truth(sources) if has_labels else truth
    except InputError as error:
        if is_told:
            raise
        warn(f"The cases are predicted, but not scored. {error}")
    patients = sources.patients.names if (truth["stratum"] != "").any() else ids.reset_index(drop=True)

    clinical = _clinical_and_site(sources, bundle)
    features = features_of(sources, bundle, cache, jobs, given)
    errors = clinical.errors + features.errors
    failed = sources.ids.isin([error.case for error in errors])
    if errors and (failed.all() or not keep_going):
        raise InputError(describe(errors))
    inputs = pd.concat([clinical.table, features.table.reindex(columns=bundle.measured)], axis=1)
    if features.settings_digest:
        inputs = inputs.copy().assign(**{SETTINGS_DIGEST: features.settings_digest})

    X = bundle.matrix(inputs)
    X[failed] = np.nan
    answers = bundle.answers(inputs, X)
    answers[REASON][failed] = ""
    for case, reasons in features.flags.items():
        flag(answers, sources.ids.get_loc(case), reasons)
    for finding in reversed(errors):
        flag(answers, sources.ids.get_loc(finding.case), [error_as_reason(finding)])
    table = pd.DataFrame({"id": ids.to_numpy()} | answers)

    test, predicted = DriftTest(bundle), ~np.isnan(answers[bundle.readout.outputs[0]])
    counts = test.count(X[predicted], bundle.harmonised(inputs, X)[predicted])
    drift = test.judge(counts, _independent_rows(sources, predicted))
    return Predictions(bundle, table, inputs, truth, patients, bundle.fingerprints.match(features.table), errors, drift)


def flag(answers: Mapping[str, np.ndarray], row: int, reasons: Sequence[str]) -> None:
    """Puts `reasons` before those that the bundle's answer has for this row."""
    answers[REASON][row] = joined_reasons(*reasons, answers[REASON][row])
    answers["out_of_range"][row] = bool(answers[REASON][row])


def error_as_reason(error: Finding) -> str:
    return f"{error.place}{': ' if error.place else ''}{error.cause} {error.fix}".strip()


def _sources(bundle: Bundle, cases: Path, given: dict[str, Any]) -> Sources:
    """The sheet is read as the training sheet was, except for `given`. A column `id` may stand in for its ids."""
    trained = outcome_of(bundle).stated | bundle.sheet | {"patient": None, "table": cases}
    if given.get("event", trained.get("event")) != trained.get("event"):  # another column has its own coding
        trained["event_values"] = ()
    if bundle.extraction:
        trained["regions"] = bundle.extraction["regions"]
    if "site_from" in trained:
        trained["site"] = trained.pop("site_from")
    sources = Sources(Data.parse(trained | given, "--set data"))
    if "id" not in given:
        sheet = sources.read(cases)
        if not sheet.find(sources.data.id) and sheet.find("id"):
            return _sources(bundle, cases, given | {"id": "id"})
    return sources


def _truth(sources: Sources) -> pd.DataFrame:
    truth = sources.outcomes
    if sources.data.classes:
        written = one_spelling(sources.column(sources.data.target, "data.target"))
        unknown = written[(truth["stratum"] == "") & (written != "")].unique()
        if len(unknown):
            say(f"Not scored: the label {listing(unknown)}. The model knows {listing(sources.data.classes)}.")
    return truth


def _with_patients(sources: Sources, bundle: Bundle) -> Sources:
    """Only confidence intervals and drift need the patients, so the sheet may lack the column that training used."""
    in_training = Data.parse({"patient": bundle.sheet.get("patient")}, "The bundle").patient
    column = in_training.column if isinstance(in_training, ColumnPart) else in_training or "patient"
    if sources.data.patient is None and any(sheet.find(column) for sheet in sources.sheets):
        sources.data = sources.data.model_copy(update={"patient": in_training or "patient"})
    return sources


def _independent_rows(sources: Sources, rows: np.ndarray) -> float | None:
    """How many independent cases these rows are worth, or None if the sheet does not state their patients."""
    if sources.data.patient is None or not rows.any():
        return None
    try:
        patients = stated_values(sources.sheets, sources.data.id, sources.data.patient, "data.patient").map(spelling)
    except InputError:  # a prediction needs no patient
        return None
    return effective_size(patients.to_numpy(str)[rows]) if (patients[rows] != "").all() else None


def _clinical_and_site(sources: Sources, bundle: Bundle) -> Values:
    """The model's inputs other than features: its clinical variables, and the centre if it uses ComBat."""
    kinds = bundle.inputs
    inputs = read_clinical(
        sources.sheets, sources.data.id, [], [name for name in bundle.clinical if kinds[name] is str]
    )
    raise_on_errors(judge_levels(inputs, bundle.categories))
    errors = []
    for name in bundle.clinical:
        if kinds[name] is float:
            sheet = holder(sources.sheets, name)
            numbers = numbers_of(sources, sheet, [sheet.column(name, "data.clinical")], [name])
            inputs[name] = numbers.table[name]
            errors += numbers.errors
    inputs = inputs[bundle.clinical]
    if bundle.harmonisation and bundle.sheet["site"] not in inputs:
        inputs[bundle.sheet["site"]] = sources.sites.to_numpy()
    return Values(inputs, errors)


def log_warnings(found: Predictions) -> None:
    """Name the cases that have no prediction, or one that may be unreliable."""
    ids = found.table["id"]
    empty, failed = ~found.is_predicted, ids.isin([error.case for error in found.errors])
    if failed.any():
        warn(f"{describe(found.errors)}\n\nAn error, so no prediction: {listing(ids[failed], 20)}.")
    if (empty & ~failed).any():
        warn(f"No features, so no prediction: {listing(ids[empty & ~failed], 20)}.")
    if "harmonised" in found.table and not found.table["harmonised"].all():
        unadjusted = ids[~found.table["harmonised"]]
        warn(f"From a centre that ComBat was not fitted on, so unadjusted: {listing(unadjusted, 20)}.")
    flagged = found.table["out_of_range"] & ~empty
    if flagged.any():
        first = found.table[flagged].iloc[0]
        warn(
            f"Outside the training range, so not to be trusted: {listing(ids[flagged], 20)}. The column {REASON} says "
            f"why. For {first['id']}, {first[REASON]}."
        )
    if found.drift.status == "drift":
        warn(found.drift.warning())
