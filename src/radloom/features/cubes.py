"""The triangles of marching cubes for each of the 256 corner patterns, derived from geometry.

Bit 4z + 2y + x of a pattern says whether that corner is inside. The surface cuts each face of the cube so as to
part its inside corners, and the cuts close into loops. Two things are free, and are fixed as in PyRadiomics,
because mesh features depend on them: a pattern that holds corner (1, 1, 0) is its complement turned inside out,
and a loop that is not flat can be cut into triangles in several ways. The IBSI set fixes them by one rule for all
patterns, so its mesh is closed, and the same in every orientation.
"""

from functools import cache
from itertools import combinations, product
from math import dist, sqrt
from typing import NamedTuple

import numpy as np

Point = tuple[float, ...]
Triangle = tuple[Point, Point, Point]


class TriangleTable(NamedTuple):
    """What the triangles of each pattern add to a mesh of unit cubes. A normal is twice its triangle's area long.

    Attributes:
        normals: All that occur, without their signs.
        counts: [pattern, normal]: how many triangles have it.
        volumes: For each pattern, its triangles' triple products and the three components of their normals, summed.
    """

    normals: np.ndarray
    counts: np.ndarray
    volumes: np.ndarray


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
def triangle_table() -> TriangleTable:
    """PyRadiomics' mesh."""
    return _table([(pattern, triangle, 1.0) for pattern in range(1, 255) for triangle in _triangles(pattern)])


@cache
def closed_triangle_table() -> TriangleTable:
    """The surface parts the outside corners of each face. Where a loop has several cuts, each gets an equal share."""
    shares = []
    for pattern in range(1, 255):
        for loop in _loops(pattern ^ 255):
            cuts = _largest_cuts(loop[::-1])
            shares += [(pattern, triangle, 1 / len(cuts)) for cut in cuts for triangle in cut]
    return _table(shares)


def _table(shares: list[tuple[int, Triangle, float]]) -> TriangleTable:
    patterns, corners, weights = map(np.array, zip(*shares, strict=True))
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    distinct, which = np.unique(np.abs(normals), axis=0, return_inverse=True)
    counts, volumes = np.zeros((256, len(distinct))), np.zeros((256, 4))
    np.add.at(counts, (patterns, which), weights)
    np.add.at(volumes, patterns, np.c_[np.linalg.det(corners), normals] * weights[:, None])
    return TriangleTable(distinct, counts, volumes)


def _largest_cuts(loop: list[Point]) -> list[list[Triangle]]:
    """The triangulations of marching cubes' usual table: those of largest area in which no cut runs along a face.

    A loop of seven takes the largest that is as symmetric as itself, and so shares its area with no mirror image.
    """
    cuts = _triangulations(loop)
    sides_on_faces = [sum(map(_sides_on_faces, cut)) for cut in cuts]
    cuts = [cut for cut, sides in zip(cuts, sides_on_faces, strict=True) if sides == len(loop)]
    areas = [round(sum(map(_area, cut)), 9) for cut in cuts]
    chosen = max(areas, key=lambda area: (len(loop) == 7 and areas.count(area) == 1, area))
    return [cut for cut, area in zip(cuts, areas, strict=True) if area == chosen]


@cache
def _sides_on_faces(triangle: Triangle) -> int:
    return sum(any(a == b != 0.5 for a, b in zip(*side, strict=True)) for side in combinations(triangle, 2))


@cache
def _area(triangle: Triangle) -> float:
    """By Heron's formula."""
    a, b, c = (dist(*side) for side in combinations(triangle, 2))
    return sqrt((a + b + c) * (b + c - a) * (a + c - b) * (a + b - c)) / 4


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
