"""The model that needs no tuning: kernel ridge regressions on softly selected features, calibrated."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from radloom.models.base import Classifier, ClassWeight, Dataset, generator, patients_of
from radloom.models.network import Task
from radloom.models.preparation import Imputation, Scaling

_FOLDS = 5


class AutoClassifier(Classifier):
    """The mean of a linear and a Gaussian kernel ridge regression, calibrated on held-out patients."""

    def __init__(
        self,
        *,
        class_weight: ClassWeight = None,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
        random_state: int | None = 0,
    ):
        self.class_weight = class_weight
        self.scaling = scaling
        self.imputation = imputation
        self.random_state = random_state

    def _plan(self, data: Dataset) -> list[Task]:
        inputs, labels, weights = self._prepare(data)
        self.inputs_, self.targets_ = inputs.astype(np.float64), np.eye(len(self.classes_))[labels]
        patients = np.unique(patients_of(data, len(inputs)), return_inverse=True)[1]
        folds = generator(self.random_state).permutation(patients.max() + 1)[patients] % _FOLDS
        scores = np.zeros_like(self.targets_)
        for fold in range(folds.max() + 1 if folds.any() else 0):
            held = folds == fold
            scores[held] = _scores(self.inputs_[~held], self.targets_[~held], self.inputs_[held])
        prior = np.log(self.targets_.mean(axis=0))

        def loss(log_slope: float) -> float:
            likelihood = log_softmax(prior + np.exp(log_slope) * scores, axis=1) * self.targets_
            return (log_slope - 0.5) ** 2 - (likelihood.sum(axis=1) / np.bincount(patients)[patients]).sum()

        self.slope_ = np.exp(minimize_scalar(loss, bounds=(-5, 5)).x)
        self.intercepts_ = np.log(weights @ self.targets_ + 1e-12)
        return []

    def _probabilities(self, prepared: np.ndarray) -> np.ndarray:
        return softmax(self.intercepts_ + self.slope_ * _scores(self.inputs_, self.targets_, prepared), axis=1)


def _scores(inputs: np.ndarray, targets: np.ndarray, new: np.ndarray) -> np.ndarray:
    centre = inputs.mean(axis=0)
    inputs, new, counts = inputs - centre, new - centre, np.maximum(targets.sum(axis=0), 1)
    between = (1 / counts) @ (targets.T @ inputs) ** 2
    relevance = between / ((inputs**2).sum(axis=0) - 0.99 * between + 1e-12)
    relevance /= relevance @ inputs.var(axis=0) + 1e-12
    a, b = (x * np.sqrt(relevance / ((x**2) @ relevance + 0.25)[:, None]) for x in (inputs, new))

    def kernel(x: np.ndarray) -> np.ndarray:
        products = x @ a.T
        return products + np.exp(2 * products - (x**2).sum(axis=1)[:, None] - (a**2).sum(axis=1))

    return kernel(b) @ np.linalg.solve(kernel(a) + 2 * np.eye(len(a)), targets - targets.mean(axis=0))
