"""The `extract` section of the parameters, and what an ROI is made of."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    field_validator,
    model_validator,
)

from radloom.params.filters import Filters
from radloom.schema import Schema, Text, as_list


def _label(value: Any) -> int | str:
    if isinstance(value, str) and value.strip():
        return value
    if type(value) in (int, float) and value >= 1 and value % 1 == 0:
        return int(value)
    raise ValueError(f"{value!r} is neither a label value (1 or more) nor the name of a segment.")


Label = Annotated[int | str, BeforeValidator(_label)]
Labels = Annotated[tuple[Label, ...], BeforeValidator(as_list), Field(min_length=1)]
Spacing = PositiveFloat | Annotated[tuple[NonNegativeFloat, ...], Field(min_length=2, max_length=3)]
VoxelSize = PositiveFloat | Annotated[tuple[PositiveFloat, ...], Field(min_length=2, max_length=3)]
HandcraftedSet = Literal["pyradiomics", "ibsi", "aerts", "rqa"]  # the modules of features/sets/, in column order
SetName = Literal[HandcraftedSet, "deep"]
ViewLayout = Literal["auto", "orthogonal", "parallel", "single"]
DEEP_OPTIONS = ("encoder", "encoder_folder", "encoder_digest", "view_size", "views", "window")
PresetName = Literal["mri", "ct", "pet", "ultrasound", "raw"]


def _ordered(limits: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    low, high = limits
    if low is not None and high is not None and low > high:
        raise ValueError(f"write the lower limit first: [{high:g}, {low:g}].")
    return limits


Distance = Annotated[float, Field(ge=-200, le=200)]  # in mm
IntensityRange = Annotated[tuple[float | None, float | None], AfterValidator(_ordered)]


def _rising(window: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(window)):
        raise ValueError("write the intensities from black to white, each above the last. They are no level and width.")
    return window


Window = Annotated[tuple[float, ...], Field(min_length=2), AfterValidator(_rising)]


class DerivedRegion(Schema):
    """A ring around another region, or a rim inside it. See [Rings](images.md#rings-and-rims)."""

    model_config = ConfigDict(serialize_by_alias=True)

    of: Text
    start: Distance | None = Field(None, alias="from")
    to: Distance = 0
    within: Text | None = None
    range: IntensityRange | dict[str, IntensityRange] | None = None

    @model_validator(mode="after")
    def _has_thickness(self) -> Self:
        if self.start is not None and self.start >= self.to:
            raise ValueError(
                "from must be less than to. The 5 mm around a region are  from: 0, to: 5  and its outer 2 mm are  "
                "from: -2, to: 0"
            )
        return self


def _labels_or_derived(region: Any) -> Any:
    """Chosen by form, so that an error speaks only of what the user meant."""
    if isinstance(region, dict | DerivedRegion):
        return DerivedRegion.model_validate(region)
    return _LABELS.validate_python(region)


_LABELS: TypeAdapter[tuple[int | str, ...]] = TypeAdapter(Labels)
RegionSource = Annotated[Labels | DerivedRegion, BeforeValidator(_labels_or_derived)]


class Recurrence(Schema):
    exact: bool = False
    """How two states are judged to [recur](features.md#recurrence-features). `false` uses the paper's grid
    approximation. `true` uses the exact maximum norm, which is as fast and gives fewer zeros."""
    radius: PositiveFloat = 1.0
    """How close two states must be to recur, in standard deviations. Raise it if many recurrence features are 0."""
    min_line: PositiveInt = 2
    """The shortest diagonal line of the recurrence plot that counts in the features DET and L, in points."""


IbsiFamily = Literal[
    "morphology", "autocorrelation", "local_intensity", "statistics", "histogram", "ivh",
    "glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm",
]  # fmt: skip
Aggregation = Literal["2D_avg", "2D_comb", "2_5D_avg", "2_5D_comb", "3D_avg", "3D_comb"]
Interpolation = Literal["nearest", "linear", "cubic"]
BinCount = Annotated[int, Field(ge=2, le=4096)]


class Ibsi(Schema):
    families: Annotated[tuple[IbsiFamily, ...], BeforeValidator(as_list), Field(min_length=1)] = get_args(IbsiFamily)
    """The [families](ibsi.md#features) of the set `ibsi`. `autocorrelation` is Moran's I and Geary's C, which take most
    of a large ROI's time."""
    aggregations: Annotated[tuple[Aggregation, ...], BeforeValidator(as_list)] = ()
    """How texture matrices are [combined over slices and directions](ibsi.md#aggregations). Each one adds its columns.
    Unset: `3D_comb`, or `2_5D_comb` with `in_plane`, or `2D_comb` for a 2-D image."""
    interpolation: Interpolation | dict[str, Interpolation] | None = None
    """How the set `ibsi` interpolates an image to `extract.spacing`. Masks are always interpolated linearly. Unset:
    `cubic`, a cubic spline."""
    round: bool | dict[str, bool] | None = None
    """Rounds the intensities to whole numbers, after any interpolation. Unset: only under the preset `ct`."""
    range: IntensityRange | dict[str, IntensityRange] | None = None
    """Re-segments each ROI to the intensities in `[low, high]`, where `null` leaves an end open. Bins of a fixed width
    start at `low`. Its unit is that of `extract.bin_width`. Unset: all voxels count."""
    outliers: PositiveFloat | dict[str, PositiveFloat] | None = None
    """Then removes the voxels that lie more than so many standard deviations from the ROI's mean. IBSI uses 3. Unset:
    none is removed."""
    ivh_bin_width: PositiveFloat | dict[str, PositiveFloat] | None = None
    """The bin width of the intensity-volume histogram. Unset: whole numbers if intensities are rounded, and 0.1 under
    `pet`."""
    ivh_bin_count: PositiveInt | dict[str, PositiveInt] | None = None
    """The number of bins of the intensity-volume histogram, in place of a width. Unset: 1,000, if no width applies."""


class Extract(Schema):
    """See [Features](features.md) and [Images and masks](images.md).

    Most options that take a mapping use it to give each image its own value: `preset: {t1: mri, pet: pet}`.
    """

    engine: Literal["native", "pyradiomics"] = "native"
    """What computes the features. `pyradiomics` needs [PyRadiomics installed](pyradiomics.md#seeing-for-yourself) and
    is slower. Use it for LBP3D, or to compare."""
    preset: PresetName | dict[str, PresetName] = "mri"
    """The [intensity normalisation and discretisation](features.md#presets) for the modality. If it is not set and the
    scans seem to be CT or PET, the study stops and asks for it."""
    settings: Path | dict[str, Any] | None = None
    """A [PyRadiomics parameter file](pyradiomics.md#a-parameter-file), or its sections written here. It replaces the
    preset. Use it to repeat a published protocol."""
    sets: Annotated[tuple[SetName, ...], BeforeValidator(as_list), Field(min_length=1)] = ("pyradiomics",)
    """The [feature sets](features.md#feature-sets) to compute. `ibsi` is the [IBSI standard](ibsi.md). `aerts` and
    `rqa` are those of Mahajan et al. 2020. `deep` is the [embedding by a pretrained encoder](deep.md), and needs an
    extra."""
    ibsi: Ibsi = Ibsi()
    rqa: Recurrence = Recurrence()
    spacing: Spacing | dict[str, Spacing] | None = None
    """The voxel size to resample to, in mm: one number, or `[x, y, z]`, where 0 leaves an axis as it is. With
    `in_plane`, z is the axis across the slices. Set it if voxel sizes differ between cases. Unset: no resampling."""
    in_plane: bool | dict[str, bool] = False
    """Computes textures and wavelets within slices, not in 3-D. Set it for thick slices. The slice axis is the one
    whose spacing differs from the other two."""
    bin_width: PositiveFloat | dict[str, PositiveFloat] | None = None
    """Discretises intensities with this fixed bin width, in place of the preset's bins. Its unit is HU under `ct`, SUV
    under `pet`, and standard deviations under `mri`. Lower it if the check finds too few grey levels."""
    bin_count: BinCount | dict[str, BinCount] | None = None
    """Discretises each ROI's intensities into this fixed number of bins, in place of the preset's bins. Set it for
    intensities without a unit, or to repeat a published protocol."""
    wavelet: bool = False
    """Also computes the intensity and texture features on each wavelet band (coif1): eight bands in 3-D, and four in
    2-D."""
    log_sigmas: Annotated[tuple[PositiveFloat, ...], BeforeValidator(as_list)] = ()
    """Also computes the intensity and texture features on a Laplacian of Gaussian (LoG) image for each of these sigmas,
    in mm. A larger sigma brings out coarser texture."""
    filters: Filters = ()
    """Also computes the intensity and texture features on the images from these [filters of IBSI 2](filters.md), such
    as `[{kind: log, sigma: [1.5, 3]}, {kind: laws, kernels: L5E5E5}]`. They apply under every preset and beside a
    parameter file. Their options are [listed below](#filters)."""
    series: str | dict[str, str] | None = None
    """The [DICOM series](images.md#dicom) to read, by description, number, UID or modality. Set it if a folder holds
    several series, or a file holds several volumes or frames."""
    channel: NonNegativeInt | dict[str, NonNegativeInt] | None = None
    """The volume of a 4-D image, or the channel of a colour image, to read, counted from 0. Images with only one ignore
    it."""
    voxel_size: VoxelSize | dict[str, VoxelSize] | None = None
    """The voxel size in mm of images that [state none](images.md#voxel-size), such as PNG: one number, `[x, y]` or `[x,
    y, z]`. Unset: their lengths are in pixels."""
    mask_channel: NonNegativeInt | None = None
    """The layer to read from a mask with several layers, counted from 0. Unset: the `label_channel` of a PyRadiomics
    parameter file."""
    mask_threshold: PositiveFloat | None = None
    """Turns a probability mask into an ROI: the voxels at or above this value. Without `data.regions`, it applies to
    any mask with several values."""
    largest_piece: bool = False
    """Keeps only the largest connected component of each ROI. Voxels that touch at a corner are connected. Set it if
    the segmentations have stray specks."""
    perturbations: int = Field(0, ge=0, le=20)
    """How many randomly perturbed copies of each ROI are measured, up to 20. They stand in for a second reader when
    `prepare.min_icc` filters features by their stability."""
    encoder: str = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
    """The [image encoder](deep.md#the-encoder) of the set `deep`: a model of the Hugging Face hub, as `owner/model` or
    `owner/model@revision`. It is downloaded once."""
    encoder_folder: Path | None = None
    """A folder with an encoder's files, which is used in place of `extract.encoder`. Set it for your own encoder, or on
    a machine without a connection."""
    encoder_digest: str | None = Field(None, pattern="^[0-9a-f]{64}$")
    """The digest that the encoder's files must have, as `extract.json` records it. Set it to be sure that a repeated
    study uses the same weights. Unset: any."""
    view_size: int | None = Field(None, ge=32, le=1024)
    """The side in pixels of the [views](deep.md#views) that the encoder sees. The time grows with its square. A
    multiple of the encoder's patch size, 14 for DINOv2, is best. Unset: 224 for an ROI with one view, and 112 for one
    with three."""
    views: ViewLayout = "auto"
    """Which slices of a 3-D ROI the encoder sees: the largest along each axis (`orthogonal`), three of the scan's own
    (`parallel`), or the largest of those (`single`). `auto` takes `parallel` for slices over 4.5 mm apart, and else
    `orthogonal`. Set it if a cohort has thick and thin slices."""
    window: Window | dict[str, Window] | None = None
    """The intensities that the encoder sees as black and as white, such as `[-160, 240]` for soft tissue in CT. More
    values are spread evenly over the greys between. Unset: the [window of the preset](deep.md#windows)."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        presets = set(self.preset.values()) if isinstance(self.preset, dict) else {self.preset}
        for option in ("spacing", "in_plane", "bin_width", "bin_count", "wavelet", "log_sigmas"):
            if getattr(self, option) and (self.settings or presets == {"raw"}):
                raise ValueError(f"{option} applies only to the presets other than raw. Remove it, or use one.")
        if self.filters and not set(self.sets) - {"rqa", "deep"}:
            raise ValueError("filters apply to neither rqa nor deep. Remove them, or add pyradiomics to extract.sets.")
        if "ibsi" not in self.sets and self.ibsi != Ibsi():
            raise ValueError("ibsi applies only to the IBSI set. Remove it, or add ibsi to extract.sets.")
        for option in DEEP_OPTIONS:
            if "deep" not in self.sets and getattr(self, option) != type(self).model_fields[option].default:
                raise ValueError(f"{option} applies only to deep features. Remove it, or add deep to extract.sets.")
        return self

    @field_validator("encoder")
    @classmethod
    def _is_on_the_hub(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?", name):
            raise ValueError(f"'{name}' is not of the form owner/model. A folder goes in extract.encoder_folder.")
        return name
