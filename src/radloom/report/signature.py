"""The numbers of a signature: the features that were kept, the held-out scores, and the combined model's ratios."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from radloom.report.assessment import Assessment
from radloom.report.model_result import ModelResult
from radloom.report.outcomes.base import OutcomeReport
from radloom.validation.nomogram import SCORE


def lassos(found: Assessment) -> list[str]:
    """The models that have a signature. The first is chosen by the parameters, never by its score."""
    names = [name for name, model in found.models.items() if "signature" in model.final]
    return sorted(names, key=lambda name: (name != found.primary, name in found.baselines))


def combined_lassos(found: Assessment) -> list[str]:
    """Those whose score is joined with clinical variables."""
    return [name for name in lassos(found) if "combination" in found.models[name].final["signature"]]


def signature_tables(found: Assessment, outcome: OutcomeReport) -> dict[str, pd.DataFrame]:
    """For tables/."""
    selecting = [name for name, model in found.models.items() if "kept" in model.final]
    tables = {
        "selection": {name: selection_table(found.models[name]) for name in selecting},
        "scores": {name: held_out_scores(found, name) for name in lassos(found)},
        "ratios": {name: ratio_table(found, outcome, name) for name in combined_lassos(found)},
    }
    return {key: pd.concat(parts, names=["model"]).reset_index(level=0) for key, parts in tables.items() if parts}


def selection_table(model: ModelResult) -> pd.DataFrame:
    """Each feature that was ever kept, the most often kept first."""
    counts, final = Counter(column for split in model.splits for column in split["kept"]), set(model.final["kept"])
    rows = [
        (model.columns[column], counts[column], counts[column] / len(model.splits), column in final)
        for column in sorted({*counts, *final})
    ]
    table = pd.DataFrame(rows, columns=["feature", "folds", "share", "in_final_model"])
    return table.sort_values(["folds", "in_final_model"], ascending=False, ignore_index=True)


def score_columns(found: Assessment) -> dict[str, str]:
    """Column -> its class: one score, or one for each of three classes or more."""
    classes = found.study.outcome.readout(None).score_classes
    return {f"score_{name}": name for name in classes} or {"score": ""}


def held_out_scores(found: Assessment, name: str) -> pd.DataFrame:
    """Each case's radiomic score by the folds that held it out, as a mean over the repeats, or by the final model."""
    model, columns = found.models[name], list(score_columns(found))
    parts = [("development", model.overall, model.splits), ("external", model.external, [model.final])]
    tables = []
    for label, performance, splits in parts:
        if performance is not None:
            cases = performance.predictions[["id", *found.study.outcome.columns]].reset_index(drop=True)
            scores = pd.DataFrame(np.vstack([split["signature"]["scores"] for split in splits]), columns=columns)
            means = scores.groupby(cases["id"]).mean()
            tables.append(cases.drop_duplicates("id").assign(set=label).join(means, on="id"))
    return pd.concat(tables, ignore_index=True)


def ratio_table(found: Assessment, outcome: OutcomeReport, name: str) -> pd.DataFrame:
    """The combined signature's odds ratios, hazard ratios or, for a number, differences.

    Each is for a rise of the `term` by `per`. A term without an estimate is a reference level, or was left out.
    """
    record: Mapping[str, Any] = found.models[name].final["signature"]["combination"]
    classes = list(score_columns(found).values())
    coefficients, margins = (np.array(record[key], float) for key in ("coefficients", "margins"))
    constant = np.flatnonzero(np.equal(record["score_sd"], 0))  # the final model has no feature for such a score
    margins[constant] = np.nan
    rows = [(SCORE, output, output, sd, 1.0) for output, sd in enumerate(record["score_sd"])]
    for output in range(1 if len(classes) > 1 else 0, len(classes)):  # the first of several is the reference
        for place, column in enumerate(record["clinical"], len(classes)):
            step = 1.0 if column in found.study.categories else _round_step(found.clinical[column])
            rows.append((column, place, output, step, step))
    terms, places, outputs, steps, factors = (np.array(each) for each in zip(*rows, strict=True))

    effects, margins = coefficients[places, outputs] * factors, margins[places, outputs] * factors
    ends = np.array([effects, effects - margins, effects + margins])
    ends[:, np.isnan(margins)] = np.nan
    estimate, low, high = np.exp(ends) if outcome.effects_are_ratios else ends
    table = pd.DataFrame({"term": terms, "per": steps, "estimate": estimate, "low": low, "high": high})
    if len(classes) > 1:
        table.insert(0, "class", np.array(classes)[outputs])
    if record["schoenfeld"]:
        table["schoenfeld_p"] = np.array(record["schoenfeld"], float)[places]
    return table


def _round_step(values: pd.Series) -> float:
    """The power of ten next to the standard deviation, such as 10 years of age. For whole numbers it is at least 1."""
    spread = values.std()
    step = 10.0 ** np.round(np.log10(spread)) if spread > 0 else 1.0
    return max(step, 1.0) if (values.dropna() % 1 == 0).all() else step
