"""A study's parameters: `params.yaml`, with `--set` on top."""

import os
import re
from collections.abc import Iterable, Mapping, MutableMapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    field_validator,
    model_validator,
)

from radloom.errors import InputError, suggestion
from radloom.options import Device, Positive
from radloom.params.extract import Extract, RegionSource
from radloom.params.kubeflow import Kubeflow
from radloom.params.models import KINDS, NAMED_MODELS, Imputation, Model, Scaling, Search, typed_model
from radloom.schema import Schema, Text, as_list, parse_yaml, read_yaml

DEFAULT_MODELS = ("auto", "lasso", "logistic", "mlp", "autoencoder_mlp", "two_stage", "siamese", *NAMED_MODELS)
DEFAULT_REGRESSORS = ("auto", "lasso", *NAMED_MODELS)  # for survival and for a number

OutcomeKind = Literal["classes", "survival", "continuous"]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]


class ColumnPart(Schema):
    """A part of each cell of a column, such as the patient in an id or in a path."""

    column: Text
    pattern: Text

    @field_validator("pattern")
    @classmethod
    def _is_regular_expression(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"{pattern} is no regular expression ({error}). Put it in single quotes.") from None
        return pattern


def _column_or_part(source: Any) -> Any:
    return ColumnPart.model_validate(source) if isinstance(source, dict) else source


ColumnOrPart = Annotated[Text | ColumnPart, BeforeValidator(_column_or_part)]


def _in_plural(unit: Any) -> Any:
    return unit.lower().removesuffix("s") + "s" if isinstance(unit, str) else unit


_KEYS_OF = {
    "classes": ("classes", "positive", "one_vs_rest"),
    "survival": ("time", "event", "event_values", "time_unit", "horizons"),
    "continuous": ("transform",),
}


def _without_cuts(names: Any) -> Any:
    return names if isinstance(names, dict | None) else dict.fromkeys(map(str, as_list(names)), ())


Cuts = Annotated[tuple[FiniteFloat, ...], BeforeValidator(as_list)]


class Data(Schema):
    """See [Sheets and tables](sheets.md)."""

    root: Path | None = None
    """The folder of data that DVC versions. Only `dvc repro` needs it."""
    manifest: Path | None = None
    """The sheet that lists each case's images and masks. Set either this or `table`."""
    table: Path | None = None
    """A sheet of features that are already extracted, one row for each case. Set either this or `manifest`."""
    joined_table: Path | None = None
    """Your [own table of features](sheets.md#a-table-beside-a-manifest), to use beside those that are extracted from
    `data.manifest`. It has a row for each case, and the column `data.id`."""
    page: Texts = ()
    """The page (worksheet) to read if the manifest or table is a workbook, or several pages with the same columns.
    Unset: its one visible page of cases."""
    labels: Path | None = None
    """A second sheet, with the outcome or other columns that the manifest or table lacks. It has a row for each case,
    or for each patient."""
    labels_page: Texts = ()
    """The page or pages to read if `data.labels` is a workbook. Unset: its one visible page of cases."""
    labels_id: Text | None = None
    """The id column of `data.labels`. Unset: the column named like `data.id` or `data.patient`, or else the one that
    holds their values."""
    labels_by: Literal["case", "patient"] | None = None
    """Whether the ids of `data.labels` are those of cases or of patients. Unset: as the id column's name or values
    show."""
    id: Text = "id"
    """The column that holds each case's unique id."""
    target: Text = "target"
    """The column that holds the class to predict, such as the diagnosis, or the number to predict."""
    outcome: OutcomeKind | None = None
    """Set it to `continuous` if `data.target` is [a number to predict](outcomes.md#a-number). Unset: `survival` with
    `data.time`, and else `classes`."""
    transform: Literal["log", "log1p"] | None = None
    """Puts a continuous target with a heavy tail on a log scale: log(x), or log(1 + x) where it may be 0. The models
    and the metrics then use that scale."""
    time: Texts = ()
    """The column that holds the time to the event or to the last follow-up. With `data.event`, it makes a [survival
    study](outcomes.md#survival). It may list several columns: a start date and then end dates, or the time to the event
    and the time to the last contact."""
    event: Text | None = None
    """The column that says whether the event happened or the case is censored, such as 1 and 0, or dead and alive."""
    event_values: Texts = ()
    """The values of `data.event` that mean that the event happened. Every other value is censored. Set it for any
    coding that could be read both ways, such as 1 and 2, or a column named `censor`."""
    time_unit: Annotated[Literal["days", "weeks", "months", "years"] | None, BeforeValidator(_in_plural)] = None
    """The unit of `data.time` and of `data.horizons`. Unset: the unit in the column's name, or days between dates."""
    horizons: Annotated[tuple[Positive, ...], BeforeValidator(as_list)] = Field((), max_length=20)
    """The times by which a survival model gives the risk of the event. The report leads with the first. Unset: a round
    time near the median survival."""
    classes: Texts = ()
    """The values of `data.target` that are classes. A case with another value has no label, and is left out. Unset:
    every value except those that mean a missing label, such as `Unknown` and `-`."""
    positive: Text | None = None
    """Which of two classes is the positive one, usually the disease. Sensitivity is its recall. Unset: the class that
    the labels affirm, such as `1`, `yes` or `malignant`, or else the later one in alphabetical order."""
    one_vs_rest: Text | None = None
    """One of several classes, to be told from all the others together. It is the positive class, and the others become
    the class `not <name>`."""
    features: Texts = ()
    """The columns of `data.table` or `data.joined_table` that are features, as names, wildcards or regular
    expressions. `['*']` is every column of numbers that has no other role. Unset: columns with a radiomic name, and
    [large families of similar names](validity.md#features)."""
    ignore: Texts = ()
    """Columns that play no part in the study, such as other outcomes. They are not features, and are not tested for
    being patient ids or centres."""
    volume: Text | None = None
    """The feature that the baseline model `volume` uses. Unset: every feature that is named like an ROI's volume."""
    patient: ColumnOrPart | None = None
    """The column that names each row's patient, or a part of a column: `{column: id, pattern: '^([^_]+)'}`. All rows of
    a patient stay in one fold. Name the id column to state that each row is a different patient. Unset: a column named
    `patient`."""
    site: ColumnOrPart | None = None
    """The column that names each row's centre, or a part of a column: `{column: id, pattern: '^([A-Z]+)'}`. Results by
    centre, `prepare.combat` and `cv.hold_out: sites` need it."""
    split: Text | None = None
    """The column that marks each case as `train` or `test`. The test cases form an external test set, which takes no
    part in training."""
    external: Texts = ()
    """The values of `data.split` that mark the external test set. Set it if they are not `test`."""
    clinical: Texts = ()
    """The columns of clinical variables, such as age and sex. Models use them beside the radiomic features."""
    categorical: Texts = ()
    """The clinical columns whose numbers stand for categories, such as a coded tumour location. Text is always a
    category, and so are stages such as `2`, `4a` and `4b`."""
    subgroups: Annotated[dict[Text, Cuts] | None, BeforeValidator(_without_cuts)] = None
    """The columns, or the scans' properties, by which the report gives [results in subgroups](report.md#subgroups):
    `[sex, scanner model]`. A number is cut at its median, or where you say: `{age: [50, 70], sex: []}`. Unset: sex, age
    and scanner, where they are found."""
    second_reader: Path | None = None
    """A second manifest or table, with another reader's segmentations of all or some of the cases. It gives each
    feature's intraclass correlation (ICC), for `prepare.min_icc`."""
    exclude: Texts = ()
    """The ids of cases to leave out of the study."""
    regions: dict[str, RegionSource] | None = None
    """Names each ROI, and lists the mask's label values or segment names that make it up: `{whole: [1, 2, 4], edema:
    [2]}`. Set it if a mask has several labels. An ROI may also be a [ring or a rim](images.md#rings-and-rims) of
    another, in mm: `{ring: {of: whole, from: 0, to: 5}}`. Unset: the mask is one ROI."""
    blocks: dict[str, str] | None = None
    """Groups the feature columns into named blocks, by a wildcard or a regular expression: `{edema: '*_ED_*'}`. Each
    block gets its own autoencoder or PCA. Unmatched columns form the block `other`. Unset: one block for each ROI."""

    @property
    def sheet(self) -> Path:
        sheet = self.manifest or self.table
        if sheet is None:
            raise InputError(
                "No data is named. In params.yaml set data.manifest (a sheet of images and masks) or data.table "
                "(ready features), or pass --set data.manifest=FILE."
            )
        return sheet

    @property
    def outcome_kind(self) -> OutcomeKind:
        return self.outcome or ("survival" if self.time or self.event else "classes")

    @property
    def outcome_columns(self) -> list[str]:
        """The columns that hold the outcome."""
        return [*self.time, *filter(None, [self.event])] if self.outcome_kind == "survival" else [self.target]

    @property
    def outcome_name(self) -> str:
        """For a title."""
        return self.outcome_columns[0]

    @property
    def outcome_keys(self) -> set[str]:
        """The keys that say how to read the outcome. A bundle keeps them, to score new cases."""
        if self.outcome_kind == "survival":
            return {"time", "event", "event_values", "time_unit"}
        return {"target", "outcome", "classes", "one_vs_rest"} if self.one_vs_rest else {"target", "outcome"}

    @property
    def named_columns(self) -> list[str]:
        """The columns that have another role, and so are never features."""
        sources = filter(None, (self.id, self.target, *self.time, self.event, self.patient, self.site, self.split))
        return [
            *(source if isinstance(source, str) else source.column for source in sources),
            *self.clinical,
            *self.categorical,
            *self.ignore,
        ]

    @field_validator("target", mode="before")
    @classmethod
    def _one_column(cls, target: Any) -> Any:
        if isinstance(target, list | dict):
            raise ValueError("name one column. For a survival study, set data.time and data.event instead.")
        return target

    @field_validator("event", mode="before")
    @classmethod
    def _one_kind_of_event(cls, event: Any) -> Any:
        if isinstance(event, list | dict):
            raise ValueError("name one column. radloom models one kind of event, and no competing risks.")
        return event

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        for kind, keys in _KEYS_OF.items():
            for key in keys if kind != self.outcome_kind else ():
                if getattr(self, key):
                    raise ValueError(
                        f"{key} is for the outcome {kind}, and this study's is {self.outcome_kind}. Remove it. (time "
                        "and event make a survival study, and `outcome: continuous` makes the target a number.)"
                    )
        if self.outcome_kind == "survival" and not (self.time and self.event):
            raise ValueError(
                "a survival study needs both time and event. Name their columns. If every case had the event, add a "
                "column of ones."
            )
        if len(set(map(str.lower, self.outcome_columns))) < len(self.outcome_columns):
            raise ValueError("time and event name a column twice. Name each once.")
        if self.one_vs_rest and self.positive not in (None, self.one_vs_rest):
            raise ValueError("one_vs_rest names the positive class. Remove positive.")
        for name in self.outcome_columns:
            if name.lower() in map(str.lower, (*self.clinical, *self.categorical)):
                raise ValueError(f"{name} is the target, and cannot be a clinical variable too.")
        return self

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.manifest and self.table:
            raise ValueError("manifest and table are both set. Keep one, or name the table in joined_table.")
        if self.manifest and self.features and not self.joined_table:
            raise ValueError("features names columns of a table. To narrow a model's features, use its `columns`.")
        if self.external and not self.split:
            raise ValueError("external names values of a column. Name that column in split.")
        for name in self.regions or ():
            if not re.fullmatch(r"[^\W_]+([_ -][^\W_]+)*", name):
                raise ValueError(f"name the region '{name}' with letters, digits and single underscores.")
        return self


class CrossValidation(Schema):
    """See [Validation](validation.md)."""

    folds: int = Field(5, ge=2, le=1000)
    """The number of cross-validation folds. With more folds, each model trains on more patients, and the study takes
    longer."""
    repeats: int = Field(5, ge=1, le=1000)
    """How often the cross-validation is repeated with new folds. Metrics are averaged over the repeats. Lower it for a
    quick first run."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The random seed of the folds and of the networks' initial weights."""
    hold_out: Literal["patients", "sites"] = "patients"
    """What a test fold holds: a share of the `patients`, or with `sites` one whole centre of `data.site`. Use `sites`
    to see how a model does at a centre that it has not seen."""


class Prepare(Schema):
    """These steps are fitted on each fold's training cases.

    See [Models](models.md#preparation) and [Validation](validation.md#steps-inside-the-folds).
    """

    scaling: Scaling = "robust"
    """How each feature is scaled. `robust` uses the median and the interquartile range, and limits outliers smoothly to
    3 on either side. `zscore` uses the mean and the standard deviation."""
    imputation: Imputation = "mean"
    """What replaces a missing value. `mean` is the mean of the scaled training values. `zero` and `sentinel` insert 0
    and -9999 before scaling, as Biggs et al. tried."""
    combat: bool = False
    """Harmonises the features between the centres of `data.site`, with ComBat. Read [its
    limits](validation.md#harmonisation) first."""
    min_icc: float | None = Field(None, gt=0, le=1)
    """Keeps only the features whose intraclass correlation (ICC) between segmentations is at least this, from 0 to 1.
    It needs `data.second_reader` or `extract.perturbations`. Unset: no filter."""


class Report(Schema):
    """See [The report](report.md)."""

    primary: Text | None = None
    """The model that you chose before seeing any result. The report leads with it. Unset: the report leads with the
    best model, and corrects its score for that choice."""
    names: dict[Text, Text] | None = None
    """What the report calls a class, a column, a category or a model: `{1: malignant, age_yrs: Age, sex=F: female}`.
    Files for programs keep the original names."""
    time_zero: Text | None = None
    """When the times of a survival study start, for the methods: `the start of radiotherapy`. Unset: the report says
    that it was not stated."""


class Tracking(Schema):
    """See [MLflow](mlflow.md)."""

    experiment: str = Field("radloom", min_length=1)
    """The name of the MLflow experiment that the study is logged to."""
    model: str | None = Field(None, pattern=r"^\w[\w .-]*$")
    """The name of the registered model in MLflow. Give each prediction task its own. Unset: the experiment's name."""
    predictions: bool = False
    """Also logs `predictions.csv` to MLflow. That file holds the cases' ids, so set this only if the server may have
    them."""

    @property
    def registered_name(self) -> str:
        return self.model or re.sub(r"[^\w .-]+", "-", self.experiment).strip(" .-") or "radloom"


class Promote(Schema):
    """What a model must achieve for [`radloom promote`](mlflow.md#promotion) to make it the champion."""

    min_auc: float = Field(0.6, ge=0, le=1)
    """The lowest AUC with which a model of classes can become the champion."""
    min_c_index: float = Field(0.6, ge=0, le=1)
    """The lowest C-index with which a survival model can become the champion."""
    min_r2: float = Field(0.1, le=1)
    """The lowest R² with which a model of a number can become the champion."""
    floors: dict[str, FiniteFloat] | None = None
    """The lowest allowed values of further metrics, by their names in MLflow, such as `{sensitivity: 0.8}`."""
    ceilings: dict[str, FiniteFloat] | None = None
    """The highest allowed values of metrics for which lower is better, such as `{brier: 0.2}` or `{mae: 5}`."""
    accepted_warnings: Annotated[tuple[Annotated[str, Field(min_length=15)], ...], BeforeValidator(as_list)] = ()
    """Warnings of the report that you have looked into, each given by a part of its text, of 15 characters or more.
    Any other warning stops a promotion."""
    holdout: Path | None = None
    """A manifest or table of cases with known outcomes, which trained neither the candidate nor the champion. The
    candidate must meet the conditions on it too. It is needed to compare two models that were validated on different
    data or folds."""
    min_holdout_patients: int = Field(30, ge=2)
    """The fewest patients that `promote.holdout` must have."""
    min_holdout_events: int = Field(10, ge=1)
    """The fewest patients that `promote.holdout` must have in each class, or with an event."""
    labels: Path | None = None
    """A second sheet with the outcomes of `promote.holdout`, if that sheet has none."""


class Params(Schema):
    data: Data = Data()
    extract: Extract = Extract()
    cv: CrossValidation = CrossValidation()
    prepare: Prepare = Prepare()
    search: Search = Search()
    models: dict[str, Model] = Field(default_factory=dict, min_length=1)  # `_default_models` fills it
    device: Device = "auto"
    """Where neural networks are trained, and deep features are computed. `auto` takes a GPU if one works, and warns
    of one that does not. `cuda` makes that an error."""
    report: Report = Report()
    tracking: Tracking = Tracking()
    promote: Promote = Promote()
    kubeflow: Kubeflow = Kubeflow()

    @model_validator(mode="before")
    @classmethod
    def _default_models(cls, values: Any) -> Any:
        return with_default_models(values, {}) if isinstance(values, dict) else values

    @field_validator("models", mode="before")
    @classmethod
    def _typed_by_kind(cls, models: Any) -> Any:
        if not isinstance(models, dict):
            return models
        return {name: typed_model(name, options) for name, options in models.items()}

    @property
    def has_deep_features(self) -> bool:
        return self.data.manifest is not None and "deep" in self.extract.sets

    def chosen_models(self, names: Iterable[str] = ()) -> dict[str, Model]:
        """Each name is a key of `models`, or a kind with its defaults. No names stand for all of `models`."""
        known = {kind: typed_model(kind, {}) for kind in (*KINDS, *NAMED_MODELS)} | self.models
        for name in names:
            if name not in known:
                raise InputError(f"--model {name}: it is neither in `models` nor a kind. {suggestion(name, known)}")
        chosen = {name: known[name] for name in names} or self.models
        if self.data.outcome_kind != "classes":
            _refuse_classifiers(chosen, self.data.outcome_kind)
        return chosen

    def check_primary(self, names: Iterable[str] = ()) -> None:
        """`names` are those given with `--model`. They may leave the primary model out, and the report then says so."""
        known = [*self.models, *names]
        primary = self.report.primary
        if primary is not None and primary not in known:
            raise InputError(
                f"report.primary: there is no model {primary}. Name one of `models`, or add it there. "
                + suggestion(primary, known)
            )


def _refuse_classifiers(models: Mapping[str, Model], outcome: OutcomeKind) -> None:
    keys = {name: model.needs_classes for name, model in models.items() if model.needs_classes}
    if not keys:
        return
    culprits = [
        f"{name} (kind {models[name].kind})" if key == "kind" else f"{name}.{key}" for name, key in keys.items()
    ]
    able = [kind for kind, schema in KINDS.items() if not schema.CLASSES_ONLY]
    raise InputError(
        f"This study's outcome is {outcome}, but these entries of `models` need classes: {', '.join(culprits)}. "
        f"Remove them. The kinds for this outcome are {', '.join(able)}."
    )


PATHS = (
    *(("data", key) for key in ("root", "manifest", "table", "joined_table", "labels", "second_reader")),
    *(("extract", key) for key in ("settings", "encoder_folder")),
    *(("promote", key) for key in ("holdout", "labels")),
)


def load_params(file: Path | None = None, assignments: Iterable[str] = ()) -> Params:
    return Params.parse(read_values(file, parse_assignments(assignments)), str(file_in_use(file) or "Parameters"))


def file_in_use(given: Path | None) -> Path | None:
    default = Path("params.yaml")
    return given or (default if default.is_file() else None)


def read_values(file: Path | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """As written. Paths in the file are relative to it, and paths given with `--set` to the working folder."""
    file = file_in_use(file)
    values = with_default_models(anchored(read_yaml(file), file.parent) if file else {}, overrides)
    set_values(values, overrides)
    return values


def anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The values of a parameter file in `folder`, with their paths as seen from the working folder."""
    for section, key in PATHS:
        if isinstance(values.get(section), dict) and isinstance(written := values[section].get(key), str):
            values[section][key] = os.path.normpath(folder / Path(written.replace("\\", "/")).expanduser())
    return values


def with_default_models(values: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """So that setting one option of a default model keeps the others. `overrides` may still change the outcome."""
    data = values.get("data")
    stated = vars(data) if isinstance(data, Data) else data if isinstance(data, Mapping) else {}
    outcome, time = (overrides.get(f"data.{key}", stated.get(key)) for key in ("outcome", "time"))
    has_classes = outcome in (None, "classes") and not time
    names = DEFAULT_MODELS if has_classes else DEFAULT_REGRESSORS
    return {"models": {name: {} for name in names}} | values


def assign(values: MutableMapping[str, Any], assignments: Iterable[str]) -> None:
    set_values(values, parse_assignments(assignments))


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs, with dotted keys and YAML values."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write it as KEY=VALUE, such as cv.repeats=3.")
        overrides.pop(key.strip(), None)  # a key that is given again counts in its later place
        overrides[key.strip()] = parse_yaml(text, f"--set {key}")
    return overrides


def set_values(values: MutableMapping[str, Any], overrides: Mapping[str, Any]) -> None:
    """Apply `overrides`, whose keys are dotted."""
    for key, value in overrides.items():
        *sections, last = key.split(".")
        group = values
        for section in sections:
            if not isinstance(group.get(section), MutableMapping):
                group[section] = {}
            group = group[section]
        if sections == ["data"] and last in ("manifest", "table"):  # naming one source replaces the other
            group.pop("table" if last == "manifest" else "manifest", None)
        group[last] = value
