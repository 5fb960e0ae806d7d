"""Clinical variables: numbers as they are, and a column of ones and zeros for each level of a category."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from radloom.cohort.sheets.joins import holder, joined_column, refuse_differences
from radloom.cohort.sheets.numbers import read_numbers
from radloom.cohort.sheets.sheet import Sheet
from radloom.errors import Finding, InputError, listing
from radloom.inference.categories import Categories, unknown_levels
from radloom.levels import one_spelling

_MAX_LEVELS = 20
_ROUNDING = 1e-3  # the share by which two sheets may differ in a number
_STAGE = r"([0-4]([a-d][12]?)?|x|is)?"  # of the TNM system, such as 4a


def read_clinical(
    sheets: Sequence[Sheet], id_column: str, names: Sequence[str], categorical: Sequence[str]
) -> pd.DataFrame:
    """For each row of the first sheet. A column of text is a category too."""
    columns = {}
    for name in dict.fromkeys([*names, *categorical]):
        values = None if name in categorical else _joined_numbers(sheets, id_column, name)
        if values is None:
            values = one_spelling(joined_column(sheets, id_column, name, "data.clinical"))
        columns[name] = values.to_numpy()
    return pd.DataFrame(columns, index=range(len(sheets[0].cells)))


def _joined_numbers(sheets: Sequence[Sheet], id_column: str, name: str) -> pd.Series | None:
    """None for a category. Where both sheets have numbers under this name, they must agree."""
    cases, last = sheets[0], holder(sheets, name)
    numbers = _numbers(last, id_column, name)
    if numbers is None:
        return None
    numbers = numbers.reindex(cases.ids(id_column))
    others = _numbers(cases, id_column, name) if last is not cases and cases.find(name) else None
    if others is not None:
        refuse_differences(sheets, name, (numbers - others).abs() > _ROUNDING * numbers.abs())
    return numbers


def _numbers(sheet: Sheet, id_column: str, name: str) -> pd.Series | None:
    """By id, or None for a category. Text among numbers is an error, unless all cells are stages."""
    column = sheet.column(name, "data.clinical")
    try:
        numbers = read_numbers(sheet, [column]).table
    except InputError as error:
        if one_spelling(sheet.cells[column]).str.fullmatch(_STAGE, case=False).all():
            return None
        raise InputError(f"{error} If it is a category, add:  data.categorical: [{name}]") from None
    return numbers.iloc[:, 0].set_axis(sheet.ids(id_column)) if len(numbers.columns) else None


def judge_levels(table: pd.DataFrame, categories: Categories) -> list[Finding]:
    """Of new cases. A level that training never saw counts as missing, which must not befall most of a column."""
    findings = []
    for name, unknown in unknown_levels(table, categories).items():
        if unknown.any():
            known = listing(level for variable, level in categories.values() if variable == name)
            cause = (
                f"{unknown.sum():,} new cases have {listing(table[name][unknown].unique())}, and training had {known}."
            )
            summary = f"In the clinical variable {name}, {cause}"
            is_most = unknown.sum() > (table[name] != "").sum() / 2
            fix = "Spell them alike." if is_most else "They count as missing. If they mean the same, spell them alike."
            findings.append(
                Finding("error" if is_most else "warning", "", f"clinical variable {name}", cause, fix, summary)
            )
    return findings


class Coding(NamedTuple):
    columns: list[str]
    categories: dict[str, tuple[str, str]]  # column -> the variable and the level that it stands for


def code_levels(development: pd.DataFrame) -> Coding:
    coding = Coding([], {})
    for name, values in development.items():
        if values.dtype == np.float64:
            coding.columns.append(str(name))
            continue
        levels = sorted(set(values) - {""})
        if not levels:
            raise InputError(f"data.clinical: {name} is empty in every development case. Fill it in, or leave it out.")
        if len(levels) > _MAX_LEVELS:
            raise InputError(
                f"data.clinical: {name} has {len(levels)} different values ({listing(levels, 3)}), and a category may "
                f"have up to {_MAX_LEVELS}. Merge them, write them as numbers, or leave the column out."
            )
        coding.categories.update({f"{name}={level}": (str(name), level) for level in levels})
        coding.columns.extend(f"{name}={level}" for level in levels)
    return coding
