"""The evaluated study in a results folder, and which versions in the registry are its models."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from radloom.errors import InputError
from radloom.inference.bundle import DESCRIPTION
from radloom.runtime.stamp import digest, file_digest
from radloom.tracking.registry import ReportedResult, Version
from radloom.workspace.dataset_files import load_description
from radloom.workspace.layout import Results, read_record


class EvaluatedStudy:
    """Reads the records of the stages, and raises an `InputError` if they do not belong together.

    Attributes:
        results: Where they lie.
        description: The dataset's.
        evaluation: The record of `evaluate`.
        models: Each evaluated model's entry in that record.
        left_out: The study's other models, if the evaluation was limited with `--model`.
        metrics: The content of metrics.json.
        headline: The content of headline.json.
        primary: The model that was chosen beforehand, if any.
    """

    def __init__(self, results: Results):
        extraction = read_record(results.extract_record, "extract")
        self.results = results
        self.description = load_description(results)
        self.evaluation = read_record(results.evaluate_record, "evaluate")
        is_of_dataset = self.evaluation["study"] == self.description.digest
        if not is_of_dataset or self.description.features_digest != extraction["features_digest"]:
            raise InputError(f"The stages in {results.folder} ran on different data. Run them again: radloom run")
        if "left_out" not in self.evaluation:
            raise InputError(f"{results.evaluate_record} is from another version of radloom. Run `radloom evaluate`.")
        self.models: dict[str, Any] = self.evaluation["models"]
        self.left_out: list[str] = self.evaluation["left_out"]
        for name, record in self.models.items():
            bundle = results.bundle(name) / DESCRIPTION
            if not bundle.is_file() or file_digest(bundle) != record["bundle_digest"]:
                raise InputError(f"{results.bundle(name)} is not the model that was evaluated. Run `radloom evaluate`.")
        self.metrics: dict[str, Any] = json.loads(results.metrics.read_bytes())
        self.headline = read_record(results.headline, "evaluate")
        self.primary: str | None = self.evaluation["inputs"]["values"]["report.primary"]

    def score(self, name: str) -> float:
        """A model's main metric under cross-validation."""
        return self.metrics[name][self.headline["metric"]]

    def key(self, name: str) -> str:
        """Of the version that holds this model."""
        return self._key(self.models[name]["bundle_digest"], self.score(name))

    def result(self, name: str, version: Version | None = None) -> ReportedResult:
        """What the report says of a model. Evaluating it alone does not undo the correction of its `version`."""
        warnings = self.headline["warnings"]
        earlier = version.result if version else None
        if self.left_out and earlier and earlier.models > len(self.models):
            return earlier._replace(warnings=warnings)
        return ReportedResult(**self.models[name]["result"], models=len(self.models), warnings=warnings)

    def own_versions(self, versions: Iterable[Version]) -> dict[str, Version]:
        """Those that hold its models, the ones that were left out too. By the models' names."""
        keys = set(map(self.key, self.models))
        return {str(each.model): each for each in versions if each.key in keys or self._is_left_out(each)}

    def leader(self, own: Mapping[str, Version]) -> str:
        """The headline's model, or one that was left out and would have led the report."""
        candidates = [own[name] for name in (self.headline["model"], *self.left_out) if name in own]
        return str(self.first_of(candidates).model)

    def first_of(self, versions: Iterable[Version]) -> Version:
        """As the report ranks models: the primary one, or else the best."""
        return max(versions, key=lambda version: (version.model == self.primary, version.score))

    def _is_left_out(self, version: Version) -> bool:
        if version.model is None or version.model not in self.left_out:
            return False
        bundle = self.results.bundle(version.model) / DESCRIPTION
        return bundle.is_file() and version.key == self._key(file_digest(bundle), version.score)

    def _key(self, bundle_digest: str, score: float | None) -> str:
        return digest(bundle_digest, self.description.folds_digest, score)
