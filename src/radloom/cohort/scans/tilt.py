"""CT with gantry tilt, whose slices are parallel but step sideways."""

import numpy as np

from radloom.cohort.scans.scan import check_voxel_count, squared
from radloom.volume import Volume


def untilted(tilted: Volume) -> Volume:
    """On a rectangular grid, with each slice moved by whole pixels.

    Nothing is interpolated, so intensities, volumes and textures within slices are those of the scan, and each voxel
    is within half a pixel of its place. An image's edge is repeated to fill the grid; a region gains nothing.
    """
    in_plane = squared(tilted.direction[:, 1:])
    step = tilted.direction[:, 0] * tilted.spacing[0]
    sideways = step @ in_plane
    across = step - in_plane @ sideways
    shifts = np.rint(np.outer(range(len(tilted.array)), sideways / tilted.spacing[1:])).astype(int)
    least, most = shifts.min(axis=0), shifts.max(axis=0)
    check_voxel_count([len(tilted.array), *(tilted.array.shape[1:] + most - least)])
    slices = [
        np.pad(pixels, np.c_[shift - least, most - shift], "constant" if pixels.dtype == bool else "edge")
        for pixels, shift in zip(tilted.array, shifts, strict=True)
    ]
    distance = np.linalg.norm(across)
    return Volume(
        np.stack(slices),
        np.array([distance, *tilted.spacing[1:]]),
        tilted.origin + in_plane @ (least * tilted.spacing[1:]),
        np.c_[across / distance, in_plane],
    )


def with_tilt_restored(mask: Volume, tilted: Volume) -> Volume:
    """ITK and the viewers built on it ignore the tilt, so a mask drawn there has the scan's voxels on a square grid."""
    turned = mask.aligned_with(tilted.direction)
    if turned.array.shape != tilted.array.shape or not np.allclose(turned.spacing[1:], tilted.spacing[1:], rtol=1e-3):
        return mask
    ends = np.array([[0, 0, 0], [len(tilted.array) - 1, 0, 0]])
    apart = np.linalg.norm(turned.position(ends) - tilted.position(ends), axis=1)
    return tilted.holding(turned.array) if apart.min() < tilted.spacing.min() / 4 else mask
