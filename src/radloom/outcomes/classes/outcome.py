"""An outcome that is one of two or more classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pandas as pd

from radloom.inference.readouts import ClassReadout
from radloom.outcomes.association import f_test
from radloom.outcomes.base import Design, Metric, summarise_metric
from radloom.outcomes.classes.labels import class_named

if TYPE_CHECKING:
    from radloom.outcomes.classes.performance import Performance


@dataclass(frozen=True)
class Classes:
    """An `Outcome`. A prediction is the probability of each class.

    Parameters
    ----------
    names
        The classes, in the order of a model's probabilities.
    positive
        Of two classes, the one whose recall is the sensitivity.
    """

    metric: ClassVar[Metric] = Metric("auc", "AUC", chance=0.5)
    names: Sequence[str]
    positive: str | None
    kind: Literal["classes"] = "classes"

    @property
    def columns(self) -> list[str]:
        return ["target"]

    @property
    def outputs(self) -> list[str]:
        return self.readout(None).outputs

    def readout(self, threshold: float | None) -> ClassReadout:
        return ClassReadout(list(self.names), self.positive, threshold if self.positive else None)

    @property
    def stated(self) -> dict[str, Any]:
        return {"classes": self.names, "positive": self.positive}

    def named(self, name: str, key: str) -> str:
        """The class that the parameter `key` means, in whatever spelling."""
        return class_named(name, self.names, key)

    def encode(self, cases: pd.DataFrame) -> np.ndarray:
        return cases["target"].to_numpy(str)

    def association(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return f_test(X, y)[0]

    def loss(self, y: np.ndarray, predicted: np.ndarray) -> float:
        """The Brier score, from 0 to 1."""
        truth = y[:, None] == np.array(self.names)
        return float(np.square(predicted - truth).sum(axis=1).mean() / 2)

    def can_score(self, cases: pd.DataFrame) -> bool:
        return cases["target"].nunique() > 1

    def performance(self, predictions: pd.DataFrame, design: Design) -> "Performance":
        from radloom.outcomes.classes.performance import Performance

        return Performance(predictions, self.names, self.positive, design)

    def summarise(self, metrics: Mapping[str, Any]) -> str:
        """The main metrics of one model, on a line."""
        line = f"{summarise_metric(self.metric, metrics)}  accuracy {metrics['accuracy']:.3f}"
        for name in ("sensitivity", "specificity") if self.positive else ():
            line += f"  {name} for {self.positive}: {metrics[name]:.3f}"
        return line
