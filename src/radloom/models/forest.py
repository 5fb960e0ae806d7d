"""A random forest."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from radloom.models.base import Classifier, ClassWeight, Dataset
from radloom.models.preparation import Imputation, Scaling


class ForestClassifier(Classifier):
    def __init__(
        self,
        *,
        trees: int = 500,
        min_leaf: int = 1,
        class_weight: ClassWeight = None,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
        random_state: int | None = 0,
    ):
        self.trees = trees
        self.min_leaf = min_leaf
        self.class_weight = class_weight
        self.scaling = scaling
        self.imputation = imputation
        self.random_state = random_state

    def _fit(self, data: Dataset) -> None:
        forest = RandomForestClassifier(self.trees, min_samples_leaf=self.min_leaf, random_state=self.random_state)
        self.forest_ = forest.fit(*self._prepare(data))

    def _probabilities(self, prepared: np.ndarray) -> np.ndarray:
        return self.forest_.predict_proba(prepared)
