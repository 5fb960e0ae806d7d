"""Derived images. Each filter yields (name, the filtered values within the region's box).

The order of operations is PyRadiomics', since rounding decides the bin of a voxel on an edge.
"""

import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec

import numpy as np
import SimpleITK as sitk

from radloom.errors import InputError
from radloom.features.recursive_gaussian import laplacian
from radloom.features.settings import Settings
from radloom.features.wavelet import wavelet
from radloom.volume import Box, Volume, relative, whole, widened

Derived = Iterator[tuple[str, np.ndarray | None]]
Filter = Callable[[Volume, Box, Settings], Derived]


def original(image: Volume, box: Box, settings: Settings) -> Derived:
    yield "original", image.array[box]


def laplacian_of_gaussian(image: Volume, box: Box, settings: Settings) -> Derived:
    """ITK's recursive filter, scale-normalised. None stands for a scale that the image is too small for."""
    for sigma in settings.sigma:
        name = f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D"
        if (image.array.shape < np.maximum(np.ceil(sigma / image.spacing) + 1, 4)).any():
            warnings.warn(f"The image is too small for {name}: its features are NaN.", stacklevel=2)
            yield name, None
        else:
            yield name, laplacian(image.array, image.spacing, box, sigma)


def gradient(image: Volume, box: Box, settings: Settings) -> Derived:
    around = widened(box, 1, whole(image.array))
    magnitude = sitk.GradientMagnitude(image.crop(around).to_itk(), settings.gradientUseSpacing)
    yield "gradient", sitk.GetArrayFromImage(magnitude)[relative(box, around)]


def local_binary_pattern(image: Volume, box: Box, settings: Settings) -> Derived:
    """On whole slices, since the interpolation rounds by position. A volume keeps its data type, as in PyRadiomics."""
    if find_spec("skimage") is None:
        raise InputError("LBP2D needs scikit-image.", "In radloom's folder, run:  pip install '.[lbp]'")
    from skimage import feature

    def pattern(plane: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # that ties are chancy in floating point
            return feature.local_binary_pattern(
                plane.copy(), settings.lbp2DSamples, settings.lbp2DRadius, settings.lbp2DMethod
            )

    if image.array.ndim == 2:
        yield "lbp-2D", pattern(image.array)[box]
        return
    axis = settings.force2Ddimension
    planes = np.array([pattern(plane) for plane in image.array.swapaxes(0, axis)[box[axis]]])
    with np.errstate(invalid="ignore"):
        patterns = planes.astype(image.array.dtype).swapaxes(0, axis)
    yield "lbp-2D", patterns[tuple(slice(None) if each == axis else side for each, side in enumerate(box))]


def _pointwise(name: str, formula: Callable[[np.ndarray, np.float64], np.ndarray]) -> Filter:
    """`formula` gets the values and the image's largest magnitude, to which it scales them back."""

    def derived(image: Volume, box: Box, settings: Settings) -> Derived:
        peak = np.abs(np.array([image.array.min(), image.array.max()], np.float64)).max()
        yield name, formula(image.array[box].astype(np.float64), peak) if peak else None

    return derived


FILTERS: dict[str, Filter] = {
    "Original": original,
    "LoG": laplacian_of_gaussian,
    "Wavelet": wavelet,
    "Square": _pointwise("square", lambda x, peak: (1 / np.sqrt(peak) * x) ** 2),
    "SquareRoot": _pointwise("squareroot", lambda x, peak: np.sign(x) * np.sqrt(np.abs(x) * peak)),
    "Logarithm": _pointwise(
        "logarithm", lambda x, peak: np.sign(x) * np.log(np.abs(x) + 1) * (peak / np.log(peak + 1))
    ),
    "Exponential": _pointwise("exponential", lambda x, peak: np.exp(np.log(peak) / peak * x)),
    "Gradient": gradient,
    "LBP2D": local_binary_pattern,
}
