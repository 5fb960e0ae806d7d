"""The layout that all texture kernels work on. It depends on the mask alone, so every derived image shares it.

The region's box is padded and flattened. A neighbour is then one fixed offset away and no kernel tests a
bound: whatever lies outside the region holds level 0.
"""

from functools import cache, cached_property
from itertools import product

import numpy as np

from radloom.errors import InputError, UnusableRegionError
from radloom.runtime.jit import kernel

MAX_DIRECTIONS = 5000  # of pairs; time grows with them, and a voxel's neighbours are counted in 16 bits


class Lattice:
    """The layout of one region.

    Args:
        inside: 3-D, and cut to the region's box.
        spacing: In mm.
        distances: Of the pairs, in voxels.
        flat_axis: No direction runs along it.
        every_direction: Whether to keep those that are longer than the box, as IBSI does. PyRadiomics drops them.
    """

    def __init__(
        self,
        inside: np.ndarray,
        spacing: np.ndarray,
        distances: tuple[int, ...],
        flat_axis: int | None,
        *,
        every_direction: bool = False,
    ):
        self.inside, self.spacing = inside, spacing
        longest = [max(distances) if every_direction else min(max(distances), n - 1) for n in inside.shape]
        self._reach = reach = tuple(0 if axis == flat_axis else most for axis, most in enumerate(longest))
        padded = self.laid_out(inside)
        self.size = padded.size
        self.occupied = padded.ravel()
        self.voxels, self.in_box = _voxel_lists(padded, np.count_nonzero(padded), *reach)
        self.spans = _spans(self.voxels)

        # Runs and zones join touching voxels; pairs and neighbourhoods follow `distances`.
        self.steps, self.pairs = directions((1,), reach), directions(distances, reach)
        if not (len(self.steps) and len(self.pairs)):
            raise UnusableRegionError("the region is too thin to have a texture at these distances.")
        if len(self.pairs) > MAX_DIRECTIONS:
            raise InputError(
                f"these distances give {len(self.pairs):,} directions; the limit is {MAX_DIRECTIONS:,}.",
                "Use fewer or shorter ones.",
            )
        self.step_offsets, self.pair_offsets = self.steps @ padded.strides, self.pairs @ padded.strides

    def laid_out(self, mask: np.ndarray) -> np.ndarray:
        """A mask of the same box, with the lattice's padding."""
        padded = np.zeros([n + 2 * pad for n, pad in zip(mask.shape, self._reach, strict=True)], bool)
        padded[tuple(slice(pad, pad + n) for n, pad in zip(mask.shape, self._reach, strict=True))] = mask
        return padded

    @cached_property
    def neighbour_counts(self) -> np.ndarray:
        """On the lattice, how many neighbours each voxel has in the region."""
        return neighbour_sums(self.occupied.astype(np.int16), self.spans, self.pair_offsets)

    @cached_property
    def steps_with_runs(self) -> np.ndarray:
        """Whether some line along each step holds two voxels of the region. Other directions do not count."""
        return lines_with_two_voxels(self.inside, self.steps)

    def lengths(self, moves: np.ndarray, norm: str) -> np.ndarray:
        """Of each direction, in mm."""
        order = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}[norm]
        return np.linalg.norm(moves * self.spacing, order, axis=1)


@cache
def directions(distances: tuple[int, ...], reach: tuple[int, ...]) -> np.ndarray:
    """One of each opposite pair of the moves whose Chebyshev length is in `distances`: 13 in 3-D, 4 in 2-D."""
    moves = product(*(range(-most, most + 1) for most in reach))
    forward = [move for move in moves if move > (0, 0, 0) and max(map(abs, move)) in distances]
    return np.array(forward, np.int64).reshape(-1, 3)


@kernel
def _voxel_lists(padded: np.ndarray, count: int, pad_z: int, pad_y: int, pad_x: int) -> tuple[np.ndarray, np.ndarray]:
    """The flat index of each of the region's voxels: on the lattice, and in the region's box."""
    depth, height, width = padded.shape
    voxels, in_box = np.empty(count + 1, np.uint32), np.empty(count, np.int64)
    flat, found = padded.ravel(), np.uint64(0)
    for z in range(pad_z, depth - pad_z):
        for y in range(pad_y, height - pad_y):
            start, first = np.uint64((z * height + y) * width), found
            for at in range(start, start + np.uint64(width)):  # without a branch
                voxels[found] = at
                found += np.uint64(flat[at])
            row_in_box = ((z - pad_z) * (height - 2 * pad_y) + y - pad_y) * (width - 2 * pad_x)
            padding_before = np.int64(start) + pad_x - row_in_box
            for k in range(first, found):
                in_box[k] = voxels[k] - padding_before
    return voxels[:count], in_box


@kernel
def _spans(voxels: np.ndarray) -> np.ndarray:
    """(start, stop) of stretches that cover the region: long enough to vectorise, short enough to stay in cache."""
    spans = np.empty((len(voxels), 2), np.int64)
    count = 0
    for voxel in voxels:
        if count == 0 or voxel - spans[count - 1, 1] > 128 or voxel - spans[count - 1, 0] >= 2048:
            spans[count, 0] = voxel
            count += 1
        spans[count - 1, 1] = voxel + 1
    return spans[:count].copy()


@kernel
def neighbour_sums(grid: np.ndarray, spans: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """On the lattice, for the voxels of the region, the sum of `grid` over its neighbours."""
    sums = np.zeros(len(grid), grid.dtype)
    for span in range(len(spans)):
        start, stop = spans[span, 0], spans[span, 1]
        total = sums[start:stop]
        for offset in offsets:
            ahead, behind = grid[start + offset :], grid[start - offset :]
            for i in range(stop - start):
                total[i] += ahead[i] + behind[i]
    return sums


@kernel
def lines_with_two_voxels(inside: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each of the `steps`, whether some line along it holds two voxels of the region."""
    depth, height, width = inside.shape
    found = np.zeros(len(steps), np.bool_)
    for step in range(len(steps)):
        dz, dy, dx = steps[step, 0], steps[step, 1], steps[step, 2]
        z, y = depth // 2, height // 2  # from the middle row on, where such a line is soonest found
        for _ in range(depth * height):
            for x in range(width):
                k, j, i = z + dz, y + dy, x + dx
                while inside[z, y, x] and 0 <= k < depth and 0 <= j < height and 0 <= i < width and not found[step]:
                    found[step] = inside[k, j, i]
                    k, j, i = k + dz, j + dy, i + dx
            if found[step]:
                break
            z, y = (z, y + 1) if y + 1 < height else ((z + 1) % depth, 0)
    return found
