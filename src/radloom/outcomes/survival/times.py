"""Each case's time to the event or to the last follow-up, from one column or from several."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from radloom.columns import words
from radloom.errors import InputError, listing
from radloom.levels import without_unknown
from radloom.outcomes.base import Columns
from radloom.outcomes.survival.dates import holds_dates, read_dates

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}

_UNITS = {
    "days": r"days?|tage|jours|d[ií]as|giorni|.*\u5929.*",
    "weeks": r"weeks?|wks?",
    "months": r"months?|mths?|mos?|monate|mois|meses|mesi",
    "years": r"years?|yrs?|jahre",
}
_CONTACT = re.compile(r"\b(last|follow\w*|fu|contact|alive|seen|censor\w*)\b")
_START = re.compile(r"\b(start|entry|begin|baseline|enrol\w*)\b(?!.* to )")
_SERIAL_DATES = 25_000, 60_000  # the years 1968 to 2064, in days from 1900
_NEARLY_ALL = 0.9
_STRAY_EVENTS = 0.1  # of the censored cases; a column that is filled for more of them holds the last contact


class Times(NamedTuple):
    values: pd.Series  # by id, with NaN where a case has none
    unit: str | None


def read_times(sheets: Columns, names: Sequence[str], events: pd.Series, stated_unit: str | None) -> Times:
    """Read `data.time`.

    Args:
        sheets: The study's sheets.
        names: One column of times; or a start date and an end date. In place of one time or end there may be several,
            such as that of the death and that of the last contact.
        events: By id: 1, 0 or NaN.
        stated_unit: `data.time_unit`.
    """
    cells = {name: without_unknown(sheets.column(name, "data.time")).set_axis(sheets.ids) for name in names}
    dated = [name for name in names if holds_dates(cells[name])]
    if not dated:
        unit = _unit_of_numbers(names, stated_unit)
        ends = pd.DataFrame({name: sheets.numbers(name, "data.time") for name in names}, sheets.ids)
        _refuse_serial_dates(ends)
    elif len(names) == 1 or any(name not in dated and (cells[name] != "").any() for name in names):
        raise InputError(
            f"data.time: {listing(dated)} holds dates. List only dates, with the start first and then the end, as in  "
            "data.time: [scan_date, death_date, last_contact_date]"
        )
    else:
        unit = stated_unit or "days"
        start, *others = (read_dates(cells[name], name) for name in names)
        ends = pd.DataFrame(dict(zip(names[1:], others, strict=True))).sub(start, axis=0) / DAYS_IN[unit]

    times = _own_ends(ends, events).mask(events.isna())
    if (times < 0).any():
        case, *more = times.index[times < 0]
        name = (ends.loc[case] == times[case]).idxmax()
        cause = f"lies before the start, '{cells[names[0]][case]}' ({names[0]})" if dated else "is a negative time"
        fix = "Correct it, or empty the cell." + (" In data.time, the start comes first." if dated else "")
        likewise = f"\n  Likewise case {listing(more)}." if more else ""
        raise InputError(f"Case {case}, column {name}: '{cells[name][case]}' {cause}. {fix}{likewise}")
    return Times(times, unit)


def unit_in(name: str) -> str | None:
    """The unit that a column's name gives, as `OS (months)` does. That of `5-year survival` is none."""
    spelt = words(re.sub(r"(?<![^\W_])\d+[-_ ]?[^\W_]+", "", name)).split()
    units = {unit for unit, pattern in _UNITS.items() if any(re.fullmatch(pattern, word) for word in spelt)}
    units |= {unit for unit in _UNITS if re.search(rf"[(\[]{unit[0]}[)\]]", name.casefold())}
    return units.pop() if len(units) == 1 else None


def in_unit(time: float, unit: str | None) -> str:
    """As a sentence gives a time."""
    if unit is None:
        return f"a time of {time:g}"
    return f"{time:g} {unit.removesuffix('s') if time == 1 else unit}"


def names_a_contact(name: str) -> bool:
    return bool(_CONTACT.search(words(name)))


def _unit_of_numbers(names: Sequence[str], stated: str | None) -> str | None:
    units = {f"the column {name}": unit_in(name) for name in names} | {"data.time_unit": stated}
    told = {source: unit for source, unit in units.items() if unit}
    if len(set(told.values())) > 1:
        raise InputError(
            f"The units of time differ: {listing(f'{source} says {unit}' for source, unit in told.items())}. "
            "Times are not converted, so correct the one that is wrong, or convert the column and rename it."
        )
    return next(iter(told.values()), None)


def _refuse_serial_dates(ends: pd.DataFrame) -> None:
    dated = ends.columns[(ends.min() > _SERIAL_DATES[0]) & (ends.max() < _SERIAL_DATES[1])]
    if len(dated):
        raise InputError(
            f"data.time: {listing(dated)} holds only numbers such as {ends[dated[0]].min():g}, as a spreadsheet stores "
            "dates. Format these cells as dates, or give the times from the start of follow-up."
        )


def _own_ends(ends: pd.DataFrame, events: pd.Series) -> pd.Series:
    """An event has the earliest time in the columns of events, and a censored case the latest in the others.

    A last contact is never taken for the time of an event. It may lie long before a death, or even after it.
    """
    _refuse_reversed_events(ends, events)
    of_censored = ends[events == 0].notna()
    is_contact = (of_censored.mean() > _STRAY_EVENTS) | ends.columns.map(names_a_contact).to_numpy(bool)
    of_events, of_contacts = ends.loc[:, ~is_contact], ends.loc[:, is_contact]
    # A start is filled for everybody, as a last contact may be. It must not pass for one.
    unnamed = [name for name in of_contacts if not names_a_contact(name) and ends[name].notna().mean() > _NEARLY_ALL]
    may_start = any(len(of_contacts.columns) > 1 or _START.search(words(name)) for name in unnamed)
    if of_events.columns.empty or of_contacts.columns.empty or may_start:
        _refuse_several_ends(ends)
        return ends.max(axis=1)
    strays = of_censored.loc[:, ~is_contact]
    if strays.any(axis=None):
        raise InputError(
            f"Case {listing(strays.index[strays.any(axis=1)])}: it is censored by data.event, but has a value in "
            f"{listing(strays.columns[strays.any()])}, which otherwise only events have. Correct one of the two."
        )
    return of_events.min(axis=1).where(events == 1, of_contacts.max(axis=1))


def _refuse_reversed_events(ends: pd.DataFrame, events: pd.Series) -> None:
    """Whether a case has a time of the event or a last contact shows which way the events are coded."""
    contacts = list(filter(names_a_contact, ends))
    if not contacts:
        return
    has_contact, has_other = ends[contacts].notna().any(axis=1), ends.drop(columns=contacts).notna().any(axis=1)
    if has_contact[events == 1].any() and has_other[events == 0].any() and not has_other[events == 1].any():
        raise InputError(
            f"data.time: only the censored cases have a value in {listing(ends.columns.drop(contacts))}, and the cases "
            f"with the event have only {listing(contacts)}. So data.event seems to be read the wrong way round. "
            "List the values that mean the event in data.event_values. If it is read rightly, rename these columns."
        )


def _refuse_several_ends(ends: pd.DataFrame) -> None:
    cases = ends.index[ends.max(axis=1) > ends.min(axis=1)]
    if len(cases):
        raise InputError(
            f"Case {listing(cases, 3)}: it has different times in {listing(ends.columns)} (data.time), which are not "
            "plainly those of the event and of the last contact. Name one column of times from the start of follow-up, "
            "such as the scan. radloom does not model delayed entry, or variables that change over time."
        )
