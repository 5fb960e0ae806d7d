"""Metrics of one regression. Each is pooled over the folds of a repeat, and averaged over the repeats.

Each patient weighs one.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy

from radloom.outcomes.base import Design
from radloom.outcomes.continuous.scores import MeanError, RSquared
from radloom.outcomes.held_out import HeldOut, UnavailableError, measure_each, without_nulls
from radloom.outcomes.statistics import Score

_WITH_INTERVALS = ("r2", "mae", "rmse")


@dataclass(frozen=True)
class Performance(HeldOut):
    """Its `predictions` have `target` and `predicted`.

    Attributes:
        training_mean: The mean target of the development patients. An external set is compared with predicting that.
    """

    predictions: pd.DataFrame
    training_mean: float | None = None
    design: Design = "patients"

    @cached_property
    def target(self) -> np.ndarray:
        return self.predictions["target"].to_numpy(float)

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.predictions["predicted"].to_numpy(float)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """`training_mean` holds the same errors for a model that always predicts its training patients' mean."""
        main = {name: partial(self._value, name) for name in _WITH_INTERVALS}
        found = measure_each({**main, "spearman": self._spearman, "calibration_slope": self._calibration_slope})
        if not np.isnan(self._training_means).any():
            baseline = replace(self, predictions=self.predictions.assign(predicted=self._training_means))
            errors = measure_each({name: partial(baseline._value, name) for name in _WITH_INTERVALS})
            found["training_mean"] = {name: errors[name] for name in _WITH_INTERVALS}
        return found

    @cached_property
    def with_intervals(self) -> dict[str, Any]:
        """`metrics`, with the ends of the main ones' confidence intervals (or None)."""
        return self.metrics | {key: end for name in _WITH_INTERVALS for key, end in self._interval_ends(name).items()}

    def estimate(self, name: str) -> Score:
        """Of `r2`, `mae` or `rmse`."""
        residuals = self.target - self.predicted
        losses = np.abs(residuals) if name == "mae" else np.square(residuals)
        loss = self._means(losses)
        kind: type[Score] = MeanError
        if name == "mae":
            values, deviations = loss, losses - loss
        elif name == "rmse":
            values = np.sqrt(loss)
            deviations = (losses - loss) / np.maximum(2 * values, 1e-300)
        else:
            self._require_spread()
            squares = np.square(self._centred(self.target))
            variance = self._means(squares)
            kind = RSquared
            values = 1 - loss / variance
            deviations = (squares * loss / variance - losses) / variance
        patients = int(self._cases.patients.max()) + 1
        degrees = max(patients - 1, 1)
        errors = self._cases.sum(self.weights * deviations) / np.sqrt(patients * degrees)
        value = float(np.average(values, weights=self.weights))
        return kind(value, errors, self._is_cross_validated, degrees, patients)

    def of_rows(self, mask: np.ndarray | pd.Series) -> Self:
        whole = replace(self, predictions=self.predictions.assign(training_mean=self._training_means))
        return HeldOut.of_rows(whole, mask)

    @cached_property
    def per_patient(self) -> Self | None:
        """From the mean prediction of each patient's rows, if some have several and nearly all have one target."""
        means = self._patient_means(["target"], ["predicted"])
        return None if means is None else replace(self, predictions=means)

    @cached_property
    def by_site(self) -> dict[str, dict[str, float]]:
        """A centre's R2 is against its own mean, so it gains nothing from the differences between the centres."""
        found = {}
        for site, own in self._of_each_site().items():
            values = {key: own.with_intervals[key] for key in ("r2", "r2_low", "r2_high", "mae", "rmse")}
            found[site] = without_nulls({"cases": own.predictions["id"].nunique()} | values)
        return found

    def _value(self, name: str) -> float:
        return self.estimate(name).value

    def _means(self, values: np.ndarray) -> np.ndarray:
        """For each row, the mean of its repeat."""
        repeats = self._cases.repeats
        return (np.bincount(repeats, self.weights * values) / np.bincount(repeats, self.weights))[repeats]

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - self._means(values)

    def _slopes(self, values: np.ndarray, on: np.ndarray) -> np.ndarray:
        """For each row, the slope of the least-squares line in its repeat."""
        return self._means(self._centred(values) * self._centred(on)) / self._means(np.square(self._centred(on)))

    def _calibration_slope(self) -> float:
        """Of the target on the prediction. Below 1, the predictions are too extreme."""
        self._require_varied_predictions()
        return float(self._slopes(self.target, self.predicted).mean())

    def _spearman(self) -> float:
        self._require_spread()
        self._require_varied_predictions()
        first, second = np.empty((2, len(self.target)))
        for rows in self._groups("repeat"):
            first[rows], second[rows] = (
                scipy.stats.rankdata(self.target[rows]),
                scipy.stats.rankdata(self.predicted[rows]),
            )
        slopes = self._slopes(first, second)
        return float(np.mean(np.sign(slopes) * np.sqrt(slopes * self._slopes(second, first))))

    def _require_spread(self) -> None:
        if not np.ptp(self.target):
            raise UnavailableError("All cases have the same target.")

    def _require_varied_predictions(self) -> None:
        """The folds' means differ, but only because each leaves out its own cases."""
        varies = self.predictions.groupby(["repeat", "fold"])["predicted"].agg(["size", "nunique"])
        has_one_value = (varies["nunique"] == 1).all() and (varies["size"] > 1).any()
        if has_one_value or not all(np.ptp(self.predicted[rows]) for rows in self._groups("repeat")):
            raise UnavailableError("The model predicts the same value for all cases.")

    @cached_property
    def _training_means(self) -> np.ndarray:
        """For each row, the mean target of the patients who trained its model. NaN where that is not known."""
        if "training_mean" in self.predictions:
            return self.predictions["training_mean"].to_numpy(float)
        if not self._is_cross_validated:
            return np.full(len(self.target), self.training_mean, float)
        table = self.predictions[["repeat", "fold"]].assign(total=self.weights * self.target, weight=self.weights)
        of_repeat, of_fold = (
            table.groupby(keys)[["total", "weight"]].transform("sum") for keys in (["repeat"], ["repeat", "fold"])
        )
        others = of_repeat - of_fold
        return (others["total"] / others["weight"]).to_numpy()
