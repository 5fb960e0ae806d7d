"""The `y` of a training set, with all that an estimator needs to know of its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import ClassVar, Self

import numpy as np
from scipy.special import chdtrc, log_softmax

from radloom.outcomes.association import correlation_test, f_test
from radloom.outcomes.survival.concordance import harrell_c
from radloom.outcomes.survival.cox import RiskSets
from radloom.ranks import class_aucs

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]  # of scores [row, output]: the sum over the rows, its gradient
_NUMBER_STRATA = 4


class Target(ABC):
    """A model gives each row `outputs` scores: the classes' log-odds, a standardised number, or a log hazard.

    Attributes:
        metric: The name of what `score` gives.
        y: The number of each row's class, the standardised number, or the survival array.
        centre: With `scale`, it turns a score into the unit of the user's `y`.
    """

    metric: ClassVar[str]
    y: np.ndarray
    outputs = 1
    centre, scale = 0.0, 1.0

    def rows(self, rows: np.ndarray) -> Self:
        """Of these rows, with the same classes or scale."""
        part = copy(self)
        part.y = self.y[rows]
        return part

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """A number from 0 for each row. Folds take a like share of each."""

    @property
    def can_fit(self) -> bool:
        """Whether a model can learn from these rows."""
        return self.can_score

    @property
    @abstractmethod
    def can_score(self) -> bool:
        """Whether `score` is defined on these rows."""

    @abstractmethod
    def loss(self, weights: np.ndarray) -> Loss:
        """The negative log-likelihood, as a function of the scores."""

    @abstractmethod
    def association(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The test statistic and the p-value of each column alone."""

    @abstractmethod
    def score(self, predicted: np.ndarray) -> float:
        """Of a fitted estimator's `predict_outputs`. Higher is better."""


class ClassTarget(Target):
    metric = "auc"

    def __init__(self, y: np.ndarray):
        classes, self.y = np.unique(y, return_inverse=True)
        self.outputs = len(classes)

    @property
    def strata(self) -> np.ndarray:
        return self.y

    @property
    def can_fit(self) -> bool:
        return len(np.unique(self.y)) == self.outputs

    @property
    def can_score(self) -> bool:
        return len(np.unique(self.y)) > 1

    def loss(self, weights: np.ndarray) -> Loss:
        truth = np.eye(self.outputs)[self.y] * weights[:, None]

        def cross_entropy(scores: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(scores, axis=1)
            return -(truth * logs).sum(), np.exp(logs) * weights[:, None] - truth

        return cross_entropy

    def association(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return f_test(X, self.y)

    def score(self, predicted: np.ndarray) -> float:
        return float(np.nanmean(class_aucs(self.y[:, None] == np.arange(self.outputs), predicted)))


class NumberTarget(Target):
    metric = "r2"

    def __init__(self, y: np.ndarray):
        self.centre, self.scale = float(y.mean()), float(y.std()) or 1.0
        self.y = (y - self.centre) / self.scale

    @property
    def strata(self) -> np.ndarray:
        return np.searchsorted(np.sort(self.y), self.y) * _NUMBER_STRATA // len(self.y)

    @property
    def can_score(self) -> bool:
        return len(np.unique(self.y)) > 1

    def loss(self, weights: np.ndarray) -> Loss:
        def squared_error(scores: np.ndarray) -> tuple[float, np.ndarray]:
            errors = scores - self.y[:, None]
            return float(weights @ errors[:, 0] ** 2) / 2, weights[:, None] * errors

        return squared_error

    def association(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return correlation_test(X, self.y)

    def score(self, predicted: np.ndarray) -> float:
        errors = (predicted[:, 0] - self.centre) / self.scale - self.y
        return float(1 - np.square(errors).mean() / self.y.var())


class SurvivalTarget(Target):
    metric = "c_index"

    def __init__(self, y: np.ndarray):
        self.y = y

    @property
    def strata(self) -> np.ndarray:
        return self.y["event"].astype(int)

    @property
    def can_score(self) -> bool:
        events = self.y["time"][self.y["event"]]
        return len(events) > 0 and bool(events.min() < self.y["time"].max())

    def loss(self, weights: np.ndarray) -> Loss:
        risk_sets = RiskSets(self.y, weights)

        def partial_likelihood(scores: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = risk_sets.loss(scores[:, 0])
            return value, gradient[:, None]

        return partial_likelihood

    def association(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        statistics = RiskSets(self.y).score_test(X)
        return statistics, chdtrc(1, statistics)

    def score(self, predicted: np.ndarray) -> float:
        return harrell_c(self.y, predicted[:, 0])
