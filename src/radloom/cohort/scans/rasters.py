"""Reading one file through ITK: NIfTI, NRRD, MetaImage and pictures."""

import os
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL.PngImagePlugin import PngImageFile

from radloom.cohort.scans import nifti
from radloom.cohort.scans.scan import CUT_SHORT, Scan, check_voxel_count, judge_shear, squared
from radloom.errors import InputError
from radloom.volume import Volume

NIFTI = (".nii", ".nii.gz")
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
ENDINGS = (*NIFTI, ".nrrd", ".nhdr", ".mha", ".mhd", *PICTURES)


def read_raster(path: Path, *, judged: bool = True) -> Scan:
    """Channels, layers or volumes are the array's last axis. Unless `judged`, the grid is whatever ITK makes of it."""
    name = path.name.lower()
    if name.removesuffix(".gz").endswith((".hdr", ".img")):
        raise InputError("Analyze files do not record their orientation. Save it as NIfTI, NRRD or MetaImage.")
    if not path.is_file():
        raise InputError("there is no such file. Correct the path, or put the file there.")
    if name.endswith((".jpg", ".jpeg")) and b"\xff\xd9" not in path.read_bytes().rpartition(b"\xff\xda")[2]:
        raise InputError(CUT_SHORT)  # no end marker follows the last scan marker; ITK would fill in grey
    if name.endswith(".png") and (picture := _plain_picture(path)):
        return Scan(picture)
    remarks, voxels = [], None
    if (header := nifti.read_header(path) if name.endswith(NIFTI) else None) is not None:
        check_voxel_count(header.get_data_shape())
        if (voxels := nifti.plain_voxels(path, header)) is None:
            nifti.check_complete(path, header)
        elif volume := nifti.plainly_placed(voxels, header):
            return Scan(volume)
        remarks = nifti.judge_geometry(header) if judged else []
    volume, tags = _read(path, voxels, lenient=bool(remarks))
    if judged and (sheared := judge_shear(volume.direction)):
        volume, remarks = replace(volume, direction=squared(volume.direction)), remarks or sheared
    if header is not None and voxels is None and header.get_data_dtype().kind == "f" and not volume.array.all():
        stored = nifti.stored_voxels(path).reshape(-1, *volume.array.shape[: len(volume.spacing)])
        volume.array[~np.isfinite(np.moveaxis(stored, 0, -1).reshape(volume.array.shape))] = np.nan
    return Scan(volume, remarks, tags)


def detached_voxels(path: Path) -> list[Path]:
    """The file that a MetaImage or NRRD header refers to."""
    if not (path.name.lower().endswith((".mhd", ".nhdr")) and path.is_file()):
        return []
    fields = (os.fsdecode(line).replace("=", ":", 1).partition(":") for line in path.read_bytes().splitlines())
    keys = ("elementdatafile", "datafile")
    return [path.parent / value.strip() for key, _, value in fields if key.replace(" ", "").lower() in keys]


def as_greyscale(volume: Volume, channel: int | None = None, key: str | None = "extract.channel") -> Volume:
    """One value per voxel: the `channel` that the parameter `key` asks for, or else grey that was saved as colour."""
    if volume.array.ndim == len(volume.spacing):
        return volume
    channels = volume.array.shape[-1]
    if channel is not None:
        if not 0 <= channel < channels:
            raise InputError(f"{key} is {channel}, and the file has channels 0 to {channels - 1}. Name one of those.")
        return volume.holding(volume.array[..., channel])
    has_alpha = channels in (2, 4) and np.ptp(volume.array[..., -1]) == 0
    colours = volume.array[..., :-1] if has_alpha else volume.array
    if (colours != colours[..., :1]).any():
        cure = f"Name the one to measure, counting from 0:  {key}: 0" if key else "Save the one to measure by itself."
        raise InputError(f"it has {channels} volumes or channels that differ. {cure}")
    return volume.holding(colours[..., 0])


def _plain_picture(path: Path) -> Volume | None:
    """What ITK would read, three times as fast. None unless it is a sound, grey PNG that states no pixel size."""
    if b"sCAL" in (content := path.read_bytes()):
        return None
    with suppress(OSError, SyntaxError), PngImageFile(BytesIO(content)) as picture:
        check_voxel_count(picture.size)
        if picture.mode in ("L", "I;16") and "transparency" not in picture.info:
            return Volume(np.array(picture), np.ones(2), np.zeros(2), np.eye(2))
    return None


def _read(path: Path, voxels: np.ndarray | None, lenient: bool) -> tuple[Volume, dict[str, str]]:
    """Also gives the tags of segments. With the `voxels` at hand, ITK reads only the grid.

    With `lenient`, the header's flaws have been judged: ITK need neither refuse nor mention them.
    """
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    warns = sitk.ProcessObject.GetGlobalWarningDisplay()
    if lenient:
        os.environ["ITK_NIFTI_SFORM_PERMISSIVE"] = "1"
        sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        reader.ReadImageInformation()
        check_voxel_count([*reader.GetSize(), reader.GetNumberOfComponents()])
        if voxels is not None and voxels.shape == reader.GetSize()[::-1]:
            return Volume.on_grid(voxels, reader), {}
        image = reader.Execute()
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1].rpartition("): ")[2]
        if "allocate" in cause or "bad_alloc" in cause:
            raise MemoryError from None
        raise InputError(f"it cannot be read ({cause}). Save it again as NIfTI, NRRD, MetaImage or PNG.") from None
    finally:
        if lenient:
            del os.environ["ITK_NIFTI_SFORM_PERMISSIVE"]
            sitk.ProcessObject.SetGlobalWarningDisplay(warns)
    if "complex" in image.GetPixelIDTypeAsString():
        raise InputError("its voxels are complex numbers. Save their magnitude.")
    tags = {key: _text(image.GetMetaData(key)) for key in image.GetMetaDataKeys() if key.startswith("Segment")}
    return _with_volumes_last(Volume.from_itk(image)), tags


def _with_volumes_last(volume: Volume) -> Volume:
    if (extra := len(volume.spacing) - 3) <= 0:
        return volume
    if volume.array.ndim > len(volume.spacing):
        raise InputError("it holds several volumes of several channels. Save the one to measure as a 3-D file.")
    stack = volume.array.reshape(-1, *volume.array.shape[extra:])
    array = stack[0] if len(stack) == 1 else np.moveaxis(stack, 0, -1)
    return Volume(array, volume.spacing[extra:], volume.origin[extra:], volume.direction[extra:, extra:])


def _text(value: str) -> str:
    return value.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
