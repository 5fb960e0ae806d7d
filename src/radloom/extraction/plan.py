"""From the `extract` section and a manifest's columns to the way in which each image is read and measured."""

from dataclasses import dataclass, replace
from itertools import product
from operator import attrgetter
from pathlib import Path
from typing import Any

from radloom.cohort.cohort import Sources
from radloom.cohort.scans.case import Reading
from radloom.cohort.sheets.manifest import Manifest, RegionOnImage, choice_columns, read_manifest
from radloom.cohort.sheets.sheet import Sheet
from radloom.errors import InputError, listing, suggestion
from radloom.extraction.derived import with_derived
from radloom.features.deep.views import SIZES, WINDOWS, Viewer
from radloom.features.deep.weights import FILES, Weights, find_weights
from radloom.features.ibsi.processing import OPTIONS, Processing
from radloom.features.methods import PYRADIOMICS_DEFAULTS, Method, ParameterFile, Preset
from radloom.features.parameter_files import computed_sections, idle_keys, read_parameter_file
from radloom.features.sets import FeatureSet, feature_sets, pyradiomics
from radloom.params.extract import DEEP_OPTIONS, DerivedRegion, Extract
from radloom.params.study import Data
from radloom.runtime.stamp import digest, import_stamp, release

_LIBRARIES = ("numpy", "numba", "scipy", "simpleitk", "pywavelets", "pydicom", "highdicom", "pillow")
_PRESET_OPTIONS = ("spacing", "in_plane", "wavelet", "log_sigmas", "bin_width", "bin_count")
_READING_OPTIONS = ("series", "channel", "voxel_size", "mask_threshold", "largest_piece")
# What these read reaches a case's key as the plan and the digest of its files, so their code is left out of it.
_READERS = ("radloom.cohort.sheets", "radloom.params", Sources.__module__)


@dataclass(frozen=True)
class Deep:
    """How deep features are made."""

    weights: Weights
    view_sizes: tuple[int, ...]  # all that may occur
    viewers: dict[str, Viewer]  # by image


@dataclass(frozen=True)
class Plan:
    """Everything besides its files that decides a case's features."""

    pairings: list[RegionOnImage]
    methods: dict[str, Method]  # by image
    readings: dict[str, Reading]
    sets: tuple[FeatureSet, ...]
    perturbations: int
    deep: Deep | None

    @property
    def is_cheap(self) -> bool:
        """Whether measuring a case takes about as long as reading it."""
        has_slow_set = any(feature_set.is_slow for feature_set in self.sets)
        has_filters = any(map(_resamples_or_filters, self.methods.values()))
        return not (has_slow_set or has_filters or self.perturbations or self.deep)

    @property
    def has_rings(self) -> bool:
        return any(pairing.ring for pairing in self.pairings)

    @property
    def regions(self) -> list[str]:
        return list(dict.fromkeys(pairing.region for pairing in self.pairings))

    def stamp(self) -> str:
        """A digest of the plan, and of the code and libraries that carry it out."""
        libraries, modules = list(_LIBRARIES), [f"{__package__}.case"]
        for feature_set in self.sets:
            libraries += feature_set.libraries()
            modules.append(feature_set.__module__)
        if self.deep:
            libraries += ["torch", "transformers"]
            modules.append("radloom.features.deep.encoder")
        releases = [release(name) for name in libraries]
        return digest(self, releases, [import_stamp(module, _READERS) for module in modules])


def _parameter_file(sources: Sources, params: Extract) -> ParameterFile | None:
    if params.settings is None:
        return None
    source = "extract.settings"
    if isinstance(params.settings, Path):
        sources.require([params.settings])
        source = str(params.settings)
    file = ParameterFile(read_parameter_file(params.settings), source)
    pyradiomics.feature_set(params).check(file)  # every section, whichever sets are asked for
    if params.engine != "native":
        return file
    return ParameterFile(computed_sections(file.sections, file.recipe), source, tuple(idle_keys(file.recipe)))


def make_plan(sources: Sources, sheet: Sheet, params: Extract) -> tuple[Manifest, Plan]:
    data, file = sources.data, _parameter_file(sources, params)
    setting = file.sections["setting"] if file else {}
    regions = data.regions or {}
    derived = {name: region for name, region in regions.items() if isinstance(region, DerivedRegion)}
    drawn = {name: region for name, region in regions.items() if not isinstance(region, DerivedRegion)}
    choices = choice_columns(sheet, data.named_columns)
    if drawn:
        choices = [name for name in choices if name.lower() != "label"]
    elif setting.get("label"):
        drawn = {"": (int(setting["label"]),)}
    manifest = read_manifest(sheet, data.id, drawn, choices)
    manifest = replace(manifest, pairings=with_derived(manifest.pairings, derived))
    images = {pairing.image_name: pairing.image for pairing in manifest.pairings}
    methods: dict[str, Method] = {}
    readings: dict[str, Reading] = {}
    mask_channel = setting.get("label_channel") if params.mask_channel is None else params.mask_channel
    for name, image in images.items():
        method = file or _preset(params, name, list(images))
        ibsi = _ibsi_processing(params, method, name, list(images)) if "ibsi" in params.sets else None
        methods[image] = method = replace(method, filters=params.filters, ibsi=ibsi)
        readings[image] = Reading(
            **_options(params, name, list(images), *_READING_OPTIONS),
            suv=isinstance(method, Preset) and method.modality == "pet",
            mask_channel=mask_channel,
        )
    sets = feature_sets(params)
    for feature_set, method in product(sets, methods.values()):
        feature_set.check(method.parameter_file())
    deep = _deep(sources, params, images) if "deep" in params.sets else None
    return manifest, Plan(manifest.pairings, methods, readings, sets, params.perturbations, deep)


def recipe_of(plan: Plan, params: Extract, data: Data) -> dict[str, Any]:
    """All that decides the features, and no path of the cohort: a bundle measures new cases by it."""
    method = next(iter(plan.methods.values()))
    settings = method.sections if params.settings is not None and isinstance(method, ParameterFile) else None
    unused = {*(() if plan.deep else DEEP_OPTIONS), *(() if "ibsi" in params.sets else ("ibsi",))}
    extract = params.model_dump(mode="json", exclude=unused) | {"settings": settings}
    recipe = {
        "extract": extract,
        "regions": data.model_dump(mode="json")["regions"],
        "image": list(dict.fromkeys(pairing.image for pairing in plan.pairings)),
        "mask": list(dict.fromkeys(pairing.mask for pairing in plan.pairings)),
    }
    if plan.deep:
        extract["encoder_digest"] = plan.deep.weights.digest
        if not params.encoder_folder:
            extract["encoder"] = plan.deep.weights.name
        recipe["windows"] = {image or "image": viewer.window for image, viewer in plan.deep.viewers.items()}
    return recipe


def _deep(sources: Sources, params: Extract, images: dict[str, str]) -> Deep:
    viewers = {}
    for name, image in images.items():
        options = _options(params, name, list(images), "preset", "window")
        window = options.get("window") or WINDOWS.get(options.get("preset", ""))
        viewers[image] = Viewer(params.view_size, params.views, window)
    if params.encoder_folder:
        sources.require(params.encoder_folder / file for file in FILES)
    sizes = (params.view_size,) if params.view_size else tuple(SIZES.values())
    return Deep(find_weights(params), sizes, viewers)


def _preset(params: Extract, image: str, images: list[str]) -> Method:
    options = _options(params, image, images, "preset", *_PRESET_OPTIONS)
    modality = options.pop("preset", None)
    if modality is None:
        raise InputError(f"extract.preset has none for {image}. Add  {image}: mri  (or ct, pet, ultrasound, raw).")
    if options.get("bin_width") and options.get("bin_count"):
        raise InputError(f"extract.bin_width and extract.bin_count both apply to {image}. Remove one.")
    if modality != "raw":
        return Preset(modality, **options)
    own = [key for key in options if isinstance(getattr(params, key), dict)]
    if own:
        raise InputError(f"extract.{listing(own)} names {image}, whose preset raw takes no options. Use another.")
    return PYRADIOMICS_DEFAULTS


def _ibsi_processing(params: Extract, method: Method, image: str, images: list[str]) -> Processing:
    options = _options(params, image, images, *(f"ibsi.{key}" for key in OPTIONS))
    options = {key.removeprefix("ibsi."): value for key, value in options.items()}
    if isinstance(method, Preset):
        return Processing.of(options, method.modality, {})
    return Processing.of(options, "raw", method.sections["setting"])


def _options(params: Extract, image: str, images: list[str], *keys: str) -> dict[str, Any]:
    """Those of `keys` that are given for all images, or for this one."""
    options = {}
    for key in keys:
        given = attrgetter(key)(params)
        by_image = {name.lower(): value for name, value in given.items()} if isinstance(given, dict) else {image: given}
        for name in by_image.keys() - images:
            raise InputError(f"extract.{key}: the manifest has no image '{name}'. {suggestion(name, images)}")
        if image in by_image:
            options[key] = by_image[image]
    return options


def _resamples_or_filters(method: Method) -> bool:
    image_types = method.parameter_file().sections["imageType"]
    return method.settings.resamples or bool(method.filters) or image_types.keys() != {"Original"}
