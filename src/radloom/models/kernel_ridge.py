"""Kernel ridge regressions on softly selected features: the members of `auto`.

`inputs` and `targets` [row, output] must be centred, and a row's weight says how much of a patient it counts for.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from radloom.inference.dense import Dense, Layer
from radloom.inference.kernels import Cosine, Gaussian, directions, gaussian

_TINY = 1e-12
_LEAST_VARIANCE = 0.01  # of a kernel; it has none if all rows are alike
_LINEAR_PENALTY = 10.0  # a scaled column is expected to move the response by about 0.3 of its spread


def linear_ridge(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Dense:
    weighted = inputs.T * weights
    coefficients = np.linalg.solve(weighted @ inputs + _LINEAR_PENALTY * np.eye(len(weighted)), weighted @ targets)
    return Dense([Layer(coefficients, np.zeros(targets.shape[1]))])


def cosine_ridge(
    inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, relevance: np.ndarray, penalty: float
) -> Cosine:
    scale = _scale(inputs, weights, relevance)
    rows = directions(inputs * scale)
    if len(rows) > rows.shape[1]:
        return Cosine(scale, *_solve_by_columns(rows, targets, weights, penalty))
    dual, intercepts = _solve(rows @ rows.T, targets, weights, penalty)
    return Cosine(scale, rows.T @ dual.astype(np.float32), intercepts)


def gaussian_ridge(
    inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, relevance: np.ndarray, penalty: float
) -> Gaussian:
    scale = _scale(inputs, weights, relevance)
    rows = inputs * scale
    return Gaussian.anonymous(scale, rows, *_solve(gaussian(rows, rows), targets, weights, penalty))


def class_effects(inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[class, column]. For two classes, each row is in proportion to the columns' F statistics."""
    of_class = (labels == np.unique(labels)[:, None]) * weights / weights.sum()
    shares = of_class.sum(axis=1)
    squared_means = (of_class.astype(np.float32) @ inputs / shares[:, None]) ** 2
    return squared_means / _unexplained(inputs, weights, shares @ squared_means)


def regression_effects(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[1, column], in proportion to the F statistic of each column's linear regression."""
    covariances = (targets.T * weights / weights.sum()).astype(np.float32) @ inputs
    explained = covariances**2 / (_variance(targets, weights) + _TINY)
    return explained / _unexplained(inputs, weights, explained)


def relevance(effects: np.ndarray, power: int) -> np.ndarray:
    """Each class gives out an equal share, so that the easiest class does not choose all the features."""
    effects = effects**power
    return (effects / (effects.sum(axis=1, keepdims=True) + _TINY)).sum(axis=0)


def redundancy(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How many copies of each column there are: the sum of its squared correlations with all columns."""
    unit = inputs / np.sqrt(_variance(inputs, weights) + _TINY).astype(np.float32)
    unit *= np.sqrt(weights / weights.sum(), dtype=np.float32)[:, None]
    if len(unit) > unit.shape[1]:
        return np.maximum(np.square(unit.T @ unit).sum(axis=0), 1)
    return np.maximum(np.einsum("ij,ij->j", (unit @ unit.T) @ unit, unit), 1)


def _variance(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ((weights / weights.sum()).astype(inputs.dtype) @ np.square(inputs)).astype(float)


def _unexplained(inputs: np.ndarray, weights: np.ndarray, explained: np.ndarray) -> np.ndarray:
    variance = _variance(inputs, weights)
    return np.maximum(variance - explained, 0.01 * variance) + _TINY


def _scale(inputs: np.ndarray, weights: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """Factors that share a mean squared row length of 1 among the columns."""
    total = relevance @ _variance(inputs, weights)
    return np.sqrt(relevance / total if total > 0 else 0 * relevance).astype(np.float32)


def _solve(
    kernel: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Dual coefficients and free intercepts. The `penalty` is in units of the kernel's variance."""
    kernel, shares = np.asarray(kernel, np.float64), weights / weights.sum()
    variance = max(shares @ np.diag(kernel) - shares @ kernel @ shares, _LEAST_VARIANCE)
    kernel[np.diag_indices_from(kernel)] += penalty * variance / weights
    factor = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    solved = cho_solve(factor, np.column_stack([targets, np.ones(len(targets))]), check_finite=False)
    dual, of_ones = solved[:, :-1], solved[:, -1:]
    intercepts = dual.sum(axis=0) / of_ones.sum()
    return dual - of_ones * intercepts, intercepts


def _solve_by_columns(
    rows: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """The regression of `_solve` for a linear kernel, as coefficients of the columns. It is linear in the rows."""
    roots = np.sqrt(weights, dtype=np.float32)[:, None]
    mean = (weights / weights.sum()).astype(np.float32) @ rows
    weighted = rows - mean
    weighted *= roots
    scatter = (weighted.T @ weighted).astype(np.float64)
    scatter[np.diag_indices_from(scatter)] += penalty * max(scatter.trace() / weights.sum(), _LEAST_VARIANCE)
    factor = cho_factor(scatter.T, lower=True, overwrite_a=True, check_finite=False)
    coefficients = cho_solve(factor, weighted.T @ (roots * targets).astype(np.float32), check_finite=False)
    return coefficients.astype(np.float32), np.average(targets, axis=0, weights=weights) - mean @ coefficients
