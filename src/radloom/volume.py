"""An array with its place in space: what `cohort` reads and `features` measures."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from statistics import median
from typing import Self

import numpy as np
import SimpleITK as sitk

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Volume:
    """A 2-D or 3-D image or mask. Everything is in the array's axis order, (z, y, x), the reverse of ITK's."""

    array: np.ndarray
    spacing: np.ndarray
    origin: np.ndarray
    direction: np.ndarray  # column k is the unit vector of array axis k

    def __post_init__(self) -> None:
        # Kernels take the spacing, and Numba would compile them once more for a reversed view or another type.
        object.__setattr__(self, "spacing", np.ascontiguousarray(self.spacing, float))

    @classmethod
    def from_itk(cls, image: sitk.Image, *, copy: bool = True) -> Self:
        """Without `copy`, the array is a view that is valid while `image` lives."""
        return cls.on_grid(sitk.GetArrayFromImage(image) if copy else sitk.GetArrayViewFromImage(image), image)

    @classmethod
    def on_grid(cls, array: np.ndarray, image: sitk.Image | sitk.ImageFileReader) -> Self:
        direction = np.reshape(image.GetDirection()[::-1], (image.GetDimension(), -1))
        return cls(array, np.array(image.GetSpacing()[::-1]), np.array(image.GetOrigin()[::-1]), direction)

    def to_itk(self) -> sitk.Image:
        image = sitk.GetImageFromArray(self.array.view(np.uint8) if self.array.dtype == bool else self.array, False)
        image.SetSpacing(self.spacing[::-1].tolist())
        image.SetOrigin(self.origin[::-1].tolist())
        image.SetDirection(self.direction.ravel()[::-1].tolist())
        return image

    def holding(self, array: np.ndarray) -> Self:
        return type(self)(array, self.spacing, self.origin, self.direction)

    def scaled(self, factor: float) -> Self:
        """With all lengths in another unit."""
        return replace(self, spacing=self.spacing * factor, origin=self.origin * factor)

    def crop(self, box: Box) -> Self:
        return replace(self, array=self.array[box], origin=self.position(np.array([side.start for side in box])))

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the grid, without an axis of channels."""
        return self.array.shape[: len(self.spacing)]

    @property
    def grid(self) -> tuple[object, ...]:
        """Equal for volumes whose grids are the same to the bit."""
        return self.array.shape, self.spacing.tobytes(), self.origin.tobytes(), self.direction.tobytes()

    def sample(self) -> np.ndarray:
        """A few thousand voxels from all over it."""
        return self.array.ravel("K")[:: self.array.size // 4000 | 1]

    def position(self, index: np.ndarray) -> np.ndarray:
        """Millimetres of (continuous) voxel indices, one point per row."""
        return self.origin + (index * self.spacing) @ self.direction.T

    def index(self, position: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.direction, (position - self.origin).T).T / self.spacing

    def aligned_with(self, direction: np.ndarray) -> Self:
        """The same voxels in space, with axes swapped and flipped to run as nearly as they can along `direction`."""
        return self._turned(direction.T @ self.direction)

    def _turned(self, cosines: np.ndarray) -> Self:
        order, signs = _turn(cosines.tobytes(), len(cosines))
        if order == sorted(order) and min(signs) > 0:
            return self
        first_voxel = np.zeros(len(order))
        for axis, sign in zip(order, signs, strict=True):
            first_voxel[axis] = self.array.shape[axis] - 1 if sign < 0 else 0
        array = self.array.transpose(order)[tuple(slice(None, None, sign) for sign in signs)]
        return type(self)(array, self.spacing[order], self.position(first_voxel), self.direction[:, order] * signs)

    def upright(self) -> Self:
        """In LPS order, so that storage order decides nothing."""
        return self._turned(self.direction)

    @cached_property
    def box(self) -> Box | None:
        """Of a region. It is kept, since a region is laid on several images."""
        return bounding_box(self.array)

    @cached_property
    def upright_part(self) -> tuple[np.ndarray, Box]:
        """Of a region that is not empty: its voxels within its box, and that box, both as in `upright`."""
        assert self.box is not None
        order, signs = _turn(self.direction.tobytes(), self.array.ndim)
        sides = ((self.box[axis], self.array.shape[axis], sign) for axis, sign in zip(order, signs, strict=True))
        box = tuple(side if sign > 0 else slice(size - side.stop, size - side.start) for side, size, sign in sides)
        return np.ascontiguousarray(self.upright().array[box]), box

    @property
    def slice_axis(self) -> int:
        """Of a 3-D volume: the axis of length one, or else that whose spacing stands out, or else the first."""
        if 1 in self.array.shape:
            return self.array.shape.index(1)
        return odd_axis(self.spacing)

    def voxel_size(self, resampled: np.ndarray | None = None) -> list[float]:
        """The pixel's shorter and longer side and, if there are several slices, their distance.

        With `resampled`, those of that spacing on this volume's axes.
        """
        spacing = self.spacing if resampled is None else resampled
        if self.array.ndim == 2:
            return sorted(spacing.tolist())
        across = self.slice_axis
        pixel = sorted(np.delete(spacing, across).tolist())
        return pixel if self.array.shape[across] == 1 else [*pixel, float(spacing[across])]

    def describe_grid(self) -> str:
        def joined(values: np.ndarray | tuple[int, ...], between: str) -> str:
            return between.join(f"{value + 0:.6g}" for value in values[::-1])

        size, spacing = joined(self.shape, " x "), joined(self.spacing, " x ")
        return f"{size} voxels of {spacing} mm from ({joined(self.origin, ', ')})"


@lru_cache(256)
def _turn(packed_cosines: bytes, axes: int) -> tuple[list[int], list[int]]:
    """For each wanted axis (a row), the nearest own one (a column), and whether it runs the same way."""
    cosines = np.frombuffer(packed_cosines).reshape(axes, axes)
    order, unmatched = [0] * axes, np.abs(cosines)
    for _ in range(axes):
        wanted, own = divmod(int(unmatched.argmax()), axes)
        order[wanted] = own
        unmatched[wanted, :] = unmatched[:, own] = -1
    return order, [-1 if cosines[wanted, own] < 0 else 1 for wanted, own in enumerate(order)]


def odd_axis(spacing: np.ndarray) -> int:
    """The one whose spacing stands out, or else the first. Slices are thicker than pixels, or in PET often thinner."""
    return int(np.abs(np.log(spacing / median(spacing.tolist()))).round(2).argmax())


def bounding_box(inside: np.ndarray) -> Box | None:
    """The smallest box that holds every true voxel, if there is one."""
    box = []
    for _ in range(inside.ndim):
        occupied = np.nonzero(inside.any(axis=tuple(range(1, inside.ndim))))[0]
        if not len(occupied):
            return None
        box.append(slice(int(occupied[0]), int(occupied[-1]) + 1))
        inside = np.asarray(inside[box[-1]].any(axis=0))
    return tuple(box)


def box_size(box: Box) -> np.ndarray:
    return np.array([side.stop - side.start for side in box])


def widened(box: Box, margin: int | np.ndarray, limits: Box) -> Box:
    """`box` with `margin` voxels more on each side, as far as `limits` allow."""
    margins = [margin] * len(box) if isinstance(margin, int) else margin
    return tuple(
        slice(max(side.start - int(more), limit.start), min(side.stop + int(more), limit.stop))
        for side, more, limit in zip(box, margins, limits, strict=True)
    )


def relative(box: Box, outer: Box) -> Box:
    return tuple(slice(side.start - at.start, side.stop - at.start) for side, at in zip(box, outer, strict=True))


def whole(array: np.ndarray) -> Box:
    return tuple(slice(0, size) for size in array.shape)
