"""Metrics of one model. Each is pooled over the test folds of a repeat, then averaged over the repeats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Performance:
    predictions: pd.DataFrame  # repeat, target and p_<class>
    classes: Sequence[str]
    positive: str | None  # of two classes

    @cached_property
    def aucs(self) -> np.ndarray:
        """[repeat, class], each class against the rest."""
        return np.array([[roc_auc_score(truth[:, k], p[:, k]) for k in self._present] for truth, p in self._repeats()])

    @cached_property
    def _present(self) -> np.ndarray:
        """A new cohort may lack a class."""
        return np.flatnonzero(pd.Index(self.classes).isin(self.predictions["target"]))

    @cached_property
    def confusions(self) -> np.ndarray:
        """[repeat, true class, likeliest class]"""
        labels = range(len(self.classes))
        return np.array([confusion_matrix(truth.argmax(1), p.argmax(1), labels=labels) for truth, p in self._repeats()])

    @cached_property
    def roc_curves(self) -> np.ndarray:
        """[class, point]: the true positive rate at each of `FALSE_POSITIVE_RATES`."""
        curves = [
            [np.interp(FALSE_POSITIVE_RATES, *roc_curve(*pair)[:2]) for pair in zip(truth.T, p.T, strict=True)]
            for truth, p in self._repeats()
        ]
        return np.mean(curves, axis=0)

    @property
    def roc_curve(self) -> np.ndarray:
        """Of the positive class, or else the mean over the classes."""
        return self.roc_curves[self.classes.index(self.positive)] if self.positive else self.roc_curves.mean(axis=0)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Of the classes' AUC, precision, recall and F1, the plain name is their mean (the macro average)."""
        hits = np.diagonal(self.confusions, axis1=1, axis2=2)[:, self._present]
        actual, predicted = (self.confusions.sum(axis=axis)[:, self._present] for axis in (2, 1))
        present = [self.classes[k] for k in self._present]
        by_class = {
            "auc": self.aucs,
            "precision": hits / np.maximum(predicted, 1),
            "recall": hits / actual,
            "f1": 2 * hits / np.maximum(actual + predicted, 1),
        }
        means = {name: values.mean(axis=0) for name, values in by_class.items()}
        accuracy = hits.sum() / actual.sum()
        summary = {name: values.mean() for name, values in means.items()} | {
            "accuracy": accuracy,
            "balanced_accuracy": means["recall"].mean(),
            "log_loss": np.mean([-np.log(p[truth].clip(1e-15)).mean() for truth, p in self._repeats()]),
            "auc_micro": np.mean([roc_auc_score(truth.ravel(), p.ravel()) for truth, p in self._repeats()]),
        }
        summary |= {f"{name}_micro": accuracy for name in ("precision", "recall", "f1")}
        summary |= {
            f"{name}_weighted": np.average(values, weights=actual.sum(axis=0)) for name, values in means.items()
        }
        if len(self.aucs) > 1:
            summary["auc_sd"] = self.aucs.mean(axis=1).std(ddof=1)
        if self.positive:
            positive = self.classes.index(self.positive)
            summary |= {"sensitivity": means["recall"][positive], "specificity": means["recall"][1 - positive]}
        return {name: float(value) for name, value in summary.items()} | {
            f"{name}_by_class": dict(zip(present, values.tolist(), strict=True)) for name, values in means.items()
        }

    def _repeats(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """One-hot truth and probabilities."""
        for _, rows in self.predictions.groupby("repeat"):
            truth = rows["target"].to_numpy()[:, None] == np.array(self.classes, object)
            yield truth, rows[[f"p_{name}" for name in self.classes]].to_numpy()
