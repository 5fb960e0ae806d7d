"""The radiomic signature of a lasso, and the features that any model's selection kept."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from radloom.models.combination import PRIOR_SD, SCORE_WIDENING
from radloom.report.assessment import Assessment
from radloom.report.document import Block, Figure, Paragraph, Section, Table
from radloom.report.figures import signature as draw
from radloom.report.formats import MISSING, counted, formula_text, significant, words
from radloom.report.outcomes.base import OutcomeReport
from radloom.report.sections.combined import combined_blocks
from radloom.report.signature import combined_lassos, held_out_scores, lassos, score_columns, selection_table

_MOST_IN_A_LINE, _MOST_IN_A_TABLE, _MOST_DRAWN = 30, 40, 20
_RULES = {
    "lowest": "the one with the lowest held-out loss",
    "one_se": "the strongest within one standard error of the lowest held-out loss",
}


def signature_sections(found: Assessment, outcome: OutcomeReport) -> list[Section]:
    """Of the first lasso, if there is one. Further ones are in the supplement."""
    return [
        Section(f"{_source(found, name)} signature", _signature_blocks(found, outcome, name))
        for name in lassos(found)[:1]
    ]


def selection_blocks(found: Assessment, outcome: OutcomeReport, name: str) -> list[Block]:
    """For a model's own part of the supplement."""
    model = found.models[name]
    if name in lassos(found):
        return [] if name == lassos(found)[0] else _signature_blocks(found, outcome, name)
    if "kept" not in model.final:
        return []
    table = selection_table(model)
    shown = table[:_MOST_DRAWN]
    cells = {
        "Feature": shown["feature"].map(found.name),
        "Folds that kept it": [f"{folds} of {len(model.splits)}" for folds in shown["folds"]],
        "In the final model": shown["in_final_model"].map({True: "yes", False: "no"}),
    }
    note = f"The final model keeps {len(model.final['kept']):,}. All {len(table):,} are in tables/selection.csv."
    return [Table(f"The features that {found.name(name)} kept most often.", pd.DataFrame(cells), note)]


def signature_methods(found: Assessment, outcome: OutcomeReport) -> list[str]:
    sentences = []
    for name in lassos(found):
        model = found.models[name]
        options, penalty = model.options, model.options["penalty"]
        method = "the lasso" if options["l1_ratio"] == 1 else "an elastic net (Zou and Hastie 2005)"
        inner = f"{options['inner_folds']}-fold cross-validation inside each training set"
        clipping = "further clipping" if found.uses(model, "combat") else "clipping"
        choice = f"was {penalty}"
        if penalty in _RULES:
            choice = f"was chosen by {inner} as {_RULES[penalty]}, among those that kept a feature"
        sentences.append(
            f"The signature of {found.name(name)} was fitted by {method} on "
            f"z-scores of the features, without {clipping} or indicators of missing values. Its penalty {choice}."
        )
    if combined := combined_lassos(found):
        sentences.append(
            f"For {words(map(found.name, combined))}, the radiomic score and the clinical variables entered a second "
            "regression, which was fitted on the held-out scores of the inner folds (Tibshirani and Efron 2002). "
            f"Each coefficient had a weak normal prior (standard deviation {PRIOR_SD}). That of the score could not be "
            f"negative, and its confidence interval was widened by a factor of {SCORE_WIDENING} for the dependence "
            "between held-out scores."
        )
    return sentences + outcome.signature_methods() if sentences else []


def _source(found: Assessment, name: str) -> str:
    return "Clinical" if found.models[name].options.get("inputs") == "clinical" else "Radiomic"


def _signature_blocks(found: Assessment, outcome: OutcomeReport, name: str) -> list[Block]:
    model, shown = found.models[name], found.name(name)
    record, selection = model.final["signature"], selection_table(model)
    blocks: list[Block] = [Paragraph(*_summary(found, name))]
    if record["coefficients"]:
        blocks += _formula(found, outcome, name, selection)
        blocks += [] if "combination" in record else outcome.risk_formulas(name)
    if record["path"]:
        caption = (
            f"The coefficients of {shown} as its penalty falls, on the development set, and the held-out loss with "
            "its standard error. The dashed line is the penalty in use, and coloured lines are the features it keeps."
        )
        picture = draw.coefficient_path(record, outcome.path_loss)
        blocks.append(Figure(f"path_{name}", picture, caption, is_wide=True))
    if len(selection):
        most = selection[:_MOST_DRAWN]
        caption = (
            f"The features that {shown} chose most often in its {len(model.splits)} folds. Correlated features stand "
            "in for each other, so the score can be stable where its features are not."
        )
        picture = draw.selection_frequency(most.assign(feature=most["feature"].map(found.name)))
        blocks += [Figure(f"selection_{name}", picture, caption, is_wide=True, topic="selection")]
        blocks += _scores(found, outcome, name)
    return blocks + (combined_blocks(found, outcome, name) if "combination" in record else [])


def _summary(found: Assessment, name: str) -> list[str]:
    model = found.models[name]
    record, sizes = model.final["signature"], [len(split["kept"]) for split in model.splits]
    losses, chosen = record["losses"], record["chosen"]
    spread = f"{min(sizes):,} to {max(sizes):,}" if min(sizes) < max(sizes) else f"{sizes[0]:,}"
    sentences = [
        f"Fitted on the development set, {found.name(name)} keeps {counted(len(record['coefficients']), 'feature')} "
        f"at a penalty of {significant(record['penalties'][chosen], 3)}. The folds kept {spread}."
    ]
    if chosen and losses[chosen] >= losses[0]:
        sentences.append("On the inner folds, no features at all did as well, so these may be chance findings.")
    if not record["coefficients"]:
        sentences.append("The score is therefore a constant.")
    return sentences


def _formula(found: Assessment, outcome: OutcomeReport, name: str, selection: pd.DataFrame) -> list[Block]:
    model, classes = found.models[name], list(score_columns(found).values())
    record: Mapping[str, Any] = model.final["signature"]
    per_sd = {feature: np.array(record["path"][feature][record["chosen"]]) for feature in record["coefficients"]}
    features = sorted(per_sd, key=lambda feature: -np.abs(per_sd[feature]).max())
    listed, folds = features[:_MOST_IN_A_TABLE], selection.set_index("feature")["folds"]

    cells = {"Term": ["Intercept", *map(found.name, listed)]}
    for output, of_class in enumerate(classes):
        values = [record["intercepts"][output], *(record["coefficients"][feature][output] for feature in listed)]
        cells[f"Coefficient for {found.name(of_class)}" if of_class else "Coefficient"] = list(map(significant, values))
    if len(classes) == 1:
        cells["Standardised"] = [MISSING, *(significant(per_sd[feature][0], 2) for feature in listed)]
    cells["Folds that chose it"] = [MISSING, *(f"{folds[feature]} of {len(model.splits)}" for feature in listed)]

    is_combined, is_harmonised = "combination" in record, found.uses(model, "combat")
    notes = [
        f"It is the {outcome.linear_predictor}." if not is_combined and not model.options.get("calibrate") else "",
        "The probabilities are the softmax of the classes' scores." if len(classes) > 1 and not is_combined else "",
        f"These are the {len(listed)} largest of {len(features):,} terms." if len(listed) < len(features) else "",
        "The penalty shrinks the coefficients and selects them, so they have no p-values or confidence intervals.",
        f"models/{name}/{'score' if is_combined else 'signature'}.csv has all digits, and imputation.csv beside it the "
        "values that replace missing ones.",
        "harmonisation.csv turns a feature into its harmonised value." if is_harmonised else "",
    ]
    units = "for the features' values after ComBat" if is_harmonised else "in the features' own units"
    caption = f"The {_source(found, name).lower()} score of {found.name(name)}, {units}."
    table = Table(caption, pd.DataFrame(cells), " ".join(filter(None, notes)), topic="formula")
    if len(classes) > 1 or len(features) > _MOST_IN_A_LINE:
        return [table]
    prefix = "harmonised " if is_harmonised else ""
    terms = {prefix + found.name(feature): record["coefficients"][feature][0] for feature in features}
    text = formula_text(f"{_source(found, name)} score", record["intercepts"][0], terms)
    return [Paragraph(text, style="answer"), table]


def _scores(found: Assessment, outcome: OutcomeReport, name: str) -> list[Block]:
    table, columns = held_out_scores(found, name), score_columns(found)
    table = table[table["set"] == "development"]
    scores = _without_extremes(table[list(columns)])
    extreme = int(scores.ne(table[list(columns)]).any(axis=1).sum())
    titles = [f"Score of {found.name(of_class)}" if of_class else "Score" for of_class in columns.values()]
    groups = outcome.colour_groups(table[found.study.outcome.columns[-1]])
    picture = draw.waterfall(scores.set_axis(titles, axis=1), groups)
    mean = ", as a mean over the repeats" if len(found.models[name].overall.predictions) > len(table) else ""
    caption = (
        f"Each {found.row}'s held-out score by {found.name(name)}{mean}. Bars start at the median. The scores are in "
        "tables/scores.csv."
    )
    if extreme:
        caption += f" For {counted(extreme, found.row)} with extreme scores, the bars are cut short."
    blocks: list[Block] = [Figure(f"waterfall_{name}", picture, caption, is_wide=True)]
    note = outcome.score_note(table.drop(columns=list(columns)).join(scores))
    if note:
        blocks.append(Paragraph(note, style="note"))
    return blocks


def _without_extremes(scores: pd.DataFrame) -> pd.DataFrame:
    """A linear score follows a feature's heavy tail, and one such case would flatten all other bars."""
    low, median, high = (scores.quantile(share) for share in (0.05, 0.5, 0.95))
    return scores.clip(median - 2 * (high - low), median + 2 * (high - low), axis=1)
