"""Morphology: the shape of the morphological mask, and how the intensities lie in it."""

import numpy as np

from radloom.features import shape
from radloom.features.cubes import closed_triangle_table
from radloom.features.diameters import corner_voxels, farthest, flat_diameter
from radloom.features.ibsi.hull import convex_hull
from radloom.features.surface import surface_cubes
from radloom.runtime.jit import summing_kernel

# The features that need no thickness. The first is then the area.
IN_2D = tuple(
    f"ibsi_morph_{tag}" for tag in ("vol_approx", "com", "diam", "pca_maj_axis", "pca_min_axis", "pca_elongation")
)
_SERIES_TERMS = 20  # IBSI's limit


def morphology(outline: np.ndarray, inside: np.ndarray, values: np.ndarray, spacing: np.ndarray) -> list[float]:
    padded = shape.pad(outline)
    volume, area, *roundness = shape.mesh_measures(surface_cubes(padded), spacing, closed_triangle_table())
    area_to_volume, sphericity, disproportion, compactness_1, compactness_2 = roundness
    voxels, shift, mean, (least, minor, major) = _mass(padded, inside, values, spacing)
    half_voxel = spacing / 2
    hull_volume, hull_area, corners = convex_hull(corner_voxels(padded, spacing), half_voxel)
    depth, height, width = (spacing * outline.shape).tolist()
    ellipsoid_volume = np.pi / 6 * major * minor * least
    return [
        volume,
        voxels * float(spacing.prod()),
        area,
        area_to_volume,
        compactness_1,
        compactness_2,
        disproportion,
        sphericity,
        disproportion - 1,  # asphericity
        shift,
        farthest(corners, half_voxel) ** 0.5,  # the diameter
        major,
        minor,
        least,
        minor / major,  # elongation
        least / major,  # flatness
        volume / (depth * height * width),
        area / (2 * (depth * height + height * width + width * depth)),
        volume / ellipsoid_volume if least else np.nan,
        area / _ellipsoid_area(major / 2, minor / 2, least / 2) if least else np.nan,
        volume / hull_volume,
        area / hull_area,
        volume * mean,  # integrated intensity
    ]


def morphology_2d(outline: np.ndarray, inside: np.ndarray, values: np.ndarray, spacing: np.ndarray) -> list[float]:
    """Those of `IN_2D`, for arrays of one slice that is 1 mm thick."""
    padded = shape.pad(outline)
    pixels, shift, _, (_, minor, major) = _mass(padded, inside, values, spacing)
    diameter = flat_diameter(surface_cubes(padded[1:2]), spacing)
    return [pixels * float(spacing.prod()), shift, diameter, major, minor, minor / major]


def _mass(
    padded: np.ndarray, inside: np.ndarray, values: np.ndarray, spacing: np.ndarray
) -> tuple[float, float, float, list[float]]:
    """The outline's voxel count, the centre of mass shift, the mean intensity, and the axis lengths, shortest first."""
    voxels, centre, axes = shape.principal_axes(padded, spacing)
    shift, mean = _shift_and_mean(inside, values, centre - 1, spacing)
    sample_axes = axes * (voxels / (voxels - 1)) ** 0.5  # IBSI's covariance is that of a sample
    return float(voxels), shift, mean, sample_axes.tolist()


@summing_kernel
def _shift_and_mean(
    inside: np.ndarray, values: np.ndarray, centre: np.ndarray, spacing: np.ndarray
) -> tuple[float, float]:
    """The distance from `centre`, in voxel indices, to the intensity-weighted centre; and the mean intensity."""
    count, total, along_z, along_y, along_x = 0, 0.0, 0.0, 0.0, 0.0
    for z in range(inside.shape[0]):
        for y in range(inside.shape[1]):
            row = 0.0
            for x in range(inside.shape[2]):
                value = values[z, y, x] * inside[z, y, x]
                count += inside[z, y, x]
                row += value
                along_x += value * (x - centre[2])
            total, along_z, along_y = total + row, along_z + row * (z - centre[0]), along_y + row * (y - centre[1])
    moment = np.sqrt((along_z * spacing[0]) ** 2 + (along_y * spacing[1]) ** 2 + (along_x * spacing[2]) ** 2)
    return moment / abs(total), total / count


def _ellipsoid_area(a: float, b: float, c: float) -> float:
    """IBSI's series in Legendre's polynomials, by their recurrence. The semi-axes are a >= b >= c."""
    alpha_squared, beta_squared = 1 - (b / a) ** 2, 1 - (c / a) ** 2
    total, before, term = 0.0, 0.0, 1.0
    for n in range(_SERIES_TERMS + 1):
        total += term / (1 - 4 * n**2)
        following = (n + 0.5) * (alpha_squared + beta_squared) * term - n * alpha_squared * beta_squared * before
        before, term = term, following / (n + 1)
    return 4 * np.pi * a * b * total
