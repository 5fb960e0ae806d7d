"""Cells of text to numbers, whichever decimal mark the sheet uses."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from radloom.cohort.sheets.cells import Cells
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
    errors: dict[int, str]  # the place of a row among all -> its first cell that is not a number


def read_numbers(sheet: Sheet, columns: Sequence[str], *, required: bool = False, keep_going: bool = False) -> Numbers:
    """Those of `columns` that hold numbers, or all if `required`. To `keep_going` is to list text, and not raise."""
    kinds = _kinds_of(sheet.cells, columns)
    numeric = required | _mostly_numbers(kinds)
    kinds, columns = kinds[:, numeric], [name for name, kept in zip(columns, numeric, strict=True) if kept]
    if not columns:
        return Numbers(pd.DataFrame(index=range(len(kinds))), {}, {})
    for name, namesakes in sheet.repeated.items():
        if len(set(namesakes) & set(columns)) > 1:
            raise InputError(f"{sheet.path} has several columns named {name}. Give each its own name.")
    errors = {}
    for row, message in _messages(sheet, columns, kinds == _TEXT, "is not a number. Correct it, or empty the cell."):
        if not keep_going:
            raise InputError(message)
        errors[row] = message
    mark = _decimal_mark(sheet, columns, kinds)

    values, start = np.full(kinds.size, np.nan), 0
    for block in sheet.cells.blocks(columns):
        is_number = kinds.ravel()[start : start + len(block)] & mark > 0
        values[start : start + len(block)][is_number] = _parsed(block.filter(is_number), mark)
        start += len(block)
    values[np.isinf(values)] = np.nan
    counts = (kinds == _NO_VALUE).sum(axis=0)
    no_value = {columns[column]: int(counts[column]) for column in np.flatnonzero(counts)}
    return Numbers(pd.DataFrame(values.reshape(-1, len(columns)), columns=columns, copy=False), no_value, errors)


def _decimal_mark(sheet: Sheet, columns: Sequence[str], kinds: np.ndarray) -> int:
    """1.234 is a fraction or a thousand. These columns tell which, or else the rest of the sheet."""
    points, commas = (kinds == _POINT).sum(), (kinds == _COMMA).sum()
    if points or commas:
        mark = _COMMA if commas > points else _POINT
        cause = "has another decimal mark than the rest of the table. Use one throughout."
        _refuse(sheet, columns, kinds == _EITHER - mark, cause)
        return mark

    def holding(pattern: str) -> np.ndarray:
        found = np.concatenate([_matches(block, pattern) for block in sheet.cells.blocks(columns)])
        return found.reshape(kinds.shape) & (kinds == _EITHER)

    with_point, with_comma = holding(r"\."), holding(",")
    if not with_point.any() and not with_comma.any():
        return _POINT
    marks = _marks_in(sheet)
    if len(marks) == 1:
        return marks.pop()
    fix = "Save the numbers without thousands marks, and with a fourth decimal where they have three."
    _refuse(sheet, columns, with_comma, f"may have a decimal or a thousands comma. {fix}")
    if marks or sheet.separator == ";":  # semicolons are what goes with decimal commas
        _refuse(sheet, columns, with_point, f"may have a decimal or a thousands point. {fix}")
    return _POINT


def _marks_in(sheet: Sheet) -> set[int]:
    """The decimal marks that the sheet's columns of numbers show unambiguously."""
    kinds = _kinds_of(sheet.cells.with_all_rows(), sheet.cells.columns)
    shown = set(np.unique(kinds[:, _mostly_numbers(kinds)]).tolist()) & {_POINT, _COMMA}
    return shown | ({_POINT} if sheet.stores_fractions else set())


def _refuse(sheet: Sheet, columns: Sequence[str], refused: np.ndarray, cause: str) -> None:
    for _, message in _messages(sheet, columns, refused, cause):
        raise InputError(message)


def _messages(sheet: Sheet, columns: Sequence[str], refused: np.ndarray, cause: str) -> Iterator[tuple[int, str]]:
    """For each row with a refused cell: its place among the rows, and a message on the first such cell."""
    cells_of = cache(sheet.cells.__getitem__)
    for row in np.flatnonzero(refused.any(axis=1)).tolist():
        column = columns[refused[row].argmax()]
        place = f"{sheet.row(sheet.cells.index[row])}, column {column}"
        yield row, f"{sheet.path}, {place}: '{cells_of(column).iloc[row]}' {cause}"


def _kinds_of(cells: Cells, columns: Sequence[str]) -> np.ndarray:
    return np.concatenate([_kinds(block) for block in cells.blocks(columns)]).reshape(-1, len(columns))


def _mostly_numbers(kinds: np.ndarray) -> np.ndarray:
    return np.count_nonzero(kinds & _EITHER, axis=0) > (kinds == _TEXT).sum(axis=0)


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def _kinds(cells: pa.Array) -> np.ndarray:
    """Nearly all cells have many digits after a point, which settles it at once."""
    kinds = np.full(len(cells), _POINT, np.uint8)
    unsettled = ~_matches(cells, r"^-?\d+\.\d{4,}(e-?\d+)?$")
    rest = _with_leading_minus(cells.filter(unsettled))
    number = _matches(rest, _WITH_POINT) * _POINT + _matches(rest, _WITH_COMMA) * _COMMA
    empty = pc.binary_length(rest).to_numpy() == 0
    kinds[unsettled] = np.select([number > 0, empty, _matches(rest, _MISSING)], [number, _EMPTY, _NO_VALUE], _TEXT)
    return kinds


def _with_leading_minus(cells: pa.Array) -> pa.Array:
    """Accounting formats write -1.5 as (1.5) or 1.5-. Whole numbers such as (1) or 2- are more likely codes."""
    if not _matches(cells, r"[)-]$").any():
        return cells
    return pc.replace_substring_regex(cells, r"^(?:\(([\d.,]+[.,]\d+)\)|([\d.,]+[.,]\d+)-)$", r"-\1\2")


def _parsed(cells: pa.Array, mark: int) -> np.ndarray:
    if mark == _COMMA:
        cells = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
    try:
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        signed = pc.replace_substring(_with_leading_minus(cells), "\u2212", "-")
        plain = pc.replace_substring_regex(signed, f",|{_SPACES}", "")
        return plain.cast(pa.float64()).to_numpy()
