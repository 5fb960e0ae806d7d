import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from synthetic import QUICK, table, write_cohort, write_table

pytestmark = pytest.mark.usefixtures("blank_figures")


def metrics(out="results"):
    return json.loads(Path(out, "metrics.json").read_text())


@pytest.mark.draws
def test_from_images_to_a_report(radloom):
    radloom("run", **write_cohort("data", cases=30), **QUICK)
    predictions = pd.read_csv("results/predictions.csv")
    assert list(predictions) == ["model", "repeat", "fold", "id", "target", "p_sick", "p_well"]
    assert (predictions.groupby(["model", "repeat"])["id"].agg(["size", "nunique"]) == 30).all(axis=None)
    for model, rows in predictions.groupby("model"):
        pooled = [roc_auc_score(each["target"] == "sick", each["p_sick"]) for _, each in rows.groupby("repeat")]
        assert metrics()[model]["auc"] == pytest.approx(sum(pooled) / 2)
        assert metrics()[model]["auc"] > 0.85 or model == "volume"
    report = Path("results/report.html").read_text()
    assert report.count("data:image/png") == len(list(Path("results/figures").glob("*.svg"))) > 2 * len(metrics())


def test_stages_one_by_one_equal_run_and_the_seed_decides(radloom):
    params = write_table(table(classes=3)) | QUICK
    radloom("run", "--out=together", **params)
    for stage in ("extract", "preprocess", "search", "train", "evaluate"):
        radloom(stage, "--jobs=2", **params)
    assert Path("results/predictions.csv").read_bytes() == Path("together/predictions.csv").read_bytes()
    radloom("run", "--out=reseeded", **params, cv__seed=7)
    assert all(metrics("reseeded")[model]["log_loss"] != metrics()[model]["log_loss"] for model in metrics())


def test_stages_refuse_missing_or_stale_inputs(radloom):
    params = write_table(table()) | QUICK
    assert "radloom extract" in radloom("preprocess", **params, status=2)
    radloom("run", "--model=logistic", **params)
    radloom("preprocess", **params, cv__seed=1)
    assert "radloom train" in radloom("evaluate", **params, status=2)
    assert "different data" in radloom("register", **params, status=2)


def test_evaluate_follows_the_models_in_use(radloom):
    params = write_table(table()) | QUICK
    radloom("run", **params, models="{old: {kind: logistic}, kept: {kind: logistic, C: 0.01}}")
    params["models"] = "{kept: {kind: logistic, C: 0.01}}"
    radloom("train", "--model=logistic", **params)
    radloom("evaluate", **params)
    assert list(metrics()) == ["kept", "logistic"]
    assert not list(Path("results/figures").glob("*old*"))


def test_faulty_labels_stop_the_run_before_extraction(radloom):
    assert "Did you mean 'target'" in radloom("run", **write_cohort("data"), data__target="targte", status=2)
    assert not list(Path("results").rglob("*features*"))


def test_labels_from_a_second_sheet(radloom):
    frame = table()
    frame[["id", "target"]][:2:-1].to_excel("labels.xlsx", index=False)
    params = write_table(frame.drop(columns="target")) | QUICK
    said = radloom("run", "--model=logistic", **params, data__labels="labels.xlsx", data__positive="a")
    assert "no label: case000, case001, case002" in said
    assert metrics()["logistic"]["auc"] > 0.9
    assert "A (positive)" in Path("results/report.html").read_text()


@pytest.mark.draws
def test_users_text_stays_text(radloom):
    frame = table(classes=3).replace({"A": "<b>$x^$", "B": "=1+1", "C": "../a/b", "case000": "@SUM(1)"})
    radloom("run", "--model=logistic", **write_table(frame), **QUICK, models__logistic__class_weight="{'=1+1': 2}")
    report = Path("results/report.html").read_text()
    assert "&lt;b&gt;$x^$" in report
    assert "case001" not in report
    predictions = pd.read_csv("results/predictions.csv")
    assert {"'=1+1", "'@SUM(1)"} <= {*predictions["target"], *predictions["id"]}


@pytest.mark.parametrize(
    ("cohort", "settings", "least"),
    [("cardiac", {"data__regions": "{rv: 1, myocardium: 2, lv: 3}"}, 0.97), ("brain", {}, 0.94)],
)
@pytest.mark.draws
def test_real_cohorts(radloom, data, cohort, settings, least):
    manifest = data / "cohorts" / cohort / "manifest.csv"
    models = ["--model=logistic", "--model=mlp", "--model=autoencoder_mlp"]
    radloom("run", "--jobs=2", *models, data__manifest=manifest, data__id="case", data__target="diagnosis", **settings)
    aucs = {model: values["auc"] for model, values in metrics().items()}
    assert max(aucs.values()) >= least
    assert aucs["autoencoder_mlp"] >= aucs["mlp"] - 0.02
    tested = pd.read_csv("results/predictions.csv").merge(pd.read_csv(manifest), left_on="id", right_on="case")
    assert tested.groupby(["repeat", "patient"])["fold"].nunique().max() == 1
