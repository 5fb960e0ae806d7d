"""The distribution of a model's inputs in training, in aggregate: enough to tell whether new cases have drifted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_QUANTILES = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])
_ROUNDING = 1e-5  # a tied value that a spreadsheet has rounded still equals its quantile


@dataclass(frozen=True)
class Distribution:
    """For each column, a few quantiles, and how many training rows lay beyond them.

    Attributes:
        quantiles: [quantile, column]. NaN where a column had no value.
        counts: What `count` gives for the training rows.
        patients: How many independent rows those are worth.
    """

    quantiles: np.ndarray
    counts: np.ndarray
    patients: float

    @classmethod
    def of(cls, X: np.ndarray, patients: np.ndarray) -> Self:
        last = np.maximum(np.count_nonzero(~np.isnan(X), axis=0) - 1, 0)
        ranks = np.rint(_QUANTILES[:, None] * last).astype(int)
        quantiles = np.take_along_axis(np.sort(X, axis=0), ranks, axis=0)
        return cls(quantiles, count(X, quantiles), effective_size(patients))


def count(X: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """[event, column]: the rows above each quantile, those below each, those without a value, and those with one."""
    margins = _ROUNDING * np.abs(quantiles)
    above = [np.count_nonzero(limit < X, axis=0) for limit in quantiles + margins]
    below = [np.count_nonzero(limit > X, axis=0) for limit in quantiles - margins]
    missing = np.count_nonzero(np.isnan(X), axis=0)
    return np.array([*above, *below, missing, len(X) - missing], np.int32)


def effective_size(patients: np.ndarray) -> float:
    """Kish's effective sample size of rows, at worst: as if all rows of a patient were equal."""
    _, rows = np.unique(patients, return_counts=True)
    return float(rows.sum() ** 2 / (rows**2).sum())
