"""A form is a fitted step: a dataclass of arrays that maps rows to rows. These put forms together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Transform(Protocol):
    def transform(self, X: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Sequential:
    steps: Sequence[Transform]

    def transform(self, X: np.ndarray) -> np.ndarray:
        for step in self.steps:
            X = step.transform(X)
        return X


@dataclass(frozen=True)
class Columns:
    columns: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.columns]


@dataclass(frozen=True)
class SideBySide:
    parts: Sequence[Transform]

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([part.transform(X) for part in self.parts])


@dataclass(frozen=True)
class Softmax:
    def transform(self, X: np.ndarray) -> np.ndarray:
        odds = np.exp(X - X.max(axis=1, keepdims=True))  # SciPy's takes half as long to import as pandas
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Logarithm:
    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(X, 1e-12))


@dataclass(frozen=True)
class RiskByHorizon:
    """Keeps a log hazard, and adds the risk of the event by each horizon."""

    cumulative_hazard: np.ndarray  # by each horizon, for a log hazard of 0

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([X, -np.expm1(-np.exp(np.minimum(X, 700)) * self.cumulative_hazard)])


@dataclass(frozen=True)
class Blend:
    """A weighted sum of its members' scores."""

    centre: np.ndarray
    members: Sequence[Transform]
    factors: np.ndarray
    intercepts: np.ndarray

    def scores(self, X: np.ndarray) -> np.ndarray:
        """[row, class, member]. In float64, so a row's result does not depend on its batch."""
        centred = (X - self.centre).astype(np.float64)
        return np.stack([member.transform(centred) for member in self.members], axis=-1)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.scores(X) @ self.factors + self.intercepts


@dataclass(frozen=True)
class TwoStages:
    """`first` tells the class number `primary` from the rest, and `second` the rest apart, if they are several."""

    first: Transform
    second: Transform | None
    primary: int
    hard: bool

    def transform(self, X: np.ndarray) -> np.ndarray:
        rest = self.second.transform(X) if self.second else np.ones((len(X), 1))
        return route(self.first.transform(X)[:, 1], rest, self.primary, self.hard)


def route(first: np.ndarray, rest: np.ndarray, primary: int, hard: bool) -> np.ndarray:
    """The chain rule. Under `hard`, a row goes wholly to the primary class or wholly to the rest."""
    first = (first > 0.5).astype(float) if hard else first
    return np.insert(rest * (1 - first[:, None]), primary, first, axis=1)
