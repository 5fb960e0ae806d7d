"""Cells of text to numbers, whichever decimal mark the sheet uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from radloom.cohort.sheets.sheet import Sheet
from radloom.errors import InputError

_MISSING = (
    r"(?i)^([-+]?(nan|inf|infinity|\x{221e})|n[/.]?a\.?|null|none|missing|unknown"
    r"|[-.?\x{2013}\x{2014}]+|#[a-z/0]+[!?]?)$"
)
_SPACES = "[ '\u00a0\u202f\u2019]"  # as they group thousands
_EMPTY, _POINT, _COMMA, _EITHER, _NO_VALUE, _TEXT = 0, 1, 2, 3, 4, 8  # what a cell is; _EITHER is both marks' bits


def _spelling(decimal: str, grouping: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(({grouping}|{_SPACES})\d{{3}})+)"
    return rf"^[-+\x{{2212}}]?({whole}({decimal}\d*)?|{decimal}\d+)([eE][-+\x{{2212}}]?\d+)?$"


_WITH_POINT, _WITH_COMMA = _spelling(r"\.", ","), _spelling(",", r"\.")


class Numbers(NamedTuple):
    table: pd.DataFrame
    no_value: dict[str, int]  # column -> its cells such as #DIV/0!, inf or N/A, which are missing values


def read_numbers(sheet: Sheet, columns: Sequence[str], *, required: bool = False) -> Numbers:
    """Those of `columns` that hold numbers, or all if `required`."""
    kinds = np.concatenate([_kinds(block) for block in sheet.cells.blocks(columns)]).reshape(-1, len(columns))
    numeric = required | (np.count_nonzero(kinds & _EITHER, axis=0) > (kinds == _TEXT).sum(axis=0))
    kinds, columns = kinds[:, numeric], [name for name, kept in zip(columns, numeric, strict=True) if kept]
    if not columns:
        return Numbers(pd.DataFrame(index=range(len(kinds))), {})

    def refuse(faulty: np.ndarray, cause: str) -> None:
        if faulty.any():
            row, column = divmod(int(faulty.argmax()), len(columns))
            place = f"row {sheet.cells.index[row]}, column {columns[column]}"
            raise InputError(f"{sheet.path}, {place}: '{sheet.cells[columns[column]].iloc[row]}' {cause}")

    refuse(kinds == _TEXT, "is not a number. Correct it, or empty the cell.")
    votes_for_comma, votes_for_point = (kinds == _COMMA).sum(), (kinds == _POINT).sum()
    if not votes_for_comma and not votes_for_point:
        commas = np.concatenate([_matches(block, ",") for block in sheet.cells.blocks(columns)])
        refuse(commas, "may have a decimal or a thousands comma. Use decimal points.")
    mark = _COMMA if votes_for_comma > votes_for_point else _POINT
    refuse(kinds == _EITHER - mark, "has another decimal mark than the rest of the table. Use one throughout.")

    values, start = np.full(kinds.size, np.nan), 0
    for block in sheet.cells.blocks(columns):
        is_number = kinds.ravel()[start : start + len(block)] & mark > 0
        values[start : start + len(block)][is_number] = _parsed(block.filter(is_number), mark)
        start += len(block)
    values[np.isinf(values)] = np.nan
    counts = (kinds == _NO_VALUE).sum(axis=0)
    no_value = {columns[column]: int(counts[column]) for column in np.flatnonzero(counts)}
    return Numbers(pd.DataFrame(values.reshape(-1, len(columns)), columns=columns, copy=False), no_value)


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def _kinds(cells: pa.Array) -> np.ndarray:
    """Nearly all cells have many digits after a point, which settles it at once."""
    kinds = np.full(len(cells), _POINT, np.uint8)
    unsettled = ~_matches(cells, r"^-?\d+\.\d{4,}(e-?\d+)?$")
    rest = cells.filter(unsettled)
    number = _matches(rest, _WITH_POINT) * _POINT + _matches(rest, _WITH_COMMA) * _COMMA
    empty = pc.binary_length(rest).to_numpy() == 0
    kinds[unsettled] = np.select([number > 0, empty, _matches(rest, _MISSING)], [number, _EMPTY, _NO_VALUE], _TEXT)
    return kinds


def _parsed(cells: pa.Array, mark: int) -> np.ndarray:
    if mark == _COMMA:
        cells = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
    try:
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        plain = pc.replace_substring_regex(pc.replace_substring(cells, "\u2212", "-"), f",|{_SPACES}", "")
        return plain.cast(pa.float64()).to_numpy()
