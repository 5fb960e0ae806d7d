"""Grey level dependence matrix: how many neighbours of a voxel are within `gldm_a` levels of it."""

import numpy as np

from radloom.features.binning import Levels
from radloom.features.settings import Settings
from radloom.features.size_matrix import size_features
from radloom.runtime.jit import kernel


def features(levels: Levels, settings: Settings) -> np.ndarray:
    matrix = dependences(levels, settings)
    return size_features(matrix, np.arange(1.0, len(matrix) + 1), levels.grey)


def dependences(levels: Levels, settings: Settings) -> np.ndarray:
    """[dependent neighbours, rank]"""
    lattice, grey = levels.lattice, levels.grey
    grid = levels.grey_grid
    tolerance = grid.dtype.type(min(settings.gldm_a, grey[-1]))
    return dependence_matrix(
        grid, lattice.voxels, lattice.spans, lattice.pair_offsets, levels.ranks, len(grey), tolerance
    )


@kernel
def dependence_matrix(
    grid: np.ndarray,
    voxels: np.ndarray,
    spans: np.ndarray,
    offsets: np.ndarray,
    ranks: np.ndarray,
    level_count: int,
    tolerance: np.integer,
) -> np.ndarray:
    dependent, narrow = np.zeros(len(grid), np.uint16), grid.dtype.type
    for span in range(len(spans)):
        start, stop = spans[span, 0], spans[span, 1]
        here, count = grid[start:stop], dependent[start:stop]
        for offset in offsets:
            ahead, behind = grid[start + offset :], grid[start - offset :]
            for i in range(stop - start):
                low, high = max(narrow(here[i] - tolerance), narrow(1)), narrow(here[i] + tolerance)
                count[i] += ((low <= ahead[i]) & (ahead[i] <= high)) + ((low <= behind[i]) & (behind[i] <= high))
    matrix = np.zeros((2 * len(offsets) + 1, level_count))
    for v in range(len(voxels)):
        matrix[dependent[voxels[v]], ranks[v]] += 1
    return matrix
