"""Simoncelli's wavelet and the Riesz transform. They are defined on the spectrum, so they read the whole image."""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import factorial, prod
from typing import NamedTuple

import numpy as np
from scipy import fft

from radloom.features.responses.padding import check_voxels, padded
from radloom.features.responses.separable import Terms
from radloom.runtime.jit import kernel
from radloom.volume import Box, box_size

_PADDING = 16  # voxels at level 1, where the wavelet has fallen to a thousandth of its peak
_VOXELS_AT_ONCE = 40_000  # so that they stay in the cache


class Gain(NamedTuple):
    """What a spectrum is multiplied by: a table over the sizes of the frequencies, times a factor for each axis.

    The real part of a response is the response to the mean of the gains at opposite bins. So for each of z, y and x,
    `places` in the table and `factors` have two rows: for the bin itself, and for its opposite.
    """

    table: np.ndarray
    places: list[np.ndarray]
    factors: list[np.ndarray]
    constant: complex = 1


def respond(
    array: np.ndarray,
    box: Box,
    dimensions: int,
    padding: str,
    *,
    level: int | None = None,
    terms: Terms = (),
    order: Sequence[int] | None = None,
) -> np.ndarray:
    """The response within `box` of a 3-D array to a chain of filters.

    Args:
        array: In 2-D, its slices lie along the first axis.
        box: Where the response is wanted.
        dimensions: How many of the last axes are filtered.
        padding: Unless it is periodic, the array is padded by as much as the filters reach.
        level: That of Simoncelli's wavelet.
        terms: A sum of symmetric kernels. It needs an `order`.
        order: That of the Riesz transform, along x, y and z.
    """
    extent, margin, sizes = list(box), [0, 0, 0], [1, 1, 1]
    reach = _PADDING * 2 ** ((level or 1) - 1) + max((len(taps) // 2 for each, _ in terms for taps in each), default=0)
    for axis in range(3 - dimensions, 3):
        extent[axis] = slice(0, array.shape[axis])
        margin[axis] = 0 if padding == "periodic" else _margin(array.shape[axis], reach)
        sizes[axis] = array.shape[axis] + 2 * margin[axis]
    check_voxels(box_size(tuple(extent)) + 2 * np.array(margin))
    gains = [_simoncelli(sizes, level)] if level else []
    if order:
        gains.append(_riesz(sizes, (*order, 0)[2::-1], terms))
    kept_z, kept_y, kept_x = (
        slice(side.start - at.start + more, side.stop - at.start + more)
        for side, at, more in zip(box, extent, margin, strict=True)
    )

    # Only the bins that the first filter passes are kept, and each axis is cut to the box once it is transformed back.
    rows, columns = (np.flatnonzero(_passed(gains[0], axis)) for axis in (1, 2))
    width = max(columns[columns <= sizes[2] // 2], default=0) + 1
    first, stop = extent[0].start - margin[0], extent[0].stop + margin[0]
    spectrum = np.empty((stop - first, len(rows), width), complex)
    for planes in _batches(len(spectrum), sizes[1] * sizes[2]):
        window = (slice(first + planes.start, first + planes.stop), *extent[1:])
        lines = fft.rfft(padded(array, window, [0, *margin[1:]], padding))[:, :, :width]
        spectrum[planes] = fft.fft(lines, axis=1, overwrite_x=True)[:, rows]

    for some in _batches(len(rows), 2 * len(spectrum) * width):
        slab = fft.fft(spectrum[:, some], axis=0) if dimensions == 3 else spectrum[:, some].copy()
        for gain in gains:
            _multiply(slab, rows[some], gain.table, *gain.places, *gain.factors, complex(gain.constant))
        spectrum[kept_z, some] = fft.ifft(slab, axis=0, overwrite_x=True)[kept_z] if dimensions == 3 else slab

    out = np.empty(box_size(box))
    for planes in _batches(len(out), sizes[1] * sizes[2]):
        lines = np.zeros((planes.stop - planes.start, sizes[1], width), complex)
        lines[:, rows] = spectrum[kept_z][planes]
        out[planes] = fft.irfft(fft.ifft(lines, axis=1, overwrite_x=True)[:, kept_y], sizes[2])[:, :, kept_x]
    return out


def _margin(size: int, least: int) -> int:
    """The least margin, on both sides, that gives a length without large prime factors."""
    length = fft.next_fast_len(size + 2 * least)
    while (length - size) % 2:
        length = fft.next_fast_len(length + 1)
    return (length - size) // 2


def _batches(count: int, voxels_of_each: int) -> Iterator[slice]:
    step = max(_VOXELS_AT_ONCE // voxels_of_each, 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def _passed(gain: Gain, axis: int) -> np.ndarray:
    """Whether each bin along an axis has any gain."""
    others = tuple(other for other in range(3) if other != axis)
    return np.asarray(gain.table.any(axis=others))[gain.places[axis]].any(axis=0)


def _simoncelli(sizes: Sequence[int], level: int) -> Gain:
    """IBSI spreads an axis' frequencies evenly from -1 to 1, so those of an even length are not symmetric about 0."""
    squares, places = [], []
    for size in sizes:
        steps = np.abs(fft.ifftshift(np.arange(1 - size, size, 2)))
        distinct, place = np.unique(steps, return_inverse=True)
        squares.append((distinct / max(size - 1, 1) * 2 ** (level - 1)) ** 2)
        places.append(np.array([place, place[-np.arange(size)]]))
    radii_squared = reduce(np.add.outer, squares)
    in_band = (radii_squared >= 1 / 16) & (radii_squared <= 1)
    table = np.zeros(in_band.shape)
    table[in_band] = np.cos(np.pi / 4 * np.log2(4 * radii_squared[in_band]))
    return Gain(table, places, [np.ones((2, size)) for size in sizes])


def _riesz(sizes: Sequence[int], order: Sequence[int], terms: Terms) -> Gain:
    total = sum(order)
    distinct = [fft.rfftfreq(size) for size in sizes]
    radii_squared = reduce(np.add.outer, [each**2 for each in distinct])
    radii_squared[0, 0, 0] = np.inf
    table = radii_squared ** (-total / 2)
    if terms:
        table *= sum(reduce(np.multiply.outer, map(_spectrum, (*each, (1,))[2::-1], distinct)) for each, _ in terms)
    places, factors = [], []
    for size, power in zip(sizes, order, strict=True):
        bins, frequencies = np.arange(size), fft.fftfreq(size)
        places.append(np.array([np.minimum(bins, size - bins)] * 2))
        factors.append(np.array([frequencies, -frequencies[-bins]]) ** power)  # the highest is its own opposite
    return Gain(table, places, factors, (-1j) ** total * np.sqrt(factorial(total) / prod(map(factorial, order))))


def _spectrum(taps: Sequence[float], frequencies: np.ndarray) -> np.ndarray:
    offsets = np.arange(len(taps)) - len(taps) // 2
    return np.cos(2 * np.pi * np.outer(frequencies, offsets)) @ taps


@kernel
def _multiply(
    slab: np.ndarray,
    rows: np.ndarray,
    table: np.ndarray,
    z_places: np.ndarray,
    y_places: np.ndarray,
    x_places: np.ndarray,
    z_factors: np.ndarray,
    y_factors: np.ndarray,
    x_factors: np.ndarray,
    constant: complex,
) -> None:
    """`slab` holds the bins `rows` along y. In 2-D the gain has one bin along z, which serves every slice."""
    for plane in range(len(slab)):
        z = plane % z_places.shape[1]
        for row in range(len(rows)):
            y = rows[row]
            own, opposite = table[z_places[0, z], y_places[0, y]], table[z_places[1, z], y_places[1, y]]
            own_factor, opposite_factor = z_factors[0, z] * y_factors[0, y], z_factors[1, z] * y_factors[1, y]
            for x in range(slab.shape[2]):
                gain = own[np.uint64(x_places[0, x])] * own_factor * x_factors[0, x]
                gain += opposite[np.uint64(x_places[1, x])] * opposite_factor * x_factors[1, x]
                slab[plane, row, x] *= constant * (gain / 2)
