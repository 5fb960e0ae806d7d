"""The steps one by one, as in pods, against a loopback server that answers as Kubernetes does."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from kubernetes import client
from mlflow import MlflowClient
from synthetic import table, write_table

from radloom.errors import InputError
from radloom.kubeflow import planning, steps
from radloom.kubeflow.errors import handing_on_errors
from radloom.kubeflow.request import Request

CPU_IMAGE, GPU_IMAGE = "hub/radloom@sha256:" + "c" * 64, "hub/radloom@sha256:" + "9" * 64


class Kubernetes(BaseHTTPRequestHandler):
    def do_GET(self):
        image = self.server.images[0] if len(self.server.images) == 1 else self.server.images.pop(0)
        state = {"image": "hub/radloom:1", "ready": True, "restartCount": 0}
        containers = [state | {"name": "wait", "imageID": "argo"}, state | {"name": "main", "imageID": image}]
        self.send_response(200 if image is not None and self.path == "/api/v1/namespaces/runs/pods/step" else 403)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"status": {"containerStatuses": containers}}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def pod(monkeypatch, tmp_path):
    """`images` are what Kubernetes will say of the pod, one after the other. None is a refusal."""
    with HTTPServer(("127.0.0.1", 0), Kubernetes) as server:
        server.images, server.message = [CPU_IMAGE], tmp_path / "termination-log"
        monkeypatch.setenv("RADLOOM_POD", "step")
        monkeypatch.setenv("RADLOOM_POD_NAMESPACE", "runs")
        monkeypatch.setattr("radloom.kubeflow.pod._TERMINATION_LOG", server.message)
        monkeypatch.setattr("radloom.kubeflow.request.MOUNT", str(tmp_path))
        monkeypatch.setattr("kubernetes.config.load_incluster_config", lambda: None)
        configuration = client.Configuration(f"http://127.0.0.1:{server.server_port}")
        configuration.proxy = None
        monkeypatch.setattr(client.Configuration, "_default", configuration)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def page(name):
    return SimpleNamespace(path=str(Path(name).absolute()), uri=f"minio://runs/{name}")


def plan(*assignments, model="logistic"):
    write_table(table())
    given = ["data.table=table.csv", "cv.folds=3", "cv.repeats=1", *assignments]
    return planning.plan(Request(None, given, [model]).job().text(), page("sheets.html"))


def prepare(*assignments, model="logistic"):
    """The steps up to the training. Gives the jobs of both plans."""
    jobs = plan(*assignments, model=model)
    steps.extract(jobs["extract"], [], "features", page("check.html"))
    steps.preprocess(jobs["preprocess"], ["features"], "study")
    return jobs | planning.plan_training(jobs["models"], ["study"])


def finish(jobs, *shards):
    steps.train("train", jobs["models"], ["study", *shards], "models")
    steps.evaluate(jobs["evaluate"], ["features", "study", "models"], "results", "report.html", "word")
    return steps.register(jobs["register"], ["results"])


def test_networks_need_a_gpu_only_in_their_shard_and_the_lineage_has_each_image(radloom, pod, monkeypatch, empty_store):
    Path("mlflow.db").write_bytes(Path(empty_store).read_bytes())
    jobs = prepare("models.mlp.epochs=2", model="mlp")
    (shard,) = jobs["network_shards"]
    assert json.loads(shard)["params"]["device"] == "cuda"

    monkeypatch.setattr("radloom.models.device._gpu_failure", lambda: "the driver is too old.")
    with pytest.raises(SystemExit):  # so that Kubeflow tries it again
        steps.train("train-networks", shard, ["study"], "networks")
    assert pod.message.read_text().startswith("The step train-networks stopped:\ndevice is cuda, but torch cannot")
    assert not Path("networks").exists()

    pod.images = ["", f"docker-pullable://{GPU_IMAGE}", CPU_IMAGE]  # at first the node has not reported it
    with monkeypatch.context() as patch:  # the CPU stands in for a GPU
        patch.setattr("radloom.models.device._gpu_failure", lambda: None)
        patch.setattr("radloom.models.device.torch", SimpleNamespace(device=lambda _: torch.device("cpu")))
        steps.train("train-networks", shard, ["study"], "networks")
    monkeypatch.setattr("radloom.models.device._gpu_failure", lambda: "this pod has none.")
    receipt, last_jobs = finish(jobs, "networks")
    steps.stop_on_error(last_jobs)

    receipt, mlflow = json.loads(receipt), MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}")
    version = mlflow.get_model_version(receipt["model"], receipt["versions"]["mlp"])
    for tags in (version.tags, mlflow.get_run(receipt["run_id"]).data.tags):
        assert tags["radloom.container_images"] == f"{GPU_IMAGE} {CPU_IMAGE}"


def test_a_pod_that_may_not_read_itself_says_so_and_goes_on(pod, capsys):
    pod.images = [None]
    prepare()
    assert "The digest of this pod's image is unknown (Forbidden)" in capsys.readouterr().err
    assert [file.read_text() for file in Path("study").glob(".image-*")] == ["unknown"]


def test_a_writable_cohort_gets_a_warning(capsys):
    plan()
    assert "Mount its volume read-only" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("data.table=absent.csv", "absent.csv"),
        ("data.target=grade", "The check's page: minio://runs/sheets.html"),
        ("cv.folds=50", "The check's page: minio://runs/sheets.html"),
    ],
)
def test_an_error_in_the_sheets_fails_only_the_step_after_the_plan(pod, assignment, message):
    jobs = plan(assignment)
    assert not pod.message.exists()
    with pytest.raises(SystemExit):
        steps.stop_on_error(jobs["case_shards"])
    assert pod.message.read_text().startswith("The step plan stopped:\n")
    assert message in pod.message.read_text()


def test_an_error_in_training_is_passed_along_to_the_last_step(pod):
    jobs = prepare("models.logistic.columns=[absent*]")
    steps.train("train-others", jobs["models"], ["study"], "others")
    receipt, last_jobs = finish(jobs, "others")
    assert (receipt, pod.message.exists()) == ("{}", False)
    for step, texts in {"plan-training": jobs["plain_shards"], "train-others": last_jobs}.items():
        with pytest.raises(SystemExit):
            steps.stop_on_error(texts)
        assert pod.message.read_text().startswith(f"The step {step} stopped:\n")
        assert "absent*" in pod.message.read_text()


@pytest.mark.parametrize("cause", [ConnectionError, MemoryError, torch.OutOfMemoryError])
def test_an_error_of_the_machine_is_not_handed_on_for_later_runs_to_reuse(pod, cause):
    def work():
        try:
            raise cause
        except cause:
            raise InputError("é" * 5000) from None

    with pytest.raises(SystemExit), handing_on_errors("extract", "features"):
        work()
    assert not Path("features").exists()
    assert 2900 < len(pod.message.read_text("utf-8").encode()) <= 3000


def test_a_crash_and_a_deleted_artifact_leave_their_cause(pod):
    with pytest.raises(KeyError), handing_on_errors("train", "models"):
        raise KeyError("auc")
    assert pod.message.read_text() == "KeyError: 'auc'"
    with pytest.raises(SystemExit):
        steps.preprocess(plan()["preprocess"], ["deleted"], "study")
    assert "Submit with kubeflow.cache: false" in pod.message.read_text()


def test_submitting_one_model_leaves_the_challenger_on_a_better_one(radloom):
    models = "{strong: {kind: logistic}, weak: {kind: forest, trees: 1}}"
    radloom("run", **write_table(table()), cv__folds=3, cv__repeats=1, models=models)
    Path("results").rename("earlier")
    receipt, _ = finish(prepare(f"models={models}", model="weak"))

    mlflow = MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}")
    assert list(json.loads(receipt)["versions"]) == ["weak"]
    assert mlflow.get_model_version_by_alias("radloom", "challenger").tags["model"] == "strong"
