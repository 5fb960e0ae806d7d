"""What only the cohort as a whole shows. It warns or stops, and never changes a feature."""

from collections import Counter
from collections.abc import Iterator, Mapping

import pandas as pd

from radloom.cohort.scans.same_scans import groups_sharing
from radloom.errors import Finding, listing, nearest_name, suggestion
from radloom.extraction.inspection import Inspection, RegionFacts
from radloom.extraction.plan import Plan
from radloom.features.deep.views import is_thick
from radloom.features.methods import ParameterFile, Preset
from radloom.inference.spelling import normalise_name

_NO_TEXTURE, _FEW_LEVELS, _USUAL_LEVELS = 2, 8, 32  # a z-score falls on both sides of the bin edge at 0
_ODD_SIZE = 50  # times the median, or a part of it

Inspections = Mapping[str, Inspection]


def region_facts(inspections: Inspections) -> pd.DataFrame:
    """A row for each region on each image of each case."""
    rows = ({"case": case, **facts} for case, found in inspections.items() for facts in found.regions)
    return pd.DataFrame(rows, columns=["case", *RegionFacts.__annotations__])


def scan_groups(inspections: Inspections) -> tuple[list[list[str]], list[list[str]]]:
    prints = {case: [facts["fingerprint"] for facts in found.images.values()] for case, found in inspections.items()}
    return groups_sharing(prints)


def review(inspections: Inspections, plan: Plan, patients: Mapping[str, str]) -> Iterator[Finding]:
    """`patients` are those of the cases, as far as they are known."""
    yield from _idle_settings(plan)
    yield from _segment_names(inspections, plan)
    yield from _uneven_labels(inspections)
    facts = region_facts(inspections)
    for image in plan.methods:
        of_image = facts[facts["image"] == image]
        yield from _grey_levels(image, of_image[of_image["span"] > 0], plan)
        yield from _unknown_sizes(image, inspections, plan)
        yield from _mixed_views(image, inspections, plan)
    yield from _odd_sizes(facts)
    yield from _shared_scans(inspections, patients)


def lost_labels(inspections: Mapping[str, Inspection], labels: Mapping[str, str]) -> Iterator[Finding]:
    """A warning for each label of which no case has a region to measure. `labels` are strata by case, "" for none.

    That happens to the label `normal` where masks outline lesions.
    """
    counts = Counter(labels.get(case, "") for case in inspections)
    # A case with an error stops the study, and may have a region once it is corrected.
    staying = {labels.get(case, "") for case, found in inspections.items() if found.regions or found.has_errors}
    for name in sorted(counts.keys() - staying - {""}):
        cause = (
            f"none of its {counts[name]:,} cases has a region to measure, so the label drops out of the study. "
            f"The model will know only: {listing(sorted(staying - {''})) or 'none'}."
        )
        fix = "If that is meant, say so where you report the result. If not, check their masks and data.regions."
        yield Finding("warning", "", f"label {name}", cause, fix, f"Label {name}: {cause}")


def _idle_settings(plan: Plan) -> Iterator[Finding]:
    method = next(iter(plan.methods.values()))  # a parameter file serves every image
    if isinstance(method, ParameterFile):
        yield from (
            Finding("warning", "", method.source, warning, bears_on_result=False) for warning in method.warnings
        )


def _segment_names(inspections: Inspections, plan: Plan) -> Iterator[Finding]:
    if all(found.segments is None for found in inspections.values()):
        return
    held = list(dict.fromkeys(name for found in inspections.values() for name in found.segments or ()))
    for label in dict.fromkeys(label for pairing in plan.pairings for label in pairing.labels):
        if isinstance(label, str) and normalise_name(label) not in map(normalise_name, held):
            cause = f"no mask has a segment '{label}'. They hold {listing(map(repr, held), 40)}."
            fix = suggestion(label, held) if nearest_name(label, held) else "Name one of those."
            yield Finding("error", "", "data.regions", cause, fix)


def _uneven_labels(inspections: Inspections) -> Iterator[Finding]:
    """An unused label that every mask has is another structure. One that only some have may be part of a region."""
    by_mask: dict[str, dict[str, dict[int, str]]] = {}
    for case, found in inspections.items():
        for mask, unused in found.unused_labels.items():
            by_mask.setdefault(mask, {})[case] = dict(unused)
    for mask, by_case in by_mask.items():
        counts = Counter(label for unused in by_case.values() for label in unused)
        labels = sorted(label for label, count in counts.items() if count < len(by_case))
        uneven = []
        for label in labels:
            case = next(case for case, unused in by_case.items() if label in unused)
            uneven.append(f"label {label} in {counts[label]:,} of {len(by_case):,} ({by_case[case][label]} in {case})")
        if uneven:
            cause = f"only some cases have a label that no region uses: {listing(uneven, 4)}."
            summary = f"Only some cases have a mask label that no region uses: {listing(labels)}."
            fix = "If it is part of a region, add it to data.regions."
            yield Finding("warning", "", f"mask {mask}".strip(), cause, fix, summary)


def _unknown_sizes(image: str, inspections: Inspections, plan: Plan) -> Iterator[Finding]:
    stated = [found.images[image]["has_size"] for found in inspections.values() if image in found.images]
    if all(stated):
        return
    method = plan.methods[image]
    cause = f"{stated.count(False):,} of {len(stated):,} images state no pixel size, so their sizes are in pixels"
    place = f"image {image}".strip()
    fix = "If you know it, set extract.voxel_size."
    has_scales = getattr(method, "log_sigmas", ()) or any(hasattr(each, "sigma") for each in method.filters)
    if any(stated):
        yield Finding("warning", "", place, f"{cause}, and those of the others in mm.", fix)
    elif plan.has_rings:
        yield Finding("warning", "", place, f"{cause}, as are the distances of the derived regions.", fix)
    elif method.settings.resamples or has_scales:
        yield Finding("warning", "", place, f"{cause}, as are the spacing and the filters' scales.", fix)
    else:
        yield Finding("note", "", place, f"{cause}.", fix, summary=f"{cause}.")


def _mixed_views(image: str, inspections: Inspections, plan: Plan) -> Iterator[Finding]:
    if plan.deep is None or plan.deep.viewers[image].layout != "auto":
        return
    sizes = [found.images[image]["spacing"] for found in inspections.values() if image in found.images]
    thick = [is_thick(size) for size in sizes if len(size) == 3]
    if any(thick) and not all(thick):
        cause = (
            f"{sum(thick):,} of {len(thick):,} scans have thick slices, and the encoder sees other views of them than "
            "of the rest, so the deep features differ with the protocol."
        )
        place = f"image {image}".strip()
        yield Finding("warning", "", place, cause, "Set  extract.views: parallel", f"In the {place}, {cause}")


def _grey_levels(image: str, facts: pd.DataFrame, plan: Plan) -> Iterator[Finding]:
    method = plan.methods[image]
    parameters = method.parameter_file()
    settings, levels = parameters.discretisation, facts["levels"]
    is_discretised = any(feature_set.discretises(parameters) for feature_set in plan.sets)
    if facts.empty or settings.binCount or not is_discretised or levels.median() >= _FEW_LEVELS:
        return
    width = float(f"{facts['span'].median() / _USUAL_LEVELS:.1g}")
    counts = listing(f"{count:,} with {level}" for level, count in levels.value_counts().sort_index().items())
    cause = f"a bin width of {settings.binWidth:g} leaves too few grey levels for a texture. Regions: {counts}."
    if isinstance(method, Preset):
        fix = f"Check the preset and the image's unit, or set  extract.bin_width: {_for(image, width, plan)}"
    else:
        fix = f"Use a preset, or a parameter file with  binWidth: {width:g}"
    place = f"image {image}".strip()
    is_error = levels.median() <= _NO_TEXTURE
    yield Finding("error" if is_error else "warning", "", place, cause, fix, f"In the {place}, {cause}")


def _odd_sizes(facts: pd.DataFrame) -> Iterator[Finding]:
    ratios = facts["size"] / facts.groupby(["image", "region"])["size"].transform("median")
    odd = facts.assign(ratio=ratios)[(ratios > _ODD_SIZE) | (ratios < 1 / _ODD_SIZE)]
    for case, region, ratio in odd.drop_duplicates(["case", "region"])[["case", "region", "ratio"]].to_numpy():
        cause = f"its size is {ratio:.3g} times the cohort's median."
        fix = "Look at the overlay and the voxel size."
        yield Finding("warning", case, f"region {region}", cause, fix, f"region {region}: {cause}", code="odd-size")


def _shared_scans(inspections: Inspections, patients: Mapping[str, str]) -> Iterator[Finding]:
    groups, atlases = scan_groups(inspections)
    for cases in atlases:
        cause = (
            f"{len(cases):,} of {len(inspections):,} cases have the same image, like an atlas ({listing(cases, 3)})."
        )
        fix = "Check the paths. These cases are not kept together in the splits."
        yield Finding("warning", "", "images", cause, fix, f"{len(cases):,} cases have the same image, like an atlas.")
    for cases in groups:
        if len({patients.get(case, case) for case in cases}) > 1:
            for case in cases:
                cause = f"it shares a scan with case {listing(other for other in cases if other != case)}."
                fix = "They stay on one side of every split. If one is a copy, list it in data.exclude."
                summary = "a scan is also that of another patient."
                yield Finding("warning", case, "images", cause, fix, summary, code="shared-scan")


def _for(image: str, value: float, plan: Plan) -> str:
    return f"{{{image or 'image'}: {value:g}}}" if len(plan.methods) > 1 else f"{value:g}"
