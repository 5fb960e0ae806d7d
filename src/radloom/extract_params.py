"""The `extract` section of the parameters, and what a region is made of."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from radloom.schema import Schema, as_list


def _label(value: Any) -> int | str:
    if isinstance(value, str) and value.strip():
        return value
    if type(value) in (int, float) and value >= 1 and value % 1 == 0:
        return int(value)
    raise ValueError(f"{value!r} is neither a label value (1 or more) nor the name of a segment.")


Label = Annotated[int | str, BeforeValidator(_label)]
Labels = Annotated[tuple[Label, ...], BeforeValidator(as_list), Field(min_length=1)]
Spacing = PositiveFloat | Annotated[tuple[NonNegativeFloat, ...], Field(min_length=2, max_length=3)]
FeatureSet = Literal["pyradiomics", "aerts", "rqa"]
PresetName = Literal["mri", "ct", "pet", "raw"]


class Recurrence(Schema):
    exact: bool = False
    radius: PositiveFloat = 1.0  # in standard deviations
    min_line: PositiveInt = 2


class Extract(Schema):
    """An option that may be a mapping is either one for all images, or given by image."""

    engine: Literal["native", "pyradiomics"] = "native"
    preset: PresetName | dict[str, PresetName] = "mri"
    settings: Path | dict[str, Any] | None = None
    sets: Annotated[tuple[FeatureSet, ...], BeforeValidator(as_list), Field(min_length=1)] = ("pyradiomics",)
    rqa: Recurrence = Recurrence()
    spacing: Spacing | dict[str, Spacing] | None = None
    in_plane: bool | dict[str, bool] = False
    bin_width: PositiveFloat | dict[str, PositiveFloat] | None = None
    wavelet: bool = False
    log_sigmas: Annotated[tuple[PositiveFloat, ...], BeforeValidator(as_list)] = ()
    series: str | dict[str, str] | None = None
    channel: NonNegativeInt | dict[str, NonNegativeInt] | None = None
    mask_channel: NonNegativeInt | None = None
    mask_threshold: PositiveFloat | None = None
    largest_piece: bool = False
    perturbations: int = Field(0, ge=0, le=20)

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        presets = set(self.preset.values()) if isinstance(self.preset, dict) else {self.preset}
        for option in ("spacing", "in_plane", "bin_width", "wavelet", "log_sigmas"):
            if getattr(self, option) and (self.settings or presets == {"raw"}):
                raise ValueError(f"{option} applies only to the presets mri, ct and pet. Remove it, or use one.")
        return self
