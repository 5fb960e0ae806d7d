"""A study's parameters: `params.yaml`, with `--set` on top."""

import os
import re
from collections.abc import Iterable, MutableMapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from radloom.cluster_params import Kubeflow
from radloom.errors import InputError, suggestion
from radloom.extract_params import Extract, Labels
from radloom.model_params import BASELINES, KINDS, Imputation, Model, Scaling, Search, typed_model
from radloom.schema import Schema, Text, as_list, parse_yaml, read_yaml

DEFAULT_MODELS = ("auto", "logistic", "mlp", "autoencoder_mlp", "two_stage", "siamese", *BASELINES)

Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]


class Data(Schema):
    root: Path | None = None
    manifest: Path | None = None
    table: Path | None = None
    labels: Path | None = None
    id: Text = "id"
    target: Text = "target"
    positive: Text | None = None
    patient: Text | None = None
    site: Text | None = None
    split: Text | None = None
    external: Texts = ()
    clinical: Texts = ()
    categorical: Texts = ()
    second_reader: Path | None = None
    exclude: Texts = ()
    regions: dict[str, Labels] | None = None
    blocks: dict[str, str] | None = None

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
    def named_columns(self) -> list[str]:
        """They are never features."""
        return [
            *filter(None, (self.id, self.target, self.patient, self.site, self.split)),
            *self.clinical,
            *self.categorical,
        ]

    @field_validator("target", mode="before")
    @classmethod
    def _one_column(cls, target: Any) -> Any:
        if isinstance(target, list | dict):
            raise ValueError("name one column of classes. radloom classifies; it does no survival analysis.")
        return target

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.manifest and self.table:
            raise ValueError("manifest and table are both set. Keep one.")
        if self.external and not self.split:
            raise ValueError("external names values of a column. Name that column in split.")
        if self.target.lower() in map(str.lower, (*self.clinical, *self.categorical)):
            raise ValueError(f"{self.target} is the target, and cannot be a clinical variable too.")
        for name in self.regions or ():
            if not re.fullmatch(r"[^\W_]+([_ -][^\W_]+)*", name):
                raise ValueError(f"name the region '{name}' with letters, digits and single underscores.")
        return self


class CrossValidation(Schema):
    folds: int = Field(5, ge=2, le=1000)
    repeats: int = Field(5, ge=1, le=1000)
    seed: int = Field(0, ge=0, lt=2**31)
    hold_out: Literal["patients", "sites"] = "patients"


class Prepare(Schema):
    scaling: Scaling = "robust"
    imputation: Imputation = "mean"
    combat: bool = False
    min_icc: float | None = Field(None, gt=0, le=1)


class Tracking(Schema):
    experiment: str = Field("radloom", min_length=1)
    model: str | None = Field(None, pattern=r"^\w[\w .-]*$")
    predictions: bool = False

    @property
    def registered_name(self) -> str:
        return self.model or re.sub(r"[^\w .-]+", "-", self.experiment).strip(" .-") or "radloom"


class Promote(Schema):
    min_auc: float = Field(0.6, ge=0, le=1)
    holdout: Path | None = None
    labels: Path | None = None


class Params(Schema):
    data: Data = Data()
    extract: Extract = Extract()
    cv: CrossValidation = CrossValidation()
    prepare: Prepare = Prepare()
    search: Search = Search()
    models: dict[str, Model] = Field({kind: typed_model(kind, {}) for kind in DEFAULT_MODELS}, min_length=1)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    tracking: Tracking = Tracking()
    promote: Promote = Promote()
    kubeflow: Kubeflow = Kubeflow()

    @field_validator("models", mode="before")
    @classmethod
    def _typed_by_kind(cls, models: Any) -> Any:
        if not isinstance(models, dict):
            return models
        return {name: typed_model(name, options) for name, options in models.items()}

    def chosen_models(self, names: Iterable[str] = ()) -> dict[str, Model]:
        """Each name is a key of `models`, or a kind with its defaults. No names stand for all of `models`."""
        known = {kind: typed_model(kind, {}) for kind in (*KINDS, *BASELINES)} | self.models
        for name in names:
            if name not in known:
                raise InputError(f"--model {name}: it is neither in `models` nor a kind. {suggestion(name, known)}")
        return {name: known[name] for name in names} or self.models


PATHS = (
    *(("data", key) for key in ("root", "manifest", "table", "labels", "second_reader")),
    ("extract", "settings"),
    *(("promote", key) for key in ("holdout", "labels")),
)


def load_params(file: Path | None = None, assignments: Iterable[str] = ()) -> Params:
    return Params.parse(
        read_values(file, assignments), str(file or ("params.yaml" if _has_default() else "Parameters"))
    )


def _has_default() -> bool:
    return Path("params.yaml").is_file()


def read_values(file: Path | None, assignments: Iterable[str]) -> dict[str, Any]:
    """As written. Paths in the file are relative to it, and paths given with `--set` to the working folder."""
    if file is None and _has_default():
        file = Path("params.yaml")
    values = read_yaml(file) if file else {}
    for section, key in PATHS:
        if file and isinstance(values.get(section), dict) and isinstance(written := values[section].get(key), str):
            values[section][key] = os.path.normpath(file.parent / Path(written.replace("\\", "/")).expanduser())
    values.setdefault("models", {kind: {} for kind in DEFAULT_MODELS})
    assign(values, assignments)
    return values


def assign(values: MutableMapping[str, Any], assignments: Iterable[str]) -> None:
    """Apply `KEY=VALUE` pairs, with dotted keys and YAML values."""
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write it as KEY=VALUE, such as cv.repeats=3.")
        *sections, last = key.strip().split(".")
        group = values
        for section in sections:
            if not isinstance(group.get(section), MutableMapping):
                group[section] = {}
            group = group[section]
        if sections == ["data"] and last in ("manifest", "table"):  # naming one source replaces the other
            group.pop("table" if last == "manifest" else "manifest", None)
        group[last] = parse_yaml(text, f"--set {key}")
