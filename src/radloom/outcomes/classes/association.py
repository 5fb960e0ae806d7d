"""How much each feature alone tells of an outcome."""

import warnings

import numpy as np

from radloom.outcomes.association import bounded_f


def f_test(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """F and p of each column. A constant column has F = 0, and one that splits the classes exactly a large F."""
    from sklearn.feature_selection import f_classif

    with warnings.catch_warnings(action="ignore"):
        statistics, p_values = f_classif(X.astype(np.float64), y)
    return bounded_f(X, statistics, p_values)
