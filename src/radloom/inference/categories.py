"""From a table of numbers and categories to a model's columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from .spelling import spelling

Categories = Mapping[str, Sequence[str]]  # column -> the variable and the level that it stands for
Columns: TypeAlias = pd.DataFrame | Mapping[str, Sequence[float | str]]  # a mapping is quicker for a single case


def known_levels(categories: Categories) -> dict[str, list[str]]:
    """By variable, as they were written in training."""
    known: dict[str, list[str]] = {}
    for variable, level in categories.values():
        known.setdefault(variable, []).append(level)
    return known


def unknown_levels(table: Columns, categories: Categories) -> dict[str, np.ndarray]:
    """For each variable, whether a row has a level that `categories` lack."""
    known = known_levels(categories)
    return {name: ~np.isin(_spellings(table[name]), _spellings(["", *levels])) for name, levels in known.items()}


def as_matrix(table: Columns, columns: Sequence[str], categories: Categories) -> np.ndarray:
    """A level that `categories` lack is a missing value."""
    numeric = [name for name in columns if name not in categories]
    if isinstance(table, pd.DataFrame):
        numbers = table[numeric].to_numpy(float)
    else:
        rows = len(next(iter(table.values())))
        numbers = np.array([table[name] for name in numeric], np.float64).reshape(-1, rows).T
    X = np.empty((len(numbers), len(columns)))
    X[:, [name not in categories for name in columns]] = numbers
    known = known_levels(categories)
    for place, name in enumerate(columns):
        if name in categories:
            variable, level = categories[name]
            values = _spellings(table[variable])
            X[:, place] = np.where(np.isin(values, _spellings(known[variable])), values == spelling(level), np.nan)
    return X


def _spellings(values: Iterable[object]) -> np.ndarray:
    return np.array([spelling(value) for value in values], str)
