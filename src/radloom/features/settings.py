"""PyRadiomics' parameter file, typed. Keys keep PyRadiomics' spelling and defaults."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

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

from radloom.errors import InputError, suggestion
from radloom.features.names import DEFAULT_CLASSES, FEATURES, REMOVED
from radloom.schema import Schema, read_yaml

IMAGE_TYPES = ("Original", "Wavelet", "LoG", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient", "LBP2D")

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


class Settings(Schema):
    """The `setting` section."""

    label: PositiveInt = 1
    label_channel: NonNegativeInt = 0
    minimumROIDimensions: int = Field(2, ge=1, le=3)
    minimumROISize: PositiveInt | None = None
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

    resegmentRange: Annotated[tuple[float, ...], Field(min_length=1, max_length=2)] | None = None
    resegmentMode: Literal["absolute", "relative", "sigma"] = "absolute"
    resegmentShape: bool = False

    distances: tuple[Annotated[int, Field(ge=1, le=10)], ...] = Field((1,), min_length=1)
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

    @field_validator("wavelet")
    @classmethod
    def _known_wavelet(cls, name: str) -> str:
        if name not in (known := pywt.wavelist(kind="discrete")):
            raise ValueError(f"unknown wavelet '{name}'. {suggestion(name, known)}")
        return name


class Recipe(Schema):
    """A whole parameter file: settings, derived images and feature classes."""

    setting: Settings = Settings()
    imageType: dict[str, Settings] = Field(default_factory=lambda: {"Original": Settings()})
    featureClass: dict[str, tuple[str, ...] | None] = dict.fromkeys(DEFAULT_CLASSES)

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        if key == "voxelSetting":
            return "radloom measures regions and makes no voxel maps. Remove this section."
        return super().explain_unknown(key)

    def settings_of(self, image_type: str) -> Settings:
        """The global settings, with those written under `image_type` on top."""
        return self.setting.model_copy(update=self.imageType[image_type].model_dump(exclude_unset=True))

    @field_validator("imageType")
    @classmethod
    def _known_image_types(cls, image_types: dict[str, Settings]) -> dict[str, Settings]:
        for name in image_types:
            if name == "LBP3D":
                raise ValueError("LBP3D: only PyRadiomics computes it. Remove it, or set extract.engine: pyradiomics.")
            if name not in IMAGE_TYPES:
                raise ValueError(f"unknown image type '{name}'. {suggestion(name, IMAGE_TYPES)}")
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

    @model_validator(mode="after")
    def _log_has_sigma(self) -> Self:
        if "LoG" in self.imageType and not self.settings_of("LoG").sigma:
            raise ValueError("LoG needs its scales in mm. Write:  imageType: {LoG: {sigma: [2.0, 4.0]}}")
        return self


def read_parameter_file(source: Path | dict[str, Any]) -> dict[str, Any]:
    """The sections of a parameter file or dict, with what PyRadiomics assumes for an empty one."""
    sections = read_yaml(source) if isinstance(source, Path) else source
    if not sections and isinstance(source, Path):
        raise InputError(f"{source} is empty. Write its setting, imageType or featureClass section.")
    return sections | {
        "setting": sections.get("setting") or {},
        "imageType": sections.get("imageType") or {"Original": {}},
        "featureClass": sections.get("featureClass") or {family: [] for family in FEATURES},
    }
