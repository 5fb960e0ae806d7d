"""Acquisition and centres that predict the class, scans of another modality, and new scans unlike the old."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from scipy.stats import chi2_contingency
from studies import ONE_MODEL, headline, offered, prepared
from synthetic import itk, lesion, table, write_table

from radloom.cohort.evidence.likeness import group_difference
from radloom.outcomes.classes.confounders import ClassContrasts, disguised_labels
from radloom.outcomes.confounders import find_confounders

pytestmark = pytest.mark.usefixtures("blank_figures")


def write_scans(change=lambda number, scan: (scan, None), cases=24, image="image", shift=lambda number: 0):
    """Synthetic. `change` gives a case's voxels and spacing."""
    rows = []
    for number in range(cases):
        scan, labels = lesion(number)
        scan, spacing = change(number, scan)
        mask = np.zeros(scan.shape, np.uint8)
        mask[tuple(map(slice, labels.shape))] = np.roll(labels > 0, shift(number), axis=2)
        sitk.WriteImage(itk(scan, spacing), f"secret{number}.nii")
        sitk.WriteImage(itk(mask, spacing), f"secret{number}m.nii")
        rows.append([f"secret{number}", "AB"[number % 2], f"secret{number}.nii", f"secret{number}m.nii"])
    pd.DataFrame(rows, columns=["id", "target", image, "mask"]).to_csv("cases.csv", index=False)
    return {"data__manifest": "cases.csv", "cv__repeats": 1}


@pytest.mark.parametrize(
    ("fact", "other"),
    [
        ("slice spacing", lambda scan: (scan, (0.9, 1.1, 5.0))),
        ("pixel size", lambda scan: (scan, (0.8, 1.1, 2.5))),
        ("matrix size", lambda scan: (np.pad(scan, [(0, 0), (0, 4), (0, 4)], "edge"), None)),
        ("intensity scale", lambda scan: (scan * 3, None)),
    ],
)
def test_acquisition_that_predicts_the_class_comes_first_even_after_resampling(radloom, fact, other):
    params = write_scans(lambda number, scan: other(scan) if number % 2 else (scan, None))
    found = prepared(radloom, **params, extract__spacing=1.5)
    assert found["warnings"][0].startswith(f"Acquisition alone predicts the class: the {fact} of the image (AUC 1.00)")
    assert "Acquisition alone" in Path("results/check.csv").read_text()


def test_mixed_sizes_are_a_warning_on_each_axis_that_is_not_resampled(radloom):
    params = write_scans(lambda number, scan: (scan, (0.8, 0.8, 3) if number % 4 < 2 else (1.1, 1.1, 5)))
    (warning,) = prepared(radloom, **params)["warnings"]
    assert "pixel size ranges from 0.8 to 1.1 mm and the slice spacing ranges from 3 to 5 mm" in warning
    (warning,) = prepared(radloom, **params, extract__spacing="[1, 1, 0]", extract__in_plane=True)["warnings"]
    assert "in scale: the slice spacing ranges from 3 to 5 mm." in warning
    assert prepared(radloom, **params, extract__spacing=2)["warnings"] == []


def test_warnings_of_single_cases_reach_the_top_of_the_report_without_their_names(radloom):
    params = write_scans(lambda number, scan: (np.full_like(scan, 7) if number == 3 else scan, None))
    Path("secret5.nii").write_bytes(Path("secret7.nii").read_bytes())
    radloom(*ONE_MODEL, **params)
    page, warnings = Path("results/report.html").read_text(), headline()["warnings"]
    assert any(text.startswith("In 1 of 24 cases, region roi of the image: all its voxels are 7") for text in warnings)
    assert any(text.startswith("In 2 of 24 cases, a scan is also that of another patient") for text in warnings)
    assert "all its voxels are 7" in page.partition("<h2>")[0]
    assert "secret" not in page + json.dumps(warnings)


@pytest.mark.parametrize(
    ("preset", "image", "change"),
    [
        ("ct", "image", lambda scan: np.where(scan < 190, -1000, scan - 250).astype(np.int16)),
        ("ct", "image", lambda scan: scan - 290),
        ("pet", "image", lambda scan: scan.astype(np.float32) / 70),
        ("pet", "image_pet", lambda scan: scan // 30),
    ],
)
def test_ct_and_pet_are_not_z_scored_for_want_of_a_preset(radloom, preset, image, change):
    params = write_scans(lambda number, scan: (change(scan), None), cases=3, image=image)
    assert offered(radloom("extract", **params, status=2), "extract.preset")[0] == preset
    radloom("extract", **params, extract__preset=preset)
    radloom("extract", **params, extract__preset="mri")


def test_scans_that_show_no_modality_are_said_to_be_taken_for_mri(radloom):
    assert "the image was taken to be MRI" in " ".join(prepared(radloom, **write_scans(cases=10))["assumptions"])


def test_init_writes_no_preset_for_scans_that_may_be_pet(radloom, monkeypatch):
    Path("data").mkdir()
    with monkeypatch.context() as inside:
        inside.chdir("data")
        write_scans(lambda number, scan: (scan.astype(np.float32) / 70, None), cases=10)
    assert "may be CT or PET" in radloom("init")
    assert "seems to be PET" in radloom("check", status=2)


def confounded(shift):
    frame, rng = table(rows=120, features=30, signal=0), np.random.default_rng(1)
    site = np.where(rng.random(120) < 0.85, frame["target"] == "A", frame["target"] == "B").astype(int)
    frame.iloc[:, 2:] += shift * rng.normal(size=(2, 30))[site]
    return frame, site


@pytest.mark.parametrize("where", ["Standort", "code7", "id"])
def test_a_centre_that_nobody_named(radloom, where):
    frame, site = confounded(shift=0.5)
    places = np.array(["Ulm", "Kiel"])[site]
    frame[where] = {"Standort": places, "code7": site + 1, "id": places + "_" + frame["id"]}[where]
    (warning,) = prepared(radloom, **write_table(frame))["warnings"]
    assert "which the study does not use, alone predicts the class" in warning
    (warning,) = prepared(radloom, **write_table(frame), data__site=warning.partition("data.site: ")[2])["warnings"]
    assert warning.startswith("The centre alone predicts the class")


def test_an_unused_column_that_leaves_no_trace_in_the_features_is_not_warned_of(radloom):
    frame, site = confounded(shift=0)
    assert prepared(radloom, **write_table(frame.assign(Verlauf=site)))["warnings"] == []


def test_the_voxel_sizes_in_a_pyradiomics_table_are_tested(radloom):
    frame, site = confounded(shift=0)
    frame["diagnostics_Image-original_Spacing"] = [
        f"(0.7{row % 7}, 0.7, {1 + 4 * each}.0)" for row, each in enumerate(site)
    ]
    (warning,) = prepared(radloom, **write_table(frame))["warnings"]
    assert "Acquisition alone predicts the class: the column diagnostics_Image-original_Spacing, axis 3" in warning


def test_a_centre_in_the_ids_serves_combat_and_prediction(radloom):
    frame, site = confounded(shift=0.5)
    frame["id"] = np.array(["Ulm", "Kiel"])[site] + "_" + frame["id"]
    radloom(*ONE_MODEL, **write_table(frame), data__site="{column: id, pattern: '^[A-Za-z]+'}", prepare__combat=True)
    radloom("predict", "results/models/logistic/bundle", "table.csv")
    assert pd.read_csv("predictions.csv")["harmonised"].all()


def test_chance_seldom_makes_a_confounder():
    rng, false_warnings, shifted = np.random.default_rng(0), 0, 0
    for _ in range(100):
        cases = pd.DataFrame({"target": rng.permutation(np.arange(60) % 3), "patient": range(60)})
        facts = pd.DataFrame(
            {"size": rng.normal(size=60), "maker": rng.choice(list("abcd"), 60), "kv": rng.choice([100.0, 120], 60)}
        )
        false_warnings += bool(find_confounders(facts, ClassContrasts(cases), jointly="all", screening=False))
        scores = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 80)) + rng.normal(size=(60, 80))
        shifted += group_difference(scores, rng.integers(0, 3, 60), cases["target"].to_numpy()) < 0.01
    assert false_warnings <= 3
    assert shifted <= 4


def test_the_g_test_is_scipys():
    rng = np.random.default_rng(0)
    levels, truth = rng.integers(0, 4, 90), rng.random((90, 1)) < 0.4
    expected = chi2_contingency(pd.crosstab(levels, truth[:, 0]), lambda_="log-likelihood").pvalue
    assert ClassContrasts(pd.DataFrame({"target": truth[:, 0]})).p_of_levels(levels)[1] == pytest.approx(expected)


def test_each_new_case_says_why_it_is_out_of_range(radloom):
    radloom(*ONE_MODEL, **write_scans(), extract__spacing=1.5)
    write_scans(
        lambda number, scan: (scan, {0: (0.6, 1.1, 2.5), 1: (0.9, 1.1, 5)}.get(number)),
        cases=30,
        shift=lambda number: 8 * (number == 2),
    )
    radloom("predict", "results/models/logistic/bundle", "cases.csv")
    found = pd.read_csv("predictions.csv", keep_default_na=False)
    reasons = found["out_of_range_reason"]
    assert "the pixel size of the image is 0.6 mm" in reasons[0]
    assert "the slice spacing of the image is 5 mm" in reasons[1]
    assert "the mask may be misplaced" in reasons[2]
    assert found["out_of_range"].tolist() == (reasons != "").tolist() == [True] * 3 + [False] * 27
    assert "secret" not in Path("results/models/logistic/bundle/bundle.json").read_text()


def resampled(path, spacing, *, is_mask):
    image = sitk.ReadImage(path)
    spacing = [new or old for new, old in zip(spacing, image.GetSpacing(), strict=True)]
    size = np.rint(np.multiply(image.GetSize(), image.GetSpacing()) / spacing).astype(int).tolist()
    interpolator = sitk.sitkNearestNeighbor if is_mask else sitk.sitkLinear
    return sitk.Resample(image, size, sitk.Transform(), interpolator, image.GetOrigin(), spacing, image.GetDirection())


def hearts(data, rows, change=lambda row, path, is_mask: None):
    """The cardiac cohort at end-diastole, with random classes. `change` may give an image in place of a file."""
    folder = data / "cohorts/cardiac"
    cases = pd.read_csv(folder / "manifest.csv").rename(columns={"case": "id", "image_ed": "image", "mask_ed": "mask"})
    cases = cases[["id", "image", "mask"]].assign(target=np.random.default_rng(0).permutation(len(cases)) % 2)[rows]
    for column in ("image", "mask"):
        for number, row in cases.iterrows():
            path = folder / row[column]
            if (changed := change(row, path, column == "mask")) is not None:
                sitk.WriteImage(changed, path := Path(f"{column}{number}.nii").absolute())
            cases.loc[number, column] = str(path)
    cases.to_csv("cases.csv", index=False)
    return {"data__manifest": "cases.csv", "data__regions": "{rv: [1], myo: [2], lv: [3]}", "cv__repeats": 1}


def test_real_hearts_of_which_one_class_has_thinner_slices(radloom, data):
    def thinner(row, path, is_mask):
        return resampled(path, (0, 0, 5), is_mask=is_mask) if row["target"] else None

    found = prepared(radloom, **hearts(data, slice(None), thinner))
    assert found["warnings"][0].startswith("Acquisition alone predicts the class: the slice spacing")
    assert "the slice spacing ranges from 5 to 10 mm" in found["warnings"][1]


def test_real_hearts_at_another_pixel_size_or_with_misplaced_masks(radloom, data):
    def flagged(change):
        hearts(data, new, change)
        radloom("predict", "results/models/logistic/bundle", "cases.csv")
        return pd.read_csv("predictions.csv", keep_default_na=False)["out_of_range_reason"]

    new = np.arange(99) % 3 == 0
    radloom(*ONE_MODEL, **hearts(data, ~new))
    assert (flagged(lambda *_: None) != "").sum() <= 3
    finer = flagged(lambda row, path, is_mask: resampled(path, (1, 1, 0), is_mask=is_mask))
    assert finer.str.contains("the pixel size of the image is 1 mm").all()
    moved = flagged(lambda row, path, is_mask: sitk.CyclicShift(sitk.ReadImage(path), (20, 0, 0)) if is_mask else None)
    assert moved.str.contains("the mask may be misplaced").mean() > 0.9


def test_among_ten_cases_only_a_copy_of_the_label_is_one_in_disguise():
    classes = np.arange(10) % 2
    X = np.c_[classes, np.random.default_rng(0).normal(size=(10, 1000))]
    assert disguised_labels(X, pd.Series(classes)) == [0]


@pytest.mark.parametrize("differ", [False, True])
def test_several_groups_of_ids_in_each_class_are_centres_only_if_they_differ(radloom, differ):
    rng, group = np.random.default_rng(0), np.arange(80) % 4
    X = rng.normal(size=(80, 20)) + 0.5 * (group % 2)[:, None] + differ * rng.normal(size=(4, 20))[group]
    frame = pd.DataFrame(X).add_prefix("original_glcm_F").assign(target=group % 2)
    frame["id"] = [f"{'abcd'[each]}_{row}" for row, each in enumerate(group)]
    assert ("alone predicts the class" in radloom("check", **write_table(frame))) == differ
