"""The filtered images of `extract.filters`, as the feature sets receive them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from radloom.features.methods import Roi
from radloom.features.responses import reach, response_maps
from radloom.features.settings import Settings
from radloom.volume import odd_axis


class Response(NamedTuple):
    """One filtered image of an ROI.

    Attributes:
        name: The prefix of its columns.
        values: Within the box of the prepared ROI.
        settings: The ROI's, with this image's own discretisation.
    """

    name: str
    values: np.ndarray
    settings: Settings


def responses(roi: Roi) -> Iterator[Response]:
    """One at a time, so that few are in memory at once."""
    filters, settings = roi.parameters.filters, roi.parameters.settings
    if not filters:
        return
    slices = settings.force2Ddimension if settings.force2D else odd_axis(roi.image.spacing), settings.force2D
    margin = np.max([reach(each, roi.prepared.image.spacing, *slices) for each in filters], axis=0)
    image, box = roi.surroundings(margin)
    for each in filters:
        # A response is not in the scan's unit, so neither the scan's bin width nor its shift applies.
        own = {"binCount": None, "binWidth": each.bin_width} if each.bin_width else {"binCount": each.bin_count}
        own_settings = settings.model_copy(update=own | {"voxelArrayShift": 0})
        for name, values in response_maps(each, image, box, *slices):
            yield Response(name, values, own_settings)
