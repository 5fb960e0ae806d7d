"""The graph of a study. `radloom submit` fills in a cluster's own images, sizes, names and GPU pool."""

import sys

from kfp import compiler, dsl, kubernetes

from components import stages
from radloom.kubeflow.cohort import MOUNT, SECRET_VARIABLES
from radloom.kubeflow.pod import NAME_VARIABLE, NAMESPACE_VARIABLE
from radloom.kubeflow.spec import seconds
from radloom.params.kubeflow import Gpu, Kubeflow

_USER = 10001  # as in docker/Dockerfile
_MLFLOW_VARIABLES = ("MLFLOW_TRACKING_URI", "MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")
_CLUSTER, _GPU = Kubeflow(), Gpu()


def pod(task: dsl.PipelineTask, *, heavy: bool) -> dsl.PipelineTask:
    cores, memory = (str(_CLUSTER.cores), _CLUSTER.memory) if heavy else ("1", "2Gi")
    task.set_cpu_request(cores).set_cpu_limit(cores).set_memory_request(memory).set_memory_limit(memory)
    kubernetes.set_timeout(task, seconds(_CLUSTER.step_hours))
    kubernetes.use_field_path_as_env(task, NAME_VARIABLE, "metadata.name")
    kubernetes.use_field_path_as_env(task, NAMESPACE_VARIABLE, "metadata.namespace")
    kubernetes.add_pod_label(task, "app.kubernetes.io/name", "radloom-pipeline")
    return kubernetes.set_security_context(task, _USER, _USER, run_as_non_root=True)


def step(task: dsl.PipelineTask, *, heavy: bool = True) -> dsl.PipelineTask:
    # To Argo a killed container is a failure and a lost pod an error, and only `Always` retries both.
    # It counts the longest duration from the first attempt's start, and then also stops a retry that is running.
    longest = f"{seconds(_CLUSTER.run_hours)}s"
    task.set_retry(_CLUSTER.retries, backoff_duration="30s", backoff_max_duration=longest, policy="Always")
    return pod(task, heavy=heavy)


def stop_on_error(jobs: object) -> dsl.PipelineTask:
    """It has no retries. kfp.local needs it too, because it loops only over the sole output of a task."""
    return pod(stages.stop_on_error(jobs=jobs), heavy=False)


def with_cohort(task: dsl.PipelineTask) -> dsl.PipelineTask:
    kubernetes.mount_pvc(task, _CLUSTER.volume, MOUNT)
    return kubernetes.use_secret_as_env(task, _CLUSTER.cohort_secret, SECRET_VARIABLES, optional=True)


def on_gpu(task: dsl.PipelineTask) -> dsl.PipelineTask:
    task.set_container_image(_GPU.image).set_accelerator_type(_GPU.accelerator).set_accelerator_limit(1)
    for label, value in _GPU.node_selector.items():
        kubernetes.add_node_selector(task, label, value)
    for toleration in _GPU.tolerations:
        kubernetes.add_toleration(task, **toleration.model_dump())
    return task


def each(jobs: object, at_once: int = _CLUSTER.parallel_pods) -> dsl.ParallelFor:
    return dsl.ParallelFor(stop_on_error(jobs).output, parallelism=at_once)


@dsl.pipeline(
    name="radloom-study",
    description="From a cohort to validated, registered models.",
    pipeline_config=dsl.PipelineConfig(active_deadline_seconds=seconds(_CLUSTER.run_hours)),
)
def study(request: str) -> None:
    # Never cached: it reads the data, and puts their digest into the arguments of the cached steps.
    jobs = with_cohort(step(stages.plan(request=request))).set_caching_options(False).outputs
    # The launcher can read artifacts of earlier runs only if the first artifact of some input is one of them.
    # A shard is reused only if its anchor is, so the anchor is such an input whenever `extract` needs one.
    # For the later lists, the study is.
    anchor = step(stages.anchor(), heavy=False).output
    with each(jobs["case_shards"]) as job:
        cases = with_cohort(step(stages.extract_cases(job=job, anchor=anchor))).output
    extract = stages.extract(job=jobs["extract"], anchor=anchor, shards=dsl.Collected(cases))
    features = with_cohort(step(extract)).outputs["features"]
    splits = with_cohort(step(stages.preprocess(job=jobs["preprocess"], features=features))).output

    training = step(stages.plan_training(job=jobs["models"], study=splits)).outputs
    with each(training["search_shards"], _GPU.quota) as job:
        searched = on_gpu(step(stages.search_splits(job=job, study=splits))).output
    encoders = step(stages.search(job=training["search"], study=splits, shards=dsl.Collected(searched))).output
    with each(training["network_shards"], _GPU.quota) as job:
        networks = on_gpu(step(stages.train_networks(job=job, study=splits, encoders=encoders))).output
    with each(training["plain_shards"]) as job:
        others = step(stages.train_others(job=job, study=splits)).output
    shards = {"networks": dsl.Collected(networks), "others": dsl.Collected(others)}
    models = step(stages.train(job=jobs["models"], study=splits, **shards)).output

    inputs = {"features": features, "study": splits, "encoders": encoders, "models": models}
    results = step(stages.evaluate(job=jobs["evaluate"], **inputs)).outputs["results"]
    register = step(stages.register(job=jobs["register"], results=results), heavy=False).set_caching_options(False)
    kubernetes.use_secret_as_env(register, _CLUSTER.mlflow_secret, {name: name for name in _MLFLOW_VARIABLES})
    stop_on_error(register.outputs["jobs"])


if __name__ == "__main__":
    compiler.Compiler().compile(study, sys.argv[1])
