"""Which voxels of a mask are a region."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from radloom.cohort.scans.scan import Scan
from radloom.errors import Finding, InputError, UnusableRegionError, listing
from radloom.inference.spelling import normalise_name
from radloom.volume import Volume

MAX_LABELS = 32  # with more values and no regions named, a mask is likelier to be blurred, or an image

Label = int | str  # a value or a segment's name


class Segment(NamedTuple):
    number: int
    name: str
    voxels: Callable[[Volume, list[Finding]], Volume]  # given the image, since contours have no grid of their own

    def answers_to(self, label: Label) -> bool:
        return self.number == label if isinstance(label, int) else normalise_name(self.name) == normalise_name(label)


@dataclass
class Segmentation:
    """A mask whose segments have names, and may overlap."""

    segments: list[Segment]
    frames_of_reference: set[str] = field(default_factory=set)
    of_contours: bool = False
    findings: list[Finding] = field(default_factory=list)
    raster: Scan | None = None  # the file's voxels, where the segments are layers or colours of those

    @property
    def names(self) -> list[str]:
        return [segment.name for segment in self.segments]

    @property
    def has_label_values(self) -> bool:
        """In an RTSTRUCT or a SEG, a segment's number is only its place in the file. The first is often the body."""
        return self.raster is not None

    def chosen(self, labels: Sequence[Label]) -> list[Segment]:
        """Without labels, the only segment."""
        names = [label for label in labels if isinstance(label, str)]
        if names and not self.has_label_values:
            labels = names  # the numbers beside them are meant for the cohort's label maps
        if not labels and len(self.segments) > 1:
            raise InputError(
                f"it holds the segments {listing(map(repr, self.names), MAX_LABELS)}, and no regions are named.",
                f"Add to params.yaml:  data.regions: {{{region_name(self.names[0])}: [{json.dumps(self.names[0])}]}}",
            )
        for label in labels:
            alike = [segment.name for segment in self.segments if segment.answers_to(label)]
            if len(alike) > 1:
                raise InputError(
                    f"{label!r} stands for several of its segments: {listing(map(repr, alike))}.",
                    "Give each its own name, and use that in data.regions.",
                )
        return [segment for segment in self.segments if not labels or any(map(segment.answers_to, labels))]


def region_name(name: str) -> str:
    """A segment's name as a key of `data.regions`."""
    return "_".join(re.findall(r"[^\W_]+", name.lower())) or "roi"


def label_region(mask: Volume, label: int, *, copy: bool = True) -> Volume:
    """The voxels that hold `label`, as PyRadiomics picks them. Without `copy`, a binary mask serves as it is."""
    values = whole_labels(mask.array)
    if values is None:
        raise InputError("the mask holds fractions, like an interpolated mask or a scan.", "Threshold it first.")
    if not copy and label == 1 and values.dtype == np.uint8:
        as_it_is = mask.holding(values.view(bool))
        if as_it_is.box and values[as_it_is.box].max() == 1:
            return as_it_is
    region = mask.holding(values == label)
    if region.box is None:
        present = np.unique(values[values != 0])
        held = f"only {listing(present)}. Give one of those as the label" if len(present) else "nothing"
        raise UnusableRegionError(f"Label {label} is not in the mask, which holds {held}.")
    return region


def select_region(mask: Volume, labels: Sequence[Label], threshold: float | None = None) -> Volume:
    """The voxels that hold one of `labels`. Without labels, the mask's one non-zero value is the region."""
    array = np.nan_to_num(mask.array, posinf=0, neginf=0) if mask.array.dtype.kind == "f" else mask.array
    numbers = [int(label) for label in labels if str(label).isdecimal()]
    if labels and not numbers:
        raise InputError(
            f"it has no named segments, so {labels[0]!r} means nothing in it.", "Give label values in data.regions."
        )
    if not labels:
        inside = array != 0
        values = array[inside]
        if not len(values) or values.min() == values.max():
            return mask.holding(inside)
    box = mask.box or (slice(0, 1),) * array.ndim  # all else is background
    whole = whole_labels(array[box])
    if whole is None or (threshold is not None and not labels) or _is_blurred(whole, bool(labels)):
        return mask.holding(_thresholded(array, numbers, threshold))
    inside = np.full(array.shape, True) if 0 in numbers else np.zeros(array.shape, bool)
    if labels:
        inside[box] = reduce(np.logical_or, (whole == number for number in numbers))
        return mask.holding(inside)
    present = np.unique(whole[whole != 0])
    if len(present) > 1:
        raise InputError(
            f"it holds labels {listing(present, MAX_LABELS)}, and no regions are named.",
            f"Add to params.yaml:  data.regions: {{whole: [{listing(present, MAX_LABELS)}]}}",
        )
    inside[box] = whole != 0
    return mask.holding(inside)


def refuse_swapped(image: Volume, mask: Volume) -> None:
    """Judged on a sample of the voxels: a scan has many values, and a mask few."""
    sample = mask.sample()
    is_bytes = sample.dtype == np.uint8  # as most masks are; counting them needs no sorting
    of_mask = np.bincount(sample).nonzero()[0] if is_bytes else np.unique(sample)
    if len(of_mask) <= MAX_LABELS:
        return
    in_image, may_be_soft = len(np.unique(image.sample())), np.nanmax(of_mask) < 1.5
    if in_image < len(of_mask) / 4 and not (may_be_soft and in_image > MAX_LABELS):
        raise InputError("it has far more values than its image, like a scan.", "Are image and mask swapped?")


def whole_labels(values: np.ndarray) -> np.ndarray | None:
    """None if they are fractions, by more than rounding."""
    if values.dtype.kind != "f":
        return values
    labels = np.rint(values)
    return labels if np.abs(values - labels).max(initial=0) <= 1e-3 else None


def _is_blurred(whole: np.ndarray, named: bool) -> bool:
    """An atlas has many labels too, but not 255 as its highest and commonest."""
    if named and whole.max() != 255:
        return False
    values, counts = np.unique(whole[whole != 0], return_counts=True)
    return len(values) > MAX_LABELS and (not named or counts.argmax() == len(values) - 1)


def _thresholded(values: np.ndarray, labels: list[int], threshold: float | None) -> np.ndarray:
    highest = float(values.max())
    full = highest  # the value of a voxel that is wholly inside
    if highest < 1.5:
        full = 1
    elif 200 < highest <= 255:
        full = 255
    if labels and (full not in (1, 255) or full not in labels):
        raise InputError(
            "it holds fractions or blurred edges between its labels, like an interpolated label map or a scan.",
            "Export it with nearest-neighbour interpolation, and check that image and mask are not swapped.",
        )
    if threshold is None:
        raise InputError(
            f"it holds fractions or many values up to {highest:.4g}, like a soft mask or a scan.",
            f"If image and mask are not swapped, add to params.yaml:  extract.mask_threshold: {full / 2:.4g}",
        )
    if full > 1.5 and threshold < 1 and len(np.unique(values[values != 0])) > MAX_LABELS:
        raise InputError(f"its values reach {highest:.4g}, so extract.mask_threshold: {threshold} is on another scale.")
    return values >= threshold
