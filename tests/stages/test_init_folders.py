"""`radloom init` on folders as people hand them over."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
import yaml
from cases import features
from dicom_files import square, write_rtstruct, write_seg, write_series
from pydicom.uid import generate_uid
from synthetic import itk, lesion

from radloom.cohort.folders.discovery import best_join, find_layout

NUMBERS = (1, 2, 10, 11)


@pytest.fixture(autouse=True)
def _without_dvc(monkeypatch):
    monkeypatch.setattr("radloom.stages.init._version", lambda root: None)


def write(path, array, spacing=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(itk(array, spacing), path)


def write_sheet(ids, path="data/clinical.csv"):
    pd.DataFrame({"Age": 50, "Subject ID": ids, "Diagnosis": [*"abab"[: len(ids)]]}).to_csv(path, index=False)


def written():
    params = yaml.safe_load(Path("params.yaml").read_text())
    return params["data"], params["extract"], pd.read_csv(params["data"]["manifest"], dtype=str, index_col=0)


@pytest.mark.parametrize(
    ("case", "columns"),
    [
        ("P#", {"image_t1": "P#/t1.nii.gz", "image_flair": "P#/FLAIR.nii.gz", "mask": "P#/seg.nii.gz"}),
        ("P#", {"image": "P#/scan #7.nrrd", "mask": "P#/Segmentation.seg.nrrd"}),
        ("P#", {"image": "P#/P#.nii", "mask": "P#/P#_tumor.nii"}),
        ("P#", {"image_ed": "P#/ed.nii", "mask_ed": "P#/ed_mask.nii",
                "image_es": "P#/es.nii", "mask_es": "P#/es_gt.nii"}),
        ("BraTS-GLI-#-000", {f"image_{n}": f"BraTS-GLI-#-000/BraTS-GLI-#-000-{n}.nii.gz" for n in ("t1c", "t2f")}
         | {"mask": "BraTS-GLI-#-000/BraTS-GLI-#-000-seg.nii.gz"}),
        ("BraTS_#", {"image_t1": "BraTS_#_t1.nii", "image_t1ce": "BraTS_#_t1ce.nii", "mask": "BraTS_#_seg.nii"}),
        ("case#", {"image": "images/case#.png", "mask": "masks/case#.png"}),
        ("#", {"image": "volume-#.nii", "mask": "segmentation-#.nii"}),
        ("c#", {"image_t1": "T1/c#.mha", "image_t2": "T2/c#.mha", "mask": "Ground Truth/c#_label.mha"}),
        ("P#", {"image": "images/P#/ct.nii", "mask": "labels/P#/ct.nii"}),
        ("lung_#", {"image_0000": "imagesTr/lung_#_0000.nii", "image_0001": "imagesTr/lung_#_0001.nii",
                    "mask": "labelsTr/lung_#.nii"}),
        ("P#_v1", {"image": "P#/v1/ct.nii", "mask": "P#/v1/mask.nii"}),
    ],
)  # fmt: skip
def test_layouts(case, columns):
    expected = {
        case.replace("#", str(n)): {
            column: Path("data/all", path.replace("#", str(n))) for column, path in columns.items()
        }
        for n in NUMBERS
    }
    assert find_layout([path for row in expected.values() for path in row.values()]) == (expected, {}, {})


def test_visits_of_one_patient_are_told_from_folders_of_classes():
    def layout(folders, cases):
        return find_layout([Path(f"{a}/{b}{kind}.nii") for a in folders for b in cases for kind in ("", "_mask")])

    visits = layout(["P1", "P2", "P3"], ["v1", "v2"])
    assert visits.patients == {f"P{n}_v{visit}": f"P{n}" for n in (1, 2, 3) for visit in (1, 2)}
    classes = layout(["benign", "malignant", "normal"], range(8))
    assert (len(classes.rows), classes.patients) == (24, {})


def test_only_ids_that_match_one_way_are_joined():
    Path("sheet.csv").write_text("grade,id\n1,study_01\n1,P2\n2,3\n2,a_04\n1,b_04\n2,p-5\n")
    join = best_join([Path("sheet.csv")], ["01", "sub-P2", "03", "04", "P_5", "1"], None)
    assert (join.column, join.ids) == ("id", {"01": "study_01", "sub-P2": "P2", "P_5": "p-5"})


def test_a_folder_per_patient_runs_as_proposed_and_the_rest_is_listed(radloom):
    for number in NUMBERS:
        scan, labels = lesion(number)
        for name, array in {"ct": np.where(labels, scan, -1000), "pet": scan / 50, "seg": labels}.items():
            write(f"data/sub-P{number}/{name}.nii.gz", array, (0.5 + number / 20, 0.5 + number / 20, 5.0))
    write("data/sub-P3/ct.nii.gz", scan)
    write_sheet(["P1", "P2", "P10", "P99"])
    Path("data/manifest.csv").write_text("mine,too\n1,2\n")
    said = radloom("init")
    data, extract, manifest = written()
    assert Path("data/manifest.csv").read_text() == "mine,too\n1,2\n"
    assert data == {
        "root": "data",
        "manifest": "data/manifest_2.csv",
        "labels": "data/clinical.csv",
        "id": "Subject ID",
        "target": "Diagnosis",
        "regions": {"whole": [1, 2], "label1": [1], "label2": [2]},
    }
    assert extract == {"preset": {"ct": "ct", "pet": "pet"}, "spacing": [0.8, 0.8, 0], "in_plane": True}
    assert manifest["mask"].to_dict() == {
        case: f"sub-{case.removeprefix('sub-')}/seg.nii.gz" for case in ("P1", "P2", "P10", "sub-P11")
    }
    assert pd.read_csv("unmatched.csv")["item"].tolist() == ["data/sub-P3/ct.nii.gz", "sub-P11", "P99"]
    assert "data/sub-P3/ct.nii.gz: no mask was found for it" in said
    radloom("extract")
    assert features_of("Subject ID").shape == (4, 3 * 2 * 107)


def features_of(id_column):
    return pd.read_parquet("results/features.parquet").set_index(id_column)


def test_nnunet_names_its_channels_and_labels(radloom):
    for number in NUMBERS:
        scan, labels = lesion(number)
        spacing = (1 + number / 10,) * 3
        for channel in (0, 1):
            write(f"data/Dataset001_X/imagesTr/x_{number:03}_000{channel}.nii.gz", scan + channel, spacing)
        write(f"data/Dataset001_X/labelsTr/x_{number:03}.nii.gz", labels, spacing)
    described = {"channel_names": {"0": "T2", "1": "ADC"}, "labels": {"background": 0, "core": 1, "outer rim": 2}}
    Path("data/Dataset001_X/dataset.json").write_text(json.dumps(described))
    write_sheet([f"{number:03}" for number in NUMBERS])
    radloom("init", extract__wavelet=True)
    data, extract, manifest = written()
    assert (list(manifest), list(manifest.index)) == (["image_adc", "image_t2", "mask"], ["001", "002", "010", "011"])
    assert data["regions"] == {"whole": [1, 2], "core": [1], "outer_rim": [2]}
    assert extract == {"preset": "mri", "spacing": 1.6, "wavelet": True}


@pytest.mark.parametrize("masks", ["rtstruct", "seg", "nifti"])
def test_a_dicom_tree(radloom, masks):
    for number in NUMBERS:
        (scan, labels), uid, study = lesion(number), generate_uid(), f"data/DICOM/P{number}/01-01-2020-study"
        files = write_series(f"{study}/3-thin", image := itk(scan), "CT", SeriesInstanceUID=uid)
        if masks == "nifti":
            write(f"data/masks/P{number}.nii.gz", labels.clip(0, 1))
            continue
        write_series(f"{study}/2-thick", itk(scan[::2]), "CT")
        if masks == "seg":
            write_seg(f"{study}/seg", files, {"GTV-1": labels > 0, "Cord": labels == 1})
        else:
            rois = {name: [square(image, n, 4, 9) for n in (4, 5)] for name in ("GTV-1", "Cord", f"help {number}")}
            write_rtstruct(f"{study}/rs/1.dcm", rois, series=uid)
    write_sheet([f"P{number}" for number in NUMBERS])
    said = radloom("init")
    data, extract, manifest = written()
    assert manifest.loc["P10", "image"] == "DICOM/P10/01-01-2020-study/3-thin"
    assert extract == {"preset": "ct"}
    if masks != "nifti":
        assert data["regions"] == {"gtv_1": ["GTV-1"], "cord": ["Cord"]}
        assert "2-thick: no mask was drawn on this series" in said
    radloom("extract")
    assert features_of("Subject ID").notna().all(axis=1).sum() == 4


@pytest.mark.parametrize("column", ["image_id", "Image"])
def test_ids_may_be_named_like_images(radloom, column):
    for number in NUMBERS:
        for folder, array in zip(("images", "masks"), lesion(number), strict=True):
            write(f"data/{folder}/{number}.nii", array)
    pd.DataFrame({column: NUMBERS, "grade": [*"abab"]}).to_excel("data/grades.xlsx", index=False)
    assert "set up, with 4 cases" in radloom("init")
    radloom("extract")
    assert features_of(column).shape == (4, 3 * 107)


def test_scans_outside_a_data_folder_make_a_study_without_dvc(radloom):
    for number in NUMBERS:
        for name, array in zip(("image", "mask"), lesion(number), strict=True):
            write(f"P{number}/{name}.nrrd", array)
    assert "No spreadsheet has these ids" in radloom("init", data__regions="{core: 1}")
    assert written()[0] == {"manifest": "manifest.csv", "id": "id", "target": "target", "regions": {"core": 1}}
    assert not Path("dvc.yaml").exists()
    radloom("extract")
    assert features().shape == (4, 107)
    assert "move the scans and sheets into data/" in radloom("init", status=2)


@pytest.mark.parametrize(
    ("ids", "joined"), [(["003", "001", "002"], None), (["3", "1", "2"], "ID"), (list("xyz"), "Case")]
)
def test_row_numbers_are_no_ids_beside_a_column_that_may_be(ids, joined):
    pd.DataFrame({"Case": [1, 2, 3], "ID": ids}).to_csv("labels.csv", index=False)
    found = best_join([Path("labels.csv")], ["sub-1", "sub-2", "sub-3"], None)
    assert (found and found.column) == joined
