"""One autoencoder per block of features, as in Biggs et al. 2023: d, d/2, k, d/2, d.

The code is ordered. Each training row keeps only a random prefix of it (nested dropout), so the first k values
are a good code of size k for every k, and one network serves all latent sizes.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from radloom.models.base import Dataset, Estimator, generator, hold_out, patients_of
from radloom.models.network import Batch, Layer, Optimiser, Task, Trained, forward, random_layers
from radloom.models.preparation import Blocks, Imputation, Preparation, Scaling

if TYPE_CHECKING:
    from torch import Tensor

    from radloom.models.stack import LearningStack, Stack

_ENCODER, _DECODER = range(2), range(2, 4)
_MAX_HIDDEN = 512  # d/2 for a block of 20,000 columns would be 400 million weights


@dataclass(frozen=True)
class OrderedReconstruction:
    size: int

    def loss(self, stack: Stack, batch: Batch) -> Tensor:
        return (self._residuals(stack, batch)[0].square() * batch.weights).sum((1, 2))

    def backpropagate(self, stack: LearningStack, batch: Batch) -> None:
        residuals, kept = self._residuals(stack, batch)
        at_code = stack.backward(residuals.mul_(batch.weights).mul_(2), _DECODER)
        stack.backward(at_code.mul_(kept), _ENCODER)

    def _residuals(self, stack: Stack, batch: Batch) -> tuple[Tensor, Tensor]:
        kept = batch.draws >= batch.draws.new_tensor(_chance_of_being_dropped(self.size))
        code = stack.forward(batch.inputs, _ENCODER).mul_(kept)
        return stack.forward(code, _DECODER).sub_(batch.targets), kept


@cache
def _chance_of_being_dropped(size: int) -> np.ndarray:
    """For each value of the code, when a prefix of length k is drawn with weight 1 / sqrt(k)."""
    weights = 1 / np.sqrt(np.arange(1, size + 1))
    return (np.cumsum(weights) - weights) / weights.sum()


class BlockAutoencoder(TransformerMixin, Estimator):
    """Encodes each block of columns to `latent_size` values, and appends how much of each block was missing.

    `blocks` maps names to column numbers; by default all columns are one block. Imputed cells stay out of the
    reconstruction loss. The stop is judged on `validation_fraction` of the training patients. From a `start`
    at the principal components, the network only has to learn a correction, and keeps none that is no better.
    """

    def __init__(
        self,
        *,
        blocks: Blocks | None = None,
        latent_size: int = 15,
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
        return encode(X, self.preparation_, self.blocks_, self.encoders_, self.latent_size)

    def reconstruction_errors(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """For each block, the mean squared error on its observed, scaled cells at latent sizes 1, 2, ..."""
        X = self._checked(X)
        scaled, errors = self.preparation_.scaled(X), {}
        for name, columns in self.blocks_.items():
            values, observed = scaled[:, columns], ~np.isnan(X[:, columns])
            code, (first, last) = forward(self.encoders_[name], values), self.decoders_[name]
            hidden, squares = np.tile(first.bias, (len(X), 1)), []
            for value, weights in zip(code.T.astype(np.float32), first.weight, strict=True):
                hidden += np.outer(value, weights)
                residuals = (np.maximum(hidden, 0) @ last.weight + last.bias - values) * observed
                squares.append(np.vdot(residuals, residuals))
            errors[name] = np.array(squares) / (observed.sum() or np.nan)
        return errors

    def _plan(self, data: Dataset) -> list[Task]:
        X = self._checked(data.X, fitting=True)
        self.blocks_ = {name: list(columns) for name, columns in (self.blocks or {"all": range(X.shape[1])}).items()}
        self.preparation_ = data.preparation or Preparation.fit(X, self.scaling, self.imputation, self.blocks_)
        scaled, patients = self.preparation_.scaled(X), patients_of(data, len(X))
        rng = generator(self.random_state)
        self.held_out_ = hold_out(patients, np.zeros(len(X)), self.validation_fraction, rng)
        return [self._task(scaled[:, columns], ~np.isnan(X[:, columns]), rng) for columns in self.blocks_.values()]

    def _task(self, values: np.ndarray, observed: np.ndarray, rng: np.random.Generator) -> Task:
        width = values.shape[1]
        size = min(self.latent_size, width)
        hidden = max(min(width // 2, _MAX_HIDDEN), 2 * size if self.start == "pca" else size)
        layers = random_layers([width, hidden, size, hidden, width], rng)
        if self.start == "pca":
            _start_at_pca(layers, np.delete(values, self.held_out_, axis=0))
        return Task(
            layers=layers,
            objective=OrderedReconstruction(size),
            optimiser=Optimiser("adam", self.learning_rate, 0.0, self.batch_size),
            inputs=values,
            targets=values,
            weights=observed / np.float32(width),
            epochs=self.epochs,
            seed=int(rng.integers(2**31)),
            held_out=self.held_out_,
            patience=self.patience,
        )

    def _adopt(self, trained: Iterator[Trained]) -> None:
        results = {name: next(trained) for name in self.blocks_}
        self.encoders_ = {name: result.layers[:2] for name, result in results.items()}
        self.decoders_ = {name: result.layers[2:] for name, result in results.items()}
        self.validation_losses_ = {name: result.held_out_losses for name, result in results.items()}


def _start_at_pca(layers: list[Layer], values: np.ndarray) -> None:
    """Make the network compute the principal components, as relu(z) - relu(-z). Its other units start silent."""
    into, to_code, from_code, out = layers
    size, mean = len(to_code.bias), values.mean(axis=0)
    axes = principal_axes(values - mean, size)
    both_signs = np.hstack([np.eye(size), -np.eye(size)])
    to_code.weight[:] = out.weight[:] = 0
    into.weight[:, : 2 * size], into.bias[: 2 * size] = axes @ both_signs, -mean @ axes @ both_signs
    to_code.weight[: 2 * size], from_code.weight[:, : 2 * size] = both_signs.T, both_signs
    out.weight[: 2 * size], out.bias[:] = (axes @ both_signs).T, mean


def principal_axes(centred: np.ndarray, count: int) -> np.ndarray:
    """[column, axis], by falling variance; zero where the data have no more. From the smaller Gram matrix."""
    centred = centred.astype(np.float64)
    wide = len(centred) < centred.shape[1]
    variances, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1][:count]
    axes = np.zeros((centred.shape[1], count))
    axes[:, : len(kept)] = centred.T @ vectors[:, kept] / np.sqrt(variances[kept]) if wide else vectors[:, kept]
    return axes


def encode(
    X: np.ndarray, preparation: Preparation, blocks: Blocks, encoders: Mapping[str, Sequence[Layer]], size: int
) -> np.ndarray:
    """The first `size` values of each block's code, side by side, and then the indicators of missing blocks."""
    scaled = preparation.scaled(X)
    codes = [forward(encoders[name], scaled[:, columns])[:, :size] for name, columns in blocks.items()]
    return np.hstack([*codes, preparation.indicators(X)])
