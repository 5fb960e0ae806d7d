"""What a model saw in training, in aggregate: enough to tell a strange case, and a case that it was trained on."""

import hashlib
import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

# A feature's excess is how far it lies beyond its training range, in widths of that range. Radiomic features have
# heavy tails, so among thousands a few are far out in any case.
_FAR, _FAR_SHARE, _EXTREME = 0.5, 0.1, 20
_FINGERPRINTED = 16  # columns


@dataclass(frozen=True)
class TrainingRange:
    low: np.ndarray  # NaN for a column without values
    high: np.ndarray
    complete: np.ndarray  # whether a column was never missing
    fingerprints: np.ndarray  # a sorted one-way hash of each training row

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            low, high = np.nanmin(X, axis=0), np.nanmax(X, axis=0)
        return cls(low, high, ~np.isnan(X).any(axis=0), np.unique(_fingerprints(X, low, high)))

    def excess(self, X: np.ndarray) -> np.ndarray:
        """[row, column]. A value that is missing, and never was in training, counts as one width."""
        with np.errstate(invalid="ignore", over="ignore"):
            beyond = np.maximum(self.low - X, X - self.high) / _widths(self.low, self.high)
        return np.where(np.isnan(X), self.complete, np.fmax(beyond, 0))

    def is_far(self, X: np.ndarray) -> np.ndarray:
        excess = self.excess(X)
        return ((excess > _FAR).mean(axis=1) >= _FAR_SHARE) | (excess.max(axis=1) > _EXTREME)

    def was_trained_on(self, X: np.ndarray) -> np.ndarray:
        return np.isin(_fingerprints(X, self.low, self.high), self.fingerprints)


def _widths(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Infinite for a constant column, which no model reads."""
    return np.where(high - low > 1e-9 * np.abs(high), high - low, np.inf)


def _fingerprints(X: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Of a few columns, coarsely: a row keeps its hash when a spreadsheet rounds it, and other rows still differ."""
    widths = _widths(low, high)
    varying = np.flatnonzero(np.isfinite(widths))
    columns = varying[np.linspace(0, len(varying) - 1, min(len(varying), _FINGERPRINTED)).astype(int)]
    steps = 2 ** min(max(96 // max(len(columns), 1), 10), 24)
    cells = np.rint(np.clip((X[:, columns] - low[columns]) / widths[columns], -1, 2) * steps)
    rows = np.nan_to_num(cells, nan=3 * steps).astype("<i4", order="C")
    return np.frombuffer(b"".join(hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows), "<i8")
