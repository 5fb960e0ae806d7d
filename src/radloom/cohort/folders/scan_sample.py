"""The parameters that a sample of a cohort's files calls for. `init` writes them down; no run derives them."""

from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from radloom.cohort.folders.layouts import nnunet_description
from radloom.cohort.scans.images import PRESET_OF, read_scan
from radloom.cohort.scans.masks import read_mask
from radloom.cohort.scans.modality import hinted_modality, modality_of, named_modality
from radloom.cohort.scans.regions import MAX_LABELS, Label, Segmentation, region_name, whole_labels
from radloom.cohort.scans.scan import UNEVEN_SPACING
from radloom.cohort.sheets.manifest import Case, Manifest
from radloom.errors import InputError
from radloom.inference.spelling import normalise_name

_THICK = 2.5  # slices against pixels
_SAMPLE = 24  # cases


def proposed_regions(manifest: Manifest) -> dict[str, list[Label]]:
    """None are needed where every mask holds one thing."""
    paths = [path for case in _sample(manifest) for path in case.masks.values()]
    held = [labels for labels in map(_labels_in, paths) if labels is not None]
    if all(len(labels) <= 1 for labels in held):
        return {}
    regions: dict[str, list[Label]] = {}
    values = sorted({label for labels in held for label in labels if isinstance(label, int)})
    if values:
        # nnU-Net maps names to values, and its first version the other way.
        pairs = nnunet_description(paths[0]).get("labels", {}).items()
        names = {str(a): region_name(str(b)) for pair in pairs for a, b in (pair, pair[::-1])}
        regions["whole"] = [*values]
        regions.update({names.get(str(value), f"label{value}"): [value] for value in values})
    segments = [{normalise_name(label): label for label in labels if isinstance(label, str)} for labels in held]
    spellings = {key: name for own in segments for key, name in own.items()}
    for key, name in spellings.items():
        if sum(key in own for own in segments) >= len(held) / 2:
            regions.setdefault(region_name(name), []).append(name)
    return regions


def _labels_in(path: Path) -> list[Label] | None:
    """The names of a mask's segments, or its label values. None if it is no label map, which `check` will say."""
    try:
        mask = read_mask(path)
    except InputError:
        return None
    if isinstance(mask, Segmentation):
        return [*mask.names]
    labels = whole_labels(mask.volume.array[mask.volume.array != 0])
    if labels is None:
        return None
    values: list[Label] = [int(value) for value in np.unique(labels) if value > 0]
    return values if len(values) <= MAX_LABELS else None


def proposed_extraction(manifest: Manifest) -> dict[str, Any]:
    """The preset, spacing and in_plane of the `extract` section: one value where all images agree, else by image."""
    images = {pairing.image_name: pairing.image for pairing in manifest.pairings}
    sample = _sample(manifest)
    by_image = {
        name: _for_image(name, [case.images[image] for case in sample if image in case.images])
        for name, image in images.items()
    }
    options = {}
    for key in ("preset", "spacing", "in_plane"):
        if given := {name: own[key] for name, own in by_image.items() if key in own}:
            first, *others = given.values()
            options[key] = first if len(given) == len(images) and all(other == first for other in others) else given
    if not all(own["preset"] for own in by_image.values()):
        options["preset"] = None  # the voxels are unlike MRI and nothing says what they are, so the user must
    return options


def _sample(manifest: Manifest) -> list[Case]:
    return manifest.cases[:: ceil(len(manifest.cases) / _SAMPLE)]


def _for_image(name: str, paths: list[Path]) -> dict[str, Any]:
    presets, spacings = [], []
    for path in paths:
        with suppress(InputError):
            scan = read_scan(path, channel=0)
            modality = modality_of(scan) or named_modality(name) or named_modality(path.name)
            presets.append(PRESET_OF.get(modality) or ("" if hinted_modality(scan) else "mri"))
            spacings.append(scan.volume.voxel_size())
    options: dict[str, Any] = {"preset": max(presets, key=presets.count, default="mri")}
    if len(set(map(len, spacings))) != 1:
        return options
    uneven = np.max(spacings, axis=0) > UNEVEN_SPACING * np.min(spacings, axis=0)
    usual = np.median(spacings, axis=0)
    pixel = float(np.median(usual))
    shared = np.isclose(np.array(spacings)[:, 0], pixel, 1e-6).mean() > 0.5  # those scans then need no resampling
    pixel = float(f"{pixel:.{7 if shared else 2}g}")
    if len(usual) == 3 and usual[2] > _THICK * usual[1]:
        return options | {"in_plane": True} | ({"spacing": [pixel, pixel, 0]} if uneven[:2].any() else {})
    return options | ({"spacing": pixel} if uneven.any() else {})
