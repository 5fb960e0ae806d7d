"""A model in the words of a methods section. An option that no phrase covers is listed by name, so none is omitted."""

from collections.abc import Mapping
from math import prod
from string import Formatter
from typing import Any

from radloom.models.kinds import KINDS
from radloom.report.assessment import Assessment
from radloom.report.formats import words
from radloom.report.outcomes.base import OutcomeReport

INPUTS = {
    "volume": "volume alone",
    "clinical": "the clinical variables alone",
    "radiomics": "the radiomic features alone",
}
_SELECTION_CRITERIA = {
    "alpha": "univariable p < {}",
    "correlation": "absolute pairwise correlation of at most {}",
    "top": "at most the {} with the highest {association}",
}
_WITH_AN_ENSEMBLE = {"handcrafted": "handcrafted", "deep": "deep", "joined": "joined table's"}
_WITH_A_LINEAR_MODEL = {"clinical": "the clinical variables", "volume": "the ROI's volume"}
_WITH_A_PHRASE = {
    "kind",
    "columns",
    "inputs",
    "select",
    "reduce",
    "latent_size",
    "error_threshold",
    "autoencoder",
    "tune",
}
_OF_OTHER_SENTENCES = {"combat", "min_icc", "base", "second_base"}
_ONLY_FOR_FIGURES = {"importance", "latent_curve"}
_MOST_LISTED = 12


def usual_options(found: Assessment) -> Mapping[str, Any]:
    """Of the model whose preparation the methods state first. A signature has one of its own, so it comes last."""
    model = min(found.ranked.values(), key=lambda each: "signature" in each.final)
    return model.stage_options[0]


def model_text(options: Mapping[str, Any], outcome: OutcomeReport) -> str:
    """A noun phrase, such as `a random forest of 200 trees (min leaf: 3)`. Its inputs are left to `inputs_text`."""
    leading = usual_options(outcome.found)
    stated = {key for key in ("scaling", "imputation") if options.get(key) == leading[key]}  # by the methods already
    if options["kind"] == "lasso" and "reduce" not in options:  # it standardises its features itself
        stated.add("scaling")
    options = {key: value for key, value in options.items() if key not in stated}
    if options["kind"] == "two_stage":
        first, second = (model_text(options[stage], outcome) for stage in ("base", "second_base"))
        text = f"a two-stage classifier{_settings(options)} after Biggs et al. (2023), which "
        if outcome.found.positive:
            text += f"for two classes has only its first stage, {first}"
        else:
            second = "a second such model" if second == first else second
            text += f"first separated one class from the rest by {first}, and then classified the rest by {second}"
    else:
        template = KINDS[options["kind"]].description
        worded = {name for _, name, *_ in Formatter().parse(template)}
        text = template.format(regression=outcome.regression, **options)
        text += _settings({key: value for key, value in options.items() if key not in worded})
        text = text.replace(") (", "; ")
    phrases = [
        text,
        _selection(options, outcome),
        _reduction(options),
        _tuning(options["tune"]) if "tune" in options else "",
    ]
    return ", ".join(filter(None, phrases))


def inputs_text(options: Mapping[str, Any]) -> str:
    """What a model sees. It is empty for one that sees all columns."""
    columns = f"only the columns {words(options['columns'])}" if options.get("columns") else ""
    return ", and of those ".join(filter(None, [INPUTS.get(options.get("inputs", "all")), columns]))


def sources_text(found: Assessment, name: str) -> str:
    """How an `auto` joins its sources of inputs. It is empty for one with a single source."""
    sources = found.models[name].final["sources"]
    if len(sources) < 2:
        return ""
    ensembles = [text for source, text in _WITH_AN_ENSEMBLE.items() if source in sources]
    linear = [text for source, text in _WITH_A_LINEAR_MODEL.items() if source in sources]
    each = "each of " if len(ensembles) > 1 else ""
    parts = [f"one such ensemble for {each}the {words(ensembles)} features"] if ensembles else []
    parts += [f"a ridge regression on {text}" for text in linear]
    return f"It joined {words(parts)}, with weights from the same inner folds."


def _settings(options: Mapping[str, Any]) -> str:
    """In parentheses, after a space."""
    elsewhere = _WITH_A_PHRASE | _OF_OTHER_SENTENCES | _ONLY_FOR_FIGURES
    listed = [
        f"{_name(key)}: {_value(value)}"
        for key, value in options.items()
        if key not in elsewhere and value not in (None, "tuned")
    ]
    return f" ({'; '.join(listed)})" if listed else ""


def _selection(options: Mapping[str, Any], outcome: OutcomeReport) -> str:
    if not options.get("select"):
        return ""
    criteria = [
        _SELECTION_CRITERIA.get(key, f"{_name(key)}: {{}}").format(value, association=outcome.association)
        for key, value in options["select"].items()
    ]
    among = "the clinical variables" if options.get("inputs") == "clinical" else "the radiomic features"
    return f"after feature selection among {among} ({', '.join(criteria)})"


def _reduction(options: Mapping[str, Any]) -> str:
    if options.get("reduce", "none") == "none":
        return ""
    made = "principal components" if options["reduce"] == "pca" else "autoencoder representation"
    size = options["latent_size"]
    if size == "threshold":
        size = f"the smallest that lost less than {options['error_threshold']:g} of the variance"
    text = f"on the {made} of each block of features (latent size: {size})"
    training = _settings(options.get("autoencoder", {}))
    return f"{text}, with an autoencoder for each block{training}" if training else text


def _tuning(tune: Mapping[str, Any]) -> str:
    space = "; ".join(f"{_name(key)}: {_value(values)}" for key, values in tune["space"].items())
    search = f"{tune['trials']} trials of the tree-structured Parzen estimator, in batches of {tune['batch']}"
    if tune["sampler"] == "grid" or prod(map(len, tune["space"].values())) <= tune["trials"]:
        search = "a grid search"
    return f"tuned by nested cross-validation on {tune['inner_folds']} inner folds, with {search} ({space})"


def _name(key: str) -> str:
    return key.replace("_", " ")


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_value(each)}" for key, each in value.items())
    if isinstance(value, list):
        if len(value) > _MOST_LISTED:
            return f"{len(value)} values from {_value(value[0])} to {_value(value[-1])}"
        return words(map(_value, value), "or") if value else "none"
    return f"{value:g}" if isinstance(value, float) else str(value)
