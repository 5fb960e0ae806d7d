"""No stage works on results whose data, parameters or code have changed, and none refuses valid ones."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
import yaml
from synthetic import itk, lesion, table, write_cohort

from radloom.validation import assemble, cross_validate

pytestmark = pytest.mark.usefixtures("blank_figures")

LATER = ("search", "train", "evaluate", "register")
SETTINGS = {
    "data": {"table": "table.csv", "labels": "labels.csv", "patient": "id"},
    "cv": {"folds": 3, "repeats": 1},
    "search": {"epochs": 2},
    "models": {"ridge": {"kind": "logistic", "C": 0.1}, "reduced": {"kind": "lda", "reduce": "pca", "latent_size": 2}},
}


def write_params(**sections):
    Path("params.yaml").write_text(yaml.safe_dump(SETTINGS | sections, sort_keys=False))


def swap_labels(path="labels.csv"):
    pd.read_csv(path).replace({"A": "B", "B": "A"}).to_csv(path, index=False)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return tmp_path_factory.mktemp("finished") / "study"


@pytest.fixture
def study(radloom, finished, monkeypatch):
    """A copy of one study that was run from params.yaml. MLflow's own work is tested elsewhere."""
    monkeypatch.setattr("radloom.stages.register.register", lambda *_: None)
    if finished.exists():
        shutil.copytree(finished, ".", dirs_exist_ok=True)
        return
    table().drop(columns="target").to_csv("table.csv", index=False)
    table()[["id", "target"]].to_csv("labels.csv", index=False)
    write_params()
    radloom("run")
    shutil.copytree(".", finished)


def refused(radloom, stages, *expected, **parameters):
    for stage in stages:
        said = radloom(stage, status=2, **parameters)
        assert all(text in said for text in expected), said


def test_changed_labels_stop_every_later_stage_until_the_earlier_ones_have_run(radloom, study):
    swap_labels()
    refused(radloom, LATER, "labels.csv (data.labels) is not as it was", "Run `radloom preprocess`")
    assert "ridge is out of date" in radloom("preprocess")
    refused(radloom, ["evaluate"], "radloom train")
    radloom("train")
    radloom("evaluate")
    assert pd.read_csv("results/predictions.csv").set_index("id")["target"]["case000"].tolist() == ["B", "B"]


def test_a_changed_table_is_seen_with_or_without_the_parameters(radloom, study, monkeypatch):
    table(seed=1).drop(columns="target").to_csv("table.csv", index=False)
    refused(radloom, ["preprocess", *LATER], "table.csv (data.table)", "Run `radloom extract`")
    radloom("extract")
    refused(radloom, LATER, "Run `radloom preprocess`")
    radloom("preprocess")
    swap_labels()
    Path("params.yaml").unlink()
    refused(radloom, LATER, "labels.csv")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert "labels.csv (data.labels)" in radloom("train", "--out=../results", status=2)


@pytest.mark.parametrize(
    ("assignment", "stages", "change", "command"),
    [
        (
            {"data__exclude": "case001"},
            ["preprocess", *LATER],
            'data.exclude was [], and is now ["case001"]',
            "extract",
        ),
        ({"data__table": "other.csv"}, LATER, "other.csv, which does not exist", "extract"),
        ({"data__positive": "B"}, LATER, "data.positive was unset, and is now B", "preprocess"),
        ({"cv__seed": 1}, LATER, "cv.seed was 0, and is now 1", "preprocess"),
        ({"prepare": "{scaling: zscore}"}, LATER, "prepare.scaling was robust", "preprocess"),
        ({"search__max_latent_size": 5}, LATER[2:], "search.max_latent_size was 50", "train --model reduced"),
        ({"models__ridge__C": 2}, LATER[2:], "models.ridge.C was 0.1, and is now 2.0", "train --model ridge"),
        ({"report__primary": "ridge"}, LATER[3:], "report.primary was unset", "evaluate"),
    ],
)
def test_set_is_never_ignored(radloom, study, assignment, stages, change, command):
    refused(radloom, stages, change, f"Run `radloom {command}`", **assignment)


def test_set_counts_without_a_parameter_file_too(radloom, study):
    Path("params.yaml").unlink()
    radloom("register")
    refused(radloom, LATER, "cv.folds was 3, and is now 5", cv__folds=5)  # although 5 is the default


def test_preprocess_refuses_the_features_of_another_table(radloom, study):
    table(seed=1).drop(columns="target").to_csv("other.csv", index=False)
    radloom("extract", data__table="other.csv")
    refused(radloom, ["preprocess"], "`radloom extract`")


def test_an_edit_of_the_file_counts_even_if_it_removes_a_line(radloom, study):
    write_params(cv={"repeats": 1})
    refused(radloom, LATER, "cv.folds was 3, and is now 5")
    write_params(models={"ridge": {"kind": "logistic"}, "reduced": SETTINGS["models"]["reduced"]})
    refused(radloom, LATER[2:], "models.ridge.C was 0.1, and is now unset")
    write_params(models={"ridge": SETTINGS["models"]["ridge"]})
    refused(radloom, ["register"], "models.reduced", "Run `radloom evaluate`")


def test_an_earlier_set_holds_until_the_key_is_given_again(radloom, study):
    radloom("preprocess", cv__folds=4)
    assert "cv.folds keeps the value" in radloom("train")
    refused(radloom, ["train"], "cv.folds was 4, and is now 3", cv__folds=3)
    write_params(cv={"folds": 6, "repeats": 1})
    refused(radloom, ["train"], "cv.folds was 4, and is now 6")


def test_results_can_be_moved_and_need_no_data(radloom, study, monkeypatch):
    Path("table.csv").rename("renamed.csv")
    assert "Note" not in radloom("register", data__table="renamed.csv")
    assert "table.csv is not on this machine" in radloom("register")
    Path("away").mkdir()
    Path("results").rename("away/moved")
    monkeypatch.chdir("away")
    radloom("train", "--out=moved", "--model=logistic")
    radloom("register", "--out=moved")


def test_records_hold_no_trace_of_the_folder_or_the_time(radloom, study):
    before = {path: path.read_bytes() for path in Path("results").rglob("*.json") if "cache" not in path.parts}
    shutil.rmtree("results")
    os.utime("table.csv", (0, 0))
    radloom("run")
    assert {path: path.read_bytes() for path in before} == before


def test_run_sets_aside_only_the_models_that_are_out_of_date(radloom, study, monkeypatch):
    def models(folder="models"):
        return sorted(path.parents[1].name for path in Path("results", folder).glob("*/bundle/bundle.json"))

    monkeypatch.setattr("radloom.study.Study._evaluate", lambda *_: None)
    radloom("run", "--model=lda")
    assert models() == ["lda", "reduced", "ridge"]
    assert "ridge is out of date" in radloom("run", "--model=lda", models__ridge__C=3)
    assert (models(), models("outdated")) == (["lda", "reduced"], ["ridge"])
    swap_labels()
    radloom("run", "--model=ridge")
    assert (models(), models("outdated")) == (["ridge"], ["lda", "reduced", "ridge"])


def test_the_figures_of_an_old_search_do_not_reach_a_report(radloom, study, monkeypatch):
    write_params(models={"ridge": SETTINGS["models"]["ridge"]})
    radloom("search")
    refused(radloom, ["evaluate"], "search.epochs was 2", "Run `radloom search`", search__epochs=3)
    radloom("run", search__epochs=3)
    assert "latent-error" not in json.loads(Path("results/evaluate.json").read_text())["figures"]


def test_other_folds_from_the_same_parameters_get_no_cached_predictions(radloom, study, monkeypatch):
    design_folds = assemble.design_folds
    monkeypatch.setattr(assemble, "design_folds", lambda *a, **k: np.roll(design_folds(*a, **k), 2, axis=1))
    radloom("preprocess")
    refused(radloom, ["evaluate"], "radloom train")
    radloom("train", "--model=ridge")
    for stage in ("extract", "preprocess", "train"):
        radloom(stage, "--out=fresh")
    reused, fresh = (pd.read_parquet(f"{out}/models/ridge/predictions.parquet") for out in ("results", "fresh"))
    pd.testing.assert_frame_equal(reused, fresh)
    monkeypatch.setattr(cross_validate, "fit_many", None)
    radloom("train", "--model=ridge")  # from the cache


def test_changed_scans_and_settings_are_seen_and_unchanged_ones_are_read_once(radloom, monkeypatch):
    write_cohort("data")
    shutil.copytree("data/c02", "data/again")
    pd.DataFrame({"id": ["c02"], "mask": ["again/mask.nii.gz"]}).to_csv("data/second.csv", index=False)
    Path("settings.yaml").write_text("featureClass: {firstorder: [Mean]}")
    data = {"manifest": "data/manifest.csv", "second_reader": "data/second.csv", "regions": {"whole": [1, 2]}}
    write_params(data=data | {"patient": "id"}, extract={"settings": "settings.yaml"})
    radloom("extract")
    radloom("preprocess")
    with monkeypatch.context() as patch:
        patch.setattr("radloom.extraction.run.file_digest", None)
        radloom("train", "--model=ridge")

    refused(radloom, ["preprocess", "train"], "extract.largest_piece was false", extract__largest_piece=True)
    for folder, case in (("c04", "c04"), ("again", "c02")):
        mask = Path("data", folder, "mask.nii.gz")
        content, status = mask.read_bytes(), mask.stat()
        sitk.WriteImage(itk(lesion(77)[1]), mask)
        os.utime(mask, ns=(status.st_atime_ns, status.st_mtime_ns))
        refused(radloom, ["preprocess", *LATER], f"has changed in case {case}.", "Run `radloom extract`")
        mask.unlink()
        refused(radloom, ["train"], f"has changed in case {case}.")
        mask.write_bytes(content)
    radloom("train", "--model=ridge")
    radloom("extract", data__regions="{whole: [2]}")
    refused(radloom, ["train"], "`extract` has run since", "Run `radloom preprocess`")
    radloom("extract")

    for folder in Path("data").glob("*/"):
        shutil.rmtree(folder)
    assert "the scans are not on this machine" in radloom("train", "--model=ridge")
    Path("settings.yaml").write_text("featureClass: {firstorder: [Median]}")
    refused(radloom, ["train"], "settings.yaml (extract.settings)")
