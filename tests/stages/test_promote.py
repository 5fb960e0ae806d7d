import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from synthetic import OUTCOMES, QUICK, table, with_outcome, write_table

from radloom.cli import main
from radloom.tracking.runs import MlflowClient

pytestmark = pytest.mark.usefixtures("blank_figures")

COHORT = table(rows=300, signal=0.6)
MODELS = {"models": "{weak: {kind: logistic, columns: '*f[12]'}, strong: {kind: logistic}}"}


def client():
    return MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}")


def aliases():
    return {alias: int(version) for alias, version in client().get_registered_model("radloom").aliases.items()}


def written(name):
    return json.loads(Path(f"results/{name}.json").read_text())


@pytest.fixture(scope="module")
def finished_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        parameters = write_table(COHORT[:80]) | QUICK | MODELS
        assert main(["run", "--jobs=1", *(f"--set={k.replace('__', '.')}={v}" for k, v in parameters.items())]) == 0
    return folder


@pytest.fixture
def study(radloom, finished_study, monkeypatch):
    """Version 1 is weak and version 2 strong."""
    shutil.copytree(finished_study, ".", dirs_exist_ok=True)
    monkeypatch.delenv("MLFLOW_TRACKING_URI")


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


def test_the_figures_of_all_models_have_the_same_names(radloom, study):
    for number in "12":
        files = client().list_artifacts(client().get_model_version("radloom", number).run_id)
        assert {"roc.png", "confusion.png"} < {file.path for file in files}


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


@pytest.mark.parametrize(("kind", "metric"), [("classes", "auc"), ("survival", "c_index"), ("continuous", "r2")])
@pytest.mark.draws
def test_a_model_that_cannot_be_told_from_chance_is_refused(radloom, kind, metric):
    noise = table(rows=40, signal=0)
    cases = noise if kind == "classes" else with_outcome(noise, kind, np.zeros(len(noise)))
    model = "logistic" if kind == "classes" else "ridge"
    radloom("run", f"--model={model}", **write_table(cases), **QUICK, **OUTCOMES.get(kind, {}))
    said = radloom("promote", **{f"promote__min_{metric}": -9 if metric == "r2" else 0}, status=2)
    (failed,) = (line for line in said.splitlines() if "FAILED" in line and "predict" not in line)
    headline = written("headline")
    assert f"{headline['low']:.3f} to {headline['high']:.3f}, it cannot be told from chance" in failed
    ranking = json.loads(client().get_experiment_by_name("radloom").tags["mlflow.sharedViewState.radloom-ranking"])
    assert json.loads(ranking["state"])["orderByKey"] == f"metrics.`{metric}`"


@pytest.mark.draws
def test_a_model_that_never_finds_the_positive_class_is_refused(radloom):
    radloom("run", **write_table(COHORT[:80]), **QUICK, models="{blind: {kind: logistic, threshold: 0.9999999999}}")
    metrics = written("metrics")["blind"]
    assert metrics["sensitivity"] == 0
    assert metrics["auc_low"] > 0.8
    said = radloom("promote", status=2)
    assert "more than one class" in said
    assert "threshold: youden" in said


def test_the_best_of_several_is_judged_by_the_corrected_result(radloom):
    cases, rng = table(rows=60, features=4), np.random.default_rng(0)
    values = np.linspace(-1, 1, 30)
    for column in cases.columns[2:]:  # each tells the class equally well, so the best model is so by luck
        cases[column] = np.column_stack([rng.permutation(values), rng.permutation(values) + 0.7]).ravel()
    models = "{" + ", ".join(f"m{n}: {{kind: logistic, columns: '*f{n}'}}" for n in range(4)) + "}"
    radloom("run", **write_table(cases), **QUICK, models=models)
    scores = {name: own["auc"] for name, own in written("metrics").items()}
    second, best = sorted(scores, key=scores.get)[-2:]
    radloom("promote", promote__min_auc=scores[best] - 1e-9, status=2)
    corrected = written("headline")["value"]
    assert corrected < scores[second]
    finding = f"corrected for the choice among 4 models, its AUC is {corrected:.4f}, under"
    for which in ([], [f"--version={best}"], [f"--version={second}"]):
        assert finding in radloom("promote", *which, promote__min_auc=corrected + 1e-9, status=2)

    radloom("run", f"--model={best}", data__table="table.csv", **QUICK, models=models)  # it was chosen all the same
    assert finding in radloom("promote", promote__min_auc=corrected + 1e-9, status=2)


def test_an_external_set_decides_where_there_is_one(radloom):
    cases = COHORT[:140].assign(split=["train"] * 80 + ["test"] * 60)
    cases.loc[80:, "target"] = np.random.default_rng(0).permutation(cases["target"][80:])
    radloom("run", "--model=logistic", **write_table(cases), **QUICK, data__split="split", data__external="test")
    assert written("metrics")["logistic"]["auc_low"] > 0.8
    said = radloom("promote", status=2)
    assert f"On the external set, its AUC is {written('headline')['value']:.4f}" in said


def test_a_warning_stops_a_promotion_until_it_is_accepted_or_overridden(radloom, monkeypatch, capsys):
    leak = (COHORT["target"][:80] == "A") + np.linspace(0, 0.1, 80)
    radloom("run", "--model=logistic", **write_table(COHORT[:80].assign(a__t1__leak=leak)), **QUICK)
    said = radloom("promote", status=2)
    assert "label in disguise: a__t1__leak" in said
    assert "To accept a warning" in said
    radloom("promote", promote__accepted_warnings="The centre alone predicts", status=2)
    radloom("promote", promote__accepted_warnings="label", status=2)  # it would accept too much
    assert "would become" in radloom("promote", "--dry-run", promote__accepted_warnings="the label in disguise")

    monkeypatch.setenv("LOGNAME", "ada")
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "promoter")
    radloom("promote", "--override=known at the scan")
    tags = client().get_model_version("radloom", "1").tags
    assert tags["radloom.promoted_by"] == "ada (MLflow account promoter)"
    assert all(part in tags["radloom.override"] for part in ("ada", "known at the scan", "a__t1__leak"))
    main(["promote", "--history"])
    assert "by ada (MLflow account promoter)" in capsys.readouterr().out


def test_a_holdout_must_be_large_enough(radloom, study):
    radloom("promote", "--version=1", promote__min_auc=0.5)
    radloom("run", "--model=logistic", **write_table(COHORT[80:160]), **QUICK)
    new = COHORT[160:]
    for cases, cause in (
        (new[:2], "2 patients with an outcome"),
        (new[(new["target"] == "A") | (new.index < 170)], "5 patients of the class B"),
    ):
        cases.to_csv("new.csv", index=False)
        assert cause in radloom("promote", promote__holdout="new.csv", status=2)
    radloom("promote", promote__holdout="new.csv", promote__min_holdout_events=5, promote__min_auc=0.99999, status=2)
    assert aliases()["champion"] == 1


def test_a_holdout_that_is_named_tests_the_first_champion_too(radloom, study):
    new = COHORT[160:]
    new.assign(target=new["target"].to_numpy()[::-1]).to_csv("swapped.csv", index=False)
    assert "FAILED  Holdout" in radloom("promote", promote__holdout="swapped.csv", status=2)


def test_floors_and_ceilings_and_a_dry_run(radloom, study):
    metrics = written("metrics")["strong"]
    for key, name, beyond in (("floors", "sensitivity", 1e-9), ("ceilings", "brier", -1e-9)):
        radloom("promote", "--dry-run", **{f"promote__{key}__{name}": f"{metrics[name] + beyond:.12f}"}, status=2)
        radloom("promote", "--dry-run", **{f"promote__{key}__{name}": f"{metrics[name] - beyond:.12f}"})
    assert "Did you mean 'sensitivity'" in radloom("promote", promote__floors="{sensitivty: 0.1}", status=2)
    radloom("promote", "--dry-run", "--version=1", "--override=to try it", promote__min_auc=1)
    model = client().get_registered_model("radloom")
    assert not model.tags
    assert "champion" not in model.aliases
    assert "radloom.override" not in client().get_model_version("radloom", "1").tags


def test_plain_promote_takes_this_folders_study_and_no_experiment(radloom, study):
    radloom("run", "--out=trial", data__table="table.csv", **QUICK, models="{weak: {kind: logistic, C: 0.1}}")
    assert aliases() == {"challenger": 3}
    radloom("promote")
    assert aliases()["champion"] == 2
    assert "version 1 (weak)" in radloom("promote", "--version=weak", status=2)

    shutil.rmtree("results")
    assert "the candidate is the challenger" in radloom("promote", "--dry-run", "--override=to see which")


def test_results_that_are_out_of_date_or_not_registered_are_not_promoted(radloom, study):
    Path("params.yaml").write_text("cv: {seed: 7}")
    assert "cv.seed was" in radloom("promote", status=2)
    Path("params.yaml").unlink()
    client().delete_model_version("radloom", "2")
    assert "Run `radloom register`" in radloom("promote", status=2)


def test_a_version_that_was_rolled_back_needs_an_override(radloom, study):
    radloom("promote", "--version=1", promote__min_auc=0.5)
    radloom("promote")
    radloom("promote", "--rollback=false alarms")
    assert "false alarms" in radloom("promote", status=2)
    assert "false alarms" in client().get_model_version("radloom", "2").tags["radloom.rolled_back"]
    radloom("promote", "--override=the scanner was at fault")
    radloom("promote", "--rollback", "--dry-run")
    assert aliases()["champion"] == 2


def test_running_one_model_does_not_displace_a_better_one(radloom, study):
    radloom("run", "--model=weak", data__table="table.csv", **QUICK, **MODELS)
    assert aliases() == {"challenger": 2}
    radloom("promote")
    assert aliases()["champion"] == 2


def test_versions_and_history_without_the_later_records_are_still_judged(radloom, study, capsys):
    """As release 0.1.0 wrote them."""
    for number in "12":
        for tag in ("radloom.result", "radloom.metric"):
            client().delete_model_version_tag("radloom", number, tag)
    Path("results/headline.json").unlink()
    move = {"time": "2026-01-01T00:00:00+00:00", "action": "promote", "before": None, "after": 1, "why": "It passed."}
    client().set_registered_model_tag("radloom", "radloom.history.0001", json.dumps(move))
    client().set_registered_model_alias("radloom", "champion", "1")
    assert "recorded no warnings" in radloom("promote")
    radloom("promote", "--rollback")
    assert aliases()["champion"] == 1
    main(["promote", "--history"])
    assert "by unknown  It passed." in capsys.readouterr().out


def test_a_long_record_fits_a_servers_tag(radloom, study):
    floors = {f"promote__floors__{'x' * 60}{n}": 1 for n in range(25)}
    radloom("promote", "--override=" + '"' * 1000, **floors)
    (record,) = client().get_registered_model("radloom").tags.values()
    assert 4000 < len(record) <= 5000
    assert json.loads(record)["why"].startswith('Override: """')
