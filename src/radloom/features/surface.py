"""The cubes of 2 x 2 x 2 voxels that a region's surface passes through. Its mesh's measures follow from them alone."""

import numpy as np

from radloom.runtime.jit import kernel

_FULL = 255  # the pattern of a cube within the region


@kernel
def surface_cubes(padded: np.ndarray) -> np.ndarray:
    """For each cube that is neither empty nor full: the (z, y, x) of its first voxel, and its pattern.

    Bit 4z + 2y + x of a pattern says whether that corner is inside. `padded` has a layer of background all round. Or
    it is a single slice with a border, which then is both layers of its cubes.
    """
    depth, height, width = padded.shape
    plane = height * width if depth > 1 else 0
    flat, length = padded.ravel(), padded.size - plane - width - 1  # a cube that wraps around an edge is empty
    a, b, c, d = flat, flat[width:], flat[plane:], flat[plane + width :]
    patterns, count = np.zeros(length + -length % 8, np.uint8), 0
    for i in range(length):
        near = a[i] | b[i] << 2 | c[i] << 4 | d[i] << 6
        pattern = np.uint8(near | (a[i + 1] | b[i + 1] << 2 | c[i + 1] << 4 | d[i + 1] << 6) << 1)
        patterns[i] = pattern if pattern != _FULL else 0
    for i in range(length):
        count += patterns[i] > 0

    places, found = np.empty(count + 1, np.uint64), np.uint64(0)
    eights = patterns.view(np.uint64)  # most cubes are passed over eight at a time
    for word in range(len(eights)):
        if eights[word]:
            for k in range(8):  # without a branch
                places[found] = place = np.uint64(8 * word + k)
                found += np.uint64(patterns[place] > 0)
    cubes = np.empty((count, 4), np.int32)
    for k in range(count):
        row, cubes[k, 2] = divmod(places[k], np.uint64(width))
        cubes[k, 0], cubes[k, 1] = divmod(row, np.uint64(height))
        cubes[k, 3] = patterns[places[k]]
    return cubes


@kernel
def count_patterns(cubes: np.ndarray) -> np.ndarray:
    """For each pattern: how many of the `surface_cubes` have it, and the sum of their (z, y, x)."""
    totals = np.zeros((256, 4), np.int64)
    for k in range(len(cubes)):
        pattern = np.uint8(cubes[k, 3])
        totals[pattern, 0] += 1
        for axis in range(3):
            totals[pattern, 1 + axis] += cubes[k, axis]
    return totals


@kernel
def mesh_vertices(cubes: np.ndarray) -> np.ndarray:
    """The points halfway between an inside and an outside voxel, in half voxels."""
    vertices, count = np.empty((3 * len(cubes) + 1, 3), np.int32), np.uint64(0)
    for k in range(len(cubes)):
        z, y, x, pattern = 2 * cubes[k, 0], 2 * cubes[k, 1], 2 * cubes[k, 2], cubes[k, 3]
        for axis in range(3):  # the edges from the cube's first corner, without a branch
            vertices[count, 0], vertices[count, 1] = z + (axis == 0), y + (axis == 1)
            vertices[count, 2] = x + (axis == 2)
            count += np.uint64((pattern ^ pattern >> (4 >> axis)) & 1)
    return vertices[:count]
