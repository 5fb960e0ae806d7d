"""Which rows are far more alike than the rest, judged by each row's nearest neighbours among the features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy
from scipy.special import ndtri

_MOST_COLUMNS, _MOST_QUERIES = 300, 2000  # so that the cost grows only with the rows
_QUERIES_AT_ONCE = 250
_NEIGHBOURS = 40
_BY_CHANCE = 1e-5  # for one test; a study makes some hundreds
_TIMES_CHANCE = 3
_LEAST_SHARE = 0.1  # of the rows
_SAME_OUTCOME = 0.8
_LEAST_CLUSTERS, _WIDE_GAP = 10, 2  # in 40 public tables, no gap was wider than 1.4 times the usual one
_SHRINKAGE = 20  # times the mean variance; only components far above it are damped


@dataclass(frozen=True)
class Likeness:
    """The nearest neighbours of a study's rows.

    Parameters
    ----------
    X
        The features, with NaN for missing values. The rows stand in the order of the sheet.
    patients
        A number for each row's patient, as far as that is known. Rows of one patient are never neighbours.
    outcomes, sites
        A number for each row's outcome and centre. Rows that share both are expected to be alike.
    """

    X: np.ndarray
    patients: np.ndarray
    outcomes: np.ndarray
    sites: np.ndarray

    @cached_property
    def scores(self) -> np.ndarray:
        """The features as normal scores, so that neither units nor outliers count. A missing value is 0."""
        columns = _spread_over(self.X.shape[1], _MOST_COLUMNS)
        ranks = scipy.stats.rankdata(self.X[:, columns], axis=0, nan_policy="omit")
        present = np.count_nonzero(~np.isnan(ranks), axis=0)
        return np.nan_to_num(ndtri(ranks / (present + 1)))

    def groups_are_alike(self, groups: np.ndarray) -> bool:
        """Whether a row's nearest neighbour is in its own group far more often than its outcome and centre explain.

        `groups` numbers the rows' values in ascending order, with -1 for none.
        """
        rows, nearest = self._queries, self._neighbours[0][:, 0]
        has_group = groups[rows] >= 0
        rows, nearest = rows[has_group], nearest[has_group]
        stratum = self._strata[nearest]
        same_patient = self._count(self.patients, rows, stratum)
        mates = np.maximum(self._count(groups, rows, stratum) - same_patient, 0)
        by_chance = np.sum(mates / np.maximum(np.bincount(self._strata)[stratum] - same_patient, 1))
        # Rows that share a measurement, such as a diameter, are as like those with the next value.
        in_next_group = np.count_nonzero((np.abs(groups[nearest] - groups[rows]) == 1) & (groups[nearest] >= 0)) / 2
        hits = groups[nearest] == groups[rows]
        with_mates = int(np.count_nonzero(np.bincount(groups[groups >= 0])[groups[rows]] > 1))
        return _exceeds_chance(rows[hits], nearest[hits], max(by_chance, in_next_group), with_mates)

    def adjacent_rows_are_alike(self) -> bool:
        """Whether nearest neighbours stand next to each other, and share their outcome.

        They are compared with rows a little further apart, since a sheet that is sorted by outcome, centre or size has
        like rows in each stretch.
        """
        rows, nearest = self._queries, self._neighbours[0][:, 0]
        apart = np.abs(rows - nearest)
        for reach in (1, 3):
            further = np.count_nonzero((apart > 3 * reach) & (apart <= 8 * reach)) / 5
            by_chance = len(rows) * 2 * reach / len(self.X)
            hits = apart <= reach
            if _exceeds_chance(rows[hits], nearest[hits], max(further, by_chance), len(rows)):
                return self._share_their_outcome(rows[hits], nearest[hits])
        return False

    def rows_form_clusters(self) -> bool:
        """Whether the rows lie in small, tight clusters of one outcome.

        Among scattered points, k log(d[k + 1] / d[k]) has one exponential distribution for every k, where d[k] is the
        distance to the k-th neighbour. A cluster of k + 1 rows makes the k-th of these gaps far wider.
        """
        nearest, distances = self._neighbours
        ranks = np.arange(1, distances.shape[1])
        if len(ranks) < _NEIGHBOURS / 2:
            return False
        gaps = ranks * np.diff(np.log(distances.clip(1e-6)), axis=1)
        usual = np.median(gaps[:, len(ranks) // 4 :]) / np.log(2)
        inner = gaps[:, : min(len(self.X) // _LEAST_CLUSTERS, _NEIGHBOURS // 2)]
        widest = inner.clip(0, 8 * usual).mean(axis=0).max()
        return widest > _WIDE_GAP * usual > 0 and self._share_their_outcome(self._queries, nearest[:, 0])

    def _share_their_outcome(self, rows: np.ndarray, nearest: np.ndarray) -> bool:
        """Like rows whose outcomes are unrelated, as those of one scanner, give nothing away."""
        return bool(np.mean(self.outcomes[rows] == self.outcomes[nearest]) >= _SAME_OUTCOME)

    @cached_property
    def _strata(self) -> np.ndarray:
        return self.outcomes * (self.sites.max() + 1) + self.sites

    @cached_property
    def _queries(self) -> np.ndarray:
        return _spread_over(len(self.X), _MOST_QUERIES)

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """[query, rank]: the rows of the nearest other patients, and their distances."""
        points = _partly_whitened(self.scores)
        lengths = np.square(points).sum(axis=1)
        count = min(_NEIGHBOURS, len(points) - np.bincount(self.patients).max())
        rows, distances = [], []
        for queries in np.array_split(self._queries, -(-len(self._queries) // _QUERIES_AT_ONCE)):
            squared = lengths[queries, None] + lengths - 2 * points[queries] @ points.T
            squared[self.patients[queries, None] == self.patients] = np.inf
            near = np.argpartition(squared, count - 1, axis=1)[:, :count]
            near = np.take_along_axis(near, np.take_along_axis(squared, near, 1).argsort(axis=1), 1)
            rows.append(near)
            distances.append(np.sqrt(np.take_along_axis(squared, near, 1).clip(0)))
        return np.concatenate(rows), np.concatenate(distances)

    def _count(self, groups: np.ndarray, rows: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """For each of `rows`: how many rows of its group are in the stratum that is given for it."""
        width = self._strata.max() + 1
        cells = np.sort(groups * width + self._strata)
        wanted = groups[rows] * width + strata
        return np.searchsorted(cells, wanted, "right") - np.searchsorted(cells, wanted, "left")


def group_difference(scores: np.ndarray, groups: np.ndarray, strata: np.ndarray) -> float:
    """The p-value that the groups' mean features differ by no more than their strata explain.

    It is an analysis of variance summed over the features, with Satterthwaite's degrees of freedom.
    """

    def within_strata(values: np.ndarray) -> np.ndarray:
        return values - pd.DataFrame(values).groupby(strata).transform("mean").to_numpy()

    residuals = within_strata(scores)
    axes, weights, _ = np.linalg.svd(within_strata(pd.get_dummies(groups).to_numpy(float)), full_matrices=False)
    axes, degrees = axes[:, weights > 1e-6], len(scores) - len(set(strata))
    covariance = residuals.T @ residuals / max(degrees, 1)
    total = np.trace(covariance)
    if not axes.size or not total:
        return 1.0
    squares = max(np.square(covariance).sum() - total**2 / degrees, total**2 / len(covariance))
    between = np.square(axes.T @ residuals).sum()
    return float(scipy.stats.chi2.sf(between * total / squares, axes.shape[1] * total**2 / squares))


def _exceeds_chance(rows: np.ndarray, nearest: np.ndarray, expected: float, among: int) -> bool:
    """`rows` and `nearest` are the hits. Two rows that are each other's neighbour are one piece of evidence."""
    if len(rows) < _TIMES_CHANCE * expected or len(rows) - expected < _LEAST_SHARE * among:
        return False
    pairs = len(np.unique(np.sort([rows, nearest], axis=0), axis=1).T)
    return bool(scipy.stats.poisson.sf(pairs - 1, expected) < _BY_CHANCE)


def _partly_whitened(scores: np.ndarray) -> np.ndarray:
    """Most radiomic features follow the volume, which would otherwise decide every distance."""
    centred = scores - scores.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return centred @ (axes / np.sqrt(variances.clip(0) + _SHRINKAGE * max(variances.mean(), 1e-9)))


def _spread_over(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(int)
