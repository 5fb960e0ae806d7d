"""The modulus of the Gabor response, pooled over directions and planes."""

import numpy as np
from scipy import fft

from radloom.features.responses.padding import padded
from radloom.params.filters import Gabor
from radloom.volume import Box, box_size

_PIXELS_AT_ONCE = 30_000  # so that a batch of planes stays in the cache


def respond(array: np.ndarray, box: Box, spacing: np.ndarray, reach: np.ndarray, gabor: Gabor) -> np.ndarray:
    """The response within `box` of a 3-D array, whose slices lie along its first axis."""
    degrees = np.arange(gabor.angles) * 180 / gabor.angles if gabor.angle is None else np.array([gabor.angle])
    pool = np.add if gabor.pooling == "mean" else np.maximum
    out = np.zeros(box_size(box))
    for across in range(gabor.planes):
        order = [across, *(axis for axis in range(3) if axis != across)]
        margin = reach[order[1:]]
        planes = padded(array.transpose(order), tuple(box[axis] for axis in order), [0, *margin], gabor.padding)
        shape = [fft.next_fast_len(size) for size in planes.shape[1:]]
        transfers = fft.fft2(_kernels(gabor, np.radians(degrees), margin, spacing[order[1:]]), shape)
        rows, columns = (slice(2 * more, size) for more, size in zip(margin, planes.shape[1:], strict=True))
        batch = max(_PIXELS_AT_ONCE // transfers[0].size, 1)
        for start in range(0, len(planes), batch):
            spectra = fft.fft2(planes[start : start + batch], shape)
            target = out.transpose(order)[start : start + batch]
            for transfer in transfers:
                lines = fft.ifft(spectra * transfer, axis=2, overwrite_x=True)[:, :, columns]
                pool(target, np.abs(fft.ifft(lines, axis=1, overwrite_x=True)[:, rows]), out=target)
    if gabor.pooling == "mean":
        out /= len(degrees) * gabor.planes
    return out


def _kernels(gabor: Gabor, angles: np.ndarray, reach: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    y = np.arange(-reach[0], reach[0] + 1)[:, None] * spacing[0]
    x = np.arange(-reach[1], reach[1] + 1) * spacing[1]
    cosine, sine = np.cos(angles)[:, None, None], np.sin(angles)[:, None, None]
    along, across = x * cosine + y * sine, y * cosine - x * sine
    envelope = -(along**2 + (gabor.gamma * across) ** 2) / (2 * gabor.sigma**2)
    return np.exp(envelope + 2j * np.pi * along / gabor.wavelength)
