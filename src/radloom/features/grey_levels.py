"""How many grey levels a region will have, from its stored voxels: no resampling, no filter and no matrix."""

from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np

from radloom.errors import UnusableRegionError
from radloom.features.binning import bin_edges, check_level_count
from radloom.features.grid import resegment
from radloom.features.methods import Method, Preset
from radloom.features.names import SHAPE_CLASSES
from radloom.features.normalise import Normaliser
from radloom.features.settings import Settings
from radloom.features.standardise import StandardImage
from radloom.volume import Volume

# How the settings start that decide the grid and the bins. PyRadiomics' own engine may be given any others.
_DECIDING = ("bin", "normalize", "removeOutliers", "resegment", "resampled", "interpolator", "correctMask")


class LevelCounter:
    def __init__(self, method: Method, image: Volume):
        self._settings = binning_of(method)
        self._centre, self._spread = 0.0, 1.0
        if self._settings.normalize:
            self._centre, deviation = Normaliser.of(image)
            self._spread = deviation or 1
        elif isinstance(method, Preset) and method.modality == "mri" and method.bin_width:
            self._centre, self._spread = StandardImage(image, z_score=True).z_score or (0, 1)

    def count(self, ordered: np.ndarray) -> tuple[int, float]:
        """The levels that these sorted voxels occupy, and their range in the unit of the bins. Refuses too many."""
        settings, values = self._settings, ordered.astype(float)
        if (self._centre, self._spread) != (0, 1):
            values = (values - self._centre) / self._spread
        if settings.normalize:
            limit = settings.removeOutliers or np.inf
            values = values.clip(-limit, limit) * settings.normalizeScale
        if settings.resegmentRange is not None:
            try:
                values = values[resegment(values, np.ones(len(values), bool), settings)]
            except UnusableRegionError:
                return 0, 0.0
        starts = np.searchsorted(values, bin_edges(values[0], values[-1], settings))
        levels = int(np.count_nonzero(starts[1:] != starts[:-1]) + (starts[-1] < len(values)))
        check_level_count(levels)
        return levels, float(values[-1] - values[0])


def binning_of(method: Method) -> Settings:
    """The grid, and the bins of the original image or else of the first derived one."""
    return _binning_of_preset(method) if isinstance(method, Preset) else _binning_of(method.sections)


@cache
def _binning_of_preset(preset: Preset) -> Settings:
    return _binning_of(preset.sections(np.ones(3)))


def _binning_of(sections: dict[str, Any]) -> Settings:
    types = sections["imageType"]
    own = types.get("Original", next(iter(types.values()))) or {}
    written = {key: value for key, value in sections["setting"].items() if key.startswith(_DECIDING)}
    return Settings.parse(written | {key: value for key, value in own.items() if key.startswith("bin")}, "extract")


def uses_levels(method: Method, sets: Collection[str]) -> bool:
    """Whether any feature that is asked for depends on the bins."""
    if "aerts" in sets or "pyradiomics" not in sets:
        return "aerts" in sets
    return isinstance(method, Preset) or any(
        family not in SHAPE_CLASSES and (family != "firstorder" or not names or {"Entropy", "Uniformity"} & set(names))
        for family, names in method.sections["featureClass"].items()
    )
