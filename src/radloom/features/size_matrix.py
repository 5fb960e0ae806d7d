"""The sixteen formulas of a matrix that counts things (runs, zones, dependences) by size and grey level."""

import numpy as np

from radloom.features.histogram import entropy, mean_and_variance
from radloom.features.lanes import zeros_like
from radloom.runtime.jit import subroutine, summing_kernel


@summing_kernel
def size_features(matrix: np.ndarray, sizes: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """`matrix[j, i]` counts those of size `sizes[j]` and level `grey[i]`."""
    return np.array(size_formulas(matrix, sizes, grey))


@subroutine
def size_formulas(matrix: np.ndarray, sizes: np.ndarray, grey: np.ndarray) -> tuple[float, ...]:
    """As `size_features`. The counts may be lanes, one for each direction."""
    marginals = zeros_like(matrix, len(sizes) + len(grey))
    by_size, by_level = marginals[: len(sizes)], marginals[len(sizes) :]

    total = voxels = small = large = low = high = size_squares = level_squares = 0.0
    small_low = small_high = large_low = large_high = 0.0
    for j in range(len(sizes)):
        count = row_low = row_high = 0.0
        for i in range(len(grey)):
            by_level[i] += matrix[j, i]
            count += matrix[j, i]
            row_low += matrix[j, i] * (1 / grey[i] ** 2)
            row_high += matrix[j, i] * grey[i] ** 2
        square = sizes[j] ** 2
        by_size[j] = count
        total, voxels, size_squares = total + count, voxels + count * sizes[j], size_squares + count**2
        small, large, low, high = small + count / square, large + count * square, low + row_low, high + row_high
        small_low, small_high = small_low + row_low / square, small_high + row_high / square
        large_low, large_high = large_low + row_low * square, large_high + row_high * square
    for count in by_level:
        level_squares += count**2

    return (
        small / total,  # ShortRunEmphasis, SmallAreaEmphasis, SmallDependenceEmphasis
        large / total,
        level_squares / total,  # GrayLevelNonUniformity
        level_squares / total**2,
        size_squares / total,  # RunLengthNonUniformity, ...
        size_squares / total**2,
        total / voxels,  # RunPercentage, ZonePercentage
        mean_and_variance(by_level, grey)[1],  # GrayLevelVariance
        mean_and_variance(by_size, sizes)[1],  # RunVariance, ...
        entropy(matrix.ravel()),
        low / total,  # LowGrayLevelRunEmphasis, ...
        high / total,
        small_low / total,  # ShortRunLowGrayLevelEmphasis, ...
        small_high / total,
        large_low / total,
        large_high / total,
    )
