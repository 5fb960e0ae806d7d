"""From a table of numbers and categories to a model's columns."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from .spelling import spelling

Categories = Mapping[str, Sequence[str]]  # column -> the variable and the level that it stands for


def unknown_levels(table: pd.DataFrame, categories: Categories) -> pd.DataFrame:
    """For each variable, whether a row has a level that `categories` lack."""
    known: dict[str, list[str]] = {}
    for variable, level in categories.values():
        known.setdefault(variable, [""]).append(spelling(level))
    return pd.DataFrame({name: ~table[name].map(spelling).isin(levels) for name, levels in known.items()}, table.index)


def as_matrix(table: pd.DataFrame, columns: Sequence[str], categories: Categories) -> np.ndarray:
    """A level that `categories` lack is a missing value."""
    X, numeric = np.empty((len(table), len(columns))), [name not in categories for name in columns]
    X[:, numeric] = table[[name for name in columns if name not in categories]].to_numpy(float)
    for place, name in enumerate(columns):
        if name in categories:
            variable, level = categories[name]
            values, known = (
                table[variable].map(spelling),
                [spelling(each) for of, each in categories.values() if of == variable],
            )
            X[:, place] = np.where(values.isin(known), values == spelling(level), np.nan)
    return X
