"""The user's sheets, as the stages need them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from radloom.cohort.sheets.clinical import read_clinical
from radloom.cohort.sheets.joined_table import joined_features
from radloom.cohort.sheets.joins import joined_column, joined_numbers, require_shared_ids
from radloom.cohort.sheets.keys import owners_in, read_keyed
from radloom.cohort.sheets.patients import Patients, stated_values
from radloom.cohort.sheets.sheet import Sheet, read_sheet
from radloom.cohort.sheets.splits import external_rows
from radloom.cohort.sheets.tables import Features, feature_columns
from radloom.columns import JOINED
from radloom.errors import InputError, listing
from radloom.inference.spelling import spelling
from radloom.levels import known_spellings, one_spelling
from radloom.outcomes.kinds import labelling_of
from radloom.params.study import Data
from radloom.runtime.environment import under_dvc

_MAX_SITES = 200


class Sources:
    """The sheets that `data` names, and what they say of each case.

    Each sheet is read once, on first use. Every table that this class gives has the rows of `sheet`.

    Args:
        data: The `data` section of the parameters.
    """

    def __init__(self, data: Data):
        self.data = data
        self.labelling = labelling_of(data)
        self._sheets: dict[Path, Sheet] = {}

    @cached_property
    def sheet(self) -> Sheet:
        """The manifest or table, without the cases in `data.exclude`."""
        sheet = self.read(self.data.sheet)
        ids = sheet.cells[sheet.column(self.data.id, "data.id")]
        unknown = set(self.data.exclude) - set(ids)
        if unknown:
            raise InputError(f"data.exclude: {sheet.path} has no case {listing(sorted(unknown))}. Correct the id.")
        excluded = ids.isin(self.data.exclude).to_numpy()
        if excluded.all():
            raise InputError(f"data.exclude leaves no case of {sheet.path}. Shorten it.")
        return replace(sheet, cells=sheet.cells.of_rows(~excluded))

    @property
    def sheets(self) -> list[Sheet]:
        """The main sheet, and then the sheet of labels if there is one."""
        return [self.sheet, self._labels_by_case] if self.data.labels else [self.sheet]

    @cached_property
    def _labels_by_case(self) -> Sheet:
        """The sheet of labels, keyed by the cases' ids. The file itself may list cases or patients."""
        data = self.data
        assert data.labels is not None
        self.require([data.labels])
        owners = owners_in(self.read(data.sheet), data.id, data.patient)
        return read_keyed(data.labels, owners, data.labels_id, data.labels_by, data.labels_page)

    @cached_property
    def features(self) -> Features:
        """The features, where the sheet is a table of them."""
        return feature_columns(self.sheet, self.data.named_columns, self.data.features, self.data.volume)

    @cached_property
    def joined(self) -> Features | None:
        """The features of `data.joined_table`, if there is one."""
        data = self.data
        if data.joined_table is None:
            return None
        if data.table:
            raise InputError("data.joined_table goes with a manifest. Add its columns to data.table instead.")
        return joined_features(self.sheet, self.read(data.joined_table), data.id, data.named_columns, data.features)

    @property
    def ignored_columns(self) -> list[str]:
        """The columns of the table, or of the joined table, that are not features and have no other role."""
        if self.data.joined_table and self.joined:
            sheet, used = self.read(self.data.joined_table), self.joined.table.columns.str.removeprefix(JOINED)
        else:
            sheet, used = self.sheet, self.features.table.columns
        named = {sheet.find(name) for name in (*self.data.named_columns, "patient")}
        return [column for column in sheet.cells if column not in used and column not in named]

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """Each case's outcome, as `Labelling.read` gives it. Its `stratum` is "" where a case has none."""
        require_shared_ids(self.sheets, self.data.id)
        return self.labelling.read(self)

    @cached_property
    def patients(self) -> Patients:
        """Each case's patient: from a column, else from a pattern in the ids, else assumed to be the case itself."""
        data = self.data
        ids = pd.Series(self.ids)
        if data.patient is None and not any(sheet.find("patient") for sheet in self.sheets):
            from radloom.cohort.evidence.patients import patients_in_ids  # a prediction should not wait for SciPy

            labelled = self.outcomes[self.outcomes["stratum"] != ""]
            in_ids = patients_in_ids(ids, self.labelling.outcome_groups(labelled).reindex(ids.index, fill_value=""))
            return Patients(ids, "assumed") if in_ids is None else Patients(in_ids, "ids")
        if isinstance(data.patient, str) and self.sheet.find(data.patient) == self.sheet.find(data.id):
            return Patients(ids, "column")
        names = stated_values(self.sheets, data.id, data.patient or "patient", "data.patient").map(spelling)
        are_initials = names.str.fullmatch(r"[^\W\d]{0,3}").all()  # NA and ND are then patients
        unknown = (names if are_initials else known_spellings(names)) == ""
        unknown &= self.outcomes["stratum"] != ""
        if unknown.any():
            raise InputError(f"Case {listing(ids[unknown])}: the patient is empty or unknown. Fill it in.")
        return Patients(names, "column")

    @cached_property
    def sites(self) -> pd.Series:
        """Each case's centre, indexed by id. It is "" where it is not known."""
        if self.data.site is None:
            return pd.Series("", self.ids)
        sites = one_spelling(stated_values(self.sheets, self.data.id, self.data.site, "data.site"))
        if sites.nunique() > _MAX_SITES:
            raise InputError(f"data.site: {self.data.site} has over {_MAX_SITES} values. Name the column of centres.")
        return sites.set_axis(self.ids)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """A row for each case, with its id, its patient, the columns of `outcomes`, its site, and `external`."""
        data = self.data
        cases = pd.DataFrame({"id": self.ids.to_numpy(), "patient": self.patients.names.to_numpy()})
        outcomes = {name: cells.to_numpy() for name, cells in self.outcomes.items()}
        labels = cases.assign(**outcomes, site=self.sites.to_numpy(), external=False)
        if data.split:
            is_labelled = labels["stratum"] != ""
            marks = one_spelling(self.column(data.split, "data.split"))[is_labelled]
            labels["external"] = external_rows(marks, data.split, data.external).reindex(labels.index, fill_value=False)
        return labels

    @cached_property
    def clinical(self) -> pd.DataFrame:
        return read_clinical(self.sheets, self.data.id, self.data.clinical, self.data.categorical)

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.sheet.ids(self.data.id).to_numpy())

    def numbers(self, name: str, key: str) -> np.ndarray:
        """A column of numbers of either sheet, with NaN for a missing value."""
        return joined_numbers(self.sheets, self.data.id, name, key)

    def column(self, name: str, key: str) -> pd.Series:
        """A column of either sheet. `key` is the parameter that names it, for error messages."""
        return joined_column(self.sheets, self.data.id, name, key)

    def require(self, paths: Iterable[Path]) -> None:
        """Under DVC, refuse files that it does not version. Call this before reading them."""
        if under_dvc():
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
            self._sheets[path] = read_sheet(path, self.data.id, self.data.page if path == self.data.sheet else ())
        return self._sheets[path]
