"""From an image and a mask to the voxels that are measured: normalise, resample, crop, check, resegment.

Each step keeps PyRadiomics' data types and ITK's arithmetic, since rounding decides the bin of a voxel on an edge.
"""

from functools import partial
from itertools import product

import numpy as np
import SimpleITK as sitk

from radloom.errors import InputError, UnusableRegionError
from radloom.features.normalise import Normaliser
from radloom.features.resampling import cubic_spline, nearest_neighbour, placement
from radloom.features.settings import Settings
from radloom.volume import Box, Volume, bounding_box, box_size, relative, whole, widened

ITK_TOLERANCE = 1e-6
_MAX_TURN = 0.5  # between direction cosines: about 30 degrees, far short of a flipped or swapped axis
MAX_VOXELS = 500_000_000
_EDGE = 1e-6  # voxels; a centre that is this near to the edge of the scan counts as outside it


def common_grid(
    image: Volume, region: Volume, settings: Settings, normaliser: Normaliser | None
) -> tuple[Volume, Volume, Box]:
    """The extent of the image that filters see, the region on that extent, and the region's box."""
    if image.array.ndim != region.array.ndim:
        raise InputError(
            f"the image is {image.array.ndim}-D and the mask is {region.array.ndim}-D.", "Pair the right files."
        )
    crops = settings.preCrop
    if settings.resamples:
        box = _box_inside(image, region)
        spacing = _target_spacing(region, box, settings)
        crops = np.allclose(image.spacing, spacing)
        if not crops:
            image, region = _resample(image, region, box, spacing, settings, normaliser)
            normaliser = None
    if not same_grid(image, region, settings):
        if not (settings.correctMask or settings.resamples):
            raise InputError(
                f"the mask has {region.describe_grid()}, the image {image.describe_grid()}, or their axes differ.",
                "Export the mask on the image's grid, or set correctMask: true to resample it.",
            )
        _box_inside(image, region)
        region = nearest_neighbour(region, image)
    box = region.box or region_box(region.array)
    if crops:
        extent = widened(box, settings.padDistance, whole(image.array))
        image, region, box = image.crop(extent), region.crop(extent), relative(box, extent)
    return normaliser.apply(image, settings) if normaliser else image, region, box


def surroundings(
    scan: Volume, grid: Volume, box: Box, margin: np.ndarray, settings: Settings, normaliser: Normaliser | None
) -> tuple[Volume, Box]:
    """`scan` on the lattice of `grid`, with `margin` voxels around `box` as far as the scan goes, and that box."""
    corners = scan.position(np.array(list(product(*((-0.5, size - 0.5) for size in scan.shape)))))
    edges = grid.index(corners)
    first, last = np.ceil(edges.min(axis=0) + _EDGE).astype(int), np.floor(edges.max(axis=0) - _EDGE).astype(int)
    limits = tuple(
        slice(min(low, side.start), max(high + 1, side.stop)) for low, high, side in zip(first, last, box, strict=True)
    )
    window = widened(box, margin, limits)
    origin = grid.position(np.array([side.start for side in window]))
    if np.array_equal(scan.spacing, grid.spacing):
        start = scan.index(origin).round().astype(int)
        part = scan.crop(tuple(map(slice, start, start + box_size(window))))
        part = normaliser.apply(part, settings) if normaliser else part
    else:
        wanted = _new_grid(box_size(window), grid.spacing, origin, grid.direction)
        part = _interpolated(scan, wanted, settings, normaliser, extrapolate=True)
    return part, relative(box, window)


def region_box(inside: np.ndarray) -> Box:
    box = bounding_box(inside)
    if box is None:
        raise UnusableRegionError("the region is empty, or too small for the resampled grid.")
    return box


def check_size(inside: np.ndarray, settings: Settings) -> None:
    """`inside` is cut to its box."""
    dimensions = sum(size > 1 for size in inside.shape)
    if dimensions < settings.minimumROIDimensions:
        raise UnusableRegionError(
            f"the region extends along {dimensions} axes, and minimumROIDimensions is {settings.minimumROIDimensions}."
        )
    if settings.minimumROISize is not None and (count := np.count_nonzero(inside)) <= settings.minimumROISize:
        raise UnusableRegionError(f"the region has {count} voxels, and minimumROISize is {settings.minimumROISize}.")


def resegment(intensities: np.ndarray, inside: np.ndarray, settings: Settings) -> np.ndarray:
    """The voxels of the region whose intensity lies within `resegmentRange`, ends included."""
    values = intensities[inside]
    limits = sorted(settings.resegmentRange or ())
    if settings.resegmentMode == "relative":
        limits = [values.max() * fraction for fraction in limits]
    elif settings.resegmentMode == "sigma":
        limits = [values.mean() + values.std() * deviations for deviations in limits]
    kept = inside & (intensities >= limits[0])
    if len(limits) == 2:
        kept &= intensities <= limits[1]
    if (count := np.count_nonzero(kept)) <= 1:
        raise UnusableRegionError(f"resegmentRange leaves {count} voxels of the region.")
    return kept


def same_grid(image: Volume, region: Volume, settings: Settings) -> bool:
    """ITK's test: the tolerance counts in voxels for positions, and as it is for directions, up to a limit."""
    if image.grid == region.grid:
        return True
    # When PyRadiomics resamples, it places the mask by its header, whatever the tolerance.
    tolerance = ITK_TOLERANCE if settings.resamples else settings.geometryTolerance or ITK_TOLERANCE
    millimetres = tolerance * image.spacing[-1]
    return bool(
        image.array.shape == region.array.shape
        and np.abs(image.origin - region.origin).max() <= millimetres
        and np.abs(image.spacing - region.spacing).max() <= millimetres
        and np.abs(image.direction - region.direction).max() <= min(tolerance, _MAX_TURN)
    )


def _box_inside(image: Volume, region: Volume) -> Box:
    box = region.box or region_box(region.array)
    corners = image.index(region.position(np.array([[side.start, side.stop] for side in box]).T - 0.5)) + 0.5
    if (corners < -1e-3).any() or (corners > np.array(image.array.shape) + 1e-3).any():
        raise InputError(
            f"the region reaches outside the image: the mask has {region.describe_grid()}, "
            f"the image {image.describe_grid()}.",
            "Check that the mask was drawn on this image.",
        )
    return box


def _target_spacing(region: Volume, box: Box, settings: Settings) -> np.ndarray:
    wanted = np.array(settings.resampledPixelSpacing)[::-1]
    if len(wanted) != len(box):
        raise InputError(
            f"the spacing to resample to has {len(wanted)} values.", f"Give {len(box)}, one for each axis."
        )
    return np.where((wanted == 0) | (box_size(box) == 1), region.spacing, wanted)


def _resample(
    image: Volume, region: Volume, box: Box, spacing: np.ndarray, settings: Settings, normaliser: Normaliser | None
) -> tuple[Volume, Volume]:
    """Both on a grid around the region that shares the outer corner of the mask's first voxel."""
    ratio = region.spacing / spacing
    start, stop = np.array([[side.start, side.stop] for side in box]).T
    low = np.maximum(np.floor((start - 0.5) * ratio - settings.padDistance), 0)
    high = np.minimum(np.ceil((stop - 0.5) * ratio + settings.padDistance), np.ceil(region.array.shape * ratio) - 1)
    first_voxel = 0.5 * (spacing - region.spacing) / region.spacing + low / ratio

    origin = placement(region).TransformContinuousIndexToPhysicalPoint(first_voxel[::-1].tolist())[::-1]
    grid = _new_grid(high - low + 1, spacing, np.array(origin), region.direction)
    return _interpolated(image, grid, settings, normaliser), nearest_neighbour(region, grid)


def _new_grid(shape: np.ndarray, spacing: np.ndarray, origin: np.ndarray, direction: np.ndarray) -> Volume:
    """Its array takes no memory."""
    check_voxel_limit(shape)
    return Volume(np.broadcast_to(0, shape.astype(int)), spacing, origin, direction)


def check_voxel_limit(shape: np.ndarray) -> None:
    if (voxels := shape.prod(dtype=float)) > MAX_VOXELS:
        raise InputError(
            f"resampling would make {voxels:,.0f} voxels; the limit is {MAX_VOXELS:,}.", "Use a wider spacing."
        )


def _interpolated(
    image: Volume, grid: Volume, settings: Settings, normaliser: Normaliser | None, extrapolate: bool = False
) -> Volume:
    """`image` on `grid`. Voxels outside the image are 0, or with `extrapolate` have the value at its edge."""
    interpolator = settings.interpolator
    code = getattr(sitk, interpolator) if isinstance(interpolator, str) else interpolator
    if code == sitk.sitkBSpline:
        normalise = partial(normaliser.scores, settings=settings) if normaliser else None
        return cubic_spline(image, grid, normalise, extrapolate)
    image = normaliser.apply(image, settings) if normaliser else image
    resampler = sitk.ResampleImageFilter()
    resampler.SetReferenceImage(placement(grid))
    resampler.SetSize(grid.shape[::-1])
    resampler.SetInterpolator(code)
    resampler.SetUseNearestNeighborExtrapolator(extrapolate)
    try:
        return Volume.from_itk(resampler.Execute(image.to_itk()))
    except RuntimeError:
        raise InputError(f"ITK cannot resample with the interpolator {interpolator}.", "Use sitkBSpline.") from None
