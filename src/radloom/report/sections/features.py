"""Which features a model uses, and how stable the features are."""

from radloom.report.assessment import Assessment
from radloom.report.document import Block, Figure, Paragraph, Section
from radloom.report.figures import results as draw
from radloom.report.outcomes.base import OutcomeReport

_FEATURES_SHOWN = 15
_USUAL_ICC = 0.75


def importance_sections(found: Assessment, outcome: OutcomeReport) -> list[Section]:
    """None if the importance was not measured."""
    table, model = found.models[found.best_radiomic].importance, found.name(found.best_radiomic)
    table = table.assign(name=table["name"].map(found.name))
    meaning = (
        f"in {model}: the increase in the {outcome.loss} when their values are permuted among the held-out "
        f"{found.row}s. Error bars show the standard error over the folds."
    )
    blocks: list[Block] = []
    if len(features := table[table["kind"] == "feature"][:_FEATURES_SHOWN]):
        caption = (
            f"Permutation importance of the leading features {meaning} A feature is permuted together with those that "
            "correlate with it, whose number is given in parentheses."
        )
        picture = draw.importance(features, outcome.loss)
        blocks.append(Figure("importance", picture, caption, is_wide=True, topic="importance"))
    if len(groups := table[table["kind"] != "feature"]):
        caption = f"Permutation importance of whole groups of features {meaning}"
        picture = draw.importance(groups, outcome.loss)
        blocks.append(Figure("importance-groups", picture, caption, is_wide=True, topic="importance"))
    note = Paragraph(f"Importance shows what the model uses, not what causes the {outcome.noun}.", style="note")
    return [Section("Feature importance", [note, *blocks])] if blocks else []


def stability_sections(found: Assessment) -> list[Section]:
    """None if the features were measured only once."""
    if found.iccs is None:
        return []
    used = found.uses(found.winner, "min_icc")
    least = used or _USUAL_ICC
    text = Paragraph(
        f"On the development set, {(found.iccs >= least).sum():,} of {found.study.features:,} features have an "
        f"intraclass correlation coefficient (ICC) of {least} or more.",
        "For feature selection, the ICC was computed again on the training set of each fold."
        if found.any_model("min_icc")
        else "No model selects features by their ICC.",
    )
    caption = "The features' intraclass correlation coefficients (ICC) between segmentations, on the development set."
    if used:
        caption += " The line marks the lowest ICC that was kept."
    figure = Figure("stability", draw.stability(found.iccs, used), caption, topic="stability")
    return [Section("Feature stability", [text, figure])]
