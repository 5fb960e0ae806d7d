"""How much each feature alone tells of classes or of a number. scikit-learn is imported late, for prediction's sake."""

import warnings

import numpy as np

_LARGEST_F = 1e6


def f_test(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """F and p of each column's analysis of variance between the classes."""
    from sklearn.feature_selection import f_classif

    with warnings.catch_warnings(action="ignore"):
        return _bounded(X, *f_classif(X.astype(np.float64), y))


def correlation_test(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """F and p of each column's linear regression."""
    from sklearn.feature_selection import f_regression

    return _bounded(X, *f_regression(X - X.mean(axis=0, dtype=np.float64), y))


def _bounded(X: np.ndarray, statistics: np.ndarray, p_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """F is 0 for a constant column, and large but finite for one that fits exactly."""
    constant = np.ptp(X, axis=0) == 0
    exact = ~constant & ~((statistics > -1e-6) & (statistics < _LARGEST_F))  # rounding can make a zero error negative
    return (
        np.select([constant, exact], [0, _LARGEST_F], statistics.clip(0)),
        np.select([constant, exact], [1, 0], p_values),
    )
