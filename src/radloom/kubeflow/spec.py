"""The compiled pipeline, with one cluster's settings in place of the defaults."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import yaml

from radloom.kubeflow.request import Request
from radloom.params.kubeflow import Gpu, Kubeflow
from radloom.runtime.stamp import shipped
from radloom.study import needs_search

_LIGHT_STEPS = ("anchor", "stop-on-error", "register")


def pipeline_for(request: Request, cluster: Kubeflow) -> str:
    pipeline, platform = _compiled()
    kubernetes = platform["platforms"]["kubernetes"]
    on_gpu = _steps_on_gpu(request) if cluster.gpu and request.params.device != "cpu" else set()
    for name, executor in pipeline["deploymentSpec"]["executors"].items():
        step, pod = name.removeprefix("exec-"), kubernetes["deploymentSpec"]["executors"][name]
        _place(executor["container"], pod, cluster, cluster.gpu if step in on_gpu else None)
        _connect(pod, cluster)
        pod["activeDeadlineSeconds"] = str(seconds(cluster.step_hours))
        if not step.startswith(_LIGHT_STEPS):
            _size(executor["container"]["resources"], cluster)
    deadline = seconds(cluster.run_hours)
    kubernetes["pipelineConfig"]["activeDeadlineSeconds"] = deadline
    for task in _tasks(pipeline):
        if "retryPolicy" in task:
            task["retryPolicy"] |= {"maxRetryCount": cluster.retries, "backoffMaxDuration": f"{deadline}s"}
        if "iteratorPolicy" in task:  # the loops with GPUs follow one another, so each may use the whole quota
            (step,) = pipeline["components"][task["componentRef"]["name"]]["dag"]["tasks"]
            limit = cluster.gpu.quota if cluster.gpu and step in on_gpu else cluster.parallel_pods
            task["iteratorPolicy"]["parallelismLimit"] = limit
        if not cluster.cache:
            task.pop("cachingOptions", None)
    return yaml.dump_all([pipeline, platform], Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))


def step_names() -> set[str]:
    pipeline, _ = _compiled()
    return {name.removeprefix("exec-") for name in pipeline["deploymentSpec"]["executors"]}


def seconds(hours: float) -> int:
    return ceil(hours * 3600)


def _compiled() -> Iterator[Any]:
    return yaml.load_all(shipped("pipelines/study.yaml"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _steps_on_gpu(request: Request) -> set[str]:
    """A pod with no network to run must not wait for a GPU."""
    from radloom.validation.builder import uses_networks

    needs_gpu = {
        "extract-cases": request.params.has_deep_features,
        "search-splits": needs_search(request.params, request.models),
        "train-networks": any(map(uses_networks, request.models.values())),
    }
    return {step for step, needs in needs_gpu.items() if needs}


def _place(container: dict[str, Any], pod: dict[str, Any], cluster: Kubeflow, gpu: Gpu | None) -> None:
    container["image"] = gpu.image if gpu else cluster.image
    if gpu:
        container["resources"]["accelerator"] = {"resourceType": gpu.accelerator, "resourceCount": "1"}
        pod["nodeSelector"] = {"labels": gpu.node_selector}
        pod["tolerations"] = [toleration.model_dump(exclude_none=True) for toleration in gpu.tolerations]
    else:
        container["resources"].pop("accelerator", None)
        for key in ("nodeSelector", "tolerations"):
            pod.pop(key, None)


def _size(resources: dict[str, Any], cluster: Kubeflow) -> None:
    for bound in ("Request", "Limit"):
        resources |= {f"resourceCpu{bound}": str(cluster.cores), f"resourceMemory{bound}": cluster.memory}
        for older in (f"cpu{bound}", f"memory{bound}"):
            resources.pop(older, None)


def _connect(pod: dict[str, Any], cluster: Kubeflow) -> None:
    for name in cluster.pull_secrets:
        secret = {"secretName": name, "secretNameParameter": {"runtimeValue": {"constant": name}}}
        pod.setdefault("imagePullSecret", []).append(secret)
    if cluster.repository:
        pod.pop("pvcMount", None)
    for mount in pod.get("pvcMount", ()):
        mount["constant"] = mount["pvcNameParameter"]["runtimeValue"]["constant"] = cluster.volume
    for secret in pod.get("secretAsEnv", ()):
        name = cluster.cohort_secret if secret.get("optional") else cluster.mlflow_secret
        secret["secretName"] = secret["secretNameParameter"]["runtimeValue"]["constant"] = name


def _tasks(pipeline: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for component in (pipeline["root"], *pipeline["components"].values()):
        yield from component.get("dag", {}).get("tasks", {}).values()
