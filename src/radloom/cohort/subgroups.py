"""The subgroups in which the report scores a model, from the sheets and from how the scans were acquired."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pandas as pd

from radloom.cohort.cohort import Sources
from radloom.cohort.sheets.clinical import read_clinical
from radloom.columns import words
from radloom.errors import InputError, listing

_MOST_LEVELS = 20
_MOST_CODES = 5  # a number with more values is cut into bands
_USUAL_COLUMN = re.compile(
    r"(clinical |patient )?(sex|gender|age( at .*| years| yrs)?|scanner( model)?|manufacturer|vendor)"
)
_USUAL_PROPERTIES = ("manufacturer", "scanner model")


def read_subgroups(sources: Sources, acquisition: pd.DataFrame, development: pd.Index) -> pd.DataFrame:
    """A categorical column for each variable, with the rows of the sheet.

    Args:
        sources: The sheets, and `data.subgroups`.
        acquisition: The properties of each row's scans. It has no columns for a table of features.
        development: The rows whose median cuts a number into two bands.
    """
    stated, columns = sources.data.subgroups, {}
    if stated is None:
        for name in _usual(sources, acquisition):
            with suppress(InputError):  # nobody asked for this column
                levels = _levels(name, _values(name, sources, acquisition), (), development)
                if levels.nunique() > 1:
                    columns[name] = levels
    for name, cuts in (stated or {}).items():
        columns[name] = _levels(name, _values(name, sources, acquisition), cuts, development)
    return pd.DataFrame(columns, range(len(sources.labels)))


def check_subgroups(sources: Sources) -> None:
    """Raises an `InputError` for what is wrong with `data.subgroups`, before any scan is read."""
    properties = _all_properties() if sources.data.manifest and sources.data.subgroups else []
    for name, cuts in (sources.data.subgroups or {}).items():
        if name not in properties:
            _levels(name, _values(name, sources, pd.DataFrame(columns=properties)), cuts, sources.labels.index)


def _all_properties() -> list[str]:
    from radloom.cohort.scans.acquisition import DICOM_FIELDS, VOXEL_SIZES  # a table should not wait for ITK

    return [*VOXEL_SIZES, *DICOM_FIELDS.values()]


def _usual(sources: Sources, acquisition: pd.DataFrame) -> Iterator[str]:
    """Sex, age and the scanner. A name that this misses only goes without its table."""
    data = sources.data
    taken = [*data.outcome_columns, *data.ignore, *([data.site] if isinstance(data.site, str) else [])]
    for sheet in sources.sheets:
        as_stated = {sheet.find(name): name for name in (*data.clinical, *data.categorical)}
        others = {sheet.find(name) for name in taken}
        for column in sheet.cells:
            if column not in others and _USUAL_COLUMN.fullmatch(words(column)):
                yield as_stated.get(column, column)
    varying = [name for name in _USUAL_PROPERTIES if _property(name, acquisition).nunique() > 1]
    yield from varying[:1]


def _property(name: str, acquisition: pd.DataFrame) -> pd.Series:
    """Of the first image that states it. It is empty if none does."""
    columns = [column for column in acquisition if _without_image(column) == name]
    return acquisition[columns[0]] if columns else pd.Series(dtype=float)


def _without_image(column: object) -> str:
    return str(column).partition(" of the image")[0]


def _values(name: str, sources: Sources, acquisition: pd.DataFrame) -> pd.Series:
    """Numbers, or text."""
    if not any(sheet.find(name) for sheet in sources.sheets):
        values = _property(name, acquisition)
        if len(values):
            return values
        try:
            sources.column(name, "data.subgroups")
        except InputError as error:
            known = dict.fromkeys(map(_without_image, acquisition))
            properties = f" The scans' properties are {listing(known, 20)}." if known else ""
            raise InputError(f"{error}{properties}") from None
    categorical = [name] if name in sources.data.categorical else []
    return read_clinical(sources.sheets, sources.data.id, [name], categorical)[name]


def _levels(name: str, values: pd.Series, cuts: Sequence[float], development: pd.Index) -> pd.Series:
    is_number = pd.api.types.is_numeric_dtype(values)
    if cuts and not is_number:
        raise InputError(f"data.subgroups: {name} holds text, which cannot be cut at a number. Remove the numbers.")
    if is_number and not cuts and values[development].nunique() > _MOST_CODES:
        cuts = [float(f"{values[development].median():.3g}")]
    if cuts:
        edges = sorted(set(cuts))
        between = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
        titles = [f"under {edges[0]:g}", *between, f"{edges[-1]:g} or more"]
        return pd.cut(values, [-np.inf, *edges, np.inf], right=False, labels=titles)
    levels = values.mask(values == "").astype("category")
    if len(levels.cat.categories) > _MOST_LEVELS:
        raise InputError(
            f"data.subgroups: {name} has {len(levels.cat.categories)} different values, and may have {_MOST_LEVELS} at "
            "most. Merge them, or leave the column out."
        )
    return levels.cat.rename_categories(lambda level: f"{level:.15g}" if is_number else str(level))
