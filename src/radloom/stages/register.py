"""register: logs the study to MLflow, from the files of the other stages. No case id or row goes there."""

import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

from radloom.errors import InputError
from radloom.params import Tracking
from radloom.stages.files import Results, read_record, write_json
from radloom.stages.progress import say
from radloom.stamp import digest
from radloom.tracking import LOCAL_STORE, tracking_uri
from radloom.tracking.runs import UNCOMMITTED_TAG, Run, log_study


def register(params: Tracking, results: Results) -> None:
    extraction = read_record(results.extract_record, "extract")
    study = read_record(results.preprocess_record, "preprocess")
    evaluation = read_record(results.evaluate_record, "evaluate")
    metrics = read_record(results.metrics, "evaluate")
    if evaluation["study"] != study["digest"] or study["features_digest"] != extraction["features_digest"]:
        raise InputError(f"The stages in {results.folder} ran on different data. Run them again: radloom run")

    data_digest = digest(extraction["data_digest"], study["labels_digest"])
    settings = {section: study[section] for section in ("data", "cv", "prepare")} | {
        key: value for key, value in extraction.items() if not key.endswith("_digest")
    }
    children = [
        Run(
            name,
            params=settings | {"model": record["options"], "chosen": record["chosen"]},
            metrics=metrics[name] | {"best_inner_auc": record["tuning_progress"]},
            files=[*map(results.figure, record["figures"]), *filter(Path.is_file, [results.model_trials(name)])],
        )
        for name, record in evaluation["models"].items()
    ]
    of_models = {figure for record in evaluation["models"].values() for figure in record["figures"]}
    general_figures = [name for name in evaluation["figures"] if name not in of_models]
    best = max(metrics, key=lambda name: metrics[name]["auc"])
    parent = Run(
        f"{study['target']} {data_digest[:7]}",
        params=settings | {"models": {child.name: child.params["model"] for child in children}},
        metrics={"best_auc": metrics[best]["auc"], "patients": study["patients"], "features": study["features"]},
        files=[results.report, results.metrics, *map(results.figure, general_figures)],
        children=children,
    )
    tags = {"radloom.data_digest": data_digest, "radloom.version": version("radloom"), **_commit_tags()}
    study_digest = digest(data_digest, [child.params for child in children], metrics)
    run_id, new = log_study(parent, params.experiment, study_digest, tags)
    write_json(results.register_record, {"experiment": params.experiment, "run_id": run_id, "digest": study_digest})
    hint = " Open it with: radloom ui" if tracking_uri() == LOCAL_STORE else ""
    say(f"{'Logged to' if new else 'Already in'} MLflow as run {run_id}.{hint}")


def _commit_tags() -> dict[str, str]:
    def git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
        return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""

    if not shutil.which("git") or not (commit := git("rev-parse", "HEAD")):
        return {}
    edited = git("status", "--porcelain", "--untracked-files=no", "--", ":/", ":!dvc.lock")
    return {"mlflow.source.git.commit": commit, UNCOMMITTED_TAG: str(bool(edited)).lower()}
