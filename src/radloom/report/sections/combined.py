"""The combined signature: the radiomic score with the clinical variables, as ratios and as a nomogram."""

from typing import Any

import numpy as np
import pandas as pd

from radloom.models.combination import SCORE_WIDENING
from radloom.report.assessment import Assessment
from radloom.report.document import Block, Figure, Paragraph, Table
from radloom.report.figures.nomogram import Ruler, level_ruler, nomogram, number_ruler
from radloom.report.formats import MISSING, formula_text, p_value, sentence_case, significant, words
from radloom.report.outcomes.base import OutcomeReport
from radloom.report.signature import ratio_table, score_columns
from radloom.validation.nomogram import MISSING_VALUE, SCORE, Nomogram, in_terms_of_score, nomogram_of
from radloom.validation.signature import formula_of


def combined_blocks(found: Assessment, outcome: OutcomeReport, name: str) -> list[Block]:
    model, ratios = found.models[name], ratio_table(found, outcome, name)
    record, has_score = model.final["signature"], ratios["estimate"][ratios["term"] == SCORE].notna().any()
    blocks: list[Block] = [
        Paragraph(
            f"The predictions of {found.name(name)} come from a regression on this score and the clinical variables, "
            f"which was fitted on held-out scores. models/{name}/signature.csv has it as one formula.",
            "" if has_score else "The score added nothing to the clinical variables, so it is left out.",
        )
    ]
    assert model.bundle is not None
    formula = formula_of(model.bundle)
    assert formula is not None
    drawn = nomogram_of(model.bundle, formula, record)
    if drawn is None:
        return [*blocks, _ratios(found, outcome, name, ratios)]
    intercept, coefficients = in_terms_of_score(formula, record)
    terms = {_term(found, term): coefficient for term, coefficient in coefficients.items()}
    text = formula_text(sentence_case(outcome.linear_predictor), intercept, terms)
    return [
        *blocks,
        Paragraph(text, style="answer"),
        *outcome.risk_formulas(name),
        _ratios(found, outcome, name, ratios),
        _nomogram(found, outcome, name, drawn),
    ]


def _term(found: Assessment, term: str) -> str:
    if term == SCORE:
        return "radiomic score"
    return f"[{found.name(term)}]" if term in found.study.categories else found.name(term)


def _ratios(found: Assessment, outcome: OutcomeReport, name: str, ratios: pd.DataFrame) -> Table:
    classes = list(score_columns(found).values())
    cells: dict[str, Any] = {"Variable": [_variable(found, row) for _, row in ratios.iterrows()]}
    if len(classes) > 1:
        cells["Class"] = ratios["class"].map(found.name)
    cells[f"{outcome.effect} (95% CI)"] = [_estimate(found, row) for _, row in ratios.iterrows()]
    notes = [
        f"Each is adjusted for the other variables. The score's interval is widened by a factor of {SCORE_WIDENING}, "
        "because held-out scores are not independent of each other."
    ]
    if len(classes) > 1:
        notes.append(f"A class is compared with {found.name(classes[0])}, and for its own score with any other class.")
    if "schoenfeld_p" in ratios:
        cells["Schoenfeld p-value"] = [MISSING if np.isnan(p) else p_value(p) for p in ratios["schoenfeld_p"]]
        changing = ratios["term"][ratios["schoenfeld_p"] < 0.05].replace(SCORE, "the score").map(found.name)
        notes.append("The p-value tests whether a ratio changes over time, not whether it differs from 1.")
        if len(changing):
            notes.append(f"For {words(changing)}, read the ratio as an average over the follow-up.")
    of_class = f" for {found.name(found.positive)}" if found.positive else ""
    caption = f"{outcome.effect}s{of_class} in the combined signature of {found.name(name)}, on the development set."
    return Table(caption, pd.DataFrame(cells), " ".join(notes))


def _variable(found: Assessment, row: pd.Series) -> str:
    if row["term"] == SCORE:
        per = f", per standard deviation ({significant(row['per'], 2)})" if row["per"] else ""
        return f"Radiomic score{per}"
    name = found.name(row["term"])
    return name if row["term"] in found.study.categories else f"{name}, per {significant(row['per'])}"


def _estimate(found: Assessment, row: pd.Series) -> str:
    if np.isnan(row["estimate"]):
        return "reference" if row["term"] in found.study.categories else "left out"
    estimate, low, high = (significant(row[key], 3, keep_zeros=True) for key in ("estimate", "low", "high"))
    return f"{estimate} ({low} to {high})"


def _nomogram(found: Assessment, outcome: OutcomeReport, name: str, drawn: Nomogram) -> Figure:
    points = drawn.points[drawn.points["value"] != MISSING_VALUE]
    rulers = [_ruler(found, str(variable), rows) for variable, rows in points.groupby("variable", sort=False)]
    outputs = {title: drawn.totals[column] for column, title in outcome.nomogram_outputs.items()}
    caption = (
        f"Nomogram of {found.name(name)}. Read each variable's points on the top ruler, add them up, and read the "
        f"prediction below the total. It draws the final model, which is no better than its validation shows. The "
        f"exact points, also those of missing values, are in models/{name}/nomogram_points.csv and nomogram_totals.csv."
    )
    picture = nomogram(rulers, drawn.totals["total_points"], outputs)
    return Figure(f"nomogram_{name}", picture, caption, is_wide=True, topic="formula")


def _ruler(found: Assessment, variable: str, rows: pd.DataFrame) -> Ruler:
    title = "Radiomic score" if variable == SCORE else found.name(variable)
    values, positions = rows["value"].tolist(), (rows["points"] / 100).tolist()
    if isinstance(values[0], str):
        return level_ruler(title, [found.level(variable, level) for level in values], positions)
    return number_ruler(title, values, positions)
