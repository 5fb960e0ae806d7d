"""The Siamese network's losses. A step encodes each row once and forms all pairs from the codes.

That gives the loss and gradients of feeding every pair through both branches, at a fraction of the cost.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, embedding_bag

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
        paired = self._pairing_layer(code, *stack.parameters[self._pairing])
        return self._head_loss(stack.forward(paired, self._later_layers(stack)), batch)

    def backpropagate(self, stack: LearningStack, batch: Batch) -> None:
        """The stack does its plain layers; autograd does the pairing and the loss between them."""
        branch, later = range(self.branch_depth), self._later_layers(stack)
        code = stack.forward(batch.inputs, branch).requires_grad_()
        if self.kind != "cross_entropy":
            with torch.enable_grad():
                (at_code,) = torch.autograd.grad(self._distance_loss(code, batch).sum(), code)
        else:
            layer = [parameter.detach().requires_grad_() for parameter in stack.parameters[self._pairing]]
            with torch.enable_grad():
                paired = self._pairing_layer(code, *layer)
            logits = stack.forward(paired, later).requires_grad_()
            with torch.enable_grad():
                (at_logits,) = torch.autograd.grad(self._head_loss(logits, batch).sum(), logits)
            at_code, *at_layer = torch.autograd.grad(paired, [code, *layer], stack.backward(at_logits, later))
            for gradient, value in zip(stack.gradients[self._pairing], at_layer, strict=True):
                gradient.copy_(value)
        stack.backward(at_code, branch)

    @property
    def _pairing(self) -> slice:
        """Where the stack keeps the weight and the bias of the head's first layer."""
        return slice(2 * self.branch_depth, 2 * self.branch_depth + 2)

    def _later_layers(self, stack: Stack) -> range:
        return range(self.branch_depth + 1, stack.depth)

    def _pairing_layer(self, code: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """The head's first layer on [a, b, (a - b)^2]. Its terms in a and b are computed per row, not per pair."""
        code = code.relu()
        of_first, of_second, of_squares, *of_products = weight.split(code.shape[-1], dim=1)
        squares = _over_pairs(code, -code).square()
        values = squares.bmm(of_squares).add_(_over_pairs(code @ of_first + bias, code @ of_second))
        if self.hadamard:
            values.baddbmm_((_over_pairs(code, code).square() - squares) / 4, *of_products)
        return values.relu_()

    def _head_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        same, weights = _pair_labels(batch)
        return self._mean(binary_cross_entropy_with_logits(logits[..., 0], same, reduction="none"), same, weights)

    def _distance_loss(self, code: Tensor, batch: Batch) -> Tensor:
        if self.kind == "triplet":
            return self._triplet_loss(code, batch)
        same, weights = _pair_labels(batch)
        distances = _length(_over_pairs(code, -code))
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
    """All M (M + 1) / 2 pairs, each in one order."""
    return torch.triu_indices(rows, rows, device=device)


def _over_pairs(first: Tensor, second: Tensor) -> Tensor:
    """[member, pair, column]: the pair's first row of `first`, plus its second row of `second`."""
    table = torch.cat([first, second], dim=1).transpose(0, 1).flatten(1)
    return _PairSum.apply(table).unflatten(1, (len(first), -1)).transpose(0, 1)


class _PairSum(torch.autograd.Function):
    """Both ways are sums of picked rows, which `embedding_bag` does several times as fast as autograd's scatter."""

    @staticmethod
    def forward(context: Any, table: Tensor) -> Tensor:
        picks, *context.pairs_by_row = _bags(len(table) // 2, table.device)
        return embedding_bag(picks, table.contiguous(), mode="sum")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        pairs, starts = context.pairs_by_row
        return embedding_bag(pairs, gradient.contiguous(), starts, mode="sum")


@cache
def _bags(rows: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The two table rows of each pair; the pairs of each table row, in one list; and where each row's begin."""
    first, second = _pair_indices(rows, device)
    picks = torch.stack([first, second + rows], dim=1)
    counts = picks.flatten().bincount()
    return picks, picks.flatten().argsort(stable=True) // 2, counts.cumsum(0) - counts


def _pair_labels(batch: Batch) -> tuple[Tensor, Tensor]:
    """Whether the two rows of each pair share a class, and the pair's weight."""
    first, second = _pair_indices(batch.targets.shape[1], batch.targets.device)
    same, weights = (values @ values.mT for values in (batch.targets, batch.weights))
    return same[:, first, second], weights[:, first, second]


def _length(differences: Tensor) -> Tensor:
    return (differences.square().sum(-1) + 1e-12).sqrt()  # a root has no slope at 0
