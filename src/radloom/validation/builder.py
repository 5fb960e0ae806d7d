"""From a model's parameters to its estimator."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from radloom.errors import InputError
from radloom.inference.preparation import Blocks
from radloom.models.autoencoder import BlockAutoencoder
from radloom.models.base import Predictor
from radloom.models.baseline_hazard import RiskRegressor
from radloom.models.calibration import Calibrated
from radloom.models.chain import Chain, ChainClassifier, ChainRegressor
from radloom.models.kinds import KINDS
from radloom.models.lasso import Lasso
from radloom.models.regressor import Regressor
from radloom.models.selection import Selection
from radloom.models.tuning import Tuning
from radloom.params.models import Autoencoder, Logistic, Model, Search, Tune
from radloom.params.study import Prepare
from radloom.validation.classifiers import class_weight_option, deciding_classifier
from radloom.validation.dataset import Description
from radloom.validation.model_columns import model_columns
from radloom.validation.split_data import check_prepare

_LATENT_GRID = (1, 2, 3, 5, 8, 10, 15, 20, 30, 50)  # where the latent size is all that is tuned


def autoencoder_for(options: dict[str, Any], sizes: Sequence[int]) -> BlockAutoencoder:
    """An autoencoder that can give a code of each of the latent `sizes`."""
    options = dict(options)
    separate = options.pop("separate", False)
    separate_sizes = sorted(set(sizes)) if separate else None
    return BlockAutoencoder(latent_size=max(sizes), separate_sizes=separate_sizes, **options)


def uses_search(model: Model, search: Search, prepare: Prepare) -> bool:
    """Whether the autoencoders that `search` fits are the ones that this model would fit itself."""
    first = model.stages[0]
    has_fewer_columns = model.columns or model.inputs != "all" or first.select
    is_prepared_otherwise = prepare.model_copy(update=_preparation(first)).model_dump() != prepare.model_dump()
    has_own_options = first.autoencoder or is_prepared_otherwise or _adjustment(model)
    if first.reduce != "autoencoder" or has_fewer_columns or has_own_options:
        return False
    return max(_sizes(first, search)) <= search.max_latent_size


def uses_networks(model: Model) -> bool:
    return any(KINDS[stage.kind].is_network or stage.reduce == "autoencoder" for stage in model.stages)


class EstimatorBuilder:
    """Builds the estimator of one entry of `models`, for one dataset.

    It raises an `InputError` at once if the model's options do not fit the dataset.

    Args:
        name: The model's key in `models`.
        model: Its parameters.
        search: The parameters of `search`, which give its autoencoder's defaults.
        description: The dataset's columns and outcome.
    """

    def __init__(self, name: str, model: Model, search: Search, description: Description):
        self.name, self.model, self.search, self.description = name, model, search, description
        self.columns = model_columns(name, model, description)
        self.prepare = description.prepare.model_copy(update=_preparation(model.stages[0]) | _adjustment(model))
        check_prepare(self.prepare, description, f"models.{name}")
        rows = sum(size.cases for size in description.strata.values())
        for stage in model.stages:
            most = KINDS[stage.kind].most_rows
            if most is not None and rows > most:
                raise InputError(f"models.{name}: {stage.kind} takes up to {most:,} cases. Use another kind.")
        self.estimator(0, None)  # building one checks the remaining options

    def estimator(self, seed: int, blocks: Blocks | None) -> Predictor:
        """A new, unfitted estimator."""
        outcome = self.description.outcome
        chains = [self._chain(stage, seed, blocks) for stage in self.model.stages]
        if outcome.kind == "classes":
            return deciding_classifier(self.name, self.model, chains, outcome, seed)
        chain = cast(Regressor, chains[0])
        return RiskRegressor(chain, outcome.horizons) if outcome.kind == "survival" else chain

    def settings(self) -> dict[str, Any]:
        """Every option as it is used, defaults included."""
        stages = [self._settings(stage) for stage in self.model.stages]
        own = self.prepare.model_dump()
        shared = self.description.prepare.model_dump()
        adjusted = {key: own[key] for key in _adjustment(self.model) if own[key] != shared[key]}
        if len(stages) == 1:
            return stages[0] | adjusted
        written = self.model.model_dump(mode="json", exclude_defaults=True)
        return written | adjusted | {"base": stages[0], "second_base": stages[1]}

    def _clinical_columns(self) -> tuple[int, ...]:
        """The clinical variables, counted from the end. Selection keeps them, unless they are the only inputs."""
        count = np.count_nonzero(~self.description.is_feature[self.columns])
        return tuple(range(-count, 0)) if count < len(self.columns) else ()

    def _settings(self, model: Model) -> dict[str, Any]:
        chain = self._chain(model, 0, None)
        used = chain._template().get_params() | {"scaling": chain.scaling, "imputation": chain.imputation}
        if chain.reducer:
            used |= {"reduce": model.reduce, "latent_size": chain.latent_size, "weigh_features": False}
        if chain.latent_size == "threshold":
            used["error_threshold"] = chain.error_threshold
        if model.reduce == "autoencoder":
            reducer = vars(chain.reducer)
            used["autoencoder"] = {key: value for key, value in reducer.items() if key in Autoencoder.model_fields}
            used["autoencoder"]["separate"] = bool(reducer["separate_sizes"])
        if chain.tuning:
            used |= dict.fromkeys(chain.tuning.space, "tuned")
            space = {key: list(values) for key, values in chain.tuning.space.items()}
            used["tune"] = {key: getattr(chain.tuning, key) for key in Tune.model_fields} | {"space": space}
        written = model.model_dump(mode="json", exclude_defaults=True)
        return written | {key: value for key, value in used.items() if key in type(model).model_fields}

    def _chain(self, model: Model, seed: int, blocks: Blocks | None) -> Chain:
        space = _space(model, self.search)
        if model.tune and not space:
            raise InputError(f"models.{self.name}: nothing is left to tune. Remove tune, or give it a space.")
        tuning: dict[str, Any] = (model.tune.options() if model.tune else {}) | {"space": space}
        latent: dict[str, Any] = {"latent_size": self.search.max_latent_size}
        if model.latent_size not in (None, "auc"):  # "auc" is in the space instead
            latent["latent_size"] = model.latent_size
        if model.error_threshold is not None:
            latent["error_threshold"] = model.error_threshold
        prepare = self.description.prepare.model_copy(update=_preparation(model))
        chain = ChainClassifier if self.description.outcome.kind == "classes" else ChainRegressor
        predictor = self._predictor(model, seed)
        selection = Selection(**model.select.options(), keep=self._clinical_columns()) if model.select else None
        if isinstance(predictor, Lasso) and model.reduce == "none":  # it repeats the selection in its own inner folds
            predictor, selection = predictor.set_params(selection=selection), None
        return chain(
            predictor,
            blocks=blocks,
            selection=selection,
            reducer=self._reducer(model, seed),
            curve_sizes=model.latent_curve,
            tuning=Tuning(**tuning) if space else None,
            random_state=seed,
            scaling=prepare.scaling,
            imputation=prepare.imputation,
            **latent,
        )

    def _predictor(self, model: Model, seed: int) -> Predictor:
        """The chain's last step."""
        outcome, kind, options = self.description.outcome, KINDS[model.kind], model.predictor_options()
        options.pop("recipe", None)
        options = _recipe(model) | options
        predictor: Predictor
        if outcome.kind == "classes":
            predictor = kind.classifier(**options | class_weight_option(self.name, model, outcome))
        else:
            assert kind.regressor is not None  # the parameters were checked
            predictor = kind.regressor(**options)
        if isinstance(predictor, Calibrated):
            if model.calibrate is not None:
                predictor.calibrate = model.calibrate
            elif isinstance(model, Logistic) and self.model.inputs in ("volume", "clinical"):
                predictor.calibrate = False  # a baseline has so few columns that its own fit is calibrated
        return predictor.set_params(random_state=seed) if hasattr(predictor, "random_state") else predictor

    def _reducer(self, model: Model, seed: int) -> BlockAutoencoder | None:
        if model.reduce == "none":
            return None
        options = self.search.options(Autoencoder) | (model.autoencoder.options() if model.autoencoder else {})
        if model.reduce == "pca":  # an autoencoder that starts from the principal components, and is not trained
            options = {"start": "pca", "epochs": 0, "validation_fraction": 0}
        sizes = _sizes(model, self.search)
        if not options.get("separate"):
            sizes.append(self.search.max_latent_size)
        return autoencoder_for(options | {"random_state": seed}, sizes)


def _recipe(model: Model) -> dict[str, Any]:
    """The options of the model's `recipe`, which those that it sets itself override."""
    return (KINDS[model.kind].paper_recipe or {}) if model.follows_paper else {}


def _preparation(model: Model) -> dict[str, str]:
    """The model's own `scaling` and `imputation`, which override those of `prepare`."""
    options = _recipe(model) | model.options()
    return {key: value for key, value in options.items() if key in ("scaling", "imputation")}


def _adjustment(model: Model) -> dict[str, Any]:
    """The model's own `combat` and `min_icc`. Baselines default to no ICC filter, and the clinical one to no ComBat."""
    own = {key: value for key, value in model.options().items() if key in ("combat", "min_icc")}
    baselines: dict[str, dict[str, Any]] = {"volume": {"min_icc": 0}, "clinical": {"min_icc": 0, "combat": False}}
    own = baselines.get(model.inputs, {}) | own
    if own.get("min_icc") == 0:  # 0 turns the filter off
        own["min_icc"] = None
    return own


def _space(model: Model, search: Search) -> dict[str, Sequence[Any]]:
    """The search space: the user's, or else the default for this kind of model without the options that are set."""
    space: dict[str, Sequence[Any]] = {}
    by_default = model.tune is not None and not model.tune.space
    if model.tune:
        of_kind = model.PAPER_SPACE if model.follows_paper else model.SPACE
        space |= model.tune.space or {key: values for key, values in of_kind.items() if getattr(model, key) is None}
    if model.latent_size == "auc" or (by_default and model.reduce != "none" and model.latent_size is None):
        largest = search.max_latent_size
        grid = sorted({min(size, largest) for size in _LATENT_GRID})
        space.setdefault("latent_size", range(1, largest + 1) if space else grid)
    return space


def _sizes(model: Model, search: Search) -> list[int]:
    """The latent sizes that the model may ask of its reducer."""
    fixed = model.latent_size if isinstance(model.latent_size, int) else search.max_latent_size
    untuned = range(1, search.max_latent_size + 1) if model.latent_size == "threshold" else [int(fixed)]
    return [*_space(model, search).get("latent_size", untuned), *model.latent_curve]
