"""Grey level co-occurrence matrix: how often two levels lie one offset apart."""

import numpy as np

from radloom.features.binning import Levels
from radloom.features.histogram import entropy, mean_and_variance
from radloom.features.jit import kernel, summing_kernel
from radloom.features.settings import Settings

EPS = float(np.spacing(1))


def features(levels: Levels, settings: Settings) -> np.ndarray:
    """The mean over the directions that have pairs, or with `weightingNorm` the features of their weighted sum."""
    lattice, norm = levels.lattice, settings.weightingNorm
    if norm is None:
        rows = by_direction(levels, settings)
    else:
        lengths = np.zeros(len(lattice.pairs)) if norm == "no_weighting" else lattice.lengths(lattice.pairs, norm)
        weights = np.exp(-(lengths**2))
        rows = _rows(levels, lattice.pair_offsets[None, :], weights, settings)
    rows = rows[~np.isnan(rows[:, 0])]
    return rows.sum(axis=0) / (len(rows) or np.nan)


def by_direction(levels: Levels, settings: Settings) -> np.ndarray:
    """One row of features for each of the lattice's `pairs`; NaN where the region has no such pair."""
    return _rows(levels, levels.lattice.pair_offsets[:, None], np.ones(1), settings)


def _rows(levels: Levels, groups: np.ndarray, weights: np.ndarray, settings: Settings) -> np.ndarray:
    voxels = levels.lattice.voxels
    return _by_direction(levels.grid, voxels, levels.ranks, levels.grey, groups, weights, settings.symmetricalGLCM)


@kernel
def _by_direction(
    grid: np.ndarray,
    voxels: np.ndarray,
    ranks: np.ndarray,
    grey: np.ndarray,
    groups: np.ndarray,
    weights: np.ndarray,
    symmetric: bool,
) -> np.ndarray:
    """One row of features for each group of offsets; NaN where it has no pair."""
    n = len(grey)
    rows = np.full((len(groups), 24), np.nan)
    counts = np.empty((n, n + 1), np.uint32)  # column 0 takes the neighbours outside the region, without a branch
    matrix = np.empty((n, n))
    for group in range(len(groups)):
        matrix[:] = 0.0
        total = 0.0
        for member in range(len(weights)):
            counts[:] = 0
            ahead = grid[groups[group, member] :]
            for v in range(len(voxels)):
                counts[ranks[v], ahead[voxels[v]]] += 1
            for i in range(n):
                for j in range(n):
                    weight = weights[member] * (counts[i, j + 1] + (counts[j, i + 1] if symmetric else np.uint32(0)))
                    matrix[i, j] += weight
                    total += weight
        if total > 0:
            for k, value in enumerate(_formulas(matrix, grey, symmetric)):
                rows[group, k] = value
    return rows


@summing_kernel
def _formulas(matrix: np.ndarray, grey: np.ndarray, symmetric: bool) -> tuple[float, ...]:
    n, highest = len(grey), int(grey[-1])
    # Marginals, as counts: of the row, the column, i + j and |i - j|.
    rows, columns, sums, differences = np.zeros(n), np.zeros(n), np.zeros(2 * highest + 1), np.zeros(highest)
    total = squares = largest = 0.0
    for i in range(n):
        for j in range(n):
            count = matrix[i, j]
            columns[j] += count
            sums[np.uint32(grey[i] + grey[j])] += count
            differences[np.uint32(abs(grey[i] - grey[j]))] += count
            largest = max(largest, count)
        row = 0.0
        for j in range(n):
            row += matrix[i, j]
            squares += matrix[i, j] ** 2
        rows[i] = row
        total += row

    mean_x, variance_x = mean_and_variance(rows, grey)
    mean_y, variance_y = mean_and_variance(columns, grey)
    covariance = 0.0
    for i in range(n):
        for j in range(n):
            covariance += matrix[i, j] * (grey[i] - mean_x) * (grey[j] - mean_y)
    covariance /= total

    joint_entropy, entropy_x, entropy_y = entropy(matrix.ravel()), entropy(rows), entropy(columns)
    constant_side = entropy_x == 0 or entropy_y == 0
    information = 0.0 if constant_side else max(entropy_x + entropy_y - joint_entropy, 0.0)

    tendency = shade = prominence = 0.0
    for k in range(len(sums)):
        p, deviation = sums[k] / total, k - mean_x - mean_y
        tendency += p * deviation**2
        shade += p * deviation**3
        prominence += p * deviation**4

    contrast = inverse = inverse_normalised = moment = moment_normalised = inverse_variance = 0.0
    for k in range(highest):
        p = differences[k] / total
        contrast += p * k**2
        inverse += p / (1 + k)
        inverse_normalised += p / (1 + k / highest)
        moment += p / (1 + k**2)
        moment_normalised += p / (1 + (k / highest) ** 2)
        inverse_variance += p / k**2 if k else 0.0
    difference_average, difference_variance = mean_and_variance(differences, np.arange(float(highest)))

    return (
        mean_x,  # JointAverage
        variance_x,  # SumSquares
        covariance + mean_x * mean_y,  # Autocorrelation
        1.0 if constant_side else covariance / (np.sqrt(variance_x * variance_y) + EPS),  # Correlation
        squares / total**2,  # JointEnergy
        joint_entropy,
        largest / total,  # MaximumProbability
        0.0 if constant_side else -information / max(entropy_x, entropy_y),  # Imc1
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
        _maximal_correlation(matrix, rows, columns, total, symmetric),  # MCC
    )


@summing_kernel
def _maximal_correlation(
    matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, total: float, symmetric: bool
) -> float:
    """The second singular value of p(i,j) / sqrt(p(i) p(j)), which is the root of the second eigenvalue of Q.

    PyRadiomics' epsilon stays: between two rare levels of a large region it moves the fifth digit.
    """
    n = len(rows)
    if n == 1:
        return 1.0
    scaled = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            scaled[i, j] = matrix[i, j] / total / np.sqrt(rows[i] / total * (columns[j] / total) + EPS)
    if symmetric:
        eigenvalues = np.linalg.eigvalsh(scaled)
        return max(abs(eigenvalues[0]), abs(eigenvalues[-2]))
    return np.sqrt(max(np.linalg.eigvalsh(scaled @ scaled.T)[-2], 0.0))
