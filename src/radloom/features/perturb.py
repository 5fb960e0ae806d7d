"""A region as another reader might have drawn it."""

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter

from radloom.volume import Volume, whole, widened

# In pixels: the standard deviations of the outline's wobble and of its drift in or out, and the wobble's smoothness.
_WOBBLE, _DRIFT, _SMOOTHNESS, _REACH = 0.7, 0.5, 3, 5


def perturbed(region: Volume, number: int) -> Volume:
    """It depends on the region and `number` alone. In millimetres, so between thick slices the outline hardly moves."""
    upright = region.upright()
    box = widened(region.upright_part[1], _REACH, whole(upright.array))
    inside, pixels = upright.array[box], upright.spacing / min(region.voxel_size())
    if inside.all():
        return region
    rng = np.random.default_rng([int(inside.sum()), number])
    depth = np.where(
        inside, distance_transform_edt(inside, pixels) - 0.5, 0.5 - distance_transform_edt(~inside, pixels)
    )
    wobble = gaussian_filter(rng.normal(size=inside.shape), _SMOOTHNESS / pixels)
    redrawn = np.zeros_like(upright.array)
    redrawn[box] = depth + _WOBBLE * (wobble - wobble.mean()) / wobble.std() + _DRIFT * rng.normal() > 0
    return region.holding(upright.holding(redrawn).aligned_with(region.direction).array)
