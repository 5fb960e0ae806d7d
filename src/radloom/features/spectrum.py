"""The second largest magnitude among the eigenvalues of symmetric matrices whose norm is at most 1.

LAPACK takes as long for three small matrices as this does for thirteen, which it reduces side by side in lanes.
"""

import numpy as np

from radloom.features.lanes import LANES, as_lanes, where, zeros_like
from radloom.runtime.jit import kernel, subroutine

HALVINGS = 40  # of the interval from 0 to 1
_LARGEST = 96


def second_eigenvalues(matrices: np.ndarray) -> np.ndarray:
    """Of [matrix, row, column]."""
    count, n, _ = matrices.shape
    if n > _LARGEST or count > LANES:
        return np.sort(np.abs(np.linalg.eigvalsh(matrices)))[:, -2]
    side_by_side, found = np.zeros((n, n, LANES)), np.empty((1, LANES))
    side_by_side[:, :, :count] = matrices.transpose(1, 2, 0)
    _solve(side_by_side, found)
    return found[0, :count]


@kernel
def _solve(matrices: np.ndarray, found: np.ndarray) -> None:
    as_lanes(found)[0] = second_eigenvalue(as_lanes(matrices), HALVINGS)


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


@kernel
def second_eigenvalue(a: np.ndarray, halvings: int) -> float:
    """Of a matrix of lanes, which it overwrites.

    It bisects the radius outside which two eigenvalues lie. Sturm's sequences count those above the radius, and those
    below its negative.
    """
    squares = _tridiagonalise(a)
    radius, step = 0.5, 0.25
    for _ in range(halvings):
        upper, lower, outside = 1.0, 1.0, 0.0
        for k in range(len(a)):
            upper = radius - a[k, k] - squares[k] / upper + 1e-300  # never 0
            lower = radius + a[k, k] - squares[k] / lower + 1e-300
            outside += (upper < 0) + (lower < 0)
        radius += where(outside > 1, step, -step)
        step /= 2
    return radius
