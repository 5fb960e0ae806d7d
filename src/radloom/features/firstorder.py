"""First-order statistics of the intensities."""

import numpy as np

from radloom.features.binning import Levels
from radloom.features.histogram import entropy
from radloom.features.settings import Settings
from radloom.runtime.jit import kernel, summing_kernel


def features(levels: Levels, settings: Settings) -> np.ndarray:
    voxel_volume = float(levels.lattice.spacing.prod())
    return statistics(levels.sorted_values, levels.counts, float(settings.voxelArrayShift), voxel_volume)


@kernel
def percentile(ordered: np.ndarray, fraction: float) -> float:
    """NumPy's linear interpolation, from the nearer end."""
    position = (len(ordered) - 1) * fraction
    index = int(position)
    below, above, part = ordered[index], ordered[min(index + 1, len(ordered) - 1)], position - index
    return below + (above - below) * part if part < 0.5 else above - (above - below) * (1 - part)


@summing_kernel
def _mean_and_deviation(ordered: np.ndarray) -> tuple[float, float]:
    """The mean, exact for a flat region, and the mean absolute deviation from it."""
    total = deviation = 0.0
    for i in range(len(ordered)):
        total += ordered[i]
    mean = ordered[0] if len(ordered) and ordered[0] == ordered[-1] else total / len(ordered)
    for i in range(len(ordered)):
        deviation += abs(ordered[i] - mean)
    return mean, deviation / len(ordered)


@summing_kernel
def statistics(ordered: np.ndarray, histogram: np.ndarray, shift: float, voxel_volume: float) -> np.ndarray:
    n = len(ordered)
    mean, mean_absolute_deviation = _mean_and_deviation(ordered)
    energy = second = third = fourth = uniformity = 0.0
    for i in range(n):
        energy += (ordered[i] + shift) ** 2
        deviation = ordered[i] - mean
        second += deviation**2
        third += deviation**3
        fourth += deviation**4
    for count in histogram:
        uniformity += (count / n) ** 2
    variance = second / n

    p10, p90 = percentile(ordered, 0.1), percentile(ordered, 0.9)
    start, stop = 0, n
    while ordered[start] < p10:
        start += 1
    while ordered[stop - 1] > p90:
        stop -= 1
    _, robust_deviation = _mean_and_deviation(ordered[start:stop])

    return np.array((
        energy,
        energy * voxel_volume,  # TotalEnergy
        np.sqrt(energy / n),  # RootMeanSquared
        entropy(histogram),
        uniformity,
        ordered[0],  # Minimum
        p10,
        percentile(ordered, 0.5),  # Median
        p90,
        ordered[-1],  # Maximum
        percentile(ordered, 0.75) - percentile(ordered, 0.25),  # InterquartileRange
        ordered[-1] - ordered[0],  # Range
        mean,
        mean_absolute_deviation,
        robust_deviation,
        variance,
        np.sqrt(variance),  # StandardDeviation
        third / n / variance**1.5 if variance else 0.0,  # Skewness
        fourth / n / variance**2 if variance else 0.0,  # Kurtosis, not the excess
    ))  # fmt: skip
