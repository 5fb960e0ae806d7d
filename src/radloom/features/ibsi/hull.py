"""The convex hull of a mesh's vertices. They lie on a lattice, so each test is exact in whole numbers."""

import numpy as np

from radloom.runtime.jit import kernel, summing_kernel

# From a voxel's centre to the vertices that the mesh may have around it, in half voxels.
_AROUND = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, 0, 1), (0, -1, 0), (0, 0, -1)])
_TETRAHEDRON = np.array([(3, 1, 0), (1, 2, 0), (2, 3, 0), (3, 2, 1)])  # of the first four, anticlockwise from outside
_STRIDE = 1_000_003  # a prime: in so scattered an order, a new point sees few faces


@kernel
def convex_hull(voxels: np.ndarray, half_voxel: np.ndarray) -> tuple[float, float, np.ndarray]:
    """Its volume, its area, and its corners in half voxels. `voxels` are the indices of the region's outermost ones.

    Points are added one by one to a tetrahedron. The faces that a point sees make way for a cone from it to their rim.
    """
    count = len(_AROUND) * len(voxels)
    corners = np.empty((count, 3), np.int32)
    for point in range(count):
        voxel, side = divmod(point, len(_AROUND))
        for axis in range(3):
            corners[point, axis] = 2 * voxels[voxel, axis] + _AROUND[side, axis]
    faces, planes = np.empty((2 * count, 3), np.int64), np.empty((4, 2 * count))
    seen, edges = np.empty(len(faces), np.int64), np.empty((3 * len(faces), 2), np.int64)
    face_count = len(_TETRAHEDRON)
    for face in range(face_count):
        _set_face(faces, planes, face, corners, _TETRAHEDRON[face, 0], _TETRAHEDRON[face, 1], _TETRAHEDRON[face, 2])

    for step in range(count):
        point = step * _STRIDE % count
        z, y, x = float(corners[point, 0]), float(corners[point, 1]), float(corners[point, 2])
        seen_count = _seen_faces(planes, face_count, z, y, x, seen)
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

    volume, area, is_corner = 0.0, 0.0, np.zeros(count, np.bool_)
    for face in range(face_count):
        square = 0.0
        for axis in range(3):
            square += (planes[axis, face] / half_voxel[axis]) ** 2
            is_corner[faces[face, axis]] = True
        volume, area = volume + planes[3, face], area + np.sqrt(square)
    cell = half_voxel[0] * half_voxel[1] * half_voxel[2]
    kept = 0
    for point in range(count):
        for axis in range(3):
            corners[kept, axis] = corners[point, axis]
        kept += is_corner[point]
    return volume * cell / 6, area * cell / 2, corners[:kept]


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
    """Writes the faces that a point is strictly above into `seen`, and counts them."""
    count = 0
    for face in range(face_count):  # most points see none, which this loop finds in vector lanes
        count += planes[0, face] * z + planes[1, face] * y + planes[2, face] * x > planes[3, face]
    found = face = 0
    while found < count:
        seen[found] = face
        found += planes[0, face] * z + planes[1, face] * y + planes[2, face] * x > planes[3, face]
        face += 1
    return count
