"""`radloom maps` and `Study.maps`, on synthetic cohorts. PyRadiomics is the oracle of values, and nibabel of grids."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import radiomics.featureextractor
import SimpleITK as sitk
from PIL import Image
from scipy.ndimage import generic_filter
from scipy.spatial.transform import Rotation
from synthetic import itk, lesion, table, write_cohort, write_table

from radloom import InputError, Study
from radloom.stages import maps as stage

radiomics.setVerbosity(60)
MEAN = "original_firstorder_Mean"


def one_case(image, mask, case="a", **extract):
    sitk.WriteImage(image, "scan.nii.gz")
    sitk.WriteImage(mask, "mask.nii.gz")
    pd.DataFrame({"id": [case], "image": "scan.nii.gz", "mask": "mask.nii.gz"}).to_csv("cases.csv", index=False)
    return Study({"data": {"manifest": "cases.csv"}, "extract": extract}, jobs=2)


def voxels(path):
    """In ITK's order. ITK itself would read NaN as 0."""
    return np.asarray(nibabel.load(path).dataobj).T


def window_means(scan, inside, size=3):
    padded = np.where(inside, scan, np.nan)
    sums, counts = (generic_filter(each, np.nansum, size, mode="constant") for each in (padded, 1.0 * inside))
    return np.where(inside, sums / np.maximum(counts, 1), np.nan)


@pytest.mark.parametrize("preset", ["ct", "raw"])
@pytest.mark.parametrize("shape", [(7, 12, 10), (1, 12, 10), (12, 1, 10), (12, 10)])
def test_a_map_lies_on_the_grid_of_a_turned_scan(preset, shape):
    rng = np.random.default_rng(0)
    scan, inside = rng.integers(0, 400, shape).astype(np.int16), np.zeros(shape, bool)
    inside[tuple(slice(size // 3, None) for size in shape)] = True
    inside &= rng.random(shape) < 0.85
    images = [itk(scan), itk(inside.astype(np.uint8))]
    turn = Rotation.from_euler("zyx", [100, 170, 10], degrees=True).as_matrix() if len(shape) == 3 else [0, 1, -1, 0]
    for image in images:
        image.SetDirection(np.ravel(turn).tolist())

    (written,) = one_case(*images, preset=preset).maps(features="firstorder_mean").itertuples()
    found, original = nibabel.load(written.map), nibabel.load("scan.nii.gz")
    assert (written.id, written.feature, found.get_data_dtype()) == ("a", MEAN, np.float32)
    np.testing.assert_allclose(found.affine, original.affine, atol=1e-5)
    np.testing.assert_allclose(voxels(written.map), window_means(scan, inside), rtol=1e-6)


@pytest.mark.parametrize("spacing", [0.6, 2])
def test_a_resampled_map_comes_back_to_its_place(spacing):
    """On a ramp, the mean of a full window is the intensity at its centre."""
    ramp = np.tensordot([5.0, 3.0, -7.0], np.indices((20, 22, 24)), 1)
    inside = np.zeros(ramp.shape, np.uint8)
    inside[2:18, 4:20, 6:21] = 1
    images = [itk(array, (1, 1, 1)) for array in (ramp, inside)]
    for image in images:
        image.SetDirection([0, -1, 0, 1, 0, 0, 0, 0, -1])
    found = voxels(one_case(*images, preset="ct", spacing=spacing).maps(features=MEAN)["map"][0])
    assert np.isnan(found[inside == 0]).all()
    assert np.isfinite(found[3:17, 5:19, 7:20]).all()
    errors = (found - ramp)[7:13, 9:15, 10:16]  # at either spacing, the offsets of these voxels cancel
    assert np.abs(errors).max() <= 15 * spacing / 2 + 0.1  # half a voxel on each axis, and the ripple of the spline
    assert abs(errors.mean()) < 0.1


def test_a_parameter_file_gives_pyradiomics_maps():
    scan, labels = lesion(0, (7, 10, 9))
    settings = {
        "setting": {"label": 1, "binWidth": 10.0, "normalize": True, "normalizeScale": 100},
        "imageType": {"Original": {}, "Wavelet": {}},
        "featureClass": {"shape": [], "glcm": ["Contrast", "Id"]},
        "voxelSetting": {"kernelRadius": 2, "maskedKernel": False, "initValue": -1.0, "voxelBatch": 1},
    }
    Path("p.json").write_text(json.dumps(settings))
    written = one_case(itk(scan), itk(labels), settings="p.json").maps(features=["wavelet-HL*_Id", "original*"])
    assert list(written["feature"]) == [
        "original_glcm_Contrast", "original_glcm_Id", "wavelet-HLL_glcm_Id", "wavelet-HLH_glcm_Id"
    ]  # fmt: skip
    expected = radiomics.featureextractor.RadiomicsFeatureExtractor("p.json").execute(
        "scan.nii.gz", "mask.nii.gz", voxelBased=True
    )
    for row in written.itertuples():
        on_scan = sitk.Resample(expected[row.feature], itk(scan), sitk.Transform(), sitk.sitkNearestNeighbor)
        np.testing.assert_allclose(
            voxels(row.map), np.where(labels == 1, sitk.GetArrayFromImage(on_scan), np.nan), 1e-6
        )


def test_the_names_and_a_whole_window_are_those_of_extract():
    scan, labels = lesion(0, (7, 10, 9))
    filters = [{"kind": "mean", "support": 3}]
    study = one_case(itk(scan), itk((labels == 1).astype(np.uint8)), filters=filters, log_sigmas=[2.0])
    features = study.extract().iloc[0]
    written = study.maps(features=["firstorder_Median", "glszm_ZoneEntropy"], radius=10)
    assert list(written["feature"]) == list(features.filter(regex="Median|ZoneEntropy").index)
    assert len(written) == 6
    for row in written.itertuples():
        np.testing.assert_allclose(voxels(row.map)[labels == 1], features[row.feature], rtol=1e-6)


def test_the_picture_shows_the_map_in_colour():
    scan, labels = lesion(0)
    written = one_case(itk(scan), itk((labels > 0).astype(np.uint8)), case="../a/b").maps(features=MEAN)
    assert written["picture"][0].parent.parent == Path("results/maps")
    with Image.open(written["picture"][0]) as picture:
        panel = np.asarray(picture)[60:470, 450:860].reshape(-1, 3)
    coloured = panel[panel[:, 0] != panel[:, 2]]
    assert 0.1 < len(coloured) / len(panel) < 0.6
    assert len(np.unique(coloured, axis=0)) > 30


def test_chosen_cases_and_rois_and_the_errors_of_cases(radloom):
    cohort = write_cohort("data", 5)
    Path("data/c00/t2.nii.gz").write_bytes(b"not an image")
    chosen = ["--case=c00", "--case=c01", "--case=c03", "--roi=core", "--feature=t2__*Busyness"]
    said = radloom("maps", *chosen, status=2, **cohort)
    assert "c00" in said
    assert "t2.nii.gz" in said
    name = "results/maps/c01/core__t2__original_ngtdm_Busyness"
    assert sorted(map(str, Path("results/maps").glob("*/*"))) == [f"{name}.nii.gz", f"{name}.png"]
    said = radloom("maps", *chosen[1:], **cohort)
    assert "1 map of 1 case" in said
    assert "the mask lacks this region" in said


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"cases": "c1"}, "no case 'c1'. Did you mean 'c01'"),
        ({"rois": ["rim"]}, "no ROI 'rim'"),
        ({"features": "glcm_Contrsat"}, "Did you mean 'glcm_Contrast'"),
        ({"features": "shape_Sphericity"}, "Shape describes the whole ROI"),
        ({"radius": 0}, "radius must be a whole number"),
        ({"top": 3}, "--bundle"),
        ({"bundle": "nowhere"}, "cannot be opened"),
        ({}, "make 744; the limit is 700"),
    ],
)
def test_requests_that_are_refused_before_any_scan_is_read(monkeypatch, asked, message):
    monkeypatch.setattr(stage, "MAX_MAPS", 700)
    Path("cases.csv").write_text("id,image_t1,image_t2,mask\nc01,a.nii,b.nii,c.nii\nc22,d.nii,e.nii,f.nii\n")
    with pytest.raises(InputError, match=message):
        Study({"data": {"manifest": "cases.csv", "regions": {"whole": [1, 2], "core": [1]}}}).maps(**asked)


def test_a_table_has_no_maps(radloom):
    assert "data.manifest" in radloom("maps", status=2, **write_table(table()))


def test_a_bundle_chooses_the_features_and_the_settings(radloom):
    cohort = write_cohort("data", 16)
    sheet = pd.read_csv(cohort["data__manifest"]).rename(columns={"id": "case"})
    sheet.assign(age=50 + np.arange(16) * 7 % 11).to_csv(cohort["data__manifest"], index=False)
    settings = {
        "setting": {"binWidth": 7},
        "featureClass": {"shape": ["Sphericity"], "firstorder": ["Entropy", "Mean"]},
    }
    data = {"manifest": "data/manifest.csv", "id": "case", "regions": {"whole": [1, 2]}, "clinical": ["age"]}
    study = Study({"data": data, "extract": {"settings": settings}, "cv": {"folds": 2, "repeats": 1}}, jobs=1)
    features = study.extract()
    study.preprocess()
    bundle = study.train("logistic")["logistic"].path

    options = ["--bundle", bundle, "--case=c01", "--radius=20", "--out=new"]
    said = radloom("maps", *options, "--top=3", data__manifest="data/manifest.csv")
    assert f"1  whole__t1__{MEAN}" in said  # the classes differ in the brightness of T1
    assert "Sphericity (rank" in said
    assert "age (rank" in said
    assert len(list(Path("new/maps/c01").glob("*.nii.gz"))) == 3
    column = "whole__t2__original_firstorder_Entropy"
    written = Study({"data": {"manifest": "data/manifest.csv"}}).maps(
        cases="c01", features=column, radius=20, bundle=bundle
    )
    assert np.nanmax(voxels(written["map"][0])) == pytest.approx(features.loc["c01", column], rel=1e-6)
