"""The filters of IBSI 2. A filtered image is called a response map, and is computed only within a box."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product

import numpy as np

from radloom.errors import InputError
from radloom.features.responses import separable
from radloom.params.filters import MAX_REACH, Filter, Gabor, Laws, Log, Mean, Riesz, Simoncelli, Wavelet
from radloom.volume import Box, Volume, relative, whole, widened

EVERYWHERE = 2**30  # the reach of a filter that reads the whole image
_NARROWEST_SIGMA = 0.7  # voxels; below it the sampled kernel no longer sums to 0, and passes the intensity itself
# In standard deviations. A short wave responds so weakly to the mean intensity that an earlier cut would outweigh it.
_GABOR_CUTOFF = 6


def response_maps(
    chosen: Filter, image: Volume, box: Box, slice_axis: int = 0, in_plane: bool = False
) -> Iterator[tuple[str, np.ndarray]]:
    """The name and the values within `box` of each map that a filter gives. They equal those of the whole image.

    Args:
        chosen: The filter.
        image: It must hold `reach` voxels around `box`, as far as the scan does.
        box: Where the response is wanted.
        slice_axis: The axis across the slices of a 3-D image.
        in_plane: Whether a filter that states no dimensions filters each slice by itself.
    """
    axes = _filtered_axes(chosen, image.array.ndim, slice_axis, in_plane)
    spacing = image.spacing[axes]
    bands = [chosen]
    if isinstance(chosen, Wavelet) and chosen.band is None:
        bands = [chosen.model_copy(update={"band": band}) for band in _bands(chosen, len(axes))]
    for each in bands:
        if image.array.ndim == 2:
            yield each.name, _respond(each, image.array[None], (slice(0, 1), *box), spacing)[0]
        else:
            order = axes if len(axes) == 3 else [slice_axis, *axes]
            values = _respond(each, image.array.transpose(order), tuple(box[axis] for axis in order), spacing)
            yield each.name, values.transpose(np.argsort(order))


def reach(chosen: Filter, spacing: np.ndarray, slice_axis: int = 0, in_plane: bool = False) -> np.ndarray:
    """How many voxels around a box its response depends on, along each axis. The arguments are `response_maps`'."""
    axes = _filtered_axes(chosen, len(spacing), slice_axis, in_plane)
    voxels = np.zeros(len(spacing), int)
    voxels[axes] = _kernel_reach(chosen, spacing[axes])
    if chosen.padding == "periodic" or isinstance(chosen, Simoncelli | Riesz) or getattr(chosen, "riesz", None):
        voxels[axes] = EVERYWHERE
    return voxels


def _filtered_axes(chosen: Filter, image_axes: int, slice_axis: int, in_plane: bool) -> list[int]:
    dimensions = chosen.stated_axes or chosen.dimensions or (2 if in_plane else image_axes)
    if dimensions > image_axes:
        raise InputError(f"the filter {chosen.name} is 3-D, and the image is 2-D.", "Give the filter's 2-D form.")
    return [axis for axis in range(image_axes) if dimensions == image_axes or axis != slice_axis]


def _bands(wavelet: Wavelet, dimensions: int) -> list[str]:
    if wavelet.pooling == "none":
        return ["".join(letters) for letters in product("LH", repeat=dimensions)]
    return ["".join(letters) for letters in combinations_with_replacement("LH", dimensions)]


def _kernel_reach(chosen: Filter, spacing: np.ndarray) -> np.ndarray:
    """Along the filtered axes. It refuses a kernel that these voxels are too small or too large for."""
    voxels: float | np.ndarray = 0
    match chosen:
        case Mean():
            voxels = chosen.support // 2
        case Laws():
            voxels = 2 + (chosen.energy_distance or 0)
        case Wavelet():
            voxels = len(separable.wavelet_kernels(chosen.family, "L", chosen.level)[0]) // 2
        case Log():
            _check_sampling(chosen, "sigma", chosen.sigma, _NARROWEST_SIGMA, spacing)
            voxels = np.floor(chosen.cutoff * chosen.sigma / spacing + 0.5)
        case Gabor():
            _check_sampling(chosen, "wavelength", chosen.wavelength, 2, spacing)
            voxels = np.ceil(_GABOR_CUTOFF * chosen.sigma / min(chosen.gamma, 1) / spacing)
    if np.max(voxels) > MAX_REACH:
        raise InputError(
            f"the filter {chosen.name} reaches {np.max(voxels):,.0f} voxels; the limit is {MAX_REACH}.",
            "Check that sigma and the voxel size are in mm, or resample to larger voxels (extract.spacing).",
        )
    return np.full(len(spacing), voxels).astype(int)


def _check_sampling(chosen: Filter, option: str, length: float, least: float, spacing: np.ndarray) -> None:
    if length < least * spacing.max() * (1 - 1e-4):  # headers round the voxel size
        slices = (
            ", filter within the slices (dimensions: 2)"
            if len(spacing) == 3 and length >= least * np.median(spacing)
            else ""
        )
        raise InputError(
            f"the {option} of the filter {chosen.name} is under {least:g} voxels of {spacing.max():.3g} mm.",
            f"Raise it{slices}, or resample to smaller voxels (extract.spacing).",
        )


def _respond(chosen: Filter, array: np.ndarray, box: Box, spacing: np.ndarray) -> np.ndarray:
    """`array` is 3-D, and `spacing` is that of its last two or three axes, which are filtered."""
    from radloom.features.responses import fourier, gabor  # SciPy's FFT is slow to import

    dimensions, padding = len(spacing), chosen.padding
    kernel_reach = _kernel_reach(chosen, spacing)
    match chosen:
        case Mean():
            return separable.box_mean(array, box, chosen.support, dimensions, padding)
        case Log():
            terms = separable.laplacian_of_gaussian(chosen.sigma / spacing[::-1], kernel_reach[::-1].tolist())
            if chosen.riesz is None:
                return separable.respond(array, box, terms, padding)
            return fourier.respond(array, box, dimensions, padding, terms=terms, order=chosen.riesz)
        case Laws():
            return _laws(chosen, array, box, dimensions)
        case Wavelet():
            kernels = separable.wavelet_kernels(chosen.family, str(chosen.band), chosen.level)
            return separable.respond(array, box, separable.pooled(kernels, chosen.pooling), padding)
        case Gabor():
            return gabor.respond(array, box, np.r_[1, spacing][-3:], np.r_[0, kernel_reach][-3:], chosen)
        case Simoncelli():
            return fourier.respond(array, box, dimensions, padding, level=chosen.level, order=chosen.riesz)
    assert isinstance(chosen, Riesz)
    return fourier.respond(array, box, dimensions, padding, order=chosen.order)


def _laws(laws: Laws, array: np.ndarray, box: Box, dimensions: int) -> np.ndarray:
    terms = separable.pooled(separable.laws_kernels(laws.kernels), laws.pooling)
    if laws.energy_distance is None:
        return separable.respond(array, box, terms, laws.padding)
    margin = EVERYWHERE if laws.padding == "periodic" else laws.energy_distance
    around = widened(box, np.array([margin if dimensions == 3 else 0, margin, margin]), whole(array))
    sizes = separable.respond(array, around, terms, laws.padding)
    np.abs(sizes, out=sizes)
    return separable.box_mean(sizes, relative(box, around), 2 * laws.energy_distance + 1, dimensions, laws.padding)
