"""A request's fields as one case. They are the columns of one row of the sheet that `radloom predict` takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

from radloom.cohort.sheets.manifest import file_columns
from radloom.columns import JOINED
from radloom.errors import InputError, listing
from radloom.extraction.settings_digest import settings_digest
from radloom.inference.bundle import SETTINGS_DIGEST, Bundle
from radloom.inference.categories import known_levels
from radloom.inference.spelling import normalise_name, spelling
from radloom.levels import NO_VALUE
from radloom.prediction.features import file_column, scan_features

REGIONS = "regions"
LONGEST_ID = 200


class Upload(NamedTuple):
    """A file of a request, once it is saved."""

    path: Path
    client_name: str
    sha256: str


@dataclass(frozen=True)
class Submission:
    """One case, as it was sent.

    Attributes:
        id: Its name.
        values: The model's inputs that came as fields.
        files: By kind and name, its images and masks. None if its features were sent.
        regions: JSON for `data.regions`, if its ROIs have other labels or names than the server expects.
        label: The label of its mask to measure, from the field `Label`.
        mask_channel: The layer of its mask to measure, from the field `Label_channel`.
    """

    id: str
    values: dict[str, float | str]
    files: dict[tuple[str, str], Upload] | None = None
    regions: str = ""
    label: int | None = None
    mask_channel: int | None = None


class Fields:
    """By name, in any letter case. A value is an `Upload`, text, or whatever JSON holds."""

    def __init__(self, values: Mapping[str, Any]):
        self.values = values
        self._folded = {normalise_name(name): name for name in values}

    def find(self, *names: str) -> str | None:
        """The field with the first of these names."""
        for name in names:
            if name in self.values:
                return name
            if found := self._folded.get(normalise_name(name)):
                return found
        return None

    def text(self, *names: str) -> str:
        """Empty for a field that is absent."""
        name = self.find(*names)
        value = None if name is None else self.values[name]
        if not isinstance(value, str | int | float | None):
            raise InputError(
                f"The field {name} must be one number or text.", "Send it as a plain field, not as a file."
            )
        return "" if value is None else str(value).strip()

    def number(self, name: str) -> float:
        if type(self.values[name]) is float:
            return self.values[name]
        text = self.text(name)
        try:
            return nan if spelling(text) in NO_VALUE else float(text)
        except ValueError:
            cause = f"The field {name} is {text[:40]!r}, which is not a number."
            raise InputError(cause, "Write it with a decimal point, or leave it empty if it is missing.") from None


class Interface:
    """The fields that a model takes.

    Attributes:
        files: The kind and the name of each image and mask. A model that cannot measure scans has none.
        inputs: The type of each input, for a request with features.
        beside_scans: Those of `inputs` that a request with scans needs too.
        levels: Of each category.
        settings_digest: What features must state, if the model extracts them itself.
    """

    def __init__(self, bundle: Bundle):
        self._scan_features = scan_features(bundle)
        recipe = bundle.extraction if self._scan_features else None
        self.files = [(kind, name) for kind in ("image", "mask") for name in recipe[kind]] if recipe else []
        self.inputs = bundle.inputs
        measured = set(self._scan_features)
        self.beside_scans = {name: kind for name, kind in self.inputs.items() if name not in measured}
        self.levels = known_levels(bundle.categories)
        self.settings_digest = settings_digest(recipe) if recipe else None
        self._id_column = bundle.sheet["id"]
        self._other_roles = {normalise_name(str(name)) for name in (*bundle.sheet.values(), *self.beside_scans)}

    def case_id(self, fields: Fields) -> str:
        name = fields.text("id", self._id_column)
        if not 0 < len(name) <= LONGEST_ID or not name.isprintable():
            raise InputError(f"The field id must name the case, in one line of up to {LONGEST_ID} characters.")
        if "\N{REPLACEMENT CHARACTER}" in name:  # two patients' names could become one
            raise InputError("The field id is not in UTF-8.", "Send it in that encoding.")
        return name

    def submission(self, fields: Fields) -> Submission:
        """Fields that the model does not take are ignored."""
        case = self.case_id(fields)
        has_files = any(isinstance(value, Upload) for value in fields.values.values())
        if not self.files:
            return Submission(case, self._values(fields, self.inputs, has_files))
        if fields.values.keys().isdisjoint(self._scan_features) and not fields.find(self._scan_features[0]):
            values = self._values(fields, self.beside_scans)
            regions = fields.text(REGIONS) if REGIONS not in self._other_roles else ""
            label, channel = self._choice(fields, "Label", least=1), self._choice(fields, "Label_channel", least=0)
            return Submission(case, values, self._files(fields), regions, label, channel)
        if has_files:
            raise InputError("The request has both files and the model's features.", "Send one or the other.")
        self._check_settings(fields.text(SETTINGS_DIGEST))
        return Submission(case, self._values(fields, self.inputs))

    def _values(self, fields: Fields, inputs: Mapping[str, type], has_files: bool = False) -> dict[str, float | str]:
        found = {name: fields.find(name, name.removeprefix(JOINED)) for name in inputs}
        if missing := [name for name, given in found.items() if given is None]:
            fix = "Add them; send an empty value or null where one is missing."
            if has_files:
                fix = "This model cannot measure images. Send these fields."
            raise InputError(f"The request lacks {len(missing):,} of the model's inputs: {listing(missing, 4)}.", fix)
        return {
            name: fields.number(given) if inputs[name] is float else self._level(name, fields.text(given))
            for name, given in found.items()
            if given is not None
        }

    def _level(self, name: str, text: str) -> str:
        if spelling(text) in NO_VALUE:
            return ""
        if name in self.levels and spelling(text) not in map(spelling, self.levels[name]):
            cause = f"The field {name} is {text[:40]!r}, and training had {listing(self.levels[name], 20)}."
            raise InputError(cause, "Spell it alike, or leave it empty to count as missing.")
        return text

    def _files(self, fields: Fields) -> dict[tuple[str, str], Upload]:
        names = [name for name in fields.values if normalise_name(name) not in self._other_roles]
        columns = {kind: file_columns(names, kind) for kind in ("image", "mask")}
        if missing := [file_column(kind, name) for kind, name in self.files if name not in columns[kind]]:
            raise InputError(
                f"The request has neither the model's features nor the file {listing(missing)}.",
                "Add it to a multipart form; send an empty field where a case has no such file.",
            )
        files = {}
        for kind, name in self.files:
            value = fields.values[columns[kind][name]]
            if isinstance(value, Upload):
                files[kind, name] = value
            elif value not in ("", None):
                cause = f"The field {columns[kind][name]} is no file, and the server opens no path."
                raise InputError(cause, f"Upload the file, as with  curl -F {file_column(kind, name)}=@FILE")
        return files

    def _choice(self, fields: Fields, name: str, least: int) -> int | None:
        """As in PyRadiomics' batch file, beside one plain `image` and `mask`. In other letters it may be a class."""
        if any(own_name for _, own_name in self.files) or normalise_name(name) in self._other_roles:
            return None
        text = spelling(fields.text(name))
        if text.isdecimal() and len(text) < 10 and int(text) >= least:
            return int(text)
        if text and name in fields.values:
            raise InputError(f"The field {name} picks a part of the mask.", f"Give a whole number from {least}.")
        return None

    def _check_settings(self, stated: str) -> None:
        fix = "Send the scan and its mask, or features from `radloom predict --inputs`."
        if not stated:
            raise InputError(
                f"The features do not say how they were extracted: the field {SETTINGS_DIGEST} is missing.",
                f"{fix} After `radloom extract`, the digest is in extract.json.",
            )
        if stated != self.settings_digest:
            raise InputError(
                f"The features were extracted with other settings than the model's: their {SETTINGS_DIGEST} differs.",
                f"{fix} GET /model gives the model's settings.",
            )
