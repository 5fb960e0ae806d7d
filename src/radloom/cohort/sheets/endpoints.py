"""The survival endpoints that a sheet seems to hold, by its columns' names and values. They are only ever proposed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import NamedTuple

import pandas as pd

from radloom.cohort.sheets.column_names import is_radiomic
from radloom.cohort.sheets.sheet import Sheet
from radloom.columns import words
from radloom.inference.spelling import spelling
from radloom.levels import known_spellings
from radloom.outcomes.survival.dates import holds_dates
from radloom.outcomes.survival.events import is_plain
from radloom.outcomes.survival.times import names_a_contact
from radloom.schema import as_yaml

# The patterns are matched against `words`. The first endpoint that a name fits is its own.
_ENDPOINTS = {
    "progression": r"\b(pfs|pfi|ttp|progress\w+)\b",
    "metastasis": r"\b(dmfs|mfs|metasta\w+)\b",
    "recurrence": r"\b(dfs|dfi|l?rfs|efs|ttr|recur\w+|relaps\w+|(disease|event) free)\b",
    "death from the disease": r"\b(dss|css|(disease|cancer) specific)\b",
    "death": r"\b(os|surviv\w+|death|dead\w*|died|deceased|alive|vital status)\b",
}
_EVENT = re.compile(r"\b(events?|cens\w*|cnsr)\b|^(last |patient )?(status|outcome)\b")
_TIME = re.compile(r"\b(time|follow ?up|fu|days|months|weeks|years|aval)\b")
_NO_FOLLOW_UP = re.compile(r"\b(age|birth|echo|repetition|inversion|acquisition|peak|pack|smok\w+)\b|\b\d+ (y|year)")
_START = re.compile(r"\b(scan|study|imaging|ct|mri?|pet|diagnosis|surgery|operation|baseline|start)\b")
_MOST_CODES = 5  # in a column of events
_NUMBER = r"[<>]?-?[\d.,' ]*\d"


class Endpoint(NamedTuple):
    time: list[str]
    event: str

    @property
    def lines(self) -> str:
        """For params.yaml."""
        time = self.time[0] if len(self.time) == 1 else self.time
        return f"  data.time: {as_yaml(time)}\n  data.event: {as_yaml(self.event)}"


@dataclass
class _Candidates:
    """The columns that may tell of survival, by the endpoint in their name. It is "" for a plain `Time` or `Event`."""

    events: dict[str, str] = field(default_factory=dict)
    times: dict[str, list[str]] = field(default_factory=dict)
    end_dates: dict[str, list[str]] = field(default_factory=dict)
    start_dates: list[str] = field(default_factory=list)

    def consider(self, sheet: Sheet, name: str) -> None:
        spelt = words(name)
        endpoint = next((key for key, pattern in _ENDPOINTS.items() if re.search(pattern, spelt)), "")
        names_time = _TIME.search(spelt) or "date" in spelt or names_a_contact(name)
        if not (endpoint or names_time or _EVENT.search(spelt)):
            return
        cells = sheet.cells[name]
        cells = cells[known_spellings(cells) != ""]
        if _NO_FOLLOW_UP.search(spelt) or cells.empty:
            return
        if holds_dates(cells):
            if endpoint or names_a_contact(name) or re.search(r"\b(end|event)\b", spelt):
                self.end_dates.setdefault(endpoint, []).append(name)
            elif _START.search(spelt):
                self.start_dates.append(name)
        elif _holds_events(cells):
            if endpoint or _EVENT.search(spelt):
                self.events.setdefault(endpoint, name)
        elif cells.nunique() > _MOST_CODES and cells.str.fullmatch(_NUMBER).mean() > 0.5:
            self.times.setdefault(endpoint, []).append(name)

    def time_columns(self, endpoint: str) -> list[str]:
        """The `data.time` for the events of this endpoint. It is empty if no column suits them."""
        timed = {*self.times, *self.end_dates}
        if endpoint not in timed:
            # A plain `Time` or `Event` goes with the only endpoint that lacks its own.
            others = [key for key in timed - self.events.keys() if not endpoint or key in ("", "death")]
            if len(others) == 1:
                (endpoint,) = others
        times, end_dates = _ends(self.times, endpoint), _ends(self.end_dates, endpoint)
        if not times and end_dates and len(self.start_dates) == 1:
            return [*self.start_dates, *end_dates]
        return times


def find_endpoints(sheets: Sequence[Sheet]) -> list[Endpoint]:
    """Each has a column of events and the columns of its times. Overall survival comes first."""
    candidates = _Candidates()
    for sheet in sheets:
        for name in filterfalse(is_radiomic, sheet.cells):
            candidates.consider(sheet, name)
    found: list[Endpoint] = []
    for endpoint in dict.fromkeys(["death", "", *_ENDPOINTS]):
        columns = candidates.time_columns(endpoint) if endpoint in candidates.events else []
        if columns and not any(columns == other.time for other in found):
            found.append(Endpoint(columns, candidates.events[endpoint]))
    return found


def tells_of_survival(name: str) -> bool:
    return bool(re.search(rf"{_ENDPOINTS['death']}|\b([pdre]fs|dss|css|mortality|time to \w+)\b", words(name)))


def _holds_events(cells: pd.Series) -> bool:
    values = cells.map(spelling).unique()
    is_code = [is_plain(value) or re.fullmatch(r"\d", value) for value in values]
    return 2 <= len(values) <= _MOST_CODES and any(is_code)


def _ends(columns: dict[str, list[str]], endpoint: str) -> list[str]:
    """One column; or that of the event alone, such as `days_to_death`, and then that of the last contact."""
    own = columns.get(endpoint, [])[:1]
    is_of_event_alone = own and re.search(r"\b(to|of) (?!.*\b(or|last)\b)|\bdate\b", words(own[0])) and endpoint
    contacts = list(filter(names_a_contact, columns.get("", [])))
    return own + contacts[:1] if is_of_event_alone else own
