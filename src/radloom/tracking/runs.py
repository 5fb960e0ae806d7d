"""A study in MLflow: one parent run, with a child for each model."""

import json
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient, entities
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

from radloom.errors import InputError, listing
from radloom.runtime.stamp import UNCOMMITTED_TAG

DATA_TAG, MODEL_TAG = "radloom.data_digest", "radloom.model"
_DIGEST_TAG, _NUMBER_TAG, _PARENT_TAG = "radloom.study_digest", "radloom.study", "mlflow.parentRunId"
_COUNT_TAG = "radloom.studies"  # of the experiment
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # else the UI opens on its GenAI pages
_LONGEST_NAME, _LONGEST_DESCRIPTION = 120, 5000


@dataclass(frozen=True)
class Run:
    """What is logged of a study, or of one of its models.

    Attributes:
        name: The study's outcome, or the model's name.
        description: Paragraphs of plain text.
        params: They may be nested, and their keys are then joined with dots.
        metrics: They may be nested too. One that is a list is a series.
        files: By their names among the artifacts. MLflow shows files side by side if their names are equal.
        seconds: How long the work took.
        tags: Its own, besides those of the whole study.
        children: A study's models.
    """

    name: str
    description: Sequence[str]
    params: Mapping[str, Any]
    metrics: Mapping[str, Any]
    files: Mapping[str, Path]
    seconds: float
    tags: Mapping[str, str] = field(default_factory=dict)
    children: Sequence["Run"] = ()


def open_experiment(client: MlflowClient, name: str) -> str:
    """Its id. It is created if need be."""
    found = client.get_experiment_by_name(name)
    if found and found.lifecycle_stage == "deleted":
        raise InputError(f"The MLflow experiment {name} is deleted. Restore it, or set tracking.experiment.")
    return found.experiment_id if found else client.create_experiment(name, tags=_EXPERIMENT_TAGS)


@dataclass(frozen=True)
class StudyLog:
    """Logs a study once. After an interruption it completes the runs that were begun.

    Attributes:
        client: The connection.
        experiment_id: Where the runs go.
        digest: Stands for all that is logged.
        sheet: The name of the cohort's sheet, which names the dataset.
        tags: Of all the runs. They include `DATA_TAG`.
    """

    client: MlflowClient
    experiment_id: str
    digest: str
    sheet: str
    tags: Mapping[str, str]

    def log(self, study: Run) -> tuple[str, dict[str, str], bool]:
        """The ids of the parent and of its children, and whether they are new."""
        try:
            return self._log(study)
        finally:
            # Those of this call, or of an earlier process that was killed just after it had created one.
            for run in self._search(f"attributes.status = 'RUNNING' AND tags.`{_DIGEST_TAG}` LIKE '%'"):
                self.client.set_terminated(run.info.run_id, "KILLED")

    def _log(self, study: Run) -> tuple[str, dict[str, str], bool]:
        earlier = self._search(f"tags.`{_DIGEST_TAG}` = '{self.digest}'")
        parent = next((run for run in earlier if _PARENT_TAG not in run.data.tags), None) or self._begin_study(study)
        parent_id, number = parent.info.run_id, parent.data.tags[_NUMBER_TAG]
        begun = {run.data.tags[MODEL_TAG]: run for run in earlier if run.data.tags.get(_PARENT_TAG) == parent_id}
        ids, is_new = {}, False
        for child in study.children:
            name = child.name if number == "1" else f"{child.name} (study {number})"
            tags = {_NUMBER_TAG: number, _PARENT_TAG: parent_id, MODEL_TAG: child.name}
            logged = begun.get(child.name) or self._begin(child, name, tags)
            ids[child.name] = logged.info.run_id
            is_new |= self._finish(child, logged)
        is_new |= self._finish(study, parent)  # last, so a finished parent is a whole study
        return parent_id, ids, is_new

    def _begin_study(self, study: Run) -> entities.Run:
        """Studies are numbered, and named by what sets them apart from the one before."""
        experiment = self.client.get_experiment(self.experiment_id)
        last_number = int(experiment.tags.get(_COUNT_TAG, 0))
        number = str(last_number + 1)
        self.client.set_experiment_tag(self.experiment_id, _COUNT_TAG, number)
        subject = study.name
        for last in self._search(f"tags.`{_NUMBER_TAG}` = '{last_number}' AND attributes.status = 'FINISHED'"):
            if _PARENT_TAG not in last.data.tags and (changes := self._changes(study, last)):
                subject = listing(changes, 2)
        return self._begin(study, f"Study {number}: {subject}"[:_LONGEST_NAME], {_NUMBER_TAG: number})

    def _changes(self, study: Run, last: entities.Run) -> list[str]:
        now, before = _params(study), last.data.params
        changes = ["other data"] if last.data.tags[DATA_TAG] != self.tags[DATA_TAG] else []
        models, earlier_models = _models_in(now), _models_in(before)
        if models > earlier_models:
            changes.append(f"with {listing(sorted(models - earlier_models), 2)}")
        elif models != earlier_models:
            changes.append(listing((child.name for child in study.children), 2))
        for key in now | before:
            is_of_both = _models_in([key]) <= models & earlier_models
            if is_of_both and now.get(key) != before.get(key):
                changes.append(f"{key}={now.get(key, 'unset')}")
        return changes

    def _begin(self, run: Run, name: str, tags: Mapping[str, str]) -> entities.Run:
        """It counts as killed until it is finished, since a process that is killed can change nothing."""
        tags = {**self.tags, **run.tags, **tags, _DIGEST_TAG: self.digest}
        tags["mlflow.note.content"] = as_markdown(run.description)
        start = round((time.time() - run.seconds) * 1000)
        created = self.client.create_run(self.experiment_id, start, tags, name)
        self.client.set_terminated(created.info.run_id, "KILLED")
        return created

    def _finish(self, run: Run, logged: entities.Run) -> bool:
        """Whether it was not finished before."""
        run_id, end = logged.info.run_id, logged.info.start_time + round(run.seconds * 1000)
        if tags := changed_tags(logged.data.tags, self.tags):
            self.client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()])
        if logged.info.status == "FINISHED":
            return False
        metrics = [
            Metric(key, value, logged.info.start_time, step)  # MLflow drops a repeated value of the same time
            for key, values in flattened(run.metrics)
            for step, value in enumerate(values if isinstance(values, list) else [values])
        ]
        self.client.log_batch(run_id, metrics, [Param(*param) for param in _params(run).items()])
        dataset = Dataset(self.sheet, self.tags[DATA_TAG][:8], "local", json.dumps({"uri": self.sheet}))
        self.client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])])
        with TemporaryDirectory() as folder:
            for name, file in run.files.items():
                shutil.copyfile(file, Path(folder, name))
            self.client.log_artifacts(run_id, folder)
        self.client.set_terminated(run_id, end_time=end)
        return True

    def _search(self, condition: str) -> list[entities.Run]:
        return self.client.search_runs([self.experiment_id], condition)


def changed_tags(logged: Mapping[str, str], lineage: Mapping[str, str]) -> dict[str, str]:
    """A study is often run first and committed afterwards. A clean commit gives way only to another clean one."""
    if logged.get(UNCOMMITTED_TAG) == "false" and lineage.get(UNCOMMITTED_TAG) != "false":
        return {}
    return dict(lineage.items() - logged.items())


def as_markdown(paragraphs: Sequence[str]) -> str:
    """MLflow renders a description as Markdown, in which users' names must stay text."""
    text = "\n\n".join(paragraphs).replace("<", "&lt;")
    return re.sub(r"[\\`*\[\]]|(?<![^\W_])_", r"\\\g<0>", text)[:_LONGEST_DESCRIPTION]


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Users' names become keys of the few characters that MLflow allows, and stay distinct."""
    taken = set()
    for name, value in values.items():
        key = re.sub(r"[^\w-]", "_", str(name))[:80]
        while key in taken:
            key += "_"
        taken.add(key)
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


def _params(run: Run) -> dict[str, str]:
    return {key: str(value) for key, value in flattened(run.params)}


def _models_in(keys: Iterable[str]) -> set[str]:
    return {key.split(".")[1] for key in keys if key.startswith("models.")}
