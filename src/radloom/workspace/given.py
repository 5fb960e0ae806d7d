"""A study's parameters as a caller gives them: a file, a mapping or Params, and sheets that are DataFrames."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from radloom.errors import InputError
from radloom.params.changes import Origin
from radloom.params.python_values import is_frame, plain
from radloom.params.study import PATHS, Params, file_in_use, read_values, set_values, with_default_models
from radloom.runtime.files import write_bytes
from radloom.workspace.layout import Results

if TYPE_CHECKING:
    import pandas as pd

ParamsLike = str | os.PathLike[str] | Mapping[str, Any] | Params | None
_SHEETS = ("table", "manifest", "joined_table", "labels", "second_reader")


class Given(NamedTuple):
    params: Params  # in place of a DataFrame, they name the file that `save_frames` writes
    origin: Origin
    frames: dict[str, "pd.DataFrame"]  # by their key in `data`
    file: Path | None = None  # that was named for the parameters

    def save_frames(self) -> None:
        if not self.frames:
            return
        from radloom.cohort.sheets.frames import parquet_of

        data = self.params.data
        for key, frame in _with_ids(self.frames, self.params).items():
            names_files = bool(data.manifest) and key != "labels"
            write_bytes(getattr(data, key), parquet_of(frame, f"data.{key}", names_files=names_files))


def read_given(params: ParamsLike, overrides: Mapping[str, Any], results: Results) -> Given:
    """`overrides` have dotted keys, as `--set` has."""
    if isinstance(params, Params):
        if overrides:
            raise InputError("overrides apply to a parameter file or a mapping. Change the Params themselves.")
        return Given(params, Origin.of_values(params.model_dump(mode="json", exclude_unset=True), ()), {})
    file = None
    if isinstance(params, Mapping):
        source, values = "Parameters", with_default_models(plain(params), overrides)
        set_values(values, plain(overrides))
        origin = Origin.of_values(_without_frames(plain(params), results)[0], overrides)
    elif params is None or isinstance(params, str | os.PathLike):
        file = None if params is None else Path(params).expanduser()
        source, values = str(file_in_use(file) or "Parameters"), read_values(file, plain(overrides))
        origin = Origin.of_command(file, overrides)
    else:
        raise InputError(
            f"params must be a parameter file's path or a mapping; got {type(params).__name__}. "
            "A DataFrame goes inside: {'data': {'table': frame, 'target': 'COLUMN'}}"
        )
    values, frames = _without_frames(values, results)
    return Given(Params.parse(values, source), origin, frames, file)


def _without_frames(values: dict[str, Any], results: Results) -> tuple[dict[str, Any], dict[str, "pd.DataFrame"]]:
    """The values with a path in place of each DataFrame, and the DataFrames."""
    frames = {}
    for section, key in PATHS:
        group = values.get(section)
        value = group.get(key) if isinstance(group, dict) else None
        if section == "data" and key in _SHEETS and is_frame(value):
            frames[key] = values[section][key]
            values[section][key] = results.frame(key)
        elif section == "data" and key in _SHEETS and isinstance(value, list):
            raise InputError(f"data.{key} must be a file's path or a DataFrame. For a Series, use its .to_frame().")
        elif isinstance(value, str | os.PathLike):
            values[section][key] = os.path.expanduser(value)  # noqa: PTH111  Path's own fails on a name like ~$a.xlsx
    return values, frames


def _with_ids(frames: Mapping[str, "pd.DataFrame"], params: Params) -> dict[str, "pd.DataFrame"]:
    """A frame without the column of ids takes them from its index.

    Mere row numbers do not stand in for a column that `data.id` names, since that would hide a misspelling. A second
    sheet is joined by row numbers only where the first has no other ids, and never by numbers that repeat.
    """
    from pandas.api.types import is_integer_dtype

    from radloom.cohort.sheets.frames import has_column, with_index_as

    data, frames = params.data, dict(frames)
    main = "manifest" if data.manifest else "table"
    by_index = main in frames and not has_column(frames[main], data.id)
    for key, frame in frames.items():
        if has_column(frame, data.id) or (key == "labels" and data.labels_id):
            continue
        has_names = frame.index.name is None and not is_integer_dtype(frame.index) and frame.index.nlevels == 1
        if not has_names and not (by_index and "id" not in data.model_fields_set):
            continue
        if len(frames) > 1 and not (frame.index.is_unique and frame.index.nlevels == 1):
            raise InputError(f"data.{key} cannot be joined by its index. Give it a column of ids, named in data.id.")
        frames[key] = with_index_as(frame, data.id)
    return frames
