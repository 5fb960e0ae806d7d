"""Kernel machines."""

from dataclasses import dataclass

import numpy as np

_SHORT = 0.1  # of the mean squared length; shorter rows keep their length, else one feature would shrink to its sign


@dataclass(frozen=True)
class Cosine:
    """Linear in the direction of a row, so a patient who is extreme in every feature weighs no more than another."""

    scale: np.ndarray
    coefficients: np.ndarray  # [column, output]
    intercepts: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        return directions(X * self.scale) @ self.coefficients + self.intercepts


@dataclass(frozen=True)
class Gaussian:
    """A smooth vote of the nearest references, which are scaled training rows."""

    scale: np.ndarray
    references: np.ndarray
    coefficients: np.ndarray  # [reference, output]
    intercepts: np.ndarray

    @classmethod
    def anonymous(
        cls, scale: np.ndarray, references: np.ndarray, coefficients: np.ndarray, intercepts: np.ndarray
    ) -> "Gaussian":
        """With its references sorted: in the order of the sheet, their places would tell whose they are."""
        order = np.argsort(references.sum(axis=1), kind="stable")
        return cls(scale, references[order], coefficients[order], intercepts)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return gaussian(X * self.scale, self.references) @ self.coefficients + self.intercepts


def directions(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(_squared_lengths(rows) + _SHORT).astype(rows.dtype)[:, None]


def gaussian(rows: np.ndarray, references: np.ndarray) -> np.ndarray:
    """exp(-squared distance). In place, since the matrix can be large."""
    exponents = np.multiply(rows @ references.T, 2, dtype=np.float64)
    exponents -= _squared_lengths(rows)[:, None]
    exponents -= _squared_lengths(references)
    return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)


def _squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
