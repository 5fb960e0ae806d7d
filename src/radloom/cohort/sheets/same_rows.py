"""The same row under two ids, and the patients that such copies link."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_COMPARED, _ENOUGH = 200, 3  # columns


def same_rows(X: np.ndarray) -> list[list[int]]:
    """Groups of rows that agree to six digits. Only finely graded columns count: in coarse ones, strangers agree."""
    sample = X[:, np.linspace(0, X.shape[1] - 1, min(X.shape[1], _COMPARED)).astype(int)]
    mantissas, exponents = np.frexp(sample)
    table = pd.DataFrame(np.ldexp(np.round(mantissas * 2**20), exponents))
    distinct = table.drop_duplicates()
    graded = table.loc[:, distinct.nunique() > np.maximum(distinct.count() / 2, 5)]
    hashes = pd.util.hash_pandas_object(table, index=False)[graded.count(axis=1) >= _ENOUGH]
    repeated = hashes[hashes.duplicated(keep=False)]
    return [rows.tolist() for rows in repeated.groupby(repeated, sort=False).groups.values()]


def merge_patients(patients: pd.Series, groups: Iterable[Sequence[int]]) -> pd.Series:
    """Patients who share a group of rows all take the name of the first."""
    numbers, names = pd.factorize(patients)
    links = np.array([(numbers[first], numbers[row]) for first, *rows in groups for row in rows], int).reshape(-1, 2)
    _, merged = connected_components(coo_array((np.ones(len(links)), tuple(links.T)), (len(names),) * 2), False)
    return patients.groupby(merged[numbers]).transform("first")
