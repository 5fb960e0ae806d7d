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

from radloom.cohort.scans.regions import label_region
from radloom.compat import operations
from radloom.compat.arguments import Source, parse_recipe, parse_settings, read_volume
from radloom.compat.diagnostics import diagnostics
from radloom.compat.feature_classes import getFeatureClasses
from radloom.compat.log import logger
from radloom.compat.values import typed_features
from radloom.errors import InputError, suggestion
from radloom.features.engine import native_features, shape_features
from radloom.features.names import DEFAULT_CLASSES, FEATURES, SHAPE_CLASSES
from radloom.features.parameter_files import read_parameter_file
from radloom.features.prepare import Geometry, Preparer
from radloom.features.settings import IMAGE_TYPES, Recipe, Settings
from radloom.volume import Volume

Params = str | PathLike[str] | dict[str, Any]

# The settings that PyRadiomics' extractor starts with, in its order. They show in the diagnostics.
_LISTED_SETTINGS = (
    "minimumROIDimensions", "minimumROISize", "normalize", "normalizeScale", "removeOutliers", "resampledPixelSpacing",
    "interpolator", "preCrop", "padDistance", "distances", "force2D", "force2Ddimension", "resegmentRange", "label",
    "additionalInfo",
)  # fmt: skip


class FeatureExtractor:
    """PyRadiomics' features, under its names and with its defaults.

    A wrong setting raises a `ValueError`. One that does nothing is logged as a warning, once.

    Args:
        params: A PyRadiomics parameter file, or a dict with its sections.
        **settings: Settings that override those of its section `setting`.
    """

    def __init__(self, params: Params | None = None, **settings: Any):
        self.featureClassNames = list(FEATURES)
        self.settings = _default_settings()
        self.enabledImagetypes: dict[str, dict[str, Any]] = {"Original": {}}
        self.enabledFeatures: dict[str, list[str] | None] = {family: [] for family in DEFAULT_CLASSES}
        self._validated: tuple[str, Recipe] | None = None
        self._warned: set[str] = set()
        if params is not None:
            self._load(params)
        self.settings.update(settings)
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
        jobs: int | None = None,
    ) -> OrderedDict[str, Any]:
        """The `diagnostics_*` entries, unless `additionalInfo` is off, and then one region's features or maps.

        Args:
            image: The scan, as a path or a SimpleITK image. `imageFilepath` is PyRadiomics' name for it.
            mask: Its label map, in either form. `maskFilepath` is PyRadiomics' name for it.
            label: The value of the region's voxels in the mask. By default, that of the settings.
            label_channel: The layer of a mask that has several. By default, that of the settings.
            voxelBased: Whether to give each feature but shape as a map: a SimpleITK image, in which each voxel of
                the region has the feature of the window around it.
            jobs: How many cores compute maps. By default, all.
        """
        image = imageFilepath if image is None else image
        mask = maskFilepath if mask is None else mask
        recipe = self._recipe()
        settings = recipe.setting
        scan = read_volume(image)
        labels = read_volume(mask, settings.label_channel if label_channel is None else int(label_channel))
        region = label_region(labels, settings.label if label is None else int(label), copy=False)
        if not isinstance(image, sitk.Image):
            scan = _without_unknown(scan, region)
        if not settings.additionalInfo:
            del labels  # as large as the scan, and not needed again
        prepared = Preparer().prepare(scan, region, settings)
        if voxelBased or self.settings.get("voxelBased"):
            from radloom.compat.maps import map_images

            features = map_images(prepared.image, prepared.box, prepared.geometry.inside, recipe, jobs)
        else:
            features = typed_features(native_features(prepared, recipe))
        if not settings.additionalInfo:
            return features
        configuration = self._configuration(label=label, label_channel=label_channel)
        return OrderedDict(diagnostics(scan, labels, region, prepared, settings, configuration)) | features

    @staticmethod
    def loadImage(
        ImageFilePath: Source, MaskFilePath: Source, generalInfo: None = None, **kwargs: Any
    ) -> tuple[sitk.Image, sitk.Image]:
        """The image and the mask, normalised, resampled or cropped as `kwargs` say.

        As in PyRadiomics, the extractor's own settings count only if they are passed, with `**extractor.settings`.

        Args:
            ImageFilePath: The scan, as a path or a SimpleITK image.
            MaskFilePath: Its label map, in either form.
            generalInfo: Not used. It holds the place of PyRadiomics' argument.
            **kwargs: PyRadiomics' settings. Resampling needs `interpolator` as well as `resampledPixelSpacing`.
        """
        settings = parse_settings({"interpolator": None} | kwargs)
        mask = operations.getMask(MaskFilePath, **kwargs)
        if isinstance(ImageFilePath, sitk.Image):
            image = ImageFilePath
        else:
            region = label_region(read_volume(mask), settings.label)
            image = _without_unknown(read_volume(ImageFilePath), region).to_itk()
        if settings.normalize:
            image = operations.normalizeImage(image, **kwargs)
        if settings.resamples:
            return operations.resampleImage(image, mask, **kwargs)
        if settings.preCrop:
            bounds, corrected = operations.checkMask(image, mask, **kwargs)
            return operations.cropToTumorMask(image, mask if corrected is None else corrected, bounds, **kwargs)
        return image, mask

    def computeShape(
        self, image: sitk.Image, mask: sitk.Image, boundingBox: operations.Bounds, **kwargs: Any
    ) -> OrderedDict[str, Any]:
        """The enabled shape features of `mask`, within the `boundingBox` from `checkMask`. `kwargs` are settings."""
        recipe, _ = parse_recipe(kwargs, {}, self.enabledFeatures)
        image, mask = operations.cropToTumorMask(image, mask, boundingBox)
        region = label_region(read_volume(mask), recipe.setting.label)
        return typed_features(shape_features(Geometry(region.array, read_volume(image).spacing), recipe))

    def computeFeatures(
        self, image: sitk.Image, mask: sitk.Image, imageTypeName: str, **kwargs: Any
    ) -> OrderedDict[str, Any]:
        """The other enabled features of `image` as it is, under the prefix `imageTypeName`. `kwargs` are settings."""
        features = OrderedDict()
        for family, names in self._recipe().featureClass.items():
            if family in SHAPE_CLASSES:
                continue
            feature_class = getFeatureClasses()[family](image, mask, **kwargs)
            for name in names or ():
                feature_class.enableFeatureByName(name)
            for name, value in feature_class.execute().items():
                features[f"{imageTypeName}_{family}_{name}"] = value
        return features

    def addProvenance(self, provenance_on: bool = True) -> None:
        """Set `additionalInfo`: whether `execute` gives the `diagnostics_*` entries."""
        self.settings["additionalInfo"] = provenance_on

    def loadParams(self, paramsFile: Params) -> None:
        """Replace all settings, image types and features by those of the file or dict `paramsFile`."""
        self._load(paramsFile)
        self._recipe()

    def loadJSONParams(self, JSON_configuration: str) -> None:
        """As `loadParams`, from the JSON text `JSON_configuration`."""
        self.loadParams(json.loads(JSON_configuration))

    def enableImageTypes(self, **image_types: dict[str, Any]) -> None:
        """Add image types, each with its own settings, such as `LoG={"sigma": [2.0]}`."""
        self.enabledImagetypes.update(image_types)

    def enableImageTypeByName(self, imageType: str, enabled: bool = True, customArgs: dict | None = None) -> None:
        """Add `imageType` with its own settings `customArgs`, or remove it if `enabled` is false."""
        if imageType not in IMAGE_TYPES:
            self._warn(f"There is no image type '{imageType}', so it is ignored. {suggestion(imageType, IMAGE_TYPES)}")
        elif enabled:
            self.enabledImagetypes[imageType] = customArgs or {}
        else:
            self.enabledImagetypes.pop(imageType, None)

    def enableAllImageTypes(self) -> None:
        """Add every image type, without settings of its own."""
        self.enabledImagetypes.update({name: {} for name in IMAGE_TYPES})
        if find_spec("skimage") is None:
            self._warn("LBP2D is left out: it needs scikit-image. In radloom's folder, run:  pip install '.[lbp]'")
            del self.enabledImagetypes["LBP2D"]

    def disableAllImageTypes(self) -> None:
        """Remove every image type. Shape does not depend on them."""
        self.enabledImagetypes = {}

    def enableFeaturesByName(self, **features: list[str] | None) -> None:
        """Choose the features of classes, such as `firstorder=["Mean"]`. An empty list stands for all."""
        self.enabledFeatures.update(features)

    def enableFeatureClassByName(self, featureClass: str, enabled: bool = True) -> None:
        """Add all features of `featureClass`, or remove the class if `enabled` is false."""
        if featureClass not in FEATURES:
            self._warn(f"There is no class '{featureClass}', so it is ignored. {suggestion(featureClass, FEATURES)}")
        elif enabled:
            self.enabledFeatures[featureClass] = []
        else:
            self.enabledFeatures.pop(featureClass, None)

    def enableAllFeatures(self) -> None:
        """Add every class, with all its features but the deprecated ones."""
        self.enabledFeatures.update({family: [] for family in FEATURES})

    def disableAllFeatures(self) -> None:
        """Remove every class."""
        self.enabledFeatures = {}

    def _load(self, params: Params) -> None:
        sections = read_parameter_file(deepcopy(params) if isinstance(params, dict) else Path(params))
        Recipe.parse(sections, "PyRadiomics parameters" if isinstance(params, dict) else str(params))
        self.settings = _default_settings() | sections["setting"] | (sections.get("voxelSetting") or {})
        self.enabledImagetypes, self.enabledFeatures = sections["imageType"], sections["featureClass"]

    def _recipe(self) -> Recipe:
        """Scripts edit the three dicts in place, so they are validated again whenever they have changed."""
        sections = self.settings, self.enabledImagetypes, self.enabledFeatures
        written = repr(sections)
        if self._validated is None or self._validated[0] != written:
            recipe, warnings = parse_recipe(*sections)
            for warning in warnings:
                self._warn(warning)
            self._validated = written, recipe
        return self._validated[1]

    def _configuration(self, **arguments: int | None) -> dict[str, Any]:
        """Copies, so that a later change of the extractor leaves earlier results true."""
        given = {key: value for key, value in arguments.items() if value is not None}
        return {"Settings": self.settings | given, "EnabledImageTypes": deepcopy(self.enabledImagetypes)}

    def _warn(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            logger.warning(warning)


def _default_settings() -> dict[str, Any]:
    defaults = {key: Settings.model_fields[key].default for key in _LISTED_SETTINGS}
    return defaults | {"distances": list(defaults["distances"])}


def _without_unknown(image: Volume, region: Volume) -> Volume:
    """NaN and infinity become 0, as ITK reads them from NIfTI, provided that the region has none."""
    if image.array.dtype.kind != "f" or not (unknown := ~np.isfinite(image.array)).any():
        return image
    if unknown.shape != region.array.shape or (unknown & region.array).any():
        raise InputError("the image holds NaN or infinite values in the region. Take those voxels out of the mask.")
    return image.holding(np.where(unknown, 0, image.array))
