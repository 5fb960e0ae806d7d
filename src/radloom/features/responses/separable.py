"""The filters whose kernels are products of one-dimensional ones, and their pooling over right-angle rotations."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product
from math import prod

import numpy as np
import pywt

from radloom.features.responses.convolution import ADD, MAX, MAX_ABS, SET, convolve
from radloom.features.responses.padding import padded
from radloom.volume import Box, box_size

Kernel = tuple[float, ...]  # an odd number of taps
Product = tuple[Kernel, ...]  # a kernel for each filtered axis, in the order x, y, z
Terms = Sequence[tuple[Product, int]]  # each with the way in which its response joins those before it

_LAWS = {
    "L3": (1, 2, 1), "E3": (-1, 0, 1), "S3": (-1, 2, -1),
    "L5": (1, 4, 6, 4, 1), "E5": (-1, -2, 0, 2, 1), "S5": (-1, 0, 2, 0, -1), "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}  # fmt: skip


def respond(array: np.ndarray, box: Box, terms: Terms, padding: str) -> np.ndarray:
    """The response within `box` of a 3-D array. Products of two kernels leave its first axis alone."""
    unit = (1.0,)
    terms = [((*kernels, unit)[2::-1], join) for kernels, join in terms]
    margin = [max(len(kernels[axis]) // 2 for kernels, _ in terms) for axis in range(3)]
    source = padded(array, box, margin, padding)
    out = np.empty(box_size(box))
    if terms[0][1] != SET:
        out.fill(-np.inf)
    for kernels, join in terms:
        convolve(source, *(np.array(taps, float) for taps in kernels), join, out)
    return out


def box_mean(array: np.ndarray, box: Box, support: int, dimensions: int, padding: str) -> np.ndarray:
    """It divides last, so that the sums of whole numbers are exact."""
    sums = respond(array, box, [(((1.0,) * support,) * dimensions, SET)], padding)
    sums /= support**dimensions
    return sums


def laplacian_of_gaussian(sigmas: np.ndarray, reaches: Sequence[int]) -> Terms:
    """With sigmas in voxels along x, y and z. The unit of length is the voxel's shortest side."""
    gaussians, curvatures = [], []
    for sigma, reach in zip(sigmas, reaches, strict=True):
        squares = (np.arange(-reach, reach + 1) / sigma) ** 2
        gaussian = np.exp(-squares / 2) / (np.sqrt(2 * np.pi) * sigma)
        gaussians.append(tuple(gaussian))
        curvatures.append(tuple(gaussian * (squares - 1) / sigmas.max() ** 2))
    return _summed([(*gaussians[:axis], curvatures[axis], *gaussians[axis + 1 :]) for axis in range(len(sigmas))])


def laws_kernels(names: str) -> Product:
    kernels = [np.array(_LAWS[names[start : start + 2]]) for start in range(0, len(names), 2)]
    return tuple(tuple(taps / np.linalg.norm(taps)) for taps in kernels)


def wavelet_kernels(family: str, band: str, level: int) -> Product:
    """Of the undecimated transform: the low pass of each earlier level, then the band, with holes between the taps."""
    wavelet = pywt.Wavelet(family)

    def with_holes(taps: Sequence[float], level: int) -> np.ndarray:
        step = 2 ** (level - 1)
        spread = np.zeros(len(taps) * step + 1)  # the zero at its end makes the middle tap the centre
        spread[:-1:step] = taps
        return spread

    earlier = np.ones(1)
    for each in range(1, level):
        earlier = np.convolve(earlier, with_holes(wavelet.dec_lo, each))
    taps = {"L": wavelet.dec_lo, "H": wavelet.dec_hi}
    return tuple(tuple(np.convolve(earlier, with_holes(taps[letter], level))) for letter in band)


def pooled(kernels: Product, pooling: str) -> Terms:
    """The 24 right-angle rotations of a volume's kernel, or the 4 of a slice's, in as few terms as they need."""
    if pooling == "none":
        return [(kernels, SET)]
    return _mean_of_rotations(kernels) if pooling == "mean" else _max_of_rotations(kernels)


def _mean_of_rotations(kernels: Product) -> Terms:
    """Over the flips of one order of the axes, only the products of all even and of all odd parts remain."""
    even = [tuple(np.add(taps, taps[::-1]) / 2) for taps in kernels]
    odd = [tuple(np.subtract(taps, taps[::-1]) / 2) for taps in kernels]
    orders = list(_orders(len(kernels)))
    counts: dict[Product, int] = {}
    for order, parity in orders:
        for parts, sign in ((even, 1), (odd, parity)):
            term = tuple(parts[axis] for axis in order)
            counts[term] = counts.get(term, 0) + sign
    return _summed([_scaled(term, count / len(orders)) for term, count in counts.items() if count])


def _max_of_rotations(kernels: Product) -> Terms:
    """Rotations often give the same kernel, or its negative. The larger of a response and its negative is its size."""
    signs: dict[Product, set[int]] = {}
    for order, parity in _orders(len(kernels)):
        for flips in product((1, -1), repeat=len(kernels)):
            if prod(flips) == parity:  # the others are reflections
                turned = [kernels[axis][::flip] for axis, flip in zip(order, flips, strict=True)]
                leading = [1 if next(filter(None, taps)) > 0 else -1 for taps in turned]
                term = tuple(tuple(np.multiply(taps, sign)) for taps, sign in zip(turned, leading, strict=True))
                signs.setdefault(term, set()).add(prod(leading))
    return [(_scaled(term, max(found)), MAX_ABS if len(found) == 2 else MAX) for term, found in signs.items()]


def _orders(axes: int) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each permutation of the axes, and its parity."""
    for order in permutations(range(axes)):
        yield order, (-1) ** sum(first > second for first, second in combinations(order, 2))


def _scaled(term: Product, factor: float) -> Product:
    return tuple(np.multiply(term[0], factor)), *term[1:]


def _summed(products: list[Product]) -> Terms:
    return [(kernels, ADD if number else SET) for number, kernels in enumerate(products)]
