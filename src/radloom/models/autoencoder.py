"""One autoencoder per block of features, as in Biggs et al. 2023: d, d/2, k, d/2, d.

By default the code is ordered. Each training row keeps only a random prefix of it (nested dropout), so the first k
values are a good code of size k for every k, and one network serves all latent sizes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from radloom.inference.dense import Layer
from radloom.inference.preparation import Blocks, Imputation, Preparation, Scaling
from radloom.models.base import Dataset, Estimator, Fitting, generator, hold_out, patients_of
from radloom.models.codes import DECODER, ENCODER, BlockCoder, Encoding
from radloom.models.network import Array, Batch, Optimiser, Task, Trained, random_layers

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
        chances = stack.xp.asarray(_chance_of_being_dropped(self.size) * self.ordered, device=batch.draws.device)
        kept = batch.draws >= chances
        return stack.forward(stack.forward(batch.inputs, ENCODER) * kept, DECODER) - batch.targets, kept


@cache
def _chance_of_being_dropped(size: int) -> np.ndarray:
    """For each value of the code, when a prefix of length k is drawn with weight 1 / sqrt(k)."""
    weights = 1 / np.sqrt(np.arange(1, size + 1))
    return ((np.cumsum(weights) - weights) / weights.sum()).astype(np.float32)


class BlockAutoencoder(TransformerMixin, Estimator):
    """Encodes each block of columns to `latent_size` values, and appends how much of each block was missing.

    `blocks` maps names to column numbers; by default all columns are one block. With `separate_sizes`, each of
    those sizes gets a plain network of its own in place of the ordered one.

    Imputed cells stay out of the reconstruction loss. The stop is judged on `validation_fraction` of the training
    patients. From a `start` at the principal components the network only has to learn a correction, and keeps none
    that is no better; with no `epochs` it is PCA.
    """

    def __init__(
        self,
        *,
        blocks: Blocks | None = None,
        latent_size: int = 15,
        separate_sizes: Sequence[int] | None = None,
        start: Literal["pca", "random"] = "pca",
        batch_size: int = 32,
        learning_rate: float = 1e-3,
        epochs: int = 250,
        validation_fraction: float = 0.15,
        patience: int = 10,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
        device: str = "auto",
        random_state: int | None = 0,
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
        X = self._checked(X)
        return self.encoding_.encoder(self.preparation_, self.latent_size).transform(X)

    def reconstruction_errors(self, X: ArrayLike) -> Mapping[str, Mapping[int, float]]:
        """Block -> latent size -> the share of the variance of `X` that is lost."""
        X = self._checked(X)
        return self.encoding_.errors(X, self.preparation_)

    def _fit(self, data: Dataset) -> Fitting:
        X = self._checked(data.X, fitting=True)
        blocks = {name: np.asarray(columns) for name, columns in (self.blocks or {"all": range(X.shape[1])}).items()}
        self.preparation_ = data.preparation or Preparation.fit(X, self.scaling, self.imputation, self.blocks)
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
