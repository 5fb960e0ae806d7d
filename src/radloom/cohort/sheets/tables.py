"""Tables of features: which columns are features, and which block each belongs to."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from radloom.cohort.sheets.column_names import (
    ID_LIKE,
    PATIENT_LIKE,
    is_bookkeeping,
    is_radiomic,
    tells_an_outcome,
)
from radloom.cohort.sheets.numbers import read_numbers
from radloom.cohort.sheets.sheet import Sheet
from radloom.columns import Column, words
from radloom.errors import InputError, listing
from radloom.schema import as_yaml

EVERY_COLUMN = "*"
# A family is a group of columns with similar names, such as V1 to V850, or all that start with "texture".
_LARGE_FAMILY = 10
_SMALL_FAMILY = 3  # enough for numbered columns that make up most of the table
_MOSTLY = 0.8
_SAMPLED_ROWS = 200

_PLAIN_NUMBER = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_LIKE_A_NUMBER = r"^\W?[\d. '\x{a0}]*\d\.?([eE]\W?\d+)?$"  # also <5, or 1 200.5
_TEXT_OR_DATE = r"^[^#].*\pL{3}|\d[-/:_]\d"  # but no spreadsheet error, such as #DIV/0!


class Features(NamedTuple):
    table: pd.DataFrame
    no_value: dict[str, int]  # column -> how many of its cells hold #DIV/0!, inf, N/A or the like, read as missing
    unrecognised: list[str]  # numeric columns that were left out because nothing shows them to be features


def feature_columns(
    sheet: Sheet, named: Iterable[str | None], patterns: Sequence[str] = (), volume: str | None = None
) -> Features:
    """Find and read the features of a table.

    Args:
        sheet: The table.
        named: The columns that have another role, such as the id and the target.
        patterns: `data.features`. Without any, the features are the columns with a radiomic name or in a large family.
        volume: The column of volumes, which is always a feature.
    """
    taken = {sheet.find(name) for name in named if name}
    free = [column for column in sheet.cells if column not in taken]
    candidates = [column for column in free if not is_bookkeeping(column) and not PATIENT_LIKE.fullmatch(column)]
    radiomic = set(filter(is_radiomic, candidates))
    sample = _sample_of_numbers(sheet, [column for column in candidates if column not in radiomic])
    other_numeric = [column for column in sample if not _is_serial_or_date(column, sample[column])]

    chosen: set[str] = set()
    for pattern in patterns:
        if pattern == EVERY_COLUMN:
            chosen.update(radiomic, other_numeric)
        else:
            chosen.update(matching_columns(free, pattern, "data.features"))
    if not patterns:
        others = sample[other_numeric]
        chosen = radiomic | _features_by_number(radiomic, others) | _features_by_word(radiomic, others)
    if volume:
        chosen.add(sheet.column(volume, "data.volume"))
    unrecognised = [] if patterns else [column for column in other_numeric if column not in chosen]
    if len(unrecognised) > len(chosen):
        raise InputError(_which_are_features(sheet, unrecognised, len(chosen)))

    columns = [column for column in sheet.cells if column in chosen]
    numbers = read_numbers(sheet, columns) if columns else None
    if numbers is None or numbers.table.columns.empty:
        raise InputError(
            f"{sheet.path} has no columns of numbers that could be features. If it lists images, name it in "
            "data.manifest."
        )
    return Features(numbers.table, numbers.no_value, unrecognised)


def named_like_features(columns: Iterable[str]) -> set[str]:
    """The columns that can be recognised as features by their names alone."""
    names = [column for column in columns if not is_bookkeeping(column)]
    radiomic = set(filter(is_radiomic, names))
    others = [name for name in names if name not in radiomic]
    return radiomic.union(*_numbered_families(others, len(names)))


def _which_are_features(sheet: Sheet, unrecognised: Sequence[str], recognised: int) -> str:
    """The error message that asks the user to name the features."""
    outcomes = list(filter(tells_an_outcome, unrecognised))
    return (
        f"{sheet.path}: {len(unrecognised):,} of its {len(unrecognised) + recognised:,} columns of numbers have no "
        f"radiomic name: {listing(unrecognised, 20)}. If one of them is an outcome, it would give the result away.\n"
        "Say in params.yaml which columns are features. List names or wildcards in data.features, or add:\n"
        f"  data.features: ['{EVERY_COLUMN}']    # every column of numbers that has no other role\n"
        f"  data.ignore: {as_yaml(outcomes)}    # but for these; list each outcome and follow-up time here"
    )


def _sample_of_numbers(sheet: Sheet, columns: Sequence[str]) -> pd.DataFrame:
    """Evenly spaced rows of those `columns` that hold more numbers than text. A cell that is no plain number is NaN."""
    if not columns:
        return pd.DataFrame()
    step = math.ceil(len(sheet.cells) / _SAMPLED_ROWS)
    is_sampled = np.arange(len(sheet.cells)) % step == 0
    values, is_number, is_text = [], [], []
    for block in sheet.cells.of_rows(is_sampled).blocks(columns):
        cells = pc.replace_substring(block, ",", ".")
        is_plain = pc.match_substring_regex(cells, _PLAIN_NUMBER)
        values.append(pc.if_else(is_plain, cells, "nan").cast("float64").to_numpy())
        is_number.append(np.asarray(pc.match_substring_regex(cells, _LIKE_A_NUMBER)))
        is_text.append(np.asarray(pc.match_substring_regex(cells, _TEXT_OR_DATE)))

    def as_table(blocks: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(blocks).reshape(-1, len(columns))

    is_numeric = as_table(is_number).sum(axis=0) > as_table(is_text).sum(axis=0)
    return pd.DataFrame(as_table(values), columns=columns).loc[:, is_numeric]


def _is_serial_or_date(column: str, sample: pd.Series) -> bool:
    """Whether a column holds ids, row numbers or dates. In a sorted table, these would give the outcome away."""
    values = sample.to_numpy()
    values = values[~np.isnan(values)]
    if len(values) <= 8 or (values % 1).any():  # too few to tell, or not whole numbers
        return False
    years, months, days = values // 10_000, values // 100 % 100, values % 100  # DICOM writes dates as 20240131
    is_date = (years >= 1900) & (years <= 2100) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    is_increasing = (np.diff(values) > 0).all()
    return bool(ID_LIKE.fullmatch(column) or is_date.all() or is_increasing)


def _continuous(sample: pd.DataFrame) -> set[str]:
    """The columns with many distinct values. Features usually have many, and scores and categories few."""
    return set(sample.columns[sample.nunique() > min(len(sample) / 2, 20)])


def _features_by_number(radiomic: Collection[str], others: pd.DataFrame) -> set[str]:
    """The columns of `others` that are in a numbered family.

    Beside many radiomic names, a family with few continuous columns is left out. It is more likely a questionnaire,
    or an outcome at each visit.
    """
    families = _numbered_families(list(others), len(radiomic) + len(others.columns))
    if len(radiomic) >= _LARGE_FAMILY:
        continuous = _continuous(others)
        families = [family for family in families if len(continuous.intersection(family)) >= len(family) / 4]
    return {column for family in families for column in family}


def _numbered_families(columns: Sequence[str], width: int) -> list[list[str]]:
    """Groups of names that differ only in their numbers. `width` is the number of numeric columns in the table."""
    families = defaultdict(list)
    for column in columns:
        if re.search(r"\d", column) and not tells_an_outcome(column):
            without_numbers = re.sub(r"[-.\d]*\d", "0", column)
            families[without_numbers].append(column)
    most_of_the_table = max(width // 2 + 1, _SMALL_FAMILY)
    large_enough = min(_LARGE_FAMILY, most_of_the_table)
    return [family for family in families.values() if len(family) >= large_enough]


def _features_by_word(radiomic: Collection[str], others: pd.DataFrame) -> set[str]:
    """The columns of `others` that share their first or last word with many continuous columns."""
    if others.columns.empty:
        return set()
    continuous = {*radiomic, *_continuous(others)}
    is_mostly_radiomic = len(radiomic) >= len(others.columns)
    members: set[str] = set()
    for family in _word_families([*radiomic, *others]):
        is_large = len(family) >= _LARGE_FAMILY
        is_continuous = len(continuous.intersection(family)) >= _MOSTLY * len(family)
        # In a table of radiomic names, a family without any is of another kind, such as laboratory values.
        is_other_kind = is_mostly_radiomic and not any(column in radiomic for column in family)
        if is_large and is_continuous and not is_other_kind:
            members.update(column for column in family if column not in radiomic)
    distinct_values = others.nunique()
    return {column for column in members if distinct_values[column] > 2 and not tells_an_outcome(column)}


def _word_families(columns: Sequence[str]) -> list[list[str]]:
    """Groups of names with the same first word, and groups with the same last word."""
    families = defaultdict(list)
    for column in columns:
        parts = re.findall(r"[^\W\d_]+", words(column))  # runs of letters
        if parts:
            families["first", parts[0]].append(column)
            families["last", parts[-1]].append(column)
    return list(families.values())


def find_blocks(columns: Sequence[str], patterns: Mapping[str, str] | None) -> dict[str, list[int]]:
    """Block name -> column numbers.

    The blocks are those of `patterns`, or else the ROIs in names of the form `<region>__<image>__<name>`.
    """
    block_of = _blocks_by_pattern(columns, patterns) if patterns else _blocks_by_region(columns)
    remainder = "other" if block_of else "all"
    blocks: dict[str, list[int]] = {}
    for number, column in enumerate(columns):
        blocks.setdefault(block_of.get(column, remainder), []).append(number)
    return blocks


def _blocks_by_pattern(columns: Sequence[str], patterns: Mapping[str, str]) -> dict[str, str]:
    block_of: dict[str, str] = {}
    for name, pattern in patterns.items():
        for column in matching_columns(columns, pattern, f"data.blocks.{name}"):
            if block_of.setdefault(column, name) != name:
                raise InputError(f"data.blocks: {column} matches both {block_of[column]} and {name}. Narrow a pattern.")
    return block_of


def _blocks_by_region(columns: Sequence[str]) -> dict[str, str]:
    parsed = list(map(Column.parse, columns))
    joined = {column.name: "joined" for column in parsed if column.source == "joined"}
    return {column.name: column.region for column in parsed if column.region} | joined


def matching_columns(columns: Sequence[str], pattern: str, key: str) -> list[str]:
    """The columns that match `pattern`. If none does, an error names the parameter `key`.

    A pattern is a name, a wildcard such as *_ED_*, or else a regular expression found anywhere in the name.
    """
    matches = [column for column in columns if column == pattern or fnmatchcase(column, pattern)]
    try:
        matches = matches or [column for column in columns if re.search(pattern, column)]
    except re.error:
        matches = []
    if not matches:
        raise InputError(f"{key}: no column matches '{pattern}'. The columns are {listing(columns, 4)}.")
    return matches
