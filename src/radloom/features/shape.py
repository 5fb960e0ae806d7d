"""Shape in 3-D and 2-D. The mesh is never built: its measures are sums over the patterns of 2 x 2 x 2 voxels."""

from math import hypot, pi, prod, sqrt

import numpy as np

from radloom.features.cubes import TriangleTable, triangle_table
from radloom.features.diameters import diameters, flat_diameter
from radloom.features.surface import count_patterns, surface_cubes
from radloom.runtime.jit import kernel

_BOTH_LAYERS = 0b10001  # a square's pattern times this is that of the cube that has it twice


def features_3d(inside: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    padded = pad(inside)
    cubes = surface_cubes(padded)
    volume, *others = mesh_measures(cubes, spacing, triangle_table())
    voxels, _, (least, minor, major) = principal_axes(padded, spacing)
    return np.array([
        volume,  # MeshVolume
        voxels * prod(spacing.tolist()),
        *others,
        *diameters(cubes, spacing),
        major,
        minor,
        least,
        minor / major,  # Elongation
        least / major,  # Flatness
    ])  # fmt: skip


def mesh_measures(cubes: np.ndarray, spacing: np.ndarray, triangles: TriangleTable) -> tuple[float, ...]:
    """From the region's `surface_cubes`: the mesh's volume and area, and the five features that follow from the two."""
    return _mesh_formulas(count_patterns(cubes), spacing, *triangles)


@kernel
def _mesh_formulas(
    totals: np.ndarray, spacing: np.ndarray, normals: np.ndarray, counts: np.ndarray, volumes: np.ndarray
) -> tuple[float, ...]:
    voxel_volume = spacing[0] * spacing[1] * spacing[2]
    triangles, volume = np.zeros(len(normals)), 0.0
    for pattern in range(256):
        if totals[pattern, 0]:
            for normal in range(len(normals)):
                triangles[normal] += totals[pattern, 0] * counts[pattern, normal]
            # Tetrahedra from the padded box's first voxel. That origin matters, since PyRadiomics' mesh can be open.
            for k in range(4):
                volume += totals[pattern, k] * volumes[pattern, k]
    volume, area = volume * voxel_volume / 6, 0.0
    for normal in range(len(normals)):
        square = 0.0
        for axis in range(3):
            square += (normals[normal, axis] * voxel_volume / spacing[axis]) ** 2
        area += triangles[normal] * np.sqrt(square) / 2
    sphericity = np.cbrt(36 * np.pi * volume**2) / area
    return (
        volume,
        area,
        area / volume,
        sphericity,
        1 / sphericity,  # SphericalDisproportion
        volume / np.sqrt(np.pi * area**3),  # Compactness1
        sphericity**3,  # Compactness2
    )


def features_2d(inside: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """By marching squares, in which pixels that touch at a corner are apart."""
    dy, dx = spacing.tolist()
    padded, spacing_3d = pad(inside[None]), np.array([1.0, dy, dx])
    cubes = surface_cubes(padded[1:2])
    squares = count_patterns(cubes)[::_BOTH_LAYERS, 0].tolist()  # bit 2y + x is a pixel
    one, three, along_x, along_y, diagonal = (
        sum(squares[pattern] for pattern in patterns)
        for patterns in ((1, 2, 4, 8), (7, 11, 13, 14), (3, 12), (5, 10), (6, 9))
    )
    pixels, _, (_, minor, major) = principal_axes(padded, spacing_3d)
    # The mesh cuts an eighth of a pixel off each outer corner, and adds as much in each inner one.
    surface = (pixels + (three - one - 2 * diagonal) / 8) * dy * dx
    perimeter = (one + three + 2 * diagonal) * hypot(dy, dx) / 2 + along_y * dy + along_x * dx
    sphericity = 2 * sqrt(pi * surface) / perimeter
    return np.array([
        surface,  # MeshSurface
        pixels * dy * dx,
        perimeter,
        perimeter / surface,
        sphericity,
        1 / sphericity,  # SphericalDisproportion
        flat_diameter(cubes, spacing_3d),
        major,
        minor,
        minor / major,  # Elongation
    ])  # fmt: skip


def pad(inside: np.ndarray) -> np.ndarray:
    """With a layer of background all round."""
    padded = np.zeros([size + 2 for size in inside.shape], np.uint8)
    padded[1:-1, 1:-1, 1:-1] = inside
    return padded


def principal_axes(padded: np.ndarray, spacing: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The voxels' number and mean index, and the axis lengths of the ellipsoid of their covariance, shortest first."""
    count, mean, covariance = _mean_and_covariance(_moments(padded), spacing)
    variances = np.linalg.eigvalsh(covariance).tolist()
    return count, mean, np.array([4 * sqrt(each) if each > 1e-12 * variances[-1] else 0.0 for each in variances])


@kernel
def _mean_and_covariance(moments: np.ndarray, spacing: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    count, mean, covariance = moments[3, 3], np.empty(3), np.empty((3, 3))
    for i in range(3):
        mean[i] = moments[3, i] / count
        for j in range(i + 1):
            covariance[i, j] = covariance[j, i] = (moments[i, j] / count - mean[i] * mean[j]) * (
                spacing[i] * spacing[j]
            )
    return count, mean, covariance


@kernel
def _moments(padded: np.ndarray) -> np.ndarray:
    """The sum over the region of the outer product of (z, y, x, 1) with itself; exact, in whole numbers."""
    moments = np.zeros((4, 4))
    for z in range(padded.shape[0]):
        for y in range(padded.shape[1]):
            count = first = second = 0
            for x in range(padded.shape[2]):
                count += padded[z, y, x]
                first += padded[z, y, x] * x
                second += padded[z, y, x] * x * x
            sums = (z * count, y * count, first, count)
            for k in range(4):
                moments[0, k] += z * sums[k]
                moments[1, k] += y * sums[k]
                moments[3, k] += sums[k]
            moments[2, 2] += second
    for k in (0, 1, 3):
        moments[2, k] = moments[k, 2]
    return moments
