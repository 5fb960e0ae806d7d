"""maps: voxel maps of chosen cases, ROIs and features, or of the features that a model relies on."""

import os
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from numbers import Integral
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from radloom.cohort.cohort import Sources
from radloom.cohort.sheets.manifest import Manifest, RegionOnImage
from radloom.cohort.sheets.sheet import Sheet
from radloom.columns import Column
from radloom.errors import InputError, listing, suggestion
from radloom.extraction.maps import MapWriter, WrittenMap
from radloom.extraction.plan import Plan, make_plan
from radloom.features.maps.on_scan import study_map_names
from radloom.features.parameter_files import read_parameter_file
from radloom.features.settings import VoxelSettings
from radloom.findings import raise_on_errors
from radloom.inference.bundle import Bundle
from radloom.params.extract import Extract
from radloom.params.study import Data, Params
from radloom.prediction.model import open_bundle
from radloom.prediction.reliance import relied_on
from radloom.prediction.scans import extraction_params, manifest_for
from radloom.report.formats import counted
from radloom.runtime.progress import progress_bar, say, warn

MAX_MAPS = 20_000  # of one call
_TOP = 20  # features of a model
_WITHOUT_MAP = {
    "shape": "Shape describes the whole ROI.",
    "deep": "Deep features describe whole views of the ROI.",
    "joined": "A joined table is not measured on the images.",
    "clinical": "Clinical variables are not measured on the images.",
}

Columns = dict[str, tuple[RegionOnImage, str]]  # by its name in the table of features: its ROI and image, and its map


class Request(NamedTuple):
    """What `Study.maps` was asked for."""

    cases: list[str]
    rois: list[str]
    features: list[str]
    radius: int | None
    bundle: str | None
    top: int

    @classmethod
    def of(
        cls,
        cases: str | Sequence[str],
        rois: str | Sequence[str],
        features: str | Sequence[str],
        radius: int | None,
        bundle: str | os.PathLike[str] | None,
        top: int | None,
    ) -> Self:
        for name, number in {"radius": radius, "top": top}.items():
            if number is not None and (not isinstance(number, Integral) or number < 1):
                raise InputError(f"{name} must be a whole number, 1 or more; got {number!r}.")
        if top and bundle is None:
            raise InputError("--top counts the features of a model. Name one with --bundle.")
        model = None if bundle is None else os.fspath(bundle)
        return cls(_texts(cases), _texts(rois), _texts(features), radius and int(radius), model, int(top or _TOP))


def write_maps(params: Params, request: Request, folder: Path, jobs: int) -> pd.DataFrame:
    """A row for each map. The error of one case is raised after the others are done."""
    if not params.data.manifest:
        raise InputError("Maps are made from images and masks. Name their sheet:  --set data.manifest=FILE")
    bundle = open_bundle(request.bundle) if request.bundle else None
    sources, sheet, extract = _inputs_of_model(bundle, params.data) if bundle else _inputs_of_study(params)
    only_with_maps = {"sets": ("pyradiomics",), "engine": "native"}
    manifest, plan = make_plan(sources, sheet, extract.model_copy(update=only_with_maps))
    voxel = _voxel_settings(extract, request.radius)

    ids = _chosen(request.cases, [case.id for case in manifest.cases], "case")
    cases = [case for case in manifest.cases if case.id in ids]
    of_volumes, of_slices = _columns(manifest, plan, 3), _columns(manifest, plan, 2)
    columns, rois = of_volumes | of_slices, _chosen(request.rois, plan.regions, "ROI")
    names = _matching(request.features, [name for name, (pairing, _) in columns.items() if pairing.region in rois])
    if bundle:
        names = _relied_on(bundle, columns, names, request.top)
    wanted: dict[RegionOnImage, set[str]] = {}
    for name in names:
        pairing, own_name = columns[name]
        wanted.setdefault(pairing, set()).add(own_name)

    per_case = max(len(of_volumes.keys() & names), len(of_slices.keys() & names))
    if (total := len(cases) * per_case) > MAX_MAPS:
        raise InputError(
            f"{len(cases):,} cases with {per_case:,} maps each make {total:,}; the limit is {MAX_MAPS:,} in one call. "
            "Choose fewer with --case, --roi, --feature or --bundle."
        )
    sources.require(path for case in cases for path in case.paths)

    written: list[WrittenMap] = []
    with progress_bar("maps", total, "maps") as bar:
        bar.bar_format = bar.bar_format.replace("{n}", "{n:.0f}")  # a large map advances it by fractions

        def advance(maps: float) -> None:
            bar.update(min(maps, bar.total - bar.n))

        writer = MapWriter(manifest, plan, wanted, voxel, folder, jobs, advance)
        for done, case in enumerate(cases, 1):
            written += writer.write(case)
            bar.n, bar.total = len(written), len(written) + (len(cases) - done) * per_case  # a case may give fewer
    say(f"{counted(len(written), 'map')} of {counted(len({each.id for each in written}), 'case')}: {folder}")
    raise_on_errors(writer.findings)
    if not written:
        raise InputError("No map was made. The chosen cases lack these ROIs, or these features do not apply to them.")
    return pd.DataFrame(written)


def _texts(given: str | Sequence[str]) -> list[str]:
    """An id may come as a number, and one name need not be in a list."""
    return list(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else [str(given)]


def _inputs_of_study(params: Params) -> tuple[Sources, Sheet, Extract]:
    sources = Sources(params.data)
    return sources, sources.sheet, params.extract


def _inputs_of_model(bundle: Bundle, data: Data) -> tuple[Sources, Sheet, Extract]:
    """The study's cases, with the model's settings. Unless the study names its own, so are the ROIs and the ids."""
    if not bundle.extraction:
        raise InputError(f"The model {bundle.name} was trained on a table, so it has no settings to make maps with.")
    trained = {"regions": bundle.extraction["regions"]}
    if Sources(data).read(data.sheet).find(bundle.sheet["id"]):
        trained["id"] = bundle.sheet["id"]
    parsed = Data.parse(trained, "The bundle")
    unstated = {key: getattr(parsed, key) for key in trained if key not in data.model_fields_set}
    sources = Sources(data.model_copy(update=unstated))
    return sources, manifest_for(sources, bundle.extraction), extraction_params(bundle)


def _voxel_settings(extract: Extract, radius: int | None) -> VoxelSettings:
    written = read_parameter_file(extract.settings).get("voxelSetting") if extract.settings else None
    return VoxelSettings.parse((written or {}) | ({"kernelRadius": radius} if radius else {}), "voxelSetting")


def _columns(manifest: Manifest, plan: Plan, dimensions: int) -> Columns:
    """Those that have a map, where the images have these dimensions."""
    names = {image: study_map_names(method.parameter_file(), dimensions) for image, method in plan.methods.items()}
    return {manifest.prefix(each) + name: (each, name) for each in plan.pairings for name in names[each.image]}


def _chosen(asked: list[str], known: list[str], kind: str) -> set[str]:
    for name in sorted(set(asked) - set(known)):
        raise InputError(f"There is no {kind} '{name}'. {suggestion(name, known)}")
    return set(asked or known)


def _matching(patterns: list[str], columns: list[str]) -> list[str]:
    """A pattern stands for a whole name, or for its end after an underscore, in upper or lower case."""
    if not columns:
        raise InputError("Shape has no maps, and extract.settings lists no other feature. Add a class, such as glcm.")
    found: dict[str, None] = {}
    for pattern in patterns or ["*"]:
        ending = f"*_{pattern}".lower().replace("[", "[[]")
        matches = [name for name in columns if fnmatchcase(f"_{name}".lower(), ending)]
        if not matches:
            parts = len(pattern.split("_"))
            nearest = suggestion(pattern, ("_".join(name.split("_")[-parts:]) for name in columns))
            raise InputError(f"No map is named '{pattern}'. {_WITHOUT_MAP.get(Column.parse(pattern).family, nearest)}")
        found |= dict.fromkeys(matches)
    return list(found)


def _relied_on(bundle: Bundle, columns: Columns, allowed: Collection[str], top: int) -> list[str]:
    """The first `top` of the model's inputs among `allowed`. It says which inputs have no map, and why."""
    ranks = {name: rank for rank, name in enumerate(relied_on(bundle), 1)}
    measured = set(bundle.measured)
    by_reason: dict[str, list[str]] = {}
    for name in (name for name in ranks if name not in columns):
        column = Column.parse(name, "feature" if name in measured else "clinical")
        kind = column.family if column.source == "handcrafted" else column.source
        reason = _WITHOUT_MAP.get(kind, "Only PyRadiomics' features have maps.")
        by_reason.setdefault(reason, []).append(f"{name} (rank {ranks[name]})")
    for reason, names in by_reason.items():
        warn(f"Cannot be mapped: {listing(names, 4)}. {reason}")

    chosen = sorted(ranks.keys() & allowed, key=ranks.__getitem__)[:top]
    if not chosen:
        raise InputError(f"The model {bundle.name} relies on none of the chosen features that have a map.")
    say(f"Mapping {len(chosen):,} of the {len(ranks):,} inputs that {bundle.name} relies on, by rank:")
    say("\n".join(f"{ranks[name]:>5}  {name}" for name in chosen))
    return chosen
