"""The methods section of a paper, from the settings and versions that were used."""

from radloom.models.kinds import KINDS
from radloom.report.assessment import Assessment
from radloom.report.document import Paragraph, Section
from radloom.report.extraction_text import extraction_text
from radloom.report.formats import percent, sentence_case, words
from radloom.report.model_text import inputs_text, model_text, sources_text, usual_options
from radloom.report.outcomes.base import OutcomeReport
from radloom.report.sections.added_value import added_value_methods
from radloom.report.sections.signature import signature_methods
from radloom.report.sections.subgroups import subgroup_methods
from radloom.report.training_text import training_methods
from radloom.runtime.stamp import release
from radloom.validation.dataset import Description

_SCALINGS = {
    "robust": "centred on their median, scaled by their interquartile range and softly clipped at \u00b13",
    "zscore": "standardised to z-scores",
}
_IMPUTATIONS = {"mean": "the training mean", "zero": "0", "sentinel": "-9999"}


def methods(found: Assessment, outcome: OutcomeReport) -> list[Section]:
    paragraphs_by_title = {
        "Cohort and outcome": [
            outcome.outcome_methods(),
            [*_clinical(found), *_cases(found), *found.study.assumptions],
        ],
        "Features": [[*_features(found.study), *_blocks(found)], _preparation(found)],
        "Models": [
            _models(found, outcome),
            training_methods(found, outcome),
            signature_methods(found, outcome),
            outcome.prediction_methods(),
        ],
        "Validation": [_design(found, outcome)],
        "Statistical analysis": [
            outcome.metric_methods(),
            _comparisons(found),
            added_value_methods(found),
            [*subgroup_methods(found, outcome), *_importance(found, outcome)],
            [_software(found)],
        ],
    }
    return [
        Section(title, [Paragraph(*sentences) for sentences in paragraphs if sentences])
        for title, paragraphs in paragraphs_by_title.items()
    ]


def _features(study: Description) -> list[str]:
    if not study.extraction:
        return [f"A table of {study.features:,} features was analysed with radloom {release('radloom')}."]
    return extraction_text(study.extraction, study.typed_columns[: study.features])


def _clinical(found: Assessment) -> list[str]:
    if not found.study.clinical:
        return []
    coded = "; categorical variables were coded as indicator variables" if found.study.categories else ""
    subject = "variables were" if len(found.study.clinical) > 1 else "variable was"
    return [f"The clinical {subject} {words(map(found.name, found.study.clinical))}{coded}."]


def _cases(found: Assessment) -> list[str]:
    left_out, data = found.study.left_out, found.study.data
    sentences = []
    if left_out:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in left_out.items())
        listed = len(found.cases) + sum(left_out.values())
        sentences.append(f"Of {listed:,} listed cases, {len(found.cases):,} were analysed (excluded, {reasons}).")
    if found.external:
        values = f" as {words(data.external, 'or')}" if data.external else ""
        sentences.append(f"The external test set was the {found.row}s marked{values} in the column {data.split}.")
    return sentences


def _blocks(found: Assessment) -> list[str]:
    sentences, data = [], found.study.data
    if data.blocks:
        patterns = words(f"{name} ({pattern})" for name, pattern in data.blocks.items())
        sentences.append(f"The features were grouped by their names into the blocks {patterns}.")
    if data.volume and "volume" in found.baselines.values():
        sentences.append(f"Volume was the feature {found.name(data.volume)}.")
    return sentences


def _design(found: Assessment, outcome: OutcomeReport) -> list[str]:
    cv = found.study.cv
    if found.by_site:
        design = f"leave-one-centre-out cross-validation over {found.internal.cases['fold'].nunique()} centres"
    else:
        repeated = f", repeated {cv.repeats} times" if cv.repeats > 1 else ""
        grouped = "all cases of a patient in one fold and " if found.has_several else ""
        design = (
            f"{cv.folds}-fold cross-validation, stratified by {outcome.strata}{repeated} (random seed {cv.seed}), "
            f"with {grouped}the same folds for all models"
        )
    sentences = [
        f"Models were validated by {design}.",
        "In each fold, all preprocessing, feature selection, hyperparameter tuning and model fitting used only the "
        f"training {found.unit}.",
    ]
    if found.external:
        sentences.append(
            f"Each model was then fitted on all development {found.row}s and applied once to the external test set of "
            f"{found.size(found.external.cases)}."
        )
    return sentences


def _preparation(found: Assessment) -> list[str]:
    def subject(key: str) -> str:
        users = [found.name(name) for name, model in found.models.items() if found.uses(model, key)]
        return "Features" if len(users) == len(found.models) else f"For {words(users)}, features"

    sentences = []
    if found.any_model("min_icc"):
        between = "between two readings" if found.study.data.second_reader else "across perturbed segmentations"
        limits = {str(limit) for model in found.models.values() if (limit := found.uses(model, "min_icc"))}
        sentences.append(
            f"{subject('min_icc')} were retained if their intraclass correlation coefficient, ICC(2,1), {between} was "
            f"at least {' or '.join(sorted(limits))}."
        )
    if found.any_model("combat"):
        sentences.append(
            f"{subject('combat')} were harmonised between centres by parametric ComBat without covariates (Johnson et "
            "al. 2007), after robust scaling and soft clipping. Features with many tied values, and centres absent "
            "from the training data, were left unadjusted."
        )
    options = usual_options(found)
    is_signature = all("signature" in model.final for model in found.models.values())
    if not is_signature:
        lead = "Unless stated otherwise for a model, inputs" if len(found.models) > 1 else "Inputs"
        sentences.append(f"{lead} were {_SCALINGS[options['scaling']]}.")
    if found.study.missing_share:
        indicators = ", and the proportion of missing values in each block of features was added as an input"
        sentences.append(
            f"Missing values ({percent(found.study.missing_share)}) were imputed with "
            f"{_IMPUTATIONS[options['imputation']]}{'' if is_signature else indicators}."
        )
    return sentences


def _models(found: Assessment, outcome: OutcomeReport) -> list[str]:
    sentences = []
    if len(found.models) > 1:
        why = f"had the highest cross-validated {found.label}" if found.picked else "was specified as the primary model"
        sentences.append(f"Of {len(found.models)} models, {found.name(found.best)} {why}.")
    first_with_text: dict[str, str] = {}
    for name in dict.fromkeys([found.best, *found.models]):
        options, shown = found.models[name].options, found.name(name)
        text, inputs = model_text(options, outcome), inputs_text(options)
        first = first_with_text.setdefault(text, shown)
        used = f"used {inputs}, and " if inputs else ""
        sentences.append(f"The model {shown} {used}was {text if first == shown else f'of the same kind as {first}'}.")
        if found.models[name].stage_options[0]["kind"] == "auto":
            sentences.append(sources_text(found, name))
    return sentences


def _comparisons(found: Assessment) -> list[str]:
    label, unit, best = found.label, found.unit, found.name(found.best)
    sentences = [
        f"{sentence_case(found.internal.phrase)}, the variance was inflated by a factor of up to two, because the test "
        f"{unit} of one fold are training {unit} of the others."
    ]
    if found.picked:
        sentences.append(
            f"The cross-validated {label} of {best} was corrected for the optimism of model selection by bootstrap "
            f"bias correction (Tsamardinos et al. 2018), with 4,000 resamples of {unit}. The correction used a linear "
            f"approximation of the {label}, and allowed for the overlap between the training sets of the folds."
        )
    if len(found.models) > 1:
        exception = " except on the external test set" if found.external else ""
        sentences.append(
            f"The {label} of {best} was compared with that of each other model by a paired t-test, whose variance was "
            f"estimated in the same way, and inflated{exception}."
        )
    if len(found.models) > 2:
        all_pairs = "; under cross-validation, the adjustment covered all pairs of models" if found.picked else ""
        sentences.append(
            "The p-values and confidence intervals of the differences were adjusted for multiple comparisons by the "
            f"single-step max-t method{all_pairs}."
        )
    return sentences


def _importance(found: Assessment, outcome: OutcomeReport) -> list[str]:
    if found.models[found.best_radiomic].importance.empty:
        return []
    return [
        f"Permutation importance was measured as the increase in the {outcome.loss} when a feature was permuted among "
        f"the held-out {found.row}s, together with the features that correlated with it at 0.8 or more."
    ]


def _software(found: Assessment) -> str:
    study, stages = found.study, [stage for model in found.models.values() for stage in model.stage_options]
    has_networks = any(KINDS[stage["kind"]].is_network or "autoencoder" in stage for stage in stages)
    is_used = {
        "torch": has_networks or (study.extraction and "deep" in study.extraction["extract"]["sets"]),
        "statsmodels": study.outcome.kind == "classes",
        "SimpleITK": study.extraction,
    }
    libraries = ["NumPy", "SciPy", "scikit-learn", *(name for name in is_used if is_used[name])]
    return f"The analysis used {words(f'{name} {release(name)}' for name in libraries)}."
