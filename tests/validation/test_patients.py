"""Rows of one patient are found by what the data show, whatever the ids and columns are called."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from studies import ONE_MODEL, checklist_status, headline, offered, prepared
from synthetic import itk, write_table

from radloom.cohort.cohort import Sources
from radloom.cohort.evidence.groupings import find_groupings
from radloom.cohort.sheets.patients import parts_of
from radloom.cohort.sheets.same_rows import same_rows
from radloom.params.study import load_params
from radloom.schema import parse_yaml
from radloom.validation.sheet_checks import sheet_findings

pytestmark = pytest.mark.usefixtures("blank_figures")

LEAKAGE = "Data are partitioned without leakage"


def lesions(patients=40, rows=2, likeness=0.8, width=30, seed=0):
    """Synthetic noise under opaque ids, with classes that are random by patient; and each row's patient."""
    rng, owner = np.random.default_rng(seed), np.repeat(np.arange(patients), rows)
    X = likeness**0.5 * rng.normal(size=(patients, width))[owner]
    X += (1 - likeness) ** 0.5 * rng.normal(size=X.shape)
    frame = pd.DataFrame(X).add_prefix("original_glcm_F")
    frame.insert(0, "target", rng.permutation(np.arange(patients) % 2)[owner])
    frame.insert(0, "id", [f"x{number}" for number in rng.choice(10**6, len(owner), replace=False)])
    return frame, owner


def patients_after_answering(radloom, **params):
    said = radloom("check", **params, status=2)
    found = prepared(radloom, **params, data__patient=offered(said, "data.patient")[0])
    assert found["patients_known"]
    assert not found["warnings"]
    return pd.read_csv("results/preprocess/splits.csv")["patient"]


def assert_same_groups(found, expected):
    np.testing.assert_array_equal(pd.factorize(found)[0], pd.factorize(expected)[0])


@pytest.mark.parametrize("likeness", [0, 0.8])
@pytest.mark.parametrize(
    "forms",
    [
        ("{:03}_L", "{:03}_R"),
        ("P{:02}_pre", "P{:02}_post"),
        ("sub-{:02}_ses-pre", "sub-{:02}_ses-post"),
        ("BraTS-GLI-{:05}-000", "BraTS-GLI-{:05}-001"),
        ("K{}a", "K{}b"),
        ("Fall {}", "Fall {} (2)"),
        ("links.{}", "rechts.{}"),
    ],
)
def test_patients_in_ids(radloom, forms, likeness):
    frame, owner = lesions(likeness=likeness)
    frame["id"] = [forms[row % 2].format(patient) for row, patient in enumerate(owner)]
    assert_same_groups(patients_after_answering(radloom, **write_table(frame)), owner)


def test_two_second_visits_are_enough(radloom):
    frame, _ = lesions(rows=1, patients=60)
    frame["id"] = [f"BraTS-GLI-{row:05}-000" for row in range(58)] + ["BraTS-GLI-00003-001", "BraTS-GLI-00009-001"]
    assert patients_after_answering(radloom, **write_table(frame)).nunique() == 58


@pytest.mark.parametrize("name", ["Hospital No", "Name", "Fallnummer", "case_id", "MRN", "dog_id"])
@pytest.mark.parametrize("form", ["{}", "K-{}"])
def test_patients_in_any_column(radloom, name, form):
    frame, owner = lesions(rows=3)
    frame[name] = [form.format(number * 37 % 101) for number in owner]
    order = np.random.default_rng(0).permutation(len(frame))
    assert_same_groups(patients_after_answering(radloom, **write_table(frame.iloc[order])), owner[order])


def test_patients_in_a_column_of_the_labels_sheet(radloom):
    frame, owner = lesions()
    frame[["id", "target"]].assign(who=owner * 37 % 101)[::-1].to_csv("labels.csv", index=False)
    params = write_table(frame.drop(columns="target")) | {"data__labels": "labels.csv"}
    assert_same_groups(patients_after_answering(radloom, **params), owner)


def test_a_folder_of_slices_for_each_patient(radloom):
    rng, rows = np.random.default_rng(0), []
    for patient in range(12):
        (folder := Path(f"TCGA_CS_49{patient:02}_1996090{patient % 9}")).mkdir()
        for number in range(10, 13):
            files = [folder / f"{folder}_{number}{ending}.tif" for ending in ("", "_mask")]
            sitk.WriteImage(itk(rng.integers(1, 200, (12, 12)).astype(np.uint8)), files[0])
            sitk.WriteImage(itk(np.pad(np.ones((6, 6), np.uint8), 3)), files[1])
            rows.append([len(rows), patient % 2, *files])
    pd.DataFrame(rows, columns=["id", "target", "image", "mask"]).to_csv("cases.csv", index=False)
    said = radloom("check", data__manifest="cases.csv", status=2)
    assert "the folder of image, 36 rows fall into 12 groups" in said
    found = prepared(radloom, data__manifest="cases.csv", data__patient=offered(said, "data.patient")[0])
    assert found["patients"] == 12


@pytest.mark.parametrize(("shuffled", "cause"), [(False, "next to each other"), (True, "small groups")])
def test_like_rows_stop_the_study_though_nothing_names_them(radloom, shuffled, cause):
    frame, _ = lesions(rows=3, likeness=0.85, width=60)
    params = write_table(frame.sample(frac=1, random_state=0) if shuffled else frame)
    said = radloom("check", **params, status=2)
    assert cause in said
    found = prepared(radloom, **params, data__patient=offered(said, "data.patient")[0])
    assert "stated to be a different patient, but" in found["warnings"][0]
    assert not found["patients_known"]


def test_the_canine_table_without_its_animals(radloom, data):
    frame = pd.read_csv(data / "tables/canine_ln.csv.gz")
    params = write_table(frame.drop(columns="Group")) | {"data__id": "ID", "data__target": "Target"}
    assert_same_groups(patients_after_answering(radloom, **params), frame["Group"])


def test_numbered_lesions_are_one_patients_if_their_classes_agree(radloom):
    frame, owner = lesions()
    frame["id"] = [f"P{patient:02}_lesion{row % 2 + 1}" for row, patient in enumerate(owner)]
    assert prepared(radloom, **write_table(frame))["patients"] == 40


@pytest.mark.parametrize("form", ["Site{site}_ROI_{row:03}", "Site{site}_ROI_{within:03}", "TCGA-{site:02}-{row:04}"])
def test_centres_in_ids_are_no_patients(radloom, form):
    frame, _ = lesions(patients=60, rows=1)
    frame["id"] = [form.format(site=row // 10, row=row, within=row % 10) for row in range(60)]
    found = prepared(radloom, **write_table(frame))
    assert (found["patients"], found["warnings"]) == (60, [])


def test_ties_in_measurements_are_no_patients(radloom):
    frame, _ = lesions(patients=300, rows=1, width=5)
    months = np.random.default_rng(1).integers(1, 90, 300)
    frame = frame.assign(target=months > 40, Ueberleben=months, Durchmesser=(frame["original_glcm_F0"] * 12).round())
    assert prepared(radloom, **write_table(frame.sort_values("target")))["warnings"] == []


def test_the_report_claims_only_what_was_established(radloom):
    params = write_table(lesions(patients=60, rows=1)[0]) | {"cv__repeats": 1}
    radloom(*ONE_MODEL, **params)
    assert "Each row was assumed to be one patient." in Path("results/report.html").read_text()
    assert checklist_status(LEAKAGE) == "For the author"
    radloom(*ONE_MODEL, **params, data__patient="id")
    assert "assumed to be one patient" not in Path("results/report.html").read_text()
    assert checklist_status(LEAKAGE) == "Shown by this run"
    assert headline()["warnings"] == []


def test_a_pattern_that_misses_a_row_is_refused(radloom):
    said = radloom("check", **write_table(lesions()[0]), data__patient=r"{column: id, pattern: '^(P\d+)'}", status=2)
    assert "finds nothing in x" in said


@given(st.integers(0, 99), st.integers(2, 6), st.sampled_from([8, 40, 150]))
def test_rounded_copies_are_found_and_nothing_else(seed, decimals, width):
    rng = np.random.default_rng(seed)
    scales = np.where(np.arange(width) % 5, 10.0 ** rng.integers(0, 4, width), 1e-7)  # rounding wipes out a fifth
    X, copied = rng.normal(size=(80, width)) * scales, np.sort(rng.choice(80, rng.integers(1, 80), replace=False))
    found = same_rows(np.vstack([X, X[copied].round(decimals)]))
    assert found == [[row, 80 + number] for number, row in enumerate(copied)]


@given(st.lists(st.text("aB1 _-/\\].^'#:é", min_size=1, max_size=8), min_size=3, max_size=12, unique=True))
def test_every_offered_setting_reads_back_as_its_grouping(names):
    cells = pd.Series(names, dtype=object)
    for grouping in find_groupings({"my id": cells}, ["my id"]):
        setting = parse_yaml(f"{grouping.setting}    # a comment", "the line")
        assert setting["column"] == "my id"
        assert parts_of(cells, setting["pattern"]).tolist() == grouping.values.tolist()


def problems(frame, *settings):
    """The errors and warnings of a table."""
    frame.to_csv("cases.csv", index=False)
    params = load_params(None, ["data.table=cases.csv", *settings])
    return [finding for finding in sheet_findings(Sources(params.data), params.cv) if finding.level != "note"]


@pytest.mark.usefixtures("radloom")
class TestFindings:
    @pytest.mark.parametrize(
        "form", ["{patient}0{visit}", "{patient}{visit}", "S{visit}P{patient}", "P{patient}_t{visit}_lesion{lesion}"]
    )
    def test_ids_that_hide_their_patient(self, form):
        frame, owner = lesions(rows=4 if "lesion" in form else 2, likeness=0)
        visits = np.arange(len(frame)) // (2 if "lesion" in form else 1) % 2
        frame["id"] = [
            form.format(patient=100 + 7 * patient, visit=visits[row] + 1, lesion=row % 2)
            for row, patient in enumerate(owner)
        ]
        answer = offered(problems(frame)[0].fix, "data.patient")[0]
        assert problems(frame, f"data.patient={answer}") == []
        sources = Sources(load_params(None, ["data.table=cases.csv", f"data.patient={answer}"]).data)
        assert_same_groups(sources.patients.names, owner)

    @pytest.mark.parametrize(("patients", "rows"), [(9, 3), (8, 20)])
    def test_a_handful_of_patients_is_offered(self, patients, rows):
        frame, owner = lesions(patients, rows)
        stop = next(each for each in problems(frame.assign(Tier=owner)) if each.place == "data.patient")
        assert offered(stop.fix, "data.patient")[0].startswith("Tier")

    def test_visits_that_are_stated_for_patients(self):
        frame, owner = lesions(rows=4)
        found = problems(frame.assign(exam=np.arange(160) // 2, who=owner * 37 % 101), "data.patient=exam")
        assert (found[0].level, "the column who" in found[0].cause) == ("warning", True)

    def test_a_sheet_that_is_sorted_by_class_groups_nothing(self):
        frame, _ = lesions(patients=400, rows=1)
        frame = frame.assign(surgeon=np.arange(400) % 25).sort_values("target")
        assert problems(frame.assign(id=[f"Site{row % 20}_{row}" for row in range(400)])) == []

    def test_names_like_a_patients_whose_values_are_none(self):
        frame, rng = lesions(patients=100, rows=1)[0], np.random.default_rng(0)
        levels = {"Group": 5, "pT": 6, "study_id": 3, "reader_id": 12}
        frame = frame.assign(**{name: rng.integers(count, size=100) for name, count in levels.items()})
        assert problems(frame.assign(id=range(100))) == []
        assert problems(frame.drop(columns="pT").assign(PT=rng.normal(12, 1, 100).round(1))) == []
        assert problems(frame.rename(columns={"study_id": "Subject"}))[0].level == "error"

    def test_an_outcome_among_the_clinical_variables(self):
        frame, rng = lesions(patients=100, rows=1)[0], np.random.default_rng(0)
        told = frame["target"] * 2 + rng.normal(size=100)
        frame = frame.assign(OS_months=told, ER_status=told > 1, prior_response=rng.integers(2, size=100))
        (warning,) = problems(frame, "data.clinical=[OS_months, ER_status, prior_response]")
        assert re.findall(r"(\w+) \(AUC", warning.cause) == ["OS_months"]

    def test_an_outcome_at_each_visit_is_no_family_of_features(self):
        frame, _ = lesions(patients=60, rows=1)
        visits = {f"rezidiv_{month}m": frame["target"] * (np.arange(60) % 12 <= month) for month in range(12)}
        deep = {f"deep{number}": frame[f"original_glcm_F{number}"] ** 2 for number in range(12)}
        assert problems(frame.assign(**visits, **deep)) == []
        features = Sources(load_params(None, ["data.table=cases.csv"]).data).features.table
        assert list(features)[30:] == list(deep)


@pytest.mark.parametrize("decimals", [1, 2, 3])
def test_copies_whose_rounding_wipes_out_most_columns(decimals):
    X = np.random.default_rng(0).normal(size=(80, 40)) * np.where(np.arange(40) % 5, 10.0**-decimals, 100)
    assert same_rows(np.vstack([X, X[:9].round(decimals)])) == [[row, 80 + row] for row in range(9)]


def test_likeness_alone_does_not_overrule_a_column_of_patients(radloom):
    frame, _ = lesions(rows=3, likeness=0.85, width=60)
    found = prepared(radloom, **write_table(frame.assign(patient=frame["id"])))
    assert "some seem to belong together" in found["warnings"][0]
