"""What `check` finds in the sheets: errors in the labels, and columns that are not what they seem."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from radloom.cohort.cohort import Sources
from radloom.cohort.sheets.clinical import code_levels, judge_levels
from radloom.cohort.sheets.endpoints import Endpoint, find_endpoints, tells_of_survival
from radloom.cohort.sheets.joins import unmatched_ids
from radloom.cohort.sheets.same_rows import merge_patients, same_rows
from radloom.cohort.subgroups import check_subgroups
from radloom.errors import Finding, InputError, listing
from radloom.inference.spelling import normalise_name
from radloom.params.study import CrossValidation
from radloom.schema import as_yaml
from radloom.validation.splits import design_folds
from radloom.validation.validity import Validity


def sheet_findings(sources: Sources, cv: CrossValidation) -> list[Finding]:
    """All that the sheets show before any scan is read."""
    checks = SheetChecks(sources, cv)
    return _collected([checks.of_table, *checks.of_study()])


@dataclass(frozen=True)
class SheetChecks:
    """`measured` are the features from `extract`, and `same_scans` the groups of rows that share a scan."""

    sources: Sources
    cv: CrossValidation
    measured: pd.DataFrame | None = None
    same_scans: Sequence[Sequence[int]] = ()

    def findings(self) -> list[Finding]:
        return _collected(self.of_study())

    def of_study(self) -> list[Callable[[], Iterator[Finding]]]:
        return [
            self._of_ids,
            self._of_labels,
            self._of_design,
            self._of_copies,
            lambda: self._validity.of_patients(),
            lambda: self._validity.of_centres(held_out=self.cv.hold_out == "sites"),
            lambda: self._validity.of_features(),
        ]

    def of_table(self) -> Iterator[Finding]:
        data = self.sources.data
        features = self.sources.features if data.table else self.sources.joined
        if features is None:
            return
        place = str(data.table or data.joined_table)
        if ignored := self.sources.ignored_columns:
            fix = "To use one, name it in data.clinical, or list the features in data.features."
            yield Finding("note", "", place, f"Not features, and left out: {listing(ignored, 200)}.", fix)
        if features.no_value:
            counts = listing(f"{name} ({count})" for name, count in features.no_value.items())
            total = sum(features.no_value.values())
            yield Finding(
                "note", "", place, f"{total:,} cells such as #DIV/0!, inf or N/A are missing values, in {counts}."
            )

    @cached_property
    def usable(self) -> pd.Series:
        """Whether a row has a label and, once they are known, any feature."""
        measured = True if self._features is None else ~np.isnan(self._features.to_numpy()).all(axis=1)
        return (self.sources.labels["stratum"] != "") & measured

    @cached_property
    def patients(self) -> pd.Series:
        """Of all rows. Patients who share a scan or a row of features count as one."""
        groups = ([row for row in group if self.usable[row]] for group in (*self._same_rows, *self.same_scans))
        return merge_patients(self.sources.labels["patient"], [rows for rows in groups if len(rows) > 1])

    @cached_property
    def _labelled(self) -> pd.DataFrame:
        return self.sources.labels[self.sources.labels["stratum"] != ""]

    @cached_property
    def _features(self) -> pd.DataFrame | None:
        return self.sources.features.table if self.measured is None and self.sources.data.table else self.measured

    @cached_property
    def _same_rows(self) -> list[list[int]]:
        return [] if self._features is None else same_rows(self._features.to_numpy())

    @cached_property
    def _validity(self) -> Validity:
        cases = self.sources.labels.assign(patient=self.patients)[self.usable]
        if cases.empty:
            raise InputError(
                f"No case has both a label and features. Check {listing(self.sources.data.outcome_columns)}."
            )
        return Validity(
            self.sources, cases.assign(stratum=self.sources.labelling.outcome_groups(cases)), self._features
        )

    def _of_ids(self) -> Iterator[Finding]:
        sources = self.sources
        sources.sheet.ids(sources.data.id)
        yield from (Finding("note", "", str(sheet.path), note) for sheet in sources.sheets for note in sheet.notes)
        if sources.data.labels and not sources.outcomes.empty:
            yield from unmatched_ids(sources.read(sources.data.sheet), sources.sheets[1], sources.data.id)
        if sources.data.joined_table and sources.joined:
            yield from unmatched_ids(sources.sheet, sources.read(sources.data.joined_table), sources.data.id)
        if sources.patients.source == "ids":
            count = sources.patients.names.nunique()
            cause = f"By their ids and labels, the cases are lesions or visits of {count:,} patients."
            fix = f"If they are not, set  data.patient: {as_yaml(sources.data.id)}"
            yield Finding("note", "", sources.data.id, cause, fix, summary=cause)

    def _of_labels(self) -> Iterator[Finding]:
        sources = self.sources
        unlabelled = sources.labels["id"].drop(self._labelled.index)
        if len(unlabelled):
            cause = f"{len(unlabelled):,} cases have no label, and are left out: {listing(unlabelled, 20)}."
            yield Finding("note", "", sources.data.outcome_name, cause)
        yield from sources.labelling.findings(sources.labels, sources)
        if sources.data.outcome_kind != "survival":
            yield from self._of_unused_follow_up()

    def _of_unused_follow_up(self) -> Iterator[Finding]:
        """A target that is made of survival ignores the censoring, or drops the censored cases."""
        data, labels = self.sources.data, self.sources.labels
        endpoints = find_endpoints(self.sources.sheets)
        origins = list(filter(self._makes_the_target, endpoints))
        if not origins and not tells_of_survival(data.target):
            return
        cause = (
            f"The target {data.target} seems to be made of survival. Cases whose follow-up ended early are then left "
            "out or mislabelled, which biases the result. A survival study uses them all."
        )
        fix = "For one, name the times in data.time and the events in data.event, and remove data.target."
        if endpoints:
            fix = f"For one, replace data.target with:\n{(origins or endpoints)[0].lines}"
        is_biased = data.outcome_kind == "continuous" or (endpoints and len(self._labelled) < len(labels))
        yield Finding("warning" if is_biased else "note", "", data.target, cause, fix, cause)

    def _makes_the_target(self, endpoint: Endpoint) -> bool:
        """Whether the target is one of its columns, or is told by its time alone."""
        sources = self.sources
        if normalise_name(sources.data.target) in map(normalise_name, (*endpoint.time, endpoint.event)):
            return True
        times = pd.to_numeric(sources.column(endpoint.time[0], "data.time").str.replace(",", "."), errors="coerce")
        cases = self._labelled
        column = times[cases.index].to_numpy(float)[:, None]
        return len(cases) > 0 and bool(sources.labelling.leaking_columns(column, cases))

    def _of_design(self) -> Iterator[Finding]:
        sources, cases = self.sources, self._labelled
        design_folds(cases, sources.labelling, self.cv)
        if sources.data.site and len(ids := cases["id"][cases["site"] == ""]):
            cause, summary = f"The centre is empty for {listing(ids)}.", f"The centre is empty for {len(ids):,} cases."
            yield Finding("warning", "", "data.site", cause, "Fill it in.", summary)
        check_subgroups(sources)
        inner = cases.index[~cases["external"]]
        coding = code_levels(sources.clinical.loc[inner])
        yield from judge_levels(sources.clinical.loc[cases.index.difference(inner)], coding.categories)

    def _of_copies(self) -> Iterator[Finding]:
        if not self.sources.data.table:
            return
        ids = self.sources.sheet.ids(self.sources.data.id).to_numpy()
        for first, *others in self._same_rows:
            cause = f"It has the same values as {listing(ids[others])}, so they count as one patient."
            summary = "a row has the same values as another, but for rounding. Such rows count as one patient."
            yield Finding(
                "warning",
                ids[first],
                str(self.sources.sheet.path),
                cause,
                "Remove the copy.",
                summary,
                code="copied-row",
            )


def _collected(checks: Sequence[Callable[[], Iterator[Finding]]]) -> list[Finding]:
    """Each check goes on whatever the others found."""
    findings: list[Finding] = []
    for check in checks:
        try:
            findings.extend(check())
        except InputError as error:
            findings.append(Finding("error", "", "sheets", str(error)))
    return list(dict.fromkeys(findings))
