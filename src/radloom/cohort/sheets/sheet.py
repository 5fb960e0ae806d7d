"""Spreadsheets as people save them, with every cell as text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from radloom.cohort.sheets.cells import Cells
from radloom.cohort.sheets.files import NumberedRows, check_size, is_slicer_header, rows_of
from radloom.errors import InputError, listing, suggestion
from radloom.inference.spelling import fold

_OF_A_BATCH = {"Image", "Mask", "Label", "Label_channel"}  # all that PyRadiomics needs; such rows are numbered
_TOTAL = r"((grand )?total|sum|mean|average|median)s?:?"
_SPREAD = r"(sd|std|stdev):?"  # only under a total: alone, SD may be initials


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: Cells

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


def read_sheet(path: Path, id_column: str | None = None) -> Sheet:
    """CSV or TSV (also gzipped), xlsx or Parquet. The header is the first row that names `id_column`."""
    if not path.is_file():
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a sheet of its cases, such as {path / 'manifest.csv'}.")
        raise InputError(f"There is no file {path}. Check the path; in params.yaml it is relative to that file.")
    try:
        rows: NumberedRows = ((number, row) for number, row in rows_of(path, id_column) if any(map(str.strip, row)))
        header = [name.strip() for name in next(rows, (0, [""]))[1]]
        check_size(path, "columns", len(header))
        rows = _padded(path, rows, len(header))
        if is_slicer_header(header):
            header, rows = _turned(header, [row for _, row in rows], id_column)
        elif id_column and id_column not in header and {"Image", "Mask"} <= set(header) <= _OF_A_BATCH:
            header = [id_column, *header]
            rows = ((number, [str(count), *row]) for count, (number, row) in enumerate(rows, 1))
        if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
            raise InputError(f"{path} has several columns named {listing(repeated)}. Give each its own name.")
        cells = Cells.of(header, rows)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each format's library has errors of its own
        raise InputError(f"{path} cannot be read as a table ({str(error).strip()}). Save it as CSV or xlsx.") from None
    if id_column and (column := Sheet(path, cells).find(id_column)):
        cells = _without_totals(cells, cells[column])
    if not len(cells):
        raise InputError(f"{path} has no rows under a header. Add one row for each case.")
    return Sheet(path, cells)


def _without_totals(cells: Cells, ids: pd.Series) -> Cells:
    """Rows at the end that sum up the others are no cases. A row with an id of its own is one, whatever it says."""
    first = cells[cells.columns[0]]
    total, spread = (first.str.fullmatch(pattern, case=False).to_numpy(bool) for pattern in (_TOTAL, _SPREAD))
    at_end = np.logical_and.accumulate(((total | spread) & ((ids == first) | (ids == "")).to_numpy())[::-1])[::-1]
    return cells.of_rows(~np.logical_or.accumulate(at_end & total))


def _padded(path: Path, rows: NumberedRows, width: int) -> NumberedRows:
    for count, (number, row) in enumerate(rows, 1):
        check_size(path, "rows", count)
        check_size(path, "cells", count * width)
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"{path}, row {number}: it has {len(row)} cells, and the header {width}. "
                "Name every column, and put cells that hold the separator in quotes."
            )
        yield number, row if len(row) == width else [*row[:width], *[""] * (width - len(row))]


def _turned(header: list[str], rows: list[Sequence[str]], id_column: str | None) -> tuple[list[str], NumberedRows]:
    """3D Slicer writes a row for each feature, and a column for each segment."""
    names = [id_column or "id", *("_".join(part.strip() for part in row[:3]) for row in rows)]
    segments = list(zip(header, *rows, strict=True))[3:]
    return names, enumerate((segment for segment in segments if any(segment)), 1)
