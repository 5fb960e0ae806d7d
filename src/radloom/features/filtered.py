"""The filtered images of `extract.filters`, as the feature sets receive them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from radloom.features.methods import ParameterFile, Roi
from radloom.features.responses import reach, response_maps
from radloom.features.settings import Settings
from radloom.volume import Box, Volume, odd_axis


class Response(NamedTuple):
    """One filtered image of an ROI.

    Attributes:
        name: The prefix of its columns.
        values: Within the box that was filtered.
        settings: The ROI's, with this image's own discretisation.
    """

    name: str
    values: np.ndarray
    settings: Settings


def responses(roi: Roi) -> Iterator[Response]:
    """Those of the prepared ROI."""
    parameters, settings = roi.parameters, roi.parameters.settings
    if parameters.filters:
        slice_axis = settings.force2Ddimension if settings.force2D else odd_axis(roi.cut[0].spacing)
        margin = filter_margin(parameters, roi.prepared.image.spacing, slice_axis)
        yield from filtered(parameters, *roi.surroundings(margin), slice_axis)


def filter_margin(parameters: ParameterFile, spacing: np.ndarray, slice_axis: int) -> np.ndarray:
    """How many voxels around a box the filters read, along each axis."""
    in_plane = parameters.settings.force2D
    return np.max([reach(each, spacing, slice_axis, in_plane) for each in parameters.filters], axis=0)


def filtered(parameters: ParameterFile, image: Volume, box: Box, slice_axis: int) -> Iterator[Response]:
    """The responses within `box`. One at a time, so that few are in memory at once."""
    settings = parameters.settings
    for each in parameters.filters:
        # A response is not in the scan's unit, so neither the scan's bin width nor its shift applies.
        own = {"binCount": None, "binWidth": each.bin_width} if each.bin_width else {"binCount": each.bin_count}
        own_settings = settings.model_copy(update=own | {"voxelArrayShift": 0})
        for name, values in response_maps(each, image, box, slice_axis, settings.force2D):
            yield Response(name, values, own_settings)
