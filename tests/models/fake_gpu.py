"""Tensors that hold their data on the CPU but behave as if on a GPU: mixing the two raises, and copies are counted."""

from collections import Counter

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_flatten, tree_map


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl


def is_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


def is_on_host(value):
    """CUDA takes a single number from the host, but no array."""
    return isinstance(value, np.ndarray | torch.Tensor) and not isinstance(value, OnGpu) and value.ndim > 0


class FakeGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.copies = Counter()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, given = function.__name__, tree_flatten((args, kwargs))[0]
        has_gpu_input, asks_for_gpu = any(isinstance(each, OnGpu) for each in given), any(map(is_cuda, given))
        if function is torch.device or not (has_gpu_input or asks_for_gpu):
            return function(*args, **kwargs or {})
        if function == torch.Tensor.device.__get__:
            return torch.device("cuda")
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy.")
        is_index = name in ("__getitem__", "__setitem__") and isinstance(args[0], OnGpu)
        if has_gpu_input and not is_index and any(map(is_on_host, given)):
            raise RuntimeError(f"{name}: Expected all tensors to be on the same device.")
        self.copies["to GPU"] += any(map(is_on_host, given)) or (is_index and isinstance(args[1], list))
        self.copies["to host"] += name in ("cpu", "tolist", "item", "__bool__", "__float__", "__int__")
        args, kwargs = tree_map(lambda each: "cpu" if is_cuda(each) else each, (args, kwargs or {}))
        result, kind = function(*args, **kwargs), torch.Tensor if name == "cpu" else OnGpu
        return tree_map(lambda each: each.as_subclass(kind) if is_other(each, kind) else each, result)


def is_other(value, kind):
    return isinstance(value, torch.Tensor) and type(value) is not kind
