"""Spreadsheets as people save them: finds the header and the separator, and gives every cell as text."""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow.parquet

from radloom.errors import InputError, listing, suggestion

_LINES_ABOVE_HEADER = 50
csv.field_size_limit(2**31 - 1)  # under a wrong separator, a whole line is one cell

NumberedRows = Iterable[tuple[int, Sequence[str]]]


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: pd.DataFrame  # stripped text, "" where empty; the index is the row's number in the file

    def find(self, name: str) -> str | None:
        """The column of this name, in any letter case."""
        return name if name in self.cells else self._by_folded_name.get(fold(name))

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {fold(column): column for column in self.cells.columns[::-1]}

    def column(self, name: str, key: str) -> str:
        """The column that the parameter `key` names."""
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.path} has no column '{name}' ({key}). {suggestion(name, self.cells)}")
        return found

    def ids(self, name: str) -> pd.Series:
        ids = self.cells[self.column(name, "data.id")]
        if (empty := ids == "").any():
            raise InputError(f"{self.path}: no id in row {listing(ids.index[empty])}. Fill it in, or delete the row.")
        if (repeated := ids.duplicated()).any():
            raise InputError(
                f"{self.path}: the id {listing(ids[repeated].unique())} stands in several rows. Give each row its "
                "own id; if a patient has several rows, name the patients' column in data.patient."
            )
        return ids.astype(str)


def fold(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(name.split()).casefold()


def read_sheet(path: Path, id_column: str | None = None) -> Sheet:
    """CSV or TSV (also gzipped), xlsx or Parquet. The header is the first row that names `id_column`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path; in params.yaml it is relative to that file.")
    reader = {".parquet": _parquet, ".xlsx": _workbook}.get(path.suffix.lower(), _delimited)
    try:
        stripped = ((number, [cell.strip() for cell in row]) for number, row in reader(path, id_column))
        rows = {number: row for number, row in stripped if any(row)}
    except Exception as error:  # each format's library has errors of its own
        raise InputError(f"{path} cannot be read as a table ({str(error).strip()}). Save it as CSV or xlsx.") from None
    if len(rows) < 2:
        raise InputError(f"{path} has no rows under a header. Add one row for each case.")
    header = rows.pop(min(rows))
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path} has several columns named {listing(repeated)}. Give each its own name.")

    cells = np.full((len(rows), len(header)), "", object)
    for padded, (number, row) in zip(cells, rows.items(), strict=True):
        if any(row[len(header) :]):
            raise InputError(
                f"{path}, row {number}: it has {len(row)} cells, and the header {len(header)}. "
                "Name every column, and put cells that hold the separator in quotes."
            )
        padded[: len(row)] = row[: len(header)]
    used = [number for number, name in enumerate(header) if name or any(cells[:, number])]
    names = [header[number] or f"Unnamed: {number}" for number in used]
    return Sheet(path, pd.DataFrame(cells[:, used], list(rows), names, dtype=object))


def _delimited(path: Path, id_column: str | None) -> NumberedRows:
    raw = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    text = str(charset_normalizer.from_bytes(raw, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best())
    lines = io.StringIO(text, newline=None).readlines()

    def split(lines: list[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    top = lines[:_LINES_ABOVE_HEADER]
    headers = {mark: _header((next(split([line], mark)) for line in top), id_column) for mark in ",;\t|"}
    separator = max(headers, key=lambda mark: headers[mark].score)
    start = headers[separator].row
    return enumerate(split(lines[start:], separator, strict=True), start + 1)


def _workbook(path: Path, id_column: str | None) -> NumberedRows:
    """The first page that names the id."""
    book = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
    pages = [page.fillna("").to_numpy().tolist() for page in book.values()]
    headers = [_header(page[:_LINES_ABOVE_HEADER], id_column) for page in pages]
    header, page = max(zip(headers, pages, strict=True), key=lambda pair: pair[0].names_id)
    return enumerate(page[header.row :], header.row + 1)


def _parquet(path: Path, id_column: str | None) -> NumberedRows:
    table = pyarrow.parquet.read_table(path)
    columns = [
        [name, *column.cast("string").fill_null("").to_pylist()]
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return enumerate(zip(*columns, strict=True))


class _Header(NamedTuple):
    row: int
    names_id: bool
    width: int

    @property
    def score(self) -> tuple[bool, int]:
        return self.names_id, self.width


def _header(rows: Iterable[Sequence[str]], id_column: str | None) -> _Header:
    """The first of the fullest rows that name the id; where none does, the first of the fullest."""
    candidates = [_Header(0, False, 0)]
    for number, row in enumerate(rows):
        names = [fold(cell) for cell in row if cell.strip()]
        width = len(names) + (bool(names) and not row[0].strip())  # pandas and R leave the first column unnamed
        candidates.append(_Header(number, len(names) > 1 and fold(id_column or "") in names, width))
    return max(candidates, key=lambda header: header.score)
