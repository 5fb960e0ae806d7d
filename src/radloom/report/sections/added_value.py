"""Does imaging add anything? Clinical, radiomic and combined models, compared in pairs."""

import pandas as pd

from radloom.report import formats
from radloom.report.assessment import Assessment
from radloom.report.document import Block, Paragraph, Section, Strong, Table
from radloom.report.evaluation import Evaluation, verdict
from radloom.report.formats import number, words

_TITLE = "Does imaging add anything?"
_CONTRASTS = (("combined", "clinical"), ("combined", "radiomic"), ("radiomic", "clinical"))
_INPUTS = {
    "clinical": "the clinical variables alone",
    "radiomic": "the radiomic features alone",
    "combined": "both clinical variables and radiomic features",
}
_VERDICTS = {
    "higher": "Imaging adds to the clinical variables.",
    "lower": "Adding imaging to the clinical variables makes the predictions worse.",
    "unclear": "This study does not show that imaging adds to the clinical variables.",
    "untested": "The study is too small to tell whether imaging adds to the clinical variables.",
}
_DOUBT = "The gain may come from a confounder or a leak and not from the disease: see the warnings."


def added_value_sections(found: Assessment) -> list[Section]:
    """None without clinical variables."""
    if not found.study.clinical:
        return []
    if not found.sources:
        needed = "That needs a model with inputs: clinical and one with inputs: all, and this report lacks one of them."
        return [Section(_TITLE, [Paragraph("It was not tested.", needed)])]
    blocks: list[Block] = [Paragraph(*added_value_verdict(found), style="answer"), Paragraph(*_models(found))]
    blocks += [_table(found, evaluation) for evaluation in found.evaluations]
    return [Section(_TITLE, blocks, csv={"added_value": _csv(found)})]


def added_value_verdict(found: Assessment) -> list[str]:
    """The combined model against the clinical one, on the headline's cases."""
    if not found.sources:
        return []
    evaluation, combined, clinical = found.evaluations[-1], found.sources["combined"], found.sources["clinical"]
    gap = evaluation.contrast(combined, clinical)
    with_both, without = (number(evaluation.metrics[name][found.metric]) for name in (combined, clinical))
    result = (
        f"{formats.sentence_case(evaluation.phrase)}, the {found.label} is {without} with the clinical variables alone "
        f"and {with_both} with the radiomic features added ({found.name(combined)})"
    )
    if verdict(gap) == "untested":
        return [Strong(_VERDICTS["untested"]), f"{result}."]
    # A clinical model can be worse than guessing, and to beat it then shows nothing.
    is_at_chance = verdict(gap) == "higher" and not _is_informative(found, evaluation, combined)
    is_doubtful = found.study.confounded or found.study.outcome_among_features
    return [
        Strong(_VERDICTS["unclear" if is_at_chance else verdict(gap)]),
        f"{result}: a difference of {number(gap['difference'])} (95% confidence interval {number(gap['low'])} to "
        f"{number(gap['high'])}; {formats.p_equals(gap['p'])}).",
        f"A gain of up to {number(gap['high'])} is not ruled out." if verdict(gap) == "unclear" else "",
        "But the combined model itself cannot be told from one without information." if is_at_chance else "",
        Strong(_DOUBT) if verdict(gap) == "higher" and is_doubtful else "",
    ]


def _is_informative(found: Assessment, evaluation: Evaluation, model: str) -> bool:
    low = evaluation.metrics[model][f"{found.metric}_low"]
    return low is not None and low > found.study.outcome.metric.chance


def _csv(found: Assessment) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "set": evaluation.set_name,
            "contrast": f"{first} minus {second}",
            "model": found.sources[first],
            "reference": found.sources[second],
            "metric": found.metric,
            **evaluation.contrast(found.sources[first], found.sources[second]),
        }
        for evaluation in found.evaluations
        for first, second in _contrasts(found)
    )


def added_value_methods(found: Assessment) -> list[str]:
    if not found.sources:
        return []
    sentences = [
        *_models(found),
        f"The added value of imaging was tested by one paired comparison of the {found.label}, that of the combined "
        "with the clinical model.",
    ]
    if "radiomic" in found.sources:
        sentences.append("The comparisons with the radiomic model were secondary.")
    return [*sentences, "These models were chosen by their inputs, not by their scores, so no adjustment was made."]


def _contrasts(found: Assessment) -> list[tuple[str, str]]:
    return [pair for pair in _CONTRASTS if found.sources.keys() >= set(pair)]


def _models(found: Assessment) -> list[str]:
    names = {role: found.name(found.sources[role]) for role in _INPUTS if role in found.sources}
    roles = [
        f"the {role} model{'' if name == role else f' ({name})'} used {_INPUTS[role]}" for role, name in names.items()
    ]
    return [f"{formats.sentence_case(words(roles))}."]


def _table(found: Assessment, evaluation: Evaluation) -> Table:
    rows = []
    for first, second in _contrasts(found):
        names = found.sources[first], found.sources[second]
        gap = evaluation.contrast(*names)
        own, other = (formats.metric(evaluation.metrics[name], found.metric) for name in names)
        difference = formats.with_interval(gap["difference"], gap["low"], gap["high"])
        rows.append([f"{first.capitalize()} against {second}", own, other, difference, formats.p_value(gap["p"])])
    titles = ["Comparison", f"{found.label} of the first", f"{found.label} of the second", "Difference", "p-value"]
    note = (
        f"{formats.INTERVALS_NOTE} The tests are paired, and not adjusted for multiple comparisons: "
        "the first row alone decides whether imaging adds to the clinical variables."
    )
    caption = f"{formats.sentence_case(words(role for role in _INPUTS if role in found.sources))} models compared"
    return Table(f"{caption} {evaluation.phrase}.", pd.DataFrame(rows, columns=titles), note, topic="added value")
