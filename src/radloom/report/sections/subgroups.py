"""The leading model in each subgroup, such as each sex, age band or scanner."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from radloom.outcomes.base import value_and_interval
from radloom.outcomes.statistics import ALPHA
from radloom.report import formats
from radloom.report.assessment import Assessment
from radloom.report.document import Block, Figure, Paragraph, Section, Table
from radloom.report.evaluation import Evaluation
from radloom.report.figures.results import intervals
from radloom.report.formats import words
from radloom.report.outcomes.base import OutcomeReport, cells


class Subgroup(NamedTuple):
    variable: str
    level: str
    cases: pd.DataFrame
    metrics: Mapping[str, Any]  # empty where the leading metric has no confidence interval
    is_judged: bool


class Subgroups:
    """Those of one evaluation. A case whose value is missing is in none.

    Attributes:
        groups: Each level of each variable that these cases have.
        p_values: By variable, that the metric is the same in its levels. They are adjusted for the number of variables.
    """

    def __init__(self, outcome: OutcomeReport, evaluation: Evaluation):
        self.outcome, self.found, self.evaluation = outcome, outcome.found, evaluation
        self.groups = list(self._groups())
        p_values = {}
        for variable in self.found.subgroups:
            judged = [group.metrics for group in self.groups if group.variable == variable and group.is_judged]
            if len(judged) > 1:
                p_values[variable] = heterogeneity(
                    np.array([value_and_interval(own, self.found.metric) for own in judged])
                )
        self.p_values = {variable: min(p * len(p_values), 1) for variable, p in p_values.items()}

    def _groups(self) -> Iterator[Subgroup]:
        performance = self.evaluation.performances[self.found.best]
        of_rows = self.found.subgroups.set_axis(self.found.cases["id"]).loc[performance.predictions["id"]]
        for variable, levels in of_rows.items():
            for level in levels.cat.remove_unused_categories().cat.categories:
                own = performance.of_rows((levels == level).to_numpy())
                cases = own.predictions.drop_duplicates("id")
                has_interval = self.found.study.outcome.can_score(cases) and own.interval(self.found.metric)
                metrics = own.with_intervals if has_interval else {}
                yield Subgroup(variable, level, cases, metrics, bool(metrics) and not self.outcome.is_small(cases))

    def title(self, group: Subgroup) -> str:
        return f"{self.found.name(group.variable)}: {self.found.level(group.variable, group.level)}"

    def verdict(self) -> Paragraph:
        found = self.found
        subject = f"{formats.sentence_case(self.evaluation.phrase)}, the {found.label} of {found.name(found.best)}"
        differing = [found.name(variable) for variable, p in self.p_values.items() if p < ALPHA]
        alike = [found.name(variable) for variable, p in self.p_values.items() if p >= ALPHA]
        untested = [found.name(variable) for variable in found.subgroups if variable not in self.p_values]
        if differing:
            result = f"{subject} differs by {words(differing)}."
        elif alike:
            result = (
                f"{subject} does not differ significantly by {words(alike, 'or')}, though a difference may be missed."
            )
        else:
            result = ""
        too_small = f"Too few subgroups of {words(untested)} are large enough to compare" if untested else ""
        where = "" if result else f" {self.evaluation.phrase}"
        return Paragraph(result, f"{too_small}{where}." if untested else "")

    def table(self) -> Table:
        rows, p_values = [], dict(self.p_values)
        for group in self.groups:
            p = p_values.pop(group.variable, None)  # on the variable's first row
            rows.append(
                {"Subgroup": self.title(group) + ("" if group.is_judged else " *")}
                | self.outcome.counts(group.cases)
                | cells(group.metrics, self.outcome.group_columns)
                | {"Adjusted p-value": "" if p is None else formats.p_value(p)}
            )
        note = (
            f"{formats.INTERVALS_NOTE} The p-value tests whether the {self.found.label} differs between a variable's "
            "subgroups. Those with a missing value are left out. "
            f"Where a subgroup is more uniform, the same model has a lower {self.found.label}."
        )
        if not all(group.is_judged for group in self.groups):
            note += f" * Too small to judge, with {self.outcome.too_few}, and left out of the test."
        caption = f"Performance of {self.found.name(self.found.best)} in each subgroup, {self.evaluation.phrase}."
        return Table(caption, pd.DataFrame(rows), note, topic="subgroups")

    def figures(self) -> list[Figure]:
        judged = [group for group in self.groups if group.is_judged]
        if len(judged) < 2:
            return []
        found, evaluation = self.found, self.evaluation
        rows = [value_and_interval(group.metrics, found.metric) for group in judged]
        overall = evaluation.metrics[found.best][found.metric]
        picture = intervals(list(map(self.title, judged)), {evaluation.title: rows}, found.label, overall)
        caption = (
            f"The {found.label} of {found.name(found.best)} {evaluation.phrase} in each subgroup that is large enough, "
            f"with its 95% confidence interval. The dotted line is that of all {self.found.row}s."
        )
        return [Figure(evaluation.figure_name("subgroups"), picture, caption, is_wide=True, topic="subgroups")]

    def csv_rows(self) -> Iterator[dict[str, Any]]:
        keys = [column.key + end for column in self.outcome.group_columns for end in ("", "_low", "_high")]
        for group in self.groups:
            yield {
                "model": self.found.best,
                "set": self.evaluation.set_name,
                "variable": group.variable,
                "level": group.level,
                "cases": len(group.cases),
                "patients": group.cases["patient"].nunique(),
                **{key: group.metrics.get(key) for key in keys},
                "judged": group.is_judged,
                "p_adjusted": self.p_values.get(group.variable),
            }


def subgroup_sections(found: Assessment, outcome: OutcomeReport) -> list[Section]:
    """None without subgroups."""
    blocks: list[Block] = []
    rows: list[dict[str, Any]] = []
    for evaluation in found.evaluations if len(found.subgroups.columns) else ():
        subgroups = Subgroups(outcome, evaluation)
        if subgroups.groups:
            blocks += [subgroups.verdict(), subgroups.table(), *subgroups.figures()]
            rows += subgroups.csv_rows()
    return [Section("Subgroups", blocks, csv={"subgroups": pd.DataFrame(rows)})] if blocks else []


def subgroup_methods(found: Assessment, outcome: OutcomeReport) -> list[str]:
    if found.subgroups.columns.empty:
        return []
    return [
        f"The held-out predictions of {found.name(found.best)} were also scored in subgroups by "
        f"{words(map(found.name, found.subgroups))}, without refitting.",
        f"Differences in the {found.label} between subgroups were tested by Cochran's Q, with Bonferroni's adjustment "
        f"for the number of variables. Subgroups with {outcome.too_few} were not tested.",
    ]


def heterogeneity(estimates: np.ndarray) -> float:
    """The p-value of Cochran's Q. `estimates` has a row for each group: a value and its 95% confidence interval.

    The errors are taken from the intervals, which unlike a group's own variance do not vanish at a perfect score.
    """
    values, low, high = estimates.T
    precisions = np.maximum((high - low) / (2 * ndtri(0.975)), 1e-12) ** -2
    q = precisions @ np.square(values - np.average(values, weights=precisions))
    return float(chdtrc(len(values) - 1, q))
