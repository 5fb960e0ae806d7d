"""Intervals and paired tests, with patients as the unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import binomtest, rankdata, t

from radloom.ranks import class_aucs


@dataclass(frozen=True)
class Estimate:
    """Under cross-validation, `parts` are its values in the test folds, of which a repeat has `folds`.

    On a test set `folds` is 0, and the parts are what each patient adds to its error.
    """

    value: float
    parts: np.ndarray
    folds: int = 0

    @property
    def error(self) -> float:
        """Folds share most of their training patients, which Nadeau and Bengio's second term allows for."""
        parts = self.parts[~np.isnan(self.parts)]
        if not self.folds:
            return float(np.linalg.norm(parts))
        return float(np.sqrt(parts.var(ddof=1) * (1 / len(parts) + 1 / (self.folds - 1)))) if len(parts) > 1 else 0.0

    @property
    def degrees(self) -> float:
        """Of a test. With any more for the repeats, it would reject too often where the signal is weak."""
        return max(min(self.folds, int(np.isfinite(self.parts).sum())) - 1, 1) if self.folds else np.inf

    @property
    def interval_degrees(self) -> float:
        """Repeats bring no new patients, but they steady the variance: in simulation, as much as one more would."""
        return self.degrees * (2 - self.folds / len(self.parts))

    @property
    def margin(self) -> float:
        return float(t.ppf(0.975, self.degrees) * self.error)

    def interval(self, patients: int) -> tuple[float, float]:
        """95%, of a value between 0 and 1, on the logit scale. Where nothing varies, Wilson's for `patients`."""
        if self.error < 1e-12 or not 0 < self.value < 1:
            low, high = binomtest(round(self.value * patients), patients).proportion_ci(method="wilson")
            return min(low, self.value), max(high, self.value)
        reach = t.ppf(0.975, self.interval_degrees) * self.error / (self.value * (1 - self.value))
        return float(expit(logit(self.value) - reach)), float(expit(logit(self.value) + reach))

    def __sub__(self, other: Self) -> Self:
        """Of two models on the same cases."""
        parts = self.parts - other.parts
        return type(self)(float(np.nanmean(parts)) if self.folds else self.value - other.value, parts, self.folds)

    @property
    def p_value(self) -> float:
        """That a difference is 0: the corrected resampled t-test, or DeLong's test."""
        if self.error < 1e-12:
            return float(abs(self.value) < 1e-12)
        return float(2 * t.sf(abs(self.value) / self.error, self.degrees))


def auc_on_test_set(
    truth: np.ndarray, probabilities: np.ndarray, patients: np.ndarray, centres: Sequence[np.ndarray]
) -> Estimate:
    """The mean over the classes of the mean over the `centres` (their rows), with DeLong's variance.

    A patient's rows are summed first, as Obuchowski does.
    """
    aucs = np.array([class_aucs(truth[rows], probabilities[rows]) for rows in centres])
    counts, errors = np.count_nonzero(~np.isnan(aucs), axis=0), np.zeros(len(truth))
    for centre, column in np.argwhere(~np.isnan(aucs)):
        rows = centres[centre]
        positive, scores = truth[rows, column], probabilities[rows, column]
        for own, sign in ((positive, 1), (~positive, -1)):
            beaten = (rankdata(scores)[own] - rankdata(scores[own])) / (~own).sum()
            errors[rows[own]] += _shares(sign * beaten + (sign < 0) - aucs[centre, column]) / counts[column]
    value = np.nanmean(aucs[:, counts > 0], axis=0).mean()
    return Estimate(float(value), _by_patient(errors / np.count_nonzero(counts), patients))


def mean_on_test_set(values: np.ndarray, patients: np.ndarray) -> Estimate:
    """Rows whose value is NaN do not count."""
    counted, errors = ~np.isnan(values), np.zeros(len(values))
    errors[counted] = _shares(values[counted] - values[counted].mean())
    return Estimate(float(values[counted].mean()), _by_patient(errors, patients))


def _shares(deviations: np.ndarray) -> np.ndarray:
    """Their squares sum to the variance of the mean."""
    return deviations / np.sqrt(max(len(deviations) * (len(deviations) - 1), 1))


def _by_patient(errors: np.ndarray, patients: np.ndarray) -> np.ndarray:
    return np.bincount(pd.factorize(patients)[0], errors)
