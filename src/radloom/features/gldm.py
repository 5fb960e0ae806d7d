"""Grey level dependence matrix: how many neighbours of a voxel are within `gldm_a` levels of it."""

import numpy as np

from radloom.features.binning import Levels
from radloom.features.jit import kernel
from radloom.features.settings import Settings
from radloom.features.size_matrix import size_features


def features(levels: Levels, settings: Settings) -> np.ndarray:
    lattice, grey = levels.lattice, levels.grey
    matrix = _dependence_matrix(
        levels.grey_grid, lattice.voxels, lattice.spans, lattice.pair_offsets, levels.ranks, len(grey), settings.gldm_a
    )
    return size_features(matrix, np.arange(1.0, len(matrix) + 1), grey)


@kernel
def _dependence_matrix(
    grid: np.ndarray,
    voxels: np.ndarray,
    spans: np.ndarray,
    offsets: np.ndarray,
    ranks: np.ndarray,
    level_count: int,
    tolerance: int,
) -> np.ndarray:
    dependent = np.zeros(len(grid), np.int32)
    for span in range(len(spans)):
        start, stop = spans[span, 0], spans[span, 1]
        here, count = grid[start:stop], dependent[start:stop]
        for offset in offsets:
            ahead, behind = grid[start + offset :], grid[start - offset :]
            for i in range(stop - start):
                low, high = max(np.int32(here[i] - tolerance), np.int32(1)), np.int32(here[i] + tolerance)
                count[i] += ((low <= ahead[i]) & (ahead[i] <= high)) + ((low <= behind[i]) & (behind[i] <= high))
    matrix = np.zeros((2 * len(offsets) + 1, level_count))
    for v in range(len(voxels)):
        matrix[dependent[voxels[v]], ranks[v]] += 1
    return matrix
