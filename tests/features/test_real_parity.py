"""Equality with PyRadiomics on its own cases and baselines, and on the three cohorts."""

import ast

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from oracle import assert_equal_to_pyradiomics, differences, pyradiomics

from radloom import FeatureExtractor
from radloom.features.names import FEATURES

CASES = ["brain1", "brain2", "breast1"]
FILES = ["Params", "exampleCT", "exampleMR_3mm", "exampleMR_5mm", "exampleMR_NoResampling", "example_allShape"]
FILTERED = {
    "imageType": {"Original": {}, "Wavelet": {}, "LoG": {"sigma": [2.0]}},
    "setting": {"preCrop": True},
    "featureClass": dict.fromkeys(FEATURES),
}


@pytest.fixture
def reference(data):
    return data / "reference/pyradiomics"


def read(reference, case):
    return sitk.ReadImage(reference / f"{case}_image.nrrd"), sitk.ReadImage(reference / f"{case}_label.nrrd")


def largest_slice(mask):
    labels = sitk.GetArrayFromImage(mask)
    labels[np.arange(len(labels)) != labels.sum(axis=(1, 2)).argmax()] = 0
    single = sitk.GetImageFromArray(labels)
    single.CopyInformation(mask)
    return single


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("file", [*FILES, "MR_2D_extraction"])
def test_example_parameter_files(reference, case, file):
    image, mask = read(reference, case)
    mask = largest_slice(mask) if "2D" in file else mask
    assert_equal_to_pyradiomics(str(reference / f"settings/{file}.yaml"), image, mask)


@pytest.mark.parametrize("label", [1, 7, 8, 9])
def test_phantom_labels_from_paths(reference, label):
    files = (str(reference / f"prostate_phantom_subvolume{ending}.nrrd") for ending in ("", "-label"))
    assert_equal_to_pyradiomics(FILTERED, *files, label)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("family", ["firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm", "shape", "shape2D"])
def test_baseline_files(reference, case, family):
    baseline = pd.read_csv(reference / f"baseline_{family}.csv", index_col=0, dtype=str).filter(like=case)
    image, mask = read(reference, case)
    mask = largest_slice(mask) if family == "shape2D" else mask
    assert len(baseline.columns)
    for configuration, column in baseline.items():
        expected = column.filter(regex="^original_").astype(float).to_dict()
        params = {
            "featureClass": {family: [name.rpartition("_")[2] for name in expected]},
            "setting": ast.literal_eval(column["diagnostics_Configuration_Settings"]),
        }
        found = FeatureExtractor(params).execute(image, mask)
        missed = differences(found, expected)
        if missed and family == "shape":
            # PyRadiomics misses these mesh baselines of its own; radloom must miss them alike.
            own = pyradiomics(params, image, mask)
            assert differences(found, own) == differences(found, expected, rtol=1e-3) == {}, configuration
        else:
            assert missed == {}, configuration


@pytest.mark.parametrize(
    ("cohort", "suffix", "labels", "setting"),
    [
        ("brain", "", [255], {"binCount": 32}),
        ("brain", "", [255], {}),
        ("cardiac", "_es", [1, 2, 3], {"normalize": True, "binCount": 32}),
        ("cardiac", "_ed", [2], {"force2D": True}),
        ("sarcoma", "_t1", [1], {"binCount": 32}),
        ("sarcoma", "_pet", [1], {"binWidth": 0.25}),
    ],
)
def test_cohorts(data, cohort, suffix, labels, setting):
    folder = data / "cohorts" / cohort
    for _, row in (
        pd.read_csv(folder / "manifest.csv").sample(12 if cohort == "brain" else 2, random_state=0).iterrows()
    ):
        for label in labels:
            files = (str(folder / row[kind + suffix]) for kind in ("image", "mask"))
            params = FILTERED | {"setting": FILTERED["setting"] | setting}
            if "force2D" in setting:  # PyRadiomics' shape2D crashes on several slices
                params["featureClass"] = {name: None for name in FEATURES if name != "shape2D"}
            assert_equal_to_pyradiomics(params, *files, label)
