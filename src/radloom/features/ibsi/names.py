"""IBSI's features: their tags, permanent identifiers and names. features.csv lists them in the order of the columns."""

import csv
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from radloom.columns import Column

IDENTIFIER_HEADER = ("column", "family", "feature", "identifier", "aggregation", "aggregation_identifier")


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
    "3D_avg": Aggregation("ITBB", "computed in 3-D, and averaged over the 13 directions"),
    "3D_comb": Aggregation("IAZD", "computed in 3-D, and merged over the 13 directions"),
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
    return _by_tag().get(column.rpartition("ibsi_")[2]) if Column.parse(column).is_ibsi else None


def identifier_rows(columns: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """For each column of the IBSI set, a row under `IDENTIFIER_HEADER`."""
    for column in columns:
        if found := identify(column):
            feature, aggregation = found
            code = AGGREGATIONS[aggregation].identifier if aggregation else ""
            yield column, feature.family, feature.name, feature.identifier, aggregation, code


@cache
def _by_tag() -> dict[str, tuple[Feature, str]]:
    found: dict[str, tuple[Feature, str]] = {}
    for feature in FEATURES:
        if feature.family in TEXTURES:
            found |= {f"{feature.tag}_{aggregation}": (feature, aggregation) for aggregation in AGGREGATIONS}
        else:
            found[feature.tag] = (feature, "")
    return found
