"""Each script here runs on PyRadiomics and on radloom, and the two must give the same."""

import json
import logging
import pickle
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import radiomics
import radiomics.featureextractor
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oracle import differences, pyradiomics
from scipy.spatial.transform import Rotation
from synthetic import itk, lesion, write_cohort
from test_random_parity import random_case

import radloom
from radloom.features.names import FEATURES

FEW = {"firstorder": ["Mean", "Entropy"], "glcm": ["Contrast"]}
RESAMPLED = {"resampledPixelSpacing": [1.2, 1.2, 2], "interpolator": sitk.sitkBSpline}
RESEGMENTED = {"resegmentRange": [-1, 1], "resegmentMode": "sigma"}


@pytest.fixture
def case():
    return tuple(map(itk, lesion(0)))


@pytest.fixture(autouse=True)
def _restore_global_state():
    """PyRadiomics leaves its tolerance in ITK."""
    yield
    sitk.ProcessObject.SetGlobalDefaultCoordinateTolerance(1e-6)
    sitk.ProcessObject.SetGlobalDefaultDirectionTolerance(1e-6)
    radloom.logger.setLevel(logging.NOTSET)
    radloom.setVerbosity(logging.WARNING)


def assert_same(found, expected, place=""):
    """The same types, order and values, however they are nested."""
    assert type(found) is type(expected), place
    if isinstance(expected, sitk.Image):
        parts = sitk.GetArrayFromImage, sitk.Image.GetSpacing, sitk.Image.GetOrigin, sitk.Image.GetDirection
        assert_same([part(found) for part in parts], [part(expected) for part in parts], place)
    elif isinstance(expected, dict):
        assert list(found) == list(expected), place
        for key in expected.keys() - {"diagnostics_Versions_PyRadiomics"}:
            assert_same(found[key], expected[key], key)
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, place)
    elif isinstance(expected, np.ndarray) and expected.ndim:
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9, err_msg=place, strict=True)
    elif isinstance(expected, np.ndarray | float):
        assert np.ndim(found) == 0, place
        assert differences({place: found}, {place: expected}) == {}
    else:
        assert found == expected, place


def on_both(script):
    found = script(radloom)
    assert_same(found, script(radiomics))
    return found


def extractor_of(package, *params, **settings):
    return package.featureextractor.RadiomicsFeatureExtractor(*params, **settings)


def diagnostics_count(result):
    return sum(key.startswith("diagnostics_") for key in result)


class TestDiagnostics:
    @pytest.mark.parametrize(
        ("settings", "count"),
        [
            ({}, 22),
            ({"additionalInfo": False}, 0),
            ({"additionalInfo": None}, 0),
            (RESAMPLED, 37),
            ({"resampledPixelSpacing": [0, 0, 0], "padDistance": 1}, 37),
            (RESEGMENTED, 32),
            (RESEGMENTED | {"preCrop": True, "padDistance": 1, "normalize": True}, 32),
            (RESEGMENTED | RESAMPLED | {"normalize": True, "correctMask": True}, 47),
        ],
    )
    def test_entries(self, case, settings, count):
        assert diagnostics_count(on_both(lambda package: extractor_of(package, **settings).execute(*case, 2))) == count

    @pytest.mark.parametrize(
        ("settings", "count"),
        [
            ({"correctMask": True}, 32),
            ({"correctMask": True, "preCrop": True}, 22),
            ({"correctMask": True} | RESEGMENTED, 42),
            ({"geometryTolerance": 3.0, "preCrop": True, "padDistance": 1} | RESEGMENTED, 32),
            ({"geometryTolerance": 3.0, "resampledPixelSpacing": [0, 0, 0]}, 37),
            (RESAMPLED, 37),
        ],
    )
    def test_a_shifted_mask_on_an_oblique_grid(self, case, settings, count):
        image, mask = case
        for each in case:
            each.SetDirection(Rotation.from_rotvec([0.3, -0.2, 0.5]).as_matrix().ravel())
        mask.SetOrigin(np.add(mask.GetOrigin(), (1.1, -0.8, 0.3)))
        result = on_both(lambda package: extractor_of(package, {"featureClass": FEW}, **settings).execute(image, mask))
        assert diagnostics_count(result) == count

    @pytest.mark.parametrize("seed", range(30))
    def test_random_images_masks_and_settings(self, seed):
        params, image, mask = random_case(seed)
        params["setting"].setdefault("binWidth", 25)
        params["setting"]["binWidth"] *= 1.0  # a whole number overflows in PyRadiomics
        params["imageType"] = {"Original": {}}
        on_both(lambda package: extractor_of(package, params).execute(image, mask))

    @pytest.mark.parametrize("dtype", [np.int16, np.float32])
    @pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "mha", "tif"])
    def test_files_with_a_floating_point_mask(self, ending, dtype):
        scan, labels = (array[6] if ending == "tif" else array for array in lesion(0))
        paths = f"image.{ending}", f"mask.{ending}"
        sitk.WriteImage(itk(scan.astype(dtype)), paths[0])
        sitk.WriteImage(itk(labels.astype(np.float32)), paths[1])
        on_both(lambda package: extractor_of(package).execute(*paths))

    def test_a_layer_of_a_mask(self, case):
        image, mask = case
        layers = sitk.Compose(mask * 0, mask)
        on_both(lambda package: extractor_of(package).execute(image, layers, label=2, label_channel=1))

    def test_without_any_feature(self, case):
        def script(package):
            extractor = extractor_of(package)
            extractor.disableAllFeatures()
            return extractor.execute(*case)

        assert len(on_both(script)) == 22

    def test_the_version_names_what_ran(self, case):
        result = radloom.FeatureExtractor().execute(*case)
        assert result["diagnostics_Versions_PyRadiomics"] == f"radloom {radloom.__version__}"


class TestExtractor:
    def test_its_attributes_and_all_image_types(self, case):
        def script(package):
            extractor = extractor_of(package, sigma=np.arange(2.0, 0.0, -1), binCount=np.int64(8))
            extractor.enableAllImageTypes()
            extractor.disableAllFeatures()
            extractor.enableFeaturesByName(**FEW)
            extractor.enableFeatureClassByName("texture")
            extractor.enableImageTypeByName("Laplacian")
            state = extractor.settings, extractor.enabledImagetypes, extractor.enabledFeatures
            return state, extractor.featureClassNames, package.getImageTypes(), extractor.execute(*case)

        on_both(script)

    @pytest.mark.parametrize("dimensions", [2, 3])
    def test_the_types_of_all_shape_features(self, dimensions):
        family = "shape" if dimensions == 3 else "shape2D"
        images = [itk(array if dimensions == 3 else array[6]) for array in lesion(0)]
        params = {"featureClass": {family: list(FEATURES[family])}}
        on_both(lambda package: extractor_of(package, params).execute(*images))

    @pytest.mark.parametrize(
        "settings",
        [{}, {"normalize": True} | RESAMPLED, {"resampledPixelSpacing": [2, 2, 2]}, {"preCrop": True, "label": 2}],
    )
    def test_its_steps_one_by_one(self, case, settings):
        for image, name in zip(case, ("image.nrrd", "mask.nrrd"), strict=True):
            sitk.WriteImage(image, name)

        def script(package):
            extractor = extractor_of(package, **settings)
            image, mask = extractor.loadImage("image.nrrd", "mask.nrrd", **settings)
            bounds, _ = package.imageoperations.checkMask(image, mask, **settings)
            shape = extractor.computeShape(image, mask, bounds, **settings)
            return image, mask, shape, extractor.computeFeatures(image, mask, "mine", **settings)

        on_both(script)


class TestFeatureClasses:
    @pytest.mark.parametrize("family", FEATURES)
    @pytest.mark.parametrize("seed", range(4))
    def test_on_uncropped_images(self, family, seed):
        rng = np.random.default_rng(seed)
        scan, labels = lesion(seed)
        labels[rng.random(labels.shape) < 0.2] = 0  # holes open the mesh
        if family == "shape2D":
            scan, labels = scan[6], labels[6]
        elif seed == 3:
            labels[np.arange(len(labels)) != 6] = 0
        settings = [{}, {"label": 2, "binCount": 9, "distances": [2]}, {"weightingNorm": "euclidean"} | RESAMPLED, {}]

        def script(package):
            feature_class = package.getFeatureClasses()[family]
            assert feature_class is getattr(getattr(package, family), feature_class.__name__)
            features = feature_class(itk(scan), sitk.GetImageFromArray(labels), **settings[seed])
            everything = dict(features.execute())
            features.disableAllFeatures()
            for name in reversed(feature_class.getFeatureNames()):
                features.enableFeatureByName(name)
            features.execute()
            by_method = {name: getattr(features, f"get{name}FeatureValue")() for name in everything}
            by_method = {name: (np.shape(value), float(np.squeeze(value))) for name, value in by_method.items()}
            return feature_class.getFeatureNames(), everything, features.featureValues, by_method

        on_both(script)

    def test_first_order_of_one_voxel(self):
        scan, _ = lesion(0)
        mask = np.zeros(scan.shape, np.uint8)
        mask[3, 4, 5] = 1
        on_both(lambda package: package.firstorder.RadiomicsFirstOrder(itk(scan), itk(mask)).execute())

    def test_bad_input(self, case):
        image, mask = case
        with pytest.raises(LookupError, match="Did you mean 'Contrast'"):
            radloom.glcm.RadiomicsGLCM(image, mask).enableFeatureByName("contrast")
        with pytest.raises(ValueError, match="on the image's grid first"):
            radloom.glcm.RadiomicsGLCM(image, mask[1:])
        with pytest.raises(ValueError, match="no voxel maps"):
            radloom.shape.RadiomicsShape(image, mask, voxelBased=True)
        with pytest.raises(ValueError, match="one slice"):
            radloom.shape2D.RadiomicsShape2D(image, mask, force2D=True).execute()


class TestImageOperations:
    @pytest.mark.parametrize(
        ("name", "settings"),
        [
            ("checkMask", {"label": 2} | RESAMPLED),
            ("resampleImage", RESAMPLED),
            ("resampleImage", {"resampledPixelSpacing": np.array([2, 0, 1]), "interpolator": "sitkLinear"}),
            ("resampleImage", {"resampledPixelSpacing": [0, 0, 0]}),
            ("resampleImage", {"resampledPixelSpacing": [0, 0, 0], "padDistance": 2}),
            ("resegmentMask", {"label": 2} | RESEGMENTED),
        ],
    )
    def test_on_an_image_and_a_mask(self, case, name, settings):
        on_both(lambda package: getattr(package.imageoperations, name)(*case, **settings))

    def test_correct_crop_and_normalise(self, case):
        image, mask = case

        def script(package):
            operations = package.imageoperations
            bounds, corrected = operations.checkMask(image, operations.getMask(mask[2:, 1:-1]), correctMask=True)
            return (
                corrected,
                operations.cropToTumorMask(image, corrected, bounds),
                operations.cropToTumorMask(image, corrected, bounds, padDistance=5),
                operations.normalizeImage(image, normalizeScale=100, removeOutliers=2),
            )

        on_both(script)

    @pytest.mark.parametrize("image_type", sorted(set(radiomics.getImageTypes()) - {"LBP3D"}))
    def test_derived_images(self, image_type):
        images = [itk(array) for array in lesion(0, (9, 12, 11))]
        settings = {"sigma": [1, 1.5], "level": 2}
        name = f"get{image_type}Image"
        assert on_both(lambda package: list(getattr(package.imageoperations, name)(*images, **settings)))

    @given(
        arrays(st.sampled_from([np.int32, np.float32, np.float64]), (4, 5), elements=st.integers(-300, 300)),
        st.sampled_from([{}, {"binWidth": 7}, {"binWidth": 7.3}, {"binCount": 1}, {"binCount": 16}]),
        st.sampled_from([None, np.eye(4, 5, dtype=bool), ([0, 1, 3], [2, 2, 4])]),
    )
    def test_discretisation(self, values, settings, chosen):
        on_both(lambda package: package.imageoperations.binImage(values, chosen, **settings))


IDLE = [  # a parameter file, and words of its warning
    ("imageType: {Original: {}, LoG: {}}", "LoG gives no features"),
    ("imageType: {LoG: {}}", "LoG gives no features"),
    ("imageType: {LBP3D: {binWidth: 1.0}, Square: {}}", "LBP3D gives no features"),
    ("imageType: {Original: {normalize: true}}", "normalize has no effect under an image type"),
    ("setting: {binCount: 8}\nimageType: {Original: {binWidth: 5}}", "Original: binWidth has no effect"),
    ("setting: {binCount: 8, binWidth: 5}", "binWidth has no effect"),
    ("setting: {removeOutliers: 3}", "removeOutliers has no effect"),
    ("setting: {resampledPixelSpacing: [1, 1, 1], interpolator: }", "resampledPixelSpacing has no effect"),
    ("featureClass: {glcm: [Homogeneity1, Id]}", "Homogeneity1 gives no value"),
]


class TestParameterFiles:
    @pytest.mark.parametrize(("text", "warning"), IDLE)
    def test_a_key_that_does_nothing_is_warned_of_once(self, case, caplog, text, warning):
        Path("p.yaml").write_text(text)
        extractor = radloom.FeatureExtractor("p.yaml", additionalInfo=False)
        extractor.settings["label"] = 2
        found, expected = extractor.execute(*case), pyradiomics("p.yaml", *case, 2)
        assert list(found) == list(expected)
        assert differences(found, expected) == {}
        (message,) = [record.message for record in caplog.records if record.name == "radloom"]
        assert warning in message

    @pytest.mark.parametrize(
        "text",
        [
            "setting: {geometryTolerance: 1e-3, binWidth: 1e1}",
            "setting: {binWidth: , binCount: 8, symmetricalGLCM: , normalize: , sigma: , padDistance: }",
            "setting: {resegmentRange: [300, .inf]}",
            "setting: {binCount: 8}\nimageType: {Original: &own {binCount: , binWidth: 5}, Square: *own}",
        ],
    )
    def test_unusual_yaml(self, case, caplog, text):
        Path("p.yaml").write_text(text)
        on_both(lambda package: extractor_of(package, "p.yaml").execute(*case))
        assert not [record for record in caplog.records if record.name == "radloom"]

    def test_json_with_tabs(self, case):
        Path("p.json").write_text(json.dumps({"setting": {"binWidth": 10}, "featureClass": FEW}, indent="\t"))
        on_both(lambda package: extractor_of(package, "p.json").execute(*case))

    def test_comments_in_another_encoding(self):
        Path("p.yaml").write_text("setting:\n  binWidth: 10  # 灰度离散化\n", "gbk")
        assert radloom.FeatureExtractor("p.yaml").settings["binWidth"] == 10

    @pytest.mark.parametrize(
        ("text", "message"),
        [("setting: {label: 1, label: 2}", "duplicate key"), ("setting: [", "not valid"), ("# none", "no sections")],
    )
    def test_a_broken_file(self, text, message):
        Path("p.yaml").write_text(text)
        with pytest.raises(ValueError, match=rf"p\.yaml(?s:.*){message}"):
            radloom.FeatureExtractor("p.yaml")

    def test_keywords_that_are_no_settings(self, case, caplog):
        on_both(lambda package: extractor_of(package, force3D=True, voxelBatch=9, verbose=True).execute(*case))
        (unknown,) = [record.message for record in caplog.records if record.name == "radloom"]
        assert unknown.startswith("force3D is not a setting")


def test_a_study_runs_a_file_with_idle_keys(radloom):
    write_cohort("data", 3)
    Path("p.yaml").write_text(
        "setting: {label: 2, normalize: , resegmentRange: [0, .inf]}\n"
        "imageType: {LoG: {}, Original: {}, LBP3D: {}}\n"
        "voxelSetting: {initValue: .nan}"
    )
    said = radloom("extract", data__manifest="data/manifest.csv", extract__settings="p.yaml")
    for warning in ("LoG gives no features", "LBP3D gives no features"):
        assert said.count(warning) == 1
    found = pd.read_csv("results/features.csv", index_col=0).loc["c01"].filter(like="t1__")
    found.index = found.index.str.removeprefix("roi__t1__")
    expected = pyradiomics("p.yaml", "data/c01/t1.nii.gz", "data/c01/mask.nii.gz")
    assert list(found.index) == list(expected)
    assert differences(found, expected) == {}


def test_verbosity(capsys, monkeypatch):
    monkeypatch.setattr(radloom.handler, "stream", sys.stderr)
    for level, printed in ((logging.WARNING, True), (logging.ERROR, False)):
        radloom.setVerbosity(level)
        radloom.FeatureExtractor(removeOutliers=2)
        assert ("no effect" in capsys.readouterr().err) == printed


def test_sample_cases_are_not_downloaded(tmp_path):
    with pytest.raises(ValueError, match="downloads nothing"):
        radloom.getTestCase("brain1", tmp_path)
    paths = [tmp_path / name for name in ("brain1_image.nrrd", "brain1_label_2D.nrrd")]
    for path in paths:
        path.touch()
    assert radloom.getTestCase("brain1_2D", tmp_path) == tuple(map(str, paths))


def test_the_forms_of_import():
    script = """
import sys
import radloom as radiomics
radiomics.setVerbosity(40)
assert "numpy" not in sys.modules
import radloom.featureextractor, radloom.shape2D
from radloom import featureextractor, getFeatureClasses, glcm
from radloom.featureextractor import RadiomicsFeatureExtractor
from radloom.glszm import RadiomicsGLSZM
from radloom.imageoperations import checkMask
assert radiomics.imageoperations.checkMask is checkMask
assert RadiomicsFeatureExtractor is radiomics.FeatureExtractor
assert getFeatureClasses()["glcm"] is glcm.RadiomicsGLCM
assert issubclass(RadiomicsGLSZM, radiomics.base.RadiomicsFeaturesBase)
assert "radiomics" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_step_can_be_sent_to_another_process():
    step = radloom.imageoperations.getWaveletImage
    assert pickle.loads(pickle.dumps(step)) is step


@pytest.mark.parametrize(
    "name",
    [
        "script_reads_diagnostics",
        "script_sets_verbosity",
        "script_slices_by_position",
        "script_value_types",
        "params_with_idle_keys",
    ],
)
def test_reported_scripts(data, name, monkeypatch, capsys):
    monkeypatch.chdir(data / "cases" / name)
    _, script, ours = shlex.split(json.loads(Path("expected.json").read_text())["command"])
    monkeypatch.setattr(radiomics.logger, "level", radiomics.logger.level)  # the scripts change these
    monkeypatch.setattr(radiomics.handler, "level", radiomics.handler.level)
    printed = []
    for package in (ours, "radiomics"):
        monkeypatch.setattr(sys, "argv", [script, package])
        runpy.run_path(script)
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] != ""


def test_the_logger_of_pyradiomics_sets_the_level(caplog):
    caplog.set_level(logging.ERROR, "radiomics")
    assert not radloom.logger.isEnabledFor(logging.WARNING)
    caplog.set_level(logging.INFO, "radiomics")
    assert radloom.logger.isEnabledFor(logging.INFO)


def test_a_misspelt_keyword_that_asks_for_the_default_is_warned_of(case, caplog):
    settings = {"Interpolator": sitk.sitkBSpline, "resampledPixelSpacing": [2, 2, 2]}
    on_both(lambda package: extractor_of(package, **settings).execute(*case))
    assert "Interpolator is not a setting" in caplog.text


def test_analyze_files_are_read_as_by_pyradiomics(case):
    for name, image in zip(("image.img", "mask.img"), case, strict=True):
        nibabel.AnalyzeImage(sitk.GetArrayFromImage(image).T, np.diag([*image.GetSpacing(), 1])).to_filename(name)
    on_both(lambda package: extractor_of(package).execute("image.hdr", "mask.hdr"))
