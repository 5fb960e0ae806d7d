"""A cohort's features and all that comes with them, measured on its scans or taken from a ready table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from radloom.cohort.cohort import Sources
from radloom.cohort.sheets.joined_table import beside
from radloom.errors import listing
from radloom.extraction.second_reader import second_manifest, second_table
from radloom.extraction.settings_digest import settings_digest
from radloom.extraction.training_scans import ScanRecord
from radloom.findings import notes_for_report, warnings_for_report
from radloom.options import Device
from radloom.params.extract import Extract
from radloom.runtime.progress import say


class Gap(NamedTuple):
    """Why a case lacks some features, or all."""

    id: str
    region: str
    image: str
    reason: str


@dataclass
class Extraction:
    """The result of feature extraction. Tables and lists by case are in the order of `ids`.

    Attributes:
        ids: The cases.
        features: A row for each case, and a column for each feature.
        second_readings: The features again, by id: for each perturbation of the masks, and then for a second reader.
        gaps: The reason for each missing value.
        recipe: All that decides the features, by which a bundle measures new cases. None for a ready table.
        file_digests: For each reader, the digest of each case's files.
        same_scans: Groups of cases that share a scan.
        acquisition: By case, the properties that could tell of a scanner or a protocol.
        scan_records: By case, what a bundle compares new scans with.
        recurrence_plots: The data of the report's recurrence plots.
        warnings: Sentences for the report.
        notes: Sentences for the report that need no action.
    """

    ids: pd.Series
    features: pd.DataFrame
    second_readings: list[pd.DataFrame] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    recipe: dict[str, Any] | None = None
    file_digests: list[Mapping[str, str]] = field(default_factory=list)
    same_scans: list[list[str]] = field(default_factory=list)
    acquisition: pd.DataFrame = field(default_factory=pd.DataFrame)
    scan_records: list[ScanRecord] = field(default_factory=list)
    recurrence_plots: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def extract_features(
    sources: Sources,
    params: Extract,
    cache: Path,
    jobs: int,
    measured: Mapping[str, str] | None = None,
    device: Device = "auto",
) -> Extraction:
    """Measures a manifest's scans, or passes a ready table through.

    Args:
        sources: The user's sheets.
        params: The `extract` section of the parameters.
        cache: The folder that keeps each measured case.
        jobs: How many cores to use.
        measured: The digests that the shards gave. The files of those cases are not read again.
        device: Where deep features are computed.
    """
    ids = sources.sheet.ids(sources.data.id).reset_index(drop=True)
    joined = sources.joined  # first, so that an error in it does not wait for the scans
    if not sources.data.manifest:
        return _from_table(ids, sources)
    extraction = _from_scans(ids, sources, params, cache, jobs, measured, device)
    if joined:
        extraction.features = beside(extraction.features, joined.table)
        by_id = joined.table.set_axis(ids)  # no segmentation changes them, so every reading has the same
        extraction.second_readings = [reading.join(by_id) for reading in extraction.second_readings]
        if joined.unrecognised:
            unused = f"These columns of the joined table were not used: {listing(joined.unrecognised, 20)}."
            say(f"{unused} To use one, list the features in data.features.")
            extraction.notes.append(unused)
    return extraction


def _from_scans(
    ids: pd.Series,
    sources: Sources,
    params: Extract,
    cache: Path,
    jobs: int,
    measured: Mapping[str, str] | None,
    device: Device,
) -> Extraction:
    # Imported late: a table should not wait for ITK and Numba.
    from radloom.extraction.recurrence_plots import recurrence_plots
    from radloom.extraction.run import Scans

    scans = Scans(sources, params, cache, device=device)
    contents = measured or scans.measure(jobs)
    features, gaps, findings = scans.tabulate(contents)
    extraction = Extraction(
        ids,
        features,
        second_readings=[table.set_axis(ids) for table in scans.perturbed(contents)],
        gaps=gaps,
        recipe=scans.recipe
        | {"dimensions": scans.dimensions(contents), "settings_digest": settings_digest(scans.recipe)},
        file_digests=[{case: contents[case] for case in ids}],
        same_scans=scans.same_scans(contents),
        acquisition=scans.acquisition(contents),
        scan_records=scans.scan_records(contents),
        recurrence_plots=recurrence_plots(scans, contents),
        warnings=warnings_for_report(findings, len(ids)),
        notes=notes_for_report(findings),
    )
    if sources.data.second_reader:
        unperturbed = params.model_copy(update={"perturbations": 0})
        second = Scans(sources, unperturbed, cache, second_manifest(sources), device=device)
        contents = second.measure(jobs)
        features, *_ = second.tabulate(contents)
        extraction.file_digests.append(contents)
        extraction.second_readings.append(features.set_axis([case.id for case in second.manifest.cases]))
    return extraction


def _from_table(ids: pd.Series, sources: Sources) -> Extraction:
    table = sources.features.table
    extraction = Extraction(ids, table)
    if sources.data.second_reader:
        extraction.second_readings.append(second_table(sources, table.columns.tolist()))
    ignored, unrecognised = sources.ignored_columns, sources.features.unrecognised
    if ignored:
        say(f"Not features, and left out: {listing(ignored, 20)}.")
    if unrecognised:
        extraction.notes.append(f"Columns without a radiomic name were not used: {listing(unrecognised, 20)}.")
    return extraction
