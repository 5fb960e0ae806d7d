"""init: makes a folder a study, with its parameters, its pipeline and its data under DVC."""

import io
import json
import logging
import os
import re
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap

from radloom.cohort.cohort import Sources
from radloom.cohort.folders.proposals import proposed_data, proposed_measuring
from radloom.cohort.folders.usual_names import Proposal
from radloom.errors import Finding, InputError
from radloom.findings import describe, errors_among, to_tell
from radloom.params.extract import Extract
from radloom.params.study import DEFAULT_REGRESSORS, Data, Params, assign, load_params
from radloom.runtime.files import write_bytes
from radloom.runtime.progress import say
from radloom.runtime.stamp import shipped
from radloom.workspace.git import git
from radloom.workspace.layout import Results
from radloom.workspace.stamps import write_pipeline, write_stamps

_IGNORED = ("/results/", "/mlflow.db", "/mlruns/", "/unmatched.csv")
_FOR_DVC = "For DVC, move the scans and sheets into data/, set data.root and the paths to match, and run init again."


def init(folder: Path, assignments: Sequence[str], demo: bool, jobs: int) -> None:
    """Set up a study, or bring an existing one up to date with its data and the installed code.

    Args:
        folder: The study's folder, which is created if necessary.
        assignments: The KEY=VALUE pairs of `--set`. In an existing study, only these parameters change.
        demo: Whether to fill the study with the synthetic cohort.
        jobs: How many cores write that cohort.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        if not Path("dvc.yaml").exists() and _holds_other_files(Path("results")):
            raise InputError(f"{folder / 'results'} holds other files, and DVC would replace them. Move them first.")
        is_new = not Path("params.yaml").exists()
        if is_new:
            _write_params(assignments, demo)
        elif demo:
            raise InputError(f"{folder / 'params.yaml'} exists, and the demo would replace it. Name a new folder.")
        else:
            _update_params(assignments)
        params = load_params()
        wants_dvc = Path("dvc.yaml").exists() or not (is_new or assignments)
        if params.data.root is None and not wants_dvc:
            _tell_state(params)
            say(f"Check {folder / 'params.yaml'}, then run there:  radloom run\n{_FOR_DVC}")
            return
        root = _checked_root(params.data)
        root.mkdir(parents=True, exist_ok=True)
        if demo:
            from radloom.stages.demo import write_demo

            write_demo(root, jobs)
        write_pipeline()
        write_stamps(Path())
        _ignore_outputs()
        _add_to_dvc(root)
        _tell_state(params)
    say(f"Check the data section of {folder / 'params.yaml'}, then run there:  radloom run    or:  dvc repro")


def _holds_other_files(results: Path) -> bool:
    """A folder that radloom wrote has a cache."""
    return any(results.glob("*")) and not Results(results).cache.exists()


def _tell_state(params: Params) -> None:
    """Print the errors and assumptions that `run` would meet, as far as the sheets show them."""
    from radloom.validation.sheet_checks import sheet_findings

    sources = Sources(params.data)
    findings = sheet_findings(sources, params.cv)
    if errors := errors_among(findings) or _errors_of_plan(sources, params.extract):
        say(f"The study is set up{_with_cases(sources)}, but cannot run yet.\n{describe(errors)}")
        return
    say(f"The study is set up{_with_cases(sources)}.")
    if told := to_tell(findings):
        say(describe(told))


def _errors_of_plan(sources: Sources, params: Extract) -> list[Finding]:
    """Such as a ring around an ROI that does not exist."""
    if not sources.data.manifest or "deep" in params.sets:  # planning those may download the encoder
        return []
    from radloom.extraction.plan import make_plan

    try:
        make_plan(sources, sources.sheet, params)
    except InputError as error:
        return [Finding("error", "", "", str(error))]
    return []


def _with_cases(sources: Sources) -> str:
    try:
        return f", with {len(sources.sheet.cells):,} cases"
    except InputError:  # the findings already report it
        return ""


def _checked_root(data: Data) -> Path:
    if data.root is None:
        raise InputError(f"data.root is not set. {_FOR_DVC}")
    if Path.cwd().resolve() not in data.root.resolve().parents:
        raise InputError("data.root must be a folder inside the study, such as `data`, and not a link to another.")
    if not data.sheet.parent.resolve().is_relative_to(data.root.resolve()):
        raise InputError(
            f"{data.sheet} lies outside data.root ({data.root}), which is what DVC versions. Move it there."
        )
    return data.root


def _write_params(assignments: Sequence[str], demo: bool) -> None:
    """Write the default parameters, overlaid by those proposed from the data, and then by the user's."""
    values = _load(shipped("params.yaml").encode())
    given: dict[str, Any] = {}
    assign(given, assignments)
    chosen = Params.parse({key: given.get(key) for key in ("data", "extract")}, "--set")
    if demo:
        values["promote"]["accepted_warnings"] = ["Stray specks stretch it"]  # of one mask; it would stop `promote`
    else:
        values["data"] = {}
        proposals = proposed_data(chosen.data.model_dump(exclude_unset=True), chosen.extract.channel is None)
        _apply_proposals(proposals, values, chosen)
        values["models"].pop("tuned")  # a search takes long on a large cohort, so users ask for it themselves
        if chosen.data.outcome_kind != "classes" or "time" in values["data"]:
            for name in set(values["models"]) - set(DEFAULT_REGRESSORS):
                del values["models"][name]
    assign(values, assignments)
    if not demo:
        _propose_extraction(values, chosen)
    data = Params.parse(values, "--set").data
    if data.root:
        _checked_root(data)
    _save(values)


def _update_params(assignments: Sequence[str]) -> None:
    """DVC needs each section that dvc.yaml lists, so a missing `report` is added."""
    load_params(None, assignments)  # a wrong file or value leaves the file as it is
    values = _load(Path("params.yaml").read_bytes())
    if assignments or "report" not in values:
        values.setdefault("report", {"primary": None})
        assign(values, assignments)
        _save(values)


def _load(text: bytes) -> dict[str, Any]:
    """With its comments, but without the blank lines between sections: a new key would land after one."""
    return YAML().load(re.sub(rb"(?m)^([^#\r\n].*\n)(\r?\n)+(?=\w)", rb"\1", text)) or CommentedMap()


def _save(values: dict[str, Any]) -> None:
    """A new list stays on one line, and a new section has a line for each key."""
    for name, section in values.items():
        if type(section) is dict:
            values[name] = block = CommentedMap(section)
            block.fa.set_block_style()
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style = None
    yaml.dump(values, text)
    spaced = re.sub(r"(?m)^([^#\n].*\n)(?=\w)", r"\1\n", text.getvalue())
    write_bytes(Path("params.yaml"), spaced.encode())


def _propose_extraction(values: dict[str, Any], chosen: Params) -> None:
    """Add the ROIs and the extraction options that the scans suggest, except those that the user has set."""
    if chosen.extract.settings:
        return
    regions, options = proposed_measuring(values["data"])
    preset = chosen.extract.preset
    presets = preset.values() if isinstance(preset, dict) else [preset]
    if "raw" in presets:
        options = {}
    modality_is_unknown = "preset" in options and options["preset"] is None
    if modality_is_unknown and "preset" not in chosen.extract.model_fields_set:
        del options["preset"], values["extract"]["preset"]
        say(
            "The scans may be CT or PET, and their files do not say. Before you run, state it with one of:\n"
            + "\n".join(f"  radloom init --set extract.preset={name}" for name in ("ct", "pet", "mri"))
        )
    reasons = {"preset": "by the scans' headers, voxels and names; mri where none of them tells"}
    proposals = [Proposal("data.regions", regions, "the masks hold several labels")] if regions else []
    for key, value in options.items():
        proposals.append(Proposal(f"extract.{key}", value, reasons.get(key, "by a sample of the scans")))
    _apply_proposals(proposals, values, chosen)


def _apply_proposals(proposals: Sequence[Proposal], values: dict[str, Any], chosen: Params) -> None:
    """Put each proposal into `values`, unless the user has set that parameter. One that has a reason is printed."""
    for name, value, reason in proposals:
        section, key = name.split(".")
        line = json.dumps(value, ensure_ascii=False)
        if key not in getattr(chosen, section).model_fields_set:
            values[section][key] = value if isinstance(value, str) else YAML().load(line)  # stays on one line
            if reason:
                say(f"Proposed  {name}: {line}  ({reason})")


def _ignore_outputs() -> None:
    path = Path(".gitignore")
    lines = path.read_bytes().splitlines() if path.exists() else []
    lines += [pattern.encode() for pattern in _IGNORED if pattern.encode() not in lines]
    write_bytes(path, b"\n".join(lines) + b"\n")


def _add_to_dvc(root: Path) -> None:
    """Uses DVC's Python API, because its command would send a usage report before that can be turned off."""
    os.environ["DVC_NO_ANALYTICS"] = "1"
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.WARNING)

    try:
        if not Path(".dvc").is_dir():
            in_git = bool(git(Path(), "rev-parse", "--git-dir") or git(Path(), "init"))
            nested = in_git and not Path(".git").exists()
            Repo.init(no_scm=not in_git, subdir=nested).close()
            if nested:
                say("The study lies inside another git repository, and its commits will go there.")
        with Repo() as repo:
            with repo.config.edit() as config:
                config["core"].update(analytics=False, check_update=False)
            repo.add(str(root))
    except DvcException as error:
        raise InputError(f"DVC could not take {root}: {error}") from None
