"""The families that need no neighbours: statistics, intensity histogram and intensity-volume histogram (IVH)."""

from math import ceil, floor

import numpy as np

from radloom.features import firstorder
from radloom.features.binning import Levels, check_bin_count
from radloom.features.ibsi.processing import Processing
from radloom.features.names import FEATURES
from radloom.features.settings import Settings
from radloom.runtime.jit import summing_kernel

_BELOW = 1e-9  # of a bin. Edges are lowered by it, so that a voxel on one goes up however it was rounded

_AS_IN_FIRST_ORDER = np.array([
    FEATURES["firstorder"].index(name)
    for name in (
        "Mean", "Variance", "Skewness", "Kurtosis", "Median", "Minimum", "10Percentile", "90Percentile", "Maximum",
        "InterquartileRange", "Range", "MeanAbsoluteDeviation", "RobustMeanAbsoluteDeviation", "Energy",
        "RootMeanSquared", "Entropy", "Uniformity",
    )
])  # fmt: skip
_MODE = 9  # its place among the histogram's features


def bin_edges(lowest: float, highest: float, settings: Settings, start: float | None) -> np.ndarray:
    """Lower edges. Bins of a fixed width begin at `start`, or else at `lowest`. The first bin is open below."""
    if settings.binCount:
        start, width = lowest, (highest - lowest) / settings.binCount
        count = settings.binCount if width else 1
    else:
        start, width = lowest if start is None else start, settings.binWidth
        count = max(floor((highest - start) / width + _BELOW), 0) + 1
    check_bin_count(count)
    return (np.arange(count) - _BELOW) * width + start


def statistics(ordered: np.ndarray) -> list[float]:
    """Of the sorted intensities."""
    shared, energies, _ = _distribution(ordered, counts=np.empty(0))
    return shared + energies


def histogram(levels: Levels) -> list[float]:
    """The statistics of the grey levels, and those of their counts."""
    grey, counts = levels.grey, levels.counts
    shared, _, of_counts = _distribution(grey.repeat(counts.astype(np.int64)), counts)
    mean = shared[0]
    shared.insert(_MODE, min(grey[counts == counts.max()].tolist(), key=lambda level: abs(level - mean)))

    bins = np.zeros(int(grey[-1]))
    bins[grey.astype(np.int64) - 1] = counts
    gradient = np.zeros(len(bins))  # as np.gradient, which takes longer than the rest of a small ROI's histogram
    if len(bins) > 1:
        gradient[1:-1] = (bins[2:] - bins[:-2]) / 2
        gradient[0], gradient[-1] = bins[1] - bins[0], bins[-1] - bins[-2]
    rise, fall = int(gradient.argmax()), int(gradient.argmin())
    return [*shared, *of_counts, float(gradient[rise]), rise + 1.0, float(gradient[fall]), fall + 1.0]


def volume_histogram(ordered: np.ndarray, processing: Processing) -> list[float]:
    """V10, V90, I10, I90 and their differences, from the sorted intensities. The curve itself is never built."""
    start, width, bins, first_level, level_step = _volume_bins(float(ordered[0]), float(ordered[-1]), processing)
    voxels = len(ordered)

    def volume_fraction(intensity_fraction: float) -> float:
        number = ceil(intensity_fraction * (bins - 1) - _BELOW)
        return 1 - int(ordered.searchsorted(start + (number - _BELOW) * width)) / voxels

    def intensity(volume_fraction: float) -> float:
        """The lowest level that at most this fraction reaches, or else the highest level."""
        excluded = float(ordered[voxels - 1 - floor(volume_fraction * voxels + _BELOW)])
        return first_level + level_step * min(floor((excluded - start) / width + _BELOW) + 1, bins - 1)

    v10, v90, i10, i90 = volume_fraction(0.1), volume_fraction(0.9), intensity(0.1), intensity(0.9)
    return [v10, v90, i10, i90, v10 - v90, i10 - i90]


def _volume_bins(lowest: float, highest: float, processing: Processing) -> tuple[float, float, int, float, float]:
    """The bins' lowest edge, width and count; the intensity that the first stands for, and the step to the next."""
    if processing.ivh_bin_count:
        width = (highest - lowest) / processing.ivh_bin_count
        return (lowest, width, processing.ivh_bin_count, 1.0, 1.0) if width else (lowest - 0.5, 1.0, 1, 1.0, 1.0)
    low = lowest if processing.low is None else processing.low
    high = highest if processing.high is None else processing.high
    if processing.ivh_bin_width:
        width = processing.ivh_bin_width
        return low, width, max(ceil((high - low) / width - _BELOW), 1), low + width / 2, width
    return ceil(low) - 0.5, 1.0, floor(high) - ceil(low) + 1, ceil(low), 1.0


def _distribution(ordered: np.ndarray, counts: np.ndarray) -> tuple[list[float], list[float], list[float]]:
    """The 16 statistics of intensities and grey levels alike; energy and root mean square; entropy and uniformity."""
    values = firstorder.statistics(ordered, counts, 0.0, 1.0)[_AS_IN_FIRST_ORDER].tolist()
    mean, variance, _, kurtosis, median = values[:5]
    values[3] = kurtosis - 3 if variance else 0.0
    return [*values[:13], *_dispersions(ordered, mean, variance, median)], values[13:15], values[15:]


@summing_kernel
def _dispersions(ordered: np.ndarray, mean: float, variance: float, median: float) -> tuple[float, float, float]:
    """The median absolute deviation, the coefficient of variation and the quartile coefficient of dispersion."""
    deviation = 0.0
    for i in range(len(ordered)):
        deviation += abs(ordered[i] - median)
    p25, p75 = firstorder.percentile(ordered, 0.25), firstorder.percentile(ordered, 0.75)
    return deviation / len(ordered), np.sqrt(variance) / mean, (p75 - p25) / (p75 + p25)
