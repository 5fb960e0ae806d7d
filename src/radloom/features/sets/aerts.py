"""The 536 features of Aerts et al. as Mahajan et al. count them: textures by direction, statistics by wavelet band."""

from dataclasses import dataclass

import numpy as np

from radloom.features import firstorder, glcm, glrlm
from radloom.features.filtered import Response
from radloom.features.lattice import directions
from radloom.features.methods import ParameterFile, Roi
from radloom.features.names import FEATURES
from radloom.features.prepare import PreparedRegion
from radloom.features.sets import FeatureSet
from radloom.features.settings import Settings
from radloom.features.wavelet import wavelet
from radloom.params.extract import Extract

CHOSEN = {
    "shape": (
        "VoxelVolume", "SurfaceArea", "SurfaceVolumeRatio", "Sphericity", "SphericalDisproportion", "Compactness1",
        "Compactness2", "Maximum3DDiameter",
    ),
    "shape2D": (
        "PixelSurface", "Perimeter", "PerimeterSurfaceRatio", "Sphericity", "SphericalDisproportion", "MaximumDiameter",
    ),
    "glcm": (
        "Autocorrelation", "ClusterProminence", "ClusterShade", "ClusterTendency", "Contrast", "Correlation",
        "DifferenceEntropy", "DifferenceAverage", "JointEnergy", "JointEntropy", "Id", "Idm", "Imc1", "Imc2", "Idmn",
        "Idn", "InverseVariance", "MaximumProbability", "SumAverage", "SumEntropy", "SumSquares",
    ),
    "glrlm": (
        "ShortRunEmphasis", "LongRunEmphasis", "GrayLevelNonUniformity", "RunLengthNonUniformity", "RunPercentage",
        "LowGrayLevelRunEmphasis", "HighGrayLevelRunEmphasis", "ShortRunLowGrayLevelEmphasis",
        "ShortRunHighGrayLevelEmphasis", "LongRunLowGrayLevelEmphasis", "LongRunHighGrayLevelEmphasis",
    ),
    "firstorder": (
        "Energy", "Entropy", "Kurtosis", "Maximum", "Mean", "MeanAbsoluteDeviation", "Median", "Minimum", "Range",
        "RootMeanSquared", "Skewness", "StandardDeviation", "Uniformity", "Variance",
    ),
}  # fmt: skip

# These define the set, whatever a parameter file says.
_FIXED = {"distances": (1,), "wavelet": "coif1", "level": 1, "start_level": 0}


def feature_set(params: Extract) -> FeatureSet:
    return AertsSet()


@dataclass(frozen=True)
class AertsSet(FeatureSet):
    """It has no options."""

    is_slow = True  # for its wavelet bands
    takes_responses = True

    def measure(self, roi: Roi) -> dict[str, float]:
        prepared = roi.prepared
        settings = prepared.settings.model_copy(update=_FIXED)
        return _shape(prepared, settings) | _textures(prepared, settings) | _bands(prepared, settings)

    def measure_response(self, roi: Roi, response: Response) -> dict[str, float]:
        """The statistics that the set takes of each wavelet band."""
        levels = roi.prepared.geometry.levels(response.values, response.settings)
        values = _chosen("firstorder", firstorder.features(levels, response.settings))
        return {f"{response.name}_aerts_firstorder_{name}": value for name, value in values.items()}

    def discretises(self, parameters: ParameterFile) -> bool:
        return True


def _shape(prepared: PreparedRegion, settings: Settings) -> dict[str, float]:
    family = "shape" if prepared.outline.inside.ndim == 3 else "shape2D"
    values = prepared.outline.shape(family, settings)
    return {f"aerts_{family}_{name}": value for name, value in _chosen(family, values).items()}


def _textures(prepared: PreparedRegion, settings: Settings) -> dict[str, float]:
    geometry = prepared.geometry
    levels = geometry.levels(prepared.image.array[prepared.box], settings)
    flat_axis = 0 if geometry.inside.ndim == 2 else geometry.flat_axis(settings)
    every = directions((1,), tuple(int(axis != flat_axis) for axis in range(3)))
    present = [_direction_name(step, flat_axis) for step in levels.lattice.steps]
    found: dict[str, float] = {}
    for family, rows in (("glcm", glcm.by_direction(levels, settings)), ("glrlm", glrlm.by_direction(levels))):
        row_of = dict(zip(present, rows, strict=True))
        for direction in (_direction_name(step, flat_axis) for step in every):
            values = _chosen(family, row_of.get(direction))
            found |= {f"aerts_{family}_{name}_{direction}": value for name, value in values.items()}
    return found


def _bands(prepared: PreparedRegion, settings: Settings) -> dict[str, float]:
    found: dict[str, float] = {}
    for prefix, band in wavelet(prepared.image, prepared.box, settings):
        values = firstorder.features(prepared.geometry.levels(band, settings), settings)
        letters = prefix.removeprefix("wavelet-")
        found |= {f"aerts_wavelet_{name}_{letters}": value for name, value in _chosen("firstorder", values).items()}
    return found


def _chosen(family: str, values: np.ndarray | None) -> dict[str, float]:
    return {name: np.nan if values is None else float(values[FEATURES[family].index(name)]) for name in CHOSEN[family]}


def _direction_name(step: np.ndarray, flat_axis: int | None) -> str:
    """(1, -1, 0) is `z-y`. A plane's axes are y and x however it lies, so that all cases share their columns."""
    moves = [move for axis, move in enumerate(step.tolist()) if axis != flat_axis]
    return "".join(
        letter if move > 0 else f"-{letter}" for letter, move in zip("zyx"[-len(moves) :], moves, strict=True) if move
    )
