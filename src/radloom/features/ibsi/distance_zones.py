"""Grey level distance zone matrix: the zones of one level, by how near they come to the edge of the ROI."""

import numpy as np

from radloom.features.lattice import Lattice
from radloom.runtime.jit import kernel


def border_distances(outline: np.ndarray, lattice: Lattice) -> np.ndarray:
    """On `lattice`, the steps along its axes from each voxel of `outline` to the nearest one outside it."""
    occupied = lattice.occupied if outline is lattice.inside else lattice.laid_out(outline).ravel()
    voxels = lattice.voxels if outline is lattice.inside else occupied.nonzero()[0].astype(np.uint32)
    strides = lattice.step_offsets[np.abs(lattice.steps).sum(axis=1) == 1].tolist()
    return _sweep(voxels, lattice.size, *map(np.uint32, [*strides, strides[-1]][:3]))


@kernel
def _sweep(voxels: np.ndarray, size: int, first: np.uint32, second: np.uint32, third: np.uint32) -> np.ndarray:
    """One pass forwards and one backwards are exact for such a distance. In a slice, two of the strides are one."""
    distances = np.zeros(size, np.uint16)
    last, distance = np.uint32(0), np.uint16(0)  # the voxel just done is mostly a neighbour, and is kept at hand
    for voxel in voxels:
        beside = distance if voxel - first == last else distances[np.uint32(voxel - first)]
        nearest = min(distances[np.uint32(voxel - second)], distances[np.uint32(voxel - third)])
        distances[voxel] = distance = np.uint16(min(nearest, beside) + 1)
        last = voxel
    for v in range(len(voxels) - 1, -1, -1):
        voxel = voxels[v]
        beside = distance if voxel + first == last else distances[np.uint32(voxel + first)]
        nearest = min(distances[np.uint32(voxel + second)], distances[np.uint32(voxel + third)])
        distances[voxel] = distance = np.uint16(min(min(distances[voxel] - 1, nearest), beside) + 1)
        last = voxel
    return distances


@kernel
def distance_zone_matrix(
    first_voxels: np.ndarray, distances: np.ndarray, voxels: np.ndarray, ranks: np.ndarray, level_count: int
) -> np.ndarray:
    """[distance - 1, rank]. On the lattice, `first_voxels` gives the first voxel of each voxel's zone."""
    nearest, deepest = np.empty(len(distances), np.uint16), np.uint16(0)
    for voxel in voxels:
        nearest[voxel] = distance = distances[voxel]
        nearest[first_voxels[voxel]] = min(nearest[first_voxels[voxel]], distance)
        deepest = max(deepest, distance)
    matrix = np.zeros((deepest, level_count))
    for v in range(len(voxels)):
        voxel = voxels[v]
        matrix[np.uint32(nearest[voxel] - 1), ranks[v]] += first_voxels[voxel] == voxel
    return matrix
