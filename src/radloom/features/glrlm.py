"""Grey level run length matrix: stretches of one level along a direction."""

import numpy as np

from radloom.features.binning import BACKWARD, LOWEST_BIT, Levels
from radloom.features.jit import kernel
from radloom.features.settings import Settings
from radloom.features.size_matrix import size_features


def features(levels: Levels, settings: Settings) -> np.ndarray:
    """The mean over directions, or with `weightingNorm` the features of their weighted sum."""
    lattice, norm = levels.lattice, settings.weightingNorm
    matrices, kept = _matrices(levels), lattice.steps_with_runs
    if norm is not None:
        weights = kept * (1.0 if norm == "no_weighting" else lattice.lengths(lattice.steps, norm))
        matrices, kept = np.tensordot(weights, matrices, 1)[None], np.array([kept.any()])
    rows = _by_direction(matrices, levels.grey)[kept]
    return rows.sum(axis=0) / (len(rows) or np.nan)


def by_direction(levels: Levels) -> np.ndarray:
    """One row of features for each of the lattice's `steps`; NaN where no line holds two voxels of the region."""
    return np.where(levels.lattice.steps_with_runs[:, None], _by_direction(_matrices(levels), levels.grey), np.nan)


def _matrices(levels: Levels) -> np.ndarray:
    lattice = levels.lattice
    return _run_matrices(
        levels.links, lattice.voxels, levels.ranks, levels.counts, lattice.step_offsets, max(lattice.inside.shape)
    )


@kernel
def _run_matrices(
    links: np.ndarray, voxels: np.ndarray, ranks: np.ndarray, counts: np.ndarray, offsets: np.ndarray, side: int
) -> np.ndarray:
    """[step, length - 1, rank]. Only runs of two or more are walked: the voxels left over are runs of one."""
    runs = np.zeros((side, len(offsets), len(counts)), np.uint32)
    longest = 1
    for v in range(len(voxels)):
        bits = np.int64(links[voxels[v]])
        starts = bits & ~(bits >> BACKWARD) & ((1 << BACKWARD) - 1)
        while starts:
            step = LOWEST_BIT[starts]
            starts &= starts - 1
            length, at = 2, voxels[v] + offsets[step]
            while links[at] >> step & 1:
                length, at = length + 1, at + offsets[step]
            runs[length - 1, step, ranks[v]] += 1
            longest = max(longest, length)

    matrices = np.empty((len(offsets), longest, len(counts)))
    for step in range(len(offsets)):
        for rank in range(len(counts)):
            matrices[step, 0, rank] = counts[rank]
        for row in range(1, longest):
            for rank in range(len(counts)):
                matrices[step, row, rank] = runs[row, step, rank]
                matrices[step, 0, rank] -= (row + 1) * runs[row, step, rank]
    return matrices


@kernel
def _by_direction(matrices: np.ndarray, grey: np.ndarray) -> np.ndarray:
    lengths = np.arange(1.0, matrices.shape[1] + 1)
    rows = np.empty((len(matrices), 16))
    for step in range(len(matrices)):
        for k, value in enumerate(size_features(matrices[step], lengths, grey)):
            rows[step, k] = value
    return rows
