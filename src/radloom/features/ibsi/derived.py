"""The filtered images of the IBSI set: PyRadiomics' image types and IBSI 2's filters, both on IBSI's grid."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pywt

from radloom.errors import UnusableRegionError
from radloom.features.filtered import filter_margin, filtered
from radloom.features.filters import FILTERS
from radloom.features.ibsi.processing import Processing
from radloom.features.ibsi.region import Image, Region
from radloom.features.methods import SIGMAS_OF_CONTEXT, Roi
from radloom.features.responses import EVERYWHERE
from radloom.features.settings import Settings
from radloom.volume import Box, Volume

_WITHOUT_UNIT = Processing()  # the scan's range and unit say nothing of a filtered image


def derived_images(roi: Roi, region: Region) -> Iterator[Image]:
    """One at a time, so that few are in memory at once."""
    parameters = roi.parameters
    for image_type, settings in parameters.recipe.filter_settings.items():
        if image_type == "Original":
            continue
        for name, values in FILTERS[image_type](*_context(region, image_type, settings), settings):
            if values is None:  # the context is large enough for any scale, so only this cause is left
                raise UnusableRegionError(f"the image is 0 everywhere, so it has no {name}.")
            yield region.image_of(name, values, settings, _WITHOUT_UNIT)
    if parameters.filters:
        margin = filter_margin(parameters, region.grid.spacing, region.slice_axis)
        for name, values, settings in filtered(parameters, *region.surroundings(margin), region.slice_axis):
            yield region.image_of(name, values, settings, _WITHOUT_UNIT)


def _context(region: Region, image_type: str, settings: Settings) -> tuple[Volume, Box]:
    """Wavelets and LoG see the edge voxels repeated past the scan. The other image types depend on the whole scan."""
    spacing = region.grid.spacing
    if image_type == "Wavelet":
        levels = settings.start_level + settings.level
        margin = np.full(len(spacing), pywt.Wavelet(settings.wavelet).dec_len // 2 * levels)
    elif image_type == "LoG":
        margin = np.ceil(SIGMAS_OF_CONTEXT * max(settings.sigma, default=0) / spacing).astype(int) + 2
    else:
        return region.surroundings(np.full(len(spacing), EVERYWHERE))
    image, box = region.surroundings(margin)
    lacking = [
        (more - side.start, side.stop + more - size) for more, side, size in zip(margin, box, image.shape, strict=True)
    ]
    padded = np.pad(image.array, lacking, mode="edge")
    return replace(image, array=padded), tuple(map(slice, margin, padded.shape - margin))
