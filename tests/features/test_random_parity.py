"""Equality with PyRadiomics on seeded random images, masks and settings, and the errors in which radloom differs."""

import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oracle import assert_equal_to_pyradiomics, differences, pyradiomics
from radiomics import cShape
from scipy.ndimage import gaussian_filter
from synthetic import itk, lesion

from radloom import FeatureExtractor
from radloom.features import shape
from radloom.features.names import FEATURES
from radloom.features.settings import Settings
from radloom.features.wavelet import wavelet
from radloom.volume import Volume, whole


def random_case(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    dimensions = pick(3, 3, 2)
    size = tuple(rng.integers(10, 19 if dimensions == 3 else 45, dimensions))
    texture = gaussian_filter(rng.normal(size=size), pick(0, 0.7, 1.5))
    dtype = pick(np.int16, np.uint16, np.uint8, np.int32, np.float32, np.float64)
    scan = (texture - texture.min()) / np.ptp(texture) * 250 - (100 if np.dtype(dtype).kind != "u" else 0)
    blobs = gaussian_filter(rng.normal(size=size), pick(0, 1, 2.5))
    mask = (blobs > np.quantile(blobs, pick(0.2, 0.5, 0.75))).astype(np.uint8)
    if pick(True, False):  # else it touches the border, where wavelets wrap
        mask, scan = np.pad(mask, 3), np.pad(scan, 3, "reflect")

    setting = pick({}, {"binWidth": 10}, {"binWidth": 7.3}, {"binCount": 16}, {"binCount": 50})
    optional = [
        {"normalize": True, "normalizeScale": 100, **pick({}, {"removeOutliers": 2})},
        {
            "resampledPixelSpacing": [pick(0, 0.8, 1, 1.3) for _ in size],
            "interpolator": pick("sitkBSpline", "sitkLinear", "sitkNearestNeighbor"),
        },
        {"resegmentRange": [2, -1.5], "resegmentMode": "sigma", "resegmentShape": pick(True, False)},
        pick({"resegmentRange": [-50]}, {"resegmentRange": [-3.0, 0.9], "resegmentMode": "relative"}),
        {"preCrop": True, "padDistance": pick(0, 2, 7)},
        {"voxelArrayShift": 300},
        {"distances": pick([2], [1, 2], [1, 3])},
        {"weightingNorm": pick("euclidean", "manhattan", "infinity", "no_weighting")},
        {"symmetricalGLCM": False},
        {"gldm_a": 2},
        {"force2D": dimensions == 3, "force2Ddimension": pick(0, 1, 2)},
    ]
    for option in optional:
        setting |= option if rng.random() < 0.25 else {}
    filters = pick(
        {},
        {"Wavelet": {}},
        {
            "Wavelet": {
                "wavelet": pick("haar", "db3", "bior2.2"),
                "level": pick(1, 2),
                "start_level": pick(0, 1),
                "binCount": 20,
            }
        },
        {"LoG": {"sigma": [1, 1.5], "binCount": 12}},
    )
    families = [name for name in FEATURES if name != "shape2D" or dimensions == 2]
    params = {"setting": setting, "imageType": {"Original": {}, **filters}, "featureClass": dict.fromkeys(families)}
    spacing = tuple(rng.uniform(0.7, 1.6, dimensions))
    return params, itk(scan.astype(dtype), spacing), itk(mask, spacing)


@pytest.mark.parametrize("seed", range(120))
def test_random_images_masks_and_settings(seed):
    assert_equal_to_pyradiomics(*random_case(seed))


@pytest.mark.parametrize("seed", range(1000, 1060))
def test_the_other_image_types(seed):
    params, image, mask = random_case(seed)
    rng = np.random.default_rng(seed)
    lbp = {"lbp2DRadius": int(rng.integers(1, 3)), "lbp2DSamples": int(rng.choice([4, 6])), "binCount": 9}
    params["imageType"] = {name: {} for name in ("Square", "SquareRoot", "Logarithm", "Exponential")} | {
        "Gradient": {"gradientUseSpacing": bool(seed % 2)},
        "LBP2D": lbp | {"lbp2DMethod": ["default", "ror", "uniform"][seed % 3]},
    }
    assert_equal_to_pyradiomics(params, image, mask)


@np.errstate(invalid="ignore")  # a single voxel has no elongation; the engine refuses it earlier
def test_every_cube_pattern():
    spacing = np.array([2.3, 0.7, 1.1])
    for pattern in range(1, 256):
        inside = np.array([pattern >> corner & 1 for corner in range(8)], bool).reshape(2, 2, 2)
        area, volume, diameters = cShape.calculate_coefficients(np.pad(inside, 1), spacing)
        found = shape.features_3d(inside, spacing)
        np.testing.assert_allclose(found[[2, 0, 8, 9, 10, 11]], [area, volume, *diameters], rtol=1e-12)


@given(arrays(bool, st.tuples(*[st.integers(1, 7)] * 3)).filter(lambda inside: inside.sum() > 1))
def test_shape_of_any_mask(inside):
    spacing = np.array([2.3, 0.7, 1.1])
    area, volume, diameters = cShape.calculate_coefficients(np.pad(inside, 1), spacing)
    np.testing.assert_allclose(shape.features_3d(inside, spacing)[[2, 0, 8, 9, 10, 11]], [area, volume, *diameters])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["coif1", "haar", "db5"])
def test_wavelets_agree_with_pywavelets_to_the_bit(name, dtype):
    array = np.random.default_rng(0).normal(size=(2, 8, 14)).astype(dtype)
    bands = dict(wavelet(Volume.from_itk(itk(array)), whole(array), Settings(wavelet=name)))
    for letters, expected in pywt.swtn(array, name, 1, axes=(2, 1, 0))[0].items():
        np.testing.assert_array_equal(bands["wavelet-" + letters.replace("a", "L").replace("d", "H")], expected)


@pytest.mark.parametrize("setting", [{}, {"binCount": 8}])
def test_flat_region(setting):
    scan, labels = lesion(0)
    assert_equal_to_pyradiomics({"setting": setting}, itk(np.where(labels, 40, scan).astype(np.int16)), itk(labels), 2)


@pytest.mark.parametrize("seed", range(8))
def test_a_small_region_in_a_large_normalised_image(seed):
    """Here only a part of the image is resampled and filtered. Some regions lie at its far, oblique edge."""
    rng = np.random.default_rng(seed)
    scan, mask = rng.integers(0, 900, (9, 95, 110), np.int16), np.zeros((9, 95, 110), np.uint8)
    y, x = rng.choice([0, 45, 85]), rng.choice([50, 98])
    mask[3 + seed % 3 :, y : y + 10, x : x + 12] = 1
    images = [itk(array, (0.9, 0.9, 3.0)) for array in (scan, mask)]
    direction = np.linalg.qr(rng.normal(size=(3, 3)))[0].ravel()
    for image in images:
        image.SetDirection(direction)
    setting = {"normalize": True, "normalizeScale": 100, "resampledPixelSpacing": [1.5, 1.5, 2 + seed % 2 / 2]}
    types = {"Original": {}, "LoG": {"sigma": [2]}}
    assert_equal_to_pyradiomics({"setting": setting, "imageType": types}, *images)


@pytest.mark.parametrize(("shape", "distances"), [((70, 70), [1, 15, 30]), ((20, 30, 30), [12])])
def test_long_distances(shape, distances):
    scan, labels = lesion(0, shape)
    assert_equal_to_pyradiomics({"setting": {"distances": distances}}, itk(scan), itk(labels), 2)


def test_isolated_voxels():
    scan, _ = lesion(0)
    mask = np.zeros(scan.shape, np.uint8)
    mask[1::3, 2::4, 1::5] = 1
    assert_equal_to_pyradiomics({"setting": {"binWidth": 5}}, itk(scan), itk(mask))


def test_rare_neighbouring_levels_in_a_large_region():
    """Here the epsilon in PyRadiomics' MCC is no longer negligible."""
    scan = np.random.default_rng(0).integers(0, 100, (70, 70, 70)).astype(np.int16)
    scan[30, 30:32, 30:32] = 900
    mask = np.pad(np.ones((68, 68, 68), np.uint8), 1)
    assert_equal_to_pyradiomics({"featureClass": {"glcm": []}}, itk(scan), itk(mask))


class TestFaultsOfPyRadiomics:
    def test_bright_uint8_image_equals_its_int16_copy(self):
        scan, labels = lesion(0)
        scan = (scan // 2 + 60).clip(0, 255)
        expected = pyradiomics({}, itk(scan), itk(labels))
        assert differences(FeatureExtractor({}).execute(itk(scan.astype(np.uint8)), itk(labels)), expected) == {}

    def test_force2d_leaves_a_2d_image_2d(self):
        image, mask = (itk(array[6]) for array in lesion(0))
        assert differences(FeatureExtractor({}, force2D=True).execute(image, mask), pyradiomics({}, image, mask)) == {}

    @pytest.mark.parametrize("axis", [0, 1, 2])
    def test_shape2d_of_one_slice_along_any_axis(self, axis):
        image, mask = (array[6] for array in lesion(0))
        params = {"featureClass": {"shape2D": []}, "setting": {"force2D": True, "force2Ddimension": axis}}
        found = FeatureExtractor(params).execute(*(itk(np.expand_dims(a, axis), (1.5,) * 3) for a in (image, mask)))
        assert differences(found, pyradiomics(params, itk(image, (1.5,) * 2), itk(mask, (1.5,) * 2))) == {}

    def test_log_too_wide_for_the_image_keeps_its_columns(self):
        with pytest.warns(UserWarning, match="too small"):
            found = FeatureExtractor({"imageType": {"LoG": {"sigma": [90]}}}).execute(*map(itk, lesion(0)))
        assert np.isnan([value for name, value in found.items() if name.startswith("log")]).sum() == 93

    def test_a_direction_with_independent_levels_counts_as_zero(self):
        row = np.array([[0, 0, 0, 0, 0, 30, 30, 0, 30, 0]], np.int16)  # symmetric counts [[8, 4], [4, 2]]
        found = FeatureExtractor(minimumROIDimensions=1).execute(itk(row), itk(np.ones(row.shape, np.uint8)))
        assert [found["original_glcm_Imc2"], found["original_glcm_MCC"]] == pytest.approx([0, 0], abs=1e-7)
