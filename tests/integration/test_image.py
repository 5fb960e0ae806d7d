"""The image, as a pod uses it."""

import json
from pathlib import Path

import image
import pytest
import yaml
from processes import output, run
from synthetic import write_cohort

from radloom.kubeflow.cohort import MOUNT
from radloom.kubeflow.job import Job
from radloom.kubeflow.pod import NAME_VARIABLE, NAMESPACE_VARIABLE, image_tags
from radloom.kubeflow.request import Request
from radloom.params.kubeflow import Kubeflow
from radloom.runtime.stamp import shipped


@pytest.fixture
def inside(built, tmp_path):
    """Runs a command in the image, with cohort/ where the claim is mounted."""
    volumes = {"/tmp": image.writable(tmp_path / "tmp"), f"{MOUNT}:ro": image.writable(tmp_path / "cohort")}
    with image.container(volumes, {"NUMBA_DEBUG_CACHE": "1"}) as prefix:
        yield lambda *command: output(*prefix, "sh", "-c", '"$@" 2>&1', "sh", *command)


def compiled(component, parameters, **outputs):
    """The command and arguments of pipelines/study.yaml, filled in as Kubeflow's launcher fills them."""
    pipeline, _ = yaml.safe_load_all(shipped("pipelines/study.yaml"))
    container = pipeline["deploymentSpec"]["executors"][f"exec-{component}"]["container"]
    given = {"inputs": {"parameterValues": parameters}, "outputs": outputs | {"outputFile": "/tmp/output.json"}}
    return [json.dumps(given) if word == "{{$}}" else word for word in container["command"] + container["args"]]


def artifact(name, kind):
    return {name: {"artifacts": [{"name": name, "uri": f"/tmp/{name}", "type": {"schemaTitle": f"system.{kind}"}}]}}


def test_a_step_reads_its_images_digest_from_kubernetes(built, cluster, tmp_path):
    digest, account = "hub/radloom@sha256:" + "1" * 64, Kubeflow().service_account
    container = {"name": "main", "image": "hub/radloom:1"}
    pod = {"metadata": {"name": "step", "namespace": "kubeflow"}, "spec": {"containers": [container], "nodeName": "n"}}
    cluster.create({"apiVersion": "v1", "kind": "Pod"} | pod)
    status = {"status": {"containerStatuses": [container | {"imageID": digest, "ready": True, "restartCount": 0}]}}
    cluster.kubectl("patch", "pod/step", "--namespace=kubeflow", "--subresource=status", "-p", json.dumps(status))

    login = image.writable(tmp_path / "login")
    (login / "token").write_text(cluster.kubectl("create", "token", account, "--namespace=kubeflow"))
    (login / "ca.crt").write_bytes(cluster.certificate.read_bytes())
    volumes = {
        "/tmp": image.writable(tmp_path / "tmp"),
        "/run/secrets/kubernetes.io/serviceaccount": login,  # /var/run is a link to /run
    }
    variables = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": cluster.port}
    with image.container(volumes, variables | {NAME_VARIABLE: "step", NAMESPACE_VARIABLE: "kubeflow"}) as prefix:
        idle = run(*prefix, *compiled("extract-cases", {"job": Job().text()}, artifacts=artifact("cases", "Dataset")))
    assert image_tags(Path("tmp/cases")) == {"radloom.container_images": digest}, idle.stderr


@pytest.mark.parametrize(
    "extract",
    [
        "{sets: [pyradiomics, aerts, rqa], wavelet: true, log_sigmas: [2], spacing: 1.5}",
        "{preset: ct, in_plane: true}",
        "{sets: [ibsi], preset: ct, spacing: 1.5, filters: [{kind: laws, kernels: L5E5E5}, {kind: simoncelli}]}",
        "{settings: {setting: {normalize: true, distances: [1, 2]}, imageType: {Original: {}, Wavelet: {}}}}",
        "{engine: pyradiomics}",
    ],
)
def test_compiled_commands_extract_from_the_volume_and_compile_nothing(inside, extract):
    regions = write_cohort("cohort/data")["data__regions"]
    Path("cohort/params.yaml").write_text(
        f"data: {{manifest: data/manifest.csv, regions: {regions}}}\ncv: {{folds: 3}}\nextract: {extract}"
    )
    request = Request(Path("cohort/params.yaml"), [], []).job().text()
    said = inside(*compiled("plan", {"request": request}, artifacts=artifact("check", "HTML")))
    assert "12 cases" in said
    assert "read-only" not in said  # it is
    job = json.loads(Path("tmp/output.json").read_text())["parameterValues"]["case_shards"][0]

    said = inside(*compiled("extract-cases", {"job": job}, artifacts=artifact("cases", "Dataset")))
    shard = Path("tmp/cases/cache/shard1.json")
    assert len(json.loads(shard.read_text())) == 3
    assert shard.stat().st_uid == image.USER
    assert "data loaded" in said
    assert "data saved" not in said


def test_a_kernel_that_the_image_lacks_is_compiled_into_tmp(inside):
    script = "import numpy as np; from radloom.features.histogram import entropy; print(entropy(np.ones(8)[::2]))"
    first, second = (inside("python", "-c", script) for _ in range(2))
    assert "data saved to '/tmp/" in first
    assert "data saved" not in second
    assert first.endswith(second.splitlines()[-1])


def test_kernels_are_for_any_cpu(inside):
    script = "from numba.core.registry import cpu_target; print(cpu_target.target_context.codegen().magic_tuple()[1:])"
    assert inside("python", "-c", script) == "('generic', '')"


def test_no_import_compiles_bytecode(inside):
    said = inside("sh", "-c", "python -v -c 'import kfp, mlflow, radloom.stages.train, torch' 2>&1")
    assert "train.cpython" in said
    assert [line for line in said.splitlines() if "code object from" in line and line.endswith(".py")] == []
