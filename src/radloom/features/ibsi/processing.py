"""How IBSI's scheme processes one image: the options of `extract.ibsi`, completed by the defaults of the modality."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from radloom.errors import InputError

OPTIONS = ("interpolation", "round", "range", "outliers", "ivh_bin_width", "ivh_bin_count")  # each image may differ
IVH_BINS = 1000  # IBSI's choice for intensities without a unit

_IVH_WIDTHS = {"pet": 0.1}
_LOWEST_EDGES = {"ct": -1000.0, "pet": 0.0}  # air, and no uptake
_INTERPOLATIONS = {"sitkNearestNeighbor": "nearest", "sitkLinear": "linear"}


@dataclass(frozen=True)
class Processing:
    """What the IBSI set needs beside the spacing, normalisation and bins, which all sets share.

    Attributes:
        interpolation: Of the image: `nearest`, `linear` or `cubic`.
        rounds: Whether intensities are rounded to whole numbers.
        low: The lower end of the re-segmentation range.
        high: Its upper end.
        outliers: Voxels more than so many standard deviations from the mean are removed.
        lowest_edge: Where bins of a fixed width start. None: at the ROI's minimum.
        ivh_bin_width: Of the intensity-volume histogram.
        ivh_bin_count: Of that histogram. With neither, it has a step for each whole number.
    """

    interpolation: str = "cubic"
    rounds: bool = False
    low: float | None = None
    high: float | None = None
    outliers: float | None = None
    lowest_edge: float | None = None
    ivh_bin_width: float | None = None
    ivh_bin_count: int | None = IVH_BINS

    @classmethod
    def of(cls, options: Mapping[str, Any], preset: str, setting: Mapping[str, Any]) -> Self:
        """For one image.

        Args:
            options: Those of `OPTIONS` that are given for it.
            preset: Its preset, or `raw` under a PyRadiomics parameter file.
            setting: The `setting` section of that file.
        """
        given = _from_parameter_file(setting) | {key: value for key, value in options.items() if value is not None}
        rounds = given.get("round", preset == "ct")
        low, high = given.get("range", (None, None))
        width, count = given.get("ivh_bin_width"), given.get("ivh_bin_count")
        if width and count:
            raise InputError("extract.ibsi sets both ivh_bin_width and ivh_bin_count for one image. Remove one.")
        if not (width or count) and (not rounds or preset == "mri" or setting.get("normalize")):
            width = _IVH_WIDTHS.get(preset)
            count = None if width else IVH_BINS
        return cls(
            interpolation=given["interpolation"],
            rounds=rounds,
            low=low,
            high=high,
            outliers=given.get("outliers"),
            lowest_edge=_LOWEST_EDGES.get(preset) if low is None else low,
            ivh_bin_width=width,
            ivh_bin_count=count,
        )


def _from_parameter_file(setting: Mapping[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {"interpolation": _INTERPOLATIONS.get(setting.get("interpolator", ""), "cubic")}
    limits = sorted(map(float, setting.get("resegmentRange") or ()))
    mode = setting.get("resegmentMode") or "absolute"
    if not limits:
        return options
    if mode == "absolute":
        low, high = (limit if abs(limit) < float("inf") else None for limit in [*limits, float("inf")][:2])
        return options | {"range": (low, high)}
    if mode == "sigma" and limits[0] == -limits[-1]:
        return options | {"outliers": limits[-1]}
    raise InputError(
        f"IBSI has no re-segmentation like resegmentMode: {mode} with this resegmentRange. "
        "Use an absolute range, or as many standard deviations below the mean as above it."
    )
