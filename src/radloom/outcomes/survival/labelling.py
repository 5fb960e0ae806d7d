"""Times and events as a study's sheets state them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from radloom.errors import Finding, InputError, listing
from radloom.inference.spelling import spelling
from radloom.outcomes.base import Columns
from radloom.outcomes.labelling import BaseLabelling, codes_for_missing, patient_weights, quantile_bands
from radloom.outcomes.survival.events import (
    choice_of_events,
    is_censoring,
    read_events,
    rests_on_convention,
    says_alive,
    tally,
)
from radloom.outcomes.survival.outcome import Survival, has_comparable_pair, survival_of
from radloom.outcomes.survival.times import Times, read_times
from radloom.params.study import CrossValidation

if TYPE_CHECKING:
    from radloom.outcomes.confounders import Contrasts

_ENOUGH_EVENTS = 30
_LATE_EVENTS = 0.65  # in ten public cohorts, the share of pairs whose event is the later one was 0.06 to 0.43


@dataclass(frozen=True)
class SurvivalLabelling(BaseLabelling):
    """A `Labelling`. Its fields are the keys of `data` with those names."""

    noun: ClassVar[str] = "time to the event"
    columns: ClassVar[tuple[str, ...]] = ("time", "event")
    time: Sequence[str]
    event: str
    event_values: Sequence[str] = ()
    time_unit: str | None = None
    horizons: Sequence[float] = ()

    def read(self, sheets: Columns) -> pd.DataFrame:
        events, times = self._events(sheets).to_numpy(), self._times(sheets).values.to_numpy()
        strata = np.select([np.isnan(times), events == 1], ["", "event"], "censored")
        return pd.DataFrame({"time": times, "event": (strata == "event").astype(int), "stratum": strata})

    def findings(self, cases: pd.DataFrame, sheets: Columns) -> Iterator[Finding]:
        from radloom.outcomes.survival.horizons import horizon_findings

        labelled, unit = cases[cases["stratum"] != ""], self._times(sheets).unit
        yield from self._of_coding(cases, sheets)
        yield from self._of_times(labelled, unit)
        development = labelled[~labelled["external"]]
        events = development["patient"][development["event"] == 1].nunique()
        if not events:  # the folds say so
            return
        if events < _ENOUGH_EVENTS:
            cause = f"Only {events} patients have the event, and a survival model learns from these."
            fix = f"With fewer than {_ENOUGH_EVENTS}, treat its results as exploratory."
            yield Finding("warning", "", self.event, cause, fix)
        yield from horizon_findings(self.horizons, survival_of(development), patient_weights(development), unit)

    def outcome(self, development: pd.DataFrame, sheets: Columns) -> Survival:
        from radloom.outcomes.survival.horizons import default_horizon

        unit = self._times(sheets).unit
        horizons = self.horizons or [default_horizon(survival_of(development), patient_weights(development), unit)]
        return Survival(unit, list(dict.fromkeys(horizons)))

    def outcome_groups(self, cases: pd.DataFrame) -> pd.Series:
        return cases["stratum"] + quantile_bands(cases["time"], 3).astype(str)

    def assign_folds(self, development: pd.DataFrame, cv: CrossValidation) -> np.ndarray:
        """Stratified on whether a patient has the event."""
        from radloom.outcomes.folds import stratified_folds

        patients, _ = pd.factorize(development["patient"])
        has_event = np.bincount(patients, development["event"]) > 0
        if has_event.sum() < cv.folds:
            fix = "Lower cv.folds, or check" if has_event.sum() >= 2 else "Check"
            raise InputError(
                f"Each of the {cv.folds} folds needs a patient with the event, and of {len(has_event):,} patients with "
                f"a time, {has_event.sum()} have it. {fix} data.event and data.event_values."
            )
        folds = stratified_folds(has_event, cv.folds, cv.repeats, cv.seed)[:, patients]
        if not any(has_comparable_pair(fold) for _, fold in development.groupby(folds[0])):
            raise InputError(
                "No test fold has an event that precedes another patient's time, so no C-index can be measured. "
                "Lower cv.folds, or check data.time."
            )
        return folds

    def check_external_set(self, cases: pd.DataFrame) -> None:
        if cases["external"].any() and not has_comparable_pair(cases[cases["external"]]):
            raise InputError(
                "The external set (data.split) has no event that precedes another patient's time, so no C-index can "
                "be measured on it. Add cases to it."
            )

    def check_held_out_sites(self, development: pd.DataFrame) -> None:
        lacking = [site for site, cases in development.groupby("site") if not has_comparable_pair(cases)]
        if lacking:
            raise InputError(
                f"The centre {listing(lacking)} has no event that precedes another patient's time, so it cannot be a "
                "test fold. Merge it with another centre, or use  cv.hold_out: patients"
            )

    def contrasts(self, cases: pd.DataFrame) -> "Contrasts":
        from radloom.outcomes.survival.confounders import TimeContrasts

        return TimeContrasts(survival_of(cases), cases["patient"], "C-index")

    def _events(self, sheets: Columns) -> pd.Series:
        return read_events(sheets.column(self.event, "data.event"), self.event, self.event_values).set_axis(sheets.ids)

    def _times(self, sheets: Columns) -> Times:
        return read_times(sheets, self.time, self._events(sheets), self.time_unit)

    def _of_coding(self, cases: pd.DataFrame, sheets: Columns) -> Iterator[Finding]:
        written, has_status = sheets.column(self.event, "data.event"), self._events(sheets).notna().to_numpy()
        for value in self.event_values:
            if not (read_events(written, self.event, [value]) == 1).any():
                raise InputError(f"data.event_values: {self.event} has no '{value}'. It holds {tally(written)}.")
        events, censored = (written[cases["stratum"] == name] for name in ("event", "censored"))
        cause = (
            f"In the sheet, {len(events):,} cases had the event, and {len(censored):,} are censored. In the column "
            f"{self.event}, the event is {tally(events) or 'absent'}, and censored is {tally(censored) or 'absent'}."
        )
        gaps = {"no event status": (~has_status).sum(), "no time": (has_status & (cases["stratum"] == "")).sum()}
        if any(gaps.values()):
            cause += f" Left out: {listing(f'{count:,} with {gap}' for gap, count in gaps.items() if count)}."
        event_values, censored_values = (tally(own, counted=False) or "absent" for own in (events, censored))
        summary = f"In the column {self.event}, the event is {event_values}, and censored is {censored_values}."
        yield Finding("note", "", self.event, cause, summary=summary)

        if not self.event_values and rests_on_convention(written, self.event) and _events_come_late(cases):
            cause = (
                f"In the column {self.event}, the cases with {event_values} have clearly longer times than those with "
                f"{censored_values}. That is usual for censored cases, and not for events."
            )
            yield Finding("error", "", self.event, cause, choice_of_events(written[has_status]))
        if alive := list(filter(says_alive, events.unique())):
            cause = f"By data.event_values, {listing(alive)} is the event, but it usually means that there was none."
            yield Finding("warning", "", self.event, cause, "List the values that mean that the event happened.")
        if not all(map(is_censoring, censored.unique())) and censored.map(spelling).nunique() > 1:
            cause = (
                f"Several values of {self.event} count as censored: {tally(censored)}. If one is a competing event, "
                "such as death from another cause, the absolute risks are too high."
            )
            fix = "To count it as the event, add it to data.event_values. Empty the cells of an unknown status."
            yield Finding("warning", "", self.event, cause, fix)

    def _of_times(self, cases: pd.DataFrame, unit: str | None) -> Iterator[Finding]:
        place = self.time[-1]
        if unit is None:
            cause = f"The unit of the times in {place} is not stated, so the axes and horizons have none."
            yield Finding("note", "", "data.time_unit", cause, "Set it to days, weeks, months or years.", cause)
        if len(ids := cases["id"][cases["time"] == 0]):
            summary = f"Cases with a time of 0 are kept: {len(ids):,}."
            yield Finding("note", "", place, f"{summary} See case {listing(ids)}.", summary=summary)
        yield from codes_for_missing(cases["time"], cases["id"], place)
        outcomes = cases.drop_duplicates(["patient", *self.columns])["patient"]
        if len(differing := outcomes[outcomes.duplicated()].unique()):
            summary = f"Patients whose rows differ in their time or event: {len(differing):,}. Each row keeps its own."
            fix = "That is right for an event of each lesion, or for scans on several dates."
            yield Finding("note", "", place, f"{summary} See patient {listing(differing)}.", fix, summary)


def _events_come_late(cases: pd.DataFrame) -> bool:
    """Whether the events have far longer times than the censored cases, by Mann and Whitney's U."""
    cases = cases[cases["stratum"] != ""].drop_duplicates("patient")
    is_event = cases["event"] == 1
    events, censored = is_event.sum(), (~is_event).sum()
    if not events or not censored:
        return False
    share = (cases["time"].rank()[is_event].mean() - (events + 1) / 2) / censored
    noise = np.sqrt((len(cases) + 1) / (12 * events * censored))
    return bool(share > max(_LATE_EVENTS, 0.5 + 3 * noise))
