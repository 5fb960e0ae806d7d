"""Extraction from a cohort's scans: on all cores, and only for cases that are not in the cache."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed, parallel_config

from radloom.cohort.images import files_of
from radloom.cohort.manifest import Case, Manifest, read_manifest
from radloom.cohort.sheets import Sheet
from radloom.errors import InputError, listing, suggestion
from radloom.extract_params import Extract
from radloom.features.methods import PYRADIOMICS_DEFAULTS, Method, ParameterFile, Preset
from radloom.features.recurrence import RecurrenceOptions
from radloom.features.sets import REGION_SIZE, SETS
from radloom.features.settings import read_parameter_file
from radloom.params import Data
from radloom.stages.measure import ENGINES, Fault, Outcome, Plan, measure_into_cache, read_cached, recurrence_series
from radloom.stages.progress import progress_bar, say
from radloom.stages.shards import Shard
from radloom.stages.sources import Sources
from radloom.stamp import digest, file_digest

_FAULTS_SHOWN = 20


class Scans:
    """A manifest, and the plan by which its cases are measured. `sheet` stands in for that of `sources`."""

    def __init__(self, sources: Sources, params: Extract, cache: Path, sheet: Sheet | None = None):
        self.sources, self.cache = sources, cache
        file = _parameter_file(sources, params)
        self.manifest, self.plan = _plan(sheet or sources.sheet, sources.data, params, file)
        self._stamp = self.plan.stamp()
        self._outcomes: dict[str, Any] = {}
        # All that decides the features, and no path: a bundle measures new cases by it.
        self.recipe = {
            "extract": params.model_dump(mode="json") | {"settings": file.sections if file else None},
            "regions": sources.data.regions,
            "image": list(dict.fromkeys(pairing.image for pairing in self.manifest.pairings)),
            "mask": list(dict.fromkeys(pairing.mask for pairing in self.manifest.pairings)),
        }

    def contents(self, jobs: int, shard: Shard | None = None) -> dict[str, str]:
        """The digest of each case's files."""
        cases = shard.of(self.manifest.cases) if shard else self.manifest.cases
        self.sources.require(path for case in cases for path in case.paths)
        digests = Parallel(jobs, prefer="threads", batch_size=32)(delayed(_content_digest)(case) for case in cases)
        return {case.id: content for case, content in zip(cases, digests, strict=True)}

    def measure(self, jobs: int, shard: Shard | None = None) -> dict[str, str]:
        """Fills the cache, and gives the `contents`."""
        contents = self.contents(jobs, shard)
        cases = [case for case in self.manifest.cases if case.id in contents]
        work = [
            (case, self.plan, self._entry(contents[case.id])) for case in cases if not self._cached(contents[case.id])
        ]
        say(f"Extracting {len(work):,} of {len(cases):,} cases; {len(cases) - len(work):,} are cached.")
        if faults := [fault for fault in _measure(work, jobs) if fault]:
            raise InputError(_describe(faults, len(cases)))
        return contents

    def tabulate(self, contents: Mapping[str, str]) -> tuple[pd.DataFrame, list[tuple[str, str, str, str]]]:
        """The features, and the case, region, image and reason of each gap in them."""
        return _tabulate(self.manifest, [self._cached(contents[case.id]) for case in self.manifest.cases])

    def recurrence_plots(self, contents: Mapping[str, str]) -> list[dict[str, Any]]:
        """Of the smallest, median and largest region of the first pairing that has recurrence features."""
        cases, plots = self.manifest.cases, []
        outcomes = [self._cached(contents[case.id]) for case in cases]
        for pairing, of_pairing in zip(self.plan.pairings, zip(*outcomes, strict=True), strict=True):
            ranked = sorted(
                (outcome[REGION_SIZE], number)
                for number, outcome in enumerate(of_pairing)
                if isinstance(outcome, dict) and REGION_SIZE in outcome
            )
            labels = {len(ranked) // 2: "median", len(ranked) - 1: "largest", 0: "smallest"}  # fewer for 1 or 2 cases
            for rank in sorted(labels) if ranked else ():
                case = cases[ranked[rank][1]]
                self.sources.require(case.paths)
                series = recurrence_series(case, self.plan, pairing, self._entry(contents[case.id]))
                plots.append(
                    {"label": f"{labels[rank]} region", "series": series, "radius": self.plan.recurrence.radius}
                )
            if plots:
                break
        return plots

    def _entry(self, content: str) -> Path:
        return self.cache / f"{digest(self._stamp, content)}.json"

    def _cached(self, content: str) -> Any:
        if self._outcomes.get(content) is None:
            self._outcomes[content] = read_cached(self._entry(content))
        return self._outcomes[content]


def _parameter_file(sources: Sources, params: Extract) -> ParameterFile | None:
    if params.settings is None:
        return None
    named = isinstance(params.settings, Path)
    sources.require([params.settings] if isinstance(params.settings, Path) else [])
    file = ParameterFile(read_parameter_file(params.settings), str(params.settings) if named else "extract.settings")
    file.check(ENGINES[params.engine]())
    return file


def _plan(sheet: Sheet, data: Data, params: Extract, file: ParameterFile | None) -> tuple[Manifest, Plan]:
    regions = data.regions or {}
    if file and not regions and "label" in file.sections["setting"]:
        regions = {"": (int(file.sections["setting"]["label"]),)}
    manifest = read_manifest(sheet, data.id, regions)
    images = {pairing.image_name: pairing.image for pairing in manifest.pairings}
    methods = dict.fromkeys(images.values(), file) if file else _presets(params, images)
    # Neither the order of the sets nor the options of one that is off may empty the cache.
    sets = tuple(name for name in SETS if name in params.sets)
    recurrence = RecurrenceOptions(**params.rqa.model_dump()) if "rqa" in sets else RecurrenceOptions()
    plan = Plan(manifest.pairings, dict(methods), params.engine, sets, recurrence)
    for method in methods.values():
        method.check(plan.new_engine())
    return manifest, plan


def _presets(params: Extract, images: dict[str, str]) -> dict[str, Method]:
    named = params.preset if isinstance(params.preset, dict) else dict.fromkeys(images, params.preset)
    named = {name.lower(): preset for name, preset in named.items()}
    for name in named.keys() - images.keys():
        raise InputError(f"extract.preset: the manifest has no image '{name}'. {suggestion(name, images)}")
    if unset := [name for name in images if name not in named]:
        raise InputError(f"extract.preset has none for {listing(unset)}. Add  {unset[0]}: mri  (or ct, pet, raw).")
    options = params.model_dump(include={"spacing", "in_plane", "wavelet", "log_sigmas"})
    return {
        image: PYRADIOMICS_DEFAULTS if named[name] == "raw" else Preset(named[name], **options)
        for name, image in images.items()
    }


def _content_digest(case: Case) -> str:
    """A file that is not there has no digest; measuring the case will say so."""

    def digests(path: Path) -> list[str | None]:
        return [file_digest(file) if file.is_file() else None for file in files_of(path)]

    return digest([{name: digests(path) for name, path in paths.items()} for paths in (case.images, case.masks)])


def _measure(work: Sequence[tuple[Case, Plan, Path]], jobs: int) -> Iterator[Fault | None]:
    if not work:
        return
    here = Path.cwd()
    workers = max(min(jobs, len(work) // 4), 1)  # a worker takes a second to start
    with (
        progress_bar("extract", len(work), "cases") as bar,
        parallel_config("loky", inner_max_num_threads=1),
    ):
        # The first case runs here, so that new kernels are compiled once and not by every worker.
        first = measure_into_cache(*work[0], here)
        others = Parallel(workers, return_as="generator")(delayed(measure_into_cache)(*item, here) for item in work[1:])
        for fault in chain([first], others):
            bar.update()
            yield fault


def _describe(faults: list[Fault], cases: int) -> str:
    by_cause: dict[str, list[Fault]] = {}
    for fault in faults:
        by_cause.setdefault(fault.cause, []).append(fault)
    lines = [
        f"Case {first.case}, {first.place}: {first.cause}"
        + (f"\nLikewise case {listing(fault.case for fault in others)}." if others else "")
        for first, *others in list(by_cause.values())[:_FAULTS_SHOWN]
    ]
    lines.append(
        f"{len(faults)} of {cases} cases failed ({listing(fault.case for fault in faults)}); the others are cached. "
        "Mend them, or list their ids in data.exclude, and run again."
    )
    return "\n\n".join(lines)


def _tabulate(
    manifest: Manifest, outcomes: list[list[Outcome]]
) -> tuple[pd.DataFrame, list[tuple[str, str, str, str]]]:
    gaps = [
        (case.id, pairing.region, pairing.image_name, outcome)
        for case, of_case in zip(manifest.cases, outcomes, strict=True)
        for pairing, outcome in zip(manifest.pairings, of_case, strict=True)
        if isinstance(outcome, str)
    ]
    parts = [
        pd.DataFrame([outcome if isinstance(outcome, dict) else {} for outcome in of_pairing], dtype=float)
        for of_pairing in zip(*outcomes, strict=True)
    ]
    parts = [part.drop(columns=REGION_SIZE, errors="ignore") for part in parts]
    usual = next((part.columns for part in parts if len(part.columns)), None)
    if usual is None:
        case, region, _, reason = gaps[0] if gaps else ("", "", "", "no feature class applies to it")
        raise InputError(f"No case has any features. Case {case}, region {region}: {reason}. Check the masks' labels.")
    for number, (pairing, part) in enumerate(zip(manifest.pairings, parts, strict=True)):
        if part.columns.empty:
            say(f"Warning: no case has the region {pairing.region} on {pairing.image_name}; its columns are empty.")
            parts[number] = part = part.reindex(columns=usual)
        parts[number] = part.add_prefix(manifest.prefix(pairing))
    return pd.concat(parts, axis=1), gaps
