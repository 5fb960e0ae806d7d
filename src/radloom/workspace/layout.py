"""Where a study's results lie."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from radloom.errors import InputError
from radloom.runtime.environment import folder_of_experiment

LAYOUT = 3  # of what the stages hand to each other


class Results:
    """Each stage writes its record last, so a record stands for a finished stage."""

    def __init__(self, folder: Path, cache: Path | None = None):
        self.folder = folder
        self.locks = folder / "cache"
        # No stage's output, since DVC deletes those before a rerun. A temporary experiment shares the study's.
        self.cache = cache or (folder_of_experiment() or Path()) / folder / "cache"
        self.durations = self.cache / "durations"

        self.check_page = folder / "check.html"
        self.check_csv = folder / "check.csv"

        self.features = folder / "features.parquet"
        self.features_csv = folder / "features.csv"
        self.second_readings = folder / "repeats.parquet"
        self.exclusions = folder / "exclusions.csv"
        self.ibsi_identifiers = folder / "ibsi_identifiers.csv"
        self.recurrence_plots = folder / "recurrence.json"
        self.extract_record = folder / "extract.json"

        self.cases = folder / "preprocess" / "cases.parquet"
        self.subgroups = folder / "preprocess" / "subgroups.parquet"
        self.splits_csv = folder / "preprocess" / "splits.csv"
        self.arrays = folder / "preprocess" / "arrays.safetensors"
        self.preprocess_record = folder / "preprocess" / "preprocess.json"

        self.reconstruction_errors = folder / "search" / "errors.parquet"
        self.latent_scatter = folder / "search" / "scatter.parquet"
        self.search_record = folder / "search" / "search.json"

        self.models = folder / "models"
        self.outdated = folder / "outdated"  # models of earlier data or options, which were not trained again

        self.headline = folder / "headline.json"
        self.metrics = folder / "metrics.json"
        self.summary = folder / "summary.json"
        self.predictions = folder / "predictions.csv"
        self.external_predictions = folder / "tables" / "external_predictions.csv"
        self.report = folder / "report.html"
        self.word_report = folder / "report.docx"
        self.evaluate_record = folder / "evaluate.json"

        self.register_record = folder / "register.json"

        self.maps = folder / "maps"

        # The files and folders where a user's sheet could lie too.
        self.tables = [
            self.features,
            self.features_csv,
            self.second_readings,
            self.exclusions,
            self.ibsi_identifiers,
            self.predictions,
            self.check_csv,
        ]
        self.tables += [folder / name for name in ("tables", "plots", "preprocess", "search", "models")]

    def absolute(self) -> "Results":
        """For use from another working folder."""
        return Results(self.folder.absolute(), self.cache.absolute())

    def frame(self, key: str) -> Path:
        """The copy of a sheet that was given as a DataFrame."""
        return self.folder / "dataframes" / f"{key}.parquet"

    def encoders(self, split: str) -> Path:
        return self.folder / "search" / f"{split}.safetensors"

    def model_predictions(self, model: str) -> Path:
        return self.models / model / "predictions.parquet"

    def model_splits(self, model: str) -> Path:
        return self.models / model / "splits.json"

    def model_trials(self, model: str) -> Path:
        return self.models / model / "trials.csv"

    def similar_cases(self, model: str) -> Path:
        return self.models / model / "similar_cases.csv"

    def model_table(self, model: str, name: str) -> Path:
        return self.models / model / f"{name}.csv"

    def model_record(self, model: str) -> Path:
        return self.models / model / "model.json"

    def bundle(self, model: str) -> Path:
        return self.models / model / "bundle"

    def figure(self, name: str, ending: str = "png") -> Path:
        return self.folder / "figures" / f"{name}.{ending}"

    def table(self, name: str) -> Path:
        return self.folder / "tables" / f"{name}.csv"

    def roc_points(self, model: str) -> Path:
        return self.folder / "plots" / f"{model}.csv"


def read_record(path: Path, stage: str) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} is missing. Run `radloom {stage}` first, with the same --out.")
    record = json.loads(path.read_bytes())
    if stage in ("extract", "preprocess") and record.get("layout") != LAYOUT:  # later records hang on their digest
        raise InputError(f"{path} is from another version of radloom. Run `radloom {stage}` again.")
    return record


def protect_inputs(inputs: Iterable[Path | None], outputs: Iterable[Path]) -> None:
    written = [output.resolve() for output in outputs]
    for path in filter(None, inputs):
        if any(map(path.resolve().is_relative_to, written)):
            raise InputError(f"{path} is an input, and radloom would write over it. Choose another --out.")
