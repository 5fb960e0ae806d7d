"""Fitted autoencoders, as arrays: their codes and their errors at any latent size."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from radloom.errors import InputError, listing
from radloom.inference.dense import Dense, Layer
from radloom.inference.preparation import Preparation
from radloom.inference.steps import Columns, Sequential, SideBySide, Transform
from radloom.models.network import Trained

ENCODER, DECODER = range(2), range(2, 4)
LatentSize = int | Mapping[str, int]  # one for all blocks, or one for each


@dataclass(frozen=True)
class BlockCoder:
    columns: np.ndarray
    networks: dict[int, Trained]  # by the length of their code: one ordered network, or a plain one for each size
    ordered: bool

    def network(self, size: int) -> Trained:
        size = max(self.networks) if self.ordered else min(size, max(self.networks))
        if size not in self.networks:
            raise InputError(f"The latent size must be one of separate_sizes ({listing(self.networks)}); got {size}.")
        return self.networks[size]

    def encoder(self, size: int) -> Transform:
        first, last = self.network(size).layers[: len(ENCODER)]
        return Sequential([Columns(self.columns), Dense([first, Layer(last.weight[:, :size], last.bias[:size])])])

    def reconstructions(self, scaled: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        for longest, (layers, _) in self.networks.items():
            code, (first, last) = self.encoder(longest).transform(scaled).astype(np.float32), layers[len(ENCODER) :]
            for size in range(1, longest + 1) if self.ordered else [longest]:
                hidden = np.maximum(code[:, :size] @ first.weight[:size] + first.bias, 0)
                yield size, hidden @ last.weight + last.bias


@dataclass(frozen=True)
class Encoding:
    coders: dict[str, BlockCoder]
    held_out: np.ndarray  # the training rows that judged the stop

    @property
    def largest_size(self) -> int:
        return max(max(coder.networks) for coder in self.coders.values())

    def encoder(self, preparation: Preparation, size: LatentSize) -> Transform:
        """Gives the blocks' codes side by side, and then the indicators of missing blocks."""
        sizes = dict.fromkeys(self.coders, size) if isinstance(size, int) else size
        indicators = Columns(len(preparation.centre) + np.arange(len(preparation.indicated)))
        codes = [coder.encoder(sizes[name]) for name, coder in self.coders.items()]
        return Sequential([preparation, SideBySide([*codes, indicators])])

    def errors(self, X: np.ndarray, preparation: Preparation) -> dict[str, dict[int, float]]:
        """Block -> latent size -> squared error on the observed cells, as a share of what their means would leave."""
        scaled, errors = preparation.scaled(X), {}
        for name, coder in self.coders.items():
            values, observed = scaled[:, coder.columns], ~np.isnan(X[:, coder.columns])
            total = float(np.square((values - preparation.mean[coder.columns]) * observed).sum()) or np.nan
            errors[name] = {
                size: float(np.square((rebuilt - values) * observed).sum()) / total
                for size, rebuilt in coder.reconstructions(scaled)
            }
        return errors
