"""The work on one case: from its files to its entry in the cache."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import SimpleITK as sitk

from radloom.cohort.images import as_greyscale, check_known, read_volume, unknown_voxels
from radloom.cohort.manifest import Case, Pairing
from radloom.cohort.regions import place_on, refuse_swapped, select_region
from radloom.errors import InputError, UnusableRegionError
from radloom.features.engine import NativeEngine
from radloom.features.methods import Engine, Method, ParameterFile, Result_co
from radloom.features.recurrence import RecurrenceOptions, plot_data
from radloom.features.reference import PyRadiomicsEngine
from radloom.features.sets import SeriesEngine, SetsEngine
from radloom.stages.files import write_bytes
from radloom.stamp import code_stamp, digest
from radloom.volume import Volume

ENGINES: dict[str, type[Engine[dict[str, float]]]] = {"native": NativeEngine, "pyradiomics": PyRadiomicsEngine}

Outcome = dict[str, float] | str  # of one region on one image: its features, or why it has none


@dataclass(frozen=True)
class Plan:
    """Everything besides its files that decides a case's features."""

    pairings: list[Pairing]
    methods: dict[str, Method]  # by image
    engine: str
    sets: tuple[str, ...]
    recurrence: RecurrenceOptions

    def new_engine(self) -> SetsEngine:
        return SetsEngine(ENGINES[self.engine](), self.sets, self.recurrence)

    def stamp(self) -> str:
        libraries = ["numpy", "numba", "simpleitk", "pywavelets"]
        if self.engine == "pyradiomics":
            libraries += packages_distributions()["radiomics"]
        code = ["features", "cohort/images.py", "cohort/regions.py", "stages/measure.py", "volume.py"]
        return digest(self, [version(name) for name in libraries], [code_stamp(part) for part in code])


class Fault(NamedTuple):
    case: str
    place: str
    cause: str


def measure_into_cache(case: Case, plan: Plan, entry: Path, folder: Path) -> Fault | None:
    os.chdir(folder)  # paths are relative to it, and a worker outlives the call that started it
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)  # the cores go to cases
    try:
        outcomes = _measure(case, plan, plan.new_engine())
    except _FileError as error:
        return Fault(case.id, *error.args)
    write_bytes(entry, json.dumps([outcomes[pairing] for pairing in plan.pairings]).encode())
    return None


def recurrence_series(case: Case, plan: Plan, pairing: Pairing, entry: Path) -> dict[str, Any]:
    """What the recurrence plots of a measured region show. It is large, so it is made only for the cases drawn."""
    entry = entry.with_suffix(f".plots{plan.pairings.index(pairing)}.json")
    if (series := read_cached(entry)) is None:
        alone = replace(plan, pairings=[pairing], methods={pairing.image: plan.methods[pairing.image]})
        matrices = _measure(case, alone, SeriesEngine())[pairing]
        assert not isinstance(matrices, str)
        series = {name: plot_data(matrix) for name, matrix in matrices.items()}
        write_bytes(entry, json.dumps(series).encode())
    return series


def read_cached(entry: Path) -> Any:
    """None if the entry is absent or damaged. That of a case holds one outcome for each pairing."""
    try:
        return json.loads(entry.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _measure(case: Case, plan: Plan, engine: Engine[Result_co]) -> dict[Pairing, Result_co | str]:
    outcomes: dict[Pairing, Result_co | str] = {}
    masks: dict[Path, Volume] = {}
    regions: dict[tuple[Path, tuple[int, ...]], Volume] = {}
    for name, method in plan.methods.items():
        pairings = [pairing for pairing in plan.pairings if pairing.image == name]
        if name not in case.images:
            outcomes |= dict.fromkeys(pairings, "the sheet names no image")
            continue
        with _blaming("image", case.images[name]):
            image = as_greyscale(read_volume(case.images[name]))
            if (unknown := unknown_voxels(case.images[name], image)) is not None:
                image = image.holding(np.where(unknown, 0, image.array))  # as air; in a region they are refused
            measure = method.on(image, engine)
        for pairing in pairings:
            if (path := case.masks.get(pairing.mask)) is None:
                outcomes[pairing] = "the sheet names no mask"
                continue
            with _blaming("mask", path):
                if path not in masks:
                    masks[path] = as_greyscale(read_volume(path), _setting(method, "label_channel"))
                refuse_swapped(image, masks[path])
                if (key := (path, pairing.labels)) not in regions:
                    regions[key] = select_region(masks[path], pairing.labels)
                region = _placed(regions[key], image, method)
            with _blaming(f"region {pairing.region} on image", case.images[name]):
                check_known(unknown, region)
                try:
                    outcomes[pairing] = measure(region) if region.array.any() else "the mask lacks this region"
                except UnusableRegionError as error:
                    outcomes[pairing] = str(error).rstrip(".")
    return outcomes


def _placed(region: Volume, image: Volume, method: Method) -> Volume:
    try:
        return place_on(region, image)
    except InputError:
        if _setting(method, "correctMask"):  # the parameter file asks the engine to resample it
            return region
        raise


def _setting(method: Method, key: str) -> int | None:
    return method.sections["setting"].get(key) if isinstance(method, ParameterFile) else None


class _FileError(Exception):
    pass


@contextmanager
def _blaming(role: str, path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise _FileError(f"{role} {path}", str(error)) from None
