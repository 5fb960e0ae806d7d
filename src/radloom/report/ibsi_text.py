"""The settings of the IBSI set, in the words of a methods section. They are those that IBSI's guidelines ask for."""

from collections.abc import Iterator, Sequence

from radloom.columns import Column
from radloom.features.ibsi.names import AGGREGATIONS, DIRECTIONAL, TEXTURES, identify
from radloom.features.ibsi.processing import IVH_BINS, Processing
from radloom.report.formats import words

DEFINITIONS = (
    "IBSI features were computed as the Image Biomarker Standardisation Initiative defines them (Zwanenburg et al. "
    "2020); radloom meets all its reference values. Their permanent identifiers are listed in the supplement."
)
ON_FILTERED_IMAGES = (
    "Filtered images were measured in the ROI of the unfiltered image. On them, bins of a fixed width started at the "
    f"ROI's minimum, and the intensity-volume histogram had {IVH_BINS:,} bins."
)

_INTERPOLATIONS = {"nearest": "nearest-neighbour", "linear": "linear", "cubic": "cubic spline"}
_TEXTURE_PARAMETERS = {
    "glcm": "Co-occurrence matrices were symmetric.",
    "gldzm": "A zone's distance to the ROI's edge was in the Manhattan norm.",
    "ngldm": "The coarseness parameter of the NGLDM was 0.",
}


def processing_text(processing: Processing, spacing: str, bins: str, families: Sequence[str]) -> Iterator[str]:
    """The steps for one image, in their order.

    Args:
        processing: The image's.
        spacing: What it was resampled to, in words, or nothing.
        bins: Its discretisation, in words.
        families: Those that were computed.
    """
    if spacing:
        yield (
            f"The image was resampled to {spacing} by {_INTERPOLATIONS[processing.interpolation]} interpolation, on a "
            "grid with the scan's centre, whose size was rounded up, and with the edge voxels repeated."
        )
        yield "The mask was interpolated linearly, and kept where it was at least 0.5."
    else:
        yield "The image was not resampled."
    yield f"Intensities were {'rounded to whole numbers' if processing.rounds else 'not rounded'}."
    yield _resegmentation(processing)
    if not {"histogram", *TEXTURES}.isdisjoint(families):
        start = "the ROI's minimum" if processing.lowest_edge is None else f"{processing.lowest_edge:g}"
        yield f"Intensities were discretised with {bins}{f', starting at {start}' if 'width' in bins else ''}."
    if "ivh" in families:
        yield f"The intensity-volume histogram had {_volume_bins(processing)}."


def texture_text(columns: Sequence[Column]) -> Iterator[str]:
    """From the columns, since the usual aggregation depends on the image."""
    found = list(filter(None, (identify(column.name) for column in columns)))
    textures = [(feature.family, aggregation) for feature, aggregation in found if aggregation]
    for is_directional in (True, False):
        chosen = [each for each in textures if (each[0] in DIRECTIONAL) == is_directional]
        if chosen:
            families, aggregations = (dict.fromkeys(each) for each in zip(*chosen, strict=True))
            ways = "; and also ".join(f"{AGGREGATIONS[a].meaning} ({AGGREGATIONS[a].identifier})" for a in aggregations)
            yield f"The {words(map(str.upper, families))} {'were' if len(families) > 1 else 'was'} {ways}."
    if textures:
        yield "Neighbours lay at a Chebyshev distance of 1 voxel, and were not weighted by distance."
    yield from filter(None, map(_TEXTURE_PARAMETERS.get, dict.fromkeys(family for family, _ in textures)))


def _resegmentation(processing: Processing) -> str:
    ends = {"at least": processing.low, "at most": processing.high}
    limits = [f"{word} {limit:g}" for word, limit in ends.items() if limit is not None]
    steps = [f"to intensities of {words(limits)}"] if limits else []
    if processing.outliers:
        steps.append(f"to the voxels within {processing.outliers:g} standard deviations of its mean")
    if not steps:
        return "The ROI was not re-segmented."
    return f"The ROI's intensity mask was re-segmented {', and then '.join(steps)}; its morphological mask was not."


def _volume_bins(processing: Processing) -> str:
    if processing.ivh_bin_count:
        return f"{processing.ivh_bin_count:,} bins"
    return f"bins of width {processing.ivh_bin_width:g}" if processing.ivh_bin_width else "steps of 1"
