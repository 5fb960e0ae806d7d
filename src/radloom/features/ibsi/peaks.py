"""Local intensity: the mean in a sphere of 1 cm3, at the ROI's brightest voxel and wherever that mean is highest.

A sphere is a bundle of rows, and a row's sum is the difference of two running sums.
"""

from functools import lru_cache

import numpy as np

from radloom.runtime.jit import kernel
from radloom.volume import Box

RADIUS = (3000 / (4 * np.pi)) ** (1 / 3)  # mm


def peaks(around: np.ndarray, box: Box, inside: np.ndarray, spacing: np.ndarray) -> tuple[float, float]:
    """The local and the global peak. `inside` covers `box` of `around`, which holds all that the spheres reach."""
    rows = _sphere_rows(tuple(spacing.tolist()), around.shape)
    return _peaks(around, inside, np.array([side.start for side in box]), rows)


@lru_cache(256)
def _sphere_rows(spacing: tuple[float, ...], shape: tuple[int, ...]) -> np.ndarray:
    """For each row its offsets in z and y, and how far it reaches along x. None is longer than the image."""
    reach = [min(int(RADIUS / step), size - 1) for step, size in zip(spacing, shape, strict=True)]
    dz, dy = np.mgrid[-reach[0] : reach[0] + 1, -reach[1] : reach[1] + 1].reshape(2, -1)
    left = RADIUS**2 - (dz * spacing[0]) ** 2 - (dy * spacing[1]) ** 2
    dx = np.minimum(np.sqrt(np.abs(left)) / spacing[2], reach[2]).astype(np.int64)
    return np.ascontiguousarray(np.c_[dz, dy, dx][left >= 0])


@kernel
def _peaks(around: np.ndarray, inside: np.ndarray, corner: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    depth, height, width = around.shape
    reach = rows[len(rows) // 2, 2]
    length = width + 2 * reach + 1
    running = _running_sums(around, reach)
    sums, voxels = np.empty(width), np.empty(width)
    brightest = local_peak = global_peak = -np.inf
    for k in range(inside.shape[0]):
        for j in range(inside.shape[1]):
            line, start, stop = inside[k, j], 0, inside.shape[2]
            while start < stop and not line[start]:
                start += 1
            while start < stop and not line[stop - 1]:
                stop -= 1
            if start == stop:
                continue
            z, y, x, count = k + corner[0], j + corner[1], start + corner[2], stop - start
            is_cut, whole_rows = x < reach or x + count + reach > width, 0
            for i in range(count):
                sums[i] = voxels[i] = 0.0
            for row in range(len(rows)):
                dz, dy, dx = rows[row, 0], rows[row, 1], rows[row, 2]
                if not (0 <= z + dz < depth and 0 <= y + dy < height):
                    continue
                centre = ((z + dz) * height + y + dy) * length + reach + x
                before, after = np.uint64(centre - dx), np.uint64(centre + dx + 1)
                for i in range(np.uint64(count)):
                    sums[i] += running[after + i] - running[before + i]
                whole_rows += 2 * dx + 1
                for i in range(count if is_cut else 0):  # voxels beyond the image do not count
                    voxels[i] -= max(dx - x - i, 0) + max(x + i + dx + 1 - width, 0)
            for i in range(count):
                if line[start + i]:
                    mean, value = sums[i] / (whole_rows + voxels[i]), around[z, y, x + i]
                    global_peak = max(global_peak, mean)
                    if value > brightest or (value == brightest and mean > local_peak):
                        brightest, local_peak = value, mean
    return local_peak, global_peak


@kernel
def _running_sums(around: np.ndarray, reach: int) -> np.ndarray:
    """Flat: along each row of the image, the sum before each voxel, continued `reach` voxels past both ends."""
    depth, height, width = around.shape
    running = np.empty((depth, height, width + 2 * reach + 1))
    for z in range(depth):
        for y in range(height):
            values, sums, total = around[z, y], running[z, y], 0.0
            for x in range(reach + 1):
                sums[x] = 0.0
            for x in range(width):
                total += values[x]
                sums[np.uint64(reach + 1 + x)] = total
            for x in range(reach):
                sums[np.uint64(reach + 1 + width + x)] = total
    return running.ravel()
