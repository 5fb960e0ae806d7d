"""What the common sections and the methods ask of each kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from radloom.outcomes.base import Performance
from radloom.outcomes.classes.performance import FALSE_POSITIVE_RATES
from radloom.report import formats
from radloom.report.assessment import Assessment
from radloom.report.cohort_rows import CohortRow
from radloom.report.document import Block, Figure
from radloom.report.evaluation import Evaluation
from radloom.report.figures.style import Picture

ENOUGH = 10  # patients of a class, or events: with fewer, a subgroup or a centre is not judged

P = TypeVar("P", bound=Performance)  # the outcome's own type of performance


class MetricColumn(NamedTuple):
    """A metric as a column of a table."""

    key: str
    title: str
    decimals: int = 3


def cells(metrics: Mapping[str, Any], columns: Iterable[MetricColumn]) -> dict[str, str]:
    """Title -> the value with its confidence interval."""
    return {column.title: formats.metric(metrics, column.key, column.decimals) for column in columns}


def weighted_roc(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """The points of a ROC curve. There are none without cases on both sides."""
    if not weights[is_positive].any() or not weights[~is_positive].any():
        return pd.DataFrame(columns=["fpr", "tpr"])
    fpr, tpr, _ = roc_curve(is_positive, scores, sample_weight=weights)
    return pd.DataFrame({"fpr": FALSE_POSITIVE_RATES, "tpr": np.interp(FALSE_POSITIVE_RATES, fpr, tpr)})


@dataclass(frozen=True)
class OutcomeReport(ABC, Generic[P]):
    """The parts of a report that depend on the kind of outcome. A `cases` has one row of predictions for each case."""

    found: Assessment

    a_metric: ClassVar[str]  # the leading metric with its article
    guessing: ClassVar[str] = "chance"
    guessing_scores: ClassVar[str] = "which is"  # between `guessing` and its score
    noun: ClassVar[str] = "outcome"
    loss: ClassVar[str]  # whose increase is a feature's importance
    importance_column: ClassVar[str] = "loss_rise"  # that increase, in importance.csv
    regression: ClassVar[str]  # what a linear model is called
    effect: ClassVar[str]  # what its table gives for a variable
    effects_are_ratios: ClassVar[bool] = True  # whether that is the exponential of a coefficient
    path_loss: ClassVar[str] = "Negative log-likelihood"  # by which the lasso's penalty is chosen
    cohort_note: ClassVar[str] = ""  # under the table of the cohort
    has_natural_groups: ClassVar[bool] = True  # whether the flow diagram counts the `cohort_groups`
    association: ClassVar[str] = "F statistic"  # by which features are ranked for selection
    strata: ClassVar[str]  # what the folds are stratified by
    averages_sites: ClassVar[bool] = True  # whether the leading metric is the mean over held-out centres, or pooled
    site_weights: ClassVar[str] = "cases"  # whose number weights a centre in `<metric>_within_sites`
    least_for_interval: ClassVar[str]  # what a confidence interval needs; {} stands for "patients" or "cases"
    small_means: ClassVar[str]  # what `is_small` means, likewise
    unscored: ClassVar[str]  # why a centre can lack the leading metric

    @property
    def subject(self) -> str:
        """What is predicted."""
        return self.found.name(self.found.study.data.outcome_name)

    @property
    def interval_needs(self) -> str:
        return self.least_for_interval.format(self.found.unit)

    @property
    def too_few(self) -> str:
        return self.small_means.format(self.found.unit)

    # Tables of metrics.

    @property
    @abstractmethod
    def columns(self) -> list[MetricColumn]:
        """Those of the table of models, the leading metric first."""

    @property
    def group_columns(self) -> list[MetricColumn]:
        """Those of the tables of centres and of subgroups."""
        return self.columns[:2]

    def reference_rows(self, evaluation: Evaluation) -> dict[str, Mapping[str, Any]]:
        """Title -> metrics: what stands below the models for comparison."""
        return {}

    @abstractmethod
    def columns_note(self, evaluation: Evaluation) -> str:
        """How to read the table of models."""

    def counts(self, cases: pd.DataFrame) -> dict[str, str]:
        """Title -> count: the size of a centre or a subgroup."""
        return {f"{self.found.row.capitalize()}s": f"{len(cases):,}"}

    @abstractmethod
    def is_small(self, cases: pd.DataFrame) -> bool:
        """Whether these cases are too few for a verdict."""

    def why_no_interval(self, cases: pd.DataFrame) -> str:
        return f"A confidence interval needs {self.interval_needs}."

    # Sections.

    def summary(self) -> list[str]:
        """The sentences that follow the headline."""
        return []

    def cohort(self) -> list[Block]:
        """What the section on the cohort says of the outcome."""
        return []

    @abstractmethod
    def cohort_groups(self) -> dict[str, pd.Series]:
        """The columns of the table of the cohort. Title -> whether each case has that outcome."""

    @abstractmethod
    def cohort_rows(self) -> list[CohortRow]:
        """The rows of that table that describe the outcome."""

    @abstractmethod
    def limiting_size(self) -> tuple[int, str]:
        """The count that limits how many inputs a model can learn from, and what it counts."""

    @abstractmethod
    def results(self, evaluation: Evaluation) -> list[Block]:
        """What follows the table of models."""

    @abstractmethod
    def calibration(self, evaluation: Evaluation) -> list[Block]:
        """The calibration curves, and any decision curves."""

    @abstractmethod
    def of_model(self, name: str) -> list[Block]:
        """One model's details in the supplement. A figure's name ends in `_<name>`."""

    @abstractmethod
    def roc_points(self, performance: P) -> pd.DataFrame:
        """`fpr` and `tpr`, for the plots of DVC and Kubeflow."""

    @abstractmethod
    def colour_groups(self, values: pd.Series) -> pd.Series:
        """Categories that colour the cases in a figure. `values` are the last of the outcome's columns."""

    # The signature.

    @property
    @abstractmethod
    def linear_predictor(self) -> str:
        """What a signature's formula gives."""

    @property
    @abstractmethod
    def nomogram_outputs(self) -> dict[str, str]:
        """Column of a prediction -> the title of its ruler."""

    def risk_formulas(self, name: str) -> list[Block]:
        """The formulas that lead from this signature's linear predictor to absolute risks, if it needs any."""
        return []

    def score_note(self, scores: pd.DataFrame) -> str:
        """What a check of the signature shows. `scores` has each case's id, outcome and held-out `score`."""
        return ""

    def signature_methods(self) -> list[str]:
        """What the methods add for a signature of this outcome."""
        return []

    # The methods.

    @abstractmethod
    def outcome_methods(self) -> list[str]:
        """What was predicted."""

    @abstractmethod
    def prediction_methods(self) -> list[str]:
        """How the leading model's output became a prediction."""

    @abstractmethod
    def metric_methods(self) -> list[str]:
        """The metrics and their confidence intervals."""

    def performance(self, evaluation: Evaluation, name: str) -> P:
        return cast(P, evaluation.performances[name])

    def labelled(self, evaluation: Evaluation, names: Iterable[str]) -> dict[str, P]:
        """These models' performances, under the names that the report shows."""
        return {self.found.name(name): self.performance(evaluation, name) for name in names}

    def _calibration_figure(self, name: str, picture: Picture, subject: str) -> Figure:
        caption = (
            f"Calibration curves {subject}. Each point is an equally large group of {self.found.row}s. "
            "The curve of a well-calibrated model follows the diagonal."
        )
        return Figure(name, picture, caption, topic="calibration")

    def _decision_figure(self, name: str, picture: Picture, subject: str) -> Figure:
        caption = (
            f"Decision curves {subject}. A model is useful at the threshold probabilities where its net benefit "
            "exceeds that of treating all and that of treating none."
        )
        return Figure(name, picture, caption)

    def _is_repeated(self, evaluation: Evaluation) -> bool:
        return evaluation.design == "patients" and self.found.study.cv.repeats > 1
