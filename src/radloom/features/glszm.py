"""Grey level size zone matrix: connected zones of one level."""

import numpy as np

from radloom.features.binning import BACKWARD, LOWEST_BIT, Levels
from radloom.features.jit import kernel
from radloom.features.settings import Settings
from radloom.features.size_matrix import size_features


def features(levels: Levels, settings: Settings) -> np.ndarray:
    lattice = levels.lattice
    zone_sizes = _zone_sizes(levels.links, lattice.voxels, lattice.step_offsets)
    matrix, sizes = _zone_matrix(zone_sizes, levels.ranks, len(levels.grey))
    return size_features(matrix, sizes, levels.grey)


@kernel
def _root(parent: np.ndarray, member: int) -> int:
    while parent[member] != member:
        parent[member] = parent[parent[member]]
        member = parent[member]
    return member


@kernel
def _zone_sizes(links: np.ndarray, voxels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Union-find in one pass. Gives each zone's size at its first voxel, and 0 at its others."""
    number = np.empty(len(links), np.uint32)  # of a voxel in the region's list
    parent = np.empty(len(voxels), np.uint32)
    for v in range(len(voxels)):
        voxel = voxels[v]
        number[voxel] = parent[v] = root = v
        pending = np.int64(links[voxel]) >> BACKWARD
        while pending:
            earlier = voxel - offsets[LOWEST_BIT[pending]]
            # Where the earlier voxel has the same link, the two ends of those links touch and are joined already.
            pending &= (pending - 1) & ~(np.int64(links[earlier]) >> BACKWARD)
            other = _root(parent, number[earlier])
            parent[max(root, other)] = min(root, other)
            root = min(root, other)

    sizes = np.zeros(len(voxels), np.uint32)
    for v in range(len(voxels)):
        parent[v] = parent[parent[v]]  # parents come first, so this is the root
        sizes[parent[v]] += 1
    return sizes


@kernel
def _zone_matrix(zone_sizes: np.ndarray, ranks: np.ndarray, level_count: int) -> tuple[np.ndarray, np.ndarray]:
    """One row for each size that occurs, and those sizes."""
    largest = 0
    for size in zone_sizes:
        largest = max(largest, size)
    row_of_size = np.zeros(largest + 1, np.uint32)
    for size in zone_sizes:
        row_of_size[size] = 1
    sizes = np.empty(int(np.sqrt(2 * len(ranks))) + 2)  # so many different sizes would use up every voxel
    rows = 0
    for size in range(largest + 1):
        if row_of_size[size] or size == 0:  # row 0 takes the voxels that start no zone, without a branch
            row_of_size[size], sizes[rows] = rows, size
            rows += 1
    matrix = np.zeros((rows, level_count))
    for v in range(len(ranks)):
        matrix[row_of_size[zone_sizes[v]], ranks[v]] += 1
    return matrix[1:], sizes[1:rows]
