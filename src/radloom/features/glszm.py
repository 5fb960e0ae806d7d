"""Grey level size zone matrix: connected zones of one level."""

from functools import cache

import numpy as np

from radloom.features.binning import Levels
from radloom.features.settings import Settings
from radloom.features.size_matrix import size_features
from radloom.runtime.jit import kernel


def features(levels: Levels, settings: Settings) -> np.ndarray:
    return zone_features(levels, zones(levels)[1])


def zones(levels: Levels) -> tuple[np.ndarray, np.ndarray]:
    """On the lattice: the first voxel of each voxel's zone, and what `size_zones` gives."""
    lattice = levels.lattice
    links = find_links(levels.grid, lattice.spans, lattice.step_offsets)
    parents = _parents(links, lattice.voxels, lattice.step_offsets, needed_links(lattice.steps.tobytes()))
    return parents, _count_members(parents, lattice.voxels)


def zone_features(levels: Levels, zone_sizes: np.ndarray) -> np.ndarray:
    matrix, sizes = zone_matrix(zone_sizes, levels.lattice.voxels, levels.ranks, len(levels.grey))
    return size_features(matrix, sizes, levels.grey)


@cache
def needed_links(packed_steps: bytes) -> np.ndarray:
    """For each set of links, the numbers of those that must be followed, plus 1, in four bits each.

    Earlier neighbours that touch each other are joined already, so one link to each group of them is enough.
    """
    steps = np.frombuffer(packed_steps, np.int64).reshape(-1, 3)
    gaps = steps[:, None, None] - steps[:, None]
    return _one_of_each_group(((gaps == steps).all(axis=-1) | (gaps == -steps).all(axis=-1)).any(axis=-1))


@kernel
def _one_of_each_group(touching: np.ndarray) -> np.ndarray:
    count = len(touching)
    chosen, reach = np.zeros(1 << count, np.uint32), np.zeros(1 << count, np.int64)
    for links in range(1, 1 << count):
        lowest = 0
        while not links >> lowest & 1:
            lowest += 1
        reach[links] = reach[links & links - 1] | 1 << lowest
        for other in range(count):
            reach[links] |= touching[lowest, other] << other
        group = 1 << lowest
        while group != reach[group] & links:
            group = reach[group] & links
        chosen[links] = chosen[links & ~group] << 4 | lowest + 1
    return chosen


@kernel
def find_links(grid: np.ndarray, spans: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """On the lattice, bit d is set where the voxel before along step d has the same level."""
    links = np.zeros(len(grid), np.uint16)
    for span in range(len(spans)):
        start, stop = spans[span, 0], spans[span, 1]
        here, bits = grid[start:stop], links[start:stop]
        for step in range(len(offsets)):
            behind, bit = grid[start - offsets[step] :], np.uint16(1 << step)
            for i in range(stop - start):
                bits[i] |= bit if here[i] == behind[i] else np.uint16(0)
    return links


@kernel
def _root(parent: np.ndarray, member: np.uint32) -> np.uint32:
    member = parent[parent[member]]  # most are this near, and the loop's end is then foreseen
    while parent[member] != member:
        parent[member] = parent[parent[member]]
        member = parent[member]
    return member


@kernel
def size_zones(links: np.ndarray, voxels: np.ndarray, offsets: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """On the lattice, each zone's size stands at its first voxel, and 0 at its others."""
    return _count_members(_parents(links, voxels, offsets, needed), voxels)


@kernel
def _parents(links: np.ndarray, voxels: np.ndarray, offsets: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """By union-find. On the lattice, an earlier voxel of each voxel's zone; its first voxel is its own parent."""
    back = np.zeros(16, np.uint32)
    for step in range(len(offsets)):
        back[step + 1] = offsets[step]
    parent, joints, count = np.empty(len(links), np.uint32), np.empty(len(voxels), np.uint32), np.uint32(0)
    for voxel in voxels:  # each takes its first link without a branch; the few with more are put aside
        chosen = needed[links[voxel]]
        parent[voxel] = voxel
        parent[voxel] = parent[np.uint32(voxel - back[chosen & 15])]
        joints[count] = voxel
        count = np.uint32(count + (chosen > 15))
    for voxel in joints[:count]:
        root, chosen = _root(parent, voxel), needed[links[voxel]] >> 4
        while chosen:
            other = _root(parent, np.uint32(voxel - back[chosen & 15]))
            parent[max(root, other)] = root = min(root, other)
            chosen >>= 4
    return parent


@kernel
def _count_members(parent: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    """The zones' sizes. It leaves the first voxel of its zone as each voxel's parent."""
    sizes = np.empty(len(parent), np.uint32)
    for voxel in voxels:
        parent[voxel] = first = parent[parent[voxel]]  # parents come first, so this is the root
        sizes[voxel] = 0
        sizes[first] += 1
    return sizes


@kernel
def zone_matrix(
    zone_sizes: np.ndarray, voxels: np.ndarray, ranks: np.ndarray, level_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """One row for each size that occurs, and those sizes."""
    firsts, count = np.empty(len(voxels), np.uint32), np.uint32(0)
    for v in range(len(voxels)):
        firsts[count] = v
        count = np.uint32(count + (zone_sizes[voxels[v]] > 0))
    row_of_size = np.zeros(len(voxels) + 1, np.uint32)
    sizes, rows = np.empty(int(np.sqrt(2 * len(voxels))) + 2), 0  # so many different sizes would use up every voxel
    for v in firsts[:count]:
        size = zone_sizes[voxels[v]]
        if not row_of_size[size]:
            sizes[rows], row_of_size[size] = size, rows + 1
            rows += 1
    matrix = np.zeros((rows, level_count))
    for v in firsts[:count]:
        matrix[np.uint32(row_of_size[zone_sizes[voxels[v]]] - 1), ranks[v]] += 1
    return matrix, sizes[:rows]
