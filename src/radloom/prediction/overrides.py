"""What may differ between the training cases and new ones. The bundle fixes all other parameters."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from radloom.errors import Finding, InputError, listing
from radloom.params.study import set_values

OUTCOME_KEYS = ("target", "time", "event", "event_values")
_SHEET_KEYS = ("page", "labels", "labels_page", "labels_id", "labels_by")
_DATA_KEYS = ("id", *OUTCOME_KEYS, *_SHEET_KEYS, "joined_table", "exclude", "regions", "site", "patient")
_EXTRACT_KEYS = ("series", "channel", "mask_channel", "encoder_folder")  # they say where something is


@dataclass(frozen=True)
class Overrides:
    """How new cases are laid out, where training's were otherwise.

    Attributes:
        data: Keys of the section `data`.
        extract: Keys of the section `extract`.
    """

    data: dict[str, Any] = field(default_factory=dict)
    extract: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, overrides: Mapping[str, Any], data_keys: Collection[str] = _DATA_KEYS) -> Self:
        """From dotted keys, as with `--set`. `data_keys` are those of `data` that may be set."""
        values: dict[str, Any] = {}
        set_values(values, overrides)
        allowed = {"data": data_keys, "extract": _EXTRACT_KEYS}
        for section, given in values.items():
            if not isinstance(given, dict) or given.keys() - set(allowed.get(section, ())):
                settable = [f"{name}.{key}" for name, keys in allowed.items() for key in keys]
                raise InputError(f"The bundle fixes all parameters but {listing(settable, len(settable))}.")
        return cls(values.get("data", {}), values.get("extract", {}))


def without_params_file(finding: Finding) -> Finding:
    """The readers' advice is for a study. A trained model reads no params.yaml, and fixes most settings."""
    if set(re.findall(r"\bextract\.(\w+)", finding.fix)) - set(_EXTRACT_KEYS):
        return finding._replace(fix="The model's settings are fixed, so correct the file or give another.")

    def as_option(line: re.Match[str]) -> str:
        quote = "'" if '"' in line[2] else '"'
        return f"the option  --set {quote}{line[1]}={line[2]}{quote}"

    return finding._replace(fix=re.sub(r"to params\.yaml: +(\S+): (.*)", as_option, finding.fix))
