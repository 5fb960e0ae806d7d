"""Reading one file through ITK: NIfTI, NRRD, MetaImage and pictures."""

import os
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk

from radloom.cohort.scans import nifti, pictures
from radloom.cohort.scans.pictures import PICTURES
from radloom.cohort.scans.scan import Scan, check_voxel_count, is_sheared, judge_shear, squared
from radloom.cohort.scans.text_headers import TEXT_HEADED, read_fields, unit_of
from radloom.errors import Finding, InputError
from radloom.volume import Volume

NIFTI = (".nii", ".nii.gz")
ENDINGS = (*NIFTI, ".hdr", ".hdr.gz", *TEXT_HEADED, *PICTURES)
# Else ITK offers a file to all its readers in turn. That is slow, and some of them follow links in a file.
_READERS = {NIFTI: "NiftiImageIO", (".nrrd", ".nhdr"): "NrrdImageIO", (".mha", ".mhd"): "MetaImageIO"}


def read_raster(path: Path, *, judged: bool = True, as_mask: bool = False) -> Scan:
    """Channels, layers or volumes are the array's last axis.

    Parameters
    ----------
    path
        The file, or either file of a NIfTI pair.
    judged
        If false, the grid is whatever ITK makes of it, as in PyRadiomics.
    as_mask
        A palette's indices are then read for its colours, and the grid may be that of a tilted scan.
    """
    name = path.name.lower()
    if not path.is_file():
        raise InputError("there is no such file.", "Correct the path, or put the file there.")
    if name.endswith(PICTURES):
        return _read_picture(path, judged, as_mask)
    if pair := nifti.files_of_pair(path):
        return _read_pair(*pair, judged, as_mask)
    header = nifti.read_header(path) if name.endswith(NIFTI) else None
    if header is not None:
        return _read_nifti(path, path, header, judged, as_mask)
    scan = _read(path)
    if judged:
        if name.endswith(TEXT_HEADED):
            scan = _in_millimetres(scan, unit_of(read_fields(path)))
        _set_square(scan, as_mask)
    return scan


def detached_voxels(path: Path) -> list[Path]:
    """The file that a MetaImage or NRRD header refers to, or the other file of a NIfTI pair."""
    if pair := nifti.files_of_pair(path):
        return [file for file in pair if file != path]
    if not (path.name.lower().endswith((".mhd", ".nhdr")) and path.is_file()):
        return []
    fields = read_fields(path)
    return [path.parent / fields[key] for key in ("elementdatafile", "datafile") if key in fields]


def as_greyscale(volume: Volume, channel: int | None = None, key: str | None = "extract.channel") -> Volume:
    """One value per voxel: the `channel` that the parameter `key` asks for, or else grey that was saved as colour."""
    if volume.array.ndim == len(volume.spacing):
        return volume
    channels = volume.array.shape[-1]
    if channel is not None:
        if not 0 <= channel < channels:
            raise InputError(
                f"{key} is {channel}, and the file has channels 0 to {channels - 1}.", "Name one of those."
            )
        return volume.holding(volume.array[..., channel])
    has_alpha = channels in (2, 4) and np.ptp(volume.array[..., -1]) == 0
    colours = volume.array[..., :-1] if has_alpha else volume.array
    if (colours != colours[..., :1]).any():
        fix = f"Name the one to measure, counting from 0:  {key}: 0" if key else "Save the one to measure by itself."
        raise InputError(f"it has {channels} volumes or channels that differ.", fix)
    return volume.holding(colours[..., 0])


def _read_picture(path: Path, judged: bool, as_mask: bool) -> Scan:
    is_png = path.name.lower().endswith(".png")
    if path.name.lower().endswith((".jpg", ".jpeg")):
        pictures.check_jpeg_complete(path)
    if is_png:
        from radloom.cohort.scans.png import grey_pixels  # late, since other formats need no Numba

        if (pixels := grey_pixels(path)) is not None:
            return pictures.as_picture(pixels)
    if as_mask and (labels := pictures.palette_labels(path)):
        return labels
    volume = _read(path).volume
    has_scale = is_png and (volume.spacing != 1).any()  # only PNG has a field for the size of what it shows
    if has_scale or not judged:
        return Scan(volume, has_position=False)
    return pictures.as_picture(volume.array, len(volume.spacing))


def _read_pair(of_header: Path, of_voxels: Path, judged: bool, as_mask: bool) -> Scan:
    for file in (of_header, of_voxels):
        if not file.is_file():
            raise InputError(f"it is one of a pair of files, and {file.name} is missing.", "Put that beside it.")
    if (header := nifti.read_header(of_header)) is not None:
        return _read_nifti(of_header, of_voxels, header, judged, as_mask)
    if judged:
        raise InputError("Analyze files do not record their orientation.", "Save it as NIfTI, NRRD or MetaImage.")
    return _read(of_header)


def _read_nifti(path: Path, of_voxels: Path, header: nibabel.Nifti1Header, judged: bool, as_mask: bool) -> Scan:
    check_voxel_count(header.get_data_shape())
    voxels = nifti.plain_voxels(of_voxels, header)
    if voxels is None:
        nifti.check_complete(of_voxels, header)
    elif volume := nifti.plainly_placed(voxels, header):
        return Scan(volume)
    has_pixdim = nifti.has_pixdim(header)
    by_sform = False  # whether ITK would change the grid
    if judged and nifti.has_sform(header):
        by_sform = not has_pixdim or (as_mask and is_sheared(header.get_sform()[:3, :3]))
    findings = nifti.judge_geometry(header) if judged and not by_sform else []
    scan = _read(path, voxels, lenient=by_sform or bool(findings))
    scan.findings = findings
    if voxels is None:
        scan.volume = nifti.corrected(scan.volume, of_voxels, header)
    if by_sform and len(scan.volume.spacing) == 3:
        scan.volume = nifti.on_sform(scan.volume.array, header)
    elif judged and not has_pixdim:
        scan = _in_millimetres(scan, None)
    if judged:
        _set_square(scan, as_mask)
    return scan


def _in_millimetres(scan: Scan, unit: float | None) -> Scan:
    if unit is None:
        unsized = replace(scan.volume, spacing=np.ones_like(scan.volume.spacing))
        return replace(scan, volume=unsized, has_position=False, has_size=False)
    if unit != 1:
        cause = f"its header counts in units of {unit:g} mm, which were converted."
        scan.findings.append(Finding.of_file("note", "converted-units", cause))
    return replace(scan, volume=scan.volume.scaled(unit), unit=unit)


def _set_square(scan: Scan, as_mask: bool) -> None:
    if as_mask and is_sheared(scan.volume.direction):
        return
    if findings := judge_shear(scan.volume.direction):
        scan.volume = replace(scan.volume, direction=squared(scan.volume.direction))
        scan.findings = scan.findings or findings


def _read(path: Path, voxels: np.ndarray | None = None, *, lenient: bool = False) -> Scan:
    """Its tags are those of segments. With the `voxels` at hand, ITK reads only the grid.

    With `lenient`, the header's flaws have been judged: ITK need neither refuse nor mention them.
    """
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetImageIO(next((name for endings, name in _READERS.items() if path.name.lower().endswith(endings)), ""))
    warns = sitk.ProcessObject.GetGlobalWarningDisplay()
    if lenient:
        os.environ["ITK_NIFTI_SFORM_PERMISSIVE"] = "1"
        sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        reader.ReadImageInformation()
        check_voxel_count([*reader.GetSize(), reader.GetNumberOfComponents()])
        if voxels is not None and voxels.shape == reader.GetSize()[::-1]:
            return Scan(Volume.on_grid(voxels, reader))
        image = reader.Execute()
    except RuntimeError as error:
        raise _explained(str(error).strip(), path) from None
    finally:
        if lenient:
            del os.environ["ITK_NIFTI_SFORM_PERMISSIVE"]
            sitk.ProcessObject.SetGlobalWarningDisplay(warns)
    if "complex" in image.GetPixelIDTypeAsString():
        raise InputError("its voxels are complex numbers.", "Save their magnitude.")
    tags = {key: _text(image.GetMetaData(key)) for key in image.GetMetaDataKeys() if key.startswith("Segment")}
    return Scan(_with_volumes_last(Volume.from_itk(image)), tags=tags)


def _explained(message: str, path: Path) -> Exception:
    """ITK's own messages name its source files and classes."""
    if "allocate" in message.splitlines()[-1] or "bad_alloc" in message:
        return MemoryError()
    if "Zero-valued spacing" in message or "_spacings" in message:
        return InputError("its header gives a voxel size of 0.", "Correct that, or save it again.")
    if "orthonormal" in message or "Bad direction" in message:
        return InputError("its header gives no valid axes.", "Correct them, or save it again.")
    if missing := [file.name for file in detached_voxels(path) if not file.exists()]:
        return InputError(f"its voxels are in {missing[0]}, which is missing.", "Put that beside it.")
    if path.name.lower().endswith(ENDINGS):
        return InputError("it cannot be read: it is cut short, damaged, or not what its name says.", "Export it again.")
    return InputError("it cannot be read, since it is in no known format.", "Save it as NIfTI, NRRD, MetaImage or PNG.")


def _with_volumes_last(volume: Volume) -> Volume:
    extra = len(volume.spacing) - 3
    if extra <= 0:
        return volume
    if volume.array.ndim > len(volume.spacing):
        raise InputError("it holds several volumes of several channels.", "Save the one to measure as a 3-D file.")
    stack = volume.array.reshape(-1, *volume.array.shape[extra:])
    array = stack[0] if len(stack) == 1 else np.moveaxis(stack, 0, -1)
    return Volume(array, volume.spacing[extra:], volume.origin[extra:], volume.direction[extra:, extra:])


def _text(value: str) -> str:
    return value.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
