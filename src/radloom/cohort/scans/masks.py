"""From a cell of the manifest to a label map or to named segments, whatever the format."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from radloom.cohort.scans.dicom import is_dicom
from radloom.cohort.scans.rasters import as_greyscale, read_raster
from radloom.cohort.scans.regions import Segment, Segmentation
from radloom.cohort.scans.scan import Remark, Scan
from radloom.volume import Volume

Mask = Scan | Segmentation


def read_mask(path: Path, channel: int | None = None) -> Mask:
    if is_dicom(path):
        from radloom.cohort.scans.dicom.segments import read_segmentation
        from radloom.cohort.scans.dicom.series import read_series

        if segmentation := read_segmentation(path):
            return segmentation
        scan = read_series(path)
    else:
        scan = read_raster(path)
    if segments := _slicer_segments(scan, channel):
        return Segmentation(segments, remarks=scan.remarks)
    return replace(scan, volume=as_greyscale(scan.volume, channel, "extract.mask_channel"))


def _slicer_segments(scan: Scan, channel: int | None) -> list[Segment]:
    """Those of a .seg.nrrd that are not empty. Before Slicer 4.11, each had a layer to itself."""
    volume = scan.volume
    layers = volume.array if volume.array.ndim > len(volume.spacing) else volume.array[..., None]

    def voxels(layer: int, value: int, image: Volume, remarks: list[Remark]) -> Volume:
        return volume.holding(layers[..., layer] == value)

    segments = []
    for number in sorted(int(match[1]) for key in scan.tags if (match := re.fullmatch(r"Segment(\d+)_Name", key))):
        layer = int(scan.tags.get(f"Segment{number}_Layer", number))
        value = int(scan.tags.get(f"Segment{number}_LabelValue", 1))
        if layer < layers.shape[-1] and channel in (None, layer) and (layers[..., layer] == value).any():
            segments.append(Segment(value, scan.tags[f"Segment{number}_Name"], partial(voxels, layer, value)))
    return segments
