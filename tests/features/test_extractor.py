import pickle

import numpy as np
import pytest
import SimpleITK as sitk
from oracle import differences, pyradiomics
from radiomics.featureextractor import RadiomicsFeatureExtractor
from synthetic import itk, lesion

from radloom import FeatureExtractor, imageoperations


@pytest.fixture
def case():
    return tuple(map(itk, lesion(0)))


def test_a_pyradiomics_script_runs_with_one_changed_import(case):
    def script(Extractor):
        extractor = Extractor(binWidth=10, additionalInfo=False)
        default = extractor.execute(*case)
        extractor.disableAllFeatures()
        extractor.enableFeatureClassByName("glrlm")
        extractor.enableFeaturesByName(firstorder=["StandardDeviation", "Mean"], glcm=["Homogeneity1", "Id"])
        extractor.enableImageTypeByName("LoG", customArgs={"sigma": [2]})
        extractor.settings["binWidth"] = 5
        return default, extractor.execute(*case, label=2)

    results = script(FeatureExtractor)
    assert len(results[0]) == 107
    for found, expected in zip(results, script(RadiomicsFeatureExtractor), strict=True):
        assert list(found) == list(expected)
        assert differences(found, expected) == {}


@pytest.mark.parametrize("ending", ["nii", "nii.gz", "nrrd", "mha", "mhd", "png"])
def test_file_formats(ending, tmp_path):
    arrays = [array[6].astype(np.uint16) if ending == "png" else array for array in lesion(0)]
    images = [itk(array, (1.0,) * array.ndim) for array in arrays]
    paths = [tmp_path / f"{name} é.{ending}" for name in ("image", "mask")]
    for image, path in zip(images, paths, strict=True):
        sitk.WriteImage(image, path)
    extractor = FeatureExtractor(additionalInfo=False)
    assert extractor.execute(*paths) == extractor.execute(*images)


def test_correct_mask_and_label_channel(case):
    image, mask = case
    layers = sitk.Compose(mask * 0, mask)[2:-1, 1:, :]
    params = {"setting": {"correctMask": True, "label_channel": 1}}
    assert differences(FeatureExtractor(params).execute(image, layers), pyradiomics(params, image, layers)) == {}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"setting": {"binwidth": 5}}, "setting.binwidth: unknown key. Did you mean 'binWidth'"),
        ({"setting": {"binWidth": 0}}, "setting.binWidth: .*greater than 0"),
        ({"setting": {"lbp2DMethod": "odd"}}, "lbp2DMethod"),
        ({"imageType": {"LBP3D": {}}}, "LBP3D: .*extract.engine: pyradiomics"),
        ({"imageType": {"Log": {}}}, "Did you mean 'LoG'"),
        ({"featureClass": {"glcm": ["contrast"]}}, "Did you mean 'Contrast'"),
        ({"voxelSetting": {"kernelradius": 1}}, "Did you mean 'kernelRadius'"),
    ],
)
def test_faulty_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        FeatureExtractor(params)


def test_misspelt_keyword():
    with pytest.raises(ValueError, match="Did you mean 'normalize'"):
        FeatureExtractor(normalise=True)


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({"label": 7}, None, "holds only 1, 2"),
        ({"minimumROISize": 10**6}, None, "minimumROISize"),
        ({"resegmentRange": [9000]}, None, "leaves 0 voxels"),
        ({"binWidth": 1e-5}, None, "Use wider bins"),
        ({"distances": list(range(1, 20))}, lambda *arrays: lesion(0, (30, 30, 30)), "the limit is 5,000"),
        ({"resampledPixelSpacing": [1, 1]}, None, "Give 3"),
        ({}, lambda scan, labels: (scan, labels[1:]), "correctMask"),
        ({}, lambda scan, labels: (scan, labels * 0.5), "fractions"),
        ({}, lambda scan, labels: (np.where(scan > 330, np.nan, scan), labels), "NaN"),
    ],
)
def test_faulty_input(settings, change, message):
    arrays = change(*lesion(0)) if change else lesion(0)
    with pytest.raises(ValueError, match=message):
        FeatureExtractor(**settings).execute(*map(itk, arrays))


@pytest.mark.parametrize(
    "direction", [(1, 0, 0, 0, -1, 0, 0, 0, 1), (1, 0, 0, 0, 1, 0, 0, 0, -1), (0, 1, 0, 1, 0, 0, 0, 0, 1)]
)
def test_no_tolerance_lets_a_flipped_or_swapped_mask_through(case, direction):
    image, mask = case
    mask.SetDirection(direction)
    with pytest.raises(ValueError, match="axes differ"):
        FeatureExtractor(geometryTolerance=1e4).execute(image, mask)
    with pytest.raises(ValueError, match="axes differ"):
        imageoperations.checkMask(image, mask, geometryTolerance=1e4)


def test_a_flipped_mask_is_corrected_despite_the_tolerance(case):
    image, mask = case
    extractor = FeatureExtractor(geometryTolerance=1e4, correctMask=True, additionalInfo=False)
    assert extractor.execute(image, sitk.Flip(mask, [False, True, False])) == extractor.execute(image, mask)


def test_an_extractor_can_be_sent_to_another_process(case):
    extractor = FeatureExtractor(binWidth=10)
    expected = extractor.execute(*case)
    assert pickle.loads(pickle.dumps(extractor)).execute(*case) == expected


def test_bare_arrays_are_refused():
    with pytest.raises(ValueError, match="no voxel size"):
        FeatureExtractor().execute(*lesion(0))
