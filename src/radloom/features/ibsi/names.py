"""IBSI's features: their tags, permanent identifiers and names. features.csv lists them in the order of the columns."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Feature(NamedTuple):
    family: str
    tag: str
    identifier: str
    name: str


class Aggregation(NamedTuple):
    identifier: str
    meaning: str


with Path(__file__).with_name("features.csv").open(encoding="utf-8") as _file:
    FEATURES = [Feature(**row) for row in csv.DictReader(_file)]

DIRECTIONAL = ("glcm", "glrlm")  # they have a matrix for each direction
TEXTURES = (*DIRECTIONAL, "glszm", "gldzm", "ngtdm", "ngldm")

AGGREGATIONS = {
    "2D_avg": Aggregation("BTW3", "averaged over slices and directions"),
    "2D_comb": Aggregation("SUJT", "merged over directions in each slice, and averaged over slices"),
    "2_5D_avg": Aggregation("JJUI", "merged over slices for each direction, and averaged over directions"),
    "2_5D_comb": Aggregation("ZW7Z", "merged over slices and directions"),
    "3D_avg": Aggregation("ITBB", "averaged over the 13 directions in 3-D"),
    "3D_comb": Aggregation("IAZD", "merged over the 13 directions in 3-D"),
    "2D": Aggregation("8QNN", "averaged over slices"),
    "2_5D": Aggregation("62GR", "merged over slices"),
    "3D": Aggregation("KOBO", "computed in 3-D"),
}


def scope_of(aggregation: str) -> str:
    """`2D`, `2_5D` or `3D`: the whole aggregation of a family without directions."""
    return aggregation.removesuffix("_avg").removesuffix("_comb")


@cache
def column_names(family: str, aggregation: str = "", image: str = "") -> tuple[str, ...]:
    """Those of a family. Textures have an `aggregation`, and `image` names a filtered image."""
    tags = (feature.tag for feature in FEATURES if feature.family == family)
    return tuple("_".join(filter(None, (image, "ibsi", tag, aggregation))) for tag in tags)


def identify(column: str) -> tuple[Feature, str] | None:
    """The feature and the aggregation of a column of the IBSI set."""
    _, is_ibsi, tag = column.rpartition("ibsi_")
    return _by_tag().get(tag) if is_ibsi else None


@cache
def _by_tag() -> dict[str, tuple[Feature, str]]:
    found: dict[str, tuple[Feature, str]] = {}
    for feature in FEATURES:
        if feature.family in TEXTURES:
            found |= {f"{feature.tag}_{aggregation}": (feature, aggregation) for aggregation in AGGREGATIONS}
        else:
            found[feature.tag] = (feature, "")
    return found
