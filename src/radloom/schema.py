"""Typed settings from YAML: the base of radloom's parameters and of PyRadiomics' parameter files."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from radloom.errors import InputError, suggestion


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def as_switch(section: Any) -> Any:
    """`true` stands for a section with its defaults, and `false` for none."""
    return {"True": {}, "yes": {}, "False": None, "no": None, "none": None}.get(str(section), section)


Text = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)]


class Schema(BaseModel):
    """A frozen group of settings in which an unknown key is an error."""

    # A validator is built on first use, since `predict` needs few of them.
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if values is None:  # a heading with nothing under it
            return {}
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields and key not in cls._keys():
                raise PydanticCustomError("unknown_key", "{why}", {"key": key, "why": cls.explain_unknown(key)})
        return values

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        return f"unknown key. {suggestion(key, cls._keys())}"

    @classmethod
    def _keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def parse(cls, values: object, source: str) -> Self:
        """Validate `values`, or raise an `InputError` that names `source` and each wrong key."""
        try:
            return cls.model_validate(values)
        except ValidationError as invalid:
            errors: dict[str, str] = {}
            for error in invalid.errors():
                path = [*error["loc"], error.get("ctx", {}).get("key", "")]
                # pydantic puts the members of a union into the path; users never wrote those.
                key = ".".join(str(part) for part in path if part != "" and not set(str(part)) & set("[<"))
                message = error["msg"].removeprefix("Value error, ")
                if error["type"] not in ("unknown_key", "value_error"):
                    message += f", but it is {error['input']!r}."
                errors.setdefault(key, f"{source}{', ' if key else ''}{key}: {message}")
            raise InputError("\n".join(errors.values())) from None


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which plain YAML would silently keep the last, and leaves names as typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def _integer(self, node: yaml.ScalarNode) -> int | str:
        """Ids such as 007 and 1_2 stay text; YAML 1.1 would read 7 and 12."""
        return int(node.value) if re.fullmatch(r"[-+]?(0|[1-9]\d*)", node.value) else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader._integer)
# Dates and the class names yes, no, on and off stay text too. A boolean key still accepts those words.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_constructor(
    "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value)
)


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML (UTF-8, indented with spaces): {error}") from None


def as_yaml(value: object) -> str:
    """On one line, as a message offers it for params.yaml or --set."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)[1:-2]


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no parameter file {path}. Check the path.")
    values = parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold 'key: value' lines.")
    return values
