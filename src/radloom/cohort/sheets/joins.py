"""Joining the sheet of labels to the sheet of cases."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from radloom.cohort.sheets.numbers import read_numbers
from radloom.cohort.sheets.sheet import Sheet
from radloom.errors import Finding, InputError, Level, listing
from radloom.inference.spelling import spelling
from radloom.levels import is_missing, known_spellings

_SPELL_ALIKE = "Ids are text: spell them alike in both."


def require_shared_ids(sheets: Sequence[Sheet], id_column: str) -> None:
    for sheet in sheets[1:]:
        if not sheets[0].ids(id_column).isin(sheet.ids(id_column)).any():
            raise InputError(
                " ".join(finding.cause for finding in unmatched_ids(sheets[0], sheet, id_column)) + f" {_SPELL_ALIKE}"
            )


def unmatched_ids(cases: Sheet, labels: Sheet, id_column: str) -> list[Finding]:
    """The ids of each sheet that the other lacks, with any that differ only in case, zeros or punctuation."""
    ours, theirs = (sheet.ids(id_column) for sheet in (cases, labels))
    ours, theirs = ours[~ours.isin(theirs)], theirs[~theirs.isin(ours)]
    near = {_loosely(name): name for name in theirs}
    hinted = [f"{name} (near {near[_loosely(name)]})" for name in ours if _loosely(name) in near]
    others = [name for name in ours if _loosely(name) not in near]
    unlabelled = _lacking(cases, labels, hinted + others, "warning")
    return unlabelled + _lacking(labels, cases, list(theirs), "warning" if hinted else "note")


def _lacking(own: Sheet, other: Sheet, ids: list[str], level: Level) -> list[Finding]:
    if not ids:
        return []
    cause = f"{len(ids):,} ids of {own.path} are not in {other.path}: {listing(ids, 20)}."
    summary = f"{len(ids):,} ids of {own.path.name} are not in {other.path.name}." if level == "warning" else ""
    return [Finding(level, "", str(own.path), cause, _SPELL_ALIKE, summary)]


def _loosely(name: str) -> tuple[str, ...]:
    return tuple(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", spelling(name)))


def holder(sheets: Sequence[Sheet], name: str) -> Sheet:
    """The last sheet that has the column."""
    return next((sheet for sheet in reversed(sheets) if sheet.find(name)), sheets[-1])


def joined_column(sheets: Sequence[Sheet], id_column: str, name: str, key: str) -> pd.Series:
    """For each row of the first sheet. Where both sheets have the column, they must agree."""
    ids, last = sheets[0].ids(id_column), holder(sheets, name)

    def cells(sheet: Sheet) -> pd.Series:
        own = sheet.cells[sheet.column(name, key)].set_axis(sheet.ids(id_column))
        return own.reindex(ids, fill_value="")

    found = cells(last)
    if last is not sheets[0] and sheets[0].find(name):
        first, second = cells(sheets[0]).map(spelling), found.map(spelling)
        refuse_differences(sheets, name, (first != second) & ~is_missing(first) & ~is_missing(second))
    return found.reset_index(drop=True)


def refuse_differences(sheets: Sequence[Sheet], name: str, differs: pd.Series) -> None:
    """`differs` says by id whether the two sheets have different values in the column `name`."""
    if differs.any():
        raise InputError(
            f"{sheets[0].path} and {sheets[-1].path} differ in the column {name}, for case "
            f"{listing(differs.index[differs])}. Correct one, or rename the column that is not meant."
        )


def joined_numbers(sheets: Sequence[Sheet], id_column: str, name: str, key: str) -> np.ndarray:
    """As `joined_column`, with NaN for a missing value. Any other text is an error that names its row and its case."""
    ids, sheet = sheets[0].ids(id_column), holder(sheets, name)
    is_known = (known_spellings(joined_column(sheets, id_column, name, key)) != "").to_numpy()
    if not is_known.any():
        return np.full(len(ids), np.nan)
    own_ids = sheet.ids(id_column)
    is_read = own_ids.isin(ids[is_known]).to_numpy()
    places = {number: f"{sheet.row(number)} (case {case})" for number, case in own_ids.items()}
    sheet = replace(sheet, cells=sheet.cells.of_rows(is_read), origins=places)
    values = read_numbers(sheet, [sheet.column(name, key)], required=True).table.iloc[:, 0]
    return values.set_axis(own_ids[is_read]).reindex(ids).to_numpy()
