"""Classes by similarity to references, as Siamese networks judge it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .dense import Layer, forward

_PAIRS_AT_ONCE = 1_000  # so that they stay in the cache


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
        return np.vstack([self._compare(part, references) for part in parts])

    def _compare(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The head sees [a, b, (a - b)^2] in both orders. Its terms in one code are computed once, not per pair."""
        if not self.head:
            return 1 / (1 + 4 * np.square(a[:, None] - b).sum(-1))  # one half at half the margin
        a, b, size = np.maximum(a, 0), np.maximum(b, 0), a.shape[1]
        (weight, bias), *rest = self.head
        left, right, of_squares, of_products = np.split(weight.astype(np.float64), [size, 2 * size, 3 * size])
        of_products = (of_products if self.hadamard else 0) - 2 * of_squares
        joint = ((a[:, None] * b).reshape(-1, size) @ of_products).reshape(len(a), len(b), -1)
        own_a, own_b = a**2 @ of_squares + bias, b**2 @ of_squares
        orders = [
            joint + (own_a + a @ one)[:, None] + (own_b + b @ other) for one, other in ((left, right), (right, left))
        ]
        scores = [forward(rest, np.maximum(each, 0, out=each).reshape(-1, len(bias))) for each in orders]
        return expit(scores).mean(axis=0).reshape(len(a), len(b))


@dataclass(frozen=True)
class Similarity:
    feature_weights: np.ndarray
    twins: Sequence[Twin]
    prior: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        means = sum(twin.transform(X * self.feature_weights) for twin in self.twins) + 1e-12
        return means * self.prior / (means @ self.prior)[:, None]
