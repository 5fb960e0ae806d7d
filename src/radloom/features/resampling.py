"""ITK's resampling with a cubic B-spline or the nearest neighbour, to the bit. A grid is a volume of any values."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from radloom.features.spline_coefficients import coefficients
from radloom.runtime.jit import kernel
from radloom.volume import Volume


def placement(volume: Volume) -> sitk.Image:
    """One voxel on the volume's grid, for ITK's own arithmetic of positions."""
    return volume.holding(np.zeros((1,) * len(volume.spacing), np.uint8)).to_itk()


def cubic_spline(
    image: Volume, grid: Volume, normalise: Callable[[np.ndarray], np.ndarray] | None = None, extrapolate: bool = False
) -> Volume:
    """`image` on `grid`, in its own data type unless it is normalised. Whole numbers are truncated, as ITK does.

    Args:
        image: What is interpolated.
        grid: Where it is interpolated.
        normalise: Gives the z-scores of any part of the image, in double precision.
        extrapolate: Whether a voxel outside the image has the value at its edge. Otherwise it is 0.
    """
    starts, ends = _scan_lines(image, grid)
    size, axes = _as_3d(image.shape), len(image.shape)
    reached = np.concatenate([starts, ends], axis=1).clip(-1, size[:, None])
    low, high = np.floor(reached.min(axis=1)).astype(int) - 2, np.floor(reached.max(axis=1)).astype(int) + 4
    spline = coefficients(image.array, tuple(map(slice, low, high))[-axes:], normalise)
    values = _interpolate(spline.reshape(-1, *spline.shape[-2:]), low, size, starts, ends, grid.shape[-1], extrapolate)
    dtype = image.array.dtype
    if dtype != np.float64 and not normalise:
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        values = np.clip(values, limits.min, limits.max, out=values).astype(dtype)
    return grid.holding(values.reshape(grid.shape))


def nearest_neighbour(region: Volume, grid: Volume) -> Volume:
    """`region` holds booleans."""
    inside = np.require(region.array, bool, ["C", "W"]).ravel()
    moved = _nearest(inside, _as_3d(region.shape), *_scan_lines(region, grid), grid.shape[-1])
    return grid.holding(moved.reshape(grid.shape))


def _as_3d(shape: tuple[int, ...]) -> np.ndarray:
    return np.array((1, *shape)[-3:])


def _scan_lines(image: Volume, grid: Volume) -> tuple[np.ndarray, np.ndarray]:
    """[z, y or x; line]: the continuous indices in `image` of each line of `grid`, at its start and one past its end.

    ITK places the voxels of a line between these two. Its sums run from x to z, and it inverts matrices in its own way.
    """
    axes = range(len(grid.shape))[::-1]
    at_zero = placement(replace(image, origin=np.zeros(len(axes))))
    columns = [at_zero.TransformPhysicalPointToContinuousIndex(unit) for unit in np.eye(len(axes)).tolist()]
    to_index = np.array(columns).T[::-1, ::-1]
    to_position = grid.direction * grid.spacing
    lines = np.indices(grid.shape[:-1]).reshape(len(axes) - 1, -1)
    indices = np.zeros((2, 3, lines.shape[1]))
    for found, x in zip(indices, (0, grid.shape[-1]), strict=True):
        index = (*lines, x)
        position = sum((to_position[:, [axis]] * index[axis] for axis in axes), start=grid.origin[:, None])
        offset = position - image.origin[:, None]
        found[-len(axes) :] = sum(to_index[:, [axis]] * offset[axis] for axis in axes)
    return indices[0], indices[1]


@kernel
def _place_line(
    starts: np.ndarray, ends: np.ndarray, line: int, size: np.ndarray, places: np.ndarray, within: np.ndarray
) -> None:
    """The continuous index of each voxel of a line, moved into the image if need be, and whether it lay there."""
    length = len(within)
    for x in range(length):
        within[x] = True
    for axis in range(3):
        start, span, edge = starts[axis, line], ends[axis, line] - starts[axis, line], size[axis] - 0.5
        for x in range(length):
            place = start + x / length * span
            within[x] &= (place >= -0.5) & (place < edge)
            places[axis, x] = min(place, edge) if place >= -0.5 else -0.5


@kernel
def _nearest(inside: np.ndarray, size: np.ndarray, starts: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    out = np.empty((starts.shape[1], length), np.bool_)
    places, within, voxels = np.empty((3, length)), np.empty(length, np.bool_), np.empty(length)
    for line in range(len(out)):
        _place_line(starts, ends, line, size, places, within)
        for x in range(length):
            voxels[x] = 0
        for axis in range(3):
            count = np.float64(size[axis])
            for x in range(length):
                rounded = np.floor(np.rint(2 * places[axis, x] + 0.5) / 2)  # ITK's way to round a half upwards
                voxels[x] = voxels[x] * count + min(rounded, count - 1)
        for x in range(length):
            out[line, x] = within[x] & inside[np.uint64(voxels[x])]
    return out


@kernel
def _interpolate(
    spline: np.ndarray,
    low: np.ndarray,
    size: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    length: int,
    extrapolate: bool,
) -> np.ndarray:
    """`spline` holds the coefficients from index `low` on, or a 2-D image's one plane of them."""
    out = np.empty((starts.shape[1], length))
    places, within = np.empty((3, length)), np.empty(length, np.bool_)
    weights, corners = np.ones((3, 4, length)), np.empty(length)
    flat, planes = spline.reshape(-1), min(len(spline), 4)
    row, plane = spline.shape[2], spline.shape[1] * spline.shape[2]
    for line in range(len(out)):
        _place_line(starts, ends, line, size, places, within)
        for x in range(length):
            corners[x] = 0
        for axis in range(planes == 1, 3):
            _weigh(places[axis], low[axis], spline.shape[axis], weights[axis], corners)
        for x in range(length):
            corner, total = np.int64(corners[x]), 0.0
            for k in range(planes):
                for j in range(4):
                    for i in range(4):
                        weight = weights[2, i, x] * weights[1, j, x] * weights[0, k, x]
                        total += weight * flat[np.uint64(corner + k * plane + j * row + i)]
            out[line, x] = total if within[x] or extrapolate else 0.0
    return out


@kernel
def _weigh(places: np.ndarray, low: int, count: int, weights: np.ndarray, corners: np.ndarray) -> None:
    """The weights of the four coefficients around each place on one axis. The first one's index joins `corners`."""
    for x in range(len(places)):
        below = np.float64(np.floor(np.float32(places[x])))  # ITK finds it in single precision
        part = places[x] - below
        fourth = 1 / 6 * part * part * part
        first = 1 / 6 + 0.5 * part * (part - 1) - fourth
        third = part + first - 2 * fourth
        weights[0, x], weights[1, x], weights[2, x], weights[3, x] = first, 1 - first - third - fourth, third, fourth
        corners[x] = corners[x] * count + (below - 1 - low)
