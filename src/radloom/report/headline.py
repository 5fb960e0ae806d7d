"""The report's first sentence, and the warnings that stand before it."""

from dataclasses import dataclass
from typing import Any, Literal

from radloom.outcomes.base import value_and_interval
from radloom.report.assessment import Assessment, Result
from radloom.report.formats import number
from radloom.report.outcomes.base import OutcomeReport
from radloom.validation.selection_bias import corrected_best

Basis = Literal["external", "primary", "single", "corrected"]


@dataclass(frozen=True)
class Headline:
    """The one result to quote.

    Attributes:
        model: The model that the report leads with.
        metric: The key of the leading metric in metrics.json.
        value: The model's value of it.
        low: The lower end of the 95% confidence interval, or None where there are too few patients for one.
        high: The upper end, or None.
        positive: The positive one of two classes.
        basis: Where the value comes from: the external set, or the validation of the primary model, of a single
            model, or of the best of several, corrected for that choice.
        patients: How many patients the value was measured in.
        sentence: The result in words.
        warnings: Sentences that bear on the result.
    """

    model: str
    metric: str
    value: float
    low: float | None
    high: float | None
    positive: str | None
    basis: Basis
    patients: int
    sentence: str
    warnings: list[str]


def headline(found: Assessment, outcome: OutcomeReport) -> Headline:
    """The external result where there is one, and else that of the cross-validation."""
    basis, result = _basis(found), found.validated
    if found.external:
        metrics = found.external.metrics[found.best]
        result = Result(*value_and_interval(metrics, found.metric))
    patients = found.evaluations[-1].cases["patient"].nunique()
    return Headline(
        model=found.best,
        metric=found.metric,
        value=result.value,
        low=result.low,
        high=result.high,
        positive=found.positive,
        basis=basis,
        patients=patients,
        sentence=f"{_statement(found, outcome, basis, result, patients)} {_verdict(found, outcome, result)}",
        warnings=[*found.study.warnings, *_warnings(found, outcome, result)],
    )


def model_results(found: Assessment, outcome: OutcomeReport, lead: Headline) -> dict[str, dict[str, Any]]:
    """Each model's result on the headline's cases. The leading model's is the headline.

    Any other model would be chosen after its result was seen. So it is credited with no more than the best of all
    scores once that is corrected for the choice.
    """
    results = {lead.model: {key: getattr(lead, key) for key in (*Result._fields, "basis", "sentence")}}
    evaluation = found.evaluations[-1]
    estimates = {name: each.estimate(found.metric) for name, each in evaluation.performances.items()}
    if len(estimates) == 1:
        return results
    most = lead.value if lead.basis == "corrected" else corrected_best(list(estimates.values()))
    for name, estimate in list(estimates.items())[1:]:
        value = min(evaluation.metrics[name][found.metric], most)
        result = Result.around(value, estimate)
        subject = f"Corrected for the choice among {len(estimates)} models, " if value == most else ""
        sentence = (
            f"{subject}{found.name(name)} has {_score(outcome, result)} {evaluation.phrase}, "
            f"in {lead.patients:,} {found.unit}. {_verdict(found, outcome, result)}"
        )
        basis = "external" if evaluation.is_external else "corrected"
        results[name] = result._asdict() | {"basis": basis, "sentence": sentence}
    return results


def _basis(found: Assessment) -> Basis:
    if found.winner.external:
        return "external"
    if found.has_primary:
        return "primary"
    return "single" if len(found.models) == 1 else "corrected"


def _score(outcome: OutcomeReport, result: Result) -> str:
    value, low, high = (number(each).replace("\u2212", "-") for each in result)  # a terminal may lack the minus sign
    score = f"{outcome.a_metric} of {value}"
    return score if result.low is None else f"{score} (95% confidence interval {low} to {high})"


def _statement(found: Assessment, outcome: OutcomeReport, basis: Basis, result: Result, patients: int) -> str:
    score = _score(outcome, result)
    cohort, best = f"{patients:,} {found.unit}", found.name(found.best)
    model = f"{best}, the model chosen beforehand," if found.has_primary else best
    if basis == "external":
        return f"On the external set of {cohort}, {model} has {score}."
    design = "on centres that it was not trained on" if found.by_site else "under cross-validation"
    if basis == "corrected":
        model = f"Of {len(found.models)} models, {best} scored highest. Corrected for that choice, it"
    return f"{model} has {score} {design}, in {cohort}."


def _verdict(found: Assessment, outcome: OutcomeReport, result: Result) -> str:
    if result.low is None or result.high is None:
        return f"Whether that is better than {outcome.guessing} cannot be judged."
    chance = found.study.outcome.metric.chance
    guessing = f"{outcome.guessing}, {outcome.guessing_scores} {chance:g}"
    if result.low > chance:
        return f"That is better than {guessing}."
    if result.high < chance:
        return f"That is worse than {guessing}."
    return f"That cannot be told from {guessing}."


def _warnings(found: Assessment, outcome: OutcomeReport, result: Result) -> list[str]:
    warnings = []
    if result.low is None:
        subject = "The external set" if found.external else "The cohort"
        reason = outcome.why_no_interval(found.evaluations[-1].cases)
        warnings.append(f"{subject} is too small for a reliable estimate. {reason}")
    if found.primary and not found.has_primary:
        warnings.append(
            f"The model that was chosen beforehand, {found.primary} (report.primary), is not in this report, "
            "so this is not the primary result."
        )
    return warnings
