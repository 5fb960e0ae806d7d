"""From a cell of the manifest to a label map or to named segments, whatever the format."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from radloom.cohort.scans.dicom import is_dicom
from radloom.cohort.scans.pictures import colour_codes, has_colours
from radloom.cohort.scans.rasters import as_greyscale, read_raster
from radloom.cohort.scans.regions import MAX_LABELS, Segment, Segmentation
from radloom.cohort.scans.scan import Scan
from radloom.cohort.scans.slice_folders import pictures_in, read_slices
from radloom.errors import Finding
from radloom.volume import Volume

Mask = Scan | Segmentation


def read_mask(path: Path, channel: int | None = None) -> Mask:
    if pictures := pictures_in(path):
        scan = read_slices(pictures, as_mask=True)
    elif is_dicom(path):
        from radloom.cohort.scans.dicom.segments import read_segmentation
        from radloom.cohort.scans.dicom.series import read_series

        if segmentation := read_segmentation(path):
            return segmentation
        scan = read_series(path, as_mask=True)
    else:
        scan = read_raster(path, as_mask=True)
    segments = _slicer_segments(scan, channel)
    if not segments and channel is None:
        segments = _colour_segments(scan)
    if segments:
        return Segmentation(segments, findings=scan.findings, raster=scan)
    return replace(scan, volume=as_greyscale(scan.volume, channel, "extract.mask_channel"))


def _colour_segments(scan: Scan) -> list[Segment]:
    """Each colour of a picture but black, named as in #ff0000. One channel of it would merge some of them."""
    codes = colour_codes(scan.volume) if not scan.has_position and has_colours(scan.volume) else None
    if codes is None:
        return []

    def voxels(code: int, image: Volume, findings: list[Finding]) -> Volume:
        return scan.volume.holding(codes == code)

    colours = np.unique(codes[codes != 0]).tolist()
    if len(colours) > MAX_LABELS:
        return []
    return [Segment(code, f"#{code:06x}", partial(voxels, code)) for code in colours]


def _slicer_segments(scan: Scan, channel: int | None) -> list[Segment]:
    """Those of a .seg.nrrd that are not empty. Before Slicer 4.11, each had a layer to itself."""
    volume = scan.volume
    layers = volume.array if volume.array.ndim > len(volume.spacing) else volume.array[..., None]

    def voxels(layer: int, value: int, image: Volume, findings: list[Finding]) -> Volume:
        return volume.holding(layers[..., layer] == value)

    segments = []
    names = (re.fullmatch(r"Segment(\d+)_Name", key) for key in scan.tags)
    for number in sorted(int(match[1]) for match in names if match):
        layer = int(scan.tags.get(f"Segment{number}_Layer", number))
        value = int(scan.tags.get(f"Segment{number}_LabelValue", 1))
        if layer < layers.shape[-1] and channel in (None, layer) and (layers[..., layer] == value).any():
            segments.append(Segment(value, scan.tags[f"Segment{number}_Name"], partial(voxels, layer, value)))
    return segments
