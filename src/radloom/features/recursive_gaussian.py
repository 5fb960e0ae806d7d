"""ITK's Laplacian of Gaussian, to the bit, on only the lines that reach a box.

The Gaussian is Deriche's recursive approximation of the fourth order. Every sum and product runs in ITK's order, so
the brackets and the repeated factors below are not to be simplified.
"""

from functools import lru_cache
from math import cos, exp, sin

import numpy as np

from radloom.features.lines import LANES, along, load, store
from radloom.runtime.jit import kernel
from radloom.volume import Box, box_size

# Deriche's fit by two damped waves: their frequencies and decays, and the weights of their cosines and sines.
_FREQUENCIES, _DECAYS = (0.6681, 2.0787), (-1.3932, -1.3732)
_GAUSSIAN = (1.3530, 1.8151, -0.3531, 0.0902)
_SECOND_DERIVATIVE = (-1.3563, 5.2318, 0.3446, -2.2355)
_ORDER = 4
_VOXELS_AT_ONCE = 1_000_000
_HISTORY = _ORDER * LANES  # the values of a block that come before the start of its lines


def laplacian(array: np.ndarray, spacing: np.ndarray, box: Box, sigma: float) -> np.ndarray:
    """What `sitk.LaplacianRecursiveGaussian` gives within `box`, scale-normalised. Each axis needs 4 voxels."""
    total = np.zeros(box_size(box), np.float32)
    axes = range(array.ndim)[::-1]
    for derived in axes:
        part = array
        for axis in (derived, *(other for other in axes if other != derived)):
            taps = _taps(float(sigma), float(spacing[axis]), axis == derived)
            part = _filtered(part, axis, taps, box[axis])
        part *= 1 / (spacing[derived] * spacing[derived])
        np.add(total, part, out=total, casting="same_kind")
    return total


def _filtered(array: np.ndarray, axis: int, taps: np.ndarray, kept: slice) -> np.ndarray:
    shape, other = array.shape, int(axis == 0)
    if array.size > _VOXELS_AT_ONCE and shape[other] > 1:  # a whole scan is never held in double precision
        parts = np.array_split(array, min(array.size // _VOXELS_AT_ONCE + 1, shape[other]), other)
        return np.concatenate([_filtered(part, axis, taps, kept) for part in parts], other)
    lines = _smooth(along(array, axis), taps, int(kept.start), int(kept.stop))
    return lines.reshape(*shape[:axis], -1, *shape[axis + 1 :])


@lru_cache(256)
def _taps(sigma: float, spacing: float, second_derivative: bool) -> np.ndarray:
    """[forwards or backwards, step, 4 weights of inputs and 4 of outputs]. The last step holds for the rest of a line.

    Before a line starts, its first value is taken to repeat for ever. The early steps weight that value itself.
    """
    width = sigma / spacing
    (cos1, cos2), (sin1, sin2) = ([wave(each / width) for each in _FREQUENCIES] for wave in (cos, sin))
    exp1, exp2 = (exp(each / width) for each in _DECAYS)

    def numerator(a1: float, b1: float, a2: float, b2: float) -> np.ndarray:
        """Four weights, and their moments of order 0, 1 and 2."""
        n0 = a1 + a2
        n1 = exp2 * (b2 * sin2 - (a2 + 2 * a1) * cos2) + exp1 * (b1 * sin1 - (a1 + 2 * a2) * cos1)
        n2 = (n0 * cos2 * cos1 - (b1 * cos2 * sin1 + b2 * cos1 * sin2)) * (2 * exp1 * exp2)
        n2 += a2 * exp1 * exp1 + a1 * exp2 * exp2
        n3 = exp2 * exp1 * exp1 * (b2 * sin2 - a2 * cos2) + exp1 * exp2 * exp2 * (b1 * sin1 - a1 * cos1)
        return np.array([n0, n1, n2, n3, *_moments(n0, n1, n2, n3, 0)])

    feedback = np.array([
        -2 * (exp2 * cos2 + exp1 * cos1),
        4 * cos2 * cos1 * exp1 * exp2 + (exp1 * exp1 + exp2 * exp2),
        -2 * cos1 * exp1 * exp2 * exp2 + -2 * cos2 * exp2 * exp1 * exp1,
        exp1 * exp1 * exp2 * exp2,
    ])  # fmt: skip
    d0, d1, d2 = _moments(1, *feedback)
    series = numerator(*_GAUSSIAN)
    area = 2 * series[4] - d0 * series[0]
    scale = 1 / (2 * series[4] / d0 - series[0])
    if second_derivative:  # with as much of the Gaussian as makes its area 0
        curved = numerator(*_SECOND_DERIVATIVE)
        series = curved + -(2 * curved[4] - d0 * curved[0]) / area * series
        m0, m1, m2 = series[4:]
        curvature = (m2 * d0 * d0 - d2 * m0 * d0 - 2 * m1 * d1 * d0 + 2 * d1 * d1 * m0) / (d0 * d0 * d0)
        scale = sigma * sigma / curvature
    forwards = series[:4] * scale
    backwards = np.append(forwards[1:], 0) - feedback * forwards[0]

    taps = np.empty((2, _ORDER + 1, 2 * _ORDER))
    for direction, weights in zip(taps, (forwards, backwards), strict=True):
        of_the_edge = feedback * _moments(*weights, 0)[0] / d0
        direction[:, :_ORDER] = weights
        direction[:, _ORDER:] = np.where(np.tri(_ORDER + 1, _ORDER, -1), feedback, of_the_edge)
    return taps


def _moments(*weights: float) -> tuple[float, float, float]:
    w0, w1, w2, w3, w4 = weights
    return w0 + w1 + w2 + w3 + w4, w1 + 2 * w2 + 3 * w3 + 4 * w4, w1 + 4 * w2 + 9 * w3 + 16 * w4


@kernel
def _smooth(lines: np.ndarray, taps: np.ndarray, start: int, stop: int) -> np.ndarray:
    """From `start` to `stop` of each line, rounded to single precision as ITK does after each axis."""
    before, length, after = lines.shape
    out = np.empty((before, stop - start, after))
    size = _HISTORY + length * LANES
    values, reversed_values, forwards, backwards = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    for first in range(0, before * after, LANES):
        load(lines, first, values[_HISTORY:])
        for step in range(length - start):
            source, target = _HISTORY + (length - 1 - step) * LANES, _HISTORY + step * LANES
            for lane in range(LANES):
                reversed_values[np.uint64(target + lane)] = values[np.uint64(source + lane)]
        _recurse(values, np.int64(LANES), taps[0], stop, forwards)
        _recurse(reversed_values, np.int64(0), taps[1], length - start, backwards)
        for step in range(start, stop):
            ahead, behind = _HISTORY + step * LANES, _HISTORY + (length - 1 - step) * LANES
            for lane in range(LANES):
                both = forwards[np.uint64(ahead + lane)] + backwards[np.uint64(behind + lane)]
                values[np.uint64(ahead + lane)] = np.float32(both)
        store(values[_HISTORY + start * LANES :], first, out)
    return out


@kernel
def _recurse(values: np.ndarray, shift: int, taps: np.ndarray, steps: int, out: np.ndarray) -> None:
    """A step reads the four values before it or, with a `shift` of one row, the four that end with its own."""
    for i in range(_HISTORY):
        out[i] = values[i] = values[_HISTORY + i % LANES]
    for step in range(min(_ORDER + 1, steps)):
        n1, n2, n3, n4 = taps[step, 0], taps[step, 1], taps[step, 2], taps[step, 3]
        d1, d2, d3, d4 = taps[step, 4], taps[step, 5], taps[step, 6], taps[step, 7]
        x, y = values[step * LANES + shift :], out[step * LANES :]
        for i in range(LANES if step < _ORDER else (steps - step) * LANES):
            fed = x[i + 3 * LANES] * n1 + x[i + 2 * LANES] * n2 + x[i + LANES] * n3 + x[i] * n4
            y[i + _HISTORY] = fed - (y[i + 3 * LANES] * d1 + y[i + 2 * LANES] * d2 + y[i + LANES] * d3 + y[i] * d4)
