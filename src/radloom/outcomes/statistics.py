"""Estimates, their confidence intervals and their paired differences, with patients as the unit.

Everything here works on errors: what each patient adds to the error of an estimate (the influence function).
`benchmarks/intervals.py` measures the coverage, on other cohorts than those that the constants were chosen on.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import ndtri, owens_t, stdtr, stdtrit

from radloom.ranks import class_aucs

CHANCE = 0.5  # the AUC of guessing
ALPHA = 0.05
THRESHOLDS = np.arange(1, 100) / 100  # of risk, on a decision curve
FEWEST_PATIENTS = 3  # in a class, for an interval or a test
BRIER_SPREAD = 0.3  # a calibrated model's squared errors vary about this share as much as errors of 0 or 1

_PRIOR_DEGREES = 6  # the typical variance counts for as many patients
_CANDIDATES = np.linspace(0, 1, 10_001)  # the values that an interval may hold


class Cases(NamedTuple):
    """For each row of predictions, the numbers from 0 of its repeat and its patient."""

    repeats: np.ndarray
    patients: np.ndarray

    def count(self, rows: np.ndarray) -> int:
        """How many patients these rows have."""
        return int(np.count_nonzero(np.bincount(self.patients[rows])))

    def sum(self, values: np.ndarray) -> np.ndarray:
        """[repeat, patient]: the sum over their rows."""
        sums = np.zeros((self.repeats.max() + 1, self.patients.max() + 1))
        np.add.at(sums, (self.repeats, self.patients), values)
        return sums


@dataclass(frozen=True)
class Estimate:
    """A measured value, and how uncertain it is.

    Attributes:
        value: The mean over the repeats.
        errors: [repeat, patient]. In each repeat, their squares sum to the variance that a test set would have.
        cross_validated: Whether the patients also trained each other's models.
        degrees: The degrees of freedom of a test.
    """

    value: float
    errors: np.ndarray
    cross_validated: bool
    degrees: float

    @property
    def own_variance(self) -> float:
        """As if the patients were a test set. Repeats bring no new patients, so they do not lower it."""
        return float(np.square(self.errors).sum(axis=1).mean())

    @property
    def shared_variance(self) -> float:
        """What cross-validation adds at most.

        Patient A trains the model that scores patient B, and B the one that scores A. So chance likenesses between
        patients count twice. The bound is reached by a model that has learnt nothing else.
        """
        return float(np.square(self.errors.mean(axis=0)).sum()) if self.cross_validated else 0.0

    @property
    def informative_patients(self) -> float:
        """How many patients with errors of one size would tell the variance as well as these do."""
        squares = np.square(self.errors.mean(axis=0))
        return float(squares.sum() ** 2 / max(np.square(squares).sum(), 1e-300))

    @property
    def error(self) -> float:
        """The standard error."""
        return float(np.sqrt(self.own_variance + self.shared_variance))

    @property
    def p_value(self) -> float:
        """Of a difference: that it is 0."""
        if self.error < 1e-12:
            return float(abs(self.value) < 1e-12)
        return float(2 * stdtr(self.degrees, -abs(self.value) / self.error))

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Of two models on the same cases."""
        return Estimate(self.value - other.value, self.errors - other.errors, self.cross_validated, self.degrees)


@dataclass(frozen=True)
class Score(Estimate, ABC):
    """The estimate of a metric, which has a confidence interval.

    Attributes:
        patients: How many patients it rests on. For an AUC these are the smallest class, and for a C-index the events.
    """

    patients: int

    @abstractmethod
    def interval(self, around: float | None = None) -> tuple[float, float] | None:
        """The 95% confidence interval, or None where there are too few patients.

        Args:
            around: A corrected estimate, to use in place of `value`.
        """

    @property
    def scaled(self) -> Estimate:
        """On a scale on which its errors are nearly symmetric. The order of two scores is kept."""
        return self

    @abstractmethod
    def unscaled(self, value: float) -> float:
        """From that scale back to its own."""

    def as_auc(self, value: float) -> float:
        """The share of pairs that a model ranks rightly if it scores this."""
        return value


@dataclass(frozen=True)
class Share(Score):
    """A score between 0 and 1."""

    def unscaled(self, value: float) -> float:
        return float(np.clip(value, 0, 1))

    @abstractmethod
    def typical_variance(self, values: np.ndarray) -> np.ndarray:
        """The variance that a test set of this size usually has, if these are the true values."""

    @abstractmethod
    def shared_part(self, values: np.ndarray, estimate: float) -> np.ndarray:
        """How much of `shared_variance` applies, from 0 to 1, if these are the true values."""

    def interval(self, around: float | None = None) -> tuple[float, float] | None:
        """Like Wilson's, it holds each value from which the estimate is within reach, by the variance at that value.

        So it needs no special case near 0 and 1. The data say how far the variance is from the typical one.
        """
        if self.patients < FEWEST_PATIENTS:
            return None
        estimate = self.value if around is None else around
        variance = self.typical_variance(_CANDIDATES)
        degrees, shared = float(_PRIOR_DEGREES), 1.0 * self.cross_validated
        if self.own_variance > 1e-20:
            # Near a perfect score a few patients make all of the variance, and it is then known only roughly.
            informative = self.informative_patients
            ratio = self.own_variance / self.typical_variance(np.array(self.value))
            degrees += informative
            variance = variance * (informative * ratio + _PRIOR_DEGREES) / degrees
            shared = self.shared_variance / self.own_variance
        variance = variance * (1 + shared * self.shared_part(_CANDIDATES, estimate))
        reach = stdtrit(degrees, 1 - ALPHA / 2) * np.sqrt(variance)
        held = np.append(_CANDIDATES[np.abs(_CANDIDATES - estimate) <= reach], estimate)
        return float(held.min()), float(held.max())


@dataclass(frozen=True)
class Auc(Share):
    """An AUC or a C-index. Its typical variance is that of two normal classes with equal spread.

    Attributes:
        of_pairs: The weight of the variance of one pair of patients.
        of_placements: The weight of the variance of one patient's placement among the other class.
    """

    of_pairs: float
    of_placements: float

    def typical_variance(self, values: np.ndarray) -> np.ndarray:
        pair = values * (1 - values)
        placement = pair - 2 * owens_t(ndtri(values), 1 / np.sqrt(3))
        return self.of_pairs * pair + self.of_placements * placement.clip(0)

    def shared_part(self, values: np.ndarray, estimate: float) -> np.ndarray:
        """A cross-validated AUC errs low more readily than high, so the interval reaches further up than down."""
        return np.where(values > estimate, 1.0, flattering_part(values))


@dataclass(frozen=True)
class Mean(Share):
    """A mean over rows.

    Attributes:
        spread: The typical variance of a row, as a share of that of a row that is 0 or 1.
    """

    spread: float

    def typical_variance(self, values: np.ndarray) -> np.ndarray:
        return self.spread * values * (1 - values) / self.patients

    def shared_part(self, values: np.ndarray, estimate: float) -> np.ndarray:
        return np.full_like(values, 0.2)


def flattering_part(aucs: np.ndarray) -> np.ndarray:
    """How much of `Estimate.shared_variance` can raise a cross-validated AUC above these true ones.

    Folds train on fewer patients than the final model, and the skill that they lose offsets their luck. But near chance
    there is no skill to lose. The part is 0.7 at an AUC of 0.5, half that at 0.65, and nearly 0 from 0.8.
    """
    return 0.7 * (1 - (2 * aucs.clip(CHANCE) - 1) ** 2) ** 8


def estimate_auc(
    truth: np.ndarray, probabilities: np.ndarray, cases: Cases, units: Sequence[np.ndarray], *, cross_validated: bool
) -> Auc:
    """The mean over the classes of the mean over the units, with DeLong's errors, by patient as Obuchowski has them.

    Args:
        truth: [row, class], one-hot. Of two classes, one column is enough.
        probabilities: [row, class].
        cases: Each row's repeat and patient.
        units: The rows within which cases are ranked against each other: of each repeat, or each held-out centre.
        cross_validated: Whether the patients also trained each other's models.
    """
    aucs = np.array([class_aucs(truth[rows], probabilities[rows]) for rows in units])
    measured = ~np.isnan(aucs)
    weights = measured / np.maximum(measured.sum(axis=0), 1) / measured.any(axis=0).sum()
    value = round(float(np.nansum(weights * aucs)), 14)  # the weights sum to 1 only nearly, and a perfect AUC is 1
    repeats = cases.repeats.max() + 1

    errors = np.zeros(len(truth))
    sizes = np.zeros((2, *aucs.shape))  # the patients of the class, and of the rest
    for unit, column in np.argwhere(measured):
        rows = units[unit]
        positive = truth[rows, column]
        placements = _placements(positive, probabilities[rows, column])
        for side, own in enumerate((positive, ~positive)):
            sizes[side, unit, column] = patients = cases.count(rows[own])
            # A centre's only patient of a class never deviates from that centre's AUC.
            deviations = placements[own] - (aucs[unit, column] if patients > 1 else value)
            errors[rows[own]] += repeats * weights[unit, column] * _errors_of_mean(deviations, patients)

    ones, others = sizes[:, measured]
    of_pairs = repeats * weights[measured] ** 2 / (ones * others)
    patients = round(sizes.sum(axis=1)[:, measured.any(axis=0)].min() / repeats)
    of_sides = np.concatenate([of_pairs * others, of_pairs * ones])
    degrees = _welch_degrees(of_sides, np.concatenate([ones, others])) / repeats
    of_placements = of_pairs @ (ones + others - 2)
    return Auc(value, cases.sum(errors), cross_validated, degrees, patients, of_pairs.sum(), of_placements)


def estimate_mean(
    values: np.ndarray, cases: Cases, *, cross_validated: bool, spread: float = 1.0, weights: np.ndarray | None = None
) -> Mean:
    """The mean over rows, with the errors of a patient's rows as one.

    Args:
        values: Between 0 and 1. Rows whose value is NaN do not count.
        cases: Each row's repeat and patient.
        cross_validated: Whether the patients also trained each other's models.
        spread: As in `Mean`.
        weights: Of the rows. By default they are equal.
    """
    counted = ~np.isnan(values)
    relative = 1.0 if weights is None else weights[counted] / weights[counted].mean()
    value, patients = float((relative * values[counted]).mean()), cases.count(counted)
    errors = np.zeros(len(values))
    errors[counted] = (cases.repeats.max() + 1) * _errors_of_mean(relative * (values[counted] - value), patients)
    return Mean(value, cases.sum(errors), cross_validated, max(patients - 1, 1), patients, spread)


def _placements(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each case, the share of the other class against which it is ranked rightly."""
    ranks, placements = scipy.stats.rankdata(scores), np.empty(len(scores))
    placements[positive] = (ranks[positive] - scipy.stats.rankdata(scores[positive])) / (~positive).sum()
    placements[~positive] = 1 - (ranks[~positive] - scipy.stats.rankdata(scores[~positive])) / positive.sum()
    return placements


def _errors_of_mean(deviations: np.ndarray, patients: int) -> np.ndarray:
    """Bessel's correction counts patients, since their rows are not independent."""
    return deviations / len(deviations) * np.sqrt(patients / max(patients - 1, 1))


def _welch_degrees(variances: np.ndarray, patients: np.ndarray) -> float:
    """Of a sum of variances, each measured in so many patients."""
    return float(variances.sum() ** 2 / (variances**2 / np.maximum(patients - 1, 1)).sum())
