"""Linear discriminant analysis with a shrunk covariance, which works with more features than patients."""

import numpy as np
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf_shrinkage

from radloom.models.base import Classifier, ClassWeight, Dataset
from radloom.models.preparation import Imputation, Scaling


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
        self.weight_ = (means.T - axes.T @ ((variances / (variances + ridge))[:, None] * (axes @ means.T))) / ridge
        self.bias_ = np.log(np.bincount(labels, weights)) - np.sum(means.T * self.weight_, axis=0) / 2

    def _probabilities(self, prepared: np.ndarray) -> np.ndarray:
        return softmax(prepared @ self.weight_ + self.bias_, axis=1)
