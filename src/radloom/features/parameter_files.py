"""Reading PyRadiomics' parameter files, and finding the keys in them that do nothing."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from radloom.errors import InputError, listing
from radloom.features.names import FEATURES, REMOVED
from radloom.features.settings import Recipe, Settings

# These act before any filter, so they cannot differ between image types.
_GLOBAL_ONLY = {
    "label", "label_channel", "minimumROIDimensions", "minimumROISize", "geometryTolerance", "correctMask",
    "additionalInfo", "normalize", "normalizeScale", "removeOutliers", "resampledPixelSpacing", "interpolator",
    "padDistance", "preCrop", "resegmentRange", "resegmentMode", "resegmentShape",
}  # fmt: skip


def read_parameter_file(source: Path | dict[str, Any]) -> dict[str, Any]:
    """The sections of a parameter file or dict, with what PyRadiomics assumes for an empty one."""
    sections = _read(source) if isinstance(source, Path) else source
    return sections | {
        "setting": sections.get("setting") or {},
        "imageType": sections.get("imageType") or {"Original": {}},
        "featureClass": sections.get("featureClass") or {family: [] for family in FEATURES},
    }


def idle_keys(recipe: Recipe) -> Iterator[str]:
    """A warning for each key that PyRadiomics accepts, and that does not do what it seems to."""
    settings = recipe.setting
    if settings.removeOutliers is not None and not settings.normalize:
        yield "removeOutliers has no effect without  normalize: true."
    if settings.resampledPixelSpacing is not None and settings.interpolator is None:
        yield "resampledPixelSpacing has no effect while interpolator is empty. Write:  interpolator: sitkBSpline"
    if _width_is_overridden(settings, settings):
        yield "binWidth has no effect beside binCount."
    yield from _idle_image_types(recipe).values()
    for name, merged in recipe.filter_settings.items():
        own = recipe.imageType[name]
        if keys := sorted(own.model_fields_set & _GLOBAL_ONLY):
            yield f"imageType.{name}: {listing(keys)} has no effect under an image type. Move it under setting."
        if _width_is_overridden(own, merged):
            yield f"imageType.{name}: binWidth has no effect beside binCount. Add there:  binCount: null"
    for family, names in recipe.featureClass.items():
        if removed := [name for name in names or () if name in REMOVED.get(family, ())]:
            yield f"featureClass.{family}: {listing(removed)} gives no value, as in PyRadiomics."


def computed_sections(sections: dict[str, Any], recipe: Recipe) -> dict[str, Any]:
    """`sections` without the parts that give no features, so that a study's methods do not claim them."""
    idle = _idle_image_types(recipe)
    computed = {name: own for name, own in sections["imageType"].items() if name not in idle}
    return {
        "setting": sections["setting"],
        "imageType": computed or {"LoG": {}},  # an empty section would stand for Original
        "featureClass": sections["featureClass"],
    }


def _idle_image_types(recipe: Recipe) -> dict[str, str]:
    reasons = {}
    if "LBP3D" in recipe.imageType:
        reasons["LBP3D"] = "LBP3D gives no features: only PyRadiomics computes it (extract.engine: pyradiomics)."
    if "LoG" in recipe.imageType and not recipe.filter_settings["LoG"].sigma:
        reasons["LoG"] = "LoG gives no features without its scales in mm. Write:  imageType: {LoG: {sigma: [2.0, 4.0]}}"
    return reasons


def _width_is_overridden(written: Settings, merged: Settings) -> bool:
    """The default width is often left standing beside a count, and is no mistake."""
    return merged.binCount is not None and written.binWidth != Settings.model_fields["binWidth"].default


def _read(path: Path) -> dict[str, Any]:
    """As JSON or YAML 1.2, like PyRadiomics. In the YAML 1.1 of params.yaml, 1e-3 would be text."""
    from ruamel.yaml import YAML, YAMLError

    if not path.is_file():
        raise InputError(f"There is no parameter file {path}. Check the path.")
    text = path.read_text("utf-8-sig", errors="replace")  # comments come in any encoding; keys are ASCII
    try:
        sections = json.loads(text) if path.suffix == ".json" else YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError) as error:
        cause = str(error).partition("\n\nTo suppress")[0]
        raise InputError(f"{path} is not valid JSON or YAML (indented with spaces, each key once): {cause}") from None
    if not sections or not isinstance(sections, dict):
        raise InputError(f"{path} holds no sections. Write its setting, imageType or featureClass section.")
    return sections
