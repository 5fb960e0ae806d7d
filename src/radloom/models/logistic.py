"""The baseline: logistic regression with a ridge penalty."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from radloom.models.base import Classifier, ClassWeight, Dataset
from radloom.models.network import Task
from radloom.models.preparation import Imputation, Scaling


class LogisticClassifier(Classifier):
    """`C` is the inverse of the penalty's strength, as in scikit-learn."""

    def __init__(
        self,
        *,
        C: float = 0.1,
        class_weight: ClassWeight = None,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
    ):
        self.C = C
        self.class_weight = class_weight
        self.scaling = scaling
        self.imputation = imputation

    def _plan(self, data: Dataset) -> list[Task]:
        inputs, labels, weights = self._prepare(data)
        self.regression_ = LogisticRegression(C=self.C, max_iter=2000).fit(inputs.astype(np.float64), labels, weights)
        return []

    def _probabilities(self, prepared: np.ndarray) -> np.ndarray:
        return self.regression_.predict_proba(prepared.astype(np.float64))
