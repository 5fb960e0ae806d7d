"""The baseline: logistic regression with a ridge penalty."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from radloom.models.base import Classifier, ClassWeight, Dataset
from radloom.models.preparation import Imputation, Scaling


class LogisticClassifier(Classifier):
    """`C` is the inverse of the penalty's strength, as in scikit-learn.

    By default it is 30 / features, at most 1, so that the spread that the penalty allows a score does not grow with
    the number of features.
    """

    def __init__(
        self,
        *,
        C: float | None = None,
        class_weight: ClassWeight = None,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
    ):
        self.C = C
        self.class_weight = class_weight
        self.scaling = scaling
        self.imputation = imputation

    def _fit(self, data: Dataset) -> None:
        inputs, labels, weights = self._prepare(data)
        C = self.C or min(30 / inputs.shape[1], 1.0)
        self.regression_ = LogisticRegression(C=C, max_iter=2000).fit(inputs.astype(np.float64), labels, weights)

    def _probabilities(self, prepared: np.ndarray) -> np.ndarray:
        return self.regression_.predict_proba(prepared.astype(np.float64))
