"""Classes as the tests for confounders take them, and the columns that give a class away."""

from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import scipy
from scipy.special import xlogy

from radloom.errors import InputError
from radloom.outcomes.classes.folds import assign_folds
from radloom.outcomes.confounders import FALSE_WARNINGS, FOLDS, outstanding_columns, sums_by_level
from radloom.ranks import class_aucs

SITE_DECIDES = 0.65  # an AUC
_DISGUISED, _SCREENED_ROWS = 0.98, 100


class ClassContrasts:
    """`Contrasts` of each class against the rest. `cases` has their `target` and `patient`."""

    misleading = SITE_DECIDES

    def __init__(self, cases: pd.DataFrame):
        self._cases, indicators = cases, pd.get_dummies(cases["target"])
        self.values, self._classes = indicators.to_numpy(), indicators.columns

    @cached_property
    def folds(self) -> np.ndarray | None:
        cases = self._cases
        fewest = cases.groupby("target")["patient"].nunique().min() if len(cases) else 0
        try:
            return assign_folds(cases["target"], cases["patient"], min(max(fewest, 2), FOLDS), 1, 0)[0]
        except InputError:
            return None

    def concordance(self, scores: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return class_aucs(self.values[rows], scores[rows])

    def p_of_levels(self, levels: np.ndarray) -> np.ndarray:
        """By the G-test."""
        inside = sums_by_level(levels, self.values, levels.max() + 1)
        sizes, share = np.bincount(levels)[:, None], self.values.mean(axis=0)
        outside = sizes - inside
        terms = xlogy(inside, inside / (sizes * share)) + xlogy(outside, outside / (sizes * (1 - share)))
        return scipy.stats.chi2.sf(2 * terms.sum(axis=0), max(len(sizes) - 1, 1))

    def p_of_trend(self, scores: np.ndarray) -> np.ndarray:
        pairs = zip(scores.T, self.values.T, strict=True)
        return np.array([scipy.stats.mannwhitneyu(score[own], score[~own]).pvalue for score, own in pairs])

    def strength(self, concordance: float, contrast: int | None = None) -> str:
        if contrast is None:
            return f"an AUC of {concordance:.2f}"
        whose = f" for {self._classes[contrast]} against the rest" if len(self._classes) > 2 else ""
        return f"AUC {concordance:.2f}{whose}"

    def leaking_columns(self, X: np.ndarray, unrecognised: np.ndarray) -> list[int]:
        columns = disguised_labels(X, self._cases["target"])
        if unrecognised.any() and len(self._classes) > 1:
            aucs = np.max([_separation(X, own) for own in self.values.T], axis=0)
            rarest = self.values.sum(axis=0).min()
            noise = np.sqrt((len(X) + 1) / (12 * rarest * max(len(X) - rarest, 1)))
            columns += outstanding_columns(aucs, noise, unrecognised)
        return columns


def disguised_labels(X: np.ndarray, targets: pd.Series) -> list[int]:
    """The columns whose values, or whose being missing, tell every two classes apart almost without fail."""
    members = sorted((np.flatnonzero(targets == name) for name in targets.unique()), key=len, reverse=True)
    if len(members) < 2 or len(members[1]) < 5:
        return []
    # Most columns fail on a few rows of the largest classes.
    trials = [(members[0][:_SCREENED_ROWS], members[1][:_SCREENED_ROWS], 0.9)]
    columns = np.arange(X.shape[1])
    for ones, others, least in trials + [(*pair, _DISGUISED) for pair in combinations(members, 2)]:
        values = X[np.ix_(np.r_[ones, others], columns)]
        truth = np.arange(len(values)) < len(ones)
        columns = columns[_separation(values, truth) >= least]
    # Among a dozen cases, one of many measurements parts the classes by chance. A copy of the label is coarse.
    largest, second = (min(len(rows), _SCREENED_ROWS) for rows in members[:2])
    if 2 * X.shape[1] / comb(largest + second, second) > FALSE_WARNINGS:
        columns = columns[pd.DataFrame(X[:, columns]).nunique() <= len(members)]
    return columns.tolist()


def _separation(X: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each column's AUC, in whichever direction, with missing values as the lowest or the highest."""
    gaps = np.isnan(X)
    fillers = [-np.inf, np.inf] if gaps.any() else [0]
    aucs = np.array([class_aucs(truth[:, None], np.where(gaps, filler, X)) for filler in fillers])
    return 0.5 + np.abs(aucs - 0.5).max(axis=0, initial=0)
