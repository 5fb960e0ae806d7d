"""One component for each stage, and one for a shard of it where it fans out. A `job` is JSON, written by `plan`."""

from typing import List, NamedTuple

from kfp import dsl
from kfp.dsl import HTML, Artifact, ClassificationMetrics, Dataset, Input, Metrics, Model, Output

from radloom.params.kubeflow import Kubeflow

# A preview would copy rows of patients into Kubeflow's interface.
component = dsl.component(base_image=Kubeflow().image, install_kfp_package=False, artifact_previews=False)


@component
def plan(request: str, check: Output[HTML]) -> NamedTuple(
    "Jobs", case_shards=List[str], extract=str, preprocess=str, models=str, evaluate=str, register=str
):
    from collections import namedtuple

    from radloom.kubeflow import planning

    jobs = planning.plan(request, check)
    return namedtuple("Jobs", jobs)(**jobs)


@component
def stop_on_error(jobs: List[str]) -> List[str]:
    """Fails the run if an earlier step found an error in the study. Else it gives the jobs, for a loop."""
    from radloom.kubeflow import steps

    steps.stop_on_error(jobs)
    return jobs


@component
def anchor(mark: Output[Artifact]):
    """Makes an artifact that is at least as old as any shard of the extraction."""
    from pathlib import Path

    Path(mark.path).touch()


@component
def extract_cases(job: str, anchor: Input[Artifact], cases: Output[Dataset]):
    from radloom.kubeflow import steps

    steps.extract_cases(job, cases.path)


@component
def extract(
    job: str, anchor: Input[Artifact], shards: Input[List[Dataset]], features: Output[Dataset], check: Output[HTML]
):
    from radloom.kubeflow import steps

    steps.extract(job, [shard.path for shard in shards], features.path, check)


@component
def preprocess(job: str, features: Input[Dataset], study: Output[Dataset]):
    from radloom.kubeflow import steps

    steps.preprocess(job, [features.path], study.path)


@component
def plan_training(job: str, study: Input[Dataset]) -> NamedTuple(
    "Jobs", search_shards=List[str], search=str, network_shards=List[str], plain_shards=List[str]
):
    from collections import namedtuple

    from radloom.kubeflow import planning

    jobs = planning.plan_training(job, [study.path])
    return namedtuple("Jobs", jobs)(**jobs)


@component
def search_splits(job: str, study: Input[Dataset], encoders: Output[Model]):
    from radloom.kubeflow import steps

    steps.search("search-splits", job, [study.path], encoders.path)


@component
def search(job: str, study: Input[Dataset], shards: Input[List[Model]], encoders: Output[Model]):
    from radloom.kubeflow import steps

    steps.search("search", job, [study.path, *(shard.path for shard in shards)], encoders.path)


@component
def train_networks(job: str, study: Input[Dataset], encoders: Input[Model], splits: Output[Dataset]):
    from radloom.kubeflow import steps

    steps.train("train-networks", job, [study.path, encoders.path], splits.path)


@component
def train_others(job: str, study: Input[Dataset], splits: Output[Dataset]):
    from radloom.kubeflow import steps

    steps.train("train-others", job, [study.path], splits.path)


@component
def train(
    job: str, study: Input[Dataset], networks: Input[List[Dataset]], others: Input[List[Dataset]], models: Output[Model]
):
    from radloom.kubeflow import steps

    steps.train("train", job, [study.path, *(shard.path for shard in [*networks, *others])], models.path)


@component
def evaluate(
    job: str,
    features: Input[Dataset],
    study: Input[Dataset],
    encoders: Input[Model],
    models: Input[Model],
    results: Output[Dataset],
    report: Output[HTML],
    word_report: Output[Artifact],
    metrics: Output[Metrics],
    roc: Output[ClassificationMetrics],
):
    from radloom.kubeflow import steps

    inputs = [each.path for each in (features, study, encoders, models)]
    scores, curve = steps.evaluate(job, inputs, results.path, report.path, word_report.path)
    for name, score in scores.items():
        metrics.log_metric(name, score)
    if curve:
        roc.log_roc_curve(*curve)


@component
def register(job: str, results: Input[Dataset]) -> NamedTuple("Outputs", receipt=str, jobs=List[str]):
    from radloom.kubeflow import steps

    return steps.register(job, [results.path])
