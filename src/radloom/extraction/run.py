"""Extraction from a cohort's scans: on all cores, and only for cases that are not in the cache."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import pandas as pd
from joblib import Parallel, delayed

from radloom.cohort.cohort import Sources
from radloom.cohort.scans.case import Place
from radloom.cohort.scans.images import files_of
from radloom.cohort.sheets.manifest import Case
from radloom.cohort.sheets.sheet import Sheet
from radloom.errors import Finding, InputError
from radloom.extraction.case import Entry, Measurement, Work
from radloom.extraction.inspection import Inspection
from radloom.extraction.plan import make_plan, recipe_of
from radloom.extraction.protocols import acquisition_table, modality_findings, scan_record, voxel_size_findings
from radloom.extraction.quality import lost_labels, review, scan_groups
from radloom.extraction.result import Gap
from radloom.extraction.table import tabulate
from radloom.extraction.training_scans import ScanRecord
from radloom.extraction.workers import examine_all
from radloom.findings import errors_among, raise_on_errors
from radloom.options import Device
from radloom.params.extract import Extract
from radloom.runtime.progress import say
from radloom.runtime.shards import Shard
from radloom.runtime.stamp import digest, file_digest

T = TypeVar("T")


class Scans:
    """A manifest, and the plan by which its cases are measured.

    `sheet` stands in for that of `sources`. It holds new cases for a model, which are not judged as a cohort.
    `device` is where deep features are computed.
    """

    def __init__(
        self, sources: Sources, params: Extract, cache: Path, sheet: Sheet | None = None, *, device: Device = "auto"
    ):
        self.sources, self.cache, self._device = sources, cache, device
        self._is_cohort = sheet is None
        self.manifest, self.plan = make_plan(sources, sheet or sources.sheet, params)
        self._presets_are_stated = "preset" in params.model_fields_set
        self._stamp = self.plan.stamp()
        self._inspections: dict[str, Inspection] = {}  # by content
        self.recipe = recipe_of(self.plan, params, sources.data)

    def contents(self, jobs: int, shard: Shard | None = None) -> dict[str, str]:
        """The digest of each case's files."""
        cases = shard.of(self.manifest.cases) if shard else self.manifest.cases
        paths = [path for case in cases for path in case.paths]
        self.sources.require(paths)
        # One file of each folder shows whether that is a link to somewhere else.
        self.sources.require(file for folder in filter(Path.is_dir, paths) for file in files_of(folder)[:1])
        digests = Parallel(jobs, prefer="threads", batch_size=32)(delayed(_content_digest)(case) for case in cases)
        return {case.id: content for case, content in zip(cases, digests, strict=True)}

    def examine(
        self, jobs: int, shard: Shard | None = None, *, measuring: bool = True, drawing: bool = False
    ) -> dict[str, str]:
        """Fills the cache, and gives the `contents`. The errors of cases stay in their inspections."""
        contents = self.contents(jobs, shard)
        wanted = [Work(case, self.entry(contents[case.id]), measuring, drawing) for case in self._cases(contents)]
        keys = {file.name.partition(".")[0] for file in self.cache.glob("*.json")}
        work = list(filter(None, (_left_of(each) if each.entry.key in keys else each for each in wanted)))
        doing = "Extracting" if measuring else "Checking"
        cached = len(contents) - len(work)
        say(f"{doing} {len(work):,} of {len(contents):,} cases; {cached:,} are cached.")
        examine_all(work, self.plan, "extract" if measuring else "check", jobs, self._device)
        self._inspections.clear()
        return contents

    def measure(self, jobs: int, shard: Shard | None = None) -> dict[str, str]:
        """As `examine`, and then stops if a case has an error."""
        contents = self.examine(jobs, shard)
        raise_on_errors(errors_among(self._findings_of_cases(self.inspections(contents))), len(contents))
        return contents

    def tabulate(self, contents: Mapping[str, str]) -> tuple[pd.DataFrame, list[Gap], list[Finding]]:
        """The features, the gaps in them and the findings. It prints those, and stops at an error of the cohort."""
        findings = self.findings(contents)
        raise_on_errors(findings, len(contents))
        return *self._table(contents, 0), findings

    def perturbed(self, contents: Mapping[str, str]) -> list[pd.DataFrame]:
        """The features under each perturbation of the masks."""
        return [self._table(contents, number)[0] for number in range(1, self.plan.perturbations + 1)]

    def inspections(self, contents: Mapping[str, str]) -> dict[str, Inspection]:
        for content in set(contents.values()).difference(self._inspections):
            self._inspections[content] = _present(self.entry(content).inspection())
        return {case.id: self._inspections[contents[case.id]] for case in self._cases(contents)}

    def overlays(self, contents: Mapping[str, str]) -> dict[str, dict[str, str]]:
        return {case.id: _present(self.entry(contents[case.id]).read("overlays")) for case in self._cases(contents)}

    def findings(self, contents: Mapping[str, str]) -> list[Finding]:
        inspections = self.inspections(contents)
        if not self._is_cohort:
            return self._findings_of_cases(inspections)
        return [
            *modality_findings(inspections, self.manifest, self.plan, stated=self._presets_are_stated),
            *voxel_size_findings(inspections, self.plan),
            *review(inspections, self.plan, self._patients()),
            *lost_labels(inspections, self._strata()),
            *self._findings_of_cases(inspections),
        ]

    def acquisition(self, contents: Mapping[str, str]) -> pd.DataFrame:
        """A row for each case, in the manifest's order."""
        return acquisition_table(self.inspections(contents), self.plan).reset_index(drop=True)

    def dimensions(self, contents: Mapping[str, str]) -> list[int]:
        """Those of the images: 2, 3 or both. An image of one slice has 2."""
        inspections = self.inspections(contents).values()
        return sorted({len(facts["spacing"]) for found in inspections for facts in found.images.values()})

    def scan_records(self, contents: Mapping[str, str]) -> list[ScanRecord]:
        return list(map(scan_record, self.inspections(contents).values()))

    def same_scans(self, contents: Mapping[str, str]) -> list[list[str]]:
        """Groups of ids that share a scan, in the manifest's order. Neither a blank image nor an atlas links any."""
        groups, _atlases = scan_groups(self.inspections(contents))
        return groups

    def entry(self, content: str) -> Entry:
        """The place in the cache of the case whose files have this digest."""
        return Entry(self.cache, self._stamp[:32] + content[:32])

    def measurements(self, content: str, perturbation: int = 0) -> list[Measurement]:
        return _present(self.entry(content).measurements(perturbation))

    def _table(self, contents: Mapping[str, str], perturbation: int) -> tuple[pd.DataFrame, list[Gap]]:
        measurements = (self.measurements(contents[case.id], perturbation) for case in self.manifest.cases)
        return tabulate(self.manifest, measurements)

    def _cases(self, ids: Mapping[str, object]) -> list[Case]:
        return [case for case in self.manifest.cases if case.id in ids]

    def _findings_of_cases(self, inspections: Mapping[str, Inspection]) -> list[Finding]:
        return [finding for case in self._cases(inspections) for finding in findings_of(case, inspections[case.id])]

    def _strata(self) -> dict[str, str]:
        try:
            return dict(zip(self.sources.ids, self.sources.outcomes["stratum"], strict=True))
        except InputError:  # extraction needs no labels
            return {}

    def _patients(self) -> dict[str, str]:
        try:
            return dict(zip(self.sources.labels["id"], self.sources.labels["patient"], strict=True))
        except InputError:  # extraction needs no labels
            return {}


def findings_of(case: Case, inspection: Inspection) -> list[Finding]:
    """With the case's id, and the paths of its files."""
    return [
        finding._replace(case=case.id, place=place.describe(case), summary=_summary(place, finding))
        for place, finding in inspection.findings
    ]


def _left_of(work: Work) -> Work | None:
    """What the cache lacks. A case with an error is always tried again, since the machine may have caused it."""
    inspection = work.entry.inspection()
    if inspection is None or inspection.has_errors:
        return work
    measuring = work.measuring and work.entry.measurements() is None
    drawing = work.drawing and work.entry.read("overlays") is None
    return work._replace(measuring=measuring, drawing=drawing) if measuring or drawing else None


def _summary(place: Place, finding: Finding) -> str:
    """Of a warning, without the path, which may name the patient."""
    if finding.level != "warning":
        return ""
    region = f"region {place.region} of " if place.region else ""
    file = f"{place.kind} {place.name}".strip()
    return f"{region}the {file}: {finding.cause}"


def _present(part: T | None) -> T:
    if part is None:
        raise InputError("A case has gone from the cache during the run. Run it again.")
    return part


def _content_digest(case: Case) -> str:
    """A file that cannot be read has the reason for its digest; examining the case will say more."""

    def digests(path: Path) -> list[str]:
        try:
            found = [file_digest(file) for file in files_of(path)]
        except OSError as error:
            return [type(error).__name__, path.suffix]
        return sorted(found) if path.is_dir() else [found[0], *sorted(found[1:])]  # the file named picks the series

    files = [{name: digests(path) for name, path in paths.items()} for paths in (case.images, case.masks)]
    return digest(files, case.label, case.mask_channel)
