"""PyRadiomics' feature classes, each of which measures one family on an image and a mask as they are given."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import SimpleITK as sitk

from radloom.cohort.scans.regions import label_region
from radloom.compat.arguments import check_same_size, parse_recipe, parse_settings, read_volume
from radloom.compat.log import logger
from radloom.compat.values import SCALARS
from radloom.errors import InputError, suggestion
from radloom.features.engine import intensity_features
from radloom.features.grid import region_box
from radloom.features.names import FEATURES, OFF_BY_DEFAULT, REMOVED, SHAPE_CLASSES
from radloom.features.prepare import Geometry
from radloom.volume import whole, widened


class RadiomicsFeaturesBase:
    """One family of features. It does not normalise, resample or resegment, and it pairs voxels by their index.

    Each feature also has a method, such as `getMeanFeatureValue`.

    Args:
        inputImage: The scan, as a SimpleITK image.
        inputMask: A label map of the same size.
        **kwargs: PyRadiomics' settings, such as `label` and `binWidth`. With `voxelBased=True`, `execute` gives maps
            on the image's grid.
    """

    family: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "family" in vars(cls):
            for name in FEATURES[cls.family] + REMOVED.get(cls.family, ()):
                setattr(cls, f"get{name}FeatureValue", _feature_method(cls.family, name))

    def __init__(self, inputImage: sitk.Image, inputMask: sitk.Image, **kwargs: Any):
        self._settings = parse_settings(kwargs)
        self.voxelBased = bool(kwargs.get("voxelBased"))
        if self.voxelBased and self.family in SHAPE_CLASSES:
            raise InputError("Shape has no voxel maps. Leave voxelBased off.")
        image = read_volume(inputImage)
        region = label_region(read_volume(inputMask, self._settings.label_channel), self._settings.label)
        check_same_size(image, region)
        self._spacing = image.spacing
        self.inputImage, self.inputMask = inputImage, inputMask
        self.imageArray, self.maskArray = np.array(image.array), region.array
        self.settings, self.label, self.logger = kwargs, self._settings.label, logger
        self.featureNames = self.getFeatureNames()
        self.enabledFeatures: dict[str, bool] = {}
        self.featureValues: dict[str, Any] = {}

    @classmethod
    def getFeatureNames(cls) -> dict[str, bool]:
        """Each feature of the class, and whether it is deprecated and therefore off by default."""
        deprecated = OFF_BY_DEFAULT + REMOVED.get(cls.family, ())
        methods = [name for name in dir(cls) if name.startswith("get") and name.endswith("FeatureValue")]
        names = [method.removeprefix("get").removesuffix("FeatureValue") for method in methods]
        return {name: name in deprecated for name in names}

    def enableFeatureByName(self, featureName: str, enable: bool = True) -> None:
        """Turn the feature `featureName` on, or off if `enable` is false."""
        if featureName not in self.featureNames:
            raise LookupError(
                f"{self.family} has no feature '{featureName}'. {suggestion(featureName, self.featureNames)}"
            )
        self.enabledFeatures[featureName] = enable

    def enableAllFeatures(self) -> None:
        """Turn on all features but the deprecated ones."""
        self.enabledFeatures.update({name: True for name, deprecated in self.featureNames.items() if not deprecated})

    def disableAllFeatures(self) -> None:
        """Forget the choice of features, and their values."""
        self.enabledFeatures, self.featureValues = {}, {}

    def execute(self) -> dict[str, Any]:
        """The enabled features, or all if none was chosen. They are also kept in `featureValues`."""
        if not self.enabledFeatures:
            self.enableAllFeatures()
        removed = REMOVED.get(self.family, ())
        names = [name for name, enabled in self.enabledFeatures.items() if enabled and name not in removed]
        if self.voxelBased and names:
            self.featureValues.update(zip(names, self._maps(names), strict=True))
        else:
            self.featureValues.update({name: np.squeeze(getattr(self, f"get{name}FeatureValue")()) for name in names})
        return self.featureValues

    def _maps(self, names: list[str]) -> list[sitk.Image]:
        from radloom.compat.maps import map_images

        recipe, _ = parse_recipe(self.settings, {"Original": {}}, {self.family: names})
        image = read_volume(self.inputImage).holding(self.imageArray)
        region_box(self.maskArray)  # refuses an empty one
        return list(map_images(image, whole(image.array), self.maskArray, recipe).values())

    def _initCalculation(self) -> None:
        """PyRadiomics needs this call before a feature's own method, so scripts make it. Here that method computes."""

    @cached_property
    def _values(self) -> dict[str, float]:
        values = self._measure_shape() if self.family in SHAPE_CLASSES else self._measure_intensities()
        return dict(zip(FEATURES[self.family], values.tolist(), strict=True))

    def _measure_shape(self) -> np.ndarray:
        # The mask stays uncropped, since the volume of an open mesh depends on where the array starts.
        values = Geometry(self.maskArray, self._spacing).shape(self.family, self._settings)
        if values is None:
            raise InputError("shape needs a 3-D mask; shape2D needs a 2-D mask, or one slice and force2D=True.")
        return values

    def _measure_intensities(self) -> np.ndarray:
        # With a margin, even a single voxel has directions, as it has in PyRadiomics' uncropped arrays.
        box = widened(region_box(self.maskArray), max(self._settings.distances), whole(self.maskArray))
        geometry = Geometry(self.maskArray[box], self._spacing)
        return intensity_features(self.family, self.imageArray[box], geometry, self._settings)


def _feature_method(family: str, name: str) -> Callable[[RadiomicsFeaturesBase], Any]:
    def method(self: RadiomicsFeaturesBase) -> Any:
        if name in REMOVED.get(family, ()):
            raise DeprecationWarning(f"{name} is a constant or a copy of another feature. PyRadiomics has removed it.")
        value = self._values[name]
        if family not in SHAPE_CLASSES:
            return np.array([value])
        return np.float64(value) if name in SCALARS[family] else value

    method.__name__ = f"get{name}FeatureValue"
    method.__doc__ = f"The feature {name} of the class {family}."
    return method


class RadiomicsFirstOrder(RadiomicsFeaturesBase):
    """First-order statistics of the intensities."""

    family = "firstorder"


class RadiomicsGLCM(RadiomicsFeaturesBase):
    """Features of the grey level co-occurrence matrix."""

    family = "glcm"


class RadiomicsGLDM(RadiomicsFeaturesBase):
    """Features of the grey level dependence matrix."""

    family = "gldm"


class RadiomicsGLRLM(RadiomicsFeaturesBase):
    """Features of the grey level run length matrix."""

    family = "glrlm"


class RadiomicsGLSZM(RadiomicsFeaturesBase):
    """Features of the grey level size zone matrix."""

    family = "glszm"


class RadiomicsNGTDM(RadiomicsFeaturesBase):
    """Features of the neighbouring grey tone difference matrix."""

    family = "ngtdm"


class RadiomicsShape(RadiomicsFeaturesBase):
    """The shape of a 3-D region."""

    family = "shape"


class RadiomicsShape2D(RadiomicsFeaturesBase):
    """The shape of a region in one slice."""

    family = "shape2D"


_CLASSES = {each.family: each for each in RadiomicsFeaturesBase.__subclasses__()}


def getFeatureClasses() -> dict[str, type[RadiomicsFeaturesBase]]:
    """The feature classes, by the names that `featureClass` takes."""
    return _CLASSES
