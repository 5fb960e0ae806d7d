"""Whether a git commit reproduces a study's results, as tags for MLflow.

It does if it holds the parameters that the stages recorded and every file that they read, and pins no other code.
Whatever cannot be compared counts against it. The reasons go to MLflow, so they name keys, and no path or value.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from radloom.errors import InputError, listing
from radloom.extraction.changes import changed_cases, scan_files
from radloom.params.changes import CurrentParams, Origin
from radloom.params.study import Params, anchored, with_default_models
from radloom.runtime.environment import folder_of_experiment
from radloom.runtime.progress import say
from radloom.runtime.stamp import COMMIT_TAG, PACKAGE, UNCOMMITTED_TAG, code_stamp, files_under
from radloom.schema import parse_yaml
from radloom.workspace.commit import Commit, Difference
from radloom.workspace.freshness import Inputs, encoder_files, input_digest, recorded_inputs
from radloom.workspace.layout import Results, read_record
from radloom.workspace.stamps import STAMPS

LINEAGE_TAG, CODE_TAG, EXPERIMENT_TAG = "radloom.lineage", "radloom.code", "radloom.dvc_experiment"
_SECTIONS = ("data", "extract", "cv", "prepare", "search", "models", "report")  # those that decide the results
_OTHER_CODE = "the results come from other radloom code than the commit pins"
_SAID: dict[Difference, str] = {
    "outside": "lies outside the repository",
    "absent": "is in neither git nor DVC in the commit",
    "changed": "differs from the commit's",
}


def lineage_of_results(results: Results, params_file: Path | None, jobs: int) -> dict[str, str]:
    """The tags of finished results, against the commit that is checked out.

    Args:
        results: A study that is evaluated.
        params_file: The command's parameter file. None stands for `params.yaml`.
        jobs: How many cores read the scans.
    """
    file = params_file or Path("params.yaml")
    commit = Commit.find(file.parent) or Commit.find(Path())
    inputs = recorded_inputs(results)
    reason = _first(_against_results(commit, file, inputs, results, jobs)) if commit else "the study has no git commit"
    experiment = {EXPERIMENT_TAG: os.environ["DVC_EXP_NAME"]} if "DVC_EXP_NAME" in os.environ else {}
    if reason and not experiment and (file.parent / STAMPS).is_dir():  # `init` made the study, to be committed
        say(f"No commit is shown to reproduce these results: {reason}. Once one does, run: radloom register")
    return _tags(commit, file, reason) | {CODE_TAG: listing(sorted(inputs.code))} | experiment


def lineage_of_request(params: Params, params_file: Path | None, *, local: bool) -> dict[str, str]:
    """The tags of a study that is about to be submitted. `confirmed` completes them where it has run.

    Args:
        params: The parameters, with only the models that are to be trained.
        params_file: The command's parameter file. None stands for `params.yaml`.
        local: Whether it runs on this machine.
    """
    file, cluster = params_file or Path("params.yaml"), params.kubeflow
    commit = Commit.find(file.parent, (cluster.repository and cluster.revision) or "HEAD")
    if not commit:
        return _tags(None, file, "the study has no git commit, or kubeflow.revision is not in this clone")
    pinned = _pinned_code(commit, file)
    return _tags(commit, file, _first(_against_request(commit, file, params, local))) | {CODE_TAG: pinned or ""}


def confirmed(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags of a request, once the code that ran it is known."""
    tags = dict(tags)
    if tags.get(UNCOMMITTED_TAG) == "false" and tags[CODE_TAG] not in ("", code_stamp()):
        tags |= {UNCOMMITTED_TAG: "true", LINEAGE_TAG: f"not shown: {_OTHER_CODE}"}
    return tags | {CODE_TAG: code_stamp()}


@contextmanager
def at_lasting_store(results: Results) -> Iterator[Results]:
    """Enters the folder whose MLflow store outlasts a temporary experiment, and gives `results` as seen from there."""
    study = folder_of_experiment()
    if study is None:
        yield results
        return
    absolute = results.absolute()
    absolute.cache.mkdir(parents=True, exist_ok=True)
    with FileLock(absolute.cache / "register.lock"), chdir(study):  # queued experiments may end together
        yield absolute


def _tags(commit: Commit | None, file: Path, reason: str | None) -> dict[str, str]:
    verdict = f"not shown: {reason}" if reason else f"shown: the commit's {file.name} and data gave these results"
    of_commit = {COMMIT_TAG: commit.id, UNCOMMITTED_TAG: str(bool(reason)).lower()} if commit else {}
    return of_commit | {LINEAGE_TAG: verdict}


def _first(reasons: Iterator[str]) -> str | None:
    """The checks come in the order of their cost, and each takes for granted that those before it passed."""
    try:
        return next(reasons, None)
    except (InputError, OSError):
        return "the commit's parameters or data cannot be read"


def _against_results(commit: Commit, file: Path, inputs: Inputs, results: Results, jobs: int) -> Iterator[str]:
    params = _committed_params(commit, file)
    if params is None:
        yield f"the commit has no {file.name}"
        return
    committed = CurrentParams(params, Origin())
    yield from _other_values(inputs.values, committed.values)
    if inputs.listed != list(params.models):
        yield "the commit lists other models"
    pinned = _pinned_code(commit, file)
    if pinned and inputs.code != {pinned}:
        yield _OTHER_CODE
    for key, recorded in inputs.digests:
        if input_digest(committed.paths[key]) != recorded:
            yield f"the file that the commit names in {key} is missing here, or is not the one that was read"
    yield from _other_files(commit, params, results.cache)
    if params.data.manifest:
        extraction = read_record(results.extract_record, "extract")
        if changed_cases(params.data, extraction, results.cache, jobs) != []:
            yield "the commit's scans are not those that were read"


def _against_request(commit: Commit, file: Path, requested: Params, local: bool) -> Iterator[str]:
    params = _committed_params(commit, file)
    if params is None:
        yield f"the commit has no {file.name}"
        return
    values, committed = _with_paths(requested), _with_paths(params)
    yield from _other_values([item for item in values.items() if item[0].partition(".")[0] in _SECTIONS], committed)
    if requested.kubeflow.repository:  # the pods fetch every file at this commit
        if requested.kubeflow.folder and commit.root / requested.kubeflow.folder != commit.folder:
            yield "kubeflow.folder names another study of the repository"
    elif local:
        yield from _other_files(commit, params, Path())
    else:
        yield "the cohort is read from a volume, which cannot be compared with the commit"


def _with_paths(params: Params) -> dict[str, Any]:
    current = CurrentParams(params, Origin())
    return current.values | {key: str(path.resolve()) for key, path in current.paths.items()}


def _committed_params(commit: Commit, file: Path) -> Params | None:
    text = commit.read(file)
    values = None if text is None else parse_yaml(text, file.name)
    if not isinstance(values, dict):
        return None
    return Params.parse(with_default_models(anchored(values, file.parent), {}), file.name)


def _pinned_code(commit: Commit, file: Path) -> str | None:
    """By the stamp that `init` wrote, or by radloom's source if the commit holds that. Other studies pin none."""
    if commit.read(PACKAGE / "__init__.py"):
        return "another" if commit.differences(files_under(PACKAGE)) else code_stamp()
    stamp = commit.read(file.parent / STAMPS / "code")
    return stamp.decode(errors="replace").strip() if stamp else None


def _other_values(used: Iterable[tuple[str, Any]], committed: Mapping[str, Any]) -> Iterator[str]:
    # Compared as text, since the order of regions or blocks counts.
    keys = {key for key, value in used if json.dumps(value) != json.dumps(committed.get(key))}
    if keys:
        yield f"the commit has other values of {listing(sorted(keys))}"


def _other_files(commit: Commit, params: Params, cache: Path) -> Iterator[str]:
    """Compares the files that `params` name, and the scans that those list, with the commit's."""
    for key, path in CurrentParams(params, Origin()).paths.items():
        if key != "data.root" and (key.startswith("data.") or params.data.manifest):
            for difference in sorted(commit.differences(encoder_files(path) if path.is_dir() else [path])):
                yield f"{key} {_SAID[difference]}"
    if params.data.manifest:
        files, series = scan_files(params.data, params.extract, cache)
        for difference in sorted(commit.differences(files)):
            yield f"an image or a mask {_SAID[difference]}"
        if commit.has_more_in(series):
            yield "the commit has slices that are missing here"
