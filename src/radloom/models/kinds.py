"""The kinds of model that `params.yaml` can name, and what the rest of radloom needs to know of each."""

from typing import Any, NamedTuple

from radloom.models import mlp, siamese
from radloom.models.auto import AutoClassifier, AutoRegressor
from radloom.models.base import Classifier
from radloom.models.forest import ForestClassifier
from radloom.models.lasso import LassoClassifier, LassoRegressor
from radloom.models.lda import LDAClassifier
from radloom.models.logistic import LogisticClassifier
from radloom.models.mlp import MLPClassifier, MLPRegressor
from radloom.models.regressor import Regressor
from radloom.models.ridge import RidgeRegressor
from radloom.models.siamese import SiameseClassifier
from radloom.models.svm import SVMClassifier

_MOST_KERNEL_ROWS = 20_000  # a kernel matrix grows with their square


class Kind(NamedTuple):
    classifier: type[Classifier]
    description: str  # for a methods section; the model's options and `regression` fill its braces
    regressor: type[Regressor] | None = None  # for a number and for survival
    is_network: bool = False  # it can train on a GPU
    holds_gil: bool = False  # threads would not run side by side, so its splits go to processes
    most_rows: int | None = None
    paper_recipe: dict[str, Any] | None = None  # the options that `recipe: paper` stands for


_MLP = Kind(
    MLPClassifier,
    "a multilayer perceptron (depth {depth}, width {width}, {epochs} epochs)",
    MLPRegressor,
    is_network=True,
    paper_recipe=mlp.PAPER_RECIPE,
)

# `two_stage` is made of two of these.
KINDS = {
    "logistic": Kind(LogisticClassifier, "a logistic regression with a ridge penalty"),
    "ridge": Kind(LogisticClassifier, "a {regression} regression with a ridge penalty", RidgeRegressor),
    "lasso": Kind(LassoClassifier, "a {regression} regression with an L1 penalty (Tibshirani 1996)", LassoRegressor),
    "svm": Kind(SVMClassifier, "a support vector machine with a kernel of type {kernel}", most_rows=_MOST_KERNEL_ROWS),
    "lda": Kind(LDAClassifier, "a linear discriminant analysis with covariance shrinkage"),
    "forest": Kind(ForestClassifier, "a random forest of {trees} trees", holds_gil=True),
    "auto": Kind(
        AutoClassifier,
        "a calibrated ensemble of extra trees and four kernel ridge regressions with soft feature selection, "
        "weighted by their predictions on inner folds",
        AutoRegressor,
        most_rows=_MOST_KERNEL_ROWS,
    ),
    "mlp": _MLP,
    "autoencoder_mlp": _MLP,
    "siamese": Kind(
        SiameseClassifier,
        "a Siamese network (Mahajan et al. 2020) that assigns the class of the most similar training cases",
        is_network=True,
        holds_gil=True,
        paper_recipe=siamese.PAPER_RECIPE,
    ),
}
