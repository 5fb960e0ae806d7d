"""A whole model: prepare, select, reduce, predict, with its hyperparameters tuned on inner folds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from radloom.errors import DivergenceError, InputError
from radloom.inference.preparation import Blocks, Imputation, Scaling
from radloom.inference.steps import Sequential, Transform
from radloom.models.autoencoder import BlockAutoencoder
from radloom.models.base import (
    AnyClassifier,
    Classifier,
    Fitting,
    Predictor,
    Seed,
    Steps,
    TrainingSet,
    check_blocks,
    fitting,
    frozen_form,
    generator,
    together,
)
from radloom.models.calibration import Calibrated, held_out_scores
from radloom.models.codes import LatentSize
from radloom.models.docstrings import with_shared_options
from radloom.models.feature_steps import FeatureSteps
from radloom.models.folds import inner_folds
from radloom.models.mlp import MLPClassifier
from radloom.models.option_checks import check_options
from radloom.models.regressor import Regressor
from radloom.models.ridge import RidgeRegressor
from radloom.models.selection import Selection
from radloom.models.tuning import DIVERGED, Trial, Tuning, best_options
from radloom.models.weights import fit_preparation
from radloom.options import Count, Device, Proportion


class Chain(Predictor):
    """What `ChainClassifier` and `ChainRegressor` share. The former documents the options."""

    def __init__(
        self,
        predictor: Predictor | None = None,
        *,
        blocks: Blocks | None = None,
        selection: Selection | None = None,
        reducer: BlockAutoencoder | None = None,
        latent_size: Count | Literal["threshold"] = 50,
        error_threshold: Proportion = 0.2,
        curve_sizes: Sequence[Count] = (),
        tuning: Tuning | None = None,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
        device: Device = "auto",
        random_state: Seed = 0,
    ):
        self.predictor = predictor
        self.blocks = blocks
        self.selection = selection
        self.reducer = reducer
        self.latent_size = latent_size
        self.error_threshold = error_threshold
        self.curve_sizes = curve_sizes
        self.tuning = tuning
        self.scaling = scaling
        self.imputation = imputation
        self.device = device
        self.random_state = random_state

    def predict_outputs(self, X: ArrayLike) -> np.ndarray:
        """[row, output]: what the last step gives for the rows of `X`."""
        inputs = self.predictor_inputs(X)
        return self._outputs(self.predictor_, inputs)

    def frozen(self) -> Transform:
        """The fitted chain as plain arrays, which is the form that a bundle stores."""
        return Sequential([self.feature_steps_.frozen(self.latent_size_), frozen_form(self.predictor_)])

    def predictor_inputs(self, X: ArrayLike) -> np.ndarray:
        """What `predictor_` is given for the rows of `X`: the selected columns, or their codes."""
        X = self._checked(X)
        return self.feature_steps_.transform(X, self.latent_size_)

    def curve_outputs(self, X: ArrayLike) -> dict[int, np.ndarray]:
        """For each of `curve_sizes`, the outputs that its last step gives the rows of `X`."""
        X = self._checked(X)
        return {
            size: self._outputs(fitted, self.feature_steps_.transform(X, size)) for size, fitted in self.curve_.items()
        }

    def _fit(self, data: TrainingSet) -> Fitting:
        """Like the methods that it calls, a generator: each `yield from` waits while networks train (see `Steps`)."""
        X, y = self._labelled(data)
        self._check_parts(X.shape[1])
        preparation = data.preparation or fit_preparation(X, data.weights, self.scaling, self.imputation, self.blocks)
        data = data._replace(X=X, y=y, preparation=preparation)
        self.feature_steps_ = yield from self._fit_feature_steps(data)
        self.latent_size_, self.threshold_missed_ = self._untuned_size(self.feature_steps_, X)

        self.trials_: list[Trial] = []
        self.chosen_: dict[str, Any] = {}
        if self.tuning is not None:
            trials = yield from self._tune(data, self.tuning)
            self.chosen_ = best_options(trials, list(self.tuning.space))
            key = f"inner_{self._target(y).metric}"
            self.trials_ = [_renamed(trial, "inner_score", key) for trial in trials]
            encoding = self.feature_steps_.encoding
            if encoding and "latent_size" in self.chosen_:  # a code is no longer than its block
                self.chosen_["latent_size"] = min(self.chosen_["latent_size"], encoding.largest_size)
            self.latent_size_ = self.chosen_.get("latent_size", self.latent_size_)

        of_curve = [self.feature_steps_.training_set(data, size) for size in self.curve_sizes]
        works = [self._fit_last_step(data), *(self._fit_predictor(self.chosen_, each) for each in of_curve)]
        self.predictor_, *curve = yield from together(works)
        self.curve_ = dict(zip(self.curve_sizes, curve, strict=True))

    def _fit_last_step(self, data: TrainingSet) -> Steps[Predictor]:
        """The last step's own inner folds would flatter a selection that read the outcome, so the chain repeats it."""
        template, training_set = self._template(), self.feature_steps_.training_set(data, self.latent_size_)
        selects_by_outcome = self.selection is not None and self.selection.reads_labels
        if not (selects_by_outcome and isinstance(template, Calibrated) and template.calibrate):
            return (yield from self._fit_predictor(self.chosen_, training_set))

        def fit_scorer(rows: np.ndarray) -> Steps[Transform]:
            part = data.rows(rows)
            steps = yield from self._fit_feature_steps(part)
            size = self.chosen_.get("latent_size") or self._untuned_size(steps, np.asarray(part.X))[0]
            inner = yield from self._fit_uncalibrated(self.chosen_, steps.training_set(part, size))
            return Sequential([steps.frozen(size), inner.preparation_, cast(Calibrated, inner).scorer_])

        held_out = yield from held_out_scores(fit_scorer, data, self._target(np.asarray(data.y)))
        predictor = cast(Calibrated, (yield from self._fit_uncalibrated(self.chosen_, training_set)))
        predictor._calibrate(predictor._rows(training_set), held_out)
        return predictor

    def _check_parts(self, columns: int) -> None:
        """Check the options of every part before any work starts, even of a part that will not be fitted."""
        predictor = self._template()
        check_blocks(self.blocks, columns)
        check_options(predictor)
        check_options(self.reducer)
        if self.tuning is not None:
            owner_of_option = dict.fromkeys(predictor.get_params(), predictor) | {"latent_size": self}
            self.tuning.check_space(owner_of_option)

    def _fit_feature_steps(self, data: TrainingSet) -> Steps[FeatureSteps]:
        steps = yield from FeatureSteps.fit(
            data, self._target(np.asarray(data.y)), self.blocks, self.selection, self.reducer
        )
        scales_by_itself = isinstance(self._template(), Predictor)
        return replace(steps, prepares=not scales_by_itself)

    def _tune(self, data: TrainingSet, tuning: Tuning) -> Steps[list[Trial]]:
        """The inner loop of nested cross-validation. A trial's score is its metric on the inner folds."""
        target = self._target(np.asarray(data.y))
        folds = inner_folds(data, tuning.inner_folds, generator(self.random_state), target)
        if len(folds) < 2:
            raise InputError("There are too few training patients of a class, or events, for inner folds. Remove tune.")
        training = [data.rows(rows) for rows, _ in folds]
        validation = [data.rows(rows) for _, rows in folds]

        # Steps that do not read the outcome serve all inner folds. A selection that reads it is fitted in each.
        fold_steps = [self.feature_steps_] * len(folds)
        untuned_sizes = [self.latent_size_] * len(folds)
        if self.selection is not None and self.selection.reads_labels:
            fold_steps = yield from together([self._fit_feature_steps(part) for part in training])
            for fold, steps in enumerate(fold_steps):
                untuned_sizes[fold], _ = self._untuned_size(steps, np.asarray(training[fold].X))

        @lru_cache(tuning.batch * len(folds))
        def inputs(fold: int, tuned_size: int | None) -> tuple[TrainingSet, np.ndarray]:
            """The last step's training set and validation inputs in one inner fold."""
            steps = fold_steps[fold]
            size = tuned_size or untuned_sizes[fold]
            return steps.training_set(training[fold], size), steps.transform(np.asarray(validation[fold].X), size)

        def score(options: dict[str, Any], fold: int) -> Steps[float]:
            training_set, X_validation = inputs(fold, options.get("latent_size"))
            predictor = yield from self._fit_uncalibrated(options, training_set)  # the ranking is the same
            try:
                outputs = self._outputs(predictor, X_validation)
            except DivergenceError:
                return DIVERGED
            return target.rows(folds[fold][1]).score(outputs)

        untuned = self._template().get_params() | {"latent_size": self.latent_size}
        return (yield from tuning.search(score, len(folds), untuned))

    def _fit_predictor(self, options: dict[str, Any], data: TrainingSet) -> Steps[Predictor]:
        of_predictor = {name: value for name, value in options.items() if name != "latent_size"}
        predictor = clone(self._template()).set_params(**of_predictor)
        yield from fitting(predictor, data)
        return predictor

    def _fit_uncalibrated(self, options: dict[str, Any], data: TrainingSet) -> Steps[Predictor]:
        plain = {"calibrate": False} if isinstance(self._template(), Calibrated) else {}
        return self._fit_predictor(options | plain, data)

    def _template(self) -> Predictor:
        """The last step, of which each fit takes a clone."""
        raise NotImplementedError

    def _outputs(self, fitted: Any, inputs: np.ndarray) -> np.ndarray:
        return fitted.predict_outputs(inputs)

    def _untuned_size(self, steps: FeatureSteps, X: np.ndarray) -> tuple[LatentSize, list[str]]:
        """The latent size before tuning, and the blocks in which no size met `error_threshold`."""
        if self.latent_size != "threshold":
            return self.latent_size, []
        if not steps.encoding:
            return 0, []
        return steps.sizes_under(self.error_threshold, X)


def _renamed(trial: Trial, old: str, new: str) -> Trial:
    return {new if key == old else key: value for key, value in trial.items()}


class ChainRegressor(Chain, Regressor):
    """A chain for a number or for survival. Its last step, `predictor`, is one of radloom's regressors."""

    def _fit(self, data: TrainingSet) -> Fitting:
        yield from super()._fit(data)
        # After a selection that read the outcome, the last step's held-out scores are still less biased than its fit.
        self.held_out_scores_ = cast(Regressor, self.predictor_).held_out_scores_

    def _template(self) -> Predictor:
        return self.predictor or RidgeRegressor()


@with_shared_options
class ChainClassifier(Chain, Classifier):
    """Scales and imputes, selects features, reduces them and classifies, and can tune the classifier on inner folds.

    Parameters
    ----------
    classifier : classifier or None, default=None
        The last step is a clone of it. It may be one of radloom's classifiers, or any scikit-learn classifier with
        `predict_proba`. Its inputs are scaled and imputed by the chain's options. With None, it is an `MLPClassifier`.
    blocks : dict or None, default=None
        Maps the name of each block to its column numbers. Each block is reduced on its own, and gets an indicator of
        missing values. With None, all columns form one block.
    selection : Selection or None, default=None
        The feature selection. If it reads the outcome, it is repeated in each inner fold. None keeps all features.
    reducer : BlockAutoencoder or None, default=None
        It encodes the selected features. Its own `latent_size` is the largest that the chain can use. With None, the
        classifier gets the features themselves.
    latent_size : int or "threshold", default=50
        The length of each block's code. "threshold" takes each block's smallest size whose reconstruction error is
        below `error_threshold`. To choose it by the inner AUC, put `latent_size` into the space of `tuning`.
    error_threshold : float, default=0.2
        The share of a block's variance that its code may lose, if `latent_size` is "threshold".
    curve_sizes : list of int, default=()
        One more classifier is fitted for each of these latent sizes, only for `curve_outputs`.
    tuning : Tuning or None, default=None
        The search for the classifier's options. With None, they are used as given.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in the order of the columns of `predict_proba`.
    classifier_ : classifier
        The fitted last step.
    latent_size_ : int or dict
        The latent size in use. Under "threshold" there is one for each block.
    chosen_ : dict
        The options that tuning chose.
    trials_ : list of dict
        The options, the inner AUC and the state of each trial.
    """

    def __init__(
        self,
        classifier: AnyClassifier | None = None,
        *,
        blocks: Blocks | None = None,
        selection: Selection | None = None,
        reducer: BlockAutoencoder | None = None,
        latent_size: Count | Literal["threshold"] = 50,
        error_threshold: Proportion = 0.2,
        curve_sizes: Sequence[Count] = (),
        tuning: Tuning | None = None,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
        device: Device = "auto",
        random_state: Seed = 0,
    ):
        self.classifier = classifier
        self.blocks = blocks
        self.selection = selection
        self.reducer = reducer
        self.latent_size = latent_size
        self.error_threshold = error_threshold
        self.curve_sizes = curve_sizes
        self.tuning = tuning
        self.scaling = scaling
        self.imputation = imputation
        self.device = device
        self.random_state = random_state

    @property
    def classifier_(self) -> Predictor:
        return self.predictor_

    def _template(self) -> Predictor:
        return MLPClassifier(random_state=self.random_state) if self.classifier is None else self.classifier

    def _outputs(self, fitted: Any, inputs: np.ndarray) -> np.ndarray:
        return fitted.predict_proba(inputs)  # it may be of another library
