"""Intensities to grey levels, once per derived image."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from radloom.errors import InputError
from radloom.features.lattice import Lattice
from radloom.features.settings import Settings
from radloom.features.transitions import count_transitions
from radloom.runtime.jit import kernel

MAX_BINS = 200_000  # between the region's extremes
MAX_LEVELS = 4096  # present in the region; the GLCM's eigenvalues cost their cube
_CELLS_AT_ONCE = 4_000_000  # of the transitions


class Levels:
    """The binned region. Matrices are indexed by the rank of a level among those present, so gaps cost nothing.

    Args:
        intensities: Within the region's box.
        lattice: The region's layout.
        edges_between: From the region's lowest and highest intensity to the lower edges of the bins.
    """

    def __init__(self, intensities: np.ndarray, lattice: Lattice, edges_between: Callable[[Any, Any], np.ndarray]):
        values = intensities.ravel().take(lattice.in_box)
        is_short = values.dtype.kind in "iu" and values.itemsize <= 2
        ordered = np.sort(values.astype(np.int32) if is_short else values)  # twice as fast as in double precision
        if ordered.dtype != np.float32:  # whole numbers are widened: their edges would overflow
            ordered = ordered.astype(np.float64, copy=False)
        self.lattice = lattice
        if not -np.inf < ordered[0] <= ordered[-1] < np.inf:
            raise InputError("the image holds NaN or infinite values that reach the region.", "Replace them.")
        self.edges = edges = edges_between(ordered[0], ordered[-1]).astype(np.float64, copy=False)
        self.sorted_values = ordered.astype(np.float64, copy=False)

        # `grey` is the level number of each rank.
        self.grey, self.counts, rank_of_bin = _present_levels(self.sorted_values, edges)
        check_level_count(len(self.grey))
        self._transitions: dict[bytes, np.ndarray] = {}
        # Ranks count from 1 on the lattice, where 0 is outside, and from 0 in the list of voxels.
        self.grid = np.zeros(lattice.size, np.uint16)
        self.ranks = _rank(values.astype(np.float64, copy=False), edges, rank_of_bin, lattice.voxels, self.grid)

    @cached_property
    def grey_grid(self) -> np.ndarray:
        """Level numbers on the lattice, in the narrowest type that holds their sum over a neighbourhood."""
        narrow = self.grey[-1] * (2 * len(self.lattice.pairs) + 1) < 2**15
        grid = np.zeros(self.lattice.size, np.int16 if narrow else np.int32)
        return _filled(grid, self.grey.astype(grid.dtype), self.ranks, self.lattice.voxels)

    def transitions(self, offsets: np.ndarray) -> Iterator[np.ndarray]:
        """See `count_transitions`. With many levels they come in parts; else the count is kept for the next class."""
        lattice, n = self.lattice, len(self.grey)
        side = max(lattice.inside.shape)
        size = max(_CELLS_AT_ONCE // (n * (n + side)), 1)
        for start in range(0, len(offsets), size):
            part = offsets[start : start + size]
            if (key := part.tobytes()) not in self._transitions:
                counts = count_transitions(self.grid, lattice.voxels, self.ranks, lattice.spans, part, n, side)
                self._transitions = {key: counts}
            yield self._transitions[key]


def check_level_count(levels: int) -> None:
    if levels > MAX_LEVELS:
        raise InputError(f"the region has {levels:,} grey levels; the limit is {MAX_LEVELS:,}.", "Use wider bins.")


def check_bin_count(bins: float) -> None:
    if bins > MAX_BINS:
        raise InputError(f"the region spans {bins:,.0f} bins; the limit is {MAX_BINS:,}.", "Use wider bins.")


def bin_edges(lowest: np.floating, highest: np.floating, settings: Settings) -> np.ndarray:
    """Lower edges, in the precision of the image, as PyRadiomics has them. A voxel on an edge goes up."""
    bins = settings.binCount or (float(highest) - float(lowest)) / settings.binWidth
    check_bin_count(bins)
    if settings.binCount is None:
        return np.arange(lowest - lowest % settings.binWidth, highest + 2 * settings.binWidth, settings.binWidth)
    if lowest == highest:
        lowest, highest = lowest - 0.5, highest + 0.5
    return np.arange(bins, dtype=lowest.dtype) * ((highest - lowest) / bins) + lowest  # as np.linspace, but sooner


@kernel
def _present_levels(ordered: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The number and the population of each bin that holds a voxel, and for every bin how many such lie up to it."""
    grey, counts, rank_of_bin = np.empty(len(edges)), np.empty(len(edges)), np.empty(len(edges), np.uint16)
    present = start = 0
    for number in range(len(edges)):
        stop, end = start if number + 1 < len(edges) else len(ordered), len(ordered)
        while stop < end:
            middle = (stop + end) // 2
            stop, end = (middle + 1, end) if ordered[middle] < edges[number + 1] else (stop, middle)
        if stop > start:
            grey[present], counts[present] = number + 1, stop - start
            present += 1
        rank_of_bin[number], start = present, stop
    return grey[:present], counts[:present], rank_of_bin


@kernel
def _rank(
    values: np.ndarray, edges: np.ndarray, rank_of_bin: np.ndarray, voxels: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    last = len(edges) - 1
    bins_per_unit = last / (edges[last] - edges[0]) if edges[last] > edges[0] else 0.0
    ranks = np.empty(len(values), np.uint16)
    for n in range(len(values)):
        value = values[n]
        found = np.uint32(min(max((value - edges[0]) * bins_per_unit, 0.0), last))
        # Rounding can put that guess one bin off; the edges themselves decide.
        while found > 0 and value < edges[found]:
            found = np.uint32(found - 1)
        while found < last and value >= edges[np.uint32(found + 1)]:
            found = np.uint32(found + 1)
        grid[voxels[n]] = rank_of_bin[found]
        ranks[n] = rank_of_bin[found] - 1
    return ranks


@kernel
def _filled(grid: np.ndarray, grey: np.ndarray, ranks: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    for v in range(len(voxels)):
        grid[voxels[v]] = grey[ranks[v]]
    return grid
