"""Writes parameters.md from the types in `radloom.params` and their docstrings: `make docs`."""

import ast
import inspect
from dataclasses import MISSING, fields
from itertools import pairwise
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import yaml
from pydantic_core import PydanticUndefined, to_jsonable_python

from radloom import BlockAutoencoder, ChainClassifier, TwoStageClassifier
from radloom.models.kinds import KINDS
from radloom.models.tuning import Tuning
from radloom.params import filters, models
from radloom.params.study import DEFAULT_MODELS, DEFAULT_REGRESSORS, Params
from radloom.schema import Schema

PAGE = Path(__file__).with_name("parameters.md")
_TOP = """\
# Parameters

<!-- Written by `make docs` from src/radloom/params. -->

Commands read `params.yaml`, or the file in `--params`, and then each `--set KEY=VALUE`. Paths in the file are relative
to it, and paths in `--set` to the working folder. An unknown key is an error that suggests the nearest one.
"""
_MODELS = f"""\
## models

Each name (`[a-z0-9_]+`) holds a `kind` and its options. Without this section, the models are
{", ".join(f"`{name}`" for name in DEFAULT_MODELS)}. For survival or a number they are
{", ".join(f"`{name}`" for name in DEFAULT_REGRESSORS)}. The last two are baselines.

```yaml
models:
  texture_svm:
    kind: svm
    columns: ["*_glcm_*", "*_glrlm_*"]
    select: {{alpha: 0.05, correlation: 0.9}}
    reduce: pca
    latent_size: auc
```
"""
_WORDS = {bool: "true or false", int: "whole number", float: "number", str: "text", Path: "path", Any: "any"}
# An option that is not written keeps its estimator's default.
_DEFAULTS = {models.KINDS[kind]: each.classifier().get_params() for kind, each in KINDS.items()} | {
    models.Search: BlockAutoencoder().get_params() | {"separate": False},
    models.Model: {"error_threshold": ChainClassifier().error_threshold, "threshold": 0.5},
    models.Tune: {field.name: field.default for field in fields(Tuning) if field.default is not MISSING},
    models.TwoStage: TwoStageClassifier().get_params(deep=False),
}


def page() -> str:
    parts = [_TOP]
    for name, field in Params.model_fields.items():
        if name == "models":
            parts += [_MODELS, _table(models.Model), *_kinds()]
        elif section := _section(field.annotation):
            parts += [f"## {name}\n", _table(section), *(_filters() if name == "extract" else [])]
        else:
            parts += [f"## {name}\n", _table(Params, [name])]
    return "\n".join(parts)


def _filters() -> list[str]:
    common = list(filters.Filter.model_fields)
    parts = ["### filters\n", "Each entry of `extract.filters` takes these keys.\n", _table(filters.Filter)]
    for kind, schema in filters.KINDS.items():
        own = [key for key in schema.model_fields if key not in common]
        parts += [f"With `kind: {kind}`:\n", _table(schema, own)]
    return parts


def _kinds() -> list[str]:
    parts = []
    for kind, schema in models.KINDS.items():
        own = [key for key in schema.model_fields if key not in models.Model.model_fields]
        if own and schema is not models.AutoencoderMlp:
            tuned = f"\n`tune` searches `{_written(schema.SPACE)}`.\n" if schema.SPACE else ""
            if schema.PAPER_SPACE:
                tuned += f"With `recipe: paper` it searches `{_written(schema.PAPER_SPACE)}`.\n"
            parts += [f"### {kind}\n", _table(schema, own) + tuned]
    return parts


def _table(schema: type[Schema], keys: list[str] | None = None) -> str:
    about = f"{inspect.cleandoc(schema.__doc__)}\n\n" if schema.__doc__ else ""
    rows = [("key", "takes", "default", "meaning"), ("---",) * 4, *_rows(schema, keys)]
    return about + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _rows(schema: type[Schema], keys: list[str] | None = None, prefix: str = "") -> list[tuple[str, ...]]:
    rows, meanings = [], _docstrings(schema)
    for key in keys or schema.model_fields:
        field = schema.model_fields[key]
        default = _DEFAULTS.get(schema, {}).get(key) if field.default is None else field.default
        inner = _section(field.annotation)
        shown = "" if inner or default in (None, (), PydanticUndefined) else f"`{_written(default)}`"
        if not inner or key in meanings:
            rows.append((f"`{prefix}{key}`", _takes(field.annotation), shown, meanings.get(key, "")))
        if inner and inner not in (models.Autoencoder, models.Model):  # those have tables of their own
            rows += _rows(inner, prefix=f"{prefix}{key}.")
    return rows


def _docstrings(schema: type[Schema]) -> dict[str, str]:
    found = {}
    for base in reversed(schema.__mro__[: schema.__mro__.index(Schema)]):
        for field, text in pairwise(ast.parse(inspect.getsource(base)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[field.target.id] = " ".join(text.value.value.split())
    return found


def _section(annotation: Any) -> type[Schema] | None:
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return next((each for each in options if isinstance(each, type) and issubclass(each, Schema)), None)


def _takes(annotation: Any) -> str:
    origin, parts = get_origin(annotation), [part for part in get_args(annotation) if part is not type(None)]
    if origin is Literal:
        return ", ".join(f"`{part}`" for part in parts)
    if origin in (Union, UnionType):
        return "; ".join(map(_takes, parts))
    if origin is Annotated:
        return _takes(parts[0])
    if origin in (tuple, list):
        return f"list of {_takes(parts[0])}" if get_origin(parts[0]) is Literal else "list"
    return _WORDS.get(annotation, "mapping")


def _written(value: Any) -> str:
    text = yaml.safe_dump([to_jsonable_python(value, exclude_none=True)], default_flow_style=True, width=999)
    return text.strip()[1:-1]


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
