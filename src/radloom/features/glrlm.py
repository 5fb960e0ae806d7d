"""Grey level run length matrix: stretches of one level along a direction."""

import numpy as np

from radloom.features.binning import Levels
from radloom.features.histogram import mean_of_directions
from radloom.features.settings import Settings
from radloom.features.size_matrix import size_features
from radloom.runtime.jit import kernel


def features(levels: Levels, settings: Settings) -> np.ndarray:
    """The mean over directions, or with `weightingNorm` the features of their weighted sum."""
    lattice, norm = levels.lattice, settings.weightingNorm
    if norm is None:
        return mean_of_directions(by_direction(levels))
    weights = lattice.steps_with_runs * (1.0 if norm == "no_weighting" else lattice.lengths(lattice.steps, norm))
    return mean_of_directions(run_features(np.tensordot(weights, run_matrices(levels), 1)[None], levels.grey))


def by_direction(levels: Levels) -> np.ndarray:
    """One row of features for each of the lattice's `steps`; NaN where no line holds two voxels of the region."""
    rows = run_features(run_matrices(levels), levels.grey)
    rows[~levels.lattice.steps_with_runs] = np.nan
    return rows


def run_matrices(levels: Levels) -> np.ndarray:
    """[step, length - 1, rank]"""
    parts = [counts[:, :, len(levels.grey) :] for counts in levels.transitions(levels.lattice.step_offsets)]
    return _runs_by_length(parts[0] if len(parts) == 1 else np.concatenate(parts), levels.counts)


@kernel
def _runs_by_length(places: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[step, length - 1, rank], from [step, rank, k]: how many voxels are the k-th of their run, from the second on.

    The runs of length k are those that have a k-th voxel, and no next.
    """
    steps, n, end = places.shape
    longest = 1
    for step in range(steps):
        for rank in range(n):
            while longest + 1 < end and places[step, rank, longest + 1]:
                longest += 1
    matrices = np.empty((steps, longest, n))
    for step in range(steps):
        for rank in range(n):
            longer = later = 0.0
            for k in range(longest, 1, -1):
                matrices[step, k - 1, rank] = places[step, rank, k] - longer
                longer = places[step, rank, k]
                later += longer
            matrices[step, 0, rank] = counts[rank] - later - longer
    return matrices


@kernel
def run_features(matrices: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """One row for each matrix."""
    lengths = np.arange(1.0, matrices.shape[1] + 1)
    rows = np.empty((len(matrices), 16))
    for step in range(len(matrices)):
        for k, value in enumerate(size_features(matrices[step], lengths, grey)):
            rows[step, k] = value
    return rows
