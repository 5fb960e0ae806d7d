"""How every kernel is compiled: cached on disk, free of the GIL, and dividing by zero as NumPy does."""

import sys
from collections.abc import Callable
from functools import cache
from multiprocessing import parent_process
from typing import Any

from numba import extending, njit
from numba.core import event

from radloom.runtime.stamp import import_stamp

_REORDERED = {"reassoc", "contract"}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Strict IEEE order. All that comes before the binning needs it: one ulp can move a voxel across a bin edge."""
    # Numba renews its cache when the kernel's own file changes, but not a callee's. It files a kernel under its name.
    function.__qualname__ += f"_{import_stamp(function.__module__)[:8]}"
    return njit(function, cache=True, nogil=True, error_model="numpy", **options)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """Sums may be reordered, so that they vectorise."""
    return kernel(function, fastmath=_REORDERED)


def subroutine(function: Callable[..., Any], **options: Any) -> Any:
    """A part of kernels, which is compiled and cached with them. It may take and give lanes. Sums may be reordered."""
    return extending.register_jitable(error_model="numpy", fastmath=_REORDERED, no_cfunc_wrapper=True, **options)(
        function
    )


def inlined(function: Callable[..., Any]) -> Any:
    """A `subroutine` that is copied into each caller, since a call would cost more than its work."""
    return subroutine(function, forceinline=True)


def intrinsic(function: Callable[..., Any]) -> Any:
    """An operation for kernels. `function` gets the types of its operands, and gives a signature and LLVM's code."""
    return extending.intrinsic(function)


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("radloom") and parent_process() is None:
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


@cache
def _announce() -> None:
    print("radloom is compiling kernels for this machine. That takes some seconds, once.", file=sys.stderr)


event.register("numba:compile", _Announcer())
