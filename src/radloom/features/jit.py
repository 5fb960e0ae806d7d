"""How every kernel is compiled: cached on disk, free of the GIL, and dividing by zero as NumPy does."""

import sys
from functools import cache
from multiprocessing import parent_process

from numba import njit
from numba.core import event

# Strict IEEE order. Anything that comes before the binning needs it: one ulp can move a voxel across a bin edge.
kernel = njit(cache=True, nogil=True, error_model="numpy")

# Sums may be reordered, so that they vectorise.
summing_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith(__package__) and parent_process() is None:
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


@cache
def _announce() -> None:
    print("radloom is compiling kernels for this machine. That takes some seconds, once.", file=sys.stderr)


event.register("numba:compile", _Announcer())
