"""What the presets do before measuring, so that neither storage order nor surrounding air moves a value."""

import numpy as np

from radloom.errors import InputError
from radloom.features.grid import MAX_VOXELS, region_box
from radloom.features.jit import summing_kernel
from radloom.volume import Box, Volume, box_size, whole

_FOREGROUND_FRACTION = 1 / 3
_ARTEFACT_FACTOR = 20


class StandardImage:
    """An image in LPS order, without its blank border, from which regions are cut in floating point."""

    def __init__(self, image: Volume, *, z_score: bool):
        self.image = image.aligned_with(np.eye(image.array.ndim))
        self.content = _content_box(self.image.array)
        self.z_score = _foreground_statistics(self.image.array[self.content]) if z_score else None

    def cut(self, region: Volume, margin: np.ndarray) -> tuple[Volume, Volume]:
        """The image and the region around the region's box. Past the image's content, its edge is repeated."""
        axes = np.eye(region.array.ndim)
        inside = region.aligned_with(axes).array
        box = region_box(inside)
        if (voxels := (box_size(box) + 2.0 * margin).prod()) > MAX_VOXELS:
            raise InputError(
                f"the region's box and its margin have {voxels:,.0f} voxels; the limit is {MAX_VOXELS:,}. "
                "Check that the voxel size is in mm, or resample the image."
            )
        values, inside = self.image.array, np.pad(inside[box], np.c_[margin, margin])
        for axis, (side, content, more) in enumerate(zip(box, self.content, margin, strict=True)):
            first, last = min(side.start, content.start), max(side.stop, content.stop) - 1
            values = values.take(np.arange(side.start - more, side.stop + more).clip(first, last), axis)
        values = values.astype(np.float64)
        if self.z_score is not None:
            values = (values - self.z_score[0]) / self.z_score[1]
            _settle_ties(values, inside)
        cut = Volume(values, self.image.spacing, np.zeros(len(axes)), axes)
        return cut, cut.holding(inside)


def _content_box(values: np.ndarray) -> Box:
    """What is left when outer planes that hold a single value, as padding does, are peeled off."""
    box, peeled = list(whole(values)), True
    while peeled:
        peeled = False
        for axis, end in np.ndindex(values.ndim, 2):
            while box[axis].stop - box[axis].start > 1:
                plane = values[tuple(box)].swapaxes(0, axis)[-end]
                if plane.size == 1 or plane.min() != plane.max():
                    break
                box[axis], peeled = slice(box[axis].start + 1 - end, box[axis].stop - end), True
    return tuple(box)


def _foreground_statistics(values: np.ndarray) -> tuple[float, float]:
    """Mean and standard deviation of the voxels between a third and twenty times their own mean.

    That threshold is a fixed point which only the foreground enters, so it does not depend on how much air
    there is, as the image's mean or Otsu's threshold do.
    """
    flat = np.nan_to_num(np.ascontiguousarray(values, np.float32).ravel(), posinf=0, neginf=0)
    sample = np.abs(flat[flat != 0][:: len(flat) // 100_000 | 1], dtype=np.float64)
    if not len(sample):
        return 0.0, 1.0
    # A geometric mean weighted by brightness: a start that air hardly lowers, nor a hot voxel raises.
    level = float(np.exp(np.average(np.log(sample), weights=sample)))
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


def _settle_ties(values: np.ndarray, inside: np.ndarray) -> None:
    """Whole-number scans have voxels exactly on bin edges, and after a z-score rounding would pick their bin.

    Lowering the region's minimum by a billionth of its range puts every edge just below them, where it belongs.
    """
    within = values[inside]
    lowest = within.min()
    values[inside & (values == lowest)] = lowest - 1e-9 * (within.max() - lowest)
