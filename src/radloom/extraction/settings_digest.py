"""Which extraction settings decide a feature's value, and a digest that travels with the features."""

import json
from collections.abc import Mapping
from typing import Any

from radloom.params.extract import Extract
from radloom.runtime.stamp import digest

# These choose which features are computed, or say where in a file the image is.
_NO_EFFECT_ON_VALUES = {
    "engine",
    "sets",
    "perturbations",
    "wavelet",
    "series",
    "channel",
    "mask_channel",
    "encoder",
    "encoder_folder",
}


def value_settings(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """By parameter: the settings of a recipe that decide values. Defaults are left out, so releases agree."""
    params = Extract.parse(recipe["extract"], "The recorded extraction settings")
    stated = params.model_dump(mode="json", exclude=_NO_EFFECT_ON_VALUES, exclude_defaults=True)
    # A drawn region may have other labels in another hospital, but a ring must keep its width.
    derived = {name: region for name, region in (recipe["regions"] or {}).items() if isinstance(region, dict)}
    settings = {f"extract.{key}": value for key, value in stated.items()}
    return settings | {f"data.regions.{name}": region for name, region in derived.items()}


def settings_digest(recipe: Mapping[str, Any]) -> str:
    """The digest that the recipe records. Release 0.1.0 recorded none."""
    return recipe.get("settings_digest") or digest(json.dumps(value_settings(recipe), sort_keys=True))
