"""Cells of text to numbers, whichever decimal mark the sheet uses."""

import re

import numpy as np
import pandas as pd

from radloom.cohort.sheets import Sheet
from radloom.errors import InputError

_MISSING = re.compile(r"|[-+]?(nan|inf|infinity)|n/?a|null|none|[-.?]|#[a-z/0]+[!?]?", re.IGNORECASE)
_SPACES = "[ '\u00a0\u202f\u2019]"  # as they group thousands


def _spelling(decimal: str, grouping: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(({grouping}|{_SPACES})\d{{3}})+)"
    return rf"[-+]?({whole}({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?"


_WITH_POINT, _WITH_COMMA = _spelling(r"\.", ","), _spelling(",", r"\.")


def read_numbers(sheet: Sheet, columns: list[str], *, required: bool = False) -> pd.DataFrame:
    """Those of `columns` that hold numbers, or all if `required`. Spreadsheet errors and such are missing values."""
    rows = len(sheet.cells)
    cells = pd.Series(sheet.cells[columns].to_numpy().ravel("F"), dtype=str).str.replace("\u2212", "-")
    point, comma = (cells.str.fullmatch(spelling).to_numpy(bool) for spelling in (_WITH_POINT, _WITH_COMMA))
    words = cells[~(point | comma)]
    text = np.zeros(len(cells), bool)
    text[words.index] = words.isin([word for word in words.unique() if not _MISSING.fullmatch(word)])
    numeric = (point | comma).reshape(-1, rows).sum(axis=1) > text.reshape(-1, rows).sum(axis=1)
    numeric |= required
    wanted = np.repeat(numeric, rows)

    def refuse(faulty: np.ndarray, cause: str) -> None:
        if (faulty & wanted).any():
            first = int((faulty & wanted).argmax())
            place = f"row {sheet.cells.index[first % rows]}, column {columns[first // rows]}"
            raise InputError(f"{sheet.path}, {place}: '{cells[first]}' {cause}")

    refuse(text, "is not a number. Correct it, or empty the cell.")
    votes_for_comma, votes_for_point = (wanted & comma & ~point).sum(), (wanted & point & ~comma).sum()
    if not votes_for_comma and not votes_for_point:
        refuse(cells.str.contains(",").to_numpy(bool), "may have a decimal or a thousands comma. Use decimal points.")
    decimal_comma = votes_for_comma > votes_for_point
    number = comma if decimal_comma else point
    refuse((point | comma) & ~number, "has another decimal mark than the rest of the table. Use one throughout.")

    plain = cells[number].str.replace(f"{'[.]' if decimal_comma else ','}|{_SPACES}", "", regex=True)
    values = np.full(len(cells), np.nan)
    values[number] = plain.str.replace(",", ".").astype("float64[pyarrow]")
    values[np.isinf(values)] = np.nan
    return pd.DataFrame(values.reshape(-1, rows)[numeric].T, columns=np.array(columns)[numeric])
