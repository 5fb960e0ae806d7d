"""From a mask file to regions on the grid of an image."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from radloom.errors import InputError, UnusableRegionError, listing
from radloom.volume import Volume, bounding_box

_MAX_LABELS = 32  # with more values and no regions named, a mask is likelier to be an image
_TOLERANCE = 0.02  # of a voxel, at every corner of the mask: headers round, but not by this much


def label_region(mask: Volume, label: int) -> Volume:
    """The voxels that hold `label`, as PyRadiomics picks them."""
    values = _whole_labels(mask.array)
    inside = values == label
    if not inside.any():
        present = np.unique(values[values != 0])
        held = f"only {listing(present)}. Give one of those as the label" if len(present) else "nothing"
        raise UnusableRegionError(f"Label {label} is not in the mask, which holds {held}.")
    return mask.holding(inside)


def select_region(mask: Volume, labels: Sequence[int]) -> Volume:
    """The voxels that hold one of `labels`. Without labels, the mask's one non-zero value is the region."""
    if labels:
        whole = _whole_labels(mask.array)
        return mask.holding(reduce(np.logical_or, (whole == label for label in labels)))
    inside = mask.array != 0
    values = mask.array[inside]
    if len(values) and values.min() != values.max():
        present = np.unique(_whole_labels(values))
        if len(present) > _MAX_LABELS:
            raise InputError(
                f"it holds {len(present)} different values, like a scan or a blurred mask. "
                "Check that image and mask are not swapped."
            )
        if len(present) > 1:
            raise InputError(
                f"it holds labels {listing(present, _MAX_LABELS)}, and no regions are named.\n"
                f"Add to params.yaml:  data.regions: {{whole: [{listing(present, _MAX_LABELS)}]}}"
            )
    return mask.holding(inside)


def refuse_swapped(image: Volume, mask: Volume) -> None:
    """Judged on a sample of the voxels: a scan has many values, and a mask few."""

    def values(volume: Volume) -> int:
        return len(np.unique(volume.array.flat[:: volume.array.size // 4000 | 1]))

    if (in_mask := values(mask)) > _MAX_LABELS and values(image) < in_mask / 4:
        raise InputError("it has far more values than its image, like a scan. Are image and mask swapped?")


def place_on(region: Volume, image: Volume) -> Volume:
    """`region` on the image's grid, voxel for voxel. It may be stored flipped, permuted or cut to a box."""
    if region.array.ndim == image.array.ndim:
        turned = region.aligned_with(image.direction)
        size, image_size = np.array(turned.array.shape), np.array(image.array.shape)
        corners = np.array(list(np.ndindex((2,) * len(size)))) * np.maximum(size - 1, 1)
        shifts = image.index(turned.position(corners)) - corners
        start = np.rint(shifts[0]).astype(int)
        same_size = (size == image_size).all()
        # Files made from bare arrays all start at 0, so their origin says nothing of where a smaller one belongs.
        located = region.origin.any() or image.origin.any()
        if np.abs(shifts - start).max() <= _TOLERANCE and (same_size or located):
            if same_size and not start.any():
                return image.holding(turned.array)
            within_image = (start >= 0).all() and (start + size <= image_size).all()
            around_image = (start <= 0).all() and (start + size >= image_size).all()
            box = bounding_box(turned.array) or (slice(0, 0),) * len(size)
            low, high = np.array([(side.start, side.stop) for side in box]).T + start
            if (within_image or around_image) and ((low == high).all() or ((low >= 0) & (high <= image_size)).all()):
                placed = np.zeros(image.array.shape, bool)
                placed[tuple(map(slice, low, high))] = turned.array[box]
                return image.holding(placed)
    raise InputError(
        f"it does not fit its image. The mask has {region.describe_grid()}, the image {image.describe_grid()}"
        f"{_tilt(region, image)}.\nCheck that the two belong together, and export the mask on the image's grid."
    )


def _tilt(region: Volume, image: Volume) -> str:
    if region.direction.shape != image.direction.shape:
        return ""
    degrees = np.degrees(np.arccos(np.clip((region.direction * image.direction).sum(axis=0), -1, 1))).max()
    return f", and their axes are {degrees:.2f} degrees apart" if degrees >= 0.01 else ""


def _whole_labels(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values
    labels = np.rint(values)
    if not np.abs(values - labels).max(initial=0) <= 1e-3:
        raise InputError(
            "the mask holds fractions, like an interpolated mask or a scan. "
            "Threshold it to whole-number labels, and check that image and mask are not swapped."
        )
    return labels.astype(np.int64)
