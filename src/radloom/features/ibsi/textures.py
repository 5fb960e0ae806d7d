"""The six texture families. Each gives a row of features for each of its matrices, in IBSI's order."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from radloom.features import glcm, gldm, glrlm, glszm, ngtdm
from radloom.features.binning import Levels
from radloom.features.ibsi.distance_zones import distance_zone_matrix
from radloom.features.ibsi.names import DIRECTIONAL
from radloom.features.ibsi.region import Part
from radloom.features.lattice import neighbour_sums
from radloom.features.names import FEATURES
from radloom.features.settings import Settings
from radloom.features.size_matrix import size_features
from radloom.runtime.jit import kernel

_DEFAULTS = Settings()  # symmetric matrices, and dependence on equal levels

_GLCM_ORDER = np.array([
    FEATURES["glcm"].index(name)
    for name in (
        "MaximumProbability", "JointAverage", "SumSquares", "JointEntropy", "DifferenceAverage", "DifferenceVariance",
        "DifferenceEntropy", "SumAverage", "ClusterTendency", "SumEntropy", "JointEnergy", "Contrast",
        "DifferenceAverage", "Id", "Idn", "Idm", "Idmn", "InverseVariance", "Correlation", "Autocorrelation",
        "ClusterTendency", "ClusterShade", "ClusterProminence", "Imc1", "Imc2",
    )
])  # fmt: skip
# IBSI lists the eight emphases first.
_SIZE_ORDER = np.array([0, 1, 10, 11, 12, 13, 14, 15, 2, 3, 4, 5, 6, 7, 8, 9])
_PERCENTAGE = 12


class Textures:
    """The matrices of one part of an ROI: all of it, or one slice.

    Args:
        levels: The part's grey levels.
        part: Its layout.
        highest: The highest grey level of the whole ROI.
    """

    def __init__(self, levels: Levels, part: Part, highest: float):
        self._levels, self._part, self._highest = levels, part, highest

    def glcm(self, *, merged: bool) -> np.ndarray:
        """A matrix without pairs has no row."""
        grey, parts = self._levels.grey, glcm.pair_matrices(self._levels, _DEFAULTS)
        if merged:
            parts = iter([np.asarray(sum(part.sum(axis=0, keepdims=True) for part in parts))])
        if grey[-1] < self._highest:  # the normalised features of a slice refer to the levels of the whole ROI
            grey, parts = np.append(grey, self._highest), (np.pad(part, ((0, 0), (0, 1), (0, 1))) for part in parts)
        rows = np.concatenate([glcm.pair_features(part, grey) for part in parts])
        return rows[~np.isnan(rows[:, 0])].take(_GLCM_ORDER, axis=1)

    def glrlm(self, *, merged: bool) -> np.ndarray:
        matrices = glrlm.run_matrices(self._levels)
        if merged:
            matrices = matrices.sum(axis=0, keepdims=True)
        return glrlm.run_features(matrices, self._levels.grey).take(_SIZE_ORDER, axis=1)

    def glszm(self) -> np.ndarray:
        return glszm.zone_features(self._levels, self._zones[1])[None, _SIZE_ORDER]

    def gldzm(self) -> np.ndarray:
        levels = self._levels
        voxels, distances = levels.lattice.voxels, self._part.border_distances
        matrix = distance_zone_matrix(self._zones[0], distances, voxels, levels.ranks, len(levels.grey))
        row = size_features(matrix, np.arange(1.0, len(matrix) + 1), levels.grey)[_SIZE_ORDER]
        row[_PERCENTAGE] = matrix.sum() / len(voxels)
        return row[None]

    def ngtdm(self) -> np.ndarray:
        """A voxel without neighbours does not count, and a part that has only such voxels has no row."""
        levels, lattice = self._levels, self._levels.lattice
        voxels, *of_levels = _with_neighbours(
            lattice.neighbour_counts, lattice.voxels, levels.ranks, levels.grey, levels.counts
        )
        if not len(voxels):
            return np.empty((0, len(FEATURES["ngtdm"])))
        sums = neighbour_sums(levels.grey_grid, lattice.spans, lattice.pair_offsets)
        return ngtdm.ngtdm_formulas(sums, lattice.neighbour_counts, voxels, *of_levels)[None]

    def ngldm(self) -> np.ndarray:
        matrix, voxels = gldm.dependences(self._levels, _DEFAULTS), len(self._levels.ranks)
        row = np.empty(len(_SIZE_ORDER) + 1)
        row[:-1] = size_features(matrix, np.arange(1.0, len(matrix) + 1), self._levels.grey)[_SIZE_ORDER]
        row[_PERCENTAGE] = 1  # each voxel has one neighbourhood
        row[-1] = np.vdot(matrix, matrix) / voxels**2  # the energy
        return row[None]

    @cached_property
    def _zones(self) -> tuple[np.ndarray, np.ndarray]:
        return glszm.zones(self._levels)


@kernel
def _with_neighbours(
    neighbour_counts: np.ndarray, voxels: np.ndarray, ranks: np.ndarray, grey: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The voxels that have a neighbour, and their ranks among the levels that are left, with those levels' counts."""
    voxels_left, ranks_left, kept = np.empty_like(voxels), np.empty_like(ranks), 0
    grey, counts = grey.copy(), counts.copy()
    for v in range(len(voxels)):
        if neighbour_counts[voxels[v]]:
            voxels_left[np.uint64(kept)], ranks_left[np.uint64(kept)] = voxels[v], ranks[v]
            kept += 1
        else:
            counts[ranks[v]] -= 1
    new_ranks, levels = np.empty(len(grey), ranks.dtype), 0
    for rank in range(len(grey)):
        new_ranks[rank], grey[levels], counts[levels] = levels, grey[rank], counts[rank]
        levels += counts[levels] > 0
    for v in range(kept if levels < len(grey) else 0):
        ranks_left[v] = new_ranks[ranks_left[v]]
    return voxels_left[:kept], ranks_left[:kept], grey[:levels], counts[:levels]


def aggregate(parts: Sequence[Textures], family: str, aggregation: str) -> list[float]:
    """A family's features: the mean over the matrices of all parts, or NaN if there is none."""
    options = {"merged": aggregation.endswith("_comb")} if family in DIRECTIONAL else {}
    rows = np.concatenate([getattr(part, family)(**options) for part in parts])
    return (rows[0] if len(rows) == 1 else rows.sum(axis=0) / (len(rows) or np.nan)).tolist()
