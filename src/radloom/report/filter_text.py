"""The filters of IBSI 2, in the words of a methods section."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from radloom.report.formats import words

_POOLINGS = {"mean": "average", "max": "maximum"}

Options = Mapping[str, Any]


def filter_text(filters: Sequence[Options]) -> Iterator[str]:
    """`filters` is `extract.filters`, with every option. What they all share is said once."""
    if not filters:
        return
    descriptions = list(map(_description, filters))
    handlings = list(map(_handling, filters))
    opening = "Features were also computed on filtered images, as defined by IBSI (Whybra et al. 2024)"
    if len(set(handlings)) == 1:
        yield f"{opening}: {'; '.join(descriptions)}."
        yield f"Each filter had {handlings[0]}."
    else:
        pairs = zip(descriptions, handlings, strict=True)
        yield f"{opening}: {'; '.join(f'{description} ({handling})' for description, handling in pairs)}."
    if not all(map(_dimensions, filters)):
        yield "Unless stated, a filter had as many dimensions as the texture features."


def _handling(options: Options) -> str:
    width = options["bin_width"]
    bins = f"a fixed bin width of {width:g}" if width else f"a fixed bin number of {options['bin_count']} per ROI"
    return f"{options['padding']} padding, and {bins} for its response"


def _dimensions(options: Options) -> int | None:
    if options["kind"] == "gabor":
        return 2
    per_axis = options.get("band") or options.get("order") or options.get("riesz") or options.get("kernels", "")[::2]
    return len(per_axis) or options["dimensions"]


def _description(options: Options) -> str:
    match options["kind"]:
        case "mean":
            text = f"mean filter with a support of {options['support']} voxels"
        case "log":
            text = (
                f"Laplacian of Gaussian with a sigma of {options['sigma']:g} mm, cut off at {options['cutoff']:g} sigma"
            )
        case "laws":
            text = f"Laws filter {options['kernels']}{_rotations(options)}"
            if options["energy_distance"] is not None:
                text += f", as an energy map with a distance of {options['energy_distance']} voxels"
        case "gabor":
            text = _gabor(options)
        case "wavelet":
            band = f"band {options['band']}" if options["band"] else "all distinct bands"
            text = f"undecimated {options['family']} wavelet, {band} of level {options['level']}{_rotations(options)}"
        case "simoncelli":
            text = f"Simoncelli wavelet of level {options['level']}"
        case _:
            text = f"Riesz transform of order {tuple(options['order'])}"
    if options.get("riesz"):
        text += f", with a Riesz transform of order {tuple(options['riesz'])}"
    dimensions = _dimensions(options)
    return f"{dimensions}-D {text}" if dimensions else text


def _rotations(options: Options) -> str:
    if options["pooling"] == "none":
        return ", without rotational invariance"
    return f", with {_POOLINGS[options['pooling']]} pooling over right-angle rotations"


def _gabor(options: Options) -> str:
    sizes = f"sigma {options['sigma']:g} mm, wavelength {options['wavelength']:g} mm, gamma {options['gamma']:g}"
    text = f"Gabor filter (modulus; {sizes})"
    pooled = ["three orthogonal planes"] if options["planes"] == 3 else []
    if options["angle"] is None:
        pooled.insert(0, f"{options['angles']} directions in steps of {180 / options['angles']:g} degrees")
    else:
        text += f" at {options['angle']:g} degrees"
    return f"{text}, with {_POOLINGS[options['pooling']]} pooling over {words(pooled)}" if pooled else text
