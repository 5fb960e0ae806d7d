"""Simoncelli's wavelet and the Riesz transform. They are defined on the spectrum, so they read the whole image."""

from math import factorial, prod

import numpy as np
from scipy import fft

from radloom.features.responses.padding import padded
from radloom.runtime.jit import kernel
from radloom.volume import Box, whole

_PADDING = 16  # voxels at level 1; the kernel has fallen to a thousandth of its peak there


def respond(
    array: np.ndarray, box: Box, dimensions: int, padding: str, level: int | None, order: tuple[int, ...] | None
) -> np.ndarray:
    """The response within `box` of a 3-D array to the wavelet of `level`, the transform of `order`, or both."""
    axes = tuple(range(3))[-dimensions:]
    extent = whole(array) if dimensions == 3 else (box[0], *whole(array)[1:])
    margin = [0, 0, 0]
    if padding != "periodic":
        for axis in axes:
            margin[axis] = _margin(array.shape[axis], _PADDING * 2 ** ((level or 1) - 1))
    source = padded(array, extent, margin, padding)
    spectrum = fft.rfftn(source, axes=axes)
    sizes = (1, *source.shape[1:]) if dimensions == 2 else source.shape
    del source
    if level:
        _pass_band(spectrum, *(_squared_frequencies(size, level) for size in sizes))
    if order:
        _riesz(spectrum, sizes, (*order, 0)[2::-1])

    for axis in axes:  # each axis is cut to the box as soon as it is transformed back
        inverse = fft.irfft if axis == 2 else fft.ifft
        spectrum = inverse(spectrum, sizes[axis], axis, overwrite_x=True)
        kept = slice(box[axis].start + margin[axis], box[axis].stop + margin[axis])
        spectrum = spectrum[(slice(None),) * axis + (kept,)]
    return spectrum


def _margin(size: int, least: int) -> int:
    """The least margin, on both sides, that gives a length without large prime factors."""
    length = fft.next_fast_len(size + 2 * least)
    while (length - size) % 2:
        length = fft.next_fast_len(length + 1)
    return (length - size) // 2


def _squared_frequencies(size: int, level: int) -> np.ndarray:
    """Of each FFT bin, and of its opposite bin. IBSI's frequencies are not symmetric where the size is even."""
    if size == 1:
        return np.zeros((2, 1))
    squares = (fft.ifftshift(np.linspace(-1, 1, size)) * 2 ** (level - 1)) ** 2
    return np.array([squares, squares[-np.arange(size)]])


@kernel
def _pass_band(spectrum: np.ndarray, along_z: np.ndarray, along_y: np.ndarray, along_x: np.ndarray) -> None:
    """The real part of a response is the response to the mean of the gains at opposite bins."""
    gains = np.empty(spectrum.shape[2])
    for z in range(along_z.shape[1]):
        for y in range(spectrum.shape[1]):
            gains[:] = 0
            for side in range(2):
                for x in range(len(gains)):
                    square = along_z[side, z] + along_y[side, y] + along_x[side, x]
                    if 1 / 16 <= square <= 1:
                        gains[x] += np.cos(np.pi / 4 * np.log2(4 * square)) / 2
            for plane in range(z, len(spectrum), along_z.shape[1]):  # in 2-D, every slice
                for x in range(len(gains)):
                    spectrum[plane, y, x] *= gains[x]


def _riesz(spectrum: np.ndarray, sizes: tuple[int, ...], order: tuple[int, ...]) -> None:
    total = sum(order)
    factor = (-1j) ** total * np.sqrt(factorial(total) / prod(map(factorial, order)))
    frequencies = [fft.fftfreq(size) for size in sizes]
    # A bin at the highest frequency is its own opposite, so the real part takes both of its signs.
    powers = [
        np.array([each, np.where(each == -0.5, 0.5, each)]) ** power
        for each, power in zip(frequencies, order, strict=True)
    ]
    _pass_riesz(spectrum, *(each**2 for each in frequencies), *powers, total, complex(factor))


@kernel
def _pass_riesz(
    spectrum: np.ndarray,
    z_squared: np.ndarray,
    y_squared: np.ndarray,
    x_squared: np.ndarray,
    z_power: np.ndarray,
    y_power: np.ndarray,
    x_power: np.ndarray,
    total: int,
    factor: complex,
) -> None:
    gains = np.empty(spectrum.shape[2])
    for z in range(len(z_squared)):
        for y in range(spectrum.shape[1]):
            first, second = z_power[0, z] * y_power[0, y], z_power[1, z] * y_power[1, y]
            for x in range(len(gains)):
                radius = np.sqrt(z_squared[z] + y_squared[y] + x_squared[x])
                gains[x] = (first * x_power[0, x] + second * x_power[1, x]) / (2 * radius**total) if radius else 0.0
            for plane in range(z, len(spectrum), len(z_squared)):
                for x in range(len(gains)):
                    spectrum[plane, y, x] *= factor * gains[x]
