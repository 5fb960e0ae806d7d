"""Shape in 3-D and 2-D. The mesh is never built: its measures are sums over the patterns of 2 x 2 x 2 voxels."""

import numpy as np

from radloom.features.cubes import TriangleTable, triangle_table
from radloom.features.diameters import diameters, flat_diameter
from radloom.runtime.jit import kernel


def features_3d(inside: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    padded = pad(inside)
    volume, *others = mesh_measures(padded, spacing, triangle_table())
    voxels, _, (least, minor, major) = principal_axes(padded, spacing)
    return np.array([
        volume,  # MeshVolume
        voxels * spacing.prod(),
        *others,
        *diameters(padded, spacing),
        major,
        minor,
        least,
        minor / major,  # Elongation
        least / major,  # Flatness
    ])  # fmt: skip


def mesh_measures(padded: np.ndarray, spacing: np.ndarray, triangles: TriangleTable) -> list[float]:
    """The mesh's volume and area, and the five features that follow from the two."""
    cubes = _count_patterns(padded)
    voxel_volume = spacing.prod()
    area = cubes[:, 0] @ triangles.counts @ np.sqrt(triangles.normals**2 @ (voxel_volume / spacing) ** 2) / 2
    # Tetrahedra from the padded box's first voxel. That origin matters, since PyRadiomics' mesh can be open.
    volume = np.vdot(cubes, triangles.volumes) * voxel_volume / 6
    sphericity = np.cbrt(36 * np.pi * volume**2) / area
    return [
        volume,
        area,
        area / volume,
        sphericity,
        1 / sphericity,  # SphericalDisproportion
        volume / np.sqrt(np.pi * area**3),  # Compactness1
        sphericity**3,  # Compactness2
    ]


def features_2d(inside: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """By marching squares, in which pixels that touch at a corner are apart."""
    padded, spacing_3d = pad(inside[None]), np.array([1.0, *spacing])
    squares = _count_patterns(padded)[:16, 0].tolist()  # cubes whose first layer is the slice; bit 2y + x is a pixel
    one, three, along_x, along_y, diagonal = (
        sum(squares[pattern] for pattern in patterns)
        for patterns in ((1, 2, 4, 8), (7, 11, 13, 14), (3, 12), (5, 10), (6, 9))
    )
    surface = (one / 8 + diagonal / 4 + (along_x + along_y) / 2 + three * 7 / 8 + squares[15]) * spacing.prod()
    perimeter = (one + three + 2 * diagonal) * np.hypot(*spacing) / 2 + along_y * spacing[0] + along_x * spacing[1]
    sphericity = 2 * np.sqrt(np.pi * surface) / perimeter
    pixels, _, (_, minor, major) = principal_axes(padded, spacing_3d)
    return np.array([
        surface,  # MeshSurface
        pixels * spacing.prod(),
        perimeter,
        perimeter / surface,
        sphericity,
        1 / sphericity,  # SphericalDisproportion
        flat_diameter(padded, spacing_3d),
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
    moments = _moments(padded)
    count, mean = moments[3, 3], moments[3, :3] / moments[3, 3]
    covariance = (moments[:3, :3] / count - np.outer(mean, mean)) * np.outer(spacing, spacing)
    variances = np.linalg.eigvalsh(covariance)
    return count, mean, 4 * np.sqrt(np.where(variances > 1e-12 * variances[-1], variances, 0))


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


@kernel
def _count_patterns(padded: np.ndarray) -> np.ndarray:
    """For each pattern that is neither empty nor full: how many cubes have it, and the sum of their (z, y, x)."""
    cubes = np.zeros((256, 4))
    width = padded.shape[2] - 1
    row = np.zeros(width + -width % 8, np.uint8)
    eights = row.view(np.int64)  # most cubes are empty or full, and are passed over eight at a time
    for z in range(padded.shape[0] - 1):
        for y in range(padded.shape[1] - 1):
            a, b, c, d = padded[z, y], padded[z, y + 1], padded[z + 1, y], padded[z + 1, y + 1]
            for x in range(width):
                near = a[x] | b[x] << 2 | c[x] << 4 | d[x] << 6
                row[x] = near | (a[x + 1] | b[x + 1] << 2 | c[x + 1] << 4 | d[x + 1] << 6) << 1
            for word in range(len(eights)):
                if eights[word] == 0 or eights[word] == -1:
                    continue
                for x in range(8 * word, 8 * word + 8):
                    for k, value in enumerate((1, z, y, x)):
                        cubes[row[x], k] += value
    for k in range(4):
        cubes[0, k] = cubes[255, k] = 0
    return cubes
