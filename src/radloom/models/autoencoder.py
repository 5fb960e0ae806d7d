"""One autoencoder per block of features, as in Biggs et al. 2023: d, d/2, k, d/2, d.

By default the code is ordered. Each training row keeps only a random prefix of it (nested dropout), so the first k
values are a good code of size k for every k, and one network serves all latent sizes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from radloom.errors import InputError
from radloom.inference.dense import Layer
from radloom.inference.preparation import Blocks, Imputation, Preparation, Scaling
from radloom.models.base import Estimator, Fitting, Seed, TrainingSet, check_blocks, generator, patients_of
from radloom.models.codes import DECODER, ENCODER, BlockCoder, Encoding
from radloom.models.docstrings import with_shared_options
from radloom.models.folds import hold_out
from radloom.models.network import Batch, Task, Trained, random_layers
from radloom.models.optimiser import Array, Optimiser
from radloom.options import Count, Device, Positive, Range, Start, ValidationFraction

if TYPE_CHECKING:
    from radloom.models.stack import LearningStack, Stack

_MAX_HIDDEN = 512  # d/2 for a block of 20,000 columns would be 400 million weights


@dataclass(frozen=True)
class Reconstruction:
    size: int
    ordered: bool

    def loss(self, stack: Stack, batch: Batch) -> Array:
        return (self._residuals(stack, batch)[0] ** 2 * batch.weights).sum((1, 2))

    def backpropagate(self, stack: LearningStack, batch: Batch) -> None:
        residuals, kept = self._residuals(stack, batch)
        at_code = stack.backward(2 * residuals * batch.weights, DECODER)
        stack.backward(at_code * kept, ENCODER)

    def _residuals(self, stack: Stack, batch: Batch) -> tuple[Array, Array]:
        kept = batch.draws >= stack.constant(_chance_of_being_dropped, self.size, self.ordered)
        return stack.forward(stack.forward(batch.inputs, ENCODER) * kept, DECODER) - batch.targets, kept


def _chance_of_being_dropped(size: int, ordered: bool) -> np.ndarray:
    """For each value of the code, when a prefix of length k is drawn with weight 1 / sqrt(k)."""
    weights = 1 / np.sqrt(np.arange(1, size + 1))
    return ((np.cumsum(weights) - weights) / weights.sum() * ordered).astype(np.float32)


@with_shared_options
class BlockAutoencoder(TransformerMixin, Estimator):
    """Encodes each block of columns to `latent_size` values, and appends how much of each block was missing.

    Imputed cells stay out of the reconstruction loss. `set_output(transform="pandas")` gives the codes as a DataFrame.

    Parameters
    ----------
    blocks : dict or None, default=None
        Maps the name of each block to its column numbers. Each block gets an autoencoder of its own. With None, all
        columns form one block, named "all".
    latent_size : int, default=50
        The length of each block's code. A block with fewer columns gets one value for each column.
    separate_sizes : list of int or None, default=None
        Trains one plain autoencoder for each of these latent sizes. With None, one autoencoder with an ordered code
        serves all sizes up to `latent_size`.
    start : {"pca", "random"}, default="pca"
        The initial weights. From the principal components the network only has to learn a correction, and keeps none
        that is no better on the held-out patients.
    batch_size : int, default=32
        The number of rows in each training step.
    epochs : int, default=250
        The largest number of passes over the training rows. With 0 and `start="pca"`, the result is PCA.

    Attributes
    ----------
    incomplete_blocks_ : list of str
        The blocks that had missing values in training. Each adds one column to the output.
    """

    def __init__(
        self,
        *,
        blocks: Blocks | None = None,
        latent_size: Count = 50,
        separate_sizes: Sequence[Count] | None = None,
        start: Start = "pca",
        batch_size: Count = 32,
        learning_rate: Positive = 1e-3,
        epochs: Annotated[int, Range(ge=0)] = 250,
        validation_fraction: ValidationFraction = 0.15,
        patience: Count = 10,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
        device: Device = "auto",
        random_state: Seed = 0,
    ):
        self.blocks = blocks
        self.latent_size = latent_size
        self.separate_sizes = separate_sizes
        self.start = start
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.scaling = scaling
        self.imputation = imputation
        self.device = device
        self.random_state = random_state

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The codes of all blocks side by side, and then the missing share of each block that had missing values."""
        X = self._checked(X)
        return self.encoding_.encoder(self.preparation_, self.latent_size).transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The names of the columns of `transform`: `<block>_1`, `<block>_2` and so on, then `<block>_missing`.

        `input_features`, if given, must be the names of the columns that `fit` saw.
        """
        check_is_fitted(self)
        if input_features is not None:
            self._check_names(np.asarray(input_features, object))
        codes, indicators = [], []
        for name, coder in self.encoding_.coders.items():
            size = min(self.latent_size, max(coder.networks))
            codes += [f"{name}_{number}" for number in range(1, size + 1)]
            if name in self.incomplete_blocks_:
                indicators.append(f"{name}_missing")
        return np.array(codes + indicators, object)

    def _check_names(self, names: np.ndarray) -> None:
        if not np.array_equal(names, getattr(self, "feature_names_in_", names)):
            raise InputError("input_features is not equal to feature_names_in_.")
        if len(names) != self.n_features_in_:
            raise InputError(f"input_features should have length equal to n_features_in_, {self.n_features_in_}.")

    def reconstruction_errors(self, X: ArrayLike) -> Mapping[str, Mapping[int, float]]:
        """Block -> latent size -> the share of the variance of `X` that is lost."""
        X = self._checked(X)
        return self.encoding_.errors(X, self.preparation_)

    def _fit(self, data: TrainingSet) -> Fitting:
        X = self._checked(data.X, fitting=True)
        check_blocks(self.blocks, X.shape[1])
        blocks = {name: np.asarray(columns) for name, columns in (self.blocks or {"all": range(X.shape[1])}).items()}
        self.preparation_ = data.preparation or Preparation.fit(X, self.scaling, self.imputation, self.blocks)
        has_missing = np.isnan(X).any(axis=0)
        self.incomplete_blocks_ = [name for name, columns in blocks.items() if has_missing[columns].any()]
        scaled, rng = self.preparation_.scaled(X), generator(self.random_state)
        held_out = hold_out(patients_of(data, len(X)), np.zeros(len(X)), self.validation_fraction, rng)
        tasks = {
            (name, size): self._task(scaled[:, columns], ~np.isnan(X[:, columns]), size, held_out, rng)
            for name, columns in blocks.items()
            for size in sorted({min(size, len(columns)) for size in self.separate_sizes or [self.latent_size]})
        }
        trained = (yield list(tasks.values())) if self.epochs else [Trained(t.layers, []) for t in tasks.values()]
        coders = {name: BlockCoder(columns, {}, not self.separate_sizes) for name, columns in blocks.items()}
        for (name, size), result in zip(tasks, trained, strict=True):
            coders[name].networks[size] = result
        self.encoding_ = Encoding(coders, held_out)

    def _task(
        self, values: np.ndarray, observed: np.ndarray, size: int, held_out: np.ndarray, rng: np.random.Generator
    ) -> Task:
        width = values.shape[1]
        hidden = max(min(width // 2, _MAX_HIDDEN) if self.epochs else 0, 2 * size if self.start == "pca" else size)
        layers = random_layers([width, hidden, size, hidden, width], rng)
        if self.start == "pca":
            _start_at_pca(layers, np.delete(values, held_out, axis=0))
        return Task(
            layers=layers,
            objective=Reconstruction(size, ordered=not self.separate_sizes),
            optimiser=Optimiser("adam", self.learning_rate, 0.0, self.batch_size),
            inputs=values,
            targets=values,
            weights=observed / np.float32(width),
            epochs=self.epochs,
            seed=int(rng.integers(2**31)),
            held_out=held_out,
            patience=self.patience,
        )


def _start_at_pca(layers: list[Layer], values: np.ndarray) -> None:
    """Make the network compute the principal components, as relu(z) - relu(-z). Its other units start silent."""
    into, to_code, from_code, out = layers
    size, mean = len(to_code.bias), values.mean(axis=0)
    axes = _principal_axes(values - mean, size)
    both_signs = np.hstack([np.eye(size), -np.eye(size)])
    to_code.weight[:] = out.weight[:] = 0
    into.weight[:, : 2 * size], into.bias[: 2 * size] = axes @ both_signs, -mean @ axes @ both_signs
    to_code.weight[: 2 * size], from_code.weight[:, : 2 * size] = both_signs.T, both_signs
    out.weight[: 2 * size], out.bias[:] = (axes @ both_signs).T, mean


def _principal_axes(centred: np.ndarray, count: int) -> np.ndarray:
    """[column, axis], by falling variance; zero where the data have no more. From the smaller Gram matrix."""
    centred = centred.astype(np.float64)
    wide = len(centred) < centred.shape[1]
    variances, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1][:count]
    axes = np.zeros((centred.shape[1], count))
    axes[:, : len(kept)] = centred.T @ vectors[:, kept] / np.sqrt(variances[kept]) if wide else vectors[:, kept]
    return axes
