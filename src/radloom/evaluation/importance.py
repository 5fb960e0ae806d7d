"""A model's importances, gathered over the folds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

KINDS = ("feature", "region", "sequence", "family")


def importance_table(folds: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """kind, name, the mean rise in the Brier score and its standard error, and a feature's correlated others."""
    rows = _of_features([fold["feature"] for fold in folds], columns)
    for kind in KINDS[1:]:
        for name, rises in pd.DataFrame([fold.get(kind, {}) for fold in folds]).fillna(0).items():
            rows.append((kind, name, rises.mean(), rises.sem(), 0, ""))
    table = pd.DataFrame(rows, columns=["kind", "name", "brier_rise", "standard_error", "others", "other_names"])
    return table.sort_values(["kind", "brier_rise"], ascending=[True, False], ignore_index=True)


def _of_features(folds: Sequence[Sequence[tuple[list[int], float]]], columns: Sequence[str]) -> list[tuple]:
    """Each fold has groups of its own. A feature gets its group's rise, or 0 in a fold that did not shuffle it.

    One that often led its group then stands for those that were with it in most folds.
    """
    rises, group = np.zeros((len(folds), len(columns))), np.full((len(folds), len(columns)), -1)
    for fold, groups in enumerate(folds):
        for number, (members, rise) in enumerate(groups):
            rises[fold, members], group[fold, members] = rise, number
    rows, taken = [], np.zeros(len(columns), bool)
    for leader, _ in Counter(members[0] for groups in folds for members, _ in groups).most_common():
        if not taken[leader]:
            own = group[group[:, leader] >= 0]
            members = ((own == own[:, [leader]]).mean(axis=0) > 0.5) & ~taken
            taken |= members
            others = [columns[column] for column in np.flatnonzero(members).tolist() if column != leader]
            values = pd.Series(rises[:, leader])
            rows.append(("feature", columns[leader], values.mean(), values.sem(), len(others), "; ".join(others)))
    return rows
