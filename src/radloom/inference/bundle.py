"""A bundle: all that a prediction needs, in two files. It holds no pickle, no patient id and no path."""

import hashlib
import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from .steps import Form
from .storage import pack, unpack
from .training_range import TrainingRange

FORMAT = 1
DESCRIPTION, WEIGHTS = "bundle.json", "weights.safetensors"
_ROWS_AT_ONCE = 2000


class BundleError(ValueError):
    """The files are no bundle, or not one that this code reads."""


@dataclass(frozen=True)
class Bundle:
    name: str
    classes: list[str]
    positive: str | None  # of two classes
    threshold: float | None  # the probability from which a case is called positive
    sheet: dict[str, Any]  # the names of the training sheet's columns
    options: dict[str, Any]
    versions: dict[str, str]
    extraction: dict[str, Any] | None  # none for a model of a ready table
    features: list[str]
    model: Form
    training_range: TrainingRange

    def predict(self, X: np.ndarray) -> pd.DataFrame:
        """`X` has the columns `features`. A row without any value gets no prediction."""
        X = np.where(np.isfinite(X), X, np.nan)
        usable = np.flatnonzero(~np.isnan(X).all(axis=1))
        probabilities, far = np.full((len(X), len(self.classes)), np.nan), np.ones(len(X), bool)
        for start in range(0, len(usable), _ROWS_AT_ONCE):
            rows = usable[start : start + _ROWS_AT_ONCE]
            probabilities[rows], far[rows] = self.model.transform(X[rows]), self.training_range.is_far(X[rows])
        called = np.full(len(X), "", object)
        called[usable] = np.array(self.classes)[decide(probabilities[usable], self._positive, self.threshold)]
        table = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in self.classes])
        return table.assign(prediction=called, out_of_range=far)

    @property
    def _positive(self) -> int | None:
        return None if self.positive is None else self.classes.index(self.positive)

    def files(self) -> dict[str, bytes]:
        """The description comes last: it names the digest of the weights, so a half-written bundle is found out."""
        (model, training_range), weights, references = pack([self.model, self.training_range])
        description = (
            {"format": FORMAT, "weights_sha256": hashlib.sha256(weights).hexdigest(), "reference_vectors": references}
            | vars(self)
            | {"model": model, "training_range": training_range}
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
            model, training_range = unpack([description["model"], description["training_range"]], weights)
            values = {field.name: description[field.name] for field in fields(cls)}
        except BundleError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            raise BundleError(f"it lacks {DESCRIPTION} or {WEIGHTS}. Name a folder like models/auto/bundle.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise BundleError(f"{DESCRIPTION} is damaged ({error!r}). Copy the whole folder again.") from None
        return cls(**values | {"model": model, "training_range": training_range})


def decide(probabilities: np.ndarray, positive: int | None, threshold: float | None) -> np.ndarray:
    """The number of each row's class: by the threshold if there is one, else the likeliest."""
    if positive is None or threshold is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
