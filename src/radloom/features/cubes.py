"""The triangles of marching cubes for each of the 256 corner patterns, derived from geometry.

Bit 4z + 2y + x of a pattern says whether that corner is inside. The surface cuts each face of the cube so as to
part its inside corners, and the cuts close into loops. Two things are free, and are fixed as in PyRadiomics,
because mesh features depend on them: a pattern that holds corner (1, 1, 0) is its complement turned inside out,
and a loop that is not flat can be cut into triangles in several ways.
"""

from functools import cache
from itertools import product

import numpy as np

Point = tuple[float, ...]
Triangle = tuple[Point, Point, Point]

_COMPLEMENTING_CORNER = 1 << 6

# Pattern -> which of its triangulations, in the order of `_triangles`; the first where none is listed.
# Found by measuring single cubes with PyRadiomics; the tests check all patterns against it.
_TRIANGULATION = {
    7: 1, 13: 1, 27: 2, 31: 3, 35: 2, 45: 1, 46: 2, 47: 2, 50: 1, 53: 2, 54: 1, 55: 2, 59: 3, 61: 41, 62: 41,
    135: 1, 138: 2, 139: 2, 140: 3, 141: 2, 154: 2, 155: 23, 156: 3, 157: 20, 159: 7, 162: 3, 166: 3, 167: 41,
    168: 1, 169: 1, 171: 1, 172: 2, 174: 3, 176: 2, 177: 2, 180: 2, 181: 23, 183: 7, 184: 2, 185: 13, 186: 2,
    188: 18, 190: 7,
}  # fmt: skip


@cache
def triangle_table() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of every triangle in a unit cube: its pattern, its normal (twice its area long) and its triple product."""
    patterns, triangles = zip(*((p, t) for p in range(1, 255) for t in _triangles(p)), strict=True)
    corners = np.array(triangles)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return np.array(patterns), normals, np.linalg.det(corners)


def _triangles(pattern: int) -> list[Triangle]:
    if pattern & _COMPLEMENTING_CORNER:
        return [(a, c, b) for a, b, c in _triangles(pattern ^ 255)]
    ways = list(product(*map(_triangulations, _loops(pattern))))
    return [triangle for loop in ways[_TRIANGULATION.get(pattern, 0)] for triangle in loop]


def _loops(pattern: int) -> list[list[Point]]:
    following: dict[Point, Point] = {}
    for ring, midpoints in _faces():
        inside = [pattern >> corner & 1 for corner in ring]
        for entry in range(4):
            if not inside[entry] and inside[(entry + 1) % 4]:
                leave = next(edge for edge in range(entry + 1, entry + 4) if not inside[(edge + 1) % 4])
                following[midpoints[entry]] = midpoints[leave % 4]
    loops = []
    while following:
        loop = [min(following)]
        while (point := following.pop(loop[-1])) != loop[0]:
            loop.append(point)
        loops.append(loop)
    return loops


@cache
def _faces() -> list[tuple[list[int], list[Point]]]:
    """Each face's corners, anticlockwise from outside, and the midpoint of the edge that follows each corner."""
    faces = []
    for axis, side in product(range(3), (0, 1)):
        square = np.array([(side, 0, 0), (side, 1, 0), (side, 1, 1), (side, 0, 1)])[:: 1 if side else -1]
        ring = np.roll(square, axis, axis=1)
        midpoints = (ring + np.roll(ring, -1, axis=0)) / 2
        faces.append(((ring @ (4, 2, 1)).tolist(), [tuple(point) for point in midpoints.tolist()]))
    return faces


def _triangulations(loop: list[Point]) -> list[list[Triangle]]:
    if len(loop) < 3:
        return [[]]
    return [
        [*left, (loop[0], loop[apex], loop[-1]), *right]
        for apex in range(1, len(loop) - 1)
        for left in _triangulations(loop[: apex + 1])
        for right in _triangulations(loop[apex:])
    ]
