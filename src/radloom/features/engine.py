"""The native engine: PyRadiomics' steps, in its order, on our kernels."""

from collections.abc import Mapping, Sequence
from functools import cache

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


def native_features(prepared: PreparedRegion, recipe: Recipe) -> dict[str, float]:
    """What PyRadiomics gives for this recipe, under its names and in its order."""
    features = shape_features(prepared.outline, recipe)
    if not recipe.featureClass.keys() & _INTENSITY_CLASSES:
        return features
    for image_type, settings in recipe.filter_settings.items():
        prepared.geometry.lattice(settings)  # refuses a region that is too thin, before any filter runs
        for prefix, derived in FILTERS[image_type](prepared.image, prepared.box, settings):
            features |= image_features(prefix, derived, prepared.geometry, recipe.featureClass, settings)
    return features


def image_features(
    prefix: str,
    intensities: np.ndarray | None,
    geometry: Geometry,
    classes: Mapping[str, Sequence[str] | None],
    settings: Settings,
) -> dict[str, float]:
    """The features of the intensity and texture classes among `classes`. They are NaN without `intensities`."""
    features: dict[str, float] = {}
    levels = None if intensities is None else geometry.levels(intensities, settings)
    for family, listed in classes.items():
        if family not in _INTENSITY_CLASSES:
            continue
        names, positions = _columns(prefix, family, tuple(listed or ()))
        if levels is None:
            features.update(dict.fromkeys(names, np.nan))
        else:
            values = _INTENSITY_CLASSES[family](levels, settings)
            features.update(zip(names, values[positions].tolist(), strict=True))
    return features


def intensity_features(family: str, intensities: np.ndarray, geometry: Geometry, settings: Settings) -> np.ndarray:
    """All values of one class, in the order of `FEATURES`. `intensities` has the shape of `geometry.inside`."""
    return _INTENSITY_CLASSES[family](geometry.levels(intensities, settings), settings)


def shape_features(geometry: Geometry, recipe: Recipe) -> dict[str, float]:
    features: dict[str, float] = {}
    for family in SHAPE_CLASSES:
        if family not in recipe.featureClass:
            continue
        values = geometry.shape(family, recipe.setting)
        if values is not None:
            names, positions = _columns("original", family, recipe.featureClass[family])
            features.update(zip(names, values[positions].tolist(), strict=True))
        elif family == "shape2D" and recipe.setting.force2D and "shape" not in recipe.featureClass:
            raise InputError("shape2D needs a region within one slice.", "Give one slice, or ask for the class shape.")
    return features


@cache
def _columns(prefix: str, family: str, listed: tuple[str, ...] | None) -> tuple[list[str], np.ndarray]:
    """The output names of a class, and where its module puts each value."""
    names = enabled_features(family, listed)
    return [f"{prefix}_{family}_{name}" for name in names], np.array([FEATURES[family].index(n) for n in names], int)
