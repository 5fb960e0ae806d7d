"""Grey level co-occurrence matrix: how often two levels lie one offset apart."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from radloom.features.binning import Levels
from radloom.features.histogram import entropy, mean_and_variance, mean_of_directions
from radloom.features.lanes import where
from radloom.features.lattice import Lattice
from radloom.features.settings import Settings
from radloom.features.spectrum import second_eigenvalues
from radloom.runtime.jit import inlined, kernel, subroutine, summing_kernel

EPS = float(np.spacing(1))


def features(levels: Levels, settings: Settings) -> np.ndarray:
    """The mean over the directions that have pairs, or with `weightingNorm` the features of their weighted sum."""
    lattice, norm = levels.lattice, settings.weightingNorm
    if norm is None:
        rows = by_direction(levels, settings)
    else:
        weighted = zip(
            direction_weights(lattice, norm), chain.from_iterable(pair_matrices(levels, settings)), strict=True
        )
        rows = _rows(np.asarray(sum(weight * matrix for weight, matrix in weighted))[None], levels.grey, settings)
    return mean_of_directions(rows)


def direction_weights(lattice: Lattice, norm: str) -> np.ndarray:
    """Of each of the lattice's `pairs`, under `weightingNorm`."""
    lengths = np.zeros(len(lattice.pairs)) if norm == "no_weighting" else lattice.lengths(lattice.pairs, norm)
    return np.exp(-(lengths**2))


def by_direction(levels: Levels, settings: Settings) -> np.ndarray:
    """One row of features for each of the lattice's `pairs`; NaN where the region has no such pair."""
    return np.concatenate([_rows(matrices, levels.grey, settings) for matrices in pair_matrices(levels, settings)])


def pair_matrices(levels: Levels, settings: Settings) -> Iterator[np.ndarray]:
    for transitions in levels.transitions(levels.lattice.pair_offsets):
        yield _pair_counts(transitions, settings.symmetricalGLCM)


def _rows(matrices: np.ndarray, grey: np.ndarray, settings: Settings) -> np.ndarray:
    """The last feature, MCC, is the second singular value of each matrix as `pair_features` leaves it."""
    rows = pair_features(matrices, grey)
    if len(grey) == 1:
        rows[:, -1] += 1
    elif settings.symmetricalGLCM:
        rows[:, -1] += second_eigenvalues(matrices)
    else:
        rows[:, -1] += np.linalg.svdvals(matrices)[:, 1]
    return rows


@kernel
def _pair_counts(transitions: np.ndarray, symmetric: bool) -> np.ndarray:
    """[direction, rank, rank of the next voxel]"""
    directions, n, width = transitions.shape
    matrices = np.empty((directions, n, n))
    for direction in range(directions):
        counts, matrix = transitions[direction], matrices[direction]
        for i in range(n):
            for j in range(n):
                matrix[i, j] = counts[j, i + 1] + (counts[i, j + 1] if symmetric else np.uint32(0))
            for place in range(n + 2, width):  # within runs
                if not counts[i, place]:
                    break
                matrix[i, i] += counts[i, place] * (2.0 if symmetric else 1.0)
    return matrices


@kernel
def pair_features(matrices: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """NaN where a matrix has no pair."""
    rows = np.empty((len(matrices), 24))
    for direction in range(len(matrices)):
        for k, value in enumerate(_formulas(matrices[direction], grey)):
            rows[direction, k] = value
        if np.isnan(rows[direction, 0]):
            for k in range(24):
                rows[direction, k] = np.nan
    return rows


@summing_kernel
def _formulas(matrix: np.ndarray, grey: np.ndarray) -> tuple[float, ...]:
    n, highest = len(grey), int(grey[-1])
    rows, columns, sums, differences = np.zeros(n), np.zeros(n), np.zeros(2 * highest + 1), np.zeros(highest)
    level = grey.astype(np.uint32)
    total = 0.0
    for i in range(n):
        line, row = matrix[i], 0.0
        for j in range(n):
            columns[j] += line[j]
            row += line[j]
        for j in range(i + 1):
            both = line[j] + (matrix[j, i] if j < i else 0.0)
            sums[level[i] + level[j]] += both
            differences[level[i] - level[j]] += both
        rows[i] = row
        total += row

    numbers = np.arange(float(len(sums)))
    values = glcm_formulas(matrix.ravel(), None, rows, columns, grey, sums, numbers, differences, numbers, highest)
    for i in range(n if total else 0):
        line = matrix[i]
        for j in range(n):
            line[j] = mcc_entry(line[j], rows[i], columns[j], total)
    return values


@inlined
def mcc_entry(count: float, row: float, column: float, total: float) -> float:
    """p(i,j) / sqrt(p(i) p(j)). MCC is the second singular value of the matrix of these.

    PyRadiomics' epsilon stays: between two rare levels it moves MCC's fifth digit.
    """
    return count / np.sqrt(row * column + EPS * total**2)


@subroutine
def glcm_formulas(
    cells: np.ndarray,
    copies: np.ndarray | None,
    rows: np.ndarray,
    columns: np.ndarray,
    grey: np.ndarray,
    sums: np.ndarray,
    sum_values: np.ndarray,
    differences: np.ndarray,
    difference_values: np.ndarray,
    highest: int,
) -> tuple[float, ...]:
    """The features, from a matrix's counts and their marginals. Counts are numbers, or lanes of them.

    Args:
        cells: The counts, in any order. Here and below, empty ones may be left out.
        copies: How many cells each count stands for: 2 with its mirror image. None is 1 for all.
        rows: Their totals by the level i.
        columns: Their totals by the level j.
        grey: The level of each row and column.
        sums: Their totals by i + j.
        sum_values: That sum, for each of `sums`.
        differences: Their totals by |i - j|.
        difference_values: That difference, for each of `differences`.
        highest: The highest level of the ROI.
    """
    total = squares = largest = 0.0
    for k in range(len(cells)):
        times = 1.0 if copies is None else copies[k]
        total += times * cells[k]
        squares += times * cells[k] ** 2
        largest = max(largest, cells[k])
    per_pair = 1 / total

    mean_x, variance_x = mean_and_variance(rows, grey)
    mean_y, variance_y = mean_and_variance(columns, grey)
    joint_entropy, entropy_x = entropy(cells, copies), entropy(rows)
    entropy_y = entropy_x if columns is rows else entropy(columns)
    constant_side = min(entropy_x, entropy_y) == 0
    information = where(constant_side, 0.0, max(entropy_x + entropy_y - joint_entropy, 0.0))

    tendency = shade = prominence = 0.0
    for k in range(len(sums)):
        p, deviation = sums[k] * per_pair, sum_values[k] - mean_x - mean_y
        tendency += p * deviation**2
        shade += p * deviation**3
        prominence += p * deviation**4
    covariance = (tendency - variance_x - variance_y) / 2  # the tendency is the variance of i + j

    contrast = inverse = inverse_normalised = moment = moment_normalised = inverse_variance = 0.0
    for k in range(len(differences)):
        p, gap = differences[k] * per_pair, difference_values[k]
        contrast += p * gap**2
        inverse += p / (1 + gap)
        inverse_normalised += p / (1 + gap / highest)
        moment += p / (1 + gap**2)
        moment_normalised += p / (1 + (gap / highest) ** 2)
        inverse_variance += p * (1 / gap**2 if gap else 0.0)
    difference_average, difference_variance = mean_and_variance(differences, difference_values)

    return (
        mean_x,  # JointAverage
        variance_x,  # SumSquares
        covariance + mean_x * mean_y,  # Autocorrelation
        where(constant_side, 1.0, covariance / (np.sqrt(variance_x * variance_y) + EPS)),  # Correlation
        squares / total**2,  # JointEnergy
        joint_entropy,
        largest / total,  # MaximumProbability
        where(constant_side, 0.0, -information / max(entropy_x, entropy_y)),  # Imc1
        np.sqrt(1 - np.exp(-2 * information)),  # Imc2
        mean_x + mean_y,  # SumAverage
        entropy(sums),
        tendency,
        shade,
        prominence,
        contrast,
        difference_average,
        difference_variance,
        entropy(differences),
        inverse,  # Id
        inverse_normalised,  # Idn
        moment,  # Idm
        moment_normalised,  # Idmn
        inverse_variance,
        0 * total,  # MCC, which is added later; see `mcc_entry`
    )
