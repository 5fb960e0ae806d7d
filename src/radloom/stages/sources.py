"""The user's sheets, as the stages need them."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from radloom.cohort.labels import read_labels, read_targets
from radloom.cohort.sheets import Sheet, read_sheet
from radloom.errors import InputError, listing
from radloom.params import Data


class Sources:
    """Reads each sheet once, on first use."""

    def __init__(self, data: Data):
        self.data = data
        self._sheets: dict[Path, Sheet] = {}

    @cached_property
    def sheet(self) -> Sheet:
        """The manifest or table, without the cases in `data.exclude`."""
        sheet = self.read(self.data.sheet)
        ids = sheet.cells[sheet.column(self.data.id, "data.id")]
        if unknown := set(self.data.exclude) - set(ids):
            raise InputError(f"data.exclude: {sheet.path} has no case {listing(sorted(unknown))}. Correct the id.")
        if ids.isin(self.data.exclude).all():
            raise InputError(f"data.exclude leaves no case of {sheet.path}. Shorten it.")
        return replace(sheet, cells=sheet.cells[~ids.isin(self.data.exclude)])

    @property
    def sheets(self) -> list[Sheet]:
        return [self.sheet, *([self.read(self.data.labels)] if self.data.labels else [])]

    @property
    def targets(self) -> pd.Series:
        return read_targets(self.sheets, self.data.id, self.data.target)

    @cached_property
    def labels(self) -> pd.DataFrame:
        sheets = self.sheets
        if self.data.site and not any(sheet.find(self.data.site) for sheet in sheets):
            self.sheet.column(self.data.site, "data.site")
        return read_labels(sheets, self.data.id, self.data.target, self.data.patient)

    def require(self, paths: Iterable[Path]) -> None:
        """Called before files are read."""
        if "DVC_ROOT" in os.environ:
            self.check_versioned(paths)

    def check_versioned(self, paths: Iterable[Path]) -> None:
        """DVC watches only `data.root`, and would miss a change to any other file."""
        if self.data.root is None:
            return
        root = self.data.root.resolve()
        for path in paths:
            if not path.parent.resolve().is_relative_to(root):  # DVC follows a link to a file, but not to a folder
                raise InputError(
                    f"{path} lies outside data.root ({self.data.root}), or in a linked folder, so DVC would not notice "
                    "when it changes. Move it there, or use `radloom run`."
                )

    def read(self, path: Path) -> Sheet:
        if path not in self._sheets:
            self.require([path])
            self._sheets[path] = read_sheet(path, self.data.id)
        return self._sheets[path]
