"""From a model's outputs to the columns of a prediction, for each kind of outcome. `bundle.json` holds their fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

TRANSFORMS = {"log": (np.log, np.exp), "log1p": (np.log1p, np.expm1)}  # of a number, each with its inverse


def probability_column(name: str) -> str:
    return f"p_{name}"


def risk_column(horizon: float) -> str:
    return f"risk_by_{horizon:g}"


@dataclass(frozen=True)
class ClassReadout:
    """The probability of each class, and the class that is called."""

    outcome: ClassVar[str] = "classes"
    classes: Sequence[str]
    positive: str | None  # of two classes
    threshold: float | None = None  # the probability from which a case is called positive

    @property
    def outputs(self) -> list[str]:
        return list(map(probability_column, self.classes))

    def columns(self, predicted: np.ndarray) -> dict[str, np.ndarray]:
        """A row of NaN has no prediction."""
        positive = None if self.positive is None else self.classes.index(self.positive)
        called = np.array(self.classes, object)[decide(predicted, positive, self.threshold)]
        called[np.isnan(predicted[:, 0])] = ""
        return dict(zip(self.outputs, predicted.T, strict=True), prediction=called)

    @property
    def score_classes(self) -> Sequence[str]:
        """The classes that have a linear score each. Two classes share one, so they are not listed."""
        return self.classes if len(self.classes) > 2 else ()

    @property
    def score_sign(self) -> int:
        """An estimator's log-odds are those of the second class, and the positive one may be the first."""
        return -1 if self.positive == self.classes[0] else 1

    def explained_output(self, outputs: np.ndarray) -> tuple[str, int]:
        """The name and the number of the output that an explanation of this prediction adds up to."""
        first = self._ranked(outputs)[0]
        return f"probability of {self.classes[first]}", first

    def explained_score(self, outputs: np.ndarray) -> tuple[str, np.ndarray]:
        """For a linear model: the name of the score that is explained, and each output's weight in it."""
        first, second = self._ranked(outputs)[:2]
        unit = np.eye(len(outputs))
        return f"log-odds of {self.classes[first]} against {self.classes[second]}", unit[first] - unit[second]

    def _ranked(self, probabilities: np.ndarray) -> list[int]:
        """The positive class first, if there is one, and else the likeliest."""
        ranked = np.argsort(-probabilities, kind="stable").tolist()
        return sorted(ranked, key=lambda number: self.classes[number] != self.positive)


class _OneScore:
    """A readout whose first output is the model's one score. `ClassReadout` describes the members."""

    score_name: ClassVar[str]
    score_classes: ClassVar[Sequence[str]] = ()
    score_sign: ClassVar[int] = 1

    def explained_output(self, outputs: np.ndarray) -> tuple[str, int]:
        return self.score_name, 0

    def explained_score(self, outputs: np.ndarray) -> tuple[str, np.ndarray]:
        return self.score_name, np.ones(1)


@dataclass(frozen=True)
class RiskReadout(_OneScore):
    """The log hazard, the risk of the event by each horizon, and the risk group."""

    outcome: ClassVar[str] = "survival"
    score_name: ClassVar[str] = "risk (log hazard)"
    time_unit: str | None
    horizons: Sequence[float]
    threshold: float | None = None  # the training patients' median log hazard

    @property
    def outputs(self) -> list[str]:
        return ["risk", *map(risk_column, self.horizons)]

    def columns(self, predicted: np.ndarray) -> dict[str, np.ndarray]:
        """A row of NaN has no prediction."""
        risk = predicted[:, 0]
        groups = np.select([np.isnan(risk), risk > self.threshold], ["", "high"], "low").astype(object)
        return dict(zip(self.outputs, predicted.T, strict=True), risk_group=groups)


@dataclass(frozen=True)
class NumberReadout(_OneScore):
    """The predicted number. With a `transform` it is on that scale, and `back_transformed` is in the target's unit."""

    outcome: ClassVar[str] = "continuous"
    score_name: ClassVar[str] = "predicted"
    transform: str | None = None

    @property
    def outputs(self) -> list[str]:
        return ["predicted"]

    def columns(self, predicted: np.ndarray) -> dict[str, np.ndarray]:
        columns = {"predicted": predicted[:, 0]}
        if self.transform:
            _, inverse = TRANSFORMS[self.transform]
            columns["back_transformed"] = inverse(np.minimum(predicted[:, 0], 700))  # beyond, it overflows
        return columns


Readout = ClassReadout | RiskReadout | NumberReadout
READOUTS: dict[str, type[Readout]] = {each.outcome: each for each in (ClassReadout, RiskReadout, NumberReadout)}


def decide(probabilities: np.ndarray, positive: int | None, threshold: float | np.ndarray | None) -> np.ndarray:
    """The number of each row's class: by the threshold if there is one, else the likeliest."""
    if positive is None or threshold is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
