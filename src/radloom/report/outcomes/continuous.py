"""What a report says of a number."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from radloom.outcomes.continuous.performance import Performance
from radloom.outcomes.statistics import FEWEST_PATIENTS
from radloom.report import formats
from radloom.report.cohort_rows import CohortRow, four_digits, median_and_iqr
from radloom.report.document import Block, Figure
from radloom.report.evaluation import Evaluation
from radloom.report.figures import continuous as draw
from radloom.report.figures import results as shared
from radloom.report.formats import words
from radloom.report.outcomes.base import ENOUGH, MetricColumn, OutcomeReport, weighted_roc

_WILD_R2 = -1
_ON_SCALE = {None: "{}", "log": "log({})", "log1p": "log(1 + {})"}


class ContinuousReport(OutcomeReport[Performance]):
    a_metric = "an R\u00b2"
    guessing = "predicting the mean"
    guessing_scores = "which scores"
    loss = "mean squared error"
    regression = "linear"
    effect = "Difference"
    effects_are_ratios = False
    path_loss = "Half the relative squared error"
    cohort_note = "For this table alone, the cohort is divided at the median of the outcome."
    strata = "quantiles of the outcome"
    averages_sites = False
    has_natural_groups = False
    least_for_interval = f"at least {FEWEST_PATIENTS} {{}}"
    small_means = f"fewer than {2 * ENOUGH} {{}}"
    unscored = "only one value"

    @property
    def _transform(self) -> str | None:
        return self.found.study.data.transform

    @property
    def subject(self) -> str:
        """On the scale on which it is predicted."""
        return _ON_SCALE[self._transform].format(super().subject)

    @property
    def _decimals(self) -> int:
        return formats.decimals_for(self.found.internal.cases["target"].std())

    @property
    def columns(self) -> list[MetricColumn]:
        others = [MetricColumn("spearman", "Spearman", 2), MetricColumn("calibration_slope", "Calibration slope", 2)]
        return [*self.group_columns, *others]

    @property
    def group_columns(self) -> list[MetricColumn]:
        return [
            MetricColumn("r2", "R\u00b2"),
            MetricColumn("mae", "MAE", self._decimals),
            MetricColumn("rmse", "RMSE", self._decimals),
        ]

    def reference_rows(self, evaluation: Evaluation) -> dict[str, Mapping[str, Any]]:
        metrics = evaluation.metrics[self.found.best]
        return {"Training mean": metrics["training_mean"]} if "training_mean" in metrics else {}

    def columns_note(self, evaluation: Evaluation) -> str:
        wild = [self.found.name(name) for name, own in evaluation.metrics.items() if own["r2"] < _WILD_R2]
        note = (
            "R\u00b2 is the share of the variance that a model explains, and is negative if the mean of the tested "
            f"{self.found.row}s does better. MAE and RMSE are the mean absolute and root mean squared errors of "
            f"{self.subject}. A calibration slope below 1 means that the predictions are too extreme. The training "
            "mean always predicts the mean of the training set."
        )
        cause = "look in the predictions for a few extreme ones, which an outlying feature causes in a linear model"
        return f"{note} Where R\u00b2 is below \u22121 ({words(wild)}), {cause}." if wild else note

    def is_small(self, cases: pd.DataFrame) -> bool:
        return cases["patient"].nunique() < 2 * ENOUGH

    def summary(self) -> list[str]:
        metrics = self.found.evaluations[-1].metrics[self.found.best]
        error = f"Its mean absolute error in {self.subject} is {formats.number(metrics['mae'], self._decimals)}"
        if "training_mean" not in metrics:
            return [f"{error}."]
        return [
            f"{error}, and the training mean's is {formats.number(metrics['training_mean']['mae'], self._decimals)}."
        ]

    def cohort_groups(self) -> dict[str, pd.Series]:
        """Divided at the median of the development cases."""
        values = self.found.cases["target"]
        development = values[~self.found.cases["external"]]
        median = development.median()
        cut = four_digits(median)
        if median == development.max():  # then no case lies above it
            return {f"Below {cut}": values < median, f"{cut} or more": values >= median}
        return {f"Up to {cut}": values <= median, f"Above {cut}": values > median}

    def cohort_rows(self) -> list[CohortRow]:
        return [CohortRow(f"{self.subject}, median (IQR)", self.found.cases["target"], median_and_iqr, is_outcome=True)]

    def limiting_size(self) -> tuple[int, str]:
        return self.found.study.patients, self.found.unit

    def results(self, evaluation: Evaluation) -> list[Block]:
        best = self.found.name(self.found.best)
        picture = draw.residuals(*_first_repeat(self.performance(evaluation, self.found.best)), self.subject, best)
        caption = (
            f"Residuals of {best} against the predicted {self.subject}, {self._where(evaluation)}. "
            "They should scatter evenly around the dotted line."
        )
        return [
            self._scatter(evaluation.figure_name("observed"), self.found.best, evaluation),
            Figure(evaluation.figure_name("residuals"), picture, caption),
        ]

    def _scatter(self, name: str, model: str, evaluation: Evaluation) -> Figure:
        shown = self.found.name(model)
        picture = draw.observed_against_predicted(
            *_first_repeat(self.performance(evaluation, model)), self.subject, shown
        )
        caption = (
            f"Observed {self.subject} against the prediction of {shown}, {self._where(evaluation)}. "
            f"Each point is a {self.found.row}, and perfect predictions lie on the dotted line."
        )
        return Figure(name, picture, caption)

    def _where(self, evaluation: Evaluation) -> str:
        return evaluation.phrase + (" (first repeat)" if self._is_repeated(evaluation) else "")

    def calibration(self, evaluation: Evaluation) -> list[Block]:
        count, points = shared.calibration_groups(len(evaluation.cases)), {}
        for label, performance in self.labelled(evaluation, self.found.main_models).items():
            rows = performance.predictions
            means = rows.groupby(np.ceil(count * rows["predicted"].rank(pct=True)))[["predicted", "target"]].mean()
            points[label] = means["predicted"], means["target"]
        picture = shared.calibration(points, evaluation.title, "Mean predicted", "Mean observed", shares=False)
        subject = f"for {self.subject} {evaluation.phrase}"
        return [self._calibration_figure(evaluation.figure_name("calibration"), picture, subject)]

    def of_model(self, name: str) -> list[Block]:
        is_in_results = name == self.found.best
        return [] if is_in_results else [self._scatter(f"observed_{name}", name, self.found.internal)]

    def roc_points(self, performance: Performance) -> pd.DataFrame:
        """Of telling the upper half of the targets from the lower."""
        ranks = pd.Series(performance.target).rank().to_numpy()
        return weighted_roc(ranks > ranks.mean(), performance.predicted, performance.weights)

    def colour_groups(self, values: pd.Series) -> pd.Series:
        titles = ["Observed: up to the median", "Observed: above it"]
        is_above = values > values.median()
        return pd.Series(pd.Categorical.from_codes(is_above.astype(int), titles), values.index)

    @property
    def linear_predictor(self) -> str:
        return f"predicted {self.subject}"

    @property
    def nomogram_outputs(self) -> dict[str, str]:
        return {"predicted": formats.sentence_case(self.linear_predictor)}

    def outcome_methods(self) -> list[str]:
        scale = f" It was modelled, and all errors were measured, as {self.subject}." if self._transform else ""
        return [f"The outcome was {super().subject}, a continuous variable.{scale}"]

    def prediction_methods(self) -> list[str]:
        return []

    def metric_methods(self) -> list[str]:
        repeated = self._is_repeated(self.found.internal)
        return [
            "Performance was measured by the coefficient of determination (R\u00b2): one minus the ratio of the mean "
            f"squared error to the variance of the tested {self.found.row}s.",
            "The mean absolute and root mean squared errors were compared with those of predicting the training mean.",
            "Spearman's correlation, and the slope of the observed on the predicted values, were also computed.",
            "Each metric was computed from the pooled out-of-fold predictions"
            + (" of one repeat, and then averaged over the repeats." if repeated else "."),
            "Each patient had the same weight." if self.found.has_several else "",
            f"The variance of R\u00b2 was estimated from the influence of each of the {self.found.unit}, and its 95% "
            "confidence intervals were computed on the scale of log(1 \u2212 R\u00b2).",
        ]


def _first_repeat(performance: Performance) -> tuple[np.ndarray, np.ndarray]:
    """The observed and the predicted value of each case."""
    rows = performance.predictions.drop_duplicates("id")
    return rows["target"].to_numpy(float), rows["predicted"].to_numpy(float)
