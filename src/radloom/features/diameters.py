"""The largest distances between vertices of a region's mesh.

The ends of a diameter lie on the convex hull. So each plane's vertices are cut down to its 2-D hull, and only a
vertex that is on the hull of all three planes through it is tried for the 3-D diameter.
"""

import numpy as np

from radloom.features.jit import kernel


def diameters(padded: np.ndarray, spacing: np.ndarray) -> list[float]:
    """Within planes of equal z, y and x, and in 3-D. `padded` has a layer of background all round."""
    vertices = _vertices(padded)
    hulls = np.zeros(len(vertices), np.uint8)
    squares = [_in_planes(vertices, axis, 2 * np.array(padded.shape), spacing / 2, hulls) for axis in range(3)]
    squares.append(_farthest(vertices, np.flatnonzero(hulls == 3), spacing / 2))
    return np.sqrt(squares).tolist()


@kernel
def _vertices(padded: np.ndarray) -> np.ndarray:
    """The points halfway between an inside and an outside voxel, in half voxels."""
    depth, height, width = padded.shape
    flat = padded.ravel()
    count = 0
    for stride in (height * width, width, 1):
        ahead = flat[stride:]
        for i in range(len(ahead)):
            count += flat[i] != ahead[i]
    vertices = np.empty((count, 3), np.int64)
    count = 0
    for z in range(depth - 1):
        for y in range(height - 1):
            for x in range(width - 1):
                for dz, dy, dx in ((1, 0, 0), (0, 1, 0), (0, 0, 1)):
                    if padded[z, y, x] != padded[z + dz, y + dy, x + dx]:
                        vertices[count, 0], vertices[count, 1], vertices[count, 2] = 2 * z + dz, 2 * y + dy, 2 * x + dx
                        count += 1
    return vertices


@kernel
def _in_planes(vertices: np.ndarray, axis: int, size: np.ndarray, unit: np.ndarray, hulls: np.ndarray) -> float:
    """The largest squared diameter of the planes across `axis`. Adds 1 to `hulls` for each vertex on a hull."""
    row_axis, column_axis = (axis + 1) % 3, (axis + 2) % 3
    rows = size[row_axis]
    ends = np.full((size[axis], 2, rows), -1, np.int32)  # the first and the last vertex of each row of each plane
    for v in range(len(vertices)):
        plane, row = vertices[v, axis], vertices[v, row_axis]
        if ends[plane, 0, row] < 0:
            ends[plane, 0, row] = v
        ends[plane, 1, row] = v  # vertices of one row come in ascending order

    largest = 0.0
    hull = np.empty(2 * rows, np.int64)
    for plane in range(size[axis]):
        count = 0
        for side in range(2):  # Andrew's monotone chain: down the first ends, back up the last ones
            chain_start = count
            for row in range(rows):
                v = ends[plane, side, rows - 1 - row if side else row]
                if v < 0:
                    continue
                while count - chain_start >= 2 and not _turns_left(
                    vertices, hull[count - 2], hull[count - 1], v, row_axis, column_axis
                ):
                    count -= 1
                hull[count] = v
                count += 1
        for k in range(count):
            if k == 0 or (hull[k] != hull[k - 1] and hull[k] != hull[0]):  # the chains may share their ends
                hulls[hull[k]] += 1
        largest = max(largest, _farthest(vertices, hull[:count], unit))
    return largest


@kernel
def _turns_left(vertices: np.ndarray, a: int, b: int, c: int, u: int, v: int) -> bool:
    along = (vertices[b, u] - vertices[a, u]) * (vertices[c, v] - vertices[a, v])
    return along > (vertices[b, v] - vertices[a, v]) * (vertices[c, u] - vertices[a, u])


@kernel
def _farthest(vertices: np.ndarray, chosen: np.ndarray, unit: np.ndarray) -> float:
    largest = 0.0
    for i in range(len(chosen)):
        for j in range(i):
            square = 0.0
            for axis in range(3):
                square += ((vertices[chosen[i], axis] - vertices[chosen[j], axis]) * unit[axis]) ** 2
            largest = max(largest, square)
    return largest
