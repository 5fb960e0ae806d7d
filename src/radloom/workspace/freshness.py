"""Keeps a stage from working on results whose data or parameters have changed since.

Each stage's record gets an entry `inputs`: the parameters that it read, the digests of the files among them, of its
code and of what it took from the stage before. It holds no time and no path but those given, so results can be moved.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from radloom.errors import InputError, listing
from radloom.extraction.changes import changed_cases
from radloom.params.changes import CurrentParams, Origin, differences
from radloom.params.models import Model
from radloom.params.study import Data, Params
from radloom.runtime.files import write_json
from radloom.runtime.progress import say, warn
from radloom.runtime.stamp import code_stamp, digest, file_digest
from radloom.workspace.layout import Results, read_record

Record = dict[str, Any]

# The keys of `data` that first matter to `preprocess`. Any other, a future one too, is taken to matter to `extract`.
_OF_LABELS = (
    "labels",
    "outcome",
    "classes",
    "positive",
    "event_values",
    "time_unit",
    "horizons",
    "transform",
    "one_vs_rest",
    "external",
    "blocks",
    "subgroups",
)
_LABELLING = {f"data.{key}" for key in _OF_LABELS}
_NAMING_COLUMNS = {
    f"data.{key}" for key in ("target", "time", "event", "patient", "site", "split", "clinical", "categorical")
}
_MOST_CHANGES_SHOWN = 10


class Reading(NamedTuple):
    """What a stage is about to read."""

    record: Path
    values: dict[str, Any]  # of its parameters
    after: str = ""  # the digest of what it takes from the stage before


class Inputs(NamedTuple):
    """All that the stages of a finished study have read. A key comes once for each stage that read it."""

    values: list[tuple[str, Any]]  # of the parameters
    digests: list[tuple[str, str]]  # of the files that they name
    code: set[str]  # the stamps of radloom
    listed: list[str]  # the names in `models` when the report was written, though `--model` may have taken fewer


class Freshness:
    def __init__(self, params: Params, chosen: Mapping[str, Model], origin: Origin, results: Results, jobs: int):
        """`chosen` are the command's models. With `--model`, they may be kinds that `params` does not list."""
        self.params, self.results, self.jobs = params, results, jobs
        self.current = CurrentParams(params.model_copy(update={"models": {**params.models, **chosen}}), origin)
        self._file_digests: dict[Path, str] = {}
        self._said: set[str] = set()

    # What each stage reads.

    def of_extract(self) -> Reading:
        sections = ["data", "extract"] if self.params.data.manifest else ["data"]
        return Reading(self.results.extract_record, self.current.of_sections(*sections))

    def of_preprocess(self) -> Reading:
        values = self.current.of_sections("data", "cv", "prepare")
        return Reading(self.results.preprocess_record, values, self._features_digest())

    def of_search(self) -> Reading:
        return Reading(self.results.search_record, self.current.of_sections("search"))

    def of_train(self, name: str, model: Model) -> Reading:
        values = self.current.of_sections("search") if model.reduces else {}
        values.pop("search.scatter", None)  # only a figure
        values[f"models.{name}"] = model.model_dump(mode="json")
        return Reading(self.results.model_record(name), values, self._study_digest())

    def of_evaluate(self, names: Iterable[str]) -> Reading:
        keys = [f"models.{name}" for name in names if name in self.params.models]
        listed = {key: self.current.values[key] for key in keys}
        return Reading(self.results.evaluate_record, self.current.of_sections("report") | listed)

    @contextmanager
    def recording(self, reading: Reading, fetch: Callable[[list[Path]], None] | None = None) -> Iterator[None]:
        """Around a stage. Files are digested before it, so that an edit made while it runs counts as a change."""
        values = {key: value for key, value in reading.values.items() if key != "data.root"}
        paths = {key: path for key, path in self.current.paths.items() if key in values}
        if reading.record == self.results.extract_record:
            paths.pop("data.labels", None)
        if fetch:
            fetch(list(paths.values()))
        files = {key: {"path": path.as_posix(), "digest": self._file_digest(path)} for key, path in paths.items()}
        yield
        overrides = self.current.origin.overrides(values)
        inputs = {
            "values": values,
            "overrides": overrides,
            "files": files,
            "after": reading.after,
            "code": code_stamp(),
        }
        if reading.record == self.results.evaluate_record:
            inputs["listed"] = list(self.params.models)  # one more model would change the report
        is_long = reading.record == self.results.extract_record  # it lists every case, and indenting is slow
        write_json(reading.record, _read(reading.record) | {"inputs": inputs}, indent=None if is_long else 2)

    # What each stage requires of the earlier ones.

    def require_features(self) -> None:
        record = read_record(self.results.extract_record, "extract")
        changes = self._changes(record, _ignored_by_extract(record)) or self._changed_scans(record)
        self._refuse(changes, "extract")

    def require_study(self) -> None:
        """`preprocess/` may be all that a machine was given."""
        record = read_record(self.results.preprocess_record, "preprocess")
        if self.results.extract_record.is_file():
            self.require_features()
        changes = self._changes(record)
        if not changes and self.results.extract_record.is_file() and _after(record) != self._features_digest():
            changes = ["`extract` has run since, on different data or with other settings."]
        self._refuse(changes, "preprocess")

    def require_models(self, names: Iterable[str]) -> None:
        """Those of other splits, or not trained at all, are left to `evaluate`, which leaves them out."""
        study = _read(self.results.preprocess_record)["digest"]
        search = _read(self.results.search_record)
        for name in names:
            record = _read(self.results.model_record(name))
            if record.get("study") == study:
                self._refuse(self._changes_of_model(name, record), f"train --model {name}")
        if search.get("study") == study:
            self._refuse(self._changes(search), "search")

    def require_evaluation(self) -> None:
        record = read_record(self.results.evaluate_record, "evaluate")
        self.require_models(record["models"])
        self._refuse(self._changes(record), "evaluate")

    def set_aside_outdated(self, retrained: Iterable[str] = ()) -> None:
        """Moves away the models that no longer belong to the study, but not those that are about to be `retrained`."""
        search = _read(self.results.search_record)
        if search and self._changes(search):
            self.results.search_record.unlink()  # else the report would draw its figures
        folders = {folder.name: folder for folder in sorted(self.results.models.glob("*/"))}
        for name in retrained:
            folders.pop(name, None)
        for name, folder in folders.items():
            record = _read(self.results.model_record(name))
            if record and (changes := self._changes_of_model(name, record)):
                shutil.rmtree(self.results.outdated / name, ignore_errors=True)
                self.results.outdated.mkdir(exist_ok=True)
                folder.rename(self.results.outdated / name)
                warn(f"The model {name} is out of date, and was moved to {self.results.outdated}. {changes[0]}")

    # The comparisons.

    def _changes_of_model(self, name: str, record: Record) -> list[str]:
        if "inputs" in record and _after(record) != self._study_digest():
            return ["The data, the splits or their preparation have changed."]
        unknown = {f"models.{name}"} - self.current.values.keys()  # a model is still valid when it is not listed
        return self._changes(record, ignored=unknown)

    def _changes(self, record: Record, ignored: Iterable[str] = ()) -> list[str]:
        if "inputs" not in record:
            return ["It was interrupted, or made by another version of radloom."]
        inputs, changes = record["inputs"], []
        for key, before in inputs["values"].items():
            if key in ignored:
                continue
            found = list(differences(key, before, self.current.values.get(key)))
            if self.current.decides(key, inputs["overrides"]):
                changes += found
            elif found and self.current.names_data:
                self._say_once(f"Note: {key} keeps the value that an earlier stage was given with --set.")
        if changes:
            return changes
        return [change for key in inputs["files"] for change in self._changes_of_file(key, inputs)]

    def _changes_of_file(self, key: str, inputs: Record) -> Iterator[str]:
        path, recorded = self._locate(key, inputs), inputs["files"][key]
        if path.exists():
            if self._file_digest(path) != recorded["digest"]:
                yield f"{path} ({key}) is not as it was when it was read."
        elif path.name != Path(recorded["path"]).name:
            yield f"{key} was {recorded['path']}, and is now {path}, which does not exist."
        else:
            self._say_once(f"Note: {path} is not on this machine, so it was not checked for changes.")

    def _changed_scans(self, record: Record) -> list[str]:
        inputs = record["inputs"]
        sheets = {key: self._locate(key, inputs) for key in inputs["files"] if key.startswith("data.")}
        if "data.manifest" not in sheets or not all(map(Path.is_file, sheets.values())):
            return []
        values = inputs["values"] | sheets
        data = {key.removeprefix("data."): value for key, value in values.items() if key.startswith("data.")}
        cases = changed_cases(Data.parse(data | {"labels": None}, "data"), record, self.results.cache, self.jobs)
        if cases is None:
            self._say_once("Note: the scans are not on this machine, so they were not checked for changes.")
        return [f"An image or a mask has changed in case {listing(cases)}."] if cases else []

    def _locate(self, key: str, inputs: Record) -> Path:
        """Where the file is now: as the command names it, or as it was named, from here or from the study's folder."""
        if self.current.decides(key, inputs["overrides"]) and key in self.current.paths:
            return self.current.paths[key]
        path = Path(inputs["files"][key]["path"])
        return next(filter(Path.exists, [path, self.results.folder.parent / path]), path)

    def _features_digest(self) -> str:
        record = read_record(self.results.extract_record, "extract")
        return digest({key: value for key, value in record.items() if key != "inputs"})

    def _study_digest(self) -> str:
        """Of all that goes from `preprocess` into a bundle."""
        record = read_record(self.results.preprocess_record, "preprocess")
        return digest(record["digest"], record["extraction"], record.get("inputs", {}).get("values"))

    def _file_digest(self, path: Path) -> str:
        if path not in self._file_digests:
            self._file_digests[path] = input_digest(path)
        return self._file_digests[path]

    def _refuse(self, changes: list[str], command: str) -> None:
        if changes:
            lines = "".join(f"\n  {change}" for change in changes[:_MOST_CHANGES_SHOWN])
            raise InputError(
                f"What `radloom {command}` wrote in {self.results.folder} is out of date:{lines}\n"
                f"Run `radloom {command}` and the stages after it, or `radloom run`, with this command's --params, "
                "--set and --out. Work that is still valid comes from the cache."
            )

    def _say_once(self, note: str) -> None:
        if note not in self._said:
            self._said.add(note)
            say(note)


def recorded_inputs(results: Results) -> Inputs:
    """Of the evaluated models and all that led to them."""
    extraction, evaluation = _read(results.extract_record), read_record(results.evaluate_record, "evaluate")
    records = [_read(results.preprocess_record), *(_read(results.model_record(name)) for name in evaluation["models"])]
    search = _read(results.search_record)
    if search.get("study") == evaluation["study"]:
        records.append(search)
    inputs = Inputs([], [], set(), evaluation.get("inputs", {}).get("listed", []))
    for record in (extraction, *records, evaluation):
        read = record.get("inputs", {})
        ignored = _ignored_by_extract(record) if record is extraction else set()
        inputs.values.extend(item for item in read.get("values", {}).items() if item[0] not in ignored)
        inputs.digests.extend((key, file["digest"]) for key, file in read.get("files", {}).items())
        inputs.code.add(read.get("code", "unknown"))
    return inputs


def input_digest(path: Path) -> str:
    """Of a file or an encoder's folder. A missing file has none; the stage that needs it will say so."""
    if path.is_dir():
        return digest([input_digest(file) for file in encoder_files(path)])
    return file_digest(path) if path.is_file() else ""


def encoder_files(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.json"), *folder.glob("*.safetensors")])


def _ignored_by_extract(record: Record) -> set[str]:
    """A named column is no feature of a table. `preprocess` can drop one that is named later, but not add one."""
    values = record.get("inputs", {}).get("values", {})
    if values.get("data.manifest") and not values.get("data.joined_table"):
        return _LABELLING | _NAMING_COLUMNS
    defaults = CurrentParams(Params(), Origin()).values
    return _LABELLING | {key for key in _NAMING_COLUMNS if values.get(key) == defaults[key]}


def _after(record: Mapping[str, Any]) -> str:
    return record["inputs"]["after"]


def _read(record: Path) -> Record:
    return json.loads(record.read_bytes()) if record.is_file() else {}
