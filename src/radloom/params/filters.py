"""The filters of IBSI 2, as `extract.filters` lists them."""

from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    PositiveFloat,
    field_validator,
    model_validator,
)

from radloom.errors import suggestion
from radloom.schema import Schema, as_list

MAX_REACH = 256  # of a kernel from its centre, in voxels
MAX_FILTERS = 100

Padding = Literal["mirror", "nearest", "periodic", "zero"]
Level = Annotated[int, Field(ge=1, le=6)]

# How an option is written in a column's name, if not as its key and its value.
_LABELS = {
    "support": "{}", "kernels": "{}", "family": "{}", "band": "{}", "order": "{}", "padding": "{}", "sigma": "{}mm",
    "wavelength": "wavelength{}mm", "energy_distance": "energy{}", "planes": "{}planes", "dimensions": "{}D",
    "pooling": "pool{}", "bin_count": "bins{}", "bin_width": "width{}",
}  # fmt: skip
_SEVERAL = ("support", "sigma", "kernels", "wavelength", "angle", "family", "band", "level")  # these may be lists


def _not_all_zero(order: tuple[int, ...]) -> tuple[int, ...]:
    if not any(order):
        raise ValueError("the order along at least one axis must be above 0, as in [1, 0, 0].")
    return order


RieszOrder = Annotated[
    tuple[Annotated[int, Field(ge=0, le=9)], ...], Field(min_length=2, max_length=3), AfterValidator(_not_all_zero)
]


class Filter(Schema):
    DEFINING: ClassVar[tuple[str, ...]] = ()  # the options that its name always holds

    kind: str
    """Which [filter](filters.md#the-filters) it is: `mean`, `log`, `laws`, `gabor`, `wavelet`, `simoncelli` or
    `riesz`."""
    dimensions: Literal[2, 3] | None = None
    """`2` filters each slice by itself, and `3` the volume. Unset: as many as the filter's kernels, band or order name,
    or else as the textures are computed (`extract.in_plane` or `force2D`)."""
    padding: Padding = "mirror"
    """What the filter sees [past the edge of the scan](filters.md#padding)."""
    bin_count: int = Field(32, ge=2, le=1024)
    """The number of bins that the filtered image is [discretised](filters.md#discretisation) into, in each ROI."""
    bin_width: PositiveFloat | None = None
    """A fixed bin width in place of `bin_count`, in the unit of the filtered image. Only `mean` keeps the scan's
    unit."""

    @property
    def name(self) -> str:
        """The prefix of its columns: its kind, what defines it, and each option that is not at its default."""
        fields = type(self).model_fields
        own = [key for key in fields if key not in Filter.model_fields]
        parts = [self.kind]
        for key in (*own, *Filter.model_fields):
            value = getattr(self, key)
            if value is not None and (key in self.DEFINING or value != fields[key].default):
                parts.append(_LABELS.get(key, key + "{}").format(_written(value)))
        return "-".join(parts)

    @property
    def stated_axes(self) -> int | None:
        """The number of axes that its own options speak of."""
        return None

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.dimensions and self.stated_axes not in (None, self.dimensions):
            raise ValueError(f"{self.name} filters along {self.stated_axes} axes. Remove dimensions.")
        if self.bin_width and self.bin_count != Filter.model_fields["bin_count"].default:
            raise ValueError("bin_count and bin_width exclude each other. Remove one.")
        return self


class Mean(Filter):
    DEFINING = ("support",)

    kind: Literal["mean"] = "mean"
    support: int = Field(ge=3, le=2 * MAX_REACH + 1)
    """The side of the box that is averaged, as an odd number of voxels."""

    @field_validator("support")
    @classmethod
    def _has_a_centre(cls, support: int) -> int:
        if support % 2 == 0:
            raise ValueError(f"it must be odd, so that the box has a centre. Write {support + 1}.")
        return support


class Log(Filter):
    DEFINING = ("sigma",)

    kind: Literal["log"] = "log"
    sigma: PositiveFloat
    """The standard deviation of the Gaussian, in mm. A larger one brings out coarser texture."""
    cutoff: float = Field(4, ge=1, le=10)
    """How far the kernel reaches from its centre, in sigmas."""
    riesz: RieszOrder | None = None
    """Also applies the Riesz transform of this order along x, y and z, such as `[0, 2, 0]`."""

    @property
    def stated_axes(self) -> int | None:
        return len(self.riesz) if self.riesz else None


class Laws(Filter):
    DEFINING = ("kernels",)

    kind: Literal["laws"] = "laws"
    kernels: str
    """One kernel for each of x, y and z, such as `L5E5E5`, or two for slices. The kernels are L3, E3, S3, L5, E5, S5,
    W5 and R5."""
    pooling: Literal["max", "none"] = "max"
    """`max` takes the largest response over all right-angle rotations. With `none`, it depends on direction."""
    energy_distance: int | None = Field(None, ge=0, le=50)
    """Gives the texture energy: the mean absolute response within this many voxels along each axis. IBSI's example uses
    7. Unset: the response itself."""

    @property
    def stated_axes(self) -> int:
        return len(self.kernels) // 2

    @field_validator("kernels")
    @classmethod
    def _known_kernels(cls, kernels: str) -> str:
        known = ("L3", "E3", "S3", "L5", "E5", "S5", "W5", "R5")
        named = [kernels[start : start + 2].upper() for start in range(0, len(kernels), 2)]
        if len(named) not in (2, 3) or not set(named) <= set(known):
            raise ValueError(f"'{kernels}' is not two or three of {', '.join(known)}. Write, for example, L5E5E5.")
        return "".join(named)


class Gabor(Filter):
    DEFINING = ("sigma", "wavelength")

    kind: Literal["gabor"] = "gabor"
    sigma: PositiveFloat
    """The standard deviation of the Gaussian envelope along the wave, in mm."""
    wavelength: PositiveFloat
    """The length of the wave, in mm. It must span at least two voxels."""
    gamma: PositiveFloat = 1
    """The envelope's aspect ratio. Across the wave, its standard deviation is sigma / gamma."""
    angle: float | None = Field(None, ge=0, lt=360)
    """One direction of the wave, in degrees from x towards y. Unset: the responses of `angles` are pooled."""
    angles: int = Field(8, ge=2, le=36)
    """The number of directions that are spread evenly over 180 degrees, and pooled."""
    planes: Literal[1, 3] = 1
    """`1` filters each slice. `3` filters in the three orthogonal planes, and pools them."""
    pooling: Literal["mean", "max"] = "mean"
    """How the responses of the directions and planes are pooled."""

    @property
    def stated_axes(self) -> int:
        return 3 if self.planes == 3 else 2

    @model_validator(mode="after")
    def _one_choice_of_directions(self) -> Self:
        if self.angle is not None and self.angles != Gabor.model_fields["angles"].default:
            raise ValueError("angle and angles exclude each other. Remove one.")
        return self


class Wavelet(Filter):
    DEFINING = ("family", "band")

    kind: Literal["wavelet"] = "wavelet"
    family: str = "coif1"
    """A discrete wavelet of PyWavelets, such as `haar`, `db3` or `coif1`."""
    band: Annotated[str, Field(pattern="^[LH]{2,3}$")] | None = None
    """The low pass (L) or the high pass (H) for each of x, y and z, such as `LLH`, or two letters for slices. Unset:
    every band, but only one of those that pooling turns into each other."""
    level: Level = 1
    """The level of the undecimated transform. Each level doubles the scale."""
    pooling: Literal["mean", "max", "none"] = "mean"
    """How the responses of all right-angle rotations are pooled. With `none`, it depends on direction."""

    @property
    def stated_axes(self) -> int | None:
        return len(self.band) if self.band else None

    @model_validator(mode="after")
    def _known_and_short(self) -> Self:
        import pywt

        known = pywt.wavelist(kind="discrete")
        if self.family not in known:
            raise ValueError(f"unknown wavelet '{self.family}'. {suggestion(self.family, known)}")
        reach = pywt.Wavelet(self.family).dec_len // 2 * (2**self.level - 1)
        if reach > MAX_REACH:
            raise ValueError(f"{self.name} reaches {reach:,} voxels; the limit is {MAX_REACH}. Use a lower level.")
        return self


class Simoncelli(Filter):
    DEFINING = ("level",)

    kind: Literal["simoncelli"] = "simoncelli"
    level: Level = 1
    """The band of frequencies. Level 1 peaks at a wavelength of four voxels, and each level doubles that."""
    riesz: RieszOrder | None = None
    """Also applies the Riesz transform of this order along x, y and z, such as `[0, 2, 0]`."""

    @property
    def stated_axes(self) -> int | None:
        return len(self.riesz) if self.riesz else None


class Riesz(Filter):
    DEFINING = ("order",)

    kind: Literal["riesz"] = "riesz"
    order: RieszOrder
    """The order of the derivative along x, y and z, such as `[1, 0, 0]`, or two numbers for slices."""

    @property
    def stated_axes(self) -> int:
        return len(self.order)


KINDS = {each.model_fields["kind"].default: each for each in (Mean, Log, Laws, Gabor, Wavelet, Simoncelli, Riesz)}


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return "".join(map(str, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _one_for_each_value(filters: Any) -> list[Any]:
    """A filter with lists, such as `sigma: [1, 2]`, stands for every combination of their values."""
    single = []
    for written in as_list(filters):
        options = dict(written) if isinstance(written, dict | Filter) else {"kind": written}
        if "kind" not in options:
            raise ValueError(f"each filter needs a kind, as in  {{kind: log, sigma: 2}}. They are {', '.join(KINDS)}.")
        if str(options["kind"]) not in KINDS:
            raise ValueError(f"unknown kind '{options['kind']}'. {suggestion(options['kind'], KINDS)}")
        listed = [key for key in _SEVERAL if isinstance(options.get(key), list | tuple) and options[key]]
        for values in product(*(options[key] for key in listed)):
            single.append(options | dict(zip(listed, values, strict=True)))
            if len(single) > MAX_FILTERS:
                raise ValueError(f"the limit is {MAX_FILTERS} filters. List fewer.")
    return single


def _each_once(filters: tuple[Filter, ...]) -> tuple[Filter, ...]:
    names = [each.name for each in filters]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{name} is listed twice. Remove one.")
    return filters


AnyFilter = Annotated[Mean | Log | Laws | Gabor | Wavelet | Simoncelli | Riesz, Discriminator("kind")]
Filters = Annotated[tuple[AnyFilter, ...], BeforeValidator(_one_for_each_value), AfterValidator(_each_once)]
