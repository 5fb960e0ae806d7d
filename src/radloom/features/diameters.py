"""The largest distances between vertices of a region's mesh.

The ends of a diameter lie on the convex hull. So each plane's vertices are cut down to its 2-D hull, and only a
vertex that is on the hull of all three planes through it is tried for the 3-D diameter.
"""

from math import sqrt

import numpy as np

from radloom.features.surface import mesh_vertices
from radloom.runtime.jit import kernel

_NO_VERTEX = np.iinfo(np.int64).max


def diameters(cubes: np.ndarray, spacing: np.ndarray) -> list[float]:
    """Within planes of equal z, y and x, and in 3-D, from the region's `surface_cubes`."""
    vertices, unit = mesh_vertices(cubes), spacing / 2
    squares, corners = _squares_and_corners(vertices, unit)
    return [sqrt(square) for square in (*squares, farthest(corners, unit))]


def corner_voxels(padded: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """The indices of the voxels that may be corners of the convex hull of all voxels."""
    return _squares_and_corners(_row_ends(padded), spacing)[1]


def flat_diameter(cubes: np.ndarray, spacing: np.ndarray) -> float:
    """Of a region in one plane of equal z, from the `surface_cubes` of that slice."""
    vertices = mesh_vertices(cubes)
    return sqrt(_in_planes(vertices, 0, _extent(vertices), spacing / 2, np.zeros(len(vertices), np.uint8)))


def _squares_and_corners(points: np.ndarray, unit: np.ndarray) -> tuple[list[float], np.ndarray]:
    """The largest squared diameter of the planes across each axis, and the points that are on the hulls of all."""
    size, hulls = _extent(points), np.zeros(len(points), np.uint8)
    squares = [_in_planes(points, axis, size, unit, hulls) for axis in range(3)]
    return squares, points.compress(hulls == 3, axis=0)


@kernel
def _extent(points: np.ndarray) -> tuple[int, int, int]:
    depth = height = width = 0
    for k in range(len(points)):
        depth, height, width = max(depth, points[k, 0]), max(height, points[k, 1]), max(width, points[k, 2])
    return depth + 1, height + 1, width + 1


@kernel
def _row_ends(padded: np.ndarray) -> np.ndarray:
    depth, height, width = padded.shape
    ends, count = np.empty((2 * depth * height, 3), np.int32), 0
    for z in range(depth):
        for y in range(height):
            row, first, last = padded[z, y], np.uint64(0), np.uint64(width - 1)
            while first < last and not row[first]:
                first += np.uint64(1)
            while first < last and not row[last]:
                last -= np.uint64(1)
            for x, is_new in ((first, row[first] > 0), (last, first < last)):
                ends[count, 0], ends[count, 1], ends[count, 2] = z, y, x
                count += int(is_new)
    return ends[:count]


@kernel
def _in_planes(vertices: np.ndarray, axis: int, size: tuple, unit: np.ndarray, hulls: np.ndarray) -> float:
    """The largest squared diameter of the planes across `axis`. Adds 1 to `hulls` for each vertex on a hull."""
    row_axis, column_axis = (axis + 1) % 3, (axis + 2) % 3
    if size[column_axis] < size[row_axis]:  # the time goes with the number of rows
        row_axis, column_axis = column_axis, row_axis
    rows = size[row_axis]
    # The first and the last vertex of each row of each plane, as column x 2^32 + vertex, so that no branch is needed.
    firsts, lasts = np.full((size[axis], rows), _NO_VERTEX), np.full((size[axis], rows), -1)
    for v in range(len(vertices)):
        at = np.uint64(vertices[v, axis]), np.uint64(vertices[v, row_axis])
        packed = np.int64(vertices[v, column_axis]) << 32 | v
        firsts[at], lasts[at] = min(firsts[at], packed), max(lasts[at], packed)

    largest = 0.0
    hull, ys, xs = np.empty(2 * rows, np.int64), np.empty(2 * rows, np.int64), np.empty(2 * rows, np.int64)
    for plane in range(size[axis]):
        count = 0
        for side in range(2):  # Andrew's monotone chain: down the first ends, back up the last ones
            chain_start = count
            for step in range(rows):
                y = rows - 1 - step if side else step
                if lasts[plane, y] < 0:
                    continue
                end = lasts[plane, y] if side else firsts[plane, y]
                x = end >> 32
                while count - chain_start >= 2:
                    y0, x0, y1, x1 = ys[count - 2], xs[count - 2], ys[count - 1], xs[count - 1]
                    if (y1 - y0) * (x - x0) > (x1 - x0) * (y - y0):  # a left turn
                        break
                    count -= 1
                hull[count], ys[count], xs[count] = end & 0xFFFFFFFF, y, x
                count += 1
        if count == 0:
            continue
        top, bottom, left, right = ys[0], ys[:count].max(), xs[:count].min(), xs[:count].max()
        for k in range(count):
            if k == 0 or (hull[k] != hull[k - 1] and hull[k] != hull[0]):  # the chains may share their ends
                hulls[hull[k]] += 1
            down, across = max(ys[k] - top, bottom - ys[k]), max(xs[k] - left, right - xs[k])
            if (down * unit[row_axis]) ** 2 + (across * unit[column_axis]) ** 2 <= largest:
                continue  # even the farthest corner of the hull's box is too near
            for j in range(k):
                square = ((ys[k] - ys[j]) * unit[row_axis]) ** 2 + ((xs[k] - xs[j]) * unit[column_axis]) ** 2
                largest = max(largest, square)
    return largest


@kernel
def farthest(points: np.ndarray, unit: np.ndarray) -> float:
    """The largest squared distance between two of them."""
    zs, ys, xs, squares = np.empty(len(points)), np.empty(len(points)), np.empty(len(points)), np.empty(len(points))
    bits, largest = squares.view(np.int64), 0  # squares sort as their bits do, and LLVM vectorises a maximum of those
    dz, dy, dx = unit[0], unit[1], unit[2]
    for i in range(len(points)):
        zs[i], ys[i], xs[i] = z, y, x = float(points[i, 0]), float(points[i, 1]), float(points[i, 2])
        for j in range(i):
            squares[j] = ((z - zs[j]) * dz) ** 2 + ((y - ys[j]) * dy) ** 2 + ((x - xs[j]) * dx) ** 2
        for j in range(i):
            largest = max(largest, bits[j])
    return np.int64(largest).view(np.float64)
