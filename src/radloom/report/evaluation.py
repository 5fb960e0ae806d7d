"""All models on one set of held-out cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from radloom.outcomes.base import Design, Performance
from radloom.report.document import Topic
from radloom.validation.comparisons import compare

Verdict = Literal["higher", "lower", "unclear", "untested"]

_TITLES = {"patients": "Cross-validation", "sites": "Held-out centres", "external": "External set"}
_PHRASES = {"patients": "under cross-validation", "sites": "on held-out centres", "external": "on the external set"}


@dataclass(frozen=True)
class Evaluation:
    """The cross-validation, or the external test.

    Attributes:
        design: What was held out.
        metric: The name of the metric that ranks the models.
        performances: By model, the leading one first.
        metrics: By model, as in metrics.json.
        picked: Whether the leading model was picked by these very results.
    """

    design: Design
    metric: str
    performances: Mapping[str, Performance]
    metrics: Mapping[str, Mapping[str, Any]]
    picked: bool = False

    @property
    def title(self) -> str:
        return _TITLES[self.design]

    @property
    def phrase(self) -> str:
        """Where a result was measured, for the middle of a sentence."""
        return _PHRASES[self.design]

    @property
    def is_external(self) -> bool:
        return self.design == "external"

    @property
    def set_name(self) -> str:
        """For the column `set` of a CSV file."""
        return "external" if self.is_external else "development"

    @property
    def topic(self) -> Topic:
        """Of its tables of all models."""
        return "external performance" if self.is_external else "performance"

    def figure_name(self, kind: str) -> str:
        return f"external-{kind}" if self.is_external else kind

    @property
    def best(self) -> str:
        return next(iter(self.performances))

    @property
    def cases(self) -> pd.DataFrame:
        """The leading model's predictions, once for each case."""
        return self.performances[self.best].predictions.drop_duplicates("id")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The leading model against each other one."""
        return compare(self.best, self.metric, self.performances, picked=self.picked)

    def contrast(self, first: str, second: str) -> pd.Series:
        """One paired test: the `difference`, its `low` and `high`, and `p`."""
        pair = {name: self.performances[name] for name in (first, second)}
        row = compare(first, self.metric, pair).iloc[0]
        return row.rename({f"{self.metric}_lower_by": "difference"})[["difference", "low", "high", "p"]]


def verdict(difference: pd.Series) -> Verdict:
    """Whether the first of two models scores higher, by the confidence interval of their difference."""
    if pd.isna(difference["low"]):
        return "untested"
    if difference["low"] > 0:
        return "higher"
    return "lower" if difference["high"] < 0 else "unclear"
