"""The user's sheets, as `extract` and `preprocess` both need them."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from radloom.cohort.labels import read_labels
from radloom.cohort.sheets import Sheet, read_sheet
from radloom.errors import InputError, listing
from radloom.params import Data


class Sources:
    """Reads each sheet once, on first use."""

    def __init__(self, data: Data):
        self.data = data

    @cached_property
    def sheet(self) -> Sheet:
        """The manifest or table, without the cases in `data.exclude`."""
        sheet = self._read(self.data.sheet)
        ids = sheet.cells[sheet.column(self.data.id, "data.id")]
        if unknown := set(self.data.exclude) - set(ids):
            raise InputError(f"data.exclude: {sheet.path} has no case {listing(sorted(unknown))}. Correct the id.")
        if ids.isin(self.data.exclude).all():
            raise InputError(f"data.exclude leaves no case of {sheet.path}. Shorten it.")
        return replace(sheet, cells=sheet.cells[~ids.isin(self.data.exclude)])

    @cached_property
    def labels(self) -> pd.DataFrame:
        sheets = [self.sheet, *([self._read(self.data.labels)] if self.data.labels else [])]
        if self.data.site and not any(sheet.find(self.data.site) for sheet in sheets):
            self.sheet.column(self.data.site, "data.site")
        return read_labels(sheets, self.data.id, self.data.target, self.data.patient)

    def check_versioned(self, paths: Iterable[Path]) -> None:
        """DVC watches only `data.root`, so under DVC a change to any other file would go unnoticed."""
        if "DVC_ROOT" not in os.environ or self.data.root is None:
            return
        root = self.data.root.resolve()
        for path in paths:
            if not path.parent.resolve().is_relative_to(root):  # DVC follows a link to a file, but not to a folder
                raise InputError(
                    f"{path} lies outside data.root ({self.data.root}), or in a linked folder, so DVC would not notice "
                    "when it changes. Move it there, or use `radloom run`."
                )

    def _read(self, path: Path) -> Sheet:
        self.check_versioned([path])
        return read_sheet(path, self.data.id)
