"""Reading NIfTI, NRRD, MetaImage and PNG files."""

import gzip
import zlib
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk

from radloom.errors import InputError
from radloom.volume import Volume


def read_volume(path: Path) -> Volume:
    """An image or a mask. The channels of a colour or layered file are the array's last axis."""
    if path.name.lower().removesuffix(".gz").endswith((".hdr", ".img")):
        raise InputError("Analyze files do not record their orientation. Save it as NIfTI, NRRD or MetaImage.")
    if not path.is_file():
        raise InputError("there is no such file. Correct the path, or put the file there.")
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        image = reader.Execute()
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1].rpartition("): ")[2]
        raise InputError(f"it cannot be read ({cause}). Save it again as NIfTI, NRRD, MetaImage or PNG.") from None
    if path.name.lower().endswith((".nii", ".nii.gz")):
        _check_complete(path, reader)
    if image.GetDimension() == 4 and image.GetSize()[3] == 1:
        image = image[:, :, :, 0]
    if image.GetDimension() > 3:
        raise InputError(f"it holds {image.GetSize()[3]} volumes. Save the one to measure as a 3-D file.")
    return Volume.from_itk(image)


def unknown_voxels(path: Path, image: Volume) -> np.ndarray | None:
    """Where an image holds NaN or infinity, if anywhere. ITK reads those of a NIfTI file as 0, so it is read again."""
    values = image.array
    if values.dtype.kind != "f":
        return None
    if path.name.lower().endswith((".nii", ".nii.gz")) and not values.all():
        stored = nibabel.load(path)
        if stored.get_data_dtype().kind == "f":  # type: ignore[attr-defined]
            values = np.asarray(stored.dataobj).T.reshape(values.shape)  # type: ignore[attr-defined]
    unknown = ~np.isfinite(values)
    return unknown if unknown.any() else None


def check_known(unknown: np.ndarray | None, region: Volume) -> None:
    if unknown is not None and (unknown.shape != region.array.shape or (unknown & region.array).any()):
        raise InputError("the image holds NaN or infinite values in the region. Take those voxels out of the mask.")


def files_of(path: Path) -> list[Path]:
    """`path`, and the file of voxels that it refers to if it is a detached header."""
    name = path.name.lower()
    if name.endswith((".mhd", ".nhdr")) and path.is_file():
        fields = (line.replace("=", ":", 1).partition(":") for line in path.read_text("latin-1").splitlines())
        keys = ("elementdatafile", "datafile")
        return [
            path,
            *(path.parent / value.strip() for key, _, value in fields if key.replace(" ", "").lower() in keys),
        ]
    return [path]


def as_greyscale(volume: Volume, channel: int | None = None) -> Volume:
    """One value per voxel: the `channel` asked for, or else grey that was saved as RGB or RGBA."""
    if volume.array.ndim == len(volume.spacing):
        return volume
    channels = volume.array.shape[-1]
    if channel is not None:
        if not 0 <= channel < channels:
            raise InputError(f"label_channel is {channel}, and the mask has channels 0 to {channels - 1}. Name one.")
        return volume.holding(volume.array[..., channel])
    colours = volume.array[..., :-1] if channels in (2, 4) and np.ptp(volume.array[..., -1]) == 0 else volume.array
    if (colours != colours[..., :1]).any():
        raise InputError(f"it has {channels} channels that differ. Save the one to measure as a greyscale file.")
    return volume.holding(colours[..., 0])


def _check_complete(path: Path, header: sitk.ImageFileReader) -> None:
    """ITK reads a NIfTI file that was cut short without a word, and makes up the rest."""
    dimensions = [int(header.GetMetaData(f"dim[{axis + 1}]")) for axis in range(int(header.GetMetaData("dim[0]")))]
    needed = int(float(header.GetMetaData("vox_offset"))) + np.prod(dimensions) * int(header.GetMetaData("bitpix")) // 8
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(2) == b"\x1f\x8b":
            file.seek(-4, 2)
            size = int.from_bytes(file.read(), "little")  # a whole gzip file ends with its inflated size
            if size != needed:
                try:
                    size = len(gzip.decompress(path.read_bytes()))
                except (EOFError, gzip.BadGzipFile, zlib.error):
                    size = 0
    if size < needed:
        raise InputError("the file is cut short or damaged. Copy or export it again.")
