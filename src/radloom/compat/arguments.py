"""What scripts pass in, as the engine's types: keyword settings, images and masks."""

from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from radloom.cohort.scans.rasters import as_greyscale, read_raster
from radloom.compat.log import logger
from radloom.errors import InputError
from radloom.features.parameter_files import idle_keys
from radloom.features.settings import Recipe, Settings, VoxelSettings
from radloom.volume import Volume

Source = str | PathLike[str] | sitk.Image

_NO_SETTINGS = ("verbose", "enableCExtensions", "voxelBased")  # scripts pass the first two out of habit
_DEFAULTS = {key.lower(): field.default for key, field in Settings.model_fields.items()}
_MISSPELT = 0.88  # the likeness to a setting from which a keyword counts as misspelt: normalise, but not force3D


def parse_recipe(
    keywords: dict[str, Any], image_types: dict[str, Any], features: dict[str, Any]
) -> tuple[Recipe, list[str]]:
    """The validated parameters, and a warning for each key that does nothing.

    PyRadiomics ignores any keyword that it does not know. Here, a misspelt setting that matters is an error.
    """
    ignored: list[str] = []
    of_voxels = {key: _plain(value) for key, value in keywords.items() if key in VoxelSettings.model_fields}
    of_regions = {key: value for key, value in keywords.items() if key not in of_voxels}
    sections = {
        "setting": _settings_among(of_regions, ignored),
        "imageType": {name: _settings_among(own or {}, ignored) for name, own in image_types.items()},
        "featureClass": features,
        "voxelSetting": of_voxels,
    }
    recipe = Recipe.parse(sections, "PyRadiomics parameters")
    return recipe, [*(f"{key} is not a setting, and has no effect." for key in ignored), *idle_keys(recipe)]


def parse_settings(keywords: dict[str, Any]) -> Settings:
    """For a single step. Scripts give every step all their settings, so idle ones only go into the log."""
    recipe, warnings = parse_recipe(keywords, {}, {})
    for warning in warnings:
        logger.info(warning)
    return recipe.setting


def read_volume(source: Source | None, channel: int | None = None) -> Volume:
    """Of a SimpleITK image, a view that is valid while the image lives. `channel` picks one of a mask's layers."""
    key = None if channel is None else "label_channel"
    if isinstance(source, sitk.Image):
        return as_greyscale(Volume.from_itk(source, copy=False), channel, key)
    if isinstance(source, np.ndarray):
        raise InputError("An array has no voxel size. Give a path, or a SimpleITK image with its spacing set.")
    if source is None:
        raise InputError("Give an image and a mask, each as a path or a SimpleITK image.")
    try:
        return as_greyscale(read_raster(Path(source), judged=False).volume, channel, key)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def check_same_size(image: Volume, mask: Volume) -> None:
    """For the steps in which PyRadiomics pairs voxels by index, and reads nothing of the mask's place in space."""
    if image.array.shape != mask.array.shape:
        raise InputError(
            f"the mask has {mask.describe_grid()}, the image {image.describe_grid()}. "
            "Put the mask on the image's grid first, with imageoperations.checkMask(image, mask, correctMask=True)."
        )


def _settings_among(keywords: dict[str, Any], ignored: list[str]) -> dict[str, Any]:
    """Those that are settings or misspelt ones, without NumPy's types. The others are added to `ignored`."""
    settings = {}
    for key, value in keywords.items():
        if key in Settings.model_fields or _is_costly_misspelling(key, _plain(value)):
            settings[key] = _plain(value)
        elif key not in _NO_SETTINGS:
            ignored.append(key)
    return settings


def _is_costly_misspelling(key: str, value: Any) -> bool:
    """Many scripts have `Interpolator=sitk.sitkBSpline`, which asks for the default and so loses nothing."""
    matches = get_close_matches(key.lower(), _DEFAULTS, 1, _MISSPELT)
    if not matches:
        return False
    if matches == ["interpolator"] and value == sitk.sitkBSpline:  # the default, by its number
        return False
    return bool(value != _plain(_DEFAULTS[matches[0]]))


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
