"""The Python API of a trained model: `load_model` and `Model`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

from radloom.cohort.sheets.frames import has_column, parquet_of, with_index_as
from radloom.errors import InputError, listing
from radloom.inference.bundle import DESCRIPTION, REASON, Bundle, BundleError
from radloom.params.python_values import plain
from radloom.prediction.apply import Predictions, apply_bundle, log_warnings
from radloom.prediction.explain import explain
from radloom.prediction.overrides import Overrides
from radloom.runtime.process import command_settings, cores
from radloom.runtime.stamp import file_digest


class Identity(NamedTuple):
    """Which model gave an answer. The fields are columns of every answer."""

    model_name: str  # in the registry, or else in its study
    model_version: str  # its number in the registry, or "local" for a folder
    model_digest: str  # the SHA-256 of bundle.json, which holds that of the weights


class Model:
    """A trained model that predicts new cases. Get one from `radloom.load_model`, or from a study's results.

    Parameters
    ----------
    bundle : Bundle
        The content of a bundle's folder.
    identity : Identity
        Its name, version and digest.
    """

    def __init__(self, bundle: Bundle, identity: Identity):
        self.bundle, self.identity = bundle, identity

    def __repr__(self) -> str:
        return f"<Model {self.name}: {listing(self.outputs)} from {len(self.inputs):,} inputs>"

    @property
    def name(self) -> str:
        """Its name in the study that trained it."""
        return self.bundle.name

    @property
    def outputs(self) -> list[str]:
        """The columns of numbers that `predict` gives: `p_<class>`, `risk` and `risk_by_<horizon>`, or `predicted`."""
        return list(self.bundle.readout.outputs)

    @property
    def inputs(self) -> list[str]:
        """The columns that a table of features needs."""
        return list(self.bundle.inputs)

    def predict(
        self,
        cases: pd.DataFrame | str | os.PathLike[str],
        *,
        jobs: int | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Predict new cases, as `radloom predict` does.

        Parameters
        ----------
        cases : DataFrame or path
            A row for each case, with its features or with the paths of its images and masks. In a DataFrame, paths
            start at the working folder, and the index gives the ids if no column does.
        jobs : int or None, default=None
            How many cores extract features from the images. None uses all.
        overrides : mapping or None, default=None
            How these cases differ from the training sheet, by dotted keys as with `--set`: `{"data.id": "case"}`.

        Returns
        -------
        DataFrame
            A row for each case, in the order given: `id`, the prediction, `out_of_range` and `out_of_range_reason`.
            The prediction is `p_<class>` and `prediction`; or `risk`, `risk_by_<horizon>` and `risk_group`; or
            `predicted`. A model with ComBat adds `harmonised`. The last are `model_name`, `model_version` and
            `model_digest`. A case that cannot be read has no prediction, and the error as its reason.
        """
        return self._apply(cases, jobs, overrides).table.assign(**self.identity._asdict())

    def explain(
        self,
        cases: pd.DataFrame | str | os.PathLike[str],
        *,
        jobs: int | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Say what each feature adds to each case's prediction, as `radloom predict --explain` does.

        Parameters
        ----------
        cases : DataFrame or path
            As for `predict`.
        jobs : int or None, default=None
            How many cores extract features from the images. None uses all.
        overrides : mapping or None, default=None
            As for `predict`.

        Returns
        -------
        DataFrame
            `id`, `quantity`, `term`, `value` and `contribution`. A case's first term is `(average case)`, and its
            contributions add up to its `quantity`, such as the log-odds. A linear model has a term for each feature,
            and other models one for each group of features.
        """
        found = self._apply(cases, jobs, overrides)
        return explain(self.bundle, found.inputs, found.table)

    def _apply(
        self, cases: pd.DataFrame | str | os.PathLike[str], jobs: int | None, overrides: Mapping[str, Any] | None
    ) -> Predictions:
        given = Overrides.parse(plain(overrides or {}))
        jobs = cores(jobs)
        with command_settings, TemporaryDirectory() as scratch:
            cache = Path(scratch)
            if isinstance(cases, pd.DataFrame):
                found = self._predict_frame(cases, given, cache, jobs)
            elif isinstance(cases, str | os.PathLike):
                found = apply_bundle(
                    self.bundle, Path(cases).expanduser(), given, cache, jobs, scoring=False, keep_going=True
                )
            else:
                raise InputError(
                    f"cases must be a DataFrame with named columns, or a sheet's path; got {type(cases).__name__}. "
                    "For one row of a DataFrame, use frame.iloc[[0]]."
                )
        log_warnings(found)
        return found

    def _predict_frame(self, cases: pd.DataFrame, given: Overrides, cache: Path, jobs: int) -> Predictions:
        """The frame is saved as a sheet, so that it is read exactly as a file would be."""
        source, sheet = "The DataFrame", cache / "cases.parquet"
        has_id_column = has_column(cases, self.bundle.sheet["id"]) or has_column(cases, "id")
        if "id" not in given.data and not has_id_column:
            cases = with_index_as(cases, "id")
        sheet.write_bytes(parquet_of(cases, source, names_files=True))
        try:
            found = apply_bundle(self.bundle, sheet, given, cache, jobs, scoring=False, keep_going=True)
        except InputError as error:
            raise InputError(str(error).replace(str(sheet), source)) from None
        found.table[REASON] = found.table[REASON].str.replace(str(sheet), source)
        errors = [error._replace(cause=error.cause.replace(str(sheet), source)) for error in found.errors]
        return replace(found, errors=errors)


def load_model(model: str | os.PathLike[str]) -> Model:
    """Load a trained model. No code from the bundle or the registry is run.

    Parameters
    ----------
    model : path or str
        A bundle's folder, such as `results/models/auto/bundle`, or a model in MLflow's registry, as
        `models:/name@alias` or `models:/name/version`.
    """
    source = os.fspath(model)
    try:
        if not source.startswith("models:/"):
            return _load(Path(source).expanduser())
        from radloom.tracking.registry import download_bundle

        with TemporaryDirectory() as scratch:
            folder, version = download_bundle(source, Path(scratch))
            return _load(folder, version.name, str(version.number))
    except BundleError as error:
        raise InputError(f"{source} cannot be opened as a bundle: {error}") from None


def open_bundle(model: str) -> Bundle:
    """A folder, or a registered model as models:/name@alias or models:/name/version."""
    return load_model(model).bundle


def _load(folder: Path, name: str = "", version: str = "local") -> Model:
    bundle = Bundle.load(folder)
    return Model(bundle, Identity(name or bundle.name, version, file_digest(folder / DESCRIPTION)))
