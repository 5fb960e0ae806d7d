"""Voxel maps in PyRadiomics' form: images of doubles, with `initValue` outside the region."""

from collections import OrderedDict
from ctypes import c_double

import numpy as np
import SimpleITK as sitk

from radloom.errors import InputError
from radloom.features.maps.engine import Mapper, map_names, threaded_map
from radloom.features.settings import Recipe
from radloom.runtime.process import cores
from radloom.volume import Box, Volume

MAX_BYTES = 16 * 10**9  # of all maps of one call


def map_images(
    image: Volume, box: Box, inside: np.ndarray, recipe: Recipe, jobs: int | None = None
) -> OrderedDict[str, sitk.Image]:
    """All maps of `recipe`, on `box` widened by the radius. `inside` is the region within `box`."""
    voxel, jobs = recipe.voxelSetting, cores(jobs)
    mapper = Mapper(image, box, inside, voxel, jobs)
    region, names = mapper.region, map_names(recipe, image.array.ndim)
    if (size := len(names) * region.array.size * 8) > MAX_BYTES:
        raise InputError(
            f"{len(names):,} maps of {region.array.size:,} voxels would take {size / 1e9:,.0f} GB of memory; "
            f"the limit is {MAX_BYTES / 1e9:.0f} GB.",
            "Enable fewer features or image types, or use  radloom maps,  which writes one map at a time.",
        )
    places, grid = np.flatnonzero(region.array), region.to_itk()

    def as_image(values: np.ndarray) -> sitk.Image:
        blank = sitk.Image(grid.GetSize(), sitk.sitkFloat64)
        blank.CopyInformation(grid)
        voxels = _writable_voxels(blank)
        if voxel.initValue != 0:
            voxels[:] = voxel.initValue
        voxels[places] = values
        return blank

    images = OrderedDict[str, sitk.Image]()
    with threaded_map(jobs) as each:
        for maps in mapper.maps(recipe, set(names)):
            images.update(zip(maps, each(as_image, maps.values()), strict=True))
    return images


def _writable_voxels(image: sitk.Image) -> np.ndarray:
    """Of a new image of doubles. Copying an array into it would hold Python's lock, and so idle the other cores."""
    view = sitk.GetArrayViewFromImage(image)
    return np.ctypeslib.as_array((c_double * view.size).from_address(view.ctypes.data))
