"""Imputation and scaling, fitted on training rows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

Scaling = Literal["robust", "zscore", "none"]
Imputation = Literal["mean", "zero", "sentinel"]
Blocks = Mapping[str, Sequence[int]]  # name -> column numbers

IMPUTED = {"mean": np.nan, "zero": 0.0, "sentinel": -9999.0}
_CELLS_AT_ONCE = 50_000  # so that the many passes stay in the cache
IQR_OF_A_NORMAL = 1.349
_SOFT_CLIP = 3.0  # radiomic features have heavy tails; robust scores bend smoothly towards this bound


@dataclass(frozen=True)
class Preparation:
    """All fields are arrays, so that a fitted preparation is stored as it is."""

    constant: np.ndarray  # stands in for a missing value before scaling; NaN where the mean is imputed
    centre: np.ndarray
    scale: np.ndarray  # infinite for a column that told nothing in training, which then gives 0
    bound: np.ndarray
    mean: np.ndarray  # of the scaled training values
    indicated: np.ndarray  # [block, column]: the columns of each block that had missing values in training

    @classmethod
    def fit(
        cls, X: np.ndarray, scaling: Scaling = "robust", imputation: Imputation = "mean", blocks: Blocks | None = None
    ) -> Self:
        if imputation not in IMPUTED or scaling not in ("robust", "zscore", "none"):
            raise ValueError(
                f"scaling must be robust, zscore or none, and imputation one of {', '.join(IMPUTED)}; "
                f"got {scaling!r} and {imputation!r}."
            )
        missing = np.isnan(X)
        numbers = np.arange(X.shape[1])
        members = np.array([np.isin(numbers, columns) for columns in (blocks.values() if blocks else [numbers])])
        indicated = members[(members & missing.any(axis=0)).any(axis=1)]

        constant = np.array(IMPUTED[imputation])
        bound = np.array(_SOFT_CLIP if scaling == "robust" else np.inf)
        centre, scale, mean = np.empty((3, X.shape[1]))
        for part in _parts(X.shape[1], len(X)):
            values = np.where(missing[:, part], constant, X[:, part]).copy("F")  # sorting wants whole columns
            centre[part], scale[part] = _centre_and_scale(values, scaling)
            scaled = _scale(values, centre[part], scale[part], bound)
            mean[part] = np.nansum(scaled, axis=0) / np.maximum((~np.isnan(scaled)).sum(axis=0), 1)
        return cls(constant, centre, scale, bound, mean, indicated)

    def scaled(self, X: np.ndarray) -> np.ndarray:
        """The columns of `X`, scaled and imputed."""
        scaled = np.empty(X.shape, np.float32)
        for part in _parts(len(X), X.shape[1]):
            values = np.where(np.isnan(X[part]), self.constant, X[part])
            scores = _scale(values, self.centre, self.scale, self.bound)
            scaled[part] = np.where(np.isnan(scores), self.mean, scores)
        return scaled

    def indicators(self, X: np.ndarray) -> np.ndarray:
        """The share of each block that is missing. That a region is absent can itself tell the class."""
        missing = np.isnan(X)
        return np.array([missing[:, block].mean(axis=1) for block in self.indicated], np.float32).reshape(-1, len(X)).T

    def average_case(self) -> np.ndarray:
        """The values whose scores are the means of the training rows. NaN in a column that told nothing."""
        scores = self.mean / np.sqrt(1 - (self.mean / self.bound) ** 2)
        return self.centre + scores * np.where(np.isfinite(self.scale), self.scale, np.nan)

    def of_columns(self, columns: np.ndarray) -> Self:
        indicated = self.indicated[:, columns]
        parts = {name: getattr(self, name)[columns] for name in ("centre", "scale", "mean")}
        return replace(self, **parts, indicated=indicated[indicated.any(axis=1)])

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([self.scaled(X), self.indicators(X)])


@dataclass(frozen=True)
class Imputer:
    """Replaces missing values, and leaves all others exactly as they are."""

    values: np.ndarray
    mean: np.ndarray  # of the imputed training values

    @classmethod
    def fit(cls, X: np.ndarray, constant: np.ndarray | float, weights: np.ndarray) -> Self:
        """With NaN for a `constant`, a missing value becomes the weighted mean of the others."""
        known = ~np.isnan(X)
        sums, counts = weights @ np.where(known, X, 0), weights @ known
        values = np.where(np.isnan(constant), sums / np.where(counts > 0, counts, 1), constant)
        return cls(values, (sums + (weights.sum() - counts) * values) / weights.sum())

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(X), self.values, X)


def blocks_within(blocks: Blocks | None, columns: np.ndarray) -> Blocks | None:
    """The blocks that are left when only `columns` are kept, numbered anew."""
    kept = {name: np.flatnonzero(np.isin(columns, members)).tolist() for name, members in (blocks or {}).items()}
    return {name: members for name, members in kept.items() if members} or None


def _parts(lines: int, length: int) -> list[slice]:
    """Of so many rows or columns of this length."""
    step = max(_CELLS_AT_ONCE // max(length, 1), 1)
    return [slice(start, start + step) for start in range(0, lines, step)]


def _centre_and_scale(X: np.ndarray, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
    if scaling == "none":
        return np.zeros(X.shape[1]), np.ones(X.shape[1])
    lowest, lower, median, upper, highest = _quartiles(X)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # columns with no value at all
        centre, scale = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
    if scaling == "robust":
        centre, scale = median, np.where(upper - lower > 1e-9 * scale, (upper - lower) / IQR_OF_A_NORMAL, scale)
    varies = highest - lowest > 1e-12 * np.abs(median)
    return np.where(varies, centre, 0), np.where(varies, scale, np.inf)


def _quartiles(X: np.ndarray) -> np.ndarray:
    """`np.nanquantile` at 0, 1/4, ... 1 from one sort; NumPy's own loops over the columns in Python."""
    ordered = np.sort(X, axis=0)
    position = np.linspace(0, 1, 5)[:, None] * np.maximum((~np.isnan(X)).sum(axis=0) - 1, 0)
    below, above = (np.take_along_axis(ordered, end(position).astype(int), 0) for end in (np.floor, np.ceil))
    return below + (above - below) * (position % 1)


def _scale(X: np.ndarray, centre: np.ndarray, scale: np.ndarray, bound: np.ndarray) -> np.ndarray:
    scores = (X - centre) / scale
    return scores / np.sqrt(1 + (scores / bound) ** 2) if np.isfinite(bound) else scores
