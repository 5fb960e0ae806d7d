"""The `extract` section of the parameters, and what a region is made of."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from radloom.schema import Schema, as_list

Labels = Annotated[tuple[PositiveInt, ...], BeforeValidator(as_list), Field(min_length=1)]
FeatureSet = Literal["pyradiomics", "aerts", "rqa"]
PresetName = Literal["mri", "ct", "pet", "raw"]


class Recurrence(Schema):
    exact: bool = False
    radius: PositiveFloat = 1.0  # in standard deviations
    min_line: PositiveInt = 2


class Extract(Schema):
    engine: Literal["native", "pyradiomics"] = "native"
    preset: PresetName | dict[str, PresetName] = "mri"
    settings: Path | dict[str, Any] | None = None
    sets: Annotated[tuple[FeatureSet, ...], BeforeValidator(as_list), Field(min_length=1)] = ("pyradiomics",)
    rqa: Recurrence = Recurrence()
    spacing: PositiveFloat | Annotated[tuple[NonNegativeFloat, ...], Field(min_length=2, max_length=3)] | None = None
    in_plane: bool = False
    wavelet: bool = False
    log_sigmas: Annotated[tuple[PositiveFloat, ...], BeforeValidator(as_list)] = ()

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        presets = set(self.preset.values()) if isinstance(self.preset, dict) else {self.preset}
        for option in ("spacing", "in_plane", "wavelet", "log_sigmas"):
            if getattr(self, option) and (self.settings or presets == {"raw"}):
                raise ValueError(f"{option} applies only to the presets mri, ct and pet. Remove it, or use one.")
        return self
