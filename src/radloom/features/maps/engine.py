"""From a ROI to its maps: PyRadiomics' steps, with the windows shared out among threads."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from radloom.errors import InputError
from radloom.features.filters import FILTERS
from radloom.features.maps.firstorder import firstorder_maps
from radloom.features.maps.glcm import glcm_maps
from radloom.features.maps.glrlm import glrlm_maps
from radloom.features.maps.neighbourhoods import gldm_maps, glszm_maps, ngtdm_maps
from radloom.features.maps.window import Measure, Windows, window_reach
from radloom.features.names import FEATURES, enabled_features
from radloom.features.prepare import Geometry
from radloom.features.settings import Recipe, Settings
from radloom.volume import Box, Volume, relative, whole, widened

MAX_MAP_VOXELS = 100_000_000  # in the box of a ROI
_CLASSES = {
    "firstorder": firstorder_maps,
    "glcm": glcm_maps,
    "gldm": gldm_maps,
    "glrlm": glrlm_maps,
    "glszm": glszm_maps,
    "ngtdm": ngtdm_maps,
}
_WINDOW_VOXELS_AT_ONCE = 100_000  # a task of some milliseconds, so that threads end together and Ctrl-C is heard

Maps = dict[str, np.ndarray]  # by name, a value for each voxel of the ROI


class Mapper:
    """The maps of one ROI.

    Args:
        image: All of the image that filters see.
        box: The ROI's box in it.
        inside: The ROI, within that box.
        radius: How many voxels a window reaches from its centre.
        masked: Whether a window holds only voxels of the ROI.
        jobs: The number of threads.
        advance: Is told how many more maps are done, in fractions too.

    Attributes:
        region: The ROI, on the grid of the maps: its box, widened by the radius.
    """

    def __init__(
        self,
        image: Volume,
        box: Box,
        inside: np.ndarray,
        *,
        radius: int,
        masked: bool,
        jobs: int,
        advance: Callable[[float], object] = lambda maps: None,
    ):
        self._image, self._radius, self._jobs, self._advance = image, radius, jobs, advance
        self._box = widened(box, radius, whole(image.array))
        part = image.crop(self._box)
        if part.array.size > MAX_MAP_VOXELS:
            raise InputError(
                f"its maps would have {part.array.size:,} voxels; the limit is {MAX_MAP_VOXELS:,}.",
                "Resample it to a wider spacing, or map a smaller ROI.",
            )
        centres = np.zeros(part.shape, bool)
        centres[relative(box, self._box)] = inside
        self.region = part.holding(centres)
        self._centres = centres.reshape(-1, *centres.shape[-2:])
        self._geometry = Geometry(centres if masked else np.ones_like(centres), part.spacing)

    def maps(self, recipe: Recipe, wanted: Collection[str]) -> Iterator[Maps]:
        """Those of the `map_names` that are `wanted`: one class of one derived image at a time, in that order."""
        features = mappable_features(recipe)
        for image_type, settings in recipe.filter_settings.items():
            if not any(name in wanted for name in _names_of_type(image_type, recipe, self._image.array.ndim)):
                continue
            reach = window_reach(self._centres.shape, self._radius, self._geometry.flat_axis(settings))
            for prefix, derived in FILTERS[image_type](self._image, self._box, settings):
                chosen = {}
                for family, names in features.items():
                    if own := [name for name in names if f"{prefix}_{family}_{name}" in wanted]:
                        chosen[family] = own
                for family, values in self._of_image(derived, chosen, reach, settings):
                    yield {f"{prefix}_{family}_{name}": row for name, row in zip(chosen[family], values, strict=True)}

    def _of_image(
        self, derived: np.ndarray | None, chosen: Mapping[str, list[str]], reach: np.ndarray, settings: Settings
    ) -> Iterator[tuple[str, np.ndarray]]:
        if derived is None:  # the filter has warned of it
            for family, names in chosen.items():
                self._advance(len(names))
                yield family, np.full((len(names), np.count_nonzero(self._centres)), np.nan)
            return
        windows: dict[bool, Windows] = {}
        measures = {}  # all are made first, since one may refuse its work
        for family, names in chosen.items():
            # For first-order maps, PyRadiomics converts the image before it finds the bin edges.
            widens = family == "firstorder" and derived.dtype == np.float32
            if widens not in windows:
                intensities = derived.astype(np.float64) if widens else derived
                windows[widens] = Windows(intensities, self._geometry, self._centres, reach, settings)
            measures[family] = windows[widens], _CLASSES[family](windows[widens], names)
        for family, names in chosen.items():
            yield family, self._of_class(*measures[family], family, names)

    def _of_class(self, windows: Windows, measure: Measure, family: str, names: list[str]) -> np.ndarray:
        """[feature, voxel]"""
        corners, positions = windows.corners, [FEATURES[family].index(name) for name in names]
        values = np.empty((len(names), len(corners)))
        at_once = max(_WINDOW_VOXELS_AT_ONCE // len(windows.layout.places), 1)

        def fill(start: int) -> int:
            own = corners[start : start + at_once]
            rows = np.empty((len(own), len(FEATURES[family])))
            measure(own, rows)
            values[:, start : start + at_once] = rows.T[positions]
            return len(own)

        with ThreadPoolExecutor(self._jobs) as threads:
            for done in threads.map(fill, range(0, len(corners), at_once)):
                self._advance(len(names) * done / len(corners))
        return values


def mappable_features(recipe: Recipe) -> dict[str, list[str]]:
    """By class, the features of `recipe` that have maps: all but shape."""
    classes = recipe.featureClass.items()
    return {family: enabled_features(family, listed) for family, listed in classes if family in _CLASSES}


def map_names(recipe: Recipe, dimensions: int) -> list[str]:
    """Of all maps that `recipe` gives for a 2-D or 3-D image, in PyRadiomics' order."""
    return [name for image_type in recipe.filter_settings for name in _names_of_type(image_type, recipe, dimensions)]


def _names_of_type(image_type: str, recipe: Recipe, dimensions: int) -> list[str]:
    """A filter names its images as it makes them, so it is run on a few blank voxels."""
    blank = Volume(np.zeros((2,) * dimensions), np.ones(dimensions), np.zeros(dimensions), np.eye(dimensions))
    with warnings.catch_warnings(action="ignore"):  # that they are too few
        derived = dict(FILTERS[image_type](blank, whole(blank.array), recipe.filter_settings[image_type]))
    features = [f"{family}_{name}" for family, names in mappable_features(recipe).items() for name in names]
    return [f"{prefix}_{feature}" for prefix in derived for feature in features]
