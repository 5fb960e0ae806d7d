"""Classes by similarity to references, as Siamese networks judge it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .dense import Layer, forward

_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Twin:
    """One Siamese network."""

    branch: Sequence[Layer]
    head: Sequence[Layer]  # none under a distance loss
    hadamard: bool
    references: np.ndarray  # codes of training rows, or their centroids
    shares: np.ndarray  # [reference, class]: its weight in the mean over a class

    def transform(self, X: np.ndarray) -> np.ndarray:
        """The mean similarity to each class."""
        return self.similarities(X, self.references) @ self.shares

    def similarities(self, X: np.ndarray, references: np.ndarray) -> np.ndarray:
        """[row, reference]"""
        codes = forward(self.branch, X)
        parts = np.array_split(codes, min(-(-len(codes) * len(references) // _PAIRS_AT_ONCE), len(codes)))
        return np.vstack([self._compare(*np.broadcast_arrays(part[:, None], references)) for part in parts])

    def _compare(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if not self.head:
            return 1 / (1 + 4 * np.square(a - b).sum(-1))  # one half at half the margin
        a, b = np.maximum(a, 0), np.maximum(b, 0)
        symmetric = [np.square(a - b), *([a * b] if self.hadamard else [])]
        orders = np.stack([np.concatenate([*pair, *symmetric], axis=-1) for pair in ((a, b), (b, a))])
        return expit(forward(self.head, orders.reshape(-1, orders.shape[-1]))).reshape(orders.shape[:-1]).mean(axis=0)


@dataclass(frozen=True)
class Similarity:
    feature_weights: np.ndarray
    twins: Sequence[Twin]
    prior: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        means = sum(twin.transform(X * self.feature_weights) for twin in self.twins) + 1e-12
        return means * self.prior / (means @ self.prior)[:, None]
