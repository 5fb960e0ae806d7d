"""The arrays that networks train on: torch's on a GPU, and NumPy's on a CPU.

The layers are so small that the cost of a call counts, and NumPy's is a third of torch's. The training code is written
once, in the operations that the two libraries share.
"""

from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from radloom.models.optimiser import Array

_TINY_PRODUCT = 1200  # cells


def library(array: Array) -> ModuleType:
    return np if isinstance(array, np.ndarray) else torch


def on_device(array: np.ndarray, device: torch.device) -> Array:
    return array if device.type == "cpu" else torch.from_numpy(array).to(device)


def to_numpy(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def to_torch(array: Array) -> Tensor:
    """A view, for the few kernels that NumPy lacks."""
    return torch.from_numpy(array) if isinstance(array, np.ndarray) else array


def from_torch(tensor: Tensor, like: Array) -> Array:
    return tensor.numpy() if isinstance(like, np.ndarray) else tensor


def times_transposed(left: Array, right: Array) -> Array:
    """`left @ right.mT`. OpenBLAS's fast kernels take that case only if it is tiny, so the smaller one is turned."""
    if not isinstance(left, np.ndarray) or left.shape[1] * right.shape[1] <= _TINY_PRODUCT:
        return left @ right.mT
    if right.size <= left.size:
        return left @ right.mT.copy()
    return (right @ left.mT.copy()).mT.copy()
