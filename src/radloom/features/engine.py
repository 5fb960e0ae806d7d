"""The native engine: PyRadiomics' steps, in its order, on our kernels."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from radloom.errors import InputError
from radloom.features import firstorder, glcm, gldm, glrlm, glszm, ngtdm
from radloom.features.filters import FILTERS
from radloom.features.names import FEATURES, SHAPE_CLASSES, enabled_features
from radloom.features.prepare import Geometry, PreparedRegion
from radloom.features.settings import Recipe, Settings

_INTENSITY_CLASSES = {
    "firstorder": firstorder.features,
    "glcm": glcm.features,
    "gldm": gldm.features,
    "glrlm": glrlm.features,
    "glszm": glszm.features,
    "ngtdm": ngtdm.features,
}

_Classes = tuple[tuple[str, tuple[str, ...]], ...]  # each with the features that are listed for it


class Features(NamedTuple):
    """Values and their full names, such as original_shape_Elongation. Those of an ROI become a dict only once."""

    names: Sequence[str]
    values: np.ndarray

    def as_dict(self) -> dict[str, float]:
        return dict(zip(self.names, self.values.tolist(), strict=True))


def native_features(prepared: PreparedRegion, recipe: Recipe) -> Features:
    """What PyRadiomics gives for this recipe, under its names and in its order."""
    parts = [shape_features(prepared.outline, recipe)]
    if recipe.featureClass.keys() & _INTENSITY_CLASSES:
        for image_type, settings in recipe.filter_settings.items():
            prepared.geometry.lattice(settings)  # refuses a region that is too thin, before any filter runs
            for prefix, derived in FILTERS[image_type](prepared.image, prepared.box, settings):
                parts.append(image_features(prefix, derived, prepared.geometry, recipe.featureClass, settings))
    names, values = zip(*parts, strict=True)
    return Features(list(chain.from_iterable(names)), np.concatenate(values))


def image_features(
    prefix: str,
    intensities: np.ndarray | None,
    geometry: Geometry,
    classes: Mapping[str, Sequence[str] | None],
    settings: Settings,
) -> Features:
    """The features of the intensity and texture classes among `classes`. They are NaN without `intensities`."""
    chosen = tuple((family, tuple(listed or ())) for family, listed in classes.items() if family in _INTENSITY_CLASSES)
    if intensities is None:
        names, _ = _columns(prefix, chosen)
        return Features(names, np.full(len(names), np.nan))
    levels = geometry.levels(intensities, settings)
    return _picked(prefix, chosen, [_INTENSITY_CLASSES[family](levels, settings) for family, _ in chosen])


def intensity_features(family: str, intensities: np.ndarray, geometry: Geometry, settings: Settings) -> np.ndarray:
    """All values of one class, in the order of `FEATURES`. `intensities` has the shape of `geometry.inside`."""
    return _INTENSITY_CLASSES[family](geometry.levels(intensities, settings), settings)


def shape_features(geometry: Geometry, recipe: Recipe) -> Features:
    chosen, by_class = [], []
    for family in SHAPE_CLASSES:
        if family not in recipe.featureClass:
            continue
        values = geometry.shape(family, recipe.setting)
        if values is not None:
            chosen.append((family, recipe.featureClass[family] or ()))
            by_class.append(values)
        elif family == "shape2D" and recipe.setting.force2D and "shape" not in recipe.featureClass:
            raise InputError("shape2D needs a region within one slice.", "Give one slice, or ask for the class shape.")
    return _picked("original", tuple(chosen), by_class)


def _picked(prefix: str, chosen: _Classes, by_class: list[np.ndarray]) -> Features:
    """The enabled features, from all values of each chosen class."""
    names, positions = _columns(prefix, chosen)
    return Features(names, np.concatenate(by_class).take(positions) if by_class else np.empty(0))


@cache
def _columns(prefix: str, chosen: _Classes) -> tuple[tuple[str, ...], np.ndarray]:
    """The output names, and where each value stands when those of the classes are put end to end."""
    positions, start = {}, 0
    for family, listed in chosen:
        for name in enabled_features(family, listed):
            positions[f"{prefix}_{family}_{name}"] = start + FEATURES[family].index(name)
        start += len(FEATURES[family])
    return tuple(positions), np.array(list(positions.values()), int)
