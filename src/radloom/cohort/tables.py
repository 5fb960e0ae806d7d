"""Ready feature tables: which columns are features, and which block each belongs to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from radloom.cohort.numbers import read_numbers
from radloom.cohort.sheets import Sheet
from radloom.errors import InputError, listing

_NUMBER = r"[ _.-]?(u?id|identifier|key|no\.?|nr\.?|num|number|code|name|#)"
PATIENT_LIKE = re.compile(
    rf"(patient|pat|subject|participant|person|animal|group|case|pid|mrn)({_NUMBER})?"
    rf"|.*(patient|subject|participant|study){_NUMBER}",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile(
    r"(diagnostics_|general_|info_|params\d*_|check_|unnamed: |__index_level_).*|(.*[ _.])?date([ _.].*)?"
    rf"|(site|cent(er|re)|hospital|institution|scanner|batch|split|fold|set|row|index|label|target)({_NUMBER})?|{_NUMBER}",
    re.IGNORECASE,
)


def feature_columns(sheet: Sheet, named: Iterable[str | None]) -> pd.DataFrame:
    """The columns of numbers, less those that the parameters name and those that only keep the books."""
    taken = {sheet.find(name) for name in named if name}
    candidates = [
        column
        for column in sheet.cells
        if column not in taken and not PATIENT_LIKE.fullmatch(column) and not _BOOKKEEPING.fullmatch(column)
    ]
    features = read_numbers(sheet, candidates) if candidates else pd.DataFrame()
    if len(features) > 8:  # whole numbers that only rise are row numbers, which give the class away in a sorted table
        values = features.to_numpy()
        features = features.loc[:, ~((np.diff(values, axis=0) > 0).all(axis=0) & (values % 1 == 0).all(axis=0))]
    if features.columns.empty:
        raise InputError(f"{sheet.path} has no columns of numbers. If it lists images, name it in data.manifest.")
    return features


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
