"""Whether each case had the event. Which way a column is coded is read from its words, or stated; never guessed."""

import re
from collections.abc import Sequence
from typing import Literal

import pandas as pd

from radloom.columns import words
from radloom.errors import InputError, listing
from radloom.inference.spelling import spelling
from radloom.levels import known_spellings
from radloom.schema import as_yaml

_YES, _NO = r"1|true|yes|y", r"0|false|no|n"
_DEATH = r"dead|deceased|died|death|expired"
_RELAPSE = r"(recurred|recurrence|relapsed?|progress(ed|ion))( (recurred|progressed))?"
_FREE = rf"alive|living|censored|(no|without) (event|{_DEATH}|{_RELAPSE})|(disease|event|progression) ?free"
# The kinds of event. Two of them in one column may compete.
_EVENTS = {"yes": _YES, "event": "event", "death": _DEATH, "relapse": _RELAPSE}
_STILL_FREE = re.compile(rf"{_NO}|{_FREE}|alive with(out)? disease|lost( to follow ?up)?|ltfu|awd|ned|withdr[ae]wn?")
_CODE_AND_WORD = re.compile(r"([01]) (\D+)")
_IN_A_LEGEND = re.compile(rf"\b({_FREE}|no|false)\b|\b({_DEATH}|{_RELAPSE}|event|yes|true)\b")

# The patterns below are matched against the `words` of the name of a column of ones and zeros.
_ENGLISH_EVENT = (
    r"(o ?s|[a-z]?fs)?(events?|dead|deaths?)(status)?|died|deceased|mortality|fail(ed|ure)"
    r"|recur(r?ence|red)?|relapsed?|progress(ed|ion)?|metastas[ie]s"
)
_OTHER_EVENT = (
    r"evt|exitus|evento|ereignis|[eé]v[eéè]nement|tod|(ver|ge)storben|d[eé]c[eè]s|muerte|morte|decesso|[oó]bito"
    r"|overleden|rezidiv|r[eé]cidiv[ae]|(\u662f\u5426)?(\u6b7b\u4ea1|\u590d\u53d1)"  # death and relapse in Chinese
)
_STATUS = r"(o ?s|[a-z]?fs|fu?|vital|surv(ival)?)?stat(us)?|outcome|os|[a-z]{1,2}fs|[cd]ss|[dp]fi|tt[pr]|bcr|ev?|delta"
_NEUTRAL = (
    r"\d+|y|yrs?|years?|m|months?|n|yes|no|overall|surv(ival)?|vital|patient|clinical|disease|cancer|specific|free"
    r"|local|regional|distant|any|all|cause|at|by|of|or|last|fu|follow|up|is|has|had|flag|ind|indicator"
    r"|code|bin|binary|observed|occurred"
)
_NAMES_THE_CENSORED = re.compile(
    r"[cz]ens|cnsr|\u5220\u5931|\u5b58\u6d3b"  # also "censored" and "alive" in Chinese
    r"|\b(alive|living|vivo|vivant|lebend|surviv(ed|es|ors?|ing)|ned|control(led)?|absent|freedom|frei|libre)\b"
    rf"|\b(no|not|non|never|without|absence|sans|sin|ohne|keine?)\b.*\b({_ENGLISH_EVENT}|{_OTHER_EVENT})\b"
    r"|free\b(?!.*\b(status|event)\b)"
)


def read_events(cells: pd.Series, column: str, stated: Sequence[str] = ()) -> pd.Series:
    """1 for an event, 0 for a censored case, and NaN where the cell says neither. `stated` is `data.event_values`."""
    spellings = known_spellings(cells)
    present = sorted(set(spellings) - {""})
    events = _stated_events(present, stated) if stated else _plain_events(present, column)
    if events is None:
        raise InputError(_which_are_events(cells[spellings != ""], column))
    return spellings.isin(events).astype(float).mask(spellings == "")


def rests_on_convention(cells: pd.Series, column: str) -> bool:
    """Whether 1 is read as the event although the name does not quite say so, as with `status`."""
    return "yes" in map(_meaning, known_spellings(cells).unique()) and _one_is_the_event(column) == "usually"


def is_censoring(value: str) -> bool:
    """Whether the value itself says that the event had not happened."""
    return bool(_STILL_FREE.fullmatch(_without_code(value)))


def says_alive(value: str) -> bool:
    """In words, where 0 and `no` depend on their column."""
    return bool(re.fullmatch(_FREE, _without_code(value)))


def is_plain(value: str) -> bool:
    """Whether the value is one of the usual ways to write an event or its absence."""
    return _meaning(spelling(value)) is not None


def tally(cells: pd.Series, *, counted: bool = True) -> str:
    """The values and their counts, as a phrase."""
    counts = cells.groupby(cells.map(spelling)).agg(["first", "size"])
    phrases = [f"'{name}' ({count:,})" if counted else f"'{name}'" for name, count in counts.itertuples(index=False)]
    return listing(phrases, 12)


def _stated_events(present: Sequence[str], stated: Sequence[str]) -> list[str]:
    """TRUE, yes and 1 are one value. So are dead and deceased."""
    spelt = set(map(spelling, stated))
    meanings = {_meaning(value) for value in spelt} - {None, "free"}
    return [value for value in present if value in spelt or _meaning(value) in meanings]


def _plain_events(present: Sequence[str], column: str) -> list[str] | None:
    """The values that are events, or None if that is not beyond doubt."""
    meanings = {value: _meaning(value) for value in present}
    kinds = set(meanings.values())
    if None in kinds or len(kinds & _EVENTS.keys()) > 1:
        return None
    if kinds & {"yes", "no"} and _one_is_the_event(column) == "unknown":
        return None
    return [value for value, meaning in meanings.items() if meaning in _EVENTS]


def _meaning(value: str) -> str | None:
    """A kind of event, or `no` or `free`. In `1:DECEASED`, the code must agree with the word."""
    if value.startswith("-") or re.search(r"[?<>]", value):
        return None
    patterns = _EVENTS | {"no": _NO, "free": _FREE}
    meaning = next((name for name, pattern in patterns.items() if re.fullmatch(pattern, _without_code(value))), None)
    coded = _CODE_AND_WORD.fullmatch(words(value))
    return None if coded and (coded[1] == "1") != (meaning in _EVENTS) else meaning


def _without_code(value: str) -> str:
    coded = _CODE_AND_WORD.fullmatch(words(value))
    return coded[2] if coded else words(value)


def _one_is_the_event(column: str) -> Literal["surely", "usually", "unknown"]:
    """By a column's name. It must say so in known words, since any other word may mean alive."""
    name = _without_legend(column)
    if name is None or _NAMES_THE_CENSORED.search(name):
        return "unknown"

    def has(pattern: str) -> bool:
        return bool(re.search(rf"\b({pattern})\b", name))

    if re.sub(rf"\b({_ENGLISH_EVENT}|{_OTHER_EVENT}|{_STATUS}|{_NEUTRAL})\b", "", name).strip():
        return "usually" if has(_ENGLISH_EVENT) else "unknown"
    if has(_ENGLISH_EVENT) or has(_OTHER_EVENT):
        return "surely"
    return "usually" if has(_STATUS) else "unknown"


def _without_legend(column: str) -> str | None:
    """The words of a name. A legend such as (1=dead, 0=alive) becomes `event`, and (1=yes, 0=no) is dropped.

    None for a legend that says otherwise, or whose words are not known.
    """
    name = words(column)
    codes = re.findall(r"\b[01]\b(?! (?:y|yr|year)\b)", name)
    explanations = map(words, re.findall(r"\b[01]\s*[-:=]\s*(?!y(?:ea)?r?\b)([^\W\d_][^\d]*)", column))
    meanings = list(_IN_A_LEGEND.finditer(name))
    if not len(meanings) >= len(codes) > 0:
        return None if any(explanations) else name
    legend = meanings[-len(codes) :]
    is_reversed = any((code == "1") == bool(word[1]) for code, word in zip(codes, legend, strict=True))
    if is_reversed or not all(map(_IN_A_LEGEND.match, explanations)):
        return None
    name = name[: legend[0].start()]
    says_yes_or_no = all(re.fullmatch(f"{_YES}|{_NO}", word[0]) for word in legend)
    return name if says_yes_or_no or _NAMES_THE_CENSORED.search(name) else "event"


def _which_are_events(cells: pd.Series, column: str) -> str:
    values = _values(cells)
    cause = f"The column {column} (data.event) holds {tally(cells)}"
    if len(values) > 12:
        return f"{cause}. Name the column that says whether the event happened, as 1 and 0 or dead and alive."
    if all(map(is_plain, values)) and len(values) <= 2:
        cause += f", and with that name, {values[-1]} may mean the event or its absence."
    else:
        cause += ", and does not say beyond doubt which of them are events."
    return f"{cause}\n{choice_of_events(cells)}"


def choice_of_events(cells: pd.Series) -> str:
    """The lines of params.yaml that would state the coding."""
    values = _values(cells)
    lines = [
        f"  data.event_values: {as_yaml([value])}    # {value} is the event; any other value is censored"
        for value in values
        if not says_alive(value)
    ]
    if len(values) > 2:
        lines.append(
            "List several values if any of them is the event. Empty the cells of a code for an unknown status. "
            "radloom does not model competing risks, in which one kind of event prevents another."
        )
    return "\n".join(["Add one of these lines to params.yaml, or give it to predict with --set:", *lines])


def _values(cells: pd.Series) -> list[str]:
    return cells.groupby(cells.map(spelling)).first().tolist()
