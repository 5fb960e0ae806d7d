"""init: makes a folder a study, with its parameters, its pipeline and its data under DVC."""

import io
import logging
import os
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from radloom.cohort.manifest import file_columns
from radloom.cohort.sheets import read_sheet
from radloom.errors import InputError
from radloom.params import Data, Params, assign, load_params
from radloom.stages.files import Results, write_bytes
from radloom.stages.git import git
from radloom.stages.progress import say
from radloom.stages.sources import Sources
from radloom.stages.stamps import STAMPS, write_stamps
from radloom.stamp import shipped

_SHEET_ENDINGS = (".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet")
_USUAL_NAMES = {
    "id": ("id", "case", "case_id", "patient_id", "patient", "subject"),
    "target": ("target", "diagnosis", "class", "outcome"),
}
_IGNORED = ("/results/", "/mlflow.db", "/mlruns/")


def init(folder: Path, assignments: Sequence[str], demo: bool, jobs: int) -> None:
    """Never writes over a file of the user's. Run again, it adopts new data and the installed code."""
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        if (
            not Path("dvc.yaml").exists()
            and any(Path("results").glob("*"))
            and not Results(Path("results")).cache.exists()
        ):
            raise InputError(f"{folder / 'results'} holds other files, and DVC would replace them. Move them first.")
        if not Path("params.yaml").exists():
            _write_params(assignments, demo)
        elif assignments or demo:
            raise InputError(
                f"{folder / 'params.yaml'} exists, and init leaves it alone. Edit it, or name a new folder."
            )
        data = load_params().data
        root = _checked_root(data)
        root.mkdir(parents=True, exist_ok=True)
        if demo:
            from radloom.stages.demo import write_demo

            write_demo(root, jobs)
        if not Path("dvc.yaml").exists():
            pipeline = shipped("dvc.yaml").replace("code: src/radloom", f"code: {STAMPS.as_posix()}")
            write_bytes(Path("dvc.yaml"), pipeline.encode())
        write_stamps(Path())
        _ignore_outputs()
        _version(root)
        try:
            say(f"The study is set up, with {len(Sources(data).labels):,} cases.")
        except InputError as error:
            say(f"The study is set up, but cannot run yet. {error}")
    say(f"Check the data section of {folder / 'params.yaml'}, then run there:  dvc repro")


def _checked_root(data: Data) -> Path:
    if data.root is None or Path.cwd().resolve() not in data.root.resolve().parents:
        raise InputError("data.root must be a folder inside the study, such as `data`, and not a link to another.")
    if not data.sheet.parent.resolve().is_relative_to(data.root.resolve()):
        raise InputError(
            f"{data.sheet} lies outside data.root ({data.root}), which is what DVC versions. Move it there."
        )
    return data.root


def _write_params(assignments: Sequence[str], demo: bool) -> None:
    yaml = YAML()  # keeps the template's comments
    values = yaml.load(shipped("params.yaml"))
    if not demo:
        given: dict[str, Any] = {}
        assign(given, assignments)
        values["data"] = _proposed_data(
            Params.parse({"data": given.get("data")}, "--set").data.model_dump(exclude_unset=True)
        )
        values["models"].pop("tuned")  # a search takes long on a large cohort, so users ask for it themselves
    assign(values, assignments)
    _checked_root(Params.parse(values, "--set").data)
    text = io.StringIO()
    yaml.dump(values, text)
    write_bytes(Path("params.yaml"), text.getvalue().encode())


def _proposed_data(given: dict[str, Any]) -> dict[str, str]:
    """The sheet in the data folder, and its id and class columns if they have usual names."""
    root = given.get("root") or Path("data")
    files = sorted([*root.glob("*"), *root.glob("*/manifest.*")])
    sheets = [path for path in files if path.name.lower().endswith(_SHEET_ENDINGS)]
    sheets = [path for path in sheets if path.name.lower().startswith("manifest.")] or sheets
    path = given.get("manifest") or given.get("table") or (sheets[0] if len(sheets) == 1 else root / "manifest.csv")
    proposal = {"root": root.as_posix(), "manifest": path.as_posix(), "id": "id", "target": "target"}
    if path.is_file():
        sheet = read_sheet(path, given.get("id"))
        proposal |= {key: next(filter(None, map(sheet.find, names)), key) for key, names in _USUAL_NAMES.items()}
        if not file_columns(sheet.cells, "mask") or len(sheet.cells.columns) > 100:
            return {"table" if key == "manifest" else key: value for key, value in proposal.items()}
    return proposal


def _ignore_outputs() -> None:
    path = Path(".gitignore")
    lines = path.read_bytes().splitlines() if path.exists() else []
    write_bytes(path, b"\n".join([*lines, *(line.encode() for line in _IGNORED if line.encode() not in lines), b""]))


def _version(root: Path) -> None:
    """Through DVC's Python interface, which unlike its command sends no usage report before it is configured."""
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
