"""PyRadiomics' wavelet bands, computed only where a region needs them."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pywt

from radloom.features.jit import kernel
from radloom.features.settings import Settings
from radloom.volume import Box, Volume


def wavelet(image: Volume, box: Box, settings: Settings) -> Iterator[tuple[str, np.ndarray]]:
    """The stationary, periodic transform. Deeper levels filter the approximation again, undilated."""
    data = image.array
    skipped = settings.force2Ddimension if settings.force2D and data.ndim == 3 else None
    axes = [axis for axis in reversed(range(data.ndim)) if axis != skipped]
    approximation = "L" * len(axes)
    period = tuple(slice(0, size + size % 2) for size in data.shape)
    for level in range(1 - settings.start_level, settings.level + 1):
        last = level == settings.level
        bands = _wavelet_bands(data, box if last else period, axes, settings.wavelet)
        data = bands.pop(approximation)
        prefix = "wavelet" if level == 1 else f"wavelet{level}"
        if last:
            bands[approximation] = data
        if level >= 1:
            yield from ((f"{prefix}-{name}", band if last else band[box]) for name, band in bands.items())


def _wavelet_bands(data: np.ndarray, window: Box, axes: list[int], name: str) -> dict[str, np.ndarray]:
    """One level of the transform of all of `data`, computed within `window` only."""
    dtype = np.float32 if data.dtype == np.float32 else np.float64
    filters = _decomposition_filters(name, dtype)
    reach = filters.shape[1] // 2
    periods = [size + size % 2 for size in data.shape]  # an odd axis is closed with a copy of its first plane
    for axis, (side, period) in enumerate(zip(window, periods, strict=True)):
        start, stop = (side.start - reach + 1, side.stop + reach) if axis in axes else (side.start, side.stop)
        if start >= 0 and stop <= data.shape[axis]:
            data = data[(slice(None),) * axis + (slice(start, stop),)]
        else:
            data = data.take(np.arange(start, stop) % period % data.shape[axis], axis)

    bands = {"": np.ascontiguousarray(data, dtype)}
    for axis in axes:
        wrapped = np.maximum(np.arange(window[axis].start, window[axis].stop) + reach + 1 - periods[axis], 0)
        split: dict[str, np.ndarray] = {}
        for letters, band in bands.items():
            before, after = band.shape[:axis], band.shape[axis + 1 :]
            lines = band.reshape(-1, band.shape[axis], int(np.prod(after)))
            low, high = _convolve(lines, filters, wrapped).reshape(2, *before, len(wrapped), *after)
            split |= {letters + "L": low, letters + "H": high}
        bands = split
    return bands


@cache
def _decomposition_filters(name: str, dtype: type) -> np.ndarray:
    """Read off the response to an impulse: PyWavelets' float32 taps are not its float64 ones, rounded."""
    taps = pywt.Wavelet(name).dec_len
    impulse = np.zeros(taps, dtype)
    impulse[taps // 2] = 1
    return np.array(pywt.swt(impulse, name, level=1)[0])


@kernel
def _convolve(lines: np.ndarray, filters: np.ndarray, wrapped: np.ndarray) -> np.ndarray:
    """Filter the middle axis of `lines` with both filters.

    The sums run in PyWavelets' order, so that results agree to the bit: taps in ascending order, except that
    the `wrapped` taps that reach past the end of the period come in descending order.
    """
    outer, _, inner = lines.shape
    length, taps = len(wrapped), filters.shape[1]
    out = np.zeros((2, outer, length * inner), lines.dtype)
    regular = 0
    while regular < length and wrapped[regular] <= 1:
        regular += 1
    for row in range(outer):
        source, low, high = lines[row].ravel(), out[0, row], out[1, row]
        start = 0
        while start < length:  # the regular outputs in cache-sized stretches, then the wrapped ones singly
            stop = min(regular, start + 1 + 1024 // inner) if start < regular else start + 1
            for step in range(taps):
                tap = wrapped[start] - 1 - step if step < wrapped[start] else step
                shifted = source[(start + taps - 1 - tap) * inner :]
                low_part, high_part = low[start * inner :], high[start * inner :]
                low_weight, high_weight = filters[0, tap], filters[1, tap]
                for i in range((stop - start) * inner):
                    low_part[i] += low_weight * shifted[i]
                    high_part[i] += high_weight * shifted[i]
            start = stop
    return out
