"""What the report leads with, on synthetic tables."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from synthetic import centres, table, write_table

pytestmark = pytest.mark.usefixtures("blank_figures")

SMALL = {"cv__folds": 3, "cv__repeats": 1, "models": "{logistic: {}, lda: {}}"}


def evaluated(radloom, **params):
    for stage in ("extract", "preprocess", "train"):
        radloom(stage, **params)
    return radloom("evaluate", **params)


def written(name):
    return json.loads(Path(f"results/{name}.json").read_text())


def report():
    return " ".join(Path("results/report.html").read_text().split())


@pytest.mark.draws
def test_the_external_result_leads_even_where_it_is_poor(radloom):
    frame = table(rows=120, signal=0.5).assign(split=np.repeat(["train", "test"], 60))  # no column is enough alone
    frame.iloc[60:, 2:-1] = np.random.default_rng(1).normal(size=(60, 12))
    said = evaluated(radloom, **write_table(frame), **SMALL, data__split="split", data__positive="B")
    headline = written("headline")
    own = written("metrics")[headline["model"]]
    assert own["auc"] == max(each["auc"] for each in written("metrics").values()) > 0.85
    assert [headline[key] for key in ("value", "low", "high")] == [
        own["external"][key] for key in ("auc", "auc_low", "auc_high")
    ]
    assert (headline["metric"], headline["basis"], headline["positive"]) == ("auc", "external", "B")
    assert "cannot be told from chance" in headline["sentence"]
    assert said.endswith(headline["sentence"] + "\n")
    assert report().index(headline["sentence"]) < report().index("Under cross-validation")

    assert "sensitivity for B:" in said
    assert not re.search(r"<th>(Sensitivity|Specificity)(?! for B)", report())
    assert set(pd.read_csv("results/tables/metrics_external.csv")["positive"]) == {"B"}
    for figure in ("roc", "roc_lda", "precision-recall", "decision", "external-decision"):
        assert " for B<" in Path(f"results/figures/{figure}.svg").read_text()


def test_the_primary_model_leads_and_else_the_best_is_corrected(radloom):
    params = write_table(table(signal=0.25)) | SMALL
    params["models"] = "{left: {kind: lda, columns: ['a__*']}, right: {kind: lda, columns: ['b__*']}}"
    evaluated(radloom, **params)
    metrics, headline = written("metrics"), written("headline")
    worse, best = sorted(metrics, key=lambda name: metrics[name]["auc"])
    assert (headline["model"], headline["basis"]) == (best, "corrected")
    assert headline["low"] < headline["value"] < metrics[best]["auc"]
    assert ("better than chance" in report()) == (headline["low"] > 0.5)

    radloom("evaluate", **params, report__primary=worse)
    headline = written("headline")
    assert (headline["model"], headline["value"], headline["basis"]) == (worse, metrics[worse]["auc"], "primary")
    assert "bias correction" not in report()
    said = radloom("register", **params, report__primary=worse)
    assert re.search(r"The challenger is \D*(\d+)", said)[1] == str(written("register")["versions"][worse])

    said = radloom("evaluate", f"--model={best}", **params, report__primary=worse)
    warning = written("headline")["warnings"][-1]
    assert f"{worse} (report.primary), is not in this report" in warning
    assert said.endswith(f"Warning: {warning}\n")
    assert report().index(warning) < report().index(written("headline")["sentence"])


def test_a_misspelt_primary_model_is_refused_before_any_work(radloom):
    assert "Did you mean 'logistic'?" in radloom("run", **write_table(table()), report__primary="logistc", status=2)
    assert not Path("results/features.parquet").exists()


@pytest.mark.draws
def test_an_external_set_with_one_positive_gets_no_interval(radloom, data):
    sheet = data / "cases" / "one_external_positive" / "table.csv"
    radloom("run", "--model=logistic", cv__repeats=1, data__table=sheet, data__split="split")
    headline, external = written("headline"), written("metrics")["logistic"]["external"]
    assert (headline["value"], headline["low"], headline["high"]) == (external["auc"], None, None)
    assert (external["auc_low"], external["auc_high"]) == (None, None)
    assert "The external set is too small for a reliable estimate" in headline["warnings"][-1]
    assert headline["warnings"][-1] in report()

    pd.read_csv(sheet).query("split == 'test'").to_csv("new.csv", index=False)
    assert "too few patients for a confidence interval" in radloom(
        "predict", "results/models/logistic/bundle", "new.csv"
    )
    assert json.loads(Path("predictions.metrics.json").read_text())["auc_low"] is None


def test_held_out_centres_are_also_weighted_and_pooled(radloom):
    frame = centres()[20:]
    params = SMALL | {"models": "{lda: {}}", "data__site": "clinic", "cv__hold_out": "sites"}
    evaluated(radloom, **write_table(frame), **params)
    rows = pd.read_csv("results/predictions.csv").assign(sick=lambda rows: rows["target"] == "A")
    weighted = sum(len(own) * roc_auc_score(own["sick"], own["p_A"]) for _, own in rows.groupby("fold")) / len(rows)
    pooled = roc_auc_score(rows["sick"], rows["p_A"])
    assert written("metrics")["lda"]["auc_pooled"] == pytest.approx(pooled)
    assert f"the mean is {weighted:.3f}, and pooled over all cases the AUC is {pooled:.3f}" in report()
