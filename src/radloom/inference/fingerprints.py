"""Knowing a training case again without its id: by one-way hashes of its features."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

_HASHES, _COLUMNS, _LEAST_COLUMNS = 4, 6, 4  # of a row, and of a hash
_BITS = 42  # that the columns of a hash would give over their interquartile ranges, if they were independent


@dataclass(frozen=True)
class Fingerprints:
    """The values are cut coarsely, and one hash in common is enough, so a row is known after a spreadsheet rounded it.

    A study of few or coarse features has none: there strangers would match, and the hashes could be undone by trying.
    """

    features: Sequence[str]  # of the study, whichever the model uses
    steps: np.ndarray  # [hash, feature]
    hashes: np.ndarray  # of all training rows, sorted

    @classmethod
    def of(cls, X: np.ndarray, names: Sequence[str]) -> Self:
        ordered, present = np.sort(X, axis=0), np.count_nonzero(~np.isnan(X), axis=0)
        lower, upper = (ordered[present * k // 4, np.arange(X.shape[1])] for k in (1, 3))
        graded = np.flatnonzero(np.count_nonzero(np.diff(ordered, axis=0) > 0, axis=0) > max(len(X) / 2, 5))
        graded = graded[np.unique((upper - lower)[graded], return_index=True)[1]]  # shape is the same on each image
        graded = graded[(upper - lower)[graded] > 0]
        # The fullest first, and of those the widest, which a fixed number of decimals harms least.
        ranked = graded[np.lexsort(((lower - upper)[graded], -present[graded]))][: _HASHES * _COLUMNS]
        count = max(len(ranked) // _COLUMNS, 1) if len(ranked) >= _LEAST_COLUMNS else 0
        width = min(len(ranked), _COLUMNS)
        columns = ranked[: count * width].reshape(width, count).T
        steps = (upper - lower)[columns] / 2 ** (_BITS // max(width, 1))
        hashes = _hashes(X[:, columns.ravel()], steps)
        return cls([names[column] for column in columns.ravel().tolist()], steps, np.unique(hashes[hashes != 0]))

    def match(self, table: pd.DataFrame) -> np.ndarray | None:
        """None if the table has too little to tell."""
        hashes = _hashes(table.reindex(columns=self.features).to_numpy(float), self.steps)
        return np.isin(hashes, self.hashes).sum(axis=1) > 0 if hashes.any() else None


def _hashes(X: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """[row, hash]; 0 where a value is missing."""
    cells = (np.rint(X.reshape(len(X), *steps.shape) / steps) + 0.0).astype("<f8", order="C")  # + 0 turns -0 into 0
    digests = (hashlib.blake2b(each.tobytes(), digest_size=8).digest() for row in cells for each in row)
    return np.where(np.isnan(cells).any(axis=2), 0, np.frombuffer(b"".join(digests), "<i8").reshape(cells.shape[:2]))
