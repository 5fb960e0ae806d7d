"""From closed contours in millimetres to the voxels of an image whose centres they enclose."""

from collections.abc import Sequence

import numpy as np

from radloom.cohort.scans.dicom.outlines import filled
from radloom.errors import Finding, InputError
from radloom.volume import Volume

_ON_SLICE = 0.2  # of a voxel


def rasterise(
    contours: Sequence[np.ndarray], image: Volume, findings: list[Finding], *, exclusive: bool = False
) -> Volume:
    """Each contour has a row (x, y, z) per point. It is filled in the image's index space, so slices may be oblique.

    With `exclusive` (CLOSEDPLANAR_XOR), whatever two contours share is outside.
    """
    if image.array.ndim != 3:
        raise InputError("its contours are in 3-D, and its image is 2-D.", "Pair the right files.")
    grid = image.upright()  # one orientation, which settles centres that lie on a contour
    outlines = [grid.index(contour[:, ::-1]).round(4) for contour in contours]
    points, shape = np.concatenate(outlines), np.array(grid.array.shape)
    extents = np.max([np.ptp(outline, axis=0) for outline in outlines], axis=0)
    across = int(extents.argmin())
    if extents[across] > 0.5:
        raise InputError(
            "its contours cut through the image's slices.", "Pair it with the series that it was drawn on."
        )
    if (beyond := (np.maximum(-1 - points, points - shape) * grid.spacing).max()) > 0:
        fix = "Check that it was drawn on this image."
        if shape[across] == 1:
            fix = "The image is a single slice. Give the whole series that it was drawn on."
        raise InputError(f"its contours reach {beyond:.3g} mm outside the image.", fix)

    planes: dict[float, list[np.ndarray]] = {}
    for outline in outlines:
        depth = float(outline[:, across].mean())
        depth = next((known for known in planes if abs(known - depth) < 0.05), depth)
        planes.setdefault(depth, []).append(np.delete(outline, across, axis=1))
    inside = np.zeros(shape, bool)
    slices = np.moveaxis(inside, across, 0)
    for number, depth in _plane_of_each_slice(np.sort(list(planes)), len(slices), findings).items():
        slices[number] = filled(planes[depth], slices.shape[1:], exclusive, findings)
    return image.holding(grid.holding(inside).aligned_with(image.direction).array)


def _plane_of_each_slice(depths: np.ndarray, slices: int, findings: list[Finding]) -> dict[int, float]:
    nearest = np.rint(depths).astype(int)
    if np.abs(depths - nearest).max() <= _ON_SLICE and len(set(nearest)) == len(depths):
        if len(depths) > 1 and np.diff(nearest).min() > 1:
            cause = "its contours skip slices, which stay empty."
            fix = "Interpolate them where they were drawn."
            findings.append(Finding.of_file("warning", "contours-skip-slices", cause, fix))
        return {number: depth for number, depth in zip(nearest, depths, strict=True) if 0 <= number < slices}
    cause = "its contours lie between the image's slices, which took the nearest ones."
    findings.append(Finding.of_file("note", "contours-between-slices", cause))
    reach = np.median(np.diff(depths)) / 2 + 1e-3 if len(depths) > 1 else 0.5
    closest = {number: depths[np.abs(depths - number).argmin()] for number in range(slices)}
    return {number: depth for number, depth in closest.items() if abs(depth - number) <= reach}
