"""What the presets do before measuring, so that neither storage order nor surrounding air moves a value."""

from functools import cached_property
from itertools import product
from math import exp

import numpy as np

from radloom.errors import InputError, UnusableRegionError
from radloom.features.grid import MAX_VOXELS
from radloom.runtime.jit import inlined, kernel, summing_kernel
from radloom.volume import Box, Volume, bounding_box, box_size, relative, whole

_FOREGROUND_FRACTION = 1 / 3
_ARTEFACT_FACTOR = 20
_LARGE = 100_000  # voxels
_MAGNITUDE = 2**63 - 1  # all bits of a double but its sign


class StandardImage:
    """An image in LPS order, without its blank border, from which regions are cut in floating point."""

    def __init__(self, image: Volume, *, z_score: bool):
        self.image = image.upright()
        self.z_score = _foreground_statistics(self.image.array[self.content]) if z_score else None

    @cached_property
    def content(self) -> Box:
        return _content_box(self.image.array)

    def cut(self, region: Volume, margin: np.ndarray) -> tuple[Volume, Volume]:
        """The image and the region around the region's box. Past the image's content, its edge is repeated."""
        if region.box is None:
            raise UnusableRegionError("the region is empty.")
        part, box = region.upright_part
        if (voxels := (box_size(box) + 2.0 * margin).prod()) > MAX_VOXELS:
            raise InputError(
                f"the region's box and its margin have {voxels:,.0f} voxels; the limit is {MAX_VOXELS:,}.",
                "Check that the voxel size is in mm, or resample the image.",
            )
        spans = [(side.start - more, side.stop + more) for side, more in zip(box, margin.tolist(), strict=True)]
        window = tuple(
            slice(max(start, min(side.start, content.start)), min(stop, max(side.stop, content.stop)))
            for (start, stop), side, content in zip(spans, box, self.content, strict=True)
        )
        values = self.image.array[window]
        for axis, ((start, stop), side) in enumerate(zip(spans, window, strict=True)):
            if slice(start, stop) != side:
                values = values.take(np.arange(start - side.start, stop - side.start), axis, mode="clip")
        values, inside = values.astype(np.float64, order="C"), np.zeros(values.shape, bool)
        inside[tuple(map(slice, margin, margin + part.shape))] = part
        if self.z_score is not None:
            _z_score(values.ravel(), inside.ravel(), *self.z_score)
        cut = Volume(values, self.image.spacing, np.zeros(values.ndim), np.eye(values.ndim))
        return cut, cut.holding(inside)

    def in_place_of_cut(self, region: Volume, margin: np.ndarray) -> Volume:
        """All the content and the region's box, as stored, in the coordinates of what `cut` gives for the two."""
        _, box = region.upright_part
        extent = tuple(
            slice(min(side.start, content.start), max(side.stop, content.stop))
            for side, content in zip(box, self.content, strict=True)
        )
        first_voxel = margin - [side.start for side in relative(box, extent)]
        spacing = self.image.spacing
        return Volume(self.image.array[extent], spacing, first_voxel * spacing, np.eye(len(box)))


def _content_box(values: np.ndarray) -> Box:
    """What is left when outer planes that hold a single value, as padding does, are peeled off."""
    box, peeled, edge = list(whole(values)), True, values[(0,) * (values.ndim - 1)]
    if values.size > _LARGE and edge.min() == edge.max():  # most of the padding can go at once
        varied = (values.min(axis=0) != values.flat[0]) | (values.max(axis=0) != values.flat[0])
        box[1:] = bounding_box(varied) or box[1:]
    while peeled:
        peeled = False
        for axis, end in product(range(values.ndim), (0, 1)):
            while box[axis].stop - box[axis].start > 1:
                plane = values[tuple(box)].swapaxes(0, axis)[-end]
                if plane.size == 1 or np.count_nonzero(plane != plane.flat[0]):
                    break
                box[axis], peeled = slice(box[axis].start + 1 - end, box[axis].stop - end), True
    return tuple(box)


def _foreground_statistics(values: np.ndarray) -> tuple[float, float]:
    """Mean and standard deviation of the voxels between a third and twenty times their own mean.

    That threshold is a fixed point which only the foreground enters, so it does not depend on how much air
    there is, as the image's mean or Otsu's threshold do.
    """
    flat = _nonzero(values if values.ndim == 3 else values[None])
    sample = np.abs(flat[:: values.size // _LARGE | 1])
    if values.dtype.kind == "f":
        sample = sample[(sample > 0) & (sample < np.inf)]
    if not len(sample):
        return 0.0, 1.0
    # A geometric mean weighted by brightness: a start that air hardly lowers, nor a hot voxel raises.
    level = exp(_weighted_mean(np.log(sample), sample))
    for _ in range(100):
        count, magnitudes, total, squares = _sums_between(flat, level * _FOREGROUND_FRACTION, level * _ARTEFACT_FACTOR)
        if count == 0:  # the start fell into a gap between tissue and artefacts
            level /= 2
            continue
        if level == (level := magnitudes / count):
            break
    mean = total / count
    variance = squares / count - mean**2
    return mean, float(np.sqrt(variance)) if variance > 1e-10 * level**2 else level


@kernel
def _nonzero(values: np.ndarray) -> np.ndarray:
    """Those voxels in single precision. NumPy takes several times as long on a flipped view."""
    found, count = np.empty(values.size + 1, np.float32), np.uint64(0)
    for z in range(values.shape[0]):
        for y in range(values.shape[1]):
            for x in range(values.shape[2]):  # without a branch
                found[count] = value = values[z, y, x]
                count += np.uint64(value != 0)
    return found[:count]


@summing_kernel
def _weighted_mean(values: np.ndarray, weights: np.ndarray) -> float:
    weighted = total = 0.0
    for i in range(len(values)):
        weighted += values[i] * weights[i]
        total += weights[i]
    return weighted / total


@summing_kernel
def _sums_between(values: np.ndarray, low: float, high: float) -> tuple[float, float, float, float]:
    count = magnitudes = total = squares = 0.0
    for i in range(len(values)):
        within = (abs(values[i]) > low) & (abs(values[i]) < high)
        value = np.float64(values[i]) if within else 0.0
        count += within
        magnitudes += abs(value)
        total += value
        squares += value * value
    return count, magnitudes, total, squares


@kernel
def _z_score(values: np.ndarray, inside: np.ndarray, mean: float, deviation: float) -> None:
    """Whole-number scans have voxels exactly on bin edges, and after a z-score rounding would pick their bin.

    Lowering the region's minimum by a billionth of its range puts every edge just below them, where it belongs.
    """
    for i in range(len(values)):
        values[i] = (values[i] - mean) / deviation
    lowest, highest = _extremes(values, inside)
    lowered = lowest - 1e-9 * (highest - lowest)
    for i in range(len(values)):
        values[i] = lowered if inside[i] & (values[i] == lowest) else values[i]


@inlined
def _extremes(values: np.ndarray, inside: np.ndarray) -> tuple[float, float]:
    """Within the region. LLVM vectorises the extremes of whole numbers only, so it compares the values' bits."""
    bits, lowest, highest = values.view(np.int64), _MAGNITUDE, -_MAGNITUDE
    for i in range(len(bits)):
        key = _in_order(bits[i])
        lowest, highest = min(lowest, key if inside[i] else _MAGNITUDE), max(highest, key if inside[i] else -_MAGNITUDE)
    return np.int64(_in_order(lowest)).view(np.float64), np.int64(_in_order(highest)).view(np.float64)


@inlined
def _in_order(bits: int) -> int:
    """From a double's bits to a whole number that sorts as the double does, and back."""
    return bits ^ (bits >> 63 & _MAGNITUDE)
