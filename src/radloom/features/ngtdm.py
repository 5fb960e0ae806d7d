"""Neighbouring grey tone difference matrix: how far a voxel's level is from the mean of its neighbours."""

import numpy as np

from radloom.features.binning import Levels
from radloom.features.lattice import neighbour_sums
from radloom.features.settings import Settings
from radloom.runtime.jit import summing_kernel


def features(levels: Levels, settings: Settings) -> np.ndarray:
    lattice = levels.lattice
    sums = neighbour_sums(levels.grey_grid, lattice.spans, lattice.pair_offsets)
    return ngtdm_formulas(sums, lattice.neighbour_counts, lattice.voxels, levels.ranks, levels.grey, levels.counts)


@summing_kernel
def ngtdm_formulas(
    sums: np.ndarray,
    neighbours: np.ndarray,
    places: np.ndarray,
    ranks: np.ndarray,
    grey: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    n, voxels = len(grey), len(ranks)
    s = np.zeros(n)  # summed differences per level; a voxel without neighbours counts, with difference 0
    for v in range(voxels):
        count = neighbours[places[v]]
        if count:
            s[ranks[v]] += abs(grey[ranks[v]] - sums[places[v]] / count)

    # p(i) is counts[i] / voxels. Sums over all pairs of levels are twice those over the pairs with j < i.
    total = weighted = spread = change = complexity = strength = 0.0
    for i in range(n):
        total += s[i]
        weighted += counts[i] * s[i] / voxels
        for j in range(i):
            gap = grey[i] - grey[j]
            spread += counts[i] * counts[j] * gap**2
            change += abs(grey[i] * counts[i] - grey[j] * counts[j])
            complexity += gap * (counts[i] * s[i] + counts[j] * s[j]) / (counts[i] + counts[j])
            strength += (counts[i] + counts[j]) * gap**2

    return np.array((
        1 / weighted if weighted else 1e6,  # Coarseness
        2 * spread / voxels**2 / (n * (n - 1)) * total / voxels if n > 1 else 0.0,  # Contrast
        weighted / (2 * change / voxels) if change else 0.0,  # Busyness
        2 * complexity / voxels,
        2 * strength / voxels / total if total else 0.0,
    ))  # fmt: skip
