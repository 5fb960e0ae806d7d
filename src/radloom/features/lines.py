"""The lines of an array along one axis, in blocks that recursive filters run over side by side.

A recursion is serial along its line, but the processor takes one step on many lines at once. A block is flat: it has a
row of `LANES` values for each step. An array comes as [before the axis, along it, after it].
"""

from math import prod

import numpy as np

from radloom.runtime.jit import kernel

LANES = 32


def along(array: np.ndarray, axis: int) -> np.ndarray:
    """As writable, contiguous doubles, so that one compiled form serves all images."""
    shape = array.shape
    return np.require(array, np.float64, ["C", "W"]).reshape(prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :]))


@kernel
def load(lines: np.ndarray, first: int, block: np.ndarray) -> None:
    """Fills `block` with the lines from number `first` on. Lanes past the last line keep what they held."""
    before, length, after = lines.shape
    source, lane = lines.reshape(-1), 0
    while lane < LANES and first + lane < before * after:
        start, count = _run(first + lane, LANES - lane, length, after)
        if after == 1:
            for step in range(length):
                block[np.uint64(step * LANES + lane)] = source[np.uint64(start + step)]
        else:
            for step in range(length):
                for i in range(count):
                    block[np.uint64(step * LANES + lane + i)] = source[np.uint64(start + step * after + i)]
        lane += count


@kernel
def store(block: np.ndarray, first: int, lines: np.ndarray) -> None:
    """The reverse of `load`."""
    before, length, after = lines.shape
    target, lane = lines.reshape(-1), 0
    while lane < LANES and first + lane < before * after:
        start, count = _run(first + lane, LANES - lane, length, after)
        if after == 1:
            for step in range(length):
                target[np.uint64(start + step)] = block[np.uint64(step * LANES + lane)]
        else:
            for step in range(length):
                for i in range(count):
                    target[np.uint64(start + step * after + i)] = block[np.uint64(step * LANES + lane + i)]
        lane += count


@kernel
def _run(line: int, most: int, length: int, after: int) -> tuple[int, int]:
    """Where a line starts in the flat array, and how many lines from it on lie next to each other."""
    outer, inner = line // after, line % after
    return outer * length * after + inner, min(most, after - inner)
