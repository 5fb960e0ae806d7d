"""From a model's parameters to its estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from radloom.cohort.labels import class_named
from radloom.cohort.tables import matching_columns
from radloom.errors import InputError
from radloom.inference.preparation import blocks_within
from radloom.model_params import Autoencoder, Mlp, Model, Search, Siamese, TwoStage
from radloom.models.auto import AutoClassifier
from radloom.models.autoencoder import BlockAutoencoder
from radloom.models.base import Classifier
from radloom.models.chain import ChainClassifier
from radloom.models.forest import ForestClassifier
from radloom.models.lda import LDAClassifier
from radloom.models.logistic import LogisticClassifier
from radloom.models.mlp import MLPClassifier
from radloom.models.selection import Selection
from radloom.models.siamese import PAPER_RECIPE, SiameseClassifier
from radloom.models.svm import SVMClassifier
from radloom.models.tuning import Tuning
from radloom.models.two_stage import TwoStageClassifier

_CLASSIFIERS: dict[str, type[Classifier]] = {
    "logistic": LogisticClassifier,
    "svm": SVMClassifier,
    "lda": LDAClassifier,
    "forest": ForestClassifier,
    "auto": AutoClassifier,
    "mlp": MLPClassifier,
    "autoencoder_mlp": MLPClassifier,
    "siamese": SiameseClassifier,
}
_LATENT_GRID = (1, 2, 3, 5, 8, 10, 15, 20, 30, 50)  # where the latent size is all that is tuned


def autoencoder_for(options: dict[str, Any], sizes: Sequence[int]) -> BlockAutoencoder:
    """One that serves `sizes`."""
    options = dict(options)
    separate = options.pop("separate", False)
    return BlockAutoencoder(latent_size=max(sizes), separate_sizes=sorted(set(sizes)) if separate else None, **options)


def uses_search(model: Model, search: Search) -> bool:
    """Whether the autoencoders that `search` fits are the ones that this model would fit itself."""
    first = model.stages[0]
    own = model.columns or first.select or first.autoencoder or _preparation(first)
    return first.reduce == "autoencoder" and not own and max(_sizes(first, search)) <= search.max_latent_size


def uses_networks(model: Model) -> bool:
    return any(isinstance(stage, Mlp | Siamese) or stage.reduce == "autoencoder" for stage in model.stages)


class Assembly:
    """One model, on one study's columns and classes."""

    def __init__(self, name: str, model: Model, search: Search, study: dict[str, Any]):
        self.name, self.model, self.search, self.study = name, model, search, study
        names = study["columns"]
        wanted = {
            column for pattern in model.columns for column in matching_columns(names, pattern, f"models.{name}.columns")
        }
        self.columns = np.flatnonzero([column in wanted or not model.columns for column in names])
        self.shares_preparation = study["prepare"] | _preparation(model.stages[0]) == study["prepare"]
        self.estimator(seed=0)  # so that a faulty name shows before any work

    def estimator(self, seed: int) -> ChainClassifier | TwoStageClassifier:
        first, *second = (self._chain(stage, seed) for stage in self.model.stages)
        if not isinstance(self.model, TwoStage):
            return first
        options = self.model.classifier_options() | {"base": first, "second_base": second[0]}
        if self.model.primary is not None:
            options["primary"] = self._class(self.model.primary, "primary")
        return TwoStageClassifier(random_state=seed, **options)

    def settings(self) -> dict[str, Any]:
        """Every option as it is used, defaults included."""
        stages = [self._settings(stage) for stage in self.model.stages]
        if len(stages) == 1:
            return stages[0]
        written = self.model.model_dump(mode="json", exclude_defaults=True)
        return written | {"base": stages[0], "second_base": stages[1]}

    def _settings(self, model: Model) -> dict[str, Any]:
        chain = self._chain(model, seed=0)
        used = chain._template().get_params() | {"scaling": chain.scaling, "imputation": chain.imputation}
        if chain.reducer:
            used |= {"reduce": model.reduce, "latent_size": chain.latent_size}
        if model.reduce == "autoencoder":
            used["autoencoder"] = {k: v for k, v in vars(chain.reducer).items() if k in Autoencoder.model_fields}
            used["autoencoder"]["separate"] = bool(vars(chain.reducer)["separate_sizes"])
        used |= dict.fromkeys(chain.tuning.space if chain.tuning else (), "tuned")
        written = model.model_dump(mode="json", exclude_defaults=True)
        return written | {key: value for key, value in used.items() if key in type(model).model_fields}

    def _chain(self, model: Model, seed: int) -> ChainClassifier:
        space = _space(model, self.search)
        if model.tune and not space:
            raise InputError(f"models.{self.name}: nothing is left to tune. Remove tune, or give it a space.")
        effort: dict[str, Any] = (model.tune.options() if model.tune else {}) | {"space": space}
        return ChainClassifier(
            self._classifier(model, seed),
            blocks=blocks_within(self.study["blocks"], self.columns),
            selection=Selection(**model.select.options()) if model.select else None,
            reducer=self._reducer(model, seed),
            curve_sizes=model.latent_curve,
            tuning=Tuning(**effort) if space else None,
            random_state=seed,
            **self.study["prepare"] | _preparation(model),
            **{
                key: value
                for key in ("latent_size", "error_threshold")
                if (value := getattr(model, key)) not in (None, "auc")
            },
        )

    def _classifier(self, model: Model, seed: int) -> Classifier:
        options = model.classifier_options()
        if options.pop("recipe", None) == "paper":
            options = PAPER_RECIPE | options
        if isinstance(model.class_weight, dict):
            options["class_weight"] = {self._class(name, "class_weight"): w for name, w in model.class_weight.items()}
        elif model.class_weight:
            options["class_weight"] = None if model.class_weight == "none" else model.class_weight
        classifier = _CLASSIFIERS[model.kind](**options)
        return classifier.set_params(random_state=seed) if hasattr(classifier, "random_state") else classifier

    def _reducer(self, model: Model, seed: int) -> BlockAutoencoder | None:
        if model.reduce == "none":
            return None
        options = self.search.options(Autoencoder) | (model.autoencoder.options() if model.autoencoder else {})
        if model.reduce == "pca":
            options = {"start": "pca", "epochs": 0, "validation_fraction": 0}
        sizes = _sizes(model, self.search) + ([] if options.get("separate") else [self.search.max_latent_size])
        return autoencoder_for(options | {"random_state": seed}, sizes)

    def _class(self, name: str, key: str) -> str:
        return class_named(name, list(self.study["classes"]), f"models.{self.name}.{key}")


def _preparation(model: Model) -> dict[str, str]:
    recipe = {"scaling": PAPER_RECIPE["scaling"]} if getattr(model, "recipe", None) == "paper" else {}
    return recipe | {key: value for key, value in model.options().items() if key in ("scaling", "imputation")}


def _space(model: Model, search: Search) -> dict[str, Sequence[Any]]:
    """What is tuned: the written space, or else the kind's own, less the options that the model sets."""
    space: dict[str, Sequence[Any]] = {}
    by_default = model.tune is not None and not model.tune.space
    if model.tune:
        space |= model.tune.space or {key: values for key, values in model.SPACE.items() if getattr(model, key) is None}
    if model.latent_size == "auc" or (by_default and model.reduce != "none" and model.latent_size is None):
        largest = search.max_latent_size
        space.setdefault(
            "latent_size", range(1, largest + 1) if space else sorted({min(k, largest) for k in _LATENT_GRID})
        )
    return space


def _sizes(model: Model, search: Search) -> list[int]:
    """The latent sizes that the model may ask of its reducer."""
    fixed = model.latent_size if isinstance(model.latent_size, int) else ChainClassifier().latent_size
    untuned = range(1, search.max_latent_size + 1) if model.latent_size == "threshold" else [int(fixed)]
    return [*_space(model, search).get("latent_size", untuned), *model.latent_curve]
