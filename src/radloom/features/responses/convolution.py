"""Convolution with a product of one-dimensional kernels."""

import numpy as np

from radloom.runtime.jit import kernel

SET, ADD, MAX, MAX_ABS = range(4)  # how a response joins what is there
_BLOCK = 1024  # sums that stay in the fastest cache while all taps pass over them


@kernel
def convolve(
    source: np.ndarray, along_z: np.ndarray, along_y: np.ndarray, along_x: np.ndarray, join: int, out: np.ndarray
) -> None:
    """Joins the response at the middle of `source` to `out`. Kernels have an odd length, and must fit the margin.

    Each plane passes through all three axes while it is in the cache.
    """
    depth, height, width = out.shape
    stride = source.shape[2]
    plane_size = source.shape[1] * stride
    first_z = (source.shape[0] - depth - len(along_z) + 1) // 2
    first_y = (source.shape[1] - height - len(along_y) + 1) // 2
    first_x = (stride - width - len(along_x) + 1) // 2
    voxels = source.reshape(-1)
    after_z = np.empty((height + len(along_y) - 1) * stride)
    after_y = np.empty(height * stride)
    after_x = np.empty((height - 1) * stride + width)
    for z in range(depth):
        _convolve_flat(voxels[(first_z + z) * plane_size + first_y * stride :], along_z, plane_size, after_z)
        _convolve_flat(after_z, along_y, stride, after_y)
        _convolve_flat(after_y[first_x:], along_x, 1, after_x)
        for y in range(height):
            _join(after_x[y * stride :], join, out[z, y])


@kernel
def _convolve_flat(source: np.ndarray, taps: np.ndarray, stride: int, out: np.ndarray) -> None:
    """Neighbours lie `stride` apart. Every voxel's sum runs in the same order, wherever it lies in the box."""
    last = len(taps) - 1
    for start in range(0, len(out), _BLOCK):
        sums = out[start : start + _BLOCK]
        line = source[start + last * stride :]
        for i in range(len(sums)):
            sums[i] = taps[0] * line[i]
        for tap in range(1, last, 2):
            weight, next_weight = taps[tap], taps[tap + 1]
            line = source[start + (last - tap) * stride :]
            next_line = source[start + (last - tap - 1) * stride :]
            for i in range(len(sums)):
                sums[i] += weight * line[i] + next_weight * next_line[i]


@kernel
def _join(row: np.ndarray, join: int, out: np.ndarray) -> None:
    if join == SET:
        for x in range(len(out)):
            out[x] = row[x]
    elif join == ADD:
        for x in range(len(out)):
            out[x] += row[x]
    else:
        for x in range(len(out)):
            out[x] = np.maximum(out[x], abs(row[x]) if join == MAX_ABS else row[x])
