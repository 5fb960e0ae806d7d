"""The `models` and `search` sections of the parameters. An option that is not written keeps the estimator's default."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    model_validator,
)

from radloom.errors import suggestion
from radloom.options import (
    Count,
    FoldCount,
    Kernel,
    NonNegative,
    PairLoss,
    PenaltyRule,
    Positive,
    Proportion,
    Routing,
    Sampler,
    Solver,
    Start,
    Threshold,
    ValidationFraction,
)
from radloom.schema import Schema, Text, as_list, as_switch

Scaling = Literal["robust", "zscore"]
Imputation = Literal["mean", "zero", "sentinel"]
_OF_THE_WHOLE = ("columns", "inputs", "combat", "min_icc", "threshold", "importance")  # not of a stage
_OF_CLASSES = ("threshold", "class_weight", "latent_curve")


class Options(Schema):
    def options(self, of: type[Schema] | None = None) -> dict[str, Any]:
        """The options that were written. With `of`, only those that this schema has too."""
        return {key: getattr(self, key) for key in (of or type(self)).model_fields if getattr(self, key) is not None}


class Training(Options):
    batch_size: Count | None = None
    """The number of rows in each training step."""
    learning_rate: Positive | None = None
    """The optimiser's step size. Lower it if training diverges."""
    epochs: Count | None = None
    """The largest number of passes over the training rows."""
    validation_fraction: ValidationFraction | None = None
    """The share of the training patients, from 0 to 0.5, that is held out to find the best epoch. With 0, all are used
    for training and the last epoch is kept."""


class Autoencoder(Training):
    patience: Count | None = None
    """Training stops after this many epochs without a lower loss on the held-out patients."""
    start: Start | None = None
    """The autoencoder's initial weights: the principal components, or `random` as in Biggs et al."""
    separate: bool | None = None
    """Trains one autoencoder for each latent size, as Biggs et al. do, which is much slower. Otherwise one autoencoder
    with an ordered code serves all sizes."""


class Search(Autoencoder):
    """The autoencoders that compress each block of features. The models of a fold share them by default."""

    max_latent_size: Count = 50
    """The largest number of values to which a block of features is compressed. Tuning and `latent_size: threshold`
    choose among the sizes up to this."""
    scatter: bool | dict[str, str] = False
    """Adds scatter plots of the cases to the report, with each ROI and sequence compressed to two values. For a table,
    map each sequence to a column pattern: `{T1: 'T1_*'}`."""


class Select(Options):
    alpha: Proportion | None = None
    """Keeps the features whose p-value is below this level, in a t-test, ANOVA, a linear regression or Cox's score
    test, whichever suits the outcome."""
    top: Count | None = None
    """Keeps at most this many features, the most significant first."""
    correlation: Proportion | None = None
    """Drops a feature whose absolute correlation with a kept feature is above this limit."""


class Tune(Options):
    trials: Count | None = None
    """The number of combinations of options that are tried in each fold. Time grows with it."""
    batch: Count | None = None
    """The number of trials that are proposed at once. Their networks train together."""
    inner_folds: FoldCount | None = None
    """The number of inner folds, of whole training patients, on which each trial is scored."""
    sampler: Sampler | None = None
    """How trials are proposed. `tpe` is Optuna's tree-structured Parzen estimator, and `grid` tries every combination.
    A space with no more combinations than `trials` is always tried whole."""
    space: dict[str, Annotated[list[Any], Field(min_length=1)]] | None = None
    """The values to try for each option: `{C: [0.1, 1, 10]}`. Unset: the kind's default space, given below, without the
    options that the model sets itself."""


class Model(Options):
    """The options of every kind. See [Models](models.md)."""

    SPACE: ClassVar[dict[str, list[Any]]] = {}  # what `tune` searches by default
    PAPER_SPACE: ClassVar[dict[str, list[Any]]] = {}  # and under `recipe: paper`
    CLASSES_ONLY: ClassVar[bool] = True  # it can serve neither survival nor a number

    kind: str
    """The kind of model: `auto`, `lasso`, `ridge`, `logistic`, `svm`, `lda`, `forest`, `mlp`, `autoencoder_mlp`,
    `two_stage` or `siamese`. [Models](models.md) says which outcomes each can serve. Unset: the model's name."""
    columns: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """Limits the model to the columns that match these names, wildcards or regular expressions. Unset: all columns."""
    inputs: Literal["all", "radiomics", "clinical", "volume"] = "all"
    """What the model sees: radiomic features and clinical variables (`all`), one of the two, or only the ROIs'
    `volume`. Use it to compare models with and without clinical variables."""
    combat: bool | None = None
    """Turns ComBat harmonisation on or off for this model. Unset: as `prepare.combat`."""
    min_icc: float | None = Field(None, ge=0, le=1)
    """The lowest ICC of a feature that this model keeps. 0 turns the stability filter off. Unset: as
    `prepare.min_icc`."""
    calibrate: bool | None = None
    """[Calibrates](models.md#calibration) the predictions on inner folds. Unset: on, except for `lasso`,
    `recipe: paper` and the baselines. `auto` always calibrates itself. For survival or a number, only an `mlp` takes
    this option."""
    threshold: Threshold | None = None
    """The probability from which a case is called positive, for two classes only. `youden` takes the one with the
    highest sum of sensitivity and specificity on inner folds."""
    importance: bool = True
    """Measures the features' [permutation importance](validation.md#permutation-importance). Turn it off to save
    time."""
    scaling: Scaling | None = None
    """How this model's features are scaled. Unset: as `prepare.scaling`."""
    imputation: Imputation | None = None
    """What replaces a missing value for this model. Unset: as `prepare.imputation`."""
    select: Select | None = None
    reduce: Literal["none", "pca", "autoencoder"] = "none"
    """Compresses each block of features before the prediction, by PCA or by an autoencoder. The kind `autoencoder_mlp`
    is an `mlp` with `reduce: autoencoder`."""
    autoencoder: Autoencoder | None = None
    """Gives this model autoencoders of its own. It takes the keys of [`search`](#search) from `batch_size` to
    `separate`. Unset: as in `search`."""
    latent_size: Count | Literal["threshold", "auc"] | None = None
    """The number of values to which `reduce` compresses each block. `threshold` takes the smallest size that meets
    `error_threshold`. `auc` tunes the size on inner folds, by the AUC, the C-index or R², and is the default with
    `tune`. Unset: `search.max_latent_size`."""
    error_threshold: Proportion | None = None
    """The share of a block's variance that may be lost under `latent_size: threshold`. A lower value gives larger
    latent sizes."""
    latent_curve: tuple[Count, ...] = ()
    """For classes only: latent sizes at which the model is also fitted, for a figure of AUC against latent size."""
    tune: Annotated[Tune | None, BeforeValidator(as_switch)] = None
    """Tunes the model's hyperparameters by [nested cross-validation](models.md#tuning). Write `true` for the defaults,
    or set the `tune.*` keys."""
    class_weight: Literal["balanced", "none"] | dict[Text, Positive] | None = None
    """How much each class counts in training. With `balanced` all classes count equally, which helps a rare class. With
    `none` all rows do. A mapping gives weights by class. The probabilities move with the weights. Unset: `none`,
    but `balanced` for a `siamese` with `recipe: paper`."""

    def predictor_options(self) -> dict[str, Any]:
        return {key: value for key, value in self.options().items() if key not in Model.model_fields}

    @property
    def stages(self) -> list["Model"]:
        """The plain models that this one is made of."""
        return [self]

    @property
    def reduces(self) -> bool:
        """Whether it has a reducer, and so reads the `search` section."""
        return any(stage.reduce != "none" for stage in self.stages)

    @property
    def follows_paper(self) -> bool:
        return getattr(self, "recipe", None) == "paper"

    @property
    def needs_classes(self) -> str | None:
        """The key, if any, for which this model can serve neither survival nor a number."""
        if self.CLASSES_ONLY:
            return "kind"
        if self.calibrate and not isinstance(self, Mlp):
            return "calibrate"
        return next((key for key in _OF_CLASSES if getattr(self, key)), None)

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        space = self.tune.space or {} if self.tune else {}
        for key in ("latent_size", "latent_curve", "error_threshold", "autoencoder"):
            if (getattr(self, key) or key in space) and self.reduce == "none":
                raise ValueError(f"{key} needs a reducer. Add  reduce: autoencoder  (or pca).")
        if self.autoencoder and self.reduce == "pca":
            raise ValueError("autoencoder does not apply to  reduce: pca. Remove one.")
        tunable = ["latent_size", *(key for key in type(self).model_fields if key not in Model.model_fields)]
        for key, values in space.items():
            if key not in tunable or key in ("recipe", "branch", "head"):
                raise ValueError(f"tune.space: {self.kind} cannot tune '{key}'. {suggestion(key, tunable)}")
            plain = {"kind": self.kind, "reduce": self.reduce}
            space[key] = [getattr(type(self).parse(plain | {key: value}, "tune.space"), key) for value in values]
        if not all(isinstance(size, int) for size in space.get("latent_size", ())):
            raise ValueError("tune.space: latent_size takes whole numbers here, as in  latent_size: [5, 15, 50]")
        return self


class Logistic(Model):
    SPACE: ClassVar = {"C": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0]}
    C: Positive | None = None
    """The inverse strength of the ridge (L2) penalty. Lower it against overfitting. Unset: 30 divided by the number of
    features, and at most 1."""


class Ridge(Logistic):
    CLASSES_ONLY: ClassVar = False
    C: Positive | None = None
    """The inverse strength of the ridge (L2) penalty. Lower it against overfitting. Unset: for classes as `logistic`
    has it, and else 2 divided by the number of features, and at most 1."""


class Lasso(Model):
    """It standardises its features itself, whatever `scaling` says. See [The signature](signature.md)."""

    SPACE: ClassVar = {"l1_ratio": [0.2, 0.5, 1.0]}
    CLASSES_ONLY: ClassVar = False
    penalty: Positive | PenaltyRule | None = None
    """The strength of the penalty, which glmnet calls lambda. `lowest` takes the one with the lowest loss on inner
    folds. `one_se` takes the strongest within one standard error of that, which keeps fewer features."""
    l1_ratio: Proportion | None = None
    """The L1 norm's share of the penalty. 1 is the lasso. Less is an elastic net, which keeps more features."""
    inner_folds: FoldCount | None = None
    """The number of folds, of whole training patients, that choose the penalty."""


class Svm(Model):
    SPACE: ClassVar = {"C": [0.1, 0.3, 1.0, 3.0, 10.0, 30.0]}
    C: Positive | None = None
    """The inverse strength of the penalty, as in scikit-learn. Lower it against overfitting."""
    kernel: Kernel | None = None
    """The shape of the boundary between classes: curved with `rbf` (radial basis function), or `linear`."""


class Lda(Model):
    SPACE: ClassVar = {"shrinkage": [0.03, 0.1, 0.3, 0.6, 0.9]}
    shrinkage: Proportion | None = None
    """How far the covariance matrix is shrunk towards a multiple of the identity: above 0, and at most 1. Unset: Ledoit
    and Wolf's estimate."""


class Forest(Model):
    SPACE: ClassVar = {"min_leaf": [1, 3, 10]}
    trees: Count | None = None
    """The number of trees in the random forest. Time grows with it."""
    min_leaf: Count | None = None
    """The smallest number of training rows in a leaf. Raise it for smoother probabilities."""


class Auto(Model):
    CLASSES_ONLY: ClassVar = False


class Network(Model, Training):
    recipe: Literal["default", "paper"] | None = None
    """The set of defaults for the other options and for `tune`. `paper` follows [the network's paper](papers.md).
    Unset: `default`."""
    weight_decay: NonNegative | None = None
    """The strength of the L2 penalty on the network's weights. Raise it against overfitting. Unset: it
    [falls with the size of the cohort and of the network](papers.md#the-default-networks)."""
    weigh_features: bool | None = None
    """Multiplies each feature by the square root of its test statistic (F, or Cox's score), which is a soft feature
    selection. The codes of `reduce` are never weighted."""
    normalise_rows: bool | None = None
    """Limits the length of each case's row of inputs smoothly, so that no extreme case dominates the fit."""


class Mlp(Network):
    CLASSES_ONLY: ClassVar = False
    SPACE: ClassVar = {"width": [16, 32, 64], "depth": [1, 2, 3], "learning_rate": [5e-4, 2e-3, 8e-3]}
    PAPER_SPACE: ClassVar = {
        "batch_size": [8, 16, 32, 64, 128],
        "width": [50, 100, 150, 200],
        "depth": [1, 2, 3, 4, 5],
        "learning_rate": [1e-3, 1e-4],
        "solver": ["adam", "sgd"],
    }
    width: Count | None = None
    """The number of units in each hidden layer."""
    depth: Count | None = None
    """The number of hidden layers."""
    solver: Solver | None = None
    """The optimiser: Adam, or stochastic gradient descent with a momentum of 0.9."""
    patience: Count | None = None
    """Training stops after this many epochs without a lower loss on the held-out patients. It has no effect if
    `validation_fraction` is 0."""


class AutoencoderMlp(Mlp):
    reduce: Literal["none", "pca", "autoencoder"] = "autoencoder"


class Siamese(Network):
    SPACE: ClassVar = {"learning_rate": [3e-3, 1e-3], "epochs": [10, 30, 100]}
    PAPER_SPACE: ClassVar = {"learning_rate": [1e-3, 2e-4], "epochs": [10, 30, 100]}
    epochs: Count | None = None
    """The number of passes over the training rows. Unset: 10 for each class."""
    branch: Annotated[tuple[Count, ...], Field(min_length=1)] | None = None
    """The number of units in each layer of the branch that encodes a case."""
    head: Annotated[tuple[Count, ...], Field(min_length=1)] | None = None
    """The number of units in each hidden layer of the head that compares two codes."""
    loss: PairLoss | None = None
    """What training minimises. `cross_entropy` trains a head that says whether two cases share a class. The other two
    work on the distance between the cases' codes."""
    hadamard: bool | None = None
    """Also gives the head the element-wise product of the two cases' codes."""
    negative_mining: bool | None = None
    """Trains on only the harder half of the pairs whose classes differ."""
    networks: Count | None = None
    """The number of networks whose similarities are averaged. Time grows with it."""
    balance_pairs: bool | None = None
    """Weights the training pairs so that all classes count equally."""
    references: Count | None = None
    """A new case is compared with each training case of a class. A class with more training cases than this is
    represented by this many k-means centroids instead."""


class TwoStage(Model):
    """Any other option of this model applies to both stages, unless `base` or `second_base` sets it."""

    primary: Text | None = None
    """The class that the first stage tells from the rest. Unset: in each fold, the class that logistic regression
    separates best on inner folds."""
    upsample: bool | None = None
    """Repeats rows of the second stage's smaller classes until its classes are equally large, as Biggs et al. do.
    The probabilities of the rare classes are then too high."""
    routing: Routing | None = None
    """How the stages are combined. `chain` multiplies their probabilities. `hard` gives a case wholly to the primary
    class or wholly to the second stage, as Biggs et al. do."""
    base: SerializeAsAny[Model]
    """The first stage's model: a kind, or a mapping of its options. Unset: `autoencoder_mlp` with one hidden layer."""
    second_base: SerializeAsAny[Model]
    """The second stage's model: a kind, or a mapping of its options. Unset: as `base`."""

    @property
    def stages(self) -> list[Model]:
        return [self.base, self.second_base]

    @model_validator(mode="before")
    @classmethod
    def _hand_down(cls, values: dict[str, Any]) -> dict[str, Any]:
        own: dict[str, Any] = {
            key: values[key] for key in ("kind", "primary", "upsample", "routing", *_OF_THE_WHOLE) if key in values
        }
        shared = {key: value for key, value in values.items() if key not in (*own, "base", "second_base")}
        for key in ("base", "second_base"):
            written = values.get(key) or values.get("base") or {}
            options = (
                {"kind": "autoencoder_mlp"} | shared | (written if isinstance(written, dict) else {"kind": written})
            )
            if options["kind"] == "autoencoder_mlp" and not options.get("tune"):
                options.setdefault("depth", 1)  # the paper's best for both stages
            if options["kind"] == "two_stage" or isinstance(options.get("class_weight"), dict):
                raise ValueError("a stage can be neither two_stage itself nor weighted by class name. Use balanced.")
            if misplaced := options.keys() & {*_OF_THE_WHOLE, "latent_curve"}:
                raise ValueError(f"{min(misplaced)} does not apply to one stage of two_stage.")
            own[key] = typed_model(key, options)
        return own


KINDS: dict[str, type[Model]] = {
    "logistic": Logistic,
    "ridge": Ridge,
    "lasso": Lasso,
    "svm": Svm,
    "lda": Lda,
    "forest": Forest,
    "auto": Auto,
    "mlp": Mlp,
    "autoencoder_mlp": AutoencoderMlp,
    "two_stage": TwoStage,
    "siamese": Siamese,
}


# What these names mean where they have no kind.
NAMED_MODELS = {
    "radiomic": {"kind": "auto", "inputs": "radiomics"},
    "volume": {"kind": "ridge", "inputs": "volume"},
    "clinical": {"kind": "ridge", "inputs": "clinical"},
}


def typed_model(name: object, options: Any) -> Model:
    if not (isinstance(name, str) and re.fullmatch("[a-z0-9_]+", name)):
        raise ValueError(f"name the model '{name}' with lower-case letters, digits and underscores.")
    if not isinstance(options, dict | None):
        raise ValueError(f"{name} must hold its options, as in  {name}: {{kind: mlp}}")
    options = options or {}
    if "kind" not in options:
        options = NAMED_MODELS.get(name, {"kind": name}) | options
    if str(options["kind"]) not in KINDS:
        raise ValueError(f"{name} has the unknown kind '{options['kind']}'. {suggestion(options['kind'], KINDS)}")
    return KINDS[options["kind"]].parse(options, name)
