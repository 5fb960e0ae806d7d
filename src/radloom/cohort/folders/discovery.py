"""From a folder as it was handed over to the rows of a manifest, under the ids of the user's spreadsheet."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from radloom.cohort.folders.layouts import Layout, arrange, best_layout, with_case, words
from radloom.cohort.scans.dicom import is_dicom
from radloom.cohort.scans.rasters import ENDINGS
from radloom.cohort.sheets.sheet import Sheet, read_sheet
from radloom.errors import InputError
from radloom.inference.spelling import fold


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
    from radloom.cohort.folders.dicom_tree import read_tree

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
                if id_column or not _only_counts_rows(sheet, column, cases):
                    joins.append(Join(sheet, column, _matches(cases, list(sheet.cells[column]))))

    def merit(join: Join) -> tuple[int, int]:
        return len(join.ids), sum(case == known for case, known in join.ids.items())

    return max((join for join in joins if join.ids), key=merit, default=None)


def _only_counts_rows(sheet: Sheet, column: str, cases: Sequence[str]) -> bool:
    """1, 2, 3 may be ids. Not if another column has the cases' numbers too: joined on, they would swap the labels."""

    def numbers(names: Iterable[str]) -> list[tuple[int, ...]]:
        return [tuple(map(int, re.findall(r"\d+", name))) for name in names]

    own = list(sheet.cells[column])
    if own not in ([str(start + row) for row in range(len(own))] for start in (0, 1)):
        return False
    others = [numbers(sheet.cells[other]) for other in sheet.cells.columns[:100] if other != column]
    wanted = set(numbers(cases))
    rivals = [each for each in others if each != numbers(own) and len(wanted & set(each)) > 0.8 * len(wanted)]
    return bool(rivals) or fold(column).rstrip(".") in ("no", "nr", "n", "#", "row", "index", "unnamed: 0")


def _matches(cases: Sequence[str], ids: list[str]) -> dict[str, str]:
    """Cases and ids spelt alike, or else where one is the other's last words: 007 and sub-007, but not 7."""
    known = set(ids) - {""}
    if len(known) < 0.9 * sum(map(bool, ids)):  # a column of classes
        return {}
    exact = {case: case for case in cases if case in known}
    cases_left, ids_left = set(cases) - known, known - exact.keys()
    pairs = _ending_in(cases_left, ids_left) | {pair[::-1] for pair in _ending_in(ids_left, cases_left)}
    of_case, of_id = Counter(case for case, _ in pairs), Counter(each for _, each in pairs)
    return exact | {case: each for case, each in sorted(pairs) if of_case[case] == of_id[each] == 1}


def _ending_in(names: set[str], endings: set[str]) -> set[tuple[str, str]]:
    by_words: dict[tuple[str, ...], list[str]] = {}
    for ending in endings:
        by_words.setdefault(tuple(words(ending.casefold())), []).append(ending)
    split = ((name, tuple(words(name.casefold()))) for name in names)
    return {(name, each) for name, own in split for start in range(len(own)) for each in by_words.get(own[start:], ())}
