"""What a model loses on held-out rows when a group of columns is shuffled among them."""

from collections.abc import Sequence

import numpy as np

from radloom.inference.steps import Form
from radloom.models.selection import f_test

CORRELATED = 0.8
_GROUPS, _ROWS = 20, 100


def correlated_groups(scaled: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """From training rows: the columns that best tell the classes apart, each first in the group of its look-alikes.

    Shuffled alone, a feature with many copies would seem not to matter.
    """
    centred = scaled - scaled.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    groups: list[np.ndarray] = []
    ranked = np.argsort(-f_test(scaled, y)[0], kind="stable")
    ranked = ranked[np.ptp(scaled, axis=0)[ranked] > 0]
    while len(ranked) and len(groups) < _GROUPS:
        alike = np.abs(unit[:, ranked[0]] @ unit)[ranked] >= CORRELATED
        groups.append(ranked[alike])
        ranked = ranked[~alike]
    return groups


def losses_from_shuffling(
    model: Form, X: np.ndarray, truth: np.ndarray, groups: Sequence[np.ndarray], rng: np.random.Generator
) -> list[float]:
    """The rise in the Brier score for each group. Unlike the AUC, it still moves when a model is near perfect."""
    rows = rng.permutation(len(X))[:_ROWS]
    shifts = np.arange(1, min(max(_ROWS // len(rows), 1), len(rows) - 1) + 1)  # so no row keeps its own values
    if not len(shifts):
        return [0.0] * len(groups)
    own, donors = np.tile(rows, len(shifts)), np.concatenate([np.roll(rows, shift) for shift in shifts])

    def brier(inputs: np.ndarray, of: np.ndarray) -> float:
        return float(np.square(model.transform(inputs) - truth[of]).sum(axis=1).mean() / 2)

    intact, rises = brier(X[rows], rows), []
    for columns in groups:
        shuffled = X[own]
        shuffled[:, columns] = X[np.ix_(donors, columns)]
        rises.append(brier(shuffled, own) - intact)
    return rises
