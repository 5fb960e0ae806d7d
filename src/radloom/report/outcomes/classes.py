"""What a report says of classes."""

from collections.abc import Sequence
from typing import cast

import pandas as pd

from radloom.inference.readouts import probability_column
from radloom.outcomes.classes.performance import FALSE_POSITIVE_RATES, Performance
from radloom.outcomes.statistics import FEWEST_PATIENTS
from radloom.report.cohort_rows import CohortRow, count_and_share, is_reserved
from radloom.report.document import Block, Figure, Paragraph, Table
from radloom.report.evaluation import Evaluation
from radloom.report.figures import classes as draw
from radloom.report.formats import number, sentence_case, words
from radloom.report.model_result import ModelResult
from radloom.report.outcomes.base import ENOUGH, MetricColumn, OutcomeReport, cells

_OF_EACH_CLASS = {"auc": "AUC", "precision": "Precision", "recall": "Recall", "f1": "F1"}
_AVERAGES = {"Macro average": "", "Weighted average": "_weighted", "Micro average": "_micro"}
_LOW_SENSITIVITY = 0.3
_CONFUSION = "Each row shows how the cases of one true class were classified, with their number in parentheses."


class ClassesReport(OutcomeReport[Performance]):
    a_metric = "an AUC"
    noun = "class"
    loss = "Brier score"
    importance_column = "brier_rise"
    regression = "logistic"
    effect = "Odds ratio"
    strata = "class"
    least_for_interval = f"at least {FEWEST_PATIENTS} {{}} in each class"
    small_means = f"fewer than {ENOUGH} {{}} in a class"
    unscored = "only one class"

    @property
    def positive(self) -> str | None:
        """As the report shows it."""
        return self.found.name(self.found.positive) if self.found.positive else None

    @property
    def classes(self) -> Sequence[str]:
        return self.performance(self.found.internal, self.found.best).classes

    @property
    def columns(self) -> list[MetricColumn]:
        accuracies = [MetricColumn("accuracy", "Accuracy"), MetricColumn("balanced_accuracy", "Balanced accuracy")]
        calibration = [MetricColumn("brier", "Brier score"), MetricColumn("calibration_slope", "Calibration slope", 2)]
        return [MetricColumn("auc", "AUC"), *([] if self.positive else accuracies), *calibration]

    @property
    def group_columns(self) -> list[MetricColumn]:
        decisions = self._at_threshold[:2] if self.positive else [MetricColumn("accuracy", "Accuracy")]
        return [MetricColumn("auc", "AUC"), *decisions, MetricColumn("brier", "Brier score")]

    @property
    def _at_threshold(self) -> list[MetricColumn]:
        titles = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
        return [MetricColumn(key, f"{title} for {self.positive}") for key, title in titles.items()]

    def columns_note(self, evaluation: Evaluation) -> str:
        return (
            "AUC: area under the receiver operating characteristic curve. A lower Brier score is better. "
            "A calibration slope below 1 means that the predicted probabilities are overconfident, and a slope above 1 "
            "that they are underconfident."
        )

    def counts(self, cases: pd.DataFrame) -> dict[str, str]:
        if not self.positive:
            return super().counts(cases)
        positives = (cases["target"] == self.found.positive).sum()
        return super().counts(cases) | {f"Positive {self.found.row}s": f"{positives:,}"}

    def is_small(self, cases: pd.DataFrame) -> bool:
        return cases.groupby("target")["patient"].nunique().reindex(self.classes, fill_value=0).min() < ENOUGH

    def why_no_interval(self, cases: pd.DataFrame) -> str:
        counts = cases.groupby("target")["patient"].nunique()
        few = [f"{self.found.name(str(name))} has {count}" for name, count in counts.items() if count < FEWEST_PATIENTS]
        # Held-out centres count only where they have both the class and others.
        reason = words(few) if few else "the centres that have several classes have fewer"
        return f"A confidence interval needs {self.interval_needs}, and {reason}."

    def summary(self) -> list[str]:
        if self.positive:
            return [f"The positive class is {self.positive}."]
        tested = self.found.evaluations[-1].metrics[self.found.best]["auc_by_class"]
        if len(tested) == len(self.classes):
            return []
        names = words(map(self.found.name, tested))
        return [f"This AUC covers only the classes {names}, since the external set has no others."]

    def cohort_groups(self) -> dict[str, pd.Series]:
        return {self._column_title(name): self.found.cases["target"] == name for name in self.classes}

    def _column_title(self, name: str) -> str:
        title = self.found.name(name)
        if title.isdigit() or is_reserved(title):
            title = f"Class {title}"
        return f"{title} (positive)" if name == self.found.positive else title

    def cohort_rows(self) -> list[CohortRow]:
        """Without an external set, the columns already count the classes."""
        cases = self.found.cases
        if not cases["external"].any():
            return []
        return [
            CohortRow(f"Class {self.found.name(name)}", cases["target"] == name, count_and_share, is_outcome=True)
            for name in self.classes
        ]

    def limiting_size(self) -> tuple[int, str]:
        smallest = min(size.patients for size in self.found.study.strata.values())
        return smallest, f"{self.found.unit} in the smallest class"

    def results(self, evaluation: Evaluation) -> list[Block]:
        found, where = self.found, evaluation.phrase
        in_order = dict.fromkeys([*found.main_models, *found.ranked])  # so that a model keeps its colour
        averaged = "" if self.positive else ", averaged over the classes"
        blocks: list[Block] = [self._decisions(evaluation)] if self.positive else []
        blocks += [
            Figure(
                evaluation.figure_name("roc"),
                draw.roc_of_models(self.labelled(evaluation, in_order), evaluation.title, self.positive),
                f"Receiver operating characteristic (ROC) curves {where}{averaged}, with each AUC in parentheses.",
            ),
            Figure(
                evaluation.figure_name("precision-recall"),
                draw.precision_recall(self._curves(evaluation), evaluation.title, self.positive),
                f"Precision-recall curves {self._whose} {where}."
                + (" The dotted line is the prevalence." if self.positive else ""),
            ),
        ]
        if evaluation.is_external:
            best = found.name(found.best)
            picture = draw.confusion(f"{best}, external set", self.performance(evaluation, found.best), found.name)
            blocks.append(Figure("external-confusion", picture, f"Confusion matrix of {best} {where}. {_CONFUSION}"))
        return blocks

    def _decisions(self, evaluation: Evaluation) -> Table:
        columns = [*self._at_threshold, MetricColumn("accuracy", "Accuracy")]
        rows = [
            {"Model": self.found.name(name), "Threshold": _thresholds(evaluation.performances[name].predictions)}
            | cells(metrics, columns)
            for name, metrics in evaluation.metrics.items()
        ]
        note = (
            f"A case is called {self.positive} if its predicted probability is at least the threshold. "
            "A threshold that was chosen in each fold is given as its median and range. Other values in parentheses "
            "are 95% confidence intervals. PPV and NPV are the positive and negative predictive values; they hold only "
            f"at this prevalence, {(evaluation.cases['target'] == self.found.positive).mean():.0%}."
        )
        if any(metrics[key] is None for metrics in evaluation.metrics.values() for key in ("ppv", "npv")):
            note += f" A dash means that the model put no {self.found.row} in that class."
        for name, model in self.found.ranked.items():
            if model.options.get("threshold") == "youden" and not evaluation.is_external:
                note += (
                    f" The final fit of {self.found.name(name)} has the threshold {number(model.final['threshold'])}."
                )
        is_low = evaluation.metrics[self.found.best]["sensitivity"] < _LOW_SENSITIVITY
        if is_low and "threshold" not in self.found.winner.options:
            note += (
                f" The sensitivity for {self.positive} is low because few cases reach a predicted probability of 0.5. "
                "With the option threshold: youden, the decision threshold is chosen on inner folds."
            )
        return Table(f"Classification at the decision threshold, {evaluation.phrase}.", pd.DataFrame(rows), note)

    def calibration(self, evaluation: Evaluation) -> list[Block]:
        curves, subject = self._curves(evaluation), f"{self._whose} {evaluation.phrase}"
        picture = draw.calibration(curves, evaluation.title, self.positive)
        calibration = self._calibration_figure(evaluation.figure_name("calibration"), picture, subject)
        if not self.positive:
            return [calibration, *self._pooled_calibration(evaluation)]
        picture = draw.decision_curves(curves, evaluation.title, self.positive)
        return [calibration, self._decision_figure(evaluation.figure_name("decision"), picture, subject)]

    def _pooled_calibration(self, evaluation: Evaluation) -> list[Figure]:
        """Of more than two classes: one curve for each of the models that show what imaging adds."""
        if not self.found.sources:
            return []
        curves = {
            label: draw.Scored(result.truth.ravel(), result.probabilities.ravel(), len(evaluation.cases))
            for label, result in self.labelled(evaluation, self.found.main_models).items()
        }
        caption = (
            f"Calibration curves of the main models {evaluation.phrase}, with the probabilities of all classes pooled. "
            "The curve of a well-calibrated model follows the diagonal."
        )
        picture = draw.calibration(curves, evaluation.title, None)
        return [Figure(evaluation.figure_name("calibration-pooled"), picture, caption, topic="calibration")]

    @property
    def _whose(self) -> str:
        if self.positive:
            return f"for the class {self.positive}"
        return f"of {self.found.name(self.found.best)}, for each class against the rest,"

    def _curves(self, evaluation: Evaluation) -> dict[str, draw.Scored]:
        """Of two classes, the positive one under each main model; of more, each class under the leading model."""
        if self.positive:
            models = self.labelled(evaluation, self.found.main_models)
            return {label: draw.Scored.of(result, result.shown[0]) for label, result in models.items()}
        result = self.performance(evaluation, self.found.best)
        return {self.found.name(result.classes[k]): draw.Scored.of(result, k) for k in result.shown}

    def of_model(self, name: str) -> list[Block]:
        model, shown, where = self.found.models[name], self.found.name(name), self.found.internal.phrase
        blocks: list[Block] = [Table(f"Results of {shown} for each class, {where}.", self._by_class(model))]
        if model.stages:
            note = (
                "Each stage is evaluated on the cases that truly belong to its classes. "
                "Only folds with the primary class shown here are included."
            )
            blocks.append(Paragraph(note, style="note"))
        for stage, result in cast(dict[str, Performance], {"": model.overall, **model.stages}).items():
            ending = f"-{stage.replace(' ', '')}_{name}" if stage else f"_{name}"
            title = f"{shown}, {stage}" if stage else shown
            roc = draw.roc_of_classes(title, result, self.found.name)
            confusion = draw.confusion(title, result, self.found.name)
            blocks += [
                Figure(f"roc{ending}", roc, f"ROC curves of {title} {where}, with each AUC in parentheses."),
                Figure(f"confusion{ending}", confusion, f"Mean confusion matrix of {title} {where}. {_CONFUSION}"),
            ]
        return blocks

    def _by_class(self, model: ModelResult) -> pd.DataFrame:
        parts = {f"{sentence_case(stage)}: ": result for stage, result in model.stages.items()} | {"": model.overall}
        rows = [
            [
                stage + self.found.name(name),
                *(number(result.metrics[f"{key}_by_class"][name]) for key in _OF_EACH_CLASS),
            ]
            for stage, result in parts.items()
            for name in result.metrics["auc_by_class"]
        ]
        for title, ending in _AVERAGES.items():
            rows.append([title, *(number(model.metrics[key + ending]) for key in _OF_EACH_CLASS)])
        return pd.DataFrame(rows, columns=["Class", *_OF_EACH_CLASS.values()])

    def roc_points(self, performance: Performance) -> pd.DataFrame:
        return pd.DataFrame({"fpr": FALSE_POSITIVE_RATES, "tpr": performance.roc_curve})

    def colour_groups(self, values: pd.Series) -> pd.Series:
        positive_last = sorted(self.classes, key=lambda name: name == self.found.positive)
        return values.map(self.found.name).astype(pd.CategoricalDtype(list(map(self.found.name, positive_last))))

    @property
    def linear_predictor(self) -> str:
        return f"log-odds of {self.positive}" if self.positive else "score of each class"

    @property
    def nomogram_outputs(self) -> dict[str, str]:
        """Three classes or more have no nomogram."""
        return {probability_column(str(self.found.positive)): f"Probability of {self.positive}"}

    def outcome_methods(self) -> list[str]:
        found = self.found
        classes = words(map(found.name, self.classes))
        positive = f", of which {self.positive} was the positive one" if self.positive else ""
        return [f"The outcome was {found.name(found.study.data.target)}, with the classes {classes}{positive}."]

    def prediction_methods(self) -> list[str]:
        winner = self.found.winner
        if not self.positive:
            return [f"Each {self.found.row} was assigned to the class with the highest predicted probability."]
        whose = f" of {self.found.name(self.found.best)}" if len(self.found.models) > 1 else ""
        subject, final = f"The decision threshold{whose} for the class {self.positive}", winner.final["threshold"]
        if winner.options.get("threshold") != "youden":
            return [f"{subject} was a predicted probability of {final:g}."]
        return [
            f"{subject} was chosen to maximise Youden's index on inner folds.",
            f"Its median (range) over the folds was {_thresholds(winner.overall.predictions)}, "
            f"and the final model's was {number(final)}.",
        ]

    def metric_methods(self) -> list[str]:
        found = self.found
        auc = "Discrimination was measured by the area under the receiver operating characteristic curve (AUC)"
        repeated = " of one repeat, and then averaged over the repeats" if found.study.cv.repeats > 1 else ""
        clustered = ", treating each patient's cases as one cluster (Obuchowski 1997)"
        return [
            f"{auc}, as the unweighted mean over the held-out centres." if found.by_site else f"{auc}.",
            "" if found.by_site else f"Each metric was computed from the pooled out-of-fold predictions{repeated}.",
            "" if self.positive else "The AUC was macro-averaged over the classes, each against the rest.",
            "Calibration was assessed by the Brier score and the calibration slope"
            + (", and clinical utility by decision curve analysis." if self.positive else "."),
            "Sensitivity, specificity and the predictive values were measured at the decision threshold."
            if self.positive
            else "",
            "The variance of the AUC was estimated by the method of DeLong et al. (1988)"
            + (f"{clustered}." if found.has_several else "."),
            "The 95% confidence intervals of the AUC were score intervals, for which the variance was shrunk towards "
            "that of the binormal model.",
        ]


def _thresholds(predictions: pd.DataFrame) -> str:
    """The one that was used or, if the folds differ, their median and range."""
    used = predictions.groupby(["repeat", "fold"])["threshold"].first()
    if used.nunique() == 1:
        return number(used.iloc[0])
    return f"{number(used.median())} ({number(used.min())} to {number(used.max())})"
