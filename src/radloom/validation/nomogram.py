"""The combined signature as a nomogram: each variable gives points, and their total gives the prediction."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from radloom.inference.bundle import Bundle
from radloom.inference.linear import average_case

SCORE, MISSING_VALUE = "(radiomic score)", "(missing)"
_LONGEST = 100  # the points of the variable that matters most


class Nomogram(NamedTuple):
    """Between two rows of a number, and beyond them, points are linear in it."""

    points: pd.DataFrame  # variable, value, points: the levels of a category, or the ends of a number's training range
    totals: pd.DataFrame  # total_points, linear_predictor and the bundle's outputs


def nomogram_of(bundle: Bundle, formula: pd.DataFrame, record: Mapping[str, Any]) -> Nomogram | None:
    """None without clinical variables, or with three classes or more.

    Args:
        bundle: The lasso.
        formula: As `formula_of` gives it.
        record: What the final split recorded of the signature.
    """
    if "combination" not in record or 1 in formula or len(formula) == 1:
        return None
    offset, coefficients = in_terms_of_score(formula, record)
    rows = [(SCORE, end, coefficients[SCORE] * end) for end in record["score_range"] if SCORE in coefficients]
    for variable in bundle.clinical:
        rows += [(variable, value, term) for value, term in _terms(bundle, formula, variable)]

    points = pd.DataFrame(rows, columns=["variable", "value", "points"], dtype=object).astype({"points": float})
    ends = points.groupby("variable")["points"].agg(["min", "max"])
    unit = (ends["max"] - ends["min"]).max() / _LONGEST
    points["points"] = (points["points"] - points["variable"].map(ends["min"]).astype(float)) / unit
    totals = np.arange(np.ceil((ends["max"] - ends["min"]).sum() / unit) + 1)
    predictors = offset + ends["min"].sum() + totals * unit
    table = pd.DataFrame({"total_points": totals, "linear_predictor": predictors})
    return Nomogram(points, table.join(_outputs(bundle, formula, predictors)))


def in_terms_of_score(formula: pd.DataFrame, record: Mapping[str, Any]) -> tuple[float, dict[str, float]]:
    """The intercept and the coefficients of a combined formula, with its features gathered into the radiomic score."""
    intercept, coefficients, of_score = formula[0].iloc[0], formula[0].iloc[1:], record["coefficients"]
    features = coefficients.index.intersection(of_score)
    clinical = coefficients.drop(features).to_dict()
    if features.empty:
        return intercept, clinical
    slope = coefficients[features[0]] / of_score[features[0]][0]
    return intercept - slope * record["intercepts"][0], {SCORE: slope} | clinical


def _terms(bundle: Bundle, formula: pd.DataFrame, variable: str) -> list[tuple[Any, float]]:
    """Values of a clinical variable, with what each adds to the formula. There are none if it adds nothing."""
    levels = {column: level for column, (of, level) in bundle.categories.items() if of == variable}
    own = formula.loc[formula.index.intersection(list(levels) or [variable])]
    if own.empty:
        return []
    terms = [(level, own[0].get(column, 0.0)) for column, level in levels.items()]
    if not levels:
        number, seen = bundle.features.index(variable), bundle.training_range
        terms = [(end, end * own[0][variable]) for end in (seen.low[number], seen.high[number])]
    return [*terms, (MISSING_VALUE, own[0] @ own["imputed"])]


def _outputs(bundle: Bundle, formula: pd.DataFrame, predictors: np.ndarray) -> pd.DataFrame:
    """The bundle's own predictions, for cases that are made to have these values of the formula."""
    average = pd.Series(average_case(bundle.model, len(bundle.features)), bundle.features)
    coefficients = formula[0].iloc[1:]
    at_average = formula[0].iloc[0] + coefficients @ average[coefficients.index]
    cases = np.tile(average, (len(predictors), 1))
    cases[:, bundle.features.index(coefficients.index[0])] += (predictors - at_average) / coefficients.iloc[0]
    return pd.DataFrame(bundle.model.transform(cases), columns=bundle.readout.outputs)
