"""Summaries of a histogram, which the feature classes share. Its weights are numbers, or lanes of them."""

import numpy as np

from radloom.features.lanes import mantissa_and_exponent, where
from radloom.runtime.jit import inlined, kernel, summing_kernel

# log2((1 + s) / (1 - s)) is s times a series in s². These terms, highest first, leave an error below 1e-16.
_SERIES = tuple(2 / np.log(2) / odd for odd in range(19, 0, -2))


@inlined
def _times_log(weight: float) -> float:
    """weight * log2(weight), and 0 for 0. Unlike the C library's logarithm, it runs in vector registers."""
    mantissa, exponent = mantissa_and_exponent(1.0 * weight)
    s = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for term in _SERIES:
        series = series * (s * s) + term
    return weight * (exponent + s * series)


@summing_kernel
def entropy(weights: np.ndarray, copies: np.ndarray | None = None) -> float:
    """In bits, of the distribution that is proportional to `weights`. Each may stand for several `copies`."""
    total = weighted_logs = occupied = 0.0
    for k in range(len(weights)):
        weight, times = weights[k], 1.0 if copies is None else copies[k]
        weighted_logs += times * _times_log(weight)
        total += times * weight
        occupied += times * (weight > 0)
    return where(occupied < 2, 0.0, (_times_log(total) - weighted_logs) / total)


@summing_kernel
def mean_and_variance(weights: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    total = mean = variance = 0.0
    for i in range(len(weights)):
        total += weights[i]
        mean += weights[i] * values[i]
    mean /= total
    for i in range(len(weights)):
        variance += weights[i] * (values[i] - mean) ** 2
    return mean, variance / total


@kernel
def mean_of_directions(rows: np.ndarray) -> np.ndarray:
    """Of each feature. `rows` has one for each direction, which starts with NaN if that does not count."""
    means, count = np.zeros(rows.shape[1]), 0
    for row in range(len(rows)):
        if not np.isnan(rows[row, 0]):
            count += 1
            for k in range(len(means)):
                means[k] += rows[row, k]
    for k in range(len(means)):
        means[k] /= count
    return means
