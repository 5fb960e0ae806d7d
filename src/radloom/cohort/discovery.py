"""From a folder as it was handed over to the rows of a manifest, under the ids of the user's spreadsheet."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from radloom.cohort.dicom import is_dicom
from radloom.cohort.layouts import Layout, arrange, best_layout, with_case, words
from radloom.cohort.rasters import ENDINGS
from radloom.cohort.sheets import Sheet, read_sheet
from radloom.errors import InputError


class Join(NamedTuple):
    sheet: Sheet
    column: str
    ids: dict[str, str]  # of the cases as their files name them


def find_layout(files: Sequence[Path]) -> Layout:
    rasters = [file for file in files if file.name.lower().endswith(ENDINGS)]
    dicoms = list(filter(is_dicom, files))
    if not rasters and not dicoms:
        return Layout({}, {}, {})
    base = Path(os.path.commonpath([file.parent for file in rasters + dicoms]))
    layout = best_layout(rasters, base)
    if not dicoms:
        return layout
    from radloom.cohort.dicom.tree import read_tree

    found, passed_over = read_tree(dicoms, base)
    cases = {each.case for each in found}
    mixed = arrange([*found, *(with_case(file, base, cases) for file in rasters)])
    if len(layout.rows) > len(mixed.rows):  # the DICOM files have been converted
        mixed, passed_over = layout, {each.path: "converted files were preferred" for each in found}
    return mixed._replace(unmatched=mixed.unmatched | passed_over)


def best_join(sheets: Sequence[Path], cases: Sequence[str], id_column: str | None) -> Join | None:
    """The column, of any of the sheets, that names most of the cases."""
    joins = []
    for path in sheets:
        with suppress(InputError):
            sheet = read_sheet(path, id_column)
            for column in filter(None, [sheet.find(id_column)]) if id_column else list(sheet.cells.columns)[:100]:
                joins.append(Join(sheet, column, _matches(cases, list(sheet.cells[column]))))

    def merit(join: Join) -> tuple[int, int]:
        return len(join.ids), sum(case == known for case, known in join.ids.items())

    return max((join for join in joins if join.ids), key=merit, default=None)


def _matches(cases: Sequence[str], ids: list[str]) -> dict[str, str]:
    """Ids that are spelt as a case is, or are its last words: 007 for sub-007, but neither 7 nor an id used twice."""

    def key(text: str) -> tuple[str, ...]:
        return tuple(words(text.casefold()))

    if len(set(ids) - {""}) < 0.9 * sum(map(bool, ids)):  # a column of classes
        return {}
    known, spelt = set(ids), {key(each): each for each in ids if key(each)}
    claims: dict[str, list[str]] = {}
    for case in cases:
        endings = (spelt.get(key(case)[start:]) for start in range(len(key(case))))
        if match := case if case in known else next(filter(None, endings), None):
            claims.setdefault(match, []).append(case)
    return {case: match for match, rivals in claims.items() for case in rivals if case == match or len(rivals) == 1}
