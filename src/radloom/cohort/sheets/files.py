"""The rows of a CSV, xlsx or Parquet file, from its header on. Finding that header and the separator is done here."""

import csv
import gzip
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow.parquet
from bs4.dammit import UnicodeDammit

from radloom.errors import InputError
from radloom.inference.spelling import fold

LIMITS = {
    "rows": 100_000,
    "columns": 100_000,
    "cells": 100_000_000,
    "lines": 1_100_000,  # a spreadsheet may save a million empty ones
    "bytes": 1_500_000_000,
    "bytes of unpacked xlsx": 400_000_000,
}
_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 50
csv.field_size_limit(2**31 - 1)  # under a wrong separator, a whole line is one cell

NumberedRows = Iterator[tuple[int, Sequence[str]]]


def is_slicer_header(names: Sequence[str]) -> bool:
    return list(map(fold, names[:3])) == ["image type", "feature class", "feature name"]


def check_size(path: Path, unit: str, count: int) -> None:
    if count > LIMITS[unit]:
        cure = "Save it as CSV." if "xlsx" in unit else "Split it, or drop what the study does not need."
        raise InputError(f"{path} has more than {LIMITS[unit]:,} {unit}, the most that radloom reads. {cure}")


def rows_of(path: Path, id_column: str | None) -> NumberedRows:
    return {".parquet": _parquet, ".xlsx": _workbook}.get(path.suffix.lower(), _delimited)(path, id_column)


def _delimited(path: Path, id_column: str | None) -> NumberedRows:
    opened = gzip.open if path.suffix.lower() == ".gz" else open
    with opened(path, "rb") as file:
        size = lines = 0
        separators = dict.fromkeys(_SEPARATORS.encode(), 0)
        while part := file.read(2**24):  # counted before anything is kept
            size, lines = size + len(part), lines + part.count(b"\n")
            separators = {mark: count + part.count(mark) for mark, count in separators.items()}
            for unit, count in {"bytes": size, "lines": lines, "cells": max(separators.values())}.items():
                check_size(path, unit, count)
        file.seek(0)
        encoding = UnicodeDammit(file.read(), user_encodings=["utf-8", "cp1252"]).original_encoding

    def split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    with opened(path, "rt", encoding=encoding) as text:
        top = [line.lstrip("\ufeff") for line in islice(text, _LINES_ABOVE_HEADER)]
        headers = {mark: _header((next(split([line], mark), []) for line in top), id_column) for mark in _SEPARATORS}
        separator = max(headers, key=lambda mark: headers[mark].score)
        start = headers[separator].row
        yield from enumerate(split(chain(top[start:], text), separator, strict=True), start + 1)


def _workbook(path: Path, id_column: str | None) -> NumberedRows:
    """The first page that names the id."""
    with zipfile.ZipFile(path) as archive:
        check_size(path, "bytes of unpacked xlsx", sum(member.file_size for member in archive.infolist()))
    book = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
    pages = [page.fillna("").to_numpy().tolist() for page in book.values()]
    headers = [_header(page[:_LINES_ABOVE_HEADER], id_column) for page in pages]
    header, page = max(zip(headers, pages, strict=True), key=lambda pair: pair[0].names_id)
    return enumerate(page[header.row :], header.row + 1)


def _parquet(path: Path, id_column: str | None) -> NumberedRows:
    file = pyarrow.parquet.ParquetFile(path)
    rows, columns = file.metadata.num_rows, file.metadata.num_columns
    for unit, count in {"rows": rows, "columns": columns, "cells": rows * columns}.items():
        check_size(path, unit, count)
    batches = (
        zip(*(column.cast("string").fill_null("").to_pylist() for column in batch.columns), strict=True)
        for batch in file.iter_batches(max(4_000_000 // columns, 1))
    )
    return enumerate(chain([file.schema_arrow.names], chain.from_iterable(batches)))


class _Header(NamedTuple):
    row: int
    names_id: bool
    width: int

    @property
    def score(self) -> tuple[bool, int]:
        return self.names_id, self.width


def _header(rows: Iterable[Sequence[str]], id_column: str | None) -> _Header:
    """The first of the fullest rows that name the id; where none does, the first of the fullest."""
    candidates, wanted = [_Header(0, False, 0)], fold(id_column or "")
    for number, row in enumerate(rows):
        names = list(filter(None, map(str.strip, row)))
        width = len(names) + (bool(names) and not row[0].strip())  # pandas and R leave the first column unnamed
        names_id = len(names) > 1 and wanted in fold(" ".join(names)) and wanted in map(fold, names)
        names_id |= is_slicer_header(names)  # there the header is the ids
        candidates.append(_Header(number, names_id, width))
    return max(candidates, key=lambda header: header.score)
