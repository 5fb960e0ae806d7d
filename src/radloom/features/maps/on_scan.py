"""The maps of a study's ROI, brought back to the grid of its scan."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from radloom.errors import InputError
from radloom.features.filtered import responses
from radloom.features.maps.engine import Mapper, Maps, blank_image, map_names, names_under
from radloom.features.methods import ParameterFile, Roi
from radloom.features.responses import response_maps
from radloom.features.settings import VoxelSettings
from radloom.params.filters import Filter
from radloom.volume import Volume, relative, whole

_TIE = 1e-6  # of a voxel: a centre midway between two goes the same way, whatever the rounding


class ScanMaps:
    """The maps of one ROI on one scan.

    Args:
        roi: As the study measures it. A preset has turned and cut it, and either method may resample it.
        mask: The same ROI on the scan's grid.
        wanted: The names of the maps to make.
        voxel: The windows.
        jobs: The number of threads.
        advance: As for `Mapper`.
    """

    def __init__(
        self,
        roi: Roi,
        mask: Volume,
        wanted: Collection[str],
        voxel: VoxelSettings,
        jobs: int,
        advance: Callable[[float], object],
    ):
        parameters, dimensions = roi.parameters, roi.scan.array.ndim
        filters = [
            each
            for each in parameters.filters
            if any(name in wanted for name in _names_of_filter(each, parameters, dimensions))
        ]
        if filters and not voxel.maskedKernel:
            raise InputError("maskedKernel: false does not apply to extract.filters.", "Remove it, or choose features.")
        self._roi = roi = replace(roi, parameters=replace(parameters, filters=tuple(filters)))
        self._mask, self._wanted, prepared = mask, wanted, roi.prepared
        self._mapper = Mapper(prepared.image, prepared.box, prepared.geometry.inside, voxel, jobs, advance)
        self._targets, self._sources = _correspondence(mask, roi, self._mapper.region)

    def __iter__(self) -> Iterator[Maps]:
        """One class of one derived image at a time. The values are for `on_scan`."""
        mapper, recipe = self._mapper, self._roi.parameters.recipe
        yield from mapper.maps(recipe, self._wanted)
        for response in responses(self._roi):
            values = np.zeros(mapper.region.shape, response.values.dtype)
            values[relative(self._roi.prepared.box, mapper.box)] = response.values
            yield from mapper.of_image(response.name, values, response.settings, recipe, self._wanted)

    def on_scan(self, values: np.ndarray) -> Volume:
        """In single precision, and NaN outside the ROI."""
        array = np.full(self._mask.shape, np.nan, np.float32)
        with np.errstate(over="ignore"):
            array.ravel()[self._targets] = values[self._sources]
        return self._mask.holding(array)


def study_map_names(parameters: ParameterFile, dimensions: int) -> list[str]:
    """Of all maps of a 2-D or 3-D image: those of PyRadiomics' image types, and then those of `extract.filters`."""
    of_filters = [name for each in parameters.filters for name in _names_of_filter(each, parameters, dimensions)]
    return map_names(parameters.recipe, dimensions) + of_filters


def _names_of_filter(chosen: Filter, parameters: ParameterFile, dimensions: int) -> list[str]:
    blank, prefixes = blank_image(dimensions), []
    with suppress(InputError):  # a 3-D filter gives none for a 2-D image
        found = response_maps(chosen, blank, whole(blank.array), in_plane=parameters.settings.force2D)
        prefixes = [name for name, _ in found]
    return names_under(prefixes, parameters.recipe)


def _correspondence(mask: Volume, roi: Roi, mapped: Volume) -> tuple[np.ndarray, np.ndarray]:
    """The voxels of `mask` whose centres lie in a voxel of `mapped`, and the numbers of those within `mapped`."""
    targets = np.flatnonzero(mask.array)
    positions = mask.position(np.column_stack(np.unravel_index(targets, mask.shape)))
    if roi.standard:  # a preset cuts the upright ROI out with a margin, and gives it coordinates of its own
        upright = mask.upright()
        index = upright.index(positions)
        if roi.scan.array.ndim < mask.array.ndim:
            index = np.delete(index, upright.shape.index(1), axis=1)
        _, margin = roi.standard
        positions = roi.cut[0].position(index - index.min(axis=0) + margin)

    numbers = np.full(mapped.shape, -1, np.int32)
    numbers[mapped.array] = np.arange(np.count_nonzero(mapped.array))
    nearest = np.floor(mapped.index(positions) + 0.5 + _TIE).astype(int)
    within = ((nearest >= 0) & (nearest < mapped.shape)).all(axis=1)
    sources = numbers[tuple(nearest[within].T)]
    return targets[within][sources >= 0], sources[sources >= 0]
