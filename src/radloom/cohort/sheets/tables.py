"""Ready feature tables: which columns are features, and which block each belongs to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from radloom.cohort.sheets.numbers import Numbers, read_numbers
from radloom.cohort.sheets.sheet import Sheet
from radloom.errors import InputError, listing

_NUMBER = r"[ _.-]?(u?id|identifier|key|no\.?|nr\.?|num|number|code|name|#)"
PATIENT_LIKE = re.compile(
    rf"(patient|pat|pt|subject|subj|sub|record|participant|person|animal|group|case|pid|mrn)({_NUMBER})?"
    rf"|.*(patient|subject|participant|study){_NUMBER}",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile(
    r"(diagnostics_|general_|info_|params\d*_|check_|unnamed: |__index_level_).*|(.*[ _.])?date([ _.].*)?"
    r"|(.*[ _.])?(timestamp|datetime|dob)|(scan|study|series|birth|exam|acquisition)date"
    r"|((cv|data|scan|imaging|clinical|acquisition|is)[ _.-]?)?"
    r"(site|cent(er|re)|hospital|institution|scanner|vendor|manufacturer|batch|cohort|split|fold|set|subset|partition"
    rf"|train|test|train[ _./-]?test|external|row|index|label|target|class)({_NUMBER})?|{_NUMBER}",
    re.IGNORECASE,
)
# Known only after the fact, so they would give the class away.
_OUTCOME = re.compile(
    r"(.* )?(survival|follow ?up|time to|days to|censor(ed)?|death|dead(status)?|alive|outcome|event)( .*)?"
    r"|(os|pfs|dfs|rfs|dss)( (time|d|m|y|days?|months?|years?|status))?"
    r"|(vital )?status|time|recurrence|relapse|progression"
)
ID_LIKE = re.compile(r".*[ _.-](?i:u?id)|.*[a-z]ID")
FAMILY = re.compile(
    r"(?<![a-z])(shape|morphological|firstorder|intensity|histogram|glcm|glrlm|glszm|gldm|ngldm|ngtdm|rqa)",
    re.IGNORECASE,
)


def feature_columns(sheet: Sheet, named: Iterable[str | None]) -> Numbers:
    """The columns of numbers, less those that the parameters name, that keep the books, or that tell an outcome."""
    taken = {sheet.find(name) for name in named if name}
    candidates = [
        column
        for column in sheet.cells
        if column not in taken
        and not PATIENT_LIKE.fullmatch(column)
        and not keeps_books(column)
        and not _is_outcome(column)
    ]
    if not candidates or (numbers := read_numbers(sheet, candidates)).table.columns.empty:
        raise InputError(f"{sheet.path} has no columns of numbers. If it lists images, name it in data.manifest.")
    table = numbers.table
    whole = table.loc[:, (table[:9].fillna(0) % 1 == 0).all()]
    if len(table) > 8 and len(whole.columns):
        rising = (np.diff(whole, axis=0) > 0).all(axis=0)  # row numbers give the class away in a sorted table
        ids_or_dates = [
            bool(ID_LIKE.fullmatch(name)) or _holds_dates(values.to_numpy()) for name, values in whole.items()
        ]
        table = table.drop(columns=whole.columns[(rising | ids_or_dates) & (whole.fillna(0) % 1 == 0).all()])
    if table.columns.empty:
        raise InputError(f"{sheet.path} has no numbers but row numbers and dates. Add its features.")
    return numbers._replace(table=table)


def keeps_books(column: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(column))


def stray_columns(features: Sequence[str]) -> list[str]:
    """In a table of radiomic features, the few others."""
    others = [name for name in features if not FAMILY.search(name)]
    return others if len(others) <= len(features) / 10 else []


def _is_outcome(column: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", column)
    return bool(_OUTCOME.fullmatch(" ".join(words).lower()))


def _holds_dates(values: np.ndarray) -> bool:
    """As DICOM writes them: 20240131."""
    years, months, days = (values := values[~np.isnan(values)]) // 10_000, values // 100 % 100, values % 100
    within = (years >= 1900) & (years <= 2100) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    return bool(len(values) and within.all())


def find_blocks(columns: Sequence[str], patterns: Mapping[str, str] | None) -> dict[str, list[int]]:
    """Block name -> column numbers: by `patterns`, else by the region in `<region>__<image>__<name>`."""
    owners: dict[str, str] = {}
    for name, pattern in (patterns or {}).items():
        for column in matching_columns(columns, pattern, f"data.blocks.{name}"):
            if owners.setdefault(column, name) != name:
                raise InputError(f"data.blocks: {column} matches both {owners[column]} and {name}. Narrow a pattern.")
    if not patterns:
        owners = {column: column.partition("__")[0] for column in columns if column.count("__") >= 2}
    blocks: dict[str, list[int]] = {}
    for number, column in enumerate(columns):
        blocks.setdefault(owners.get(column, "other" if owners else "all"), []).append(number)
    return blocks


def matching_columns(columns: Sequence[str], pattern: str, key: str) -> list[str]:
    """A pattern is a wildcard such as *_ED_*, or else a regular expression found anywhere in the name."""
    matches = [column for column in columns if fnmatchcase(column, pattern)]
    try:
        matches = matches or [column for column in columns if re.search(pattern, column)]
    except re.error:
        matches = []
    if not matches:
        raise InputError(f"{key}: no column matches '{pattern}'. The columns are {listing(columns, 4)}.")
    return matches
