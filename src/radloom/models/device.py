"""Where torch computes: on a GPU that has been shown to work, or on the CPU."""

import warnings
from functools import cache
from typing import get_args

import torch

from radloom.errors import InputError, MachineError, listing
from radloom.options import Device

_FIX = "Install a build of torch that suits this GPU and its driver"


def choose_device(name: str) -> torch.device:
    """`cuda` is an error where no GPU works. `auto` then takes the CPU, with a warning if there is a GPU."""
    if name not in get_args(Device):
        raise InputError(f"device must be one of {listing(get_args(Device))}; got {name!r}.")
    if name == "cpu" or (name == "auto" and not torch.cuda.device_count()):
        return torch.device("cpu")
    failure = _gpu_failure()
    if failure is None:
        return torch.device("cuda")
    if name == "cuda":
        cause = f"device is cuda, but torch cannot compute on a GPU: {failure}"
        raise MachineError(cause, f"{_FIX}, or set device: cpu")
    warnings.warn(f"The CPU is used, since torch cannot compute on the GPU: {failure} {_FIX}.", stacklevel=1)
    return torch.device("cpu")


def device_name(name: str) -> str:
    """For the record of a study: `cpu`, or the model of the GPU."""
    return "cpu" if choose_device(name).type == "cpu" else f"cuda: {torch.cuda.get_device_name()}"


@cache
def _gpu_failure() -> str | None:
    """torch calls a GPU available even if it has no kernels for it, so only a computation tells."""
    try:
        ones = torch.ones(2, 2, device="cuda")
        (ones @ ones).sum().item()
    except (AssertionError, RuntimeError) as error:  # the first comes from a build without CUDA
        return f"{str(error).splitlines()[0].rstrip('.')}."
    return None
