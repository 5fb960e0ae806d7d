"""How the features were made, in the words of a methods section."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from radloom.columns import Column
from radloom.features.ibsi.processing import OPTIONS, Processing
from radloom.report import ibsi_text
from radloom.report.filter_text import filter_text
from radloom.report.formats import words
from radloom.runtime.stamp import release

# By preset: how the intensities were normalised, and how they were discretised.
_INTENSITIES = {
    "mri": ("normalised to z-scores over the scan's foreground", "a fixed bin number of 32 per ROI"),
    "ct": ("kept in Hounsfield units", "a fixed bin width of 25"),
    "pet": ("expressed as standardised uptake values (SUV)", "a fixed bin width of 0.25"),
    "ultrasound": ("kept as the displayed grey values", "a fixed bin number of 32 per ROI"),
    "raw": ("left unchanged", "a fixed bin width of 25"),
}
_FAMILIES = {  # the others are abbreviations
    "firstorder": "first-order",
    "rqa": "recurrence",
    "histogram": "intensity histogram",
    "ivh": "intensity-volume histogram",
    **{name: name for name in ("shape", "morphology", "local intensity", "statistics")},
}
_ORTHOGONAL, _PARALLEL = "the ROI's largest slice along each axis", "three slices spread evenly over the ROI's volume"
_VIEWS = {
    "auto": f"averaged over {_ORTHOGONAL}, or, for slices over 4.5 mm apart, over {_PARALLEL}",
    "orthogonal": f"averaged over {_ORTHOGONAL}",
    "parallel": f"averaged over {_PARALLEL}",
    "single": "taken from the ROI's largest slice",
}


def extraction_text(recipe: Mapping[str, Any], columns: Sequence[Column]) -> list[str]:
    """The sentences on the features that were measured on scans, or joined to them. `columns` are those features."""
    extract = recipe["extract"]
    measured = [column for column in columns if column.source != "joined"]
    sentences = [_count(recipe, measured), *_reading(extract), *_regions(recipe)]
    if set(extract["sets"]) - {"deep"}:
        sentences += [*_handcrafted_sets(extract), *_families(measured)]
        if set(extract["sets"]) - {"deep", "ibsi"}:
            sentences += _preprocessing(recipe)
        if "ibsi" in extract["sets"]:
            sentences += _ibsi(recipe, measured)
        sentences += filter_text(extract["filters"])
        if "ibsi" in extract["sets"] and any(column.is_ibsi and column.filter != "original" for column in measured):
            sentences.append(ibsi_text.ON_FILTERED_IMAGES)
        if not extract["settings"]:
            sentences.append("Otherwise, the extraction used radloom's default settings.")
    if "deep" in extract["sets"]:
        sentences += _deep(recipe, columns)
    if extract["perturbations"]:
        derived = ", before the derived ROIs were made from it" if _derived(recipe) else ""
        times = "once" if extract["perturbations"] == 1 else f"{extract['perturbations']} times"
        sentences.append(
            f"To assess stability, each segmentation was randomly perturbed {times}, by a smooth displacement of its "
            f"outline of about one pixel{derived}, and the features were extracted again."
        )
    if len(measured) < len(columns):
        sentences.append(f"A further {len(columns) - len(measured):,} features were taken from a separate table.")
    return sentences


def _count(recipe: Mapping[str, Any], columns: Sequence[Column]) -> str:
    """An ROI that is laid on several images has its shape features in the table once for each."""

    def identity(column: Column) -> object:
        is_on_shared_mask = column.is_shape and column.image not in recipe["mask"]
        return (column.region, column.feature) if is_on_shared_mask else column.name

    count = len(set(map(identity, columns)))
    images = f" from the images {words(recipe['image'])}" if len(recipe["image"]) > 1 else ""
    dimensions = words(f"{number}-D" for number in recipe["dimensions"])
    text = f"For each case, {count:,} radiomic features were extracted{images} with radloom {release('radloom')}"
    if count < len(columns):
        text += f", counting each ROI's shape features once ({len(columns):,} columns in all)"
    return f"{text}. The images were {dimensions}."


def _reading(extract: Mapping[str, Any]) -> Iterator[str]:
    if extract["series"] is not None:
        yield f"The series that was read was {_by_image(extract['series'], repr)}."
    if extract["channel"] is not None:
        yield f"Of images with several volumes or channels, index {_by_image(extract['channel'])} was read."
    if extract["voxel_size"]:
        sizes = _by_image(extract["voxel_size"], _voxel_size)
        yield f"Images without a stated voxel size were assigned a size of {sizes}."
    if extract["mask_channel"] is not None:
        yield f"Of segmentations with several layers, index {extract['mask_channel']} was read."
    if extract["mask_threshold"]:
        yield f"Probabilistic segmentations were thresholded at {extract['mask_threshold']:g}."


def _derived(recipe: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    return {name: region for name, region in (recipe["regions"] or {}).items() if isinstance(region, dict)}


def _regions(recipe: Mapping[str, Any]) -> Iterator[str]:
    derived = _derived(recipe)
    drawn = [
        f"{name} ({'label' if len(labels) == 1 else 'labels'} {words(labels)})"
        for name, labels in (recipe["regions"] or {}).items()
        if name not in derived
    ]
    masks = [mask for mask in recipe["mask"] if mask not in recipe["image"]]
    if len(drawn) > 1:
        yield f"The regions of interest (ROIs) were {words(drawn)}."
    elif drawn:
        yield f"The region of interest (ROI) was {drawn[0]}."
    else:
        yield "The segmentation defined the region of interest (ROI)."
    if len(masks) > 1:
        yield f"Each case had the segmentations {words(masks)}."
    if recipe["extract"]["largest_piece"]:
        yield "Only the largest connected component of each segmented ROI was retained."
    for name, region in derived.items():
        yield f"The ROI {name} was derived as {_ring(region)}."


def _ring(region: Mapping[str, Any]) -> str:
    def place(distance: float) -> str:
        return f"{abs(distance):g} mm {'outside' if distance > 0 else 'inside'}" if distance else "0 mm"

    def limits(pair: Sequence[float | None]) -> str:
        return words(
            f"{word} {limit:g}" for word, limit in zip(("at least", "at most"), pair, strict=True) if limit is not None
        )

    if region["from"] is None:
        text = f"{region['of']}, {'eroded' if region['to'] < 0 else 'dilated'} by {abs(region['to']):g} mm"
    else:
        text = f"the band along the outline of {region['of']}, from {place(region['from'])} to {place(region['to'])}"
    if region["within"]:
        text += f", within {region['within']}"
    if region["range"]:
        text += f", with an intensity of {_by_image(region['range'], limits)}"
    return text


def _handcrafted_sets(extract: Mapping[str, Any]) -> Iterator[str]:
    if "pyradiomics" in extract["sets"]:
        how = "computed by" if extract["engine"] == "pyradiomics" else "computed according to the definitions of"
        yield f"Handcrafted features were {how} PyRadiomics (van Griethuysen et al. 2017)."
    if "ibsi" in extract["sets"]:
        yield ibsi_text.DEFINITIONS
    if "aerts" in extract["sets"]:
        yield f"The features {'included' if len(extract['sets']) > 1 else 'were'} those of Aerts et al. (2014)."
    if "rqa" in extract["sets"]:
        rqa = extract["rqa"]
        yield (
            "Recurrence quantification features were computed according to Mahajan et al. (2020), with "
            f"{'the exact maximum norm' if rqa['exact'] else 'their grid approximation'}, a radius of "
            f"{rqa['radius']:g} in units of the standard deviation, and lines of at least {rqa['min_line']} points."
        )


def _families(columns: Sequence[Column]) -> Iterator[str]:
    families = dict.fromkeys(column.family for column in columns if column.source == "handcrafted")
    if families and "" not in families:  # with a feature of no known family, the list would not be complete
        yield f"The feature families were {words(_FAMILIES.get(family, family.upper()) for family in families)}."


def _preprocessing(recipe: Mapping[str, Any]) -> list[str]:
    extract = recipe["extract"]
    if extract["settings"]:
        return _parameter_file(extract["settings"])
    return _for_each_image(recipe, "intensities", lambda image: _steps(extract, image))


def _ibsi(recipe: Mapping[str, Any], columns: Sequence[Column]) -> Iterator[str]:
    extract = recipe["extract"]
    if set(extract["sets"]) - {"deep", "ibsi"}:
        yield "The IBSI features had their own image processing, as follows."
    yield from _for_each_image(recipe, "intensities", lambda image: _ibsi_steps(extract, image))
    yield from ibsi_text.texture_text(columns)
    image_types = (extract["settings"] or {}).get("imageType", {})
    others = [f"{name} {options}" if options else name for name, options in image_types.items() if name != "Original"]
    if filters := others or _pyradiomics_filters(extract):
        yield f"The IBSI features were also computed on PyRadiomics' filtered images: {words(filters)}."


def _ibsi_steps(extract: Mapping[str, Any], image: str) -> str:
    if extract["settings"]:
        preset, setting = "raw", extract["settings"]["setting"]
        binning = setting | (extract["settings"]["imageType"].get("Original") or {})
        normalised, bins = _INTENSITIES[preset][0], _bins(preset, binning.get("binWidth"), binning.get("binCount"))
        if setting.get("normalize"):
            limit = f", clipped at {setting['removeOutliers']:g}" if setting.get("removeOutliers") else ""
            normalised = (
                f"z-scored over the whole image{limit}, and multiplied by {setting.get('normalizeScale') or 1:g}"
            )
        spacing = setting.get("resampledPixelSpacing") if setting.get("interpolator", True) else None
    else:
        preset, setting = _own(extract["preset"], image), {}
        normalised = _INTENSITIES[preset][0]
        bins = _bins(preset, _own(extract["bin_width"], image), _own(extract["bin_count"], image))
        spacing = None if preset == "raw" else _own(extract["spacing"], image)
    processing = Processing.of({key: _own(extract["ibsi"][key], image) for key in OPTIONS}, preset, setting)
    steps = ibsi_text.processing_text(processing, _spacing(spacing), bins, extract["ibsi"]["families"])
    return " ".join([f"were {normalised}.", *steps])


def _for_each_image(recipe: Mapping[str, Any], subject: str, predicate: Callable[[str], str]) -> list[str]:
    """One sentence for all images that were treated alike."""
    images_of: dict[str, list[str]] = {}
    for image in recipe["image"]:
        images_of.setdefault(predicate(image or "image"), []).append(image)
    if len(images_of) == 1:
        return [f"{subject.capitalize()} {text}" for text in images_of]
    return [f"In {words(images)}, {subject} {text}" for text, images in images_of.items()]


def _parameter_file(file: Mapping[str, Any]) -> list[str]:
    image_types = words(f"{name} {options}" if options else name for name, options in file["imageType"].items())
    classes = words(f"{name} ({', '.join(names)})" if names else name for name, names in file["featureClass"].items())
    settings = "".join(f"{key} {value}, " for key, value in file["setting"].items())
    return [
        f"The image types were {image_types}, with {settings}{'and otherwise ' * bool(settings)}the default settings.",
        f"The feature classes were {classes}.",
    ]


def _deep(recipe: Mapping[str, Any], columns: Sequence[Column]) -> list[str]:
    extract = recipe["extract"]
    folder = extract["encoder_folder"]
    name = PurePath(folder).name if folder else extract["encoder"].replace("@", ", revision ")
    size = f"{extract['view_size']} pixels" if extract["view_size"] else "224 pixels (112 for each of three views)"
    count = sum(column.source == "deep" for column in columns)
    sentences = [
        f"The {count:,} deep features came from a frozen, pretrained image encoder ({name}; digest of "
        f"the weights {extract['encoder_digest'][:12]}), which was not fine-tuned.",
        f"The encoder saw a square around the ROI, of 1.5 times its longer side, resized to {size}. "
        "The features were its summary of the whole view, and the mean of its patch embeddings within the ROI.",
    ]
    if recipe["dimensions"] != [2]:
        sentences.append(f"In 3-D, they were {_VIEWS[extract['views']]}.")
    return [*sentences, *_for_each_image(recipe, "grey values for the encoder", lambda image: _window(recipe, image))]


def _window(recipe: Mapping[str, Any], image: str) -> str:
    window = recipe["windows"][image]
    if window is None:
        return "ran from zero to three standard deviations above the mean of the scan's foreground."
    return f"were spaced evenly over the intensities {words(f'{value:g}' for value in window)}."


def _by_image(option: Any, describe: Callable[[Any], str] = str) -> str:
    if isinstance(option, dict):
        return words(f"{describe(own)} ({image})" for image, own in option.items())
    return describe(option)


def _voxel_size(size: Any) -> str:
    return " x ".join(f"{length:g}" for length in (size if isinstance(size, list) else [size])) + " mm"


def _own(option: Any, image: str) -> Any:
    """Its value for one image."""
    return {name.lower(): each for name, each in option.items()}.get(image) if isinstance(option, dict) else option


def _steps(extract: Mapping[str, Any], image: str) -> str:
    preset = _own(extract["preset"], image)
    normalised, usual_bins = _INTENSITIES[preset]
    if preset == "raw":
        return f"were {normalised} and discretised with {usual_bins}, without resampling."
    bins = _bins(preset, _own(extract["bin_width"], image), _own(extract["bin_count"], image))
    spacing = _spacing(_own(extract["spacing"], image))
    resampling = f"after B-spline resampling to {spacing}" if spacing else "without resampling"
    text = f"were {normalised} and discretised with {bins}, {resampling}"
    if _own(extract["in_plane"], image):
        text += "; texture features were computed in 2-D, within slices"
    if filters := _pyradiomics_filters(extract):
        text += f"; features were also computed on {words(filters)}"
    return f"{text}."


def _bins(preset: str, width: float | None, count: int | None) -> str:
    if count:
        return f"a fixed bin number of {count} per ROI"
    return f"a fixed bin width of {width:g}" if width else _INTENSITIES[preset][1]


def _pyradiomics_filters(extract: Mapping[str, Any]) -> list[str]:
    filters = []
    if extract["wavelet"]:
        filters.append("the sub-bands of a one-level coif1 wavelet transform")
    if extract["log_sigmas"]:
        filters.append(f"Laplacian of Gaussian images with a sigma of {words(extract['log_sigmas'])} mm")
    return filters


def _spacing(spacing: Any) -> str:
    """A spacing of 0 leaves its axis as it is."""
    if not spacing:
        return ""
    sizes = spacing if isinstance(spacing, list) else [spacing]
    text = " x ".join(f"{size:.3g}" for size in sizes if size) + " mm"
    unchanged = ["xyz"[axis] for axis, size in enumerate(sizes) if not size]
    if unchanged == ["z"]:
        return f"{text} within slices"
    return f"{text}, but not along {words(unchanged)}" if unchanged else text
