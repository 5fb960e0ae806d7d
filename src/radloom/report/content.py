"""Which sections a report has, and in which order."""

from collections.abc import Sequence
from dataclasses import replace

from radloom.report.assessment import Assessment
from radloom.report.checklist import checklists
from radloom.report.document import Document, Section
from radloom.report.evidence import Evidence
from radloom.report.headline import Headline
from radloom.report.methods import methods
from radloom.report.outcomes.base import OutcomeReport
from radloom.report.outcomes.classes import ClassesReport
from radloom.report.outcomes.continuous import ContinuousReport
from radloom.report.outcomes.survival import SurvivalReport
from radloom.report.sections.added_value import added_value_sections
from radloom.report.sections.checklists import checklist_section
from radloom.report.sections.cohort import cohort_section
from radloom.report.sections.features import importance_sections, stability_sections
from radloom.report.sections.identifiers import identifier_sections
from radloom.report.sections.models import model_section
from radloom.report.sections.performance import calibration_section, performance_section
from radloom.report.sections.signature import signature_sections
from radloom.report.sections.subgroups import subgroup_sections
from radloom.report.sections.summary import summary
from radloom.report.signature import signature_tables

_OUTCOME_REPORTS: dict[str, type[OutcomeReport]] = {
    "classes": ClassesReport,
    "survival": SurvivalReport,
    "continuous": ContinuousReport,
}


def outcome_report(found: Assessment) -> OutcomeReport:
    return _OUTCOME_REPORTS[found.study.outcome.kind](found)


def document(outcome: OutcomeReport, headline: Headline, further: Sequence[Section]) -> Document:
    """The whole report.

    Args:
        outcome: The study's results, and what its kind of outcome says of them.
        headline: The result to lead with.
        further: The sections that are made from the files of earlier stages. They close the results.
    """
    found = outcome.found
    report = Document(
        title=f"Predicting {outcome.subject}",
        summary=summary(found, outcome, headline),
        results=[
            cohort_section(found, outcome),
            *(performance_section(found, outcome, evaluation) for evaluation in found.evaluations),
            *added_value_sections(found),
            calibration_section(found, outcome),
            *signature_sections(found, outcome),
            *subgroup_sections(found, outcome),
            *importance_sections(found, outcome),
            *stability_sections(found),
            *further,
        ],
        methods=methods(found, outcome),
        supplement=[],
    )
    models = [model_section(found, outcome, name) for name in found.ranked]
    supplement = [
        checklist_section(checklists(Evidence(outcome, report))),
        *identifier_sections(found.study),
        Section("Each model", models, csv=signature_tables(found, outcome)),
    ]
    return replace(report, supplement=supplement)
