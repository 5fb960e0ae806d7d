"""Voxel maps in PyRadiomics' form: images of doubles, with `initValue` outside the region."""

from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

import numpy as np
import SimpleITK as sitk

from radloom.errors import InputError
from radloom.features.maps.engine import Mapper, map_names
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
    places, canvases = np.flatnonzero(region.array), SimpleQueue[np.ndarray]()
    for _ in range(jobs):  # ITK copies a canvas, so the next map needs only the region's voxels replaced
        canvases.put(np.full(region.shape, voxel.initValue, np.float64))

    def as_image(values: np.ndarray) -> sitk.Image:
        canvas = canvases.get()
        try:
            canvas.ravel()[places] = values
            return region.holding(canvas).to_itk()
        finally:
            canvases.put(canvas)

    images: dict[str, Future[sitk.Image]] = {}
    with ThreadPoolExecutor(jobs) as threads:  # beside the next class's windows, since a copy holds Python's lock
        for maps in mapper.maps(recipe, set(names)):
            images |= {name: threads.submit(as_image, values) for name, values in maps.items()}
    return OrderedDict((name, future.result()) for name, future in images.items())
