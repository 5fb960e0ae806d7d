"""Moran's I and Geary's C. They sum over all pairs of voxels, each weighted by the inverse of its distance.

That weight depends only on a pair's offset, so a Fourier transform of the ROI's box gives the same sums, exactly, in
far less time. Only a small or scattered ROI is summed pair by pair.
"""

from itertools import product

import numpy as np

from radloom.errors import InputError
from radloom.runtime.jit import kernel, summing_kernel

MAX_BOX = 150_000_000  # voxels, of 24 bytes each
_PAIRS_PER_BOX_VOXEL, _PAIRS_TO_START = 60, 400_000  # what the transform costs, in the time of one pair
_CELLS_AT_ONCE = 16_000  # of the spectrum, so that it stays in cache


def autocorrelation(values: np.ndarray, inside: np.ndarray, spacing: np.ndarray) -> tuple[float, float]:
    """Moran's I and Geary's C. Both are NaN for a uniform ROI."""
    intensities = values[inside]
    count = len(intensities)
    if intensities.min() == intensities.max():
        return np.nan, np.nan
    deviations = intensities - intensities.sum() / count
    if count**2 / 2 <= _PAIRS_PER_BOX_VOXEL * min(inside.size, MAX_BOX) + _PAIRS_TO_START:
        weights, products, squares = _pair_sums(_positions(inside) * spacing[:, None], deviations)
    else:
        weights, products, squares = _spectral_sums(inside, deviations, spacing)
    scale = weights * float(deviations @ deviations)
    return count * products / scale, (count - 1) * (squares - products) / scale


def _positions(inside: np.ndarray) -> np.ndarray:
    return np.array(inside.nonzero())


@summing_kernel
def _pair_sums(positions: np.ndarray, deviations: np.ndarray) -> tuple[float, float, float]:
    """Over ordered pairs (i, j) with the weight w and the deviations d: the sums of w, w d_i d_j and w d_i^2."""
    z, y, x = positions[0], positions[1], positions[2]
    weights = products = squares = 0.0
    for i in range(len(deviations)):
        for j in range(i):
            weight = 1 / np.sqrt((z[i] - z[j]) ** 2 + (y[i] - y[j]) ** 2 + (x[i] - x[j]) ** 2)
            weights += weight
            products += weight * deviations[i] * deviations[j]
            squares += weight * (deviations[i] ** 2 + deviations[j] ** 2)
    return 2 * weights, 2 * products, squares


def _spectral_sums(inside: np.ndarray, deviations: np.ndarray, spacing: np.ndarray) -> tuple[float, float, float]:
    """The same sums, by Parseval's theorem.

    Along an axis of n voxels, any function of the offset |i - j| is a sum of n terms cos w(i - j), with the frequencies
    w = (k + 1/2) pi / n. Each term splits into cos wi cos wj + sin wi sin wj. From the box's centre, the cosines see
    only the even part of the data, and the sines only the odd part. So the box is folded to an eighth, and transformed
    by small matrix products, which are faster than an FFT of the padded box.
    """
    if inside.size > MAX_BOX:
        raise InputError(
            f"the region's box has {inside.size:,} voxels; the limit for Moran's I and Geary's C is {MAX_BOX:,}.",
            "Leave autocorrelation out of extract.ibsi.families, or resample with extract.spacing.",
        )
    spectrum = _weight_spectrum(inside.shape, spacing)
    planes = max(_CELLS_AT_ONCE // spectrum[0].size, 1)
    sums = np.zeros(3)
    for (odd_z, along_z), (odd_y, along_y), (odd_x, along_x) in product(*map(_waves, inside.shape)):
        folded = _folded(inside, deviations, odd_z, odd_y, odd_x)
        by_z = (along_z.T @ folded.reshape(len(folded), -1)).reshape(-1, *folded.shape[1:])
        for start in range(0, len(by_z), planes):
            by_y = along_y.T @ by_z[start : start + planes]
            by_x = by_y.reshape(-1, len(along_x)) @ along_x
            _add_products(sums, by_x.reshape(len(by_y), 3, -1), spectrum[start : start + planes])
    weights, products, squares = sums.tolist()
    return weights, products, squares


def _frequencies(size: int) -> np.ndarray:
    return (np.arange(size) + 0.5) * (np.pi / size)


def _waves(size: int) -> list[tuple[bool, np.ndarray]]:
    """The cosines and then the sines, as [voxel of an axis' first half, frequency], and whether they are odd."""
    phases = np.outer((size - 1) / 2 - np.arange((size + 1) // 2), _frequencies(size))
    return [(False, np.cos(phases)), (True, np.sin(phases))][:size]  # one voxel has no odd part


def _weight_spectrum(shape: tuple[int, ...], spacing: np.ndarray) -> np.ndarray:
    """The coefficients of the inverse distance, as [frequency in z, frequencies in y and x]."""
    z, y, x = ((np.arange(size) * step) ** 2 for size, step in zip(shape, spacing.tolist(), strict=True))
    spectrum = z[:, None, None] + (y[:, None] + x)
    spectrum[0, 0, 0] = np.inf  # a voxel is not paired with itself
    np.divide(1, np.sqrt(spectrum, out=spectrum), out=spectrum)
    for size in shape:  # each product moves the first axis to the end
        cosines = np.cos(np.outer(np.arange(size), _frequencies(size))) * (2 / size)
        cosines[0] /= 2
        spectrum = spectrum.reshape(size, -1).T @ cosines
    return spectrum.reshape(shape[0], -1)


@kernel
def _folded(inside: np.ndarray, deviations: np.ndarray, odd_z: bool, odd_y: bool, odd_x: bool) -> np.ndarray:
    """[z, power, y, x]: the deviations to the powers 0, 1 and 2, with each axis' second half laid over its first."""
    depth, height, width = inside.shape
    folded = np.zeros(((depth + 1) // 2, 3, (height + 1) // 2, (width + 1) // 2))
    voxel = 0
    for z in range(depth):
        for y in range(height):
            k, j = min(z, depth - 1 - z), min(y, height - 1 - y)
            row_sign = -1.0 if (odd_z and k < z) != (odd_y and j < y) else 1.0
            for x in range(width):
                if inside[z, y, x]:
                    i = np.uint64(min(x, width - 1 - x))
                    sign, deviation = -row_sign if odd_x and 2 * x >= width else row_sign, deviations[voxel]
                    folded[k, 0, j, i] += sign
                    folded[k, 1, j, i] += sign * deviation
                    folded[k, 2, j, i] += sign * deviation**2
                    voxel += 1
    return folded


@summing_kernel
def _add_products(sums: np.ndarray, transforms: np.ndarray, spectrum: np.ndarray) -> None:
    """`transforms` are [frequency in z, power, frequencies in y and x]."""
    weights = products = squares = 0.0
    for z in range(len(spectrum)):
        mask, deviation, square, weight = transforms[z, 0], transforms[z, 1], transforms[z, 2], spectrum[z]
        for i in range(len(weight)):
            weights += weight[i] * mask[i] ** 2
            products += weight[i] * deviation[i] ** 2
            squares += weight[i] * mask[i] * square[i]
    sums[0] += weights
    sums[1] += products
    sums[2] += squares
