"""The Siamese network's losses. A step encodes each row once and forms all pairs from the codes.

That gives the loss and gradients of feeding every pair through both branches, at a fraction of the cost.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from radloom.models.network import Batch
from radloom.models.stack import LearningStack, Stack

PairLoss = Literal["cross_entropy", "contrastive", "triplet"]
MARGIN = 1.0


@dataclass(frozen=True)
class PairObjective:
    branch_depth: int
    classes: int
    kind: PairLoss
    hadamard: bool
    negative_mining: bool

    def loss(self, stack: Stack, batch: Batch) -> Tensor:
        code = stack.forward(batch.inputs, range(self.branch_depth))
        if self.kind != "cross_entropy":
            return self._distance_loss(code, batch)
        return self._head_loss(stack.forward(self._head_inputs(code), self._head(stack)), batch)

    def backpropagate(self, stack: LearningStack, batch: Batch) -> None:
        """The stack does its own layers; autograd does the pairing and the loss between them."""
        branch = range(self.branch_depth)
        code = stack.forward(batch.inputs, branch).requires_grad_()
        if self.kind != "cross_entropy":
            with torch.enable_grad():
                self._distance_loss(code, batch).sum().backward()
        else:
            with torch.enable_grad():
                paired = self._head_inputs(code)
            logits = stack.forward(paired, self._head(stack)).requires_grad_()
            with torch.enable_grad():
                (at_logits,) = torch.autograd.grad(self._head_loss(logits, batch).sum(), logits)
            paired.backward(stack.backward(at_logits, self._head(stack)))
        assert code.grad is not None
        stack.backward(code.grad, branch)

    def _head(self, stack: Stack) -> range:
        return range(self.branch_depth, stack.depth)

    def _head_inputs(self, code: Tensor) -> Tensor:
        a, b = _both_sides(code.relu())
        return torch.cat([a, b, (a - b).square(), *([a * b] if self.hadamard else [])], dim=-1)

    def _head_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        same, weights = _pair_labels(batch)
        return self._mean(binary_cross_entropy_with_logits(logits[..., 0], same, reduction="none"), same, weights)

    def _distance_loss(self, code: Tensor, batch: Batch) -> Tensor:
        if self.kind == "triplet":
            return self._triplet_loss(code, batch)
        same, weights = _pair_labels(batch)
        distances = _length(torch.sub(*_both_sides(code)))
        return self._mean(torch.where(same > 0, distances, (MARGIN - distances).relu()).square(), same, weights)

    def _triplet_loss(self, code: Tensor, batch: Batch) -> Tensor:
        """Every anchor and positive, against a random negative: if mining, one of the anchor's nearer half."""
        distances = _length(code[:, :, None] - code[:, None])
        same, weights = batch.targets @ batch.targets.mT, batch.weights @ batch.weights.mT
        negative = (same == 0) & (weights > 0)
        rows = torch.arange(same.shape[1], device=same.device)
        if self.negative_mining:  # the very nearest negative would make all codes collapse to a point
            negative &= distances <= torch.where(negative, distances.detach(), torch.nan).nanmedian(-1, keepdim=True)[0]
        following = (rows - rows[:, None]) % len(rows)  # rows are shuffled, so the next negative is a random one
        chosen = torch.where(negative, following, len(rows)).argmin(-1, keepdim=True)
        weights = weights * same * (rows != rows[:, None]) * negative.any(-1, keepdim=True)
        losses = (distances - distances.gather(-1, chosen) + MARGIN).relu()
        return (losses * weights).sum((1, 2)) / weights.sum((1, 2)).clamp(min=1e-30)

    def _mean(self, losses: Tensor, same: Tensor, weights: Tensor) -> Tensor:
        """Mining puts the weight of all dissimilar pairs on their harder half."""
        if self.negative_mining:
            negatives = torch.where((same == 0) & (weights > 0), losses.detach(), torch.nan)
            hard = negatives >= negatives.nanmedian(dim=1, keepdim=True).values
            weights = weights * torch.where(same > 0, 1, 2 * hard)
        return (losses * weights).sum(1) / weights.sum(1)


@cache
def _pair_indices(rows: int, device: torch.device) -> Tensor:
    return torch.triu_indices(rows, rows, device=device)


def _both_sides(values: Tensor) -> tuple[Tensor, Tensor]:
    """[member, pair, column] for all M (M + 1) / 2 pairs, each in one order."""
    first, second = _pair_indices(values.shape[1], values.device)
    return values.index_select(1, first), values.index_select(1, second)


def _pair_labels(batch: Batch) -> tuple[Tensor, Tensor]:
    """Whether the two rows of each pair share a class, and the pair's weight."""
    first, second = _pair_indices(batch.targets.shape[1], batch.targets.device)
    same, weights = (values @ values.mT for values in (batch.targets, batch.weights))
    return same[:, first, second], weights[:, first, second]


def _length(differences: Tensor) -> Tensor:
    return (differences.square().sum(-1) + 1e-12).sqrt()  # a root has no slope at 0
