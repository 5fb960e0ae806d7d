"""Linear discriminant analysis with a shrunk covariance, which works with more features than patients."""

import numpy as np
from sklearn.covariance import ledoit_wolf_shrinkage

from radloom.inference.dense import Dense, Layer
from radloom.inference.preparation import Imputation, Scaling
from radloom.inference.steps import Sequential, Softmax
from radloom.models.base import Classifier, ClassWeight, Dataset


class LDAClassifier(Classifier):
    """`shrinkage` runs from 0 to 1, and is by default Ledoit and Wolf's. Class weights move the prior.

    The covariance is inverted through the SVD of the rows; scikit-learn's solver is cubic in the features.
    """

    def __init__(
        self,
        *,
        shrinkage: float | None = None,
        class_weight: ClassWeight = None,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
    ):
        self.shrinkage = shrinkage
        self.class_weight = class_weight
        self.scaling = scaling
        self.imputation = imputation

    def _fit(self, data: Dataset) -> None:
        inputs, labels, weights = self._prepare(data)
        means = np.array([inputs[labels == each].mean(axis=0, dtype=float) for each in range(len(self.classes_))])
        residuals = inputs - means[labels]
        shrinkage = self.shrinkage or max(ledoit_wolf_shrinkage(residuals, assume_centered=True), 1e-6)
        ridge = shrinkage * (np.square(residuals).mean() or 1)
        _, singular, axes = np.linalg.svd(residuals, full_matrices=False)
        variances = (1 - shrinkage) * singular**2 / len(inputs)
        weight = (means.T - axes.T @ ((variances / (variances + ridge))[:, None] * (axes @ means.T))) / ridge
        bias = np.log(np.bincount(labels, weights)) - np.sum(means.T * weight, axis=0) / 2
        self.form_ = Sequential([Dense([Layer(weight, bias)]), Softmax()])
