"""Laying a region on the grid of its image: without loss where the two share their voxels, else by resampling."""

import numpy as np

from radloom.errors import Finding, InputError
from radloom.volume import Volume, bounding_box, box_size

_TOLERANCE = 0.02  # of a voxel, at every corner of the mask: headers round, but not by this much
_NEGLIGIBLE = 0.25  # of a voxel: a shift that is only noted
_TIE = 1e-3  # of a voxel: a centre midway between two goes the same way, whatever the rounding


def place_on(region: Volume, image: Volume, findings: list[Finding]) -> Volume:
    """`region` may be stored flipped, permuted or cut to a box. Anything more gets a finding."""
    if region.array.ndim != image.array.ndim:
        raise _misfit(f"it is {region.array.ndim}-D and its image {image.array.ndim}-D", region, image)
    if region.grid == image.grid:
        return region
    turned = region.aligned_with(image.direction)
    corners = _corners(turned.array.shape)
    shifts = image.index(turned.position(corners)) - corners
    start = np.rint(shifts[0]).astype(int)
    on_lattice = np.abs(shifts - start).max() <= _TOLERANCE
    same_size = turned.array.shape == image.array.shape
    if on_lattice and same_size and not start.any():
        return image.holding(turned.array)
    if lost := _lost_header(turned, image, on_lattice):
        raise _misfit(f"the {lost}'s header seems to have lost its place in space", region, image)
    moved = np.abs(shifts).max() >= 0.5  # else every voxel keeps its index
    same_start = np.abs(image.index(region.origin)).max() <= _TOLERANCE
    lacks_spacing = (region.spacing == 1).all() and not np.allclose(turned.spacing, image.spacing, rtol=1e-3)
    if same_size and moved and (same_start or lacks_spacing):
        raise _misfit(
            "it has the image's size, and its header seems to have lost the voxel size or axes", region, image
        )

    placed = np.zeros(image.array.shape, bool)
    if (box := bounding_box(turned.array)) is None:
        return image.holding(placed)
    part = turned.crop(box)
    if (beyond := _reach_outside(part, image)) > 0:
        raise _misfit(f"the region reaches {beyond:.3g} mm outside the image", region, image)
    if on_lattice:
        low = start + [side.start for side in box]
        placed[tuple(map(slice, low, low + box_size(box)))] = part.array
    else:
        _resample(part, image.holding(placed))
    if same_size and np.abs(shifts).max() > _NEGLIGIBLE:
        cause = f"it has its image's size, but is shifted off its grid ({_offset(region, image)}). It was placed there."
        fix = "Look at the overlay. If it is off, correct the mask's header."
        findings.append(Finding.of_file("warning", "shifted-mask", cause, fix))
    elif not on_lattice:
        cause = f"it has {region.describe_grid()}, and was resampled to its image's grid."
        findings.append(Finding.of_file("note", "resampled-mask", cause))
    return image.holding(placed)


def _corners(shape: tuple[int, ...]) -> np.ndarray:
    return np.array(list(np.ndindex((2,) * len(shape)))) * (np.array(shape) - 1)


def _lost_header(turned: Volume, image: Volume, on_lattice: bool) -> str | None:
    """Files made from bare arrays start at 0, which says nothing of where they belong, unless both span the same."""

    def starts_at_zero(volume: Volume) -> bool:
        return bool((np.abs(volume.position(_corners(volume.array.shape))).max(axis=1) < 1e-6).any())

    bare = {name: each for name, each in (("mask", turned), ("image", image)) if starts_at_zero(each)}
    same_size = sorted(turned.array.shape) == sorted(image.array.shape)
    if not bare or (len(bare) == 1 and on_lattice and not same_size):
        return None
    spans = [each.position(_corners(each.array.shape)) for each in (turned, image)]
    same_span = np.abs(spans[0] - spans[1]).max() <= max(*turned.spacing, *image.spacing)
    if same_span and not same_size and not on_lattice:
        return None
    return next((name for name, each in bare.items() if (each.spacing == 1).all()), next(iter(bare)))


def _reach_outside(part: Volume, image: Volume) -> float:
    """How far, in mm, the centre of a voxel of the region lies past the image's edge."""

    def reach(voxels: np.ndarray) -> float:
        index = image.index(part.position(voxels))
        return float((np.maximum(-0.5 - _TIE - index, index + 0.5 - _TIE - image.array.shape) * image.spacing).max())

    # The corners of an oblique box can stick out where the region does not.
    return reach(np.argwhere(part.array)) if reach(_corners(part.array.shape)) > 0 else 0.0


def _resample(part: Volume, onto: Volume) -> None:
    """Nearest neighbour, within the region's box."""
    from scipy.ndimage import affine_transform

    part = part.upright()
    around = onto.index(part.position(_corners(tuple(np.add(part.array.shape, 2))) - 1))
    low, high = np.floor(around.min(axis=0)).astype(int).clip(0), np.ceil(around.max(axis=0)).astype(int) + 1
    target = onto.crop(tuple(map(slice, low, high)))
    matrix = np.linalg.solve(part.direction * part.spacing, target.direction * target.spacing)
    offset = part.index(target.origin) + _TIE
    source = part.array.view(np.uint8)
    target.array[...] = affine_transform(source, matrix, offset, target.array.shape, order=0, mode="grid-constant")


def _offset(region: Volume, image: Volume) -> str:
    centres = [each.position((np.array(each.array.shape) - 1) / 2) for each in (region, image)]
    # Axes that are only stored in another order are no rotation.
    axes = region.direction if not region.origin.any() else region.aligned_with(image.direction).direction
    degrees = np.degrees(np.arccos(np.clip((axes * image.direction).sum(axis=0), -1, 1))).max()
    return f"centres {np.linalg.norm(centres[0] - centres[1]):.3g} mm and axes {degrees:.1f} degrees apart"


def _misfit(cause: str, region: Volume, image: Volume) -> InputError:
    apart = f", with {_offset(region, image)}" if region.array.ndim == image.array.ndim else ""
    return InputError(
        f"it does not fit its image: {cause}. The mask has {region.describe_grid()}, the image "
        f"{image.describe_grid()}{apart}.",
        "Check that the two belong together, and export the mask on the image's grid.",
    )
