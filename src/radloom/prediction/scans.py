"""New cases' images and masks, measured with a bundle's settings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radloom.cohort.cohort import Sources
from radloom.cohort.sheets.manifest import Case, choice_columns, file_columns
from radloom.cohort.sheets.sheet import Sheet
from radloom.columns import JOINED
from radloom.errors import Finding, InputError, listing
from radloom.extraction.case import Entry, Work
from radloom.extraction.protocols import scan_record
from radloom.extraction.run import Scans, findings_of
from radloom.extraction.training_scans import departures
from radloom.extraction.workers import examine_here
from radloom.inference.bundle import Bundle
from radloom.params.extract import DerivedRegion, Extract
from radloom.prediction.features import file_column, scan_features
from radloom.prediction.overrides import Overrides, without_params_file
from radloom.schema import as_yaml


class MeasuredCase(NamedTuple):
    """One case.

    Attributes:
        features: In the order of `NewScans.names`, with NaN for a missing value.
        findings: Its errors, warnings and notes.
        flags: How its scans or masks differ from those of training, or why it has no features.
    """

    features: np.ndarray
    findings: list[Finding]
    flags: list[str]

    @property
    def has_features(self) -> bool:
        return not np.isnan(self.features).all()


class _InMemory(Entry):
    """Stands in for a case's place in the cache."""

    @cached_property
    def _parts(self) -> dict[str, tuple[object, ...]]:
        return {}

    def read(self, part: str, line: int = 0) -> Any:
        return self._parts[part][line] if part in self._parts else None

    def write(self, part: str, *lines: object) -> None:
        self._parts[part] = lines

    def remove(self, part: str) -> None:
        self._parts.pop(part, None)


def extraction_params(bundle: Bundle, given: Overrides | None = None) -> Extract:
    """The settings by which a bundle measures new cases. An encoder in another folder must have the bundle's digest."""
    assert bundle.extraction is not None
    settings = bundle.extraction["extract"] | {"perturbations": 0} | (given.extract if given else {})
    return Extract.parse(settings, "The bundle's extraction settings")


class NewScans:
    """Measures cases for a model that was trained on images.

    Args:
        sources: A manifest with the model's images and masks.
        bundle: The model.
        cache: A folder for the features of the manifest's cases.
        given: How the files differ from those of training.

    Attributes:
        names: The features that the model uses, and those by which its training cases are recognised.
        names_labels: Whether `data.regions` says which labels to measure. A case's own `Label` then does not count.
    """

    def __init__(self, sources: Sources, bundle: Bundle, cache: Path, given: Overrides):
        assert bundle.extraction is not None
        self.recipe = bundle.extraction
        sheet = manifest_for(sources, self.recipe)
        self._scans = Scans(sources, extraction_params(bundle, given), cache, sheet)
        identifying = [name for name in bundle.fingerprints.features if not name.startswith(JOINED)]
        self.names = list(dict.fromkeys([*scan_features(bundle), *identifying]))
        self.names_labels = any(not isinstance(each, DerivedRegion) for each in (sources.data.regions or {}).values())

    def measure_all(self, jobs: int) -> list[MeasuredCase]:
        """The cases of the manifest."""
        contents = self._scans.examine(jobs)
        return [self._read(case, self._scans.entry(contents[case.id])) for case in self._scans.manifest.cases]

    def measure(self, case: Case) -> MeasuredCase:
        """Any case, in this process. No file is written, and no cache is asked."""
        entry = _InMemory(Path(), "")
        examine_here(Work(case, entry, measuring=True, drawing=False), self._scans.plan, "auto")
        return self._read(case, entry)

    def _read(self, case: Case, entry: Entry) -> MeasuredCase:
        manifest, inspection = self._scans.manifest, entry.inspection()
        if inspection is None:
            raise InputError("A case has gone from the cache during the run. Run it again.")
        findings = list(map(without_params_file, findings_of(case, inspection)))
        if inspection.has_errors:
            return MeasuredCase(np.full(len(self.names), np.nan), findings, [])

        values: dict[str, float] = {}
        gaps = []
        for pairing, measurement in zip(manifest.pairings, entry.measurements() or (), strict=True):
            if isinstance(measurement, str):
                gaps.append(f"region {pairing.region} on {pairing.image_name}: {measurement}")
            else:
                prefix = manifest.prefix(pairing)
                values |= {prefix + name: value for name, value in measurement.items()}
        features = np.array([values.get(name, np.nan) for name in self.names], np.float64)
        features[np.isinf(features)] = np.nan
        if np.isnan(features).all():
            return MeasuredCase(features, findings, gaps[:1] or ["none of the model's features applies to it"])

        training_scans = self.recipe.get("training_scans")  # a bundle of release 0.1.0 has none
        flags = list(departures(scan_record(inspection), training_scans)) if training_scans else []
        flags += [finding.summary.rstrip(".") for finding in findings if finding.level == "warning"]
        return MeasuredCase(features, findings, flags)


def manifest_for(sources: Sources, extraction: Mapping[str, Any]) -> Sheet:
    """The sheet with only the model's images and masks, since any further one would change the features' names."""
    sheet = sources.sheet
    id_column = sheet.column(sources.data.id, "data.id")
    files = [*_file_columns(sheet, "image", extraction["image"]), *_file_columns(sheet, "mask", extraction["mask"])]

    trained, given = extraction["regions"] or {}, sources.data.regions or {}
    # With one image, one mask and one ROI, the features' names do not include the ROI's, so it may have any name.
    for name, region in trained.items():
        if isinstance(region, dict) and given.get(name) != DerivedRegion.model_validate(region):
            stated = {key: value for key, value in region.items() if value is not None}
            raise InputError(f"data.regions must derive {name} as in training. Add  {name}: {as_yaml(stated)}")
    names_matter = len(given) > 1 or len(trained) > 1 or len(files) > 2
    if names_matter and given.keys() != trained.keys():
        raise InputError(f"data.regions must name the model's regions, which are: {listing(trained) or 'none'}.")
    wanted = [id_column, *files, *choice_columns(sheet, sources.data.named_columns)]
    return replace(sheet, cells=sheet.cells.of_columns(wanted))


def _file_columns(sheet: Sheet, kind: str, names: list[str]) -> list[str]:
    """The sheet's column for each of `names`. `kind` is image or mask."""
    columns = file_columns(sheet.cells, kind)
    missing = [file_column(kind, name) for name in names if name not in columns]
    if missing:
        raise InputError(
            f"{sheet.path} has neither the model's features nor its column {listing(missing)}. "
            "Add it; leave a cell empty where a case has no such file."
        )
    return [columns[name] for name in names]
