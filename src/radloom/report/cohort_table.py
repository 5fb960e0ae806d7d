"""Who was studied: the usual first table of a paper, and the flow of exclusions."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from radloom.report.assessment import Assessment
from radloom.report.cohort_rows import ALL, DEVELOPMENT, EXTERNAL, FIRST, CohortRow, count_and_share, median_and_iqr
from radloom.report.formats import MISSING, number
from radloom.report.outcomes.base import OutcomeReport

INFINITE = "\u221e"
_MOST_COUNTED = 6


def cohort_table(found: Assessment, outcome: OutcomeReport) -> pd.DataFrame:
    """The development cases by their outcome and in all, and any external set."""
    is_external = found.cases["external"]
    groups = {title: is_member & ~is_external for title, is_member in outcome.cohort_groups().items()}
    sets = {DEVELOPMENT: ~is_external, EXTERNAL: is_external} if is_external.any() else {ALL: ~is_external}
    table = []
    for row in _rows(found, outcome):
        by_group = _cells(row, groups, "SMD" if len(groups) == 2 else "Largest SMD")
        if row.is_outcome:
            by_group = dict.fromkeys(by_group, "")
        table.append({FIRST: row.title} | by_group | _cells(row, sets, "SMD between sets"))
    return pd.DataFrame(table)


def flow_table(found: Assessment) -> pd.DataFrame:
    cases, left_out = found.cases, found.study.left_out
    steps = [("In the sheet", len(cases) + sum(left_out.values()))]
    steps += [(f"Excluded: {reason}", count) for reason, count in left_out.items()]
    external = int(cases["external"].sum())
    if external:
        steps.append(("Set aside as the external test set", external))
    return pd.DataFrame([*steps, ("Cross-validated", len(cases) - external)], columns=["Step", "Cases"])


def standardised_difference(samples: Sequence[np.ndarray]) -> float:
    """The difference of two means over the root of the mean of their variances (Austin 2009); of more, the largest.

    Booleans have the variance p (1 - p). A sample of one value is left out. Two samples that differ while neither
    varies are infinitely far apart.
    """
    moments = [(own.mean(), own.var(ddof=0 if own.dtype == bool else 1)) for own in samples if len(own) > 1]
    differences = []
    for (mean, variance), (other_mean, other_variance) in combinations(moments, 2):
        gap, deviation = abs(mean - other_mean), np.sqrt((variance + other_variance) / 2)
        rounding = 1e-12 * abs(mean)
        if deviation > rounding:
            differences.append(gap / deviation)
        else:
            differences.append(np.inf if gap > rounding else 0.0)
    return max(differences, default=np.nan)


def _rows(found: Assessment, outcome: OutcomeReport) -> Iterator[CohortRow]:
    cases, categories = found.cases, found.study.categories
    if found.study.patients_known:
        yield CohortRow("Patients", cases["patient"], lambda own: f"{own.nunique():,}", is_compared=False)
    if found.row == "case":
        yield CohortRow("Cases", cases["patient"], lambda own: f"{len(own):,}", is_compared=False)
    yield from outcome.cohort_rows()
    if cases["site"].nunique() > 1:
        for site in sorted(cases["site"].unique()):
            yield CohortRow(f"Centre: {site or 'unknown'}", cases["site"] == site, count_and_share)
    for variable in found.study.clinical:
        columns = [column for column, (own, _) in categories.items() if own == variable]
        for column in columns:
            yield CohortRow(found.name(column), found.clinical[column].dropna() == 1, count_and_share)
        if not columns:
            yield from _numeric_rows(found, variable)
        is_missing = found.clinical[columns[0] if columns else variable].isna()
        if is_missing.any():
            yield CohortRow(f"{found.name(variable)}: missing", is_missing, count_and_share)


def _numeric_rows(found: Assessment, variable: str) -> list[CohortRow]:
    """A number with few whole values, such as a stage, is counted by value."""
    name, values = found.name(variable), found.clinical[variable].dropna()
    levels = [1] if values.isin([0, 1]).all() else sorted(values.unique())
    if len(levels) > _MOST_COUNTED or (values % 1).any():
        return [CohortRow(f"{name}, median (IQR)", values, median_and_iqr)]
    shown = {level: found.level(variable, f"{level:.0f}") for level in levels}
    return [CohortRow(f"{name}: {shown[level]}", values == level, count_and_share) for level in levels]


def _cells(row: CohortRow, groups: dict[str, pd.Series], difference_title: str) -> dict[str, str]:
    """A cell for each group and, if there are several, one for how much they differ."""
    samples = [row.values[is_member[row.values.index]] for is_member in groups.values()]
    cells = {title: row.summarise(own) if len(own) else MISSING for title, own in zip(groups, samples, strict=True)}
    if len(groups) > 1:
        cells[difference_title] = _difference(samples) if row.is_compared else ""
    return cells


def _difference(samples: Sequence[pd.Series]) -> str:
    difference = standardised_difference([own.to_numpy() for own in samples])
    return INFINITE if difference == np.inf else number(difference, 2)
