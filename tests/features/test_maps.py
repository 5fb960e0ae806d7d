"""Voxel maps against PyRadiomics' with `voxelBatch: 1`, on real and on seeded random cases."""

import copy
import subprocess
import sys
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
import radiomics.featureextractor
import radiomics.glcm
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import gaussian_filter
from synthetic import itk, lesion

import radloom
from radloom import FeatureExtractor, InputError

radiomics.setVerbosity(60)
TEXTURES = {name: [] for name in ("glcm", "gldm", "glrlm", "glszm", "ngtdm")}


def pyradiomics_maps(params, image, mask):
    extractor = radiomics.featureextractor.RadiomicsFeatureExtractor(copy.deepcopy(params), additionalInfo=False)
    extractor.settings.update(voxelBatch=1, binWidth=float(extractor.settings.get("binWidth", 25)))
    with warnings.catch_warnings(action="ignore"):
        return extractor.execute(image, mask, voxelBased=True)


def without_listed_faults(name, maps):
    """PyRadiomics' map as an array, with radloom's value where its own maps show a fault of docs/pyradiomics.md."""
    prefix, family, feature = name.rsplit("_", 2)
    values = sitk.GetArrayFromImage(maps[name])
    witness = {"MCC": "Contrast", "RunEntropy": "RunPercentage", "RunVariance": "RunPercentage"}.get(feature)
    if f"{prefix}_{family}_{witness}" in maps:  # no direction counts in these windows
        values[np.isnan(sitk.GetArrayFromImage(maps[f"{prefix}_{family}_{witness}"]))] = np.nan
    if feature == "Busyness":  # a quotient by rounding noise
        values[values > 1e12] = 0
    return values


def maps_of(params, image, mask, **options):
    return FeatureExtractor(params, additionalInfo=False).execute(image, mask, voxelBased=True, **options)


def assert_same_maps(found, expected):
    assert list(found) == list(expected)
    missed = {}
    for name, image in expected.items():
        for method in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection", "GetPixelID"):
            assert getattr(found[name], method)() == pytest.approx(getattr(image, method)())
        ours, theirs = sitk.GetArrayFromImage(found[name]), without_listed_faults(name, expected)
        # Imc2 and MCC are means of roots, so a direction's rounding noise of 1e-14 around 0 shows as 1e-7.
        floor = 1e-7 if name.endswith(("Imc2", "MCC")) else 1e-9
        wrong = ~np.isclose(ours, theirs, rtol=1e-6, atol=floor, equal_nan=True)
        if wrong.any():
            missed[name] = int(wrong.sum()), ours[wrong][0], theirs[wrong][0]
    assert not missed, missed


def random_case(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    dimensions = pick(3, 3, 2)
    size = tuple(rng.integers(6, 9 if dimensions == 3 else 16, dimensions))
    texture = gaussian_filter(rng.normal(size=size), pick(0, 0.7, 1.5))
    scan = (texture - texture.min()) / np.ptp(texture) * 250 - 100
    blobs = gaussian_filter(rng.normal(size=size), pick(0.7, 1.5))
    mask = (blobs >= np.sort(blobs, axis=None)[-40]).astype(np.uint8)

    setting = pick({}, {"binWidth": 60}, {"binWidth": 7.3}, {"binCount": 5}, {"binCount": 20})
    optional = [
        {"normalize": True, "normalizeScale": 100},
        {"resampledPixelSpacing": [pick(0, 1, 1.3) for _ in size], "padDistance": pick(1, 5)},
        {"resegmentRange": [1.5, -1.5], "resegmentMode": "sigma"},
        {"preCrop": True, "padDistance": pick(1, 3)},
        {"voxelArrayShift": 300},
        {"distances": pick([2], [1, 2], [1, 3])},
        {"weightingNorm": pick("euclidean", "manhattan", "infinity", "no_weighting")},
        {"symmetricalGLCM": False},
        {"gldm_a": 2},
        {"force2D": dimensions == 3, "force2Ddimension": pick(0, 1, 2)},
    ]
    for option in optional:
        setting |= option if rng.random() < 0.25 else {}
    params = {
        "setting": setting,
        "imageType": pick({"Original": {}}, {"Original": {}}, {"LoG": {"sigma": [1], "binCount": 9}}, {"Square": {}}),
        "featureClass": TEXTURES | ({"firstorder": [], "shape": []} if dimensions == 3 else {}),
        "voxelSetting": {
            "kernelRadius": pick(1, 1, 2, 3),
            "maskedKernel": pick(True, True, False),
            "initValue": pick(0.0, np.nan, -1.0),
        },
    }
    spacing = tuple(rng.uniform(0.7, 1.2, dimensions))
    return params, itk(scan.astype(pick(np.int16, np.float32, np.float64)), spacing), itk(mask, spacing)


@pytest.mark.parametrize("seed", range(24))
def test_random_images_masks_and_settings(seed):
    case = random_case(seed)
    assert_same_maps(maps_of(*case), pyradiomics_maps(*case))


@pytest.mark.parametrize(("case", "radius"), [("brain2", 1), ("breast1", 2)])
def test_real_cases(data, case, radius):
    files = [str(data / "reference" / "pyradiomics" / f"{case}_{kind}.nrrd") for kind in ("image", "label")]
    params = {"voxelSetting": {"kernelRadius": radius}}
    found = maps_of(params, *files)
    assert len(found) == 93
    assert_same_maps(found, pyradiomics_maps(params, *files))


@pytest.fixture
def small():
    scan, labels = lesion(0, (7, 10, 9))
    return itk(scan), itk((labels == 1).astype(np.uint8))


def test_every_image_type_and_chosen_features(small):
    types = ("Wavelet", "SquareRoot", "Logarithm", "Exponential", "Gradient", "LBP2D", "Original")
    params = {
        "imageType": {name: {"binCount": 6} for name in types},
        "featureClass": {"ngtdm": ["Strength", "Contrast"], "firstorder": ["StandardDeviation", "Entropy"]},
        "voxelSetting": {"maskedKernel": False},
    }
    assert_same_maps(maps_of(params, *small), pyradiomics_maps(params, *small))


def test_distances_that_leave_the_window(small):
    params = {"setting": {"distances": [3]}, "featureClass": TEXTURES}
    assert_same_maps(maps_of(params, *small), pyradiomics_maps(params, *small))


def test_a_feature_class_maps_the_whole_image(small):
    settings = {"voxelBased": True, "maskedKernel": False, "voxelBatch": 1, "kernelRadius": np.int64(2)}
    found = radloom.glcm.RadiomicsGLCM(*small, **settings).execute()
    expected = radiomics.glcm.RadiomicsGLCM(*small, **settings | {"kernelRadius": 2}).execute()
    assert_same_maps(*({f"x_glcm_{name}": image for name, image in maps.items()} for maps in (found, expected)))


def test_diagnostics_come_first(small):
    found = FeatureExtractor(kernelRadius=2).execute(*small, voxelBased=True)
    expected = radiomics.featureextractor.RadiomicsFeatureExtractor(kernelRadius=2).execute(*small, voxelBased=True)
    assert list(found) == list(expected)


@given(arrays(np.int16, st.tuples(*[st.integers(2, 4)] * 3), elements=st.integers(0, 200), fill=st.nothing()))
def test_a_window_that_holds_the_region_gives_its_features(scan):
    images = itk(scan), itk(np.ones(scan.shape, np.uint8))
    extractor = FeatureExtractor(kernelRadius=3, additionalInfo=False)
    features = extractor.execute(*images)
    for name, image in extractor.execute(*images, voxelBased=True).items():
        np.testing.assert_allclose(sitk.GetArrayViewFromImage(image), features[name], 1e-9, 1e-7, err_msg=name)


def test_the_number_of_cores_changes_no_value():
    scan, labels = lesion(1, (20, 24, 24))
    params = {"voxelSetting": {"kernelRadius": 3}}  # several tasks
    one, three = (maps_of(params, itk(scan), itk((labels > 0).astype(np.uint8)), jobs=jobs) for jobs in (1, 3))
    assert all(sitk.Hash(one[name]) == sitk.Hash(three[name]) for name in one)


def test_memory_does_not_grow_with_levels_times_voxels(small):
    maps_of({}, *small)  # compiles
    scan = np.random.default_rng(0).integers(0, 4000, (16, 24, 24)).astype(np.int16)
    peaks = []
    for width in (500, 1):
        tracemalloc.start()
        maps_of({"setting": {"binWidth": width}}, itk(scan), itk(np.ones(scan.shape, np.uint8)), jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 4e6  # a byte for each level and voxel would be 33 MB


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernelRadius": 10**9}, "the limit is 100,000"),
        ({"kernelRadius": 6, "binWidth": 1}, "the limit for MCC is 1,024"),
        ({"kernelRadius": 0}, "kernelRadius"),
    ],
)
def test_refusals(settings, message):
    scan = np.random.default_rng(0).integers(0, 2000, (30, 30, 30)).astype(np.int16)
    with pytest.raises(InputError, match=message):
        FeatureExtractor(**settings).execute(itk(scan), itk(np.ones(scan.shape, np.uint8)), voxelBased=True)


def test_maps_that_would_not_fit_in_memory_are_refused():
    mask = np.zeros((140, 140, 140), np.uint8)
    mask[0, 0, 0] = mask[-1, -1, -1] = 1
    with pytest.raises(InputError, match=r"744 maps of 2,744,000 voxels .* radloom maps"):
        maps_of({"imageType": {"Wavelet": {}}}, itk(mask), itk(mask))


def test_the_script_of_the_manual(small):
    sitk.WriteImage(small[0], "image.nii.gz")
    sitk.WriteImage(small[1], "mask.nii.gz")
    manual = (Path(__file__).parents[2] / "docs" / "maps.md").read_text("utf-8")
    exec(manual.split("```python")[1].split("```")[0], {})
    assert sitk.GetArrayFromImage(sitk.ReadImage("entropy.nrrd")).max() > 1


def test_a_region_needs_no_code_of_maps():
    script = "import sys, radloom; radloom.FeatureExtractor(); sys.exit('radloom.features.maps' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


class TestFaultsOfPyRadiomics:
    def test_first_order_of_a_2d_image_equals_that_of_one_slice(self):
        scan, labels = (array[3] for array in lesion(0, (7, 10, 9)))
        params = {"featureClass": {"firstorder": []}}
        found = maps_of(params, itk(scan, (1, 1)), itk(labels, (1, 1)))
        expected = pyradiomics_maps(params, itk(scan[None], (1, 1, 1)), itk(labels[None], (1, 1, 1)))
        assert_same_maps(found, {name: image[:, :, 0] for name, image in expected.items()})

    def test_the_batch_changes_nothing(self, small):
        params = {"featureClass": {"glcm": []}}
        found = maps_of(params | {"voxelSetting": {"voxelBatch": 1000}}, *small)
        assert_same_maps(found, pyradiomics_maps(params, *small))

    def test_correlation_is_one_where_one_side_of_the_pairs_is_constant(self):
        row = np.array([[160] * 6 + [0]], np.int16)
        params = {"setting": {"symmetricalGLCM": False, "minimumROIDimensions": 1}, "voxelSetting": {"kernelRadius": 6}}
        found = maps_of(params, itk(row), itk(np.ones(row.shape, np.uint8)))["original_glcm_Correlation"]
        assert (sitk.GetArrayFromImage(found) == 1).all()
