"""Labels that a mask holds and no region uses. If label 3 stands for 4 in some cases, their region shrinks."""

from collections.abc import Collection, Mapping

import numpy as np

from radloom.cohort.scans.regions import MAX_LABELS, whole_labels
from radloom.cohort.scans.scan import Scan
from radloom.errors import Finding, listing


def unused_labels(mask: Scan, named: Collection[int], findings: list[Finding]) -> dict[int, str]:
    """Each with its size. They get a warning if the mask also lacks a `named` label, which one may stand for."""
    volume = mask.volume
    voxels = _voxels_by_label(volume.array[volume.box].ravel("K")) if volume.box else {}
    if len(voxels) > MAX_LABELS and max(voxels) == 255:  # blurred edges, which are judged elsewhere
        return {}
    unused = {label: _size(count, mask) for label, count in voxels.items() if label not in named}
    absent = sorted(set(named) - voxels.keys())
    if unused and absent:
        cause = f"no region uses its {describe_labels(unused)}, and it lacks label {listing(absent)} of data.regions."
        fix = "If one stands for the other, add it to data.regions."
        findings.append(Finding.of_file("warning", "swapped-label", cause, fix))
    return unused


def describe_labels(sizes: Mapping[int, str]) -> str:
    return listing(f"label {label} ({size})" for label, size in sizes.items())


def _voxels_by_label(values: np.ndarray) -> dict[int, int]:
    """Empty for a mask of fractions."""
    values = values[values > 0]
    if values.dtype == np.uint8:  # as most masks are; counting them needs no sorting
        return {label: count for label, count in enumerate(np.bincount(values).tolist()) if count}
    labels = whole_labels(values[np.isfinite(values)])
    if labels is None:
        return {}
    held, counts = np.unique(labels[labels > 0], return_counts=True)
    return dict(zip(map(int, held), map(int, counts), strict=True))


def _size(voxels: int, mask: Scan) -> str:
    volume = mask.volume
    if len(volume.shape) == 2 or 1 in volume.shape:
        return f"{voxels:,} pixels"
    return f"{voxels * volume.spacing.prod() / 1000:.3g} ml" if mask.has_size else f"{voxels:,} voxels"
