"""A split's rows as a model gets them: the stable columns, harmonised. Both steps are fitted on its training rows."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from radloom.errors import InputError
from radloom.inference.combat import Harmonisation
from radloom.inference.preparation import Blocks, Preparation, blocks_within
from radloom.models.base import Dataset
from radloom.models.stability import LEAST_CASES, icc
from radloom.stages.study import Split, Study


class View:
    """`prepare` is that section of the parameters, and `wanted` are the columns that the model may use."""

    def __init__(self, study: Study, split: Split, prepare: Mapping[str, Any], wanted: np.ndarray | None = None):
        self.study, self.split, self.prepare = study, split, prepare
        self.wanted = np.arange(study.X.shape[1]) if wanted is None else wanted
        self._sites = study.cases["site"].to_numpy(str)

    @cached_property
    def columns(self) -> np.ndarray:
        least, radiomic = self.prepare["min_icc"], self.wanted < self.study.record["features"]
        if least is None or not radiomic.any():
            return self.wanted
        agreement = np.nan_to_num(self.iccs[self.wanted[radiomic]])
        if agreement.max() < least:
            raise InputError(
                f"In {self.split.name}, no feature that a model may use has an ICC of {least}; the best has "
                f"{agreement.max():.2f}. Lower min_icc, or check the second reading."
            )
        return np.r_[self.wanted[radiomic][agreement >= least], self.wanted[~radiomic]]

    @cached_property
    def iccs(self) -> np.ndarray:
        rows, features = self.split.train, self.study.record["features"]
        found = icc(np.concatenate([self.study.X[None, rows, :features], self.study.repeats[:, rows]]))
        if np.isnan(found).all():
            raise InputError(
                f"The ICC needs {LEAST_CASES} training cases with a second reading in every fold. Add more readings."
            )
        return found

    @property
    def blocks(self) -> Blocks | None:
        return blocks_within(self.study.blocks, self.columns)

    @cached_property
    def harmonisation(self) -> Harmonisation | None:
        """Of all columns. Its priors are the same whichever of them a model uses."""
        if not self.prepare["combat"]:
            return None
        radiomic = np.arange(self.study.X.shape[1]) < self.study.record["features"]
        return Harmonisation.fit(self.study.X[self.split.train], self._sites[self.split.train], radiomic)

    def rows(self, rows: np.ndarray) -> np.ndarray:
        X = self.study.X[np.ix_(rows, self.columns)]
        return self.harmonisation.of_columns(self.columns).adjust(X, self._sites[rows]) if self.harmonisation else X

    def unadjusted_sites(self) -> list[str]:
        """The centres of test rows that ComBat was not fitted on."""
        tested = np.unique(self._sites[self.split.test])
        return tested[~self.harmonisation.combat.knows(tested)].tolist() if self.harmonisation and len(tested) else []

    def training_set(self) -> Dataset:
        """The only door through which a model gets its rows."""
        study, rows = self.study, self.split.train
        labels, patients = (study.cases[key].to_numpy(str)[rows] for key in ("target", "patient"))
        shared = all(self.prepare[key] == study.record["prepare"][key] for key in ("scaling", "imputation", "combat"))
        preparation = study.preparations[self.split.name].of_columns(self.columns) if shared else None
        return Dataset(self.rows(rows), labels, patients, preparation)

    def fit_preparation(self) -> Preparation:
        """Of all columns, for every model to take its own from."""
        X = self.study.X[self.split.train]
        X = self.harmonisation.adjust(X, self._sites[self.split.train]) if self.harmonisation else X
        return Preparation.fit(X, self.prepare["scaling"], self.prepare["imputation"], self.study.blocks)


def check_prepare(prepare: Mapping[str, Any], study: Mapping[str, Any], key: str) -> None:
    if prepare["combat"] and "site" not in study["data"]:
        raise InputError(f"{key}.combat needs each case's centre. Name its column in data.site.")
    if prepare["min_icc"] is not None and study["raters"] < 2:
        raise InputError(f"{key}.min_icc needs a second reading. Set data.second_reader, or extract.perturbations: 2")
