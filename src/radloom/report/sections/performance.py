"""How well the models do: under cross-validation, on the external set, per patient and in each centre."""

import pandas as pd

from radloom.outcomes.base import value_and_interval
from radloom.report import formats
from radloom.report.assessment import Assessment
from radloom.report.document import Block, Figure, Paragraph, Section, Table
from radloom.report.evaluation import Evaluation
from radloom.report.figures.results import intervals
from radloom.report.formats import INTERVALS_NOTE, words
from radloom.report.outcomes.base import OutcomeReport, cells

_TITLES = {
    "patients": "Cross-validated results",
    "sites": "Results on held-out centres",
    "external": "External test set",
}


def performance_section(found: Assessment, outcome: OutcomeReport, evaluation: Evaluation) -> Section:
    blocks: list[Block] = [_models(found, outcome, evaluation)]
    if len(found.models) > 1 and not evaluation.is_external:
        blocks.append(_intervals(found))
    blocks += outcome.results(evaluation)
    blocks += _per_patient(found, outcome, evaluation)
    if "by_site" in evaluation.metrics[found.best]:
        blocks.append(Section("Centres", _centres(found, outcome, evaluation)))
    blocks.append(_unharmonised(found, evaluation))
    return Section(_TITLES[evaluation.design], blocks)


def calibration_section(found: Assessment, outcome: OutcomeReport) -> Section:
    blocks = [block for evaluation in found.evaluations for block in outcome.calibration(evaluation)]
    has_decisions = any(isinstance(block, Figure) and block.name == "decision" for block in blocks)
    return Section("Calibration and clinical utility" if has_decisions else "Calibration", blocks)


def _models(found: Assessment, outcome: OutcomeReport, evaluation: Evaluation) -> Table:
    rows = []
    for name, metrics in evaluation.metrics.items():
        row = {"Model": found.name(name)} | cells(metrics, outcome.columns)
        if name != found.best:
            gap = evaluation.comparisons.loc[name]
            difference = formats.with_interval(gap[f"{found.metric}_lower_by"], gap["low"], gap["high"])
            row[f"{found.label} of {found.name(found.best)} minus this"] = difference
            row["Adjusted p-value"] = formats.p_value(gap["p_adjusted"])
        rows.append(row)

    for title, metrics in outcome.reference_rows(evaluation).items():
        rows.append({"Model": title} | cells(metrics, [column for column in outcome.columns if column.key in metrics]))

    notes = [INTERVALS_NOTE, outcome.columns_note(evaluation)]
    notes += formats.unavailable(evaluation.metrics.values(), [column.key for column in outcome.columns])
    if len(found.models) > 2:
        notes.append("The confidence intervals and p-values of the differences are adjusted for multiple comparisons.")
    if evaluation.is_external and len(found.models) > 1:
        after = ", after the primary model" if found.has_primary else ""
        notes.append(f"The models are listed by their cross-validated {found.label}{after}.")
        notes.append("Selecting a model by this table would bias its external result.")
    if evaluation.metrics[found.best][f"{found.metric}_low"] is None:
        notes.append(f"Confidence intervals and significance tests need {outcome.interval_needs}.")
    caption = f"Performance of each model {evaluation.phrase}, in {found.size(evaluation.cases)}."
    return Table(caption, pd.DataFrame(rows).fillna(""), " ".join(notes), topic=evaluation.topic)


def _intervals(found: Assessment) -> Figure:
    series = {
        evaluation.title: [value_and_interval(metrics, found.metric) for metrics in evaluation.metrics.values()]
        for evaluation in found.evaluations
    }
    metric = found.study.outcome.metric
    where = " and ".join(evaluation.phrase for evaluation in found.evaluations)
    caption = (
        f"The {metric.label} of each model {where}, with its 95% confidence interval. "
        f"The dotted line at {metric.chance:g} is what a model without information scores."
    )
    picture = intervals(list(map(found.name, found.ranked)), series, metric.label, metric.chance)
    return Figure(metric.name.replace("_", "-"), picture, caption, is_wide=True)


def _per_patient(found: Assessment, outcome: OutcomeReport, evaluation: Evaluation) -> list[Block]:
    per_patient = evaluation.performances[found.best].per_patient
    if per_patient is None:
        if not evaluation.cases["patient"].duplicated().any():
            return []
        note = (
            f"Many patients have cases that differ in their {outcome.noun}, so there are no results per patient. "
            "The patient is still the unit of the folds and of the confidence intervals."
        )
        return [Paragraph(note, style="note")]
    columns = list(dict.fromkeys([*outcome.group_columns, *outcome.columns]))
    rows = [
        {"Model": found.name(name)} | cells(metrics["per_patient"], columns)
        for name, metrics in evaluation.metrics.items()
    ]
    note = (
        "The predictions for each patient's cases are averaged, in the "
        f"{per_patient.predictions['patient'].nunique():,} patients whose cases all have the same {outcome.noun}. "
        f"The other tables are per case. {INTERVALS_NOTE}"
    )
    caption = f"Performance of each model per patient, {evaluation.phrase}."
    return [Section("Per patient", [Table(caption, pd.DataFrame(rows), note, topic=evaluation.topic)])]


def _centres(found: Assessment, outcome: OutcomeReport, evaluation: Evaluation) -> list[Block]:
    by_site = evaluation.metrics[found.best]["by_site"]
    rows = [
        {"Centre": site or "unknown"} | outcome.counts(cases) | cells(by_site[str(site)], outcome.group_columns)
        for site, cases in evaluation.cases.groupby("site")
    ]
    has_intervals = any(f"{found.metric}_low" in values for values in by_site.values())
    note = f"{INTERVALS_NOTE} They need {outcome.interval_needs}." if has_intervals else ""
    caption = f"Performance of {found.name(found.best)} in each centre, {evaluation.phrase}."
    blocks: list[Block] = [Table(caption, pd.DataFrame(rows), note, topic="centres")]
    if f"{found.metric}_within_sites" in evaluation.metrics[found.best]:
        blocks.append(_combined_centres(found, outcome, evaluation))
    return blocks


def _combined_centres(found: Assessment, outcome: OutcomeReport, evaluation: Evaluation) -> Table:
    metric, leading = found.metric, evaluation.metrics[found.best]
    titles = {f"{metric}_within_sites": f"Mean of the centres, weighted by {outcome.site_weights}"}
    if evaluation.design == "sites" and outcome.averages_sites:
        titles = {metric: "Mean of the centres"} | titles | {f"{metric}_pooled": "Pooled"}
    else:
        titles[metric] = "Pooled"
    rows = [
        {"Model": found.name(name)}
        | {title: formats.metric(metrics, key) for key, title in titles.items() if key in leading}
        for name, metrics in evaluation.metrics.items()
    ]
    note = (
        f"The pooled {found.label} also compares {found.row}s of different centres, so it depends on their scanners "
        f"and on how the {outcome.noun} differs between them."
    )
    table = pd.DataFrame(rows)
    caption = f"The {found.label} of each model, combined over the centres in different ways, {evaluation.phrase}."
    return Table(caption, table, f"{INTERVALS_NOTE} {note}" if "Pooled" in table else INTERVALS_NOTE, topic="centres")


def _unharmonised(found: Assessment, evaluation: Evaluation) -> Paragraph:
    records = [
        record
        for model in found.models.values()
        for record in ([model.final] if evaluation.is_external else model.splits)
    ]
    sites = sorted({site or "unknown" for record in records for site in record["unadjusted"]})
    if not sites:
        return Paragraph()
    return Paragraph(
        "ComBat adjusts only the centres that it was fitted on.",
        f"These centres were tested without harmonisation: {words(sites)}.",
        style="note",
    )
