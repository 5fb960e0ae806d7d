"""Intensities to grey levels, once per derived image."""

from functools import cached_property

import numpy as np

from radloom.errors import InputError
from radloom.features.jit import kernel
from radloom.features.lattice import Lattice
from radloom.features.settings import Settings

MAX_BINS = 200_000  # between the region's extremes
MAX_LEVELS = 4096  # present in the region; the GLCM's eigenvalues cost their cube
BACKWARD = 16  # in `links`, the first bit of the backward directions

# The index of the lowest set bit, for any set of the 13 directions.
LOWEST_BIT = np.array([max((bits & -bits).bit_length() - 1, 0) for bits in range(1 << 13)], np.uint8)


class Levels:
    """The binned region. Matrices are indexed by the rank of a level among those present, so gaps cost nothing."""

    def __init__(self, intensities: np.ndarray, lattice: Lattice, settings: Settings):
        values = intensities[lattice.inside]
        if values.dtype != np.float32:  # whole numbers are widened: their edges would overflow
            values = values.astype(np.float64, copy=False)
        self.lattice = lattice
        ordered = np.sort(values)
        if not np.isfinite(ordered[[0, -1]]).all():
            raise InputError("the image holds NaN or infinite values that reach the region. Replace them.")
        edges = bin_edges(ordered[0], ordered[-1], settings).astype(np.float64)
        self.sorted_values = ordered.astype(np.float64, copy=False)

        population = np.diff(np.searchsorted(self.sorted_values, edges), append=len(values))
        present = np.flatnonzero(population)
        check_level_count(len(present))
        self.grey = present + 1.0  # the level number of each rank
        self.counts = population[present].astype(np.float64)
        rank_of_bin = np.cumsum(population > 0, dtype=np.uint16)
        # Ranks count from 1 on the lattice, where 0 is outside, and from 0 in the list of voxels.
        self.grid = np.zeros(lattice.size, np.uint16)
        self.ranks = _rank(values.astype(np.float64, copy=False), edges, rank_of_bin, lattice.voxels, self.grid)

    @cached_property
    def grey_grid(self) -> np.ndarray:
        """Level numbers on the lattice."""
        return _grey_grid(self.grey, self.ranks, self.lattice.voxels, self.lattice.size)

    @cached_property
    def links(self) -> np.ndarray:
        """On the lattice, bit d is set where the next voxel along step d has the same level; see `BACKWARD`."""
        return _links(self.grid, self.lattice.spans, self.lattice.step_offsets)


def check_level_count(levels: int) -> None:
    if levels > MAX_LEVELS:
        raise InputError(f"the region has {levels:,} grey levels; the limit is {MAX_LEVELS:,}. Use wider bins.")


def bin_edges(lowest: np.floating, highest: np.floating, settings: Settings) -> np.ndarray:
    """Lower edges, in the precision of the image, as PyRadiomics has them. A voxel on an edge goes up."""
    bins = settings.binCount or (float(highest) - float(lowest)) / settings.binWidth
    if bins > MAX_BINS:
        raise InputError(f"the region spans {bins:,.0f} bins; the limit is {MAX_BINS:,}. Use wider bins.")
    if settings.binCount is None:
        return np.arange(lowest - lowest % settings.binWidth, highest + 2 * settings.binWidth, settings.binWidth)
    if lowest == highest:
        lowest, highest = lowest - 0.5, highest + 0.5
    return np.linspace(lowest, highest, settings.binCount + 1, dtype=lowest.dtype)[:-1]


@kernel
def _rank(
    values: np.ndarray, edges: np.ndarray, rank_of_bin: np.ndarray, voxels: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    last = len(edges) - 1
    bins_per_unit = last / (edges[last] - edges[0]) if edges[last] > edges[0] else 0.0
    ranks = np.empty(len(values), np.uint16)
    for n in range(len(values)):
        value = values[n]
        found = min(max(int((value - edges[0]) * bins_per_unit), 0), last)
        # Rounding can put that guess one bin off; the edges themselves decide.
        while found > 0 and value < edges[found]:
            found -= 1
        while found < last and value >= edges[found + 1]:
            found += 1
        grid[voxels[n]] = rank_of_bin[found]
        ranks[n] = rank_of_bin[found] - 1
    return ranks


@kernel
def _grey_grid(grey: np.ndarray, ranks: np.ndarray, voxels: np.ndarray, size: int) -> np.ndarray:
    grid = np.zeros(size, np.int32)
    for v in range(len(voxels)):
        grid[voxels[v]] = grey[ranks[v]]
    return grid


@kernel
def _links(grid: np.ndarray, spans: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    links = np.zeros(len(grid), np.uint32)
    for span in range(len(spans)):
        start, stop = spans[span, 0], spans[span, 1]
        here, bits = grid[start:stop], links[start:stop]
        for step in range(len(offsets)):
            ahead, behind = grid[start + offsets[step] :], grid[start - offsets[step] :]
            forward, backward, none = np.uint32(1 << step), np.uint32(1 << (step + BACKWARD)), np.uint32(0)
            for i in range(stop - start):
                bits[i] |= (forward if here[i] == ahead[i] else none) | (backward if here[i] == behind[i] else none)
    return links
