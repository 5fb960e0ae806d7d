import json
import os
from pathlib import Path

import pytest
from synthetic import QUICK, table, write_table

from radloom.cli import main
from radloom.tracking.runs import MlflowClient

COHORT = table(rows=300, signal=0.6)
MODELS = {"models": "{weak: {kind: logistic, columns: '*f[12]'}, strong: {kind: logistic}}"}


def client():
    return MlflowClient(os.environ["MLFLOW_TRACKING_URI"])


def aliases():
    return {alias: int(version) for alias, version in client().get_registered_model("radloom").aliases.items()}


@pytest.fixture
def study(radloom):
    """Version 1 is weak and version 2 strong."""
    radloom("run", **write_table(COHORT[:80]), **QUICK, **MODELS)


def test_bundles_are_versioned_once_with_their_lineage(radloom, study):
    assert aliases() == {"challenger": 2}
    version = client().get_model_version("radloom", "2")
    run = client().get_run(version.run_id)
    assert float(version.tags["auc"]) == json.loads(Path("results/metrics.json").read_text())["strong"]["auc"]
    assert version.tags["radloom.data_digest"] == run.data.tags["radloom.data_digest"]
    assert json.loads(version.tags["radloom.parameters"])["cv"]["folds"] == 3

    assert "0 of 2 bundles are new" in radloom("run", "--out=again", data__table="table.csv", **QUICK, **MODELS)
    said = radloom("run", data__table="table.csv", **QUICK, **MODELS, models__weak__C=0.1)
    assert "1 of 2 bundles are new" in said
    assert len(client().search_model_versions()) == 3


def test_a_bundle_that_was_not_evaluated_is_not_registered(radloom, study):
    radloom("train", "--model=weak", **MODELS, models__weak__C=0.1)
    assert "Run `radloom evaluate`" in radloom("register", status=2)


def test_on_the_same_folds_only_a_better_model_passes_and_promotions_can_be_undone(radloom, study, capsys):
    assert "under promote.min_auc" in radloom("promote", promote__min_auc=0.999, status=2)
    assert "no earlier champion" in radloom("promote", "--rollback", status=2)
    radloom("promote", "--version=1", promote__min_auc=0.5)
    assert "on the same folds" in radloom("promote")
    assert "champion already" in radloom("promote")
    assert "not promoted" in radloom("promote", "--version=1", promote__min_auc=0.5, status=2)
    assert aliases()["champion"] == 2

    radloom("promote", "--version=1", "--override=it is cheaper")
    for expected in (2, 1):
        radloom("promote", "--rollback=a complaint")
        assert aliases()["champion"] == expected
    radloom("promote", "--rollback", status=2)

    main(["promote", "--history"])
    history = capsys.readouterr().out.splitlines()
    assert [line.split("  ")[2] for line in history] == ["none -> 1", "1 -> 2", "2 -> 1", "1 -> 2", "2 -> 1"]
    assert "Override: it is cheaper (The gate refused" in history[2]


@pytest.mark.parametrize("other", [{"cv__seed": 1}, {"data__exclude": "case003"}])
def test_other_folds_do_not_compare(radloom, study, other):
    radloom("promote", "--version=1", promote__min_auc=0.5)
    radloom("run", "--model=logistic", data__table="table.csv", **QUICK, **other)
    assert "promote.holdout" in radloom("promote", status=2)


def test_other_data_are_compared_on_a_holdout_that_trained_neither(radloom, study):
    radloom("promote", "--version=1", promote__min_auc=0.5)
    radloom("run", **write_table(COHORT[80:160]), **QUICK, **MODELS)
    for name, rows in {"old": slice(70, 80), "new": slice(150, 300), "clean": slice(160, 300)}.items():
        COHORT[rows].assign(id="renamed" + COHORT["id"]).to_csv(f"{name}.csv", index=False)
    assert "10 of its cases trained radloom version 1" in radloom("promote", promote__holdout="old.csv", status=2)
    assert "10 of its cases trained radloom version 4" in radloom("promote", promote__holdout="new.csv", status=2)
    assert "on 140 cases of clean.csv" in radloom("promote", promote__holdout="clean.csv")
    radloom("promote", "--version=1", promote__holdout="clean.csv", promote__min_auc=0, status=2)
    assert aliases()["champion"] == 4


def test_rows_go_to_mlflow_only_on_request(radloom, study):
    assert not list(Path("mlruns").rglob("predictions.csv"))
    radloom("register", tracking__predictions=True)
    assert list(Path("mlruns").rglob("predictions.csv"))
    assert len(client().search_model_versions()) == 2


def test_no_store_is_made_by_looking_for_one(radloom, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert "no mlflow.db here" in radloom("promote", status=2)
    assert not Path("mlflow.db").exists()
