"""What a model saw in training, in aggregate: enough to tell a strange case."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

# A feature's excess is how far it lies beyond its training range, in widths of that range. Radiomic features have
# heavy tails, so among thousands a few are far out in any case.
_FAR, _FAR_SHARE, _EXTREME = 0.5, 0.1, 20


@dataclass(frozen=True)
class TrainingRange:
    low: np.ndarray  # NaN for a column without values
    high: np.ndarray
    complete: np.ndarray  # whether a column was never missing

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            low, high = np.nanmin(X, axis=0), np.nanmax(X, axis=0)
        return cls(low, high, ~np.isnan(X).any(axis=0))

    def excess(self, X: np.ndarray) -> np.ndarray:
        """[row, column]. A value that is missing, and never was in training, counts as one width."""
        with np.errstate(invalid="ignore", over="ignore"):
            beyond = np.maximum(self.low - X, X - self.high) / _widths(self.low, self.high)
        return np.where(np.isnan(X), self.complete, np.fmax(beyond, 0))

    def reasons(self, X: np.ndarray, names: Sequence[str], first_clinical: int | None = None) -> list[str]:
        """For each row: why it is far from the training data, or "" if it is not.

        `names` are those of the columns. From `first_clinical` on, a single value that is far out is enough.
        """
        excess = self.excess(X)
        beyond = np.count_nonzero(excess > _FAR, axis=1)
        reasons = [""] * len(X)
        is_far = (beyond / X.shape[1] >= _FAR_SHARE) | (excess.max(axis=1) > _EXTREME)
        of_clinical = np.where(np.isnan(X), 0, excess)
        of_clinical[:, :first_clinical] = 0
        for row in np.flatnonzero(is_far | (of_clinical.max(axis=1) > _FAR)):
            worst = (excess if is_far[row] else of_clinical)[row].argmax()
            value = "missing" if np.isnan(X[row, worst]) else f"{X[row, worst]:.4g}"
            reasons[row] = (
                f"{beyond[row]} of {X.shape[1]} inputs are missing or far outside the training range, most of all "
                f"{names[worst]} ({value}, and in training {self.low[worst]:.4g} to {self.high[worst]:.4g})"
            )
        return reasons


def _widths(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Infinite for a constant column, which no model reads."""
    return np.where(high - low > 1e-9 * np.abs(high), high - low, np.inf)
