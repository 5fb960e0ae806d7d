"""From a ROI to its maps: PyRadiomics' steps, with the windows shared out among threads."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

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
from radloom.features.settings import Recipe, Settings, VoxelSettings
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
        voxel: The windows' radius, and whether they hold only voxels of the ROI.
        jobs: The number of threads.
        advance: Is told how many more maps are done, in fractions too.

    Attributes:
        box: The ROI's box, widened by the radius.
        region: The ROI within it. Its grid is that of the maps.
    """

    def __init__(
        self,
        image: Volume,
        box: Box,
        inside: np.ndarray,
        voxel: VoxelSettings,
        jobs: int,
        advance: Callable[[float], object] = lambda maps: None,
    ):
        self._image, self._radius, self._jobs, self._advance = image, voxel.radius, jobs, advance
        self.box = widened(box, voxel.radius, whole(image.array))
        part = image.crop(self.box)
        if part.array.size > MAX_MAP_VOXELS:
            raise InputError(
                f"its maps would have {part.array.size:,} voxels; the limit is {MAX_MAP_VOXELS:,}.",
                "Resample it to a wider spacing, or map a smaller ROI.",
            )
        centres = np.zeros(part.shape, bool)
        centres[relative(box, self.box)] = inside
        self.region = part.holding(centres)
        self._centres = centres.reshape(-1, *centres.shape[-2:])
        self._geometry = Geometry(centres if voxel.maskedKernel else np.ones_like(centres), part.spacing)

    def maps(self, recipe: Recipe, wanted: Collection[str]) -> Iterator[Maps]:
        """Those of the `map_names` that are `wanted`: one class of one derived image at a time, in that order."""
        for image_type, settings in recipe.filter_settings.items():
            if any(name in wanted for name in _names_of_type(image_type, recipe, self._image.array.ndim)):
                self._reach(settings)  # refuses a large window before the filter runs
                for prefix, derived in FILTERS[image_type](self._image, self.box, settings):
                    yield from self.of_image(prefix, derived, settings, recipe, wanted)

    def of_image(
        self, prefix: str, derived: np.ndarray | None, settings: Settings, recipe: Recipe, wanted: Collection[str]
    ) -> Iterator[Maps]:
        """As `maps`, for one derived image within `box`. None stands for one that a filter could not make."""
        windows: dict[bool, Windows] = {}
        work = []  # all is set up first, since a class may refuse it
        for family, features in _mappable(recipe).items():
            chosen = {name: feature for feature in features if (name := f"{prefix}_{family}_{feature}") in wanted}
            if not chosen:
                continue
            if derived is None:
                self._advance(len(chosen))
                yield dict.fromkeys(chosen, np.full(np.count_nonzero(self._centres), np.nan))
                continue
            # For first-order maps, PyRadiomics converts the image before it finds the bin edges.
            widens = family == "firstorder" and derived.dtype == np.float32
            if widens not in windows:
                intensities = derived.astype(np.float64) if widens else derived
                windows[widens] = Windows(intensities, self._geometry, self._centres, self._reach(settings), settings)
            work.append((family, chosen, windows[widens], _CLASSES[family](windows[widens], chosen.values())))
        for family, chosen, own, measure in work:
            yield dict(zip(chosen, self._of_class(own, measure, family, chosen.values()), strict=True))

    def _reach(self, settings: Settings) -> np.ndarray:
        return window_reach(self._centres.shape, self._radius, self._geometry.flat_axis(settings))

    def _of_class(self, windows: Windows, measure: Measure, family: str, names: Collection[str]) -> np.ndarray:
        """[feature, voxel]"""
        corners, positions = windows.corners, [FEATURES[family].index(name) for name in names]
        values = np.empty((len(names), len(corners)))
        at_once = 1 + min(_WINDOW_VOXELS_AT_ONCE // len(windows.layout.places), len(corners) // (2 * self._jobs))

        def fill(start: int) -> int:
            own = corners[start : start + at_once]
            rows = np.empty((len(own), len(FEATURES[family])))
            measure(own, rows)
            values[:, start : start + at_once] = rows.T[positions]
            return len(own)

        with threaded_map(self._jobs) as each:
            for done in each(fill, range(0, len(corners), at_once)):
                self._advance(len(names) * done / len(corners))
        return values


@contextmanager
def threaded_map(jobs: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Python's `map` on `jobs` threads. For one, that is the caller's own, which saves handing each task over."""
    with ThreadPoolExecutor(jobs) as threads:
        yield threads.map if jobs > 1 else map


def _mappable(recipe: Recipe) -> dict[str, list[str]]:
    """By class, the features of `recipe` that have maps: all but shape."""
    classes = recipe.featureClass.items()
    return {family: enabled_features(family, listed) for family, listed in classes if family in _CLASSES}


def map_names(recipe: Recipe, dimensions: int) -> list[str]:
    """Of all maps that `recipe` gives for a 2-D or 3-D image, in PyRadiomics' order."""
    return [name for image_type in recipe.filter_settings for name in _names_of_type(image_type, recipe, dimensions)]


def names_under(prefixes: Iterable[str], recipe: Recipe) -> list[str]:
    """Of the maps of the derived images that have these names."""
    features = [f"{family}_{name}" for family, names in _mappable(recipe).items() for name in names]
    return [f"{prefix}_{feature}" for prefix in prefixes for feature in features]


def blank_image(dimensions: int) -> Volume:
    """A filter names its images as it makes them, so it is run on these few voxels to learn their names."""
    return Volume(np.zeros((2,) * dimensions), np.ones(dimensions), np.zeros(dimensions), np.eye(dimensions))


def _names_of_type(image_type: str, recipe: Recipe, dimensions: int) -> list[str]:
    blank = blank_image(dimensions)
    with warnings.catch_warnings(action="ignore"):  # that the voxels are too few
        derived = dict(FILTERS[image_type](blank, whole(blank.array), recipe.filter_settings[image_type]))
    return names_under(derived, recipe)
