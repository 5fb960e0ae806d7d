"""Extraction from a cohort's scans: on all cores, and only for cases that are not in the cache."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed, parallel_config

from radloom.cohort.images import files_of
from radloom.cohort.manifest import Case, Manifest, read_manifest
from radloom.errors import InputError, listing, suggestion
from radloom.features.methods import PYRADIOMICS_DEFAULTS, Method, ParameterFile, Preset
from radloom.features.recurrence import RecurrenceOptions
from radloom.features.sets import REGION_SIZE, SETS
from radloom.features.settings import read_parameter_file
from radloom.params import Extract
from radloom.stages.files import Results
from radloom.stages.measure import ENGINES, Fault, Outcome, Plan, measure_into_cache, read_cached, recurrence_series
from radloom.stages.progress import progress_bar, say
from radloom.stages.sources import Sources
from radloom.stamp import digest, file_digest

_FAULTS_SHOWN = 20


class Extraction(NamedTuple):
    features: pd.DataFrame
    gaps: list[tuple[str, str, str, str]]  # case, region, image, reason
    file_digests: list[str]  # one for each case
    methods: dict[str, Any]  # by image
    recurrence_plots: list[dict[str, Any]]


def measure_cohort(sources: Sources, params: Extract, results: Results, jobs: int) -> Extraction:
    manifest, plan = _plan(sources, params)
    cases = manifest.cases
    sources.check_versioned(path for case in cases for path in (*case.images.values(), *case.masks.values()))
    contents = Parallel(jobs, prefer="threads", batch_size=32)(delayed(_content_digest)(case) for case in cases)
    stamp = plan.stamp()
    entries = [results.cache / f"{digest(stamp, content)}.json" for content in contents]
    outcomes = [read_cached(entry) for entry in entries]
    pending = [number for number, outcome in enumerate(outcomes) if outcome is None]

    say(f"Extracting {len(pending):,} of {len(cases):,} cases; {len(cases) - len(pending):,} are cached.")
    if faults := [fault for fault in _measure([(cases[n], plan, entries[n]) for n in pending], jobs) if fault]:
        raise InputError(_describe(faults, len(cases)))
    outcomes = [known or read_cached(at) or [] for known, at in zip(outcomes, entries, strict=True)]
    features, gaps = _tabulate(manifest, outcomes)
    methods = {name or "image": vars(method) for name, method in plan.methods.items()}
    return Extraction(features, gaps, contents, methods, _recurrence_plots(cases, plan, outcomes, entries))


def _plan(sources: Sources, params: Extract) -> tuple[Manifest, Plan]:
    regions, file = sources.data.regions or {}, None
    if params.settings:
        sources.check_versioned([params.settings])
        file = ParameterFile(read_parameter_file(params.settings), str(params.settings))
        file.check(ENGINES[params.engine]())
        if not regions and "label" in file.sections["setting"]:
            regions = {"": (int(file.sections["setting"]["label"]),)}
    manifest = read_manifest(sources.sheet, sources.data.id, regions)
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


def _recurrence_plots(
    cases: list[Case], plan: Plan, outcomes: list[list[Outcome]], entries: list[Path]
) -> list[dict[str, Any]]:
    """Of the smallest, median and largest region of the first pairing that has recurrence features."""
    for pairing, of_pairing in zip(plan.pairings, zip(*outcomes, strict=True), strict=True):
        ranked = sorted(
            (outcome[REGION_SIZE], number)
            for number, outcome in enumerate(of_pairing)
            if isinstance(outcome, dict) and REGION_SIZE in outcome
        )
        if ranked:
            labels = {len(ranked) // 2: "median", len(ranked) - 1: "largest", 0: "smallest"}  # fewer for 1 or 2 cases
            return [
                {
                    "label": f"{labels[rank]} region",
                    "series": recurrence_series(cases[number], plan, pairing, entries[number]),
                    "radius": plan.recurrence.radius,
                }
                for rank, (_, number) in enumerate(ranked)
                if rank in labels
            ]
    return []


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
