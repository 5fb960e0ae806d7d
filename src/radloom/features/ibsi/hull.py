"""The convex hull of a mesh's vertices. They lie on a lattice, so each test is exact in whole numbers."""

import numpy as np

from radloom.runtime.jit import kernel, summing_kernel

# Four corners of the octahedron around one voxel, and the faces between them, anticlockwise from outside.
_SEED = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, 0, 1)])
_SEED_FACES = np.array([(0, 1, 3), (0, 2, 1), (0, 3, 2), (1, 2, 3)])[:, ::-1].copy()
_STRIDE = 1_000_003  # a prime: in so scattered an order, a new point sees few faces


@kernel
def hull_measures(points: np.ndarray, unit: np.ndarray) -> tuple[float, float]:
    """The volume and the area. `points` are in half voxels, each of size `unit`, and the first is the lowest in z.

    Points are added one by one to a tetrahedron in that point's voxel. The faces that a point sees make way for a cone
    from it to their rim.
    """
    count = len(points)
    corners = np.empty((count + 4, 3))
    for axis in range(3):
        for p in range(count):
            corners[p, axis] = points[p, axis] - points[0, axis] - (axis == 0)
        for p in range(4):
            corners[count + p, axis] = _SEED[p, axis]
    faces, planes = np.empty((2 * count + 8, 3), np.int64), np.empty((4, 2 * count + 8))
    seen, edges = np.empty(len(faces), np.int64), np.empty((3 * len(faces), 2), np.int64)
    for face in range(4):
        a, b, c = _SEED_FACES[face, 0], _SEED_FACES[face, 1], _SEED_FACES[face, 2]
        _set_face(faces, planes, face, corners, count + a, count + b, count + c)

    face_count = 4
    for step in range(count):
        point = step * _STRIDE % count
        seen_count = _seen_faces(planes, face_count, corners[point, 0], corners[point, 1], corners[point, 2], seen)
        for k in range(seen_count):
            for side in range(3):
                edges[3 * k + side, 0], edges[3 * k + side, 1] = faces[seen[k], side], faces[seen[k], (side + 1) % 3]
        for k in range(seen_count - 1, -1, -1):  # the last face fills each gap
            face_count -= 1
            for side in range(3):
                faces[seen[k], side] = faces[face_count, side]
            for term in range(4):
                planes[term, seen[k]] = planes[term, face_count]
        for edge in range(3 * seen_count):
            start, end, is_shared = edges[edge, 0], edges[edge, 1], False
            for other in range(3 * seen_count):
                is_shared |= (edges[other, 0] == end) & (edges[other, 1] == start)
            if not is_shared:
                _set_face(faces, planes, face_count, corners, start, end, point)
                face_count += 1

    volume = area = 0.0
    for face in range(face_count):
        volume += planes[3, face]
        area += np.sqrt(
            (planes[0, face] / unit[0]) ** 2 + (planes[1, face] / unit[1]) ** 2 + (planes[2, face] / unit[2]) ** 2
        )
    cell = unit[0] * unit[1] * unit[2]
    return volume * cell / 6, area * cell / 2


@kernel
def _set_face(faces: np.ndarray, planes: np.ndarray, face: int, corners: np.ndarray, a: int, b: int, c: int) -> None:
    """Its plane is its outward normal, twice its area long, and that normal's product with its corners."""
    faces[face, 0], faces[face, 1], faces[face, 2] = a, b, c
    planes[3, face] = 0.0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        normal = (corners[b, i] - corners[a, i]) * (corners[c, j] - corners[a, j])
        normal -= (corners[b, j] - corners[a, j]) * (corners[c, i] - corners[a, i])
        planes[axis, face] = normal
        planes[3, face] += normal * corners[a, axis]


@summing_kernel
def _seen_faces(planes: np.ndarray, face_count: int, z: float, y: float, x: float, seen: np.ndarray) -> int:
    """Writes the faces that a point is strictly above into `seen`, and counts them. A bit set tests 64 at once."""
    count = 0
    for start in range(0, face_count, 64):
        bits = np.uint64(0)
        for i in range(np.uint64(min(64, face_count - start))):
            face = np.uint64(start) + i
            is_above = planes[0, face] * z + planes[1, face] * y + planes[2, face] * x > planes[3, face]
            bits |= np.uint64(is_above) << i
        number = start
        while bits:
            seen[count] = number
            count += int(bits & np.uint64(1) > 0)
            bits >>= np.uint64(1)
            number += 1
    return count
