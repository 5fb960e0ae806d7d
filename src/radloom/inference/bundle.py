"""A bundle: all that a prediction needs, in two files. It holds no pickle, no patient id and no path."""

import hashlib
import json
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from .categories import Categories, Columns, as_matrix, unknown_levels
from .combat import Harmonisation
from .distribution import Distribution
from .fingerprints import Fingerprints
from .readouts import READOUTS, Readout
from .steps import Transform
from .storage import pack, unpack
from .training_range import TrainingRange

FORMAT = 2
DESCRIPTION, WEIGHTS = "bundle.json", "weights.safetensors"
REASON = "out_of_range_reason"
_FITTED = ("harmonisation", "model", "training_range", "fingerprints", "training_distribution")
SETTINGS_DIGEST = "settings_digest"  # the column in which features say how they were extracted
_ROWS_AT_ONCE = 2000


class BundleError(ValueError):
    """The files are no bundle, or not one that this code reads."""


@dataclass(frozen=True)
class Bundle:
    name: str
    readout: Readout
    sheet: dict[str, Any]  # the names of the training sheet's columns
    options: dict[str, Any]
    versions: dict[str, str]
    extraction: dict[str, Any] | None  # none for a model of a ready table
    features: list[str]  # the model's columns, in order
    clinical: list[str]  # the variables that come from the sheet, and not from the images
    categories: Categories
    harmonisation: Harmonisation | None
    model: Transform
    training_range: TrainingRange
    fingerprints: Fingerprints
    training_distribution: Distribution | None = None  # format 1 has none

    @cached_property
    def measured(self) -> list[str]:
        """The radiomic features. They come first."""
        return [name for name in self.features if name not in self.categories and name not in self.clinical]

    @property
    def inputs(self) -> dict[str, type]:
        """The columns that a table of cases needs."""
        inputs: dict[str, type] = {name: float for name in self.features if name not in self.categories}
        inputs |= {self.categories[name][0]: str for name in self.features if name in self.categories}
        return inputs | ({self.sheet["site"]: str} if self.harmonisation else {})

    def matrix(self, table: Columns) -> np.ndarray:
        X = as_matrix(table, self.features, self.categories)
        return np.where(np.isfinite(X), X, np.nan)

    def harmonised(self, table: Columns, X: np.ndarray | None = None) -> np.ndarray:
        """What `model` is given. `X` is the table's `matrix`, if that is at hand."""
        X = self.matrix(table) if X is None else X
        return self.harmonisation.adjust(X, self._sites(table)) if self.harmonisation else X

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` has the `inputs`. A row without any radiomic feature gets, as in training, no prediction."""
        return pd.DataFrame(self.answers(table, self.matrix(table)))

    def answers(self, table: Columns, X: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of `predict`, without the cost of a DataFrame. `X` is the table's `matrix`."""
        usable = np.flatnonzero(~np.isnan(X[:, : len(self.measured) or None]).all(axis=1))
        predicted = np.full((len(X), len(self.readout.outputs)), np.nan)
        reasons = np.full(len(X), "it has no features", object)
        with np.errstate(all="ignore"):  # absurd values overflow, and are flagged below
            adjusted = self.harmonised(table, X)
            for start in range(0, len(usable), _ROWS_AT_ONCE):
                rows = usable[start : start + _ROWS_AT_ONCE]
                predicted[rows] = self.model.transform(adjusted[rows])
                reasons[rows] = self.training_range.reasons(X[rows], self.features, len(self.measured))
        for row in usable[~np.isfinite(predicted[usable]).all(axis=1)]:
            predicted[row] = np.nan
            reasons[row] = joined_reasons("its values are too large to compute with", reasons[row])
        for variable, unknown in unknown_levels(table, self.categories).items():
            for row in np.flatnonzero(unknown):
                reasons[row] = joined_reasons(reasons[row], f"training never saw this level of {variable}")
        columns = self.readout.columns(predicted) | {"out_of_range": reasons != "", REASON: reasons}
        if self.harmonisation:
            columns["harmonised"] = self.harmonisation.combat.knows(self._sites(table))
        return columns

    def _sites(self, table: Columns) -> np.ndarray:
        return np.asarray(table[self.sheet["site"]])

    def files(self) -> dict[str, bytes]:
        """The description comes last: it names the digest of the weights, so a half-written bundle is found out."""
        fitted, weights, references = pack([getattr(self, name) for name in _FITTED])
        description = (
            {"format": FORMAT, "weights_sha256": hashlib.sha256(weights).hexdigest(), "reference_vectors": references}
            | {"outcome": self.readout.outcome}
            | vars(self.readout)
            | {field.name: getattr(self, field.name) for field in fields(self) if field.name != "readout"}
            | dict(zip(_FITTED, fitted, strict=True))
        )
        return {WEIGHTS: weights, DESCRIPTION: json.dumps(description, indent=1, ensure_ascii=False).encode() + b"\n"}

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            description, weights = json.loads((folder / DESCRIPTION).read_bytes()), (folder / WEIGHTS).read_bytes()
            if (written := description["format"]) > FORMAT:
                raise BundleError(f"it has format {written}, and this radloom reads up to {FORMAT}. Upgrade radloom.")
            if hashlib.sha256(weights).hexdigest() != description["weights_sha256"]:
                raise BundleError(f"{WEIGHTS} is damaged, or is another model's. Copy the whole folder again.")
            description.setdefault("training_distribution", None)
            fitted = unpack([description[name] for name in _FITTED], weights)
            readout = READOUTS[description["outcome"] if written > 1 else "classes"]
            description["readout"] = readout(**_fields_in(description, readout))
            values = _fields_in(description, cls)
        except BundleError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            fix = "Name a folder like results/models/auto/bundle, or a registered model like models:/radloom@champion."
            raise BundleError(f"it lacks {DESCRIPTION} or {WEIGHTS}. {fix}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise BundleError(f"{DESCRIPTION} is damaged ({error!r}). Copy the whole folder again.") from None
        return cls(**values | dict(zip(_FITTED, fitted, strict=True)))


def joined_reasons(*reasons: str) -> str:
    return "; ".join(filter(None, reasons))


def _fields_in(description: dict[str, Any], owner: type) -> dict[str, Any]:
    return {field.name: description[field.name] for field in fields(owner)}
