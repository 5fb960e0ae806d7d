"""register: logs the study to MLflow and versions its bundles, from the files of the other stages."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any

from radloom.params.study import PATHS, Tracking
from radloom.runtime.environment import under_dvc
from radloom.runtime.files import write_json
from radloom.runtime.progress import say
from radloom.runtime.stamp import digest, release
from radloom.tracking import LOCAL_STORE, tracking_uri
from radloom.tracking.client import connect
from radloom.tracking.ranking import name_version, save_views
from radloom.tracking.registry import CHALLENGER, FOLDS_TAG, METRIC_TAG, Registry, Version
from radloom.tracking.runs import DATA_TAG, Run, StudyLog, open_experiment
from radloom.workspace.durations import duration
from radloom.workspace.evaluated import EvaluatedStudy
from radloom.workspace.layout import Results
from radloom.workspace.lineage import EXPERIMENT_TAG

_LONGEST_TAG = 5000


def register(params: Tracking, results: Results, commit: Mapping[str, str]) -> dict[str, Any]:
    """`commit` are the tags of the study's lineage."""
    study = EvaluatedStudy(results)
    description, parent = study.description, _study_run(study, params.predictions)
    tags = {DATA_TAG: description.data_digest, "radloom.version": release("radloom"), **commit}
    settings = [child.params for child in parent.children]
    of_report = {key: value for key, value in study.evaluation["inputs"]["values"].items() if key.startswith("report.")}
    logged = description.data_digest, settings, study.metrics, parent.description, of_report, params.predictions
    fix = "The results are safe on disk. Check MLFLOW_TRACKING_URI and the server, then run: radloom register"
    with connect(fix) as client:
        experiment_id = open_experiment(client, params.experiment)
        log = StudyLog(client, experiment_id, digest(*logged), description.data.sheet.name, tags)
        run_id, run_ids, is_new = log.log(parent)
        if is_new:
            save_views(client, experiment_id)
        registry = Registry(client, params.registered_name)
        registry.create()
        earlier = registry.validated_on(description.folds_digest)
        versions = {
            name: _version(registry, study, name, earlier.get(study.key(name)), run_ids[name], tags)
            for name in study.models
        }
        for name, version in versions.items():
            name_version(client, run_ids[name], version)
        kept = registry.holder(CHALLENGER) if EXPERIMENT_TAG in commit else None  # an experiment may be abandoned
        challenger = kept or _challenger(registry, study, [*earlier.values(), *versions.values()])
        registry.set_alias(CHALLENGER, challenger)

    numbers = {name: each.number for name, each in versions.items()}
    receipt = {"experiment": params.experiment, "run_id": run_id, "model": registry.name, "versions": numbers}
    write_json(results.register_record, receipt)
    hint = " Open it with: radloom ui" if tracking_uri() == LOCAL_STORE else ""
    added = sum(version.key not in earlier for version in versions.values())
    say(f"{'Logged to' if is_new else 'Already in'} MLflow as run {run_id}.{hint}")
    say(f"{added} of {len(versions)} bundles are new versions. The {CHALLENGER} is {challenger}.")
    return receipt


def _version(
    registry: Registry, study: EvaluatedStudy, name: str, earlier: Version | None, run_id: str, tags: dict[str, str]
) -> Version:
    description, record, metric = study.description, study.models[name], study.headline["metric"]
    parameters = {"model": record["options"], "cv": description.cv.model_dump()} | (description.extraction or {})
    tags = tags | {
        "model": name,
        METRIC_TAG: metric,
        metric: repr(study.score(name)),
        FOLDS_TAG: description.folds_digest,
        "radloom.parameters": json.dumps(parameters, ensure_ascii=False)[:_LONGEST_TAG],
        "radloom.device": record["device"],
        "radloom.model_digest": record["bundle_digest"],
    }
    if earlier is None:
        return registry.add(study.results.bundle(name), run_id, study.key(name), tags, study.result(name))
    registry.update(earlier, tags, study.result(name, earlier))
    return earlier


def _challenger(registry: Registry, study: EvaluatedStudy, versions: Iterable[Version]) -> Version:
    """The study's leading model. A run of only some models leaves the alias on a better one that it left out."""
    own = study.own_versions(versions)
    leader, present = own[study.leader(own)], registry.holder(CHALLENGER)
    if present is None or present.model not in study.left_out or present.folds != leader.folds:
        return leader
    return study.first_of([leader, present])


def _study_run(study: EvaluatedStudy, with_rows: bool) -> Run:
    description, results, lead = study.description, study.results, study.headline
    metric = lead["metric"]
    # Folders are often named after people, and the test set may be named by ids.
    data = description.model_dump(include={"data"})["data"]
    data |= {key: PurePath(value).name for key, value in data.items() if ("data", key) in PATHS}
    settings = {
        "data": data | {"external": None},
        "cv": description.cv.model_dump(),
        "prepare": description.prepare.model_dump(),
        "extract": (description.extraction or {}).get("extract"),
    }
    children = [_model_run(study, name, settings) for name in study.models]
    of_models = {figure for record in study.models.values() for figure in record["figures"]}
    files = [results.report, results.word_report, results.metrics, *([results.predictions] if with_rows else [])]
    files += [results.figure(name) for name in study.evaluation["figures"] if name not in of_models]
    stages = [results.extract_record, results.preprocess_record, results.search_record, results.evaluate_record]
    # Under the names that the models have, so that one column shows both.
    headline = {metric: lead["value"], f"{metric}_low": lead["low"], f"{metric}_high": lead["high"]}
    return Run(
        description.data.outcome_name,
        study.result(lead["model"]).paragraphs,
        params=settings | {"models": {child.name: child.params["model"] for child in children}},
        metrics=headline
        | {f"best_{metric}": max(map(study.score, study.models))}
        | {"patients": description.patients, "features": description.features},
        files={file.name: file for file in files},
        seconds=sum(duration(results, record) for record in stages) + sum(child.seconds for child in children),
        tags=_source(),
        children=children,
    )


def _model_run(study: EvaluatedStudy, name: str, settings: Mapping[str, Any]) -> Run:
    results, record = study.results, study.models[name]
    figures = {f"{figure.partition('_')[0]}.png": results.figure(figure) for figure in record["figures"]}
    tables = filter(Path.is_file, [results.model_trials(name), results.model_table(name, "signature")])
    return Run(
        name,
        study.result(name).paragraphs,
        params={**settings, "model": record["options"], "chosen": record["chosen"]},
        metrics=study.metrics[name] | {f"best_inner_{study.headline['metric']}": record["tuning_progress"]},
        files=figures | {table.name: table for table in tables},
        seconds=duration(results, results.model_record(name)),
        tags=_source() | {"radloom.device": record["device"]},
    )


def _source() -> dict[str, str]:
    name = f"radloom {release('radloom')}" + (" under DVC" if under_dvc() else "")
    return {"mlflow.source.name": name, "mlflow.source.type": "LOCAL"}
