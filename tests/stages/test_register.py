import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from servers import free_port
from synthetic import QUICK, table, write_table

from radloom.tracking.runs import MlflowClient

pytestmark = pytest.mark.usefixtures("blank_figures")

MODELS = {"models": "{small: {kind: logistic, C: 0.01}, net: {kind: mlp, epochs: 2}}"}


def runs():
    client = MlflowClient(os.environ["MLFLOW_TRACKING_URI"])
    return client, client.search_runs([client.get_experiment_by_name("radloom").experiment_id])


@pytest.mark.draws
def test_a_study_is_a_parent_with_a_child_per_model(radloom):
    subprocess.run(
        "git init -q && git -c user.name=t -c user.email=t@t commit -qm x --allow-empty", shell=True, check=True
    )
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    radloom("run", **write_table(table()), **QUICK, **MODELS, data__exclude="case007")

    client, found = runs()
    (parent,) = (run for run in found if "mlflow.parentRunId" not in run.data.tags)
    children = {
        run.info.run_name: run for run in found if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id
    }
    expected = json.loads(Path("results/metrics.json").read_text())
    assert {name: run.data.metrics["auc"] for name, run in children.items()} == {
        m: v["auc"] for m, v in expected.items()
    }
    assert children["small"].data.params["model.C"] == "0.01"
    assert children["net"].data.params["model.width"] == "32"
    assert parent.data.params["cv.folds"] == "3"
    assert parent.data.tags["mlflow.source.git.commit"] == commit
    assert {file.path for file in client.list_artifacts(children["net"].info.run_id)} == {
        "model",
        "roc.png",
        "confusion.png",
    }
    assert {"report.html", "report.docx"} <= {file.path for file in client.list_artifacts(parent.info.run_id)}
    logged = [Path("mlflow.db"), *Path("mlruns").rglob("*.*")]
    assert not any(b"case0" in file.read_bytes() for file in logged)


def test_a_study_is_logged_once_and_other_data_get_another_digest(radloom):
    params = write_table(table()) | QUICK
    assert "Logged to MLflow" in radloom("run", "--model=logistic", **params)
    assert "Already in MLflow" in radloom("run", "--model=logistic", **params)
    radloom("run", "--model=logistic", **params | write_table(table(seed=1)))
    assert len(runs()[1]) == 4
    assert len({run.data.tags["radloom.data_digest"] for run in runs()[1]}) == 2


def test_runs_have_telling_names_and_a_repeated_model_is_ranked_once(radloom):
    params = write_table(table()) | QUICK | {"models": "{a: {kind: logistic}, b: {kind: logistic, C: 0.1}}"}
    radloom("run", **params)
    radloom("run", **params, models__b__C=0.01)
    client, found = runs()
    assert len({run.info.run_name for run in found}) == len(found)
    assert {"Study 1: target", "Study 2: models.b.C=0.01"} < {run.info.run_name for run in found}

    experiment = client.get_experiment_by_name("radloom")
    view = json.loads(json.loads(experiment.tags["mlflow.sharedViewState.radloom-ranking"])["state"])
    shown = client.search_runs([experiment.experiment_id], view["searchFilter"])
    versions = {run.info.run_name: run.data.tags["radloom.model_version"] for run in shown}
    assert versions == {"a": "1", "b": "2", "b (study 2)": "3"}
    assert view["orderByKey"] == "metrics.`auc`"


def test_runs_have_the_verdict_the_dataset_and_the_time_that_the_work_took(radloom, monkeypatch):
    from radloom.stages import train

    def slow_train(*arguments, real=train.train, **options):
        time.sleep(1)
        return real(*arguments, **options)

    params = write_table(table()) | QUICK
    with monkeypatch.context() as patch:  # the server is down at first, so the study is logged from the cache
        patch.setattr(train, "train", slow_train)
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        radloom("run", "--model=logistic", **params, status=2)
    radloom("run", "--model=logistic", **params)
    child, parent = sorted(runs()[1], key=lambda run: "mlflow.parentRunId" not in run.data.tags)
    assert 1000 < child.info.end_time - child.info.start_time < parent.info.end_time - parent.info.start_time
    headline = json.loads(Path("results/headline.json").read_text())
    for run in (child, parent):
        assert run.data.tags["mlflow.note.content"].startswith(headline["sentence"])
        assert "Warning: Possibly the label in disguise" in run.data.tags["mlflow.note.content"]
        assert run.data.tags["mlflow.source.name"].startswith("radloom")
        assert [each.dataset.name for each in run.inputs.dataset_inputs] == ["table.csv"]
        assert (run.data.metrics["auc"], run.data.metrics["auc_low"]) == (headline["value"], headline["low"])


def test_an_interrupted_register_leaves_no_running_run_and_is_completed_later(radloom, monkeypatch):
    left_by_a_kill = []

    def interrupt(*_, **__):
        left_by_a_kill.extend(run.info.status for run in runs()[1])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        for method in ("log_artifact", "log_artifacts"):
            patch.setattr(MlflowClient, method, interrupt)
        radloom("run", "--model=logistic", **write_table(table()), **QUICK, status=130)
    assert set(left_by_a_kill) == {"KILLED"}

    client, (begun, _) = runs()
    abandoned = client.create_run(begun.info.experiment_id, tags={"radloom.study_digest": "other"}).info.run_id
    of_a_user = client.create_run(begun.info.experiment_id).info.run_id
    radloom("register")
    statuses = {run.info.run_id: run.info.status for run in runs()[1]}
    assert (statuses.pop(abandoned), statuses.pop(of_a_user)) == ("KILLED", "RUNNING")
    assert list(statuses.values()) == ["FINISHED"] * 2
    assert all(len(client.get_metric_history(run_id, "auc")) == 1 for run_id in statuses)


def test_names_in_a_description_stay_text():
    from radloom.tracking.runs import as_markdown

    assert as_markdown(["![a](b) <i> _c_ two_stage"]) == r"!\[a\](b) &lt;i> \_c_ two_stage"


def test_a_server_that_is_down_costs_no_results(radloom, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    said = radloom("run", "--model=logistic", **write_table(table()), **QUICK, status=2)
    assert "radloom register" in said
    assert "secret" not in said
    assert Path("results/report.html").exists()


def test_telemetry_is_off():
    script = "import radloom.tracking.runs, mlflow.telemetry.client as c; print(c.get_telemetry_client() is None)"
    script += "\nwith radloom.tracking.mlflow_settings(): assert c.is_telemetry_disabled()"
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("MLFLOW", "PYTEST", "CI"))}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "True\n"


def test_a_later_commit_and_a_moved_study_are_followed(radloom, monkeypatch, tmp_path):
    def run(*arguments):
        subprocess.run([sys.executable, "-m", "radloom", *arguments], check=True)

    Path("old").mkdir()
    monkeypatch.chdir("old")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    run("run", "--model=logistic", f"--set=data.table={write_table(table())['data__table']}")
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new"))
    subprocess.run(
        "git init -q && git -c user.name=t -c user.email=t@t commit -qm x --allow-empty", shell=True, check=True
    )
    run("register")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/new/mlflow.db")
    client, found = runs()
    assert "mlflow.source.git.commit" in client.get_model_version("radloom", "1").tags
    run("predict", "models:/radloom/1", "table.csv")
    assert len(found) == 2
    assert all(
        "mlflow.source.git.commit" in each.data.tags and client.list_artifacts(each.info.run_id) for each in found
    )


def test_trials_are_one_table_and_one_series(radloom):
    radloom("run", **write_table(table()), **QUICK, models="{tuned: {kind: logistic, tune: true}}")
    client, found = runs()
    (child,) = (run for run in found if run.info.run_name == "tuned")
    assert len(found) == 2
    assert "trials.csv" in {file.path for file in client.list_artifacts(child.info.run_id)}
    series = [point.value for point in client.get_metric_history(child.info.run_id, "best_inner_auc")]
    assert len(series) == 8
    assert "chosen.C" in child.data.params
