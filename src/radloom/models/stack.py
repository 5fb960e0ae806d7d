"""Many small networks as one: each layer is a batched matrix product, and one fused call updates them all.

Backpropagation is written out. At this size, autograd's bookkeeping and allocations cost as much as the arithmetic.
A narrower member is padded with zeros, which get no gradient and so stay zero.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from radloom.inference.dense import Layer
from radloom.models.network import Optimiser


class Stack:
    def __init__(self, parameters: list[Tensor]):
        """`parameters` alternate between weights [member, inputs, outputs] and biases [member, 1, outputs]."""
        self.parameters = parameters
        self.depth = len(parameters) // 2
        self._layer_inputs: dict[int, Tensor] = {}

    @classmethod
    def of(cls, networks: Sequence[Sequence[Layer]], device: torch.device) -> Self:
        members = [[np.atleast_2d(array) for layer in layers for array in layer] for layers in networks]
        first, *others = zip(*members, strict=True)
        inputs = max(map(input_width, networks))
        return cls([padded_stack(first, device, inputs), *(padded_stack(arrays, device) for arrays in others)])

    def member(self, index: int, like: Sequence[Layer]) -> list[Layer]:
        arrays = [parameter[index].cpu().numpy() for parameter in self.parameters]
        return [
            Layer(weight[: len(layer.weight), : len(layer.bias)].copy(), bias[0, : len(layer.bias)].copy())
            for layer, weight, bias in zip(like, arrays[::2], arrays[1::2], strict=True)
        ]

    def forward(self, values: Tensor, layers: range | None = None) -> Tensor:
        """ReLU between these layers (by default all), none after the last."""
        layers = layers or range(self.depth)
        for number in layers:
            self._layer_inputs[number] = values = values if number == layers[0] else values.relu_()
            values = torch.baddbmm(self.parameters[2 * number + 1], values, self.parameters[2 * number])
        return values


class LearningStack(Stack):
    def __init__(self, parameters: list[Tensor], optimiser: Optimiser):
        super().__init__(parameters)
        self.optimiser = optimiser
        self._steps = parameters[0].new_zeros(())
        zeros = [torch.zeros_like(parameter) for parameter in parameters]
        self._lay_out([parameters, zeros, zeros, zeros])

    def backward(self, gradient: Tensor, layers: range | None = None) -> Tensor:
        """From the gradient at the output of the last `forward` through `layers` to the one at their input.

        The network's own input needs no gradient, so what comes back from layer 0 is not one.
        """
        layers = layers or range(self.depth)
        for number in reversed(layers):
            values = self._layer_inputs[number]
            torch.bmm(values.mT, gradient, out=self.gradients[2 * number])
            torch.sum(gradient, dim=1, keepdim=True, out=self.gradients[2 * number + 1])
            if number > 0:
                gradient = torch.bmm(gradient, self.parameters[2 * number].mT)
            if number > layers[0]:
                gradient *= values.sign()  # the slope of ReLU
        return gradient

    def step(self) -> None:
        solver, rate, decay, _ = self.optimiser
        parameters, gradients, momenta, squares = self._flat
        if solver == "adam":
            adam(
                [parameters], [gradients], [momenta], [squares], [], [self._steps], fused=True,
                lr=rate, weight_decay=decay, beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, maximize=False,
            )  # fmt: skip
        else:
            sgd(
                [parameters], [gradients], [momenta], fused=True,
                lr=rate, weight_decay=decay, momentum=0.9, dampening=0, nesterov=False, maximize=False,
            )  # fmt: skip

    def keep(self, members: list[int]) -> None:
        self._lay_out([[tensor[members] for tensor in tensors] for tensors in self._views])

    def _lay_out(self, state: list[list[Tensor]]) -> None:
        """Parameters, gradients, momenta and squares, each as views of one flat tensor that the optimiser sweeps.

        Every view fills whole SIMD vectors, so that no weight lands in a scalar tail, which rounds differently.
        """
        sizes = [_rounded_up(tensor.numel()) for tensor in state[0]]
        self._flat = [state[0][0].new_zeros(sum(sizes)) for _ in state]
        self._views = [
            [
                part[: tensor.numel()].view_as(tensor).copy_(tensor)
                for part, tensor in zip(flat.split(sizes), tensors, strict=True)
            ]
            for flat, tensors in zip(self._flat, state, strict=True)
        ]
        self.parameters, self.gradients = self._views[:2]


def _rounded_up(count: int) -> int:
    return -(-count // 16) * 16


def input_width(layers: Sequence[Layer]) -> int:
    """Rounded up, so that folds whose inputs differ by a few columns have one shape."""
    return _rounded_up(len(layers[0].weight))


def padded_stack(arrays: Sequence[np.ndarray], device: torch.device, rows: int = 0, columns: int = 0) -> Tensor:
    """Matrices of different sizes as one float32 tensor of at least these `rows` and `columns`, filled with zeros."""
    rows, columns = np.max([(rows, columns), *(array.shape for array in arrays)], axis=0)
    stacked = np.zeros((len(arrays), rows, columns), np.float32)
    for place, array in zip(stacked, arrays, strict=True):
        place[: len(array), : array.shape[1]] = array
    return torch.from_numpy(stacked).to(device)
