"""A study in MLflow: one parent run, with a child for each model."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from radloom.errors import InputError
from radloom.tracking import LOCAL_STORE, tracking_uri
from radloom.tracking.local_store import follow_moved_store

UNCOMMITTED_TAG = "radloom.uncommitted_changes"
_DIGEST_TAG = "radloom.study_digest"


@dataclass(frozen=True)
class Run:
    """`params` and `metrics` may be nested; their keys are joined with dots. A metric that is a list is a series."""

    name: str
    params: Mapping[str, Any]
    metrics: Mapping[str, Any]
    files: Sequence[Path]
    children: Sequence["Run"] = field(default_factory=list)


def log_study(study: Run, experiment: str, digest: str, tags: Mapping[str, str]) -> tuple[str, bool]:
    """The id of the parent run, and whether it is new. A study is logged once for each `digest`."""
    try:
        client = MlflowClient(tracking_uri())
        if tracking_uri() == LOCAL_STORE:
            follow_moved_store()
        found = client.get_experiment_by_name(experiment)
        if found and found.lifecycle_stage == "deleted":
            raise InputError(f"The MLflow experiment {experiment} is deleted. Restore it, or set tracking.experiment.")
        experiment_id = found.experiment_id if found else client.create_experiment(experiment)
        earlier = client.search_runs([experiment_id], f"tags.`{_DIGEST_TAG}` = '{digest}'")
        for parent in earlier:
            if "mlflow.parentRunId" not in parent.data.tags and parent.info.status == "FINISHED":
                # A study is often run first and committed afterwards.
                if parent.data.tags.get(UNCOMMITTED_TAG) != "false":
                    for run in earlier:
                        client.log_batch(run.info.run_id, tags=[RunTag(*tag) for tag in tags.items()])
                return parent.info.run_id, False
        return _log(client, experiment_id, study, {**tags, _DIGEST_TAG: digest}), True
    except (MlflowException, SQLAlchemyError, OSError) as error:
        raise InputError(
            _without_password(f"MLflow at {tracking_uri()} did not take the study: {error}")
            + "\nThe results are safe on disk. Check MLFLOW_TRACKING_URI and the server, then run: radloom register"
        ) from None


def _log(client: MlflowClient, experiment_id: str, run: Run, tags: dict[str, str]) -> str:
    """The parent finishes last, so a finished parent is a whole study."""
    run_id = client.create_run(experiment_id, tags=tags, run_name=run.name).info.run_id
    now = int(time.time() * 1000)
    client.log_batch(
        run_id,
        metrics=[
            Metric(key, value, now, step)
            for key, values in _flat(run.metrics)
            for step, value in enumerate(values if isinstance(values, list) else [values])
        ],
        params=[Param(key, str(value)) for key, value in _flat(run.params)],
    )
    for file in run.files:
        client.log_artifact(run_id, str(file))
    for child in run.children:
        _log(client, experiment_id, child, tags | {"mlflow.parentRunId": run_id})
    client.set_terminated(run_id)
    return run_id


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Users' names become keys of the few characters that MLflow allows, and stay distinct."""
    taken = set()
    for name, value in values.items():
        key = re.sub(r"[^\w-]", "_", str(name))[:80]
        while key in taken:
            key += "_"
        taken.add(key)
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


def _without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
