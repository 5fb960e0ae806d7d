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
from PIL import Image
from pydicom.uid import generate_uid
from synthetic import itk, lesion

from radloom.cohort.cohort import Sources
from radloom.cohort.folders.discovery import find_layout
from radloom.cohort.folders.levels import codes_in, levels_of, may_share_patients, tcga_centres
from radloom.cohort.folders.spreadsheets import best_join
from radloom.params.study import load_params

NUMBERS = (1, 2, 10, 11)


@pytest.fixture(autouse=True)
def _without_dvc(monkeypatch):
    monkeypatch.setattr("radloom.stages.init._add_to_dvc", lambda root: None)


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
        ("benign (#)", {"image": "benign (#).png", "mask": "benign (#)_mask.png"}),
        ("[#]", {"image": "image [#].png", "mask": "mask [#].png"}),
        ("c#", {"image": "c#.png", "mask_1": "c#_mask_1.png", "mask_2": "c#_mask_2.png"}),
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
    assert find_layout([path for row in expected.values() for path in row.values()])[:2] == (expected, {})


@pytest.mark.parametrize(
    ("folders", "cases", "roles"),
    [
        ("P1 P2 P3", 2, ["patient"]),
        ("TCGA_01 TCGA_02", 40, ["patient"]),
        ("ann bo cy di ed flo gus", 2, ["patient"]),
        ("benign malignant normal", 3, ["class"]),
        ("0 1", 9, ["class"]),
        ("grade1 grade2 grade3", 2, ["class"]),
        ("Train/HGG Train/LGG Test/HGG Test/LGG", 9, ["split", "class"]),
        ("site_01/P01/x site_01/P02/x site_02/P03/y", 2, ["site", "patient"]),
        ("Bern/HGG Bern/LGG Lyon/HGG", 9, ["folder", "folder"]),
        ("2019 2020 2021", 3, ["folder"]),
    ],
)
def test_what_the_folders_above_the_cases_stand_for(folders, cases, roles):
    above = {f"{folder}/{n}": folder.split("/") for folder in folders.split() for n in range(cases)}
    assert [level.role for level in levels_of(above)] == roles


@pytest.mark.parametrize(
    ("ids", "centres"),
    [
        ("TCGA_CS_4941_1996 TCGA_CS_4942_1997 TCGA_DU_5849_1995 TCGA_DU_5851_1995", "CS CS DU DU"),
        ("TCGA-02-0006 TCGA-02-0009 TCGA-06-0119 TCGA-06-0122", "02 02 06 06"),
        ("CHUM001 CHUM002 HGJ001 HGJ002", "CHUM CHUM HGJ HGJ"),
        ("site1_001 site1_002 site2_001 site2_002", "site1 site1 site2 site2"),
        ("benign_1 benign_2 malignant_1 malignant_2", ""),
        ("P01_001 P01_002 P02_001 P02_002", ""),
        ("STS_001 STS_002 STS_003 STS_004", ""),
    ],
)
def test_centres_in_ids(ids, centres):
    assert list((tcga_centres(ids.split()) or codes_in(ids.split())).values()) == centres.split()


def test_ids_that_begin_alike_are_not_called_different_patients():
    assert not may_share_patients([f"BraTS20_Training_{n:03}" for n in range(20)])
    assert may_share_patients([f"BraTS-GLI-{n:05}-000" for n in range(20)] + ["BraTS-GLI-00003-001"])
    assert may_share_patients(["P1a", "P1b", "P2a", "P3a"])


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
        "patient": "patient",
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
    names = {"id": "id", "patient": "patient", "target": "target"}
    assert written()[0] == {"manifest": "manifest.csv", **names, "regions": {"core": 1}}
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


def labels():
    return Sources(load_params().data).labels.set_index("id")


def picture(path, array):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array.astype(np.uint8)).save(path)


def square_mask(side):
    return np.pad(np.full((side, side), 255), (2, 14 - side))


def write_case(stem, seed):
    for name, array in zip(("image", "mask"), lesion(seed), strict=True):
        write(f"data/{stem}{name}.nii", array)


def test_classes_in_folders_with_a_second_lesion_and_a_class_without_masks(radloom):
    """As BUSI is published."""
    rng = np.random.default_rng(0)
    for name in ("benign", "malignant", "normal"):
        for number in range(1, 7):
            stem = f"data/Dataset_with_GT/{name}/{name} ({number})"
            picture(f"{stem}.png", rng.integers(0, 255, (16, 16)))
            picture(f"{stem}_mask.png", square_mask(0 if name == "normal" else 5))
    picture("data/Dataset_with_GT/benign/benign (4)_mask_1.png", square_mask(7))
    said = radloom("init", extract__preset="ultrasound")
    assert 'data.target: "class"  (the folders benign, malignant, normal are taken for the classes)' in said
    found = labels()
    assert found["target"].value_counts().to_dict() == {"benign": 7, "malignant": 6, "normal": 6}
    assert found.index[found["patient"] == "benign (4)"].tolist() == ["benign (4)", "benign (4)_lesion2"]
    said = radloom("extract")
    assert "label normal: none of its 6 cases has a region to measure" in said
    assert "class benign" not in said
    sizes = features()["original_shape2D_PixelSurface"]
    assert sizes[["benign (4)", "benign (4)_lesion2"]].tolist() == [25, 49]


def test_folders_of_slices_with_sequences_as_colours_and_a_sheet_of_patients(radloom):
    """As TCGA-LGG is published."""
    patients = ["TCGA_CS_4941", "TCGA_CS_4942", "TCGA_DU_5849", "TCGA_DU_5851"]
    rng = np.random.default_rng(0)
    for patient in patients:
        for number in range(1, 12):
            stem = f"data/kaggle/{patient}_19960909/{patient}_19960909_{number}"
            picture(f"{stem}.tif", rng.integers(0, 255, (16, 16, 3)))
            picture(f"{stem}_mask.tif", square_mask(5 if number in (9, 10, 11) else 0))
    pd.DataFrame({"Patient": patients, "grade": [1, 2, 2, 1], "age": 50}).to_csv("data/kaggle/data.csv", index=False)
    radloom("init", extract__preset="mri")
    assert labels()[["patient", "target", "site"]].to_numpy().tolist() == [
        [patient.lower(), grade, patient[5:7]] for patient, grade in zip(patients, "1221", strict=True)
    ]
    assert written()[1]["channel"] == {"channel0": 0, "channel1": 1, "channel2": 2}
    radloom("extract")
    assert features()["roi__channel1__original_shape_VoxelVolume"].tolist() == [75] * 4


def test_the_volumes_of_a_4d_file_are_named_sequences(radloom):
    """As the Decathlon is published."""
    Path("data/Task05/imagesTr").mkdir(parents=True)
    for number in NUMBERS:
        scan, mask = lesion(number)
        sitk.WriteImage(sitk.JoinSeries([itk(scan), itk(scan + 500)]), f"data/Task05/imagesTr/p_{number:04}.nii")
        write(f"data/Task05/labelsTr/p_{number:04}.nii", mask.clip(0, 1))
    Path("data/Task05/dataset.json").write_text(json.dumps({"modality": {"0": "T2", "1": "ADC"}}))
    radloom("init", extract__preset="raw")
    assert written()[1]["channel"] == {"t2": 0, "adc": 1}
    radloom("extract")
    t2, adc = (features()[f"roi__{name}__original_firstorder_Mean"] for name in ("t2", "adc"))
    np.testing.assert_allclose(adc - t2, 500, atol=1e-3)


@pytest.mark.parametrize("case", ["P#/visit@/", "sub-P#/ses-@/sub-P#_ses-@_", "P#_lesion@_"])
@pytest.mark.parametrize("column", ["Subject ID", "patient", "id"])
def test_a_sheet_of_patients_is_joined_to_their_visits_or_lesions(radloom, case, column):
    for number in NUMBERS:
        for visit in "12":
            write_case(case.replace("#", str(number)).replace("@", visit), number)
    pd.DataFrame({column: [f"P{n}" for n in NUMBERS], "grade": [*"abba"]}).to_csv("data/clinic.csv", index=False)
    radloom("init", extract__preset="mri")
    found = labels().groupby("patient")["target"].sum()
    assert found.to_dict() == {"p1": "aa", "p2": "bb", "p10": "bb", "p11": "aa"}


def test_folders_of_a_split_are_no_classes(radloom):
    for number, folder in enumerate(["train/HGG", "train/LGG", "val/HGG", "test/HGG", "test/LGG"] * 2):
        write_case(f"{folder}/B{number}/", number)
    radloom("init", extract__preset="mri")
    found = labels().sort_index()
    assert found["target"].tolist() == ["HGG", "LGG", "HGG", "HGG", "LGG"] * 2
    assert found["external"].tolist() == [False, False, False, True, True] * 2


@pytest.mark.parametrize(("second", "pages"), [(NUMBERS[2:], ["A", "B"]), ((90, 91), ["A"]), (NUMBERS[:2], None)])
def test_pages_are_proposed_only_where_no_other_has_the_same_cases(radloom, second, pages):
    for number in NUMBERS:
        write_case(f"P{number}/", number)
    with pd.ExcelWriter("data/clinic.xlsx") as book:
        for page, numbers in {"A": NUMBERS[:2], "B": second}.items():
            sheet = pd.DataFrame({"id": [f"P{n}" for n in numbers], "grade": [*"ab"]})
            sheet.to_excel(book, sheet_name=page, index=False)
    said = radloom("init", extract__preset="mri")
    assert written()[0].get("labels_page") == pages
    assert ("2 pages that may hold the cases" in said) == (pages is None)


def test_the_spreadsheets_patients_outrank_the_folders(radloom):
    for number in NUMBERS:
        write_case(f"S{number}/", number)
    sheet = {"scan": [f"S{n}" for n in NUMBERS], "patient": [*"xxyz"], "grade": [*"aabb"]}
    pd.DataFrame(sheet).to_csv("data/clinic.csv", index=False)
    radloom("init", extract__preset="mri")
    assert labels().loc[sheet["scan"], "patient"].tolist() == [*"xxyz"]


def test_folders_that_share_a_dicom_patient_id_are_one_patient(radloom):
    for number, patient in zip(NUMBERS, "xxyz", strict=True):
        scan, mask = lesion(number)
        write_series(f"data/S{number}/ct", itk(scan), "CT", PatientID=patient)
        write(f"data/S{number}/mask.nii", mask.clip(0, 1))
    radloom("init")
    data, _, manifest = written()
    assert manifest.loc[[f"S{n}" for n in NUMBERS], data["patient"]].tolist() == [*"xxyz"]


def write_cases(root):
    for number in NUMBERS:
        scan, labels = lesion(number)
        write(f"{root}/P{number}/ct.nii", scan)
        write(f"{root}/P{number}/mask.nii", labels.clip(0, 1))
    write_sheet([f"P{number}" for number in NUMBERS], f"{root}/clinical.csv")


@pytest.mark.parametrize("root", ["data", "."])
def test_a_later_init_puts_a_key_into_its_section_and_finds_a_wrong_ring(radloom, root):
    write_cases(root)
    assert "cannot run" not in radloom("init", cv__folds=2, data__clinical="[Age]")
    said = radloom("init", data__regions="{ring: {of: tumour, from: 0, to: 5}}")
    assert "cannot run yet" in said
    assert "there is no region 'tumour'" in said
    expected = "  clinical: [Age]\n  regions:\n    ring: {of: tumour, from: 0, to: 5}\n\nextract:\n  preset: ct"
    assert expected in Path("params.yaml").read_text()
    assert not load_params().promote.accepted_warnings  # only the demo accepts one
