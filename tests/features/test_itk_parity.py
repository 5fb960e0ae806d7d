"""radloom's resampling and recursive Gaussian equal ITK's to the bit."""

from functools import partial

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from radloom.features.normalise import Normaliser
from radloom.features.recursive_gaussian import laplacian
from radloom.features.resampling import cubic_spline, nearest_neighbour
from radloom.features.settings import Settings
from radloom.volume import Volume

TYPES = [np.uint8, np.int16, np.uint16, np.int32, np.int64, np.float32, np.float64]
cases = given(st.integers(0, 10**6), st.sampled_from([2, 3]), st.sampled_from(TYPES))
many = settings(max_examples=150)


def direction(rng, axes):
    """Upright, with swapped and flipped axes, or oblique."""
    kind = rng.integers(3)
    if kind == 2:
        return np.linalg.qr(rng.normal(size=(axes, axes)))[0]
    return rng.permutation(np.eye(axes)) * rng.choice([-1, 1], axes) if kind else np.eye(axes)


def spacing(rng, axes):
    """Round sizes put new voxels exactly on, or halfway between, the old ones."""
    return rng.choice([0.5, 0.7, 1.0, 1.4, 2.0, 3.0], axes) if rng.integers(2) else rng.uniform(0.4, 4, axes)


def scan(rng, axes, dtype, sizes):
    """With flat parts, where truncation shows the last bit, and steps that overshoot the range of 8 bits."""
    shape = rng.choice(sizes, axes)
    array = np.where(ndimage.uniform_filter(rng.normal(size=shape), 5) > 0, 255, rng.uniform(0, 255, shape))
    return Volume(array.astype(dtype), spacing(rng, axes), rng.normal(0, 100, axes), direction(rng, axes))


def grid_near(rng, image):
    """As PyRadiomics lays it, or at any angle. It often reaches past the image."""
    axes = len(image.shape)
    new = spacing(rng, axes)
    first = (rng.integers(-2, np.ceil(image.shape * image.spacing / new)) + 0.5) * new / image.spacing - 0.5
    turned = image.direction if rng.integers(4) else direction(rng, axes)
    return Volume(np.zeros(rng.integers(1, 20, axes)), new, image.position(first), turned)


def by_itk(image, grid, interpolator):
    return sitk.GetArrayFromImage(sitk.Resample(image.to_itk(), grid.to_itk(), sitk.Transform(), interpolator))


@many
@cases
def test_the_spline(seed, axes, dtype):
    rng = np.random.default_rng(seed)
    image = scan(rng, axes, dtype, [1, 3, 4, 7, 18, 19, 33, 40])
    grid = grid_near(rng, image)
    np.testing.assert_array_equal(cubic_spline(image, grid).array, by_itk(image, grid, sitk.sitkBSpline), strict=True)


@given(st.integers(0, 10**6), st.sampled_from([(150, 170), (3, 130, 140), (140, 9, 130)]))
def test_the_spline_of_z_scores_which_leaves_out_distant_voxels(seed, shape):
    rng = np.random.default_rng(seed)
    axes = len(shape)
    image = Volume(rng.integers(0, 999, shape, np.int16), spacing(rng, axes), np.zeros(axes), direction(rng, axes))
    grid, scores = grid_near(rng, image), partial(Normaliser.of(image).scores, settings=Settings())
    expected = by_itk(Volume.from_itk(sitk.Normalize(image.to_itk())), grid, sitk.sitkBSpline)
    np.testing.assert_array_equal(cubic_spline(image, grid, scores).array, expected, strict=True)


@many
@cases
def test_the_nearest_neighbour(seed, axes, dtype):
    rng = np.random.default_rng(seed)
    image = scan(rng, axes, dtype, range(1, 20))
    region, grid = image.holding(rng.random(image.shape) < 0.5), grid_near(rng, image)
    np.testing.assert_array_equal(nearest_neighbour(region, grid).array, by_itk(region, grid, sitk.sitkNearestNeighbor))


@many
@cases
def test_the_laplacian_of_gaussian(seed, axes, dtype):
    rng = np.random.default_rng(seed)
    image, sigma = scan(rng, axes, dtype, [4, 5, 6, 11, 32, 37]), rng.choice([1, 2.0, 5, rng.uniform(0.3, 8)])
    starts = rng.integers(image.shape)
    box = tuple(map(slice, starts, rng.integers(starts, image.shape) + 1))
    expected = sitk.GetArrayFromImage(sitk.LaplacianRecursiveGaussian(image.to_itk(), float(sigma), True))[box]
    np.testing.assert_array_equal(laplacian(image.array, image.spacing, box, sigma), expected, strict=True)


def test_the_laplacian_of_a_scan_that_is_filtered_in_parts():
    image, box = scan(np.random.default_rng(0), 3, np.int16, [103]), (slice(5, 40), slice(0, 103), slice(90, 103))
    expected = sitk.GetArrayFromImage(sitk.LaplacianRecursiveGaussian(image.to_itk(), 2.0, True))[box]
    np.testing.assert_array_equal(laplacian(image.array, image.spacing, box, 2.0), expected)


@pytest.mark.parametrize("shape", [(2, 6, 7), (5, 2, 2)])
def test_an_axis_of_two_voxels_is_mirrored_too(shape):
    """Past the second voxel, ITK reads outside its line."""
    image = Volume(np.random.default_rng(0).normal(size=shape), np.ones(3), np.zeros(3), np.eye(3))
    grid = Volume(np.zeros(np.multiply(shape, 2)), np.full(3, 0.5), np.full(3, -0.25), np.eye(3))
    expected = ndimage.map_coordinates(image.array, np.indices(grid.shape) / 2 - 0.25, mode="mirror")
    np.testing.assert_allclose(cubic_spline(image, grid).array, expected, atol=1e-12)
