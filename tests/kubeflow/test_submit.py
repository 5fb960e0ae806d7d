"""The real kfp client against a loopback server that speaks the v2beta1 REST API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from google.protobuf.json_format import ParseDict
from kfp.kubernetes import kubernetes_executor_config_pb2
from kfp.pipeline_spec.pipeline_spec_pb2 import PipelineSpec, PlatformSpec
from servers import free_port

STUDY = {"data__table": "data/table.csv", "kubeflow__namespace": "imaging"}


class Api(BaseHTTPRequestHandler):
    """Multi-user: it wants a token, and the token's namespace. Errors are google.rpc.Status messages."""

    def do_GET(self):
        address, state = urlsplit(self.path), self.server
        route, query = address.path.removeprefix("/pipeline/apis/v2beta1/"), parse_qs(address.query)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if self.headers.get("Authorization") != "Bearer secret":
            return self.answer(401, code=16, message="User identity is empty")
        if route == "healthz":
            return self.answer(200, **state.health)
        if route == "/pipeline/apis/v1beta1/runs/r1" and state.has_v1:
            workflow = {"status": {"nodes": dict(enumerate(state.nodes))}}
            return self.answer(200, pipeline_runtime={"workflow_manifest": json.dumps(workflow)})
        if route == "experiments":
            if body.get("namespace", query.get("namespace", [""])[0]) != "imaging":
                return self.answer(403, code=7, message="User is not authorized")
            if self.command == "POST":
                state.experiments.append(body | {"experiment_id": f"e{len(state.experiments)}"})
                return self.answer(200, **state.experiments[-1])
            name = json.loads(query["filter"][0])["predicates"][0]["stringValue"]
            found = [each for each in state.experiments if each["display_name"] == name]
            return self.answer(200, **{"experiments": found, "total_size": len(found)} if found else {})
        if route == "runs":
            if body["service_account"] != "radloom-pipeline":
                return self.answer(400, code=3, message="Failed to create a new run: unknown service account")
            state.runs.append(body)
            return self.answer(200, run_id="r1", state="PENDING")
        if route == "runs/r1":
            if (now := state.states.pop(0)) == "down":
                return self.answer(503, code=14, message="unavailable")
            tasks = [{"display_name": node["displayName"], "state": node["phase"].upper()} for node in state.nodes]
            return self.answer(200, run_id="r1", state=now, run_details={"task_details": tasks})
        return self.answer(404, code=5, message="Not Found")

    do_POST = do_GET

    def answer(self, status, **body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.experiments, server.runs, server.states, server.nodes = [], [], [], []
        server.health, server.has_v1 = {"commit_sha": "abc", "tag_name": "2.18.0", "multi_user": True}, True
        server.flag = f"--host=http://127.0.0.1:{server.server_port}/pipeline"
        monkeypatch.setenv("KF_PIPELINES_TOKEN", "secret")
        monkeypatch.setattr("radloom.kubeflow.submit._SECONDS_BETWEEN_POLLS", 0)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def pods(run):
    """Name -> container and Kubernetes settings, each checked against its protobuf schema."""
    pipeline, platform = (run["pipeline_spec"][key] for key in ("pipeline_spec", "platform_spec"))
    ParseDict(pipeline, PipelineSpec())
    ParseDict(platform, PlatformSpec())
    settings = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    for each in settings.values():
        ParseDict(each, kubernetes_executor_config_pb2.KubernetesExecutorConfig())
    executors = pipeline["deploymentSpec"]["executors"]
    return {name.removeprefix("exec-"): executors[name]["container"] | settings[name] for name in executors}


def tasks(run):
    pipeline = run["pipeline_spec"]["pipeline_spec"]
    graphs = [each["dag"] for each in (pipeline["root"], *pipeline["components"].values()) if "dag" in each]
    return {name: task for graph in graphs for name, task in graph["tasks"].items()}


def on_gpu(run):
    return {
        name
        for name, pod in pods(run).items()
        if {"accelerator", "nodeSelector", "tolerations"} & {*pod, *pod["resources"]}
    }


def test_a_run_carries_the_parameters_and_the_clusters_settings(radloom, api):
    Path("params.yaml").write_text(
        "cv: {folds: 7}\nkubeflow:\n  image: hub/radloom:1\n  volume: scans\n  mlflow_secret: login\n  memory: 3Gi\n"
        "  gpu: {image: hub/radloom:1-gpu, accelerator: amd.com/gpu, node_selector: {fast: true},"
        " tolerations: [{key: team, value: mr}]}\n"
    )
    for _ in range(2):
        radloom("submit", api.flag, "--experiment=gliomas", **STUDY)
    assert api.experiments == [{"display_name": "gliomas", "namespace": "imaging", "experiment_id": "e0"}]
    run = api.runs[1]
    request = json.loads(run["runtime_config"]["parameters"]["request"])
    assert (request["params"]["cv"], request["cohort"]) == ({"folds": 7}, {"folder": "/cohort"})
    assert "secret" not in json.dumps(request)

    found = pods(run)
    assert on_gpu(run) == {"search-splits", "train-networks"}
    assert {name for name, pod in found.items() if pod["image"] != "hub/radloom:1"} == on_gpu(run)
    training = found["train-networks"]
    assert training["resources"]["accelerator"] == {"resourceType": "amd.com/gpu", "resourceCount": "1"}
    assert training["resources"]["resourceMemoryRequest"] == "3Gi"
    assert training["nodeSelector"] == {"labels": {"fast": "true"}}
    assert training["tolerations"] == [{"key": "team", "operator": "Equal", "value": "mr"}]
    assert found["extract-cases"]["pvcMount"][0]["constant"] == "scans"
    assert found["register"]["secretAsEnv"][0]["secretName"] == "login"


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--set=kubeflow.gpu=false", set()),
        ("--set=device=cpu", set()),
        ("--model=auto", set()),
        ("--model=mlp", {"train-networks"}),
    ],
)
def test_only_networks_ask_for_a_gpu(radloom, api, option, expected):
    radloom("submit", api.flag, option, **STUDY)
    assert on_gpu(api.runs[0]) == expected


def test_cases_go_to_the_gpu_pool_only_for_deep_features(radloom, api):
    study = {"data__manifest": "data/manifest.csv", "kubeflow__namespace": "imaging"}
    for options in ({}, {"extract__sets": "deep"}, {"extract__sets": "deep", "device": "cpu"}):
        radloom("submit", api.flag, "--model=auto", **study, **options)
    assert list(map(on_gpu, api.runs)) == [set(), {"extract-cases"}, set()]
    assert pods(api.runs[1])["extract-cases"]["image"] == "radloom:cuda"


def test_a_cohort_from_its_remote_needs_no_volume(radloom, api):
    remote = STUDY | {"data__root": "data", "kubeflow__repository": "ssh://git@localhost/study.git"}
    assert "has no commit" in radloom("submit", api.flag, **remote, status=2)
    radloom("submit", api.flag, **remote, kubeflow__revision="v1")
    assert not any("pvcMount" in pod for pod in pods(api.runs[0]).values())
    assert "holds a login" in radloom(
        "submit", api.flag, **remote | {"kubeflow__repository": "https://a:b@localhost/x"}, status=2
    )


@pytest.mark.parametrize(
    ("end", "status", "message"),
    [("SUCCEEDED", 0, "succeeded"), ("FAILED", 1, "ended as FAILED"), ("CANCELED", 1, "CANCELED")],
)
def test_waiting_outlasts_a_restart_and_gives_the_runs_status(radloom, api, end, status, message):
    api.states = ["PENDING", "RUNNING", "down", "RUNNING", end]
    assert message in radloom("submit", api.flag, "--wait", **STUDY, status=status)
    assert not api.states


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--token=expired", "401: User identity is empty\nGive a valid token"),
        ("--namespace=other", "403: User is not authorized\nCheck --namespace"),
        ("--set=kubeflow.service_account=nobody", "400: Failed to create a new run"),
        ("--host=http://127.0.0.1:{port}", "404: Not Found\nCheck --host"),
        ("--host=http://127.0.0.1:{closed}", "cannot be reached"),
        ("--host=", "Name Kubeflow Pipelines' address"),
        ("--set=data.labels=../labels.csv", "lies outside"),
        ("--set=kubeflow.step_hours=0", "step_hours"),
        ("--set=cv.fold=3", "Did you mean 'folds'"),
    ],
)
def test_errors_name_their_cause(radloom, api, option, message):
    said = radloom("submit", api.flag, option.format(port=api.server_port, closed=free_port()), **STUDY, status=2)
    assert message in said
    assert "expired" not in said
    assert not api.runs


def test_a_killed_step_is_retried_for_as_long_as_the_run_may_last(radloom, api):
    radloom("submit", api.flag, **STUDY)
    found = {name: task.get("retryPolicy") for name, task in tasks(api.runs[0]).items() if "loop" not in name}
    assert {policy.get("policy") for policy in found.values() if policy} == {"POLICY_ALWAYS"}
    assert {policy["backoffMaxDuration"] for policy in found.values() if policy} == {f"{168 * 3600}s"}
    assert {name.rstrip("-0123456789") for name, policy in found.items() if not policy} == {"stop-on-error"}


def test_pull_secrets_and_timeouts_reach_every_pod(radloom, api):
    limits = {"kubeflow__step_hours": 0.5, "kubeflow__run_hours": 2, "kubeflow__retries": 5}
    radloom("submit", api.flag, **STUDY, **limits, kubeflow__pull_secrets="[hub, mirror]")
    (run,) = api.runs
    for pod in pods(run).values():
        assert [secret["secretName"] for secret in pod["imagePullSecret"]] == ["hub", "mirror"]
        assert pod["activeDeadlineSeconds"] == "1800"
    kubernetes = run["pipeline_spec"]["platform_spec"]["platforms"]["kubernetes"]
    assert kubernetes["pipelineConfig"] == {"activeDeadlineSeconds": 7200}
    assert tasks(run)["train"]["retryPolicy"].items() >= {("maxRetryCount", 5), ("backoffMaxDuration", "7200s")}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [16, 4, 4, 16]),
        ({"kubeflow__gpu__quota": 1, "kubeflow__parallel_pods": 3, "extract__sets": "deep"}, [1, 1, 1, 3]),
        ({"kubeflow__gpu": "false"}, [16] * 4),
    ],
)
def test_loops_stay_within_the_quotas(radloom, api, options, expected):
    radloom("submit", api.flag, data__manifest="manifest.csv", kubeflow__namespace="imaging", **options)
    loops = [task for name, task in sorted(tasks(api.runs[0]).items()) if "loop" in name]
    assert [loop.get("iteratorPolicy", {}).get("parallelismLimit") for loop in loops] == expected


def test_the_cache_can_be_turned_off(radloom, api):
    for options in ({}, {"kubeflow__cache": "false"}):
        radloom("submit", api.flag, **STUDY, **options)
    reused = [{name for name, task in tasks(run).items() if task.get("cachingOptions")} for run in api.runs]
    assert "train" in reused[0]
    assert not reused[0] & {"plan", "register"}
    assert not reused[1]


def test_the_gpu_pool_is_asked_for_cuda(radloom, api):
    for options in ({}, {"device": "cpu"}, {"kubeflow__gpu": "false"}):
        radloom("submit", api.flag, **STUDY, **options)
    requests = [json.loads(run["runtime_config"]["parameters"]["request"]) for run in api.runs]
    assert [request["params"].get("device") for request in requests] == ["cuda", "cpu", "cpu"]
    assert "no pod has a GPU" in radloom("submit", api.flag, **STUDY, device="cuda", kubeflow__gpu="false", status=2)


@pytest.mark.parametrize(
    ("health", "status", "message"),
    [
        ({"tag_name": "2.17.0"}, 2, "runs Kubeflow Pipelines 2.17.0, and radloom needs 2.18"),
        ({"apiServerTagName": "2.5.0"}, 2, "runs Kubeflow Pipelines 2.5.0"),  # as the gateway answers
        ({"tag_name": "unknown"}, 0, "does not give its version"),
        ({"tag_name": "2.100.0-rc.1"}, 0, ""),
    ],
)
def test_an_older_server_is_refused_before_anything_is_made(radloom, api, health, status, message):
    api.health = health
    assert message in radloom("submit", api.flag, **STUDY, status=status)
    assert bool(api.runs) == bool(api.experiments) == (status == 0)


def argo_nodes(path, *attempts):
    """The nodes of one step: a graph for each part of its path, and a pod for each phase and message."""
    parts = ["radloom-study-x7", "root", *path.split(".")]
    phase = attempts[-1][0]
    nodes = [
        {"name": ".".join(parts[: depth + 1]), "displayName": part, "type": "DAG", "phase": phase}
        for depth, part in enumerate(parts)
    ]
    for number, (phase, message) in enumerate(attempts):
        names = {"name": f"{'.'.join(parts)}({number})", "displayName": f"{parts[-1]}({number})"}
        start = f"2027-01-01T00:0{number}:00Z"
        nodes.insert(0, names | {"type": "Pod", "phase": phase, "message": message, "startedAt": start})
    return nodes


SHARD = "for-loop-4.iteration-iterations({0}:{0}).iteration-item.train-others.executor"
KILLED = ("Failed", "main: OOMKilled (exit code 137)")
STOPPED = ("Failed", "main: Error (exit code 1): The step extract stopped:\nCase c04, mask: it is empty.")


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (
            argo_nodes("stop-on-error-2.executor", STOPPED) + argo_nodes("stop-on-error-4.executor", STOPPED),
            "The step extract stopped:\nCase c04, mask: it is empty.",
        ),
        (
            argo_nodes("plan.executor", KILLED, ("Succeeded", ""))
            + argo_nodes(SHARD.format(0), ("Failed", "pod deleted"), KILLED)
            + argo_nodes(SHARD.format(1), ("Succeeded", "")),
            "The step train-others failed: OOMKilled (exit code 137)\nRaise kubeflow.memory.",
        ),
        (
            argo_nodes("train-driver", ("Failed", "main: Error (exit code 1)")),
            "The step train failed: Error (exit code 1)\nSee the log of: train.",
        ),
    ],
)
def test_waiting_names_the_step_and_its_message(radloom, api, nodes, expected):
    api.states, api.nodes = ["FAILED"], nodes
    said = radloom("submit", api.flag, "--wait", **STUDY, status=1)
    assert said.endswith(f"The run ended as FAILED.\n\n{expected}\n")


def test_waiting_names_the_step_where_the_server_keeps_the_messages_back(radloom, api):
    api.states, api.nodes, api.has_v1 = ["FAILED"], argo_nodes(SHARD.format(0), KILLED), False
    said = radloom("submit", api.flag, "--wait", **STUDY, status=1)
    assert said.endswith("See the log of: train-others.\n")
    assert not any(word in said for word in ("executor", "root", "loop"))
