"""A random forest."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from radloom.inference.dense import Dense, Layer
from radloom.inference.preparation import Imputation, Scaling
from radloom.inference.steps import Logarithm, Sequential, Transform
from radloom.inference.trees import Trees
from radloom.models.base import ClassWeight, Seed
from radloom.models.calibration import CalibratedClassifier, Rows
from radloom.models.docstrings import with_shared_options
from radloom.options import Count

_INNER_TREES = 100
_EXTRA_VOTES = 0.02  # for each class, so that one without a vote has a finite score


@with_shared_options
class ForestClassifier(CalibratedClassifier):
    """A random forest, whose splits each consider the square root of the number of features.

    Parameters
    ----------
    trees : int, default=500
        The number of trees.
    min_leaf : int, default=1
        The smallest number of training rows in a leaf. Raise it for smoother probabilities.
    """

    def __init__(
        self,
        *,
        trees: Count = 500,
        min_leaf: Count = 1,
        calibrate: bool = True,
        class_weight: ClassWeight = None,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
        random_state: Seed = 0,
    ):
        self.trees = trees
        self.min_leaf = min_leaf
        self.calibrate = calibrate
        self.class_weight = class_weight
        self.scaling = scaling
        self.imputation = imputation
        self.random_state = random_state

    def _fit_scorer(self, rows: Rows) -> Transform:
        self.votes_ = _grow(rows, self.trees, self.min_leaf, self.random_state)
        classes = rows.target.outputs
        return Sequential([self.votes_, Dense([Layer(np.eye(classes), np.full(classes, _EXTRA_VOTES))]), Logarithm()])

    def _for_inner_folds(self) -> Self:
        return super()._for_inner_folds().set_params(trees=min(self.trees, _INNER_TREES))

    def _uncalibrated(self) -> Transform:
        return self.votes_


def _grow(rows: Rows, count: int, min_leaf: int, seed: Seed) -> Trees:
    """The trees of scikit-learn's forest, which takes longer to clone and check a small tree than to grow it."""
    inputs, size, trees = rows.inputs.astype(np.float32), len(rows.inputs), []
    state = np.random.RandomState()
    grower = DecisionTreeClassifier(min_samples_leaf=min_leaf, max_features="sqrt", random_state=state)
    with config_context(skip_parameter_validation=True):
        for own_seed in check_random_state(seed).randint(np.iinfo(np.int32).max, size=count):
            state.seed(own_seed)
            drawn = np.bincount(state.choice(size, size, p=rows.weights / rows.weights.sum()), minlength=size)
            state.seed(own_seed)
            trees.append(grower.fit(inputs, rows.target.y, drawn, check_input=False).tree_)
    return _joined(trees)


def _joined(trees: Sequence[Any]) -> Trees:
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    features, thresholds, left, right, values = (
        np.concatenate([getattr(tree, part) for tree in trees])
        for part in ("feature", "threshold", "children_left", "children_right", "value")
    )
    nodes, leaf = np.arange(len(left))[:, None], left[:, None] < 0
    children = np.where(leaf, nodes, np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None])
    values = np.where(leaf, values.reshape(len(values), -1), 0)
    return Trees(roots, np.maximum(features, 0).astype(np.int32), thresholds, children.astype(np.int32), values)
