"""The second largest magnitude among the eigenvalues of symmetric matrices whose norm is at most 1.

LAPACK takes as long for three small matrices as this does for thirteen, which it reduces side by side in lanes.
"""

import numpy as np

from radloom.features.lanes import LANES, aligned_zeros, as_lanes, where, zeros_like
from radloom.runtime.jit import inlined, kernel, subroutine

_HALVINGS = 40  # of the interval from 0 to 1
_LARGEST = 96
_OFF_ROUND_NUMBERS = 1 + np.pi * 1e-13  # at an eigenvalue such as 1/2, a determinant would be 0 and have no sign


def second_eigenvalues(matrices: np.ndarray) -> np.ndarray:
    """Of [matrix, row, column]."""
    count, n, _ = matrices.shape
    if n > _LARGEST or count > LANES:
        return np.sort(np.abs(np.linalg.eigvalsh(matrices)))[:, -2]
    return _side_by_side(matrices)


@kernel
def _side_by_side(matrices: np.ndarray) -> np.ndarray:
    count, n, _ = matrices.shape
    in_lanes, found = aligned_zeros((n, n)), np.empty((1, LANES))
    for lane in range(count):
        for i in range(n):
            for j in range(i + 1):
                in_lanes[i, j, lane] = matrices[lane, i, j]
    as_lanes(found)[0] = second_eigenvalue(as_lanes(in_lanes), _HALVINGS)
    return found[0, :count]


@subroutine
def _tridiagonalise(a: np.ndarray) -> np.ndarray:
    """Householder's reflections on the lower triangle, from the last row up. Gives the squares beside the diagonal."""
    n = len(a)
    squares, u, p = zeros_like(a, n), zeros_like(a, n), zeros_like(a, n)
    for k in range(n - 1, 0, -1):
        square = 0.0
        for j in range(k):
            u[j] = a[k, j]
            square += u[j] ** 2
        squares[k], last = square, u[k - 1]
        norm = where(last < 0, -1.0, 1.0) * np.sqrt(square)
        u[k - 1] = last + norm
        inverse = where(square > 1e-200, 1 / (square + last * norm), 0.0)
        for i in range(k):  # p = A u
            u_i = u[i]
            total = a[i, i] * u_i
            for j in range(i):
                total += a[i, j] * u[j]
                p[j] += a[i, j] * u_i
            p[i] = total
        total = 0.0
        for j in range(k):
            total += p[j] * u[j]
        for j in range(k):
            p[j] = (p[j] - total * inverse / 2 * u[j]) * inverse
        for i in range(k):  # A -= u p' + p u'
            u_i, p_i = u[i], p[i]
            for j in range(i + 1):
                a[i, j] -= u_i * p[j] + p_i * u[j]
    return squares


@subroutine
def second_eigenvalue(a: np.ndarray, halvings: int) -> float:
    """Of a matrix of lanes, which it overwrites.

    It bisects the radius outside which two eigenvalues lie. Sturm's sequences count them: among the determinants of
    the leading blocks of (radius - A), each change of sign is one above the radius, and likewise for (radius + A).
    """
    squares = _tridiagonalise(a)
    radius, step = 0.5, 0.25
    for _ in range(halvings):
        x = radius * _OFF_ROUND_NUMBERS
        upper, last_upper, lower, last_lower, outside = 1.0, 0.0, 1.0, 0.0, 0.0
        for k in range(len(a)):
            upper, last_upper = (x - a[k, k]) * upper - squares[k] * last_upper, upper
            lower, last_lower = (x + a[k, k]) * lower - squares[k] * last_lower, lower
            outside += (upper * last_upper < 0) + (lower * last_lower < 0)
            if k % 8 == 7:  # only their signs matter, and they must not underflow
                upper, last_upper = _rescaled(upper, last_upper)
                lower, last_lower = _rescaled(lower, last_lower)
        radius += where(outside > 1, step, -step)
        step /= 2
    return radius


@inlined
def _rescaled(first: float, second: float) -> tuple[float, float]:
    factor = 1 / (max(first, -first) + max(second, -second))
    return first * factor, second * factor
