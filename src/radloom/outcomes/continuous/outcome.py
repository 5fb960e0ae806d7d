"""An outcome that is a number."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pandas as pd

from radloom.inference.readouts import NumberReadout
from radloom.outcomes.association import correlation_test
from radloom.outcomes.base import Design, Metric, summarise_metric

if TYPE_CHECKING:
    from radloom.outcomes.continuous.performance import Performance


@dataclass(frozen=True)
class Continuous:
    """An `Outcome`. A prediction is the expected number.

    Parameters
    ----------
    transform
        `log` or `log1p`, if the target, the predictions and the metrics are on that scale.
    training_mean
        The mean target of the development patients.
    """

    metric: ClassVar[Metric] = Metric("r2", "R²", chance=0.0)
    transform: str | None = None
    training_mean: float | None = None
    kind: Literal["continuous"] = "continuous"

    @property
    def columns(self) -> list[str]:
        return ["target"]

    @property
    def outputs(self) -> list[str]:
        return self.readout(None).outputs

    @property
    def stated(self) -> dict[str, Any]:
        return {"outcome": self.kind, "transform": self.transform}

    def readout(self, threshold: float | None) -> NumberReadout:
        return NumberReadout(self.transform)

    def encode(self, cases: pd.DataFrame) -> np.ndarray:
        return cases["target"].to_numpy(float)

    def association(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return correlation_test(X, y)[0]

    def loss(self, y: np.ndarray, predicted: np.ndarray) -> float:
        """The mean squared error."""
        return float(np.square(predicted[:, 0] - y).mean())

    def can_score(self, cases: pd.DataFrame) -> bool:
        return cases["target"].nunique() > 1

    def performance(self, predictions: pd.DataFrame, design: Design) -> "Performance":
        from radloom.outcomes.continuous.performance import Performance

        return Performance(predictions, self.training_mean, design)

    def summarise(self, metrics: Mapping[str, Any]) -> str:
        scale = f" on the {self.transform} scale" if self.transform else ""
        return f"{summarise_metric(self.metric, metrics)}  MAE {metrics['mae']:.4g}  RMSE {metrics['rmse']:.4g}{scale}"
