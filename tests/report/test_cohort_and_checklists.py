"""Table 1, the flow diagram and the checklists, on synthetic cohorts."""

import re
from pathlib import Path
from zipfile import ZipFile

import docx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind
from synthetic import table, write_cohort, write_table

from radloom.report.checklist import _definitions
from radloom.report.cohort_table import standardised_difference
from radloom.report.evidence import AUTHOR, NOT_APPLICABLE, NOT_DONE, SHOWN, Evidence

SMALL = {"cv__folds": 3, "cv__repeats": 1, "models": "{ridge: {}}"}


def evaluated(radloom, **params):
    """Table 1, and the checklists by name and number."""
    for stage in ("extract", "preprocess", "train", "evaluate"):
        radloom(stage, **SMALL | params)

    def read(name):
        return pd.read_csv(f"results/tables/{name}.csv", dtype=str, keep_default_na=False, index_col=0)

    lists = pd.concat({name: read(own["table"]) for name, own in _definitions().items()})
    assert not lists["Note"].str.contains("does not show it").any()  # a table or figure lacks its topic
    return read("cohort"), lists


def patients(rows=90, classes=2):
    rng = np.random.default_rng(1)
    frame = table(rows=rows, features=4, classes=classes)
    frame["id"] = [f"Miller{number}" for number in range(rows)]
    return frame.assign(age=rng.normal(60, 9, rows), sex=rng.choice(["F", "M"], rows), stent=rng.integers(0, 2, rows))


def cohens_d(first, second):
    """From the t statistic of two samples of one size, for which the pooled variance is the mean variance."""
    return abs(ttest_ind(first, second).statistic) * np.sqrt(2 / len(first))


@given(st.integers(0, 1000), st.integers(2, 30), st.floats(1e-3, 1e3), st.floats(-1e3, 1e3))
def test_the_standardised_difference_is_cohens_d_of_the_furthest_pair_in_any_unit(seed, size, scale, shift):
    a, b, c = np.random.default_rng(seed).normal([[0], [1], [2]], [[1], [2], [3]], (3, size))
    largest = max(cohens_d(a, b), cohens_d(a, c), cohens_d(b, c))
    assert standardised_difference([own * scale + shift for own in (a, b, c)]) == pytest.approx(largest, rel=1e-6)


def test_standardised_differences_of_shares_and_of_constants():
    assert standardised_difference([np.arange(10) < 2, np.arange(50) < 25]) == pytest.approx(0.3 / np.sqrt(0.205))
    assert standardised_difference([np.full(3, 0.1), np.full(7, 0.1)]) == 0
    assert standardised_difference([np.full(3, True), np.full(7, False)]) == np.inf
    assert np.isnan(standardised_difference([np.ones(1), np.arange(5.0)]))


def test_classes_with_an_external_set(radloom):
    frame = patients(124).assign(split=np.repeat(["train", "test", "test"], [60, 60, 4]), clinic=list("aabb") * 31)
    frame.loc[120:, "target"], frame.loc[3, "sex"] = "", ""
    design = {"data__split": "split", "data__site": "clinic", "data__patient": "id", "data__positive": "A"}
    design |= {"data__clinical": "[age, sex, stent]", "report__names": "{age: Age, A: ill}"}
    models = "{logistic: {class_weight: balanced}, clinical: {}}"
    cohort, lists = evaluated(radloom, **write_table(frame), **design, models=models)

    inner, outer = frame[:60], frame[60:120]
    ill, well = (inner[inner["target"] == name] for name in "AB")
    assert list(cohort) == ["ill (positive)", "B", "SMD", "Development set", "External set", "SMD between sets"]
    ages = cohort.loc["Age, median (IQR)"]
    assert ages["SMD"] == f"{cohens_d(ill['age'], well['age']):.2f}"
    assert ages["SMD between sets"] == f"{cohens_d(inner['age'], outer['age']):.2f}"
    women = (inner["sex"] == "F").sum()
    assert cohort.loc["sex: F", "Development set"] == f"{women} ({women / 59:.0%})"
    assert cohort.loc["stent: 1", "External set"] == f"{outer['stent'].sum()} ({outer['stent'].mean():.0%})"
    boxes = "|".join(re.findall(r">([^<]+)</text>", Path("results/figures/flow.svg").read_text()))
    assert "124 cases|Excluded: 4 cases|No label: 4|Analysed|120 patients" in boxes
    assert "External test set|60 patients|ill (positive): 30|B: 30" in boxes

    assert lists["Status"]["CLEAR"][["15", "41", "44", "48"]].eq(SHOWN).all()
    assert lists["Status"]["CLEAR"][["8", "21", "38", "45"]].eq(AUTHOR).all()  # 38: the test is of the same centres
    assert lists["Note"]["TRIPOD+AI", "13"] == "Say why the classes were weighted."
    assert lists["Where"]["TRIPOD+AI"][["20a", "20c"]].tolist() == ["Figure 1", "Table 1"]

    file = docx.Document("results/report.docx")
    rows = [[" ".join(cell.text.split()) for cell in row.cells] for row in file.tables[0].rows]
    assert rows[1:] == cohort.reset_index().to_numpy().tolist()
    assert len(file.inline_shapes) == len(list(Path("results/figures").glob("*.png")))
    captions = [each.text for each in file.paragraphs if each.style.name == "Caption"]
    first = re.search(r"\d+", lists["Where"]["METRICS", "22"])[0]
    assert any(caption.startswith(f"Figure {first}. Calibration curves") for caption in captions)
    with ZipFile("results/report.docx") as archive:
        assert not any(b"Miller" in archive.read(name) for name in archive.namelist())


def test_survival_counts_events_where_classes_count_the_smallest(radloom):
    frame = patients().drop(columns="target").assign(days=np.arange(10, 100), dead=[1, 0, 0] * 30)
    outcome = {"data__time": "days", "data__event": "dead", "data__time_unit": "days"}
    cohort, lists = evaluated(radloom, **write_table(frame), **outcome, data__clinical="age", data__features="'*__*'")
    assert list(cohort) == ["Event", "Censored", "SMD", "All"]
    assert "Patients" not in cohort.index  # it was not stated that each row is one
    assert cohort.loc["Events", "All"] == "30 (33%)"
    assert "inputs of ridge for 30 events" in lists["Note"]["METRICS", "16"]
    assert lists["Status"][[("CLEAR", "30"), ("TRIPOD+AI", "13")]].eq(NOT_APPLICABLE).all()
    assert lists["Status"][[("CLEAR", "15"), ("CLEAR", "40"), ("TRIPOD+AI", "21")]].eq(AUTHOR).all()
    assert not lists["Note"]["METRICS"].str.contains("AUC|class|Brier").any()


def test_a_number_from_scans(radloom):
    params = write_cohort("data", 24)
    manifest = pd.read_csv(params["data__manifest"])
    manifest.assign(size=np.arange(24.0)).to_csv(params["data__manifest"], index=False)
    cohort, lists = evaluated(radloom, **params | {"data__target": "size", "data__outcome": "continuous"})
    assert cohort.loc["Cases"].to_dict() == {"Up to 11.5": "12", "Above 11.5": "12", "SMD": "", "All": "24"}
    assert cohort.loc["size, median (IQR)", "All"] == "11.5 (5.75 to 17.25)"
    assert lists["Status"]["CLEAR"][["22", "23", "24", "25", "26", "28"]].eq(SHOWN).all()
    assert "families were shape, first-order, GLCM, " in Path("results/report.html").read_text("utf-8")
    assert lists["Status"]["CLEAR"][["31", "41", "48"]].eq(NOT_DONE).all()


def test_a_lasso_alone_shows_its_scaling_and_its_formula(radloom):
    params = write_table(patients().assign(clinic=list("aabbc") * 18)) | {"data__site": "clinic"}
    _, lists = evaluated(radloom, **params, models="{lasso: {importance: false}}")
    assert lists["Status"][[("CLEAR", "32"), ("CLEAR", "43"), ("TRIPOD+AI", "12b")]].eq(SHOWN).all()
    page = Path("results/report.html").read_text("utf-8")
    assert f"{lists['Where']['TRIPOD+AI', '22']}.</b> The radiomic score of lasso" in page
    by_centre, combined = re.findall(r"\d+", lists["Where"]["TRIPOD+AI", "23b"])
    assert f"Table {by_centre}.</b> Performance of lasso in each centre" in page
    assert f"Table {combined}.</b> The AUC of each model, combined over the centres" in page


@pytest.mark.usefixtures("blank_figures")
def test_upsampling_is_a_correction_for_unequal_classes(radloom):
    models = "{two_stage: {base: logistic, upsample: true}}"
    _, lists = evaluated(radloom, **write_table(patients(classes=3)), data__features="'*__*'", models=models)
    assert lists["Note"]["TRIPOD+AI", "13"] == "Say why the smaller classes were upsampled."


def test_the_checklists_have_their_published_numbers_and_use_all_evidence():
    items = {name: own["items"] for name, own in _definitions().items()}
    assert (list(items["METRICS"]), list(items["CLEAR"])) == (list(range(1, 31)), list(range(1, 59)))
    parts = {3: 3, 5: 2, 6: 3, 8: 3, 9: 3, 12: 7, 18: 6, 20: 3, 23: 2, 27: 3}
    numbers = [f"{number}{part}" for number in range(1, 28) for part in "abcdefg"[: parts.get(number, 0)] or [""]]
    assert list(map(str, items["TRIPOD+AI"])) == numbers
    entries = [item for own in items.values() for item in own.values()]
    assert {key for item in entries for key in item} == {"item", "evidence", "author"}  # a comma needs quotes
    used = {item["evidence"] for item in entries if "evidence" in item}
    assert used == {name for name in dir(Evidence) if not name.startswith("_")}
