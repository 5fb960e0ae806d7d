"""Who was studied."""

import pandas as pd

from radloom.report.assessment import Assessment
from radloom.report.cohort_table import INFINITE, cohort_table, flow_table
from radloom.report.document import Block, Figure, Paragraph, Section, Table
from radloom.report.figures.flow import flow_diagram
from radloom.report.figures.style import short
from radloom.report.formats import counted, percent, sentence_case, words
from radloom.report.outcomes.base import OutcomeReport


def cohort_section(found: Assessment, outcome: OutcomeReport) -> Section:
    characteristics = cohort_table(found, outcome)
    blocks: list[Block] = [
        _flow(found, outcome),
        Table(
            "Characteristics of the cohort.", characteristics, _note(found, outcome, characteristics), topic="cohort"
        ),
        *outcome.cohort(),
        _columns(found),
    ]
    if found.study.missing_blocks:
        shares = pd.DataFrame(found.study.missing_blocks).T.map("{:.1%}".format).rename(columns=found.name)
        shares = shares.rename(index={"all": "all features", "clinical": "all clinical variables"})
        caption = f"The share of {found.row}s that lack a whole group of inputs, by {outcome.noun}."
        blocks.append(Table(caption, shares.reset_index(names="Without", allow_duplicates=True)))
    return Section("Cohort", blocks, csv={"cohort": characteristics, "flow": flow_table(found)})


def _note(found: Assessment, outcome: OutcomeReport, characteristics: pd.DataFrame) -> str:
    note = Paragraph(
        "Values are counts, with their share of the known values, unless stated otherwise.",
        f"The columns by {outcome.noun} are those of the development set." if found.external else "",
        outcome.cohort_note,
        "IQR: interquartile range.",
        "SMD: absolute standardised mean difference (Austin 2009) between the columns before it.",
        "Of more than two classes, it is the largest between any two." if len(outcome.cohort_groups()) > 2 else "",
        f"It is {INFINITE} where the columns differ and neither varies." if INFINITE in characteristics.values else "",
    )
    return note.text


def _flow(found: Assessment, outcome: OutcomeReport) -> Figure:
    cases, left_out, cv = found.cases, found.study.left_out, found.study.cv
    groups = outcome.cohort_groups() if outcome.has_natural_groups else {}

    def described(is_member: pd.Series) -> list[str]:
        counts = [f"{short(title)}: {(is_member & in_group).sum():,}" for title, in_group in groups.items()]
        return [found.size(cases[is_member]), *counts]

    excluded = sum(left_out.values())
    design = "Each centre held out in turn" if found.by_site else f"{cv.folds}-fold cross-validation"
    diagram = flow_diagram(
        listed=["Listed in the sheet", counted(len(cases) + excluded, "case")],
        excluded=[
            f"Excluded: {counted(excluded, 'case')}",
            *(f"{sentence_case(reason)}: {count:,}" for reason, count in left_out.items()),
        ],
        analysed=["Analysed", found.size(cases)],
        development=["Development set" if found.external else "Analysed", *described(~cases["external"]), design],
        external=["External test set", *described(cases["external"])] if found.external else None,
    )
    return Figure("flow", diagram, f"Flow of the {found.row}s through the study.", is_wide=True, topic="flow")


def _columns(found: Assessment) -> Paragraph:
    study = found.study
    columns = counted(study.features, "feature")
    if study.clinical:
        columns += f" and {counted(len(study.clinical), 'clinical variable')}"
    blocks = [found.name(name) for name, own in study.blocks.items() if study.is_feature[own].any()]
    copies = (
        f"{counted(study.copies, 'case')} had the same scan or values as a case of another patient; "
        "such patients were treated as one."
    )
    missing = f"{percent(study.missing_share)} of the values are" if study.missing_share else "no value is"
    return Paragraph(
        f"Each {found.row} has {columns}.",
        f"The features form the groups {words(blocks)}." if len(blocks) > 1 else "",
        sentence_case(f"{'in the development set, ' if found.external else ''}{missing} missing."),
        copies if study.copies else "",
    )
