"""A support vector machine, as both papers compare with."""

from typing import Literal

import numpy as np
from scipy.special import softmax
from sklearn.svm import SVC

from radloom.models.base import Classifier, ClassWeight, Dataset
from radloom.models.preparation import Imputation, Scaling


class SVMClassifier(Classifier):
    """One machine per class against the rest.

    Probabilities are a softmax of the margins, and not calibrated: on a small cohort a fitted slope is so noisy
    that it can turn a fold's ranking upside down.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Literal["rbf", "linear"] = "rbf",
        class_weight: ClassWeight = None,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
    ):
        self.C = C
        self.kernel = kernel
        self.class_weight = class_weight
        self.scaling = scaling
        self.imputation = imputation

    def _fit(self, data: Dataset) -> None:
        inputs, labels, weights = self._prepare(data)
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        self.machines_ = [SVC(C=self.C, kernel=self.kernel).fit(inputs, labels == each, weights) for each in positives]

    def _probabilities(self, prepared: np.ndarray) -> np.ndarray:
        margins = np.column_stack([machine.decision_function(prepared) for machine in self.machines_])
        return softmax(np.hstack([-margins, margins]) if len(self.machines_) == 1 else 2 * margins, axis=1)
