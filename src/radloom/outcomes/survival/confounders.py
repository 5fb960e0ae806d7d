"""Times as the tests for confounders take them, and the columns that give a time away.

A number is tested in the same way, as a time that is never censored.
"""

from functools import cached_property

import numpy as np
import pandas as pd
import scipy
from scipy.special import chdtrc, ndtri

from radloom.outcomes.classes.confounders import disguised_labels
from radloom.outcomes.confounders import FALSE_WARNINGS, FOLDS, outstanding_columns
from radloom.outcomes.folds import stratified_folds
from radloom.outcomes.survival.concordance import Pairs, count_pairs, harrell_c, order_of
from radloom.outcomes.survival.curves import kaplan_meier

_MISLEADING = 0.6  # a C-index; radiomic models of survival seldom reach much more
_DISGUISED = 0.9
_BATCHES, _PAIRS_IN_A_BATCH = 20, 200  # they tell a C-index of 0.9 to within 0.005


class TimeContrasts:
    """`Contrasts` of which there is one: an early event against a late one.

    Args:
        y: The fields `event` and `time` of each case.
        patients: Of the cases.
        label: What a message calls the concordance.
    """

    def __init__(self, y: np.ndarray, patients: pd.Series, label: str):
        self._y, self._patients, self._label = y, pd.factorize(patients)[0], label

    @cached_property
    def values(self) -> np.ndarray:
        """Peto's scores. Without censoring they are the ranks, and the tests are Kruskal-Wallis' and Spearman's."""
        curve, times = kaplan_meier(self._y), self._y["time"]
        return (curve.at(times) - 1 + self._y["event"] * curve.before(times))[:, None]

    @cached_property
    def folds(self) -> np.ndarray | None:
        has_event = np.bincount(self._patients, self._y["event"]) > 0
        if has_event.sum() < 2 or not np.ptp(self.values):
            return None
        return stratified_folds(has_event, min(int(has_event.sum()), FOLDS), 1, 0)[0, self._patients]

    @property
    def misleading(self) -> float:
        """With few events, it is what chance seldom reaches."""
        return max(_MISLEADING, 0.5 + 2 * self._noise)

    @cached_property
    def _pairs(self) -> Pairs:
        zeros = np.zeros(len(self._y), int)
        return count_pairs(order_of(self._y), zeros, self._y["event"], np.ones(len(self._y)), zeros)

    @property
    def _noise(self) -> float:
        """The standard deviation of a random column's C-index."""
        pairs, total = self._pairs, max(self._pairs.as_earlier.sum(), 1)
        return float(np.sqrt((total + np.square(pairs.as_earlier - pairs.as_later).sum()) / 12) / total)

    def concordance(self, scores: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.array([harrell_c(self._y[rows], scores[rows, 0])])

    def p_of_levels(self, levels: np.ndarray) -> np.ndarray:
        means = np.bincount(levels, self.values[:, 0]) / np.bincount(levels)
        explained = means[levels].var() / self.values.var()
        return np.array([chdtrc(max(len(means) - 1, 1), (len(levels) - 1) * explained)])

    def p_of_trend(self, scores: np.ndarray) -> np.ndarray:
        correlation = np.corrcoef(scipy.stats.rankdata(scores[:, 0]), self.values[:, 0])[0, 1] if np.ptp(scores) else 0
        return np.array([chdtrc(1, (len(scores) - 1) * correlation**2)])

    def strength(self, concordance: float, contrast: int | None = None) -> str:
        return f"a {self._label} of {concordance:.2f}" if contrast is None else f"{self._label} {concordance:.2f}"

    def leaking_columns(self, X: np.ndarray, unrecognised: np.ndarray) -> list[int]:
        """Also the copies of the event, whose C-index may be modest."""
        columns = disguised_labels(X, pd.Series(self._y["event"]))
        later, noise = self._pairs.as_earlier.astype(int), self._noise
        if not later.any() or not X.shape[1]:
            return columns
        concordances = _sampled_concordances(X, order_of(self._y), later)
        beyond_chance = 0.5 - ndtri(FALSE_WARNINGS / X.shape[1] / 2) * noise
        columns += np.flatnonzero(concordances > np.clip(beyond_chance, _DISGUISED, 0.999)).tolist()
        return columns + (outstanding_columns(concordances, noise, unrecognised) if unrecognised.any() else [])


def _sampled_concordances(X: np.ndarray, order: np.ndarray, later: np.ndarray) -> np.ndarray:
    """Each column's C-index, in whichever direction, from a sample of the pairs. `later` counts each row's pairs.

    A column that is missing in most pairs counts as tied in some, since a few pairs may be in order by chance.
    """
    rng, rows = np.random.default_rng(0), np.argsort(order, kind="stable")
    lead, compared = np.zeros((2, X.shape[1]))
    for _ in range(_BATCHES):
        firsts = rng.choice(rows, _PAIRS_IN_A_BATCH, p=later[rows] / later.sum())
        gaps = X[firsts] - X[rows[-1 - rng.integers(later[firsts])]]
        lead += (gaps > 0).sum(axis=0) - (gaps < 0).sum(axis=0)
        compared += (~np.isnan(gaps)).sum(axis=0)
    return 0.5 + np.abs(lead) / np.maximum(compared, _BATCHES * _PAIRS_IN_A_BATCH / 4) / 2
