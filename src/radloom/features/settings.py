"""PyRadiomics' parameter file, typed. Keys keep PyRadiomics' spelling and defaults."""

from functools import cached_property
from typing import Annotated, Any, Literal

import pywt
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from radloom.errors import suggestion
from radloom.features.names import DEFAULT_CLASSES, FEATURES, REMOVED
from radloom.schema import Schema

IMAGE_TYPES = (  # in PyRadiomics' order
    "Exponential", "Gradient", "LBP2D", "LBP3D", "LoG", "Logarithm", "Original", "Square", "SquareRoot", "Wavelet",
)  # fmt: skip

Interpolator = Literal[
    "sitkNearestNeighbor",
    "sitkLinear",
    "sitkBSpline",
    "sitkGaussian",
    "sitkLabelGaussian",
    "sitkHammingWindowedSinc",
    "sitkCosineWindowedSinc",
    "sitkWelchWindowedSinc",
    "sitkLanczosWindowedSinc",
    "sitkBlackmanWindowedSinc",
]
AnyFloat = Annotated[float, Field(allow_inf_nan=True)]


class Settings(Schema):
    """The `setting` section."""

    label: PositiveInt = 1
    label_channel: NonNegativeInt = 0
    minimumROIDimensions: int = Field(2, ge=1, le=3)
    minimumROISize: NonNegativeInt | None = None
    geometryTolerance: PositiveFloat | None = None
    correctMask: bool = False
    additionalInfo: bool = True

    normalize: bool = False
    normalizeScale: PositiveFloat = 1
    removeOutliers: PositiveFloat | None = None
    binWidth: PositiveFloat = 25
    binCount: PositiveInt | None = None
    voxelArrayShift: float = 0

    resampledPixelSpacing: tuple[NonNegativeFloat, ...] | None = None
    interpolator: Interpolator | Annotated[int, Field(ge=1, le=23)] | None = "sitkBSpline"
    padDistance: NonNegativeInt = 5
    preCrop: bool = False

    resegmentRange: Annotated[tuple[AnyFloat, ...], Field(min_length=1, max_length=2)] | None = None
    resegmentMode: Literal["absolute", "relative", "sigma"] = "absolute"
    resegmentShape: bool = False

    distances: tuple[Annotated[int, Field(ge=1, le=50)], ...] = Field((1,), min_length=1)
    force2D: bool = False
    force2Ddimension: int = Field(0, ge=0, le=2)
    symmetricalGLCM: bool = True
    weightingNorm: Literal["euclidean", "manhattan", "infinity", "no_weighting"] | None = None
    gldm_a: NonNegativeInt = 0

    sigma: tuple[PositiveInt | PositiveFloat, ...] = ()  # 3 and 3.0 give different feature names
    wavelet: str = "coif1"
    level: PositiveInt = 1
    start_level: NonNegativeInt = 0
    gradientUseSpacing: bool = True
    lbp2DRadius: PositiveFloat = 1
    lbp2DSamples: PositiveInt = 8
    lbp2DMethod: Literal["default", "ror", "uniform", "var"] = "uniform"
    # Of an image type that only PyRadiomics computes; a file may set them without using it.
    lbp3DLevels: PositiveInt = 2
    lbp3DIcosphereRadius: PositiveFloat = 1
    lbp3DIcosphereSubdivision: NonNegativeInt = 1

    @property
    def resamples(self) -> bool:
        return self.resampledPixelSpacing is not None and self.interpolator is not None

    @model_validator(mode="before")
    @classmethod
    def _fill_empty_keys(cls, written: Any) -> Any:
        """PyRadiomics takes a switch without a value as off. Other keys without one get their default."""
        if not isinstance(written, dict):
            return written
        filled = dict(written)
        for key, value in written.items():
            if value is None and key in cls.model_fields and key != "interpolator":  # there, it turns resampling off
                default = cls.model_fields[key].default
                filled[key] = False if isinstance(default, bool) else default
        return filled

    @field_validator("wavelet")
    @classmethod
    def _known_wavelet(cls, name: str) -> str:
        if name not in (known := pywt.wavelist(kind="discrete")):
            raise ValueError(f"unknown wavelet '{name}'. {suggestion(name, known)}")
        return name


class VoxelSettings(Schema):
    """The `voxelSetting` section, for voxel maps."""

    kernelRadius: PositiveInt | None = 1
    maskedKernel: bool | None = True
    initValue: AnyFloat | None = 0
    voxelBatch: int | None = None  # accepted, and not needed

    @property
    def radius(self) -> int:
        return self.kernelRadius or 1


class Recipe(Schema):
    """A whole parameter file: settings, derived images and feature classes."""

    setting: Settings = Settings()
    imageType: dict[str, Settings] = Field(default_factory=lambda: {"Original": Settings()})
    featureClass: dict[str, tuple[str, ...] | None] = dict.fromkeys(DEFAULT_CLASSES)
    voxelSetting: VoxelSettings = VoxelSettings()

    @cached_property
    def filter_settings(self) -> dict[str, Settings]:
        """For each image type that radloom computes: the global settings, with those written under it on top."""
        return {
            name: self.setting.model_copy(update=own.model_dump(exclude_unset=True))
            for name, own in self.imageType.items()
            if name != "LBP3D"
        }

    @field_validator("imageType")
    @classmethod
    def _known_image_types(cls, image_types: dict[str, Settings]) -> dict[str, Settings]:
        for name in image_types:
            if name not in IMAGE_TYPES:
                raise ValueError(f"unknown image type '{name}'. {suggestion(name, IMAGE_TYPES)}")
        if image_types.keys() == {"LBP3D"}:
            raise ValueError("LBP3D: only PyRadiomics computes it. Add another, or set extract.engine: pyradiomics.")
        return image_types

    @field_validator("featureClass")
    @classmethod
    def _known_features(cls, classes: dict[str, tuple[str, ...] | None]) -> dict[str, tuple[str, ...] | None]:
        for family, names in classes.items():
            if family not in FEATURES:
                raise ValueError(f"unknown feature class '{family}'. {suggestion(family, FEATURES)}")
            for name in names or ():
                if name not in FEATURES[family] + REMOVED.get(family, ()):
                    raise ValueError(f"{family} has no feature '{name}'. {suggestion(name, FEATURES[family])}")
        return classes
