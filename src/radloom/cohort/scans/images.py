"""From a cell of the manifest to a scan, whatever its format."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from radloom.cohort.scans.dicom import is_dicom, visible_files
from radloom.cohort.scans.fitting import as_slice_of, lone_slice
from radloom.cohort.scans.pictures import grey_but_for_marks, has_colours
from radloom.cohort.scans.rasters import as_greyscale, detached_voxels, read_raster
from radloom.cohort.scans.scan import Scan, is_sheared
from radloom.cohort.scans.slice_folders import pictures_in, read_slices
from radloom.cohort.scans.tilt import untilted
from radloom.errors import Finding, InputError
from radloom.volume import Volume, bounding_box, whole, widened

PRESET_OF = {"CT": "ct", "PT": "pet", "MR": "mri", "US": "ultrasound"}

VoxelSize = float | tuple[float, ...]


def read_scan(
    path: Path,
    *,
    series: str | None = None,
    channel: int | None = None,
    suv: bool = False,
    voxel_size: VoxelSize | None = None,
    masks: Callable[[], list[Scan]] = list,
) -> Scan:
    """One finite value per voxel, on a rectangular grid.

    Parameters
    ----------
    path
        A file, a folder of DICOM files, or a folder of numbered pictures.
    series
        Which series, echo or frame, where DICOM files hold several.
    channel
        Which volume or colour, where a file holds several.
    suv
        Converts a DICOM series to SUV.
    voxel_size
        In mm, as one number or (x, y, z), for a file that states none.
    masks
        Reads its label maps. It is called only where they must show whether a slice is meant or a volume.
    """
    if pictures := pictures_in(path):
        scan = read_slices(pictures)
    elif is_dicom(path):
        scan = _read_dicom(path, series, suv, masks)
    else:
        scan = read_raster(path)
    _make_grey(scan, channel)
    if not scan.has_size:
        _give_size(scan, voxel_size)
    if scan.volume.array.ndim == 2:
        of_one_slice = [mask.volume for mask in masks() if mask.volume.shape[:-2] == (1,)]
        if of_one_slice:
            scan.volume = as_slice_of(scan.volume, of_one_slice[0])
    if scan.volume.array.dtype.kind == "f" and (unknown := ~np.isfinite(scan.volume.array)).any():
        scan.unknown = unknown
    if scan.unknown is not None:
        scan.unknown = scan.unknown.reshape(scan.volume.array.shape)
        scan.volume = _patched(scan.volume, scan.unknown)
    if "Modality" in scan.tags and is_sheared(scan.volume.direction):
        scan.tilted, scan.volume = scan.volume, untilted(scan.volume)
        if scan.unknown is not None:
            scan.unknown = untilted(scan.tilted.holding(scan.unknown)).array
    return scan


def files_of(path: Path) -> list[Path]:
    """Every file that reading `path` depends on."""
    if path.is_dir():
        return visible_files(path)
    if is_dicom(path):
        from radloom.cohort.scans.dicom.headers import rest_of_series

        return [path, *rest_of_series(path)]
    return [path, *detached_voxels(path)]


def _read_dicom(path: Path, series: str | None, suv: bool, read_masks: Callable[[], list[Scan]]) -> Scan:
    """A file stands for its series, unless its masks are of that one slice."""
    from radloom.cohort.scans.dicom.headers import has_companions
    from radloom.cohort.scans.dicom.series import read_series

    masks = read_masks() if path.is_file() else []
    if masks and all(map(_is_one_slice, masks)) and has_companions(path):
        scan = read_series(path, suv=suv, alone=True)
        alone = [lone_slice(scan.volume, mask) for mask in masks]
        if all(alone):
            return replace(scan, volume=alone[0] or scan.volume)
    return read_series(path, series, suv=suv)


def _is_one_slice(scan: Scan) -> bool:
    return scan.volume.shape[:-2] in ((), (1,))


def _make_grey(scan: Scan, channel: int | None) -> None:
    may_be_marked = not scan.has_position or _is_one_slice(scan) or "Modality" in scan.tags
    if channel is None and may_be_marked and has_colours(scan.volume) and (found := grey_but_for_marks(scan.volume)):
        scan.volume, marks = found
        if marks.any():
            scan.unknown, scan.is_marked = marks, True
            cause = f"it is grey but for {marks.sum():,} pixels, and was read as grey."
            scan.findings.append(Finding.of_file("note", "nearly-grey", cause))
    scan.volume = as_greyscale(scan.volume, channel)


def _give_size(scan: Scan, voxel_size: VoxelSize | None) -> None:
    """A picture seldom has a size, so only a DICOM file without one is worth a warning of its own."""
    shape = scan.volume.array.shape
    if voxel_size is None:
        if "Modality" in scan.tags:
            cause = "it states no pixel size, so sizes are in pixels and not in mm."
            fix = "If you know it, set extract.voxel_size."
            scan.findings.append(Finding.of_file("warning", "no-pixel-size", cause, fix))
        return
    sizes = voxel_size if isinstance(voxel_size, tuple) else (voxel_size,) * 3
    if len(sizes) < len(shape) and shape[0] > 1:
        raise InputError("it has several slices, and extract.voxel_size lacks their distance.", "Give it as [x, y, z].")
    scan.volume = replace(scan.volume, spacing=np.array([*sizes, 1.0][: len(shape)][::-1], float))
    scan.has_size = True


def _patched(image: Volume, unknown: np.ndarray) -> Volume:
    """Unknown voxels are never measured, but filters reach them: around the body they become air, in it tissue."""
    from scipy.ndimage import binary_fill_holes, distance_transform_edt

    values = np.where(unknown, 0, image.array)
    flat = tuple(0 if size == 1 else slice(None) for size in unknown.shape)  # one slice encloses nothing in 3-D
    holes = binary_fill_holes(~unknown[flat]).reshape(unknown.shape) & unknown
    if box := bounding_box(holes):
        box = widened(box, 1, whole(holes))
        # Views in one orientation, so that storage order does not choose between equally near voxels.
        part, gaps, holes = (image.holding(each[box]).upright().array for each in (values, unknown, holes))
        nearest = distance_transform_edt(gaps, return_distances=False, return_indices=True)
        part[holes] = part[tuple(nearest[:, holes])]
    return image.holding(values)
