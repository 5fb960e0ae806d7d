"""Many small networks as one: each layer is a batched matrix product, and one fused call updates them all.

Backpropagation is written out. At this size, autograd's bookkeeping and allocations cost as much as the arithmetic.
A narrower member is padded with zeros, which get no gradient and so stay zero.
"""

from collections.abc import Callable, Hashable, Sequence
from math import prod
from typing import Self

import numpy as np
import torch

from radloom.inference.dense import Layer
from radloom.models.arrays import from_torch, library, on_device, times_transposed, to_numpy, to_torch
from radloom.models.optimiser import Array, Optimiser
from radloom.models.updates import fastest_update


class Stack:
    def __init__(self, parameters: list[Array]):
        """`parameters` alternate between weights [member, inputs, outputs] and biases [member, 1, outputs]."""
        self.parameters = parameters
        self.depth = len(parameters) // 2
        self.xp = library(parameters[0])
        self._layer_inputs: dict[int, Array] = {}
        self._constants: dict[Hashable, Array] = {}

    @classmethod
    def of(cls, networks: Sequence[Sequence[Layer]], device: torch.device) -> Self:
        members = [[np.atleast_2d(array) for layer in layers for array in layer] for layers in networks]
        first, *others = zip(*members, strict=True)
        inputs = max(map(input_width, networks))
        return cls([padded_stack(first, device, inputs), *(padded_stack(arrays, device) for arrays in others)])

    def networks(self, like: Sequence[Sequence[Layer]]) -> list[list[Layer]]:
        """The members as NumPy's arrays, without their padding. `like` gives each one's shapes."""
        arrays = [to_numpy(parameter) for parameter in self.parameters]
        return [
            [
                Layer(weights[member, : len(weight), : len(bias)].copy(), biases[member, 0, : len(bias)].copy())
                for (weight, bias), weights, biases in zip(layers, arrays[::2], arrays[1::2], strict=True)
            ]
            for member, layers in enumerate(like)
        ]

    def selected(self, members: list[int]) -> "Stack":
        index = self._index(members)
        return Stack([parameter[index] for parameter in self.parameters])

    def replace(self, members: list[int], others: "Stack") -> None:
        index = self._index(members)
        for parameter, other in zip(self.parameters, others.parameters, strict=True):
            parameter[index] = other

    def forward(self, values: Array, layers: range | None = None) -> Array:
        """ReLU between these layers (by default all), none after the last."""
        layers = layers or range(self.depth)
        for number in layers:
            self._layer_inputs[number] = values if number == layers[0] else self.relu(values)
            values = values @ self.parameters[2 * number]
            values += self.parameters[2 * number + 1]
        return values

    def relu(self, values: Array) -> Array:
        """In place. NumPy's maximum is several times as fast against an array as against a number."""
        return self.xp.maximum(values, self.constant(np.zeros, (1, *values.shape[1:]), np.float32), out=values)

    def softmax(self, values: Array) -> Array:
        return from_torch(to_torch(values).softmax(-1), like=values)

    def log_softmax(self, values: Array) -> Array:
        return from_torch(to_torch(values).log_softmax(-1), like=values)

    def constant(self, make: Callable[..., np.ndarray], *arguments: Hashable) -> Array:
        """What `make(*arguments)` gives, on the stack's device. It is made and copied there once."""
        key = make, *arguments
        if key not in self._constants:
            self._constants[key] = self._on_device(make(*arguments))
        return self._constants[key]

    def _index(self, members: list[int]) -> Array:
        return self._on_device(np.array(members, np.int64))

    def _on_device(self, array: np.ndarray) -> Array:
        return on_device(array, torch.device(self.parameters[0].device))


class LearningStack(Stack):
    def __init__(self, parameters: list[Array], optimiser: Optimiser):
        super().__init__(parameters)
        self.optimiser = optimiser
        self._update = fastest_update(optimiser.solver)
        self._steps = to_torch(parameters[0]).new_zeros(())
        self._step_count = from_torch(self._steps, like=parameters[0])  # the same number, cheaper to add to
        self._lay_out(parameters)

    def backward(self, gradient: Array, layers: range | None = None) -> Array:
        """From the gradient at the output of the last `forward` through `layers` to the one at their input.

        The network's own input needs no gradient, so what comes back from layer 0 is not one.
        """
        layers, matmul = layers or range(self.depth), self.xp.matmul
        ones = self.constant(np.ones, (1, 1, gradient.shape[1]), np.float32)  # a product sums rows faster than `sum`
        for number in reversed(layers):
            values = self._layer_inputs[number]
            matmul(values.mT, gradient, out=self.gradients[2 * number])
            matmul(ones, gradient, out=self.gradients[2 * number + 1])
            if number > 0:
                gradient = times_transposed(gradient, self.parameters[2 * number])
            if number > layers[0]:
                gradient *= values > 0  # the slope of ReLU
        return gradient

    def step(self) -> None:
        self._step_count += 1
        parameters, gradients, momenta, squares = self._flat
        self._update(self.optimiser, parameters, gradients, momenta, squares, self._steps)

    def keep(self, members: list[int]) -> None:
        index = self._index(members)
        self._lay_out(*([array[index] for array in arrays] for arrays in self._views))

    def _lay_out(self, *state: list[Array]) -> None:
        """Parameters, gradients, momenta and squares, each as views of one flat tensor that the optimiser sweeps.

        Every view fills whole SIMD vectors, so that no weight lands in a scalar tail, which rounds differently.
        """
        shapes = [array.shape for array in state[0]]
        *starts, size = np.cumsum([0, *(_rounded_up(prod(shape)) for shape in shapes)]).tolist()
        self._flat = self._steps.new_zeros(4, size).unbind()
        self._views = [
            [flat[start : start + prod(shape)].reshape(shape) for start, shape in zip(starts, shapes, strict=True)]
            for flat in (from_torch(tensor, like=state[0][0]) for tensor in self._flat)
        ]
        for views, arrays in zip(self._views, state, strict=False):  # what is not given starts at zero
            for view, array in zip(views, arrays, strict=True):
                view[...] = array
        self.parameters, self.gradients = self._views[:2]


def _rounded_up(count: int) -> int:
    return -(-count // 16) * 16


def input_width(layers: Sequence[Layer]) -> int:
    """Rounded up, so that folds whose inputs differ by a few columns have one shape."""
    return _rounded_up(len(layers[0].weight))


def padded_stack(arrays: Sequence[np.ndarray], device: torch.device, rows: int = 0, columns: int = 0) -> Array:
    """Matrices of different sizes as one float32 array of at least these `rows` and `columns`, filled with zeros."""
    rows, columns = map(max, zip((rows, columns), *(array.shape for array in arrays), strict=True))
    stacked = np.zeros((len(arrays), rows, columns), np.float32)
    for place, array in zip(stacked, arrays, strict=True):
        place[: len(array), : array.shape[1]] = array
    return on_device(stacked, device)
