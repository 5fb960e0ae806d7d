"""The native engine behind the interface of PyRadiomics' `RadiomicsFeatureExtractor`."""

import json
from collections import OrderedDict
from copy import deepcopy
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from radloom.cohort.scans.rasters import as_greyscale, read_raster
from radloom.cohort.scans.regions import label_region
from radloom.errors import InputError
from radloom.features.engine import NativeEngine
from radloom.features.names import DEFAULT_CLASSES, FEATURES
from radloom.features.settings import IMAGE_TYPES, Recipe, Settings, read_parameter_file
from radloom.volume import Volume

Source = str | PathLike[str] | sitk.Image
_WITHOUT_EFFECT = ("verbose", "enableCExtensions")  # in PyRadiomics 3 too; older scripts pass them


class FeatureExtractor:
    """PyRadiomics' features, under its names and with its defaults.

    `params` is a PyRadiomics parameter file or dict, and keyword `settings` override its `setting` section.
    Unknown or unsupported settings raise a `ValueError`.
    """

    featureClassNames = tuple(FEATURES)

    def __init__(self, params: str | PathLike[str] | dict[str, Any] | None = None, **settings: Any):
        self.settings: dict[str, Any] = Settings().model_dump()
        self.enabledImagetypes: dict[str, dict[str, Any]] = {"Original": {}}
        self.enabledFeatures: dict[str, list[str] | None] = {family: [] for family in DEFAULT_CLASSES}
        self._validated: tuple[str, Recipe] | None = None
        if params is not None:
            self.loadParams(params)
        self.settings.update({key: value for key, value in settings.items() if key not in _WITHOUT_EFFECT})
        self._recipe()

    def execute(
        self,
        image: Source | None = None,
        mask: Source | None = None,
        label: int | None = None,
        label_channel: int | None = None,
        voxelBased: bool = False,
        *,
        imageFilepath: Source | None = None,
        maskFilepath: Source | None = None,
    ) -> OrderedDict[str, float]:
        """The features of the voxels where `mask` equals `label`. The last two are PyRadiomics' names for the first."""
        image, mask = imageFilepath if image is None else image, maskFilepath if mask is None else mask
        if image is None or mask is None or voxelBased:
            raise InputError("Give an image and a mask. radloom measures regions, and makes no voxel maps.")
        recipe = self._recipe()
        label = recipe.setting.label if label is None else int(label)
        channel = recipe.setting.label_channel if label_channel is None else int(label_channel)
        scan, region = _volume(image), label_region(_volume(mask, channel), label)
        if not isinstance(image, sitk.Image):
            scan = _without_unknown(scan, region)
        return OrderedDict(NativeEngine().measure(scan, region, recipe))

    def addProvenance(self, provenance_on: bool = True) -> None:
        """Accepted for scripts that call it; there are no diagnostics entries either way."""
        self.settings["additionalInfo"] = provenance_on

    def loadParams(self, params: str | PathLike[str] | dict[str, Any]) -> None:
        sections = read_parameter_file(deepcopy(params) if isinstance(params, dict) else Path(params))
        Recipe.parse(sections, "PyRadiomics parameters" if isinstance(params, dict) else str(params))
        self.settings = Settings().model_dump() | sections["setting"]
        self.enabledImagetypes, self.enabledFeatures = sections["imageType"], sections["featureClass"]

    def loadJSONParams(self, JSON_configuration: str) -> None:
        self.loadParams(json.loads(JSON_configuration))

    def enableImageTypes(self, **image_types: dict[str, Any]) -> None:
        self.enabledImagetypes.update(image_types)

    def enableImageTypeByName(self, imageType: str, enabled: bool = True, customArgs: dict | None = None) -> None:
        if enabled:
            self.enabledImagetypes[imageType] = customArgs or {}
        else:
            self.enabledImagetypes.pop(imageType, None)

    def enableAllImageTypes(self) -> None:
        """Without those of which PyRadiomics would give nothing either, and without LBP3D."""
        absent = {"LoG": not self.settings.get("sigma"), "LBP2D": find_spec("skimage") is None}
        self.enabledImagetypes.update({name: {} for name in IMAGE_TYPES if not absent.get(name)})

    def disableAllImageTypes(self) -> None:
        self.enabledImagetypes = {}

    def enableFeaturesByName(self, **features: list[str] | None) -> None:
        self.enabledFeatures.update(features)

    def enableFeatureClassByName(self, featureClass: str, enabled: bool = True) -> None:
        if enabled:
            self.enabledFeatures[featureClass] = []
        else:
            self.enabledFeatures.pop(featureClass, None)

    def enableAllFeatures(self) -> None:
        self.enabledFeatures.update({family: [] for family in FEATURES})

    def disableAllFeatures(self) -> None:
        self.enabledFeatures = {}

    def _recipe(self) -> Recipe:
        """Scripts edit the three dicts in place, so they are validated again whenever they have changed."""
        sections = {"setting": self.settings, "imageType": self.enabledImagetypes, "featureClass": self.enabledFeatures}
        written = repr(sections)
        if self._validated is None or self._validated[0] != written:
            self._validated = written, Recipe.parse(sections, "PyRadiomics parameters")
        return self._validated[1]


RadiomicsFeatureExtractor = FeatureExtractor


def _volume(source: Source, channel: int | None = None) -> Volume:
    key = None if channel is None else "label_channel"
    if isinstance(source, sitk.Image):
        return as_greyscale(Volume.from_itk(source, copy=False), channel, key)
    if isinstance(source, np.ndarray):
        raise InputError("An array has no voxel size. Give a path, or a SimpleITK image with its spacing set.")
    try:
        return as_greyscale(read_raster(Path(source), judged=False).volume, channel, key)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _without_unknown(image: Volume, region: Volume) -> Volume:
    """NaN and infinity become 0, as ITK reads them from NIfTI, provided that the region has none."""
    if image.array.dtype.kind != "f" or not (unknown := ~np.isfinite(image.array)).any():
        return image
    if unknown.shape != region.array.shape or (unknown & region.array).any():
        raise InputError("the image holds NaN or infinite values in the region. Take those voxels out of the mask.")
    return image.holding(np.where(unknown, 0, image.array))
