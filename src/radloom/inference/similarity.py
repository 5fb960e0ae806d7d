"""Classes by similarity to references, as Siamese networks judge it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .dense import Layer, forward

_ROWS_AT_ONCE, _REFERENCES_AT_ONCE = 64, 16  # so that their pairs stay in the cache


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
        codes, compare = forward(self.branch, X), self._by_head if self.head else _by_distance
        similarities = np.empty((len(codes), len(references)))
        for start in range(0, len(references), _REFERENCES_AT_ONCE):
            part = slice(start, start + _REFERENCES_AT_ONCE)
            similarities[:, part] = compare(codes, references[part])
        return similarities

    def _by_head(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The head sees [a, b, (a - b)^2] in both orders. Its terms in one code are computed once, not per pair."""
        a, b, size = np.maximum(a, 0), np.maximum(b, 0), a.shape[1]
        (weight, bias), *rest = self.head
        left, right, of_squares, of_products = np.split(weight.astype(np.float64), [size, 2 * size, 3 * size])
        of_products = (of_products if self.hadamard else 0) - 2 * of_squares
        # For a given b, the head's first layer is linear in a and its squares: [a, order, reference, unit].
        slopes = np.stack([left, right], axis=1)[:, :, None] + (b.T[:, :, None] * of_products[:, None])[:, None]
        offsets = np.stack([b @ right, b @ left]) + b**2 @ of_squares + bias
        linear = np.vstack([slopes.reshape(size, -1), offsets.ravel()])
        rows, of_own_squares = np.column_stack([a, np.ones(len(a))]), a**2 @ of_squares
        scores = np.empty((len(a), 2, len(b)))
        for start in range(0, len(a), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            hidden = (rows[part] @ linear).reshape(-1, 2 * len(b), len(bias))
            hidden += of_own_squares[part, None]
            np.maximum(hidden, 0, out=hidden)
            scores[part] = forward(rest, hidden.reshape(-1, len(bias))).reshape(-1, 2, len(b))
        with np.errstate(over="ignore"):
            return (1 / (1 + np.exp(-scores))).mean(axis=1)


def _by_distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return 1 / (1 + 4 * np.square(a[:, None] - b).sum(-1))  # one half at half the margin


@dataclass(frozen=True)
class Similarity:
    feature_weights: np.ndarray
    twins: Sequence[Twin]
    prior: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        means = sum(twin.transform(X * self.feature_weights) for twin in self.twins) + 1e-12
        return means * self.prior / (means @ self.prior)[:, None]
