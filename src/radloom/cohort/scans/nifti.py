"""What ITK passes over in a NIfTI file: a cut end, NaN, a slope of 0, and a header that contradicts itself."""

import gzip
import re
import zlib
from contextlib import suppress
from io import BufferedIOBase
from math import isfinite, prod
from pathlib import Path

import deflate
import nibabel
import numpy as np
from nibabel.quaternions import quat2mat
from nibabel.spatialimages import HeaderDataError

from radloom.cohort.scans.scan import CUT_SHORT, judge_shear
from radloom.errors import Finding, InputError
from radloom.volume import Volume

_GZIP = b"\x1f\x8b\x08"
_DAMAGED = (EOFError, gzip.BadGzipFile, zlib.error)


def files_of_pair(path: Path) -> tuple[Path, Path] | None:
    """The header and the voxels of a `.hdr`/`.img` pair, given either. Each may be packed."""
    named = re.fullmatch(r"(.*\.)(hdr|img)(\.gz)?", path.name, re.IGNORECASE)
    if named is None:
        return None

    def with_ending(ending: str) -> Path:
        ending = ending.upper() if named[2].isupper() else ending
        candidates = [path.with_name(f"{named[1]}{ending}{packed}") for packed in (named[3] or "", "", ".gz")]
        return next(filter(Path.is_file, candidates), candidates[0])

    return with_ending("hdr"), with_ending("img")


def read_header(path: Path) -> nibabel.Nifti1Header | None:
    """None if this is no NIfTI file after all."""
    try:
        with path.open("rb") as file:
            block = (gzip.GzipFile(fileobj=file) if file.peek(3).startswith(_GZIP) else file).read(540)
    except _DAMAGED:
        raise InputError(*CUT_SHORT) from None
    for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header):
        if kind.may_contain_header(block):
            header = kind(block[: kind.sizeof_hdr], check=False)
            _check_sound(header)
            return header
    return None


def _check_sound(header: nibabel.Nifti1Header) -> None:
    with suppress(KeyError, ValueError, OverflowError, HeaderDataError):
        if header.get_data_dtype().itemsize and min(header.get_data_shape()) > 0 and header.get_data_offset() >= 0:
            return
    raise InputError("its header is damaged: it gives no valid size or type of voxel.", "Copy or export it again.")


def scaling(header: nibabel.Nifti1Header) -> tuple[float, float] | None:
    """Slope and intercept. By the standard, a slope of 0 turns both off."""
    slope, intercept = (float(header[key]) if isfinite(header[key]) else 0.0 for key in ("scl_slope", "scl_inter"))
    return (slope, intercept) if slope else None


def has_pixdim(header: nibabel.Nifti1Header) -> bool:
    """ITK reads a pixdim of 0 as 1. That of an axis with one voxel measures nothing."""
    sizes = zip(header["pixdim"][1:4].tolist(), header.get_data_shape(), strict=False)
    return all(0 < abs(size) < np.inf for size, voxels in sizes if voxels > 1)


def has_sform(header: nibabel.Nifti1Header) -> bool:
    return bool(header["sform_code"]) and abs(np.linalg.det(np.nan_to_num(header.get_sform()[:3, :3]))) > 0


def on_sform(voxels: np.ndarray, header: nibabel.Nifti1Header) -> Volume:
    """For grids that ITK would change: one that is sheared, or whose pixdim is 0."""
    millimetres = {1: 1000, 3: 0.001}.get(int(header["xyzt_units"]) % 8, 1)
    sform = header.get_sform()[:3] * [[-1], [-1], [1]] * millimetres  # from RAS to LPS
    spacing = np.linalg.norm(sform[:, :3], axis=0)
    return Volume(voxels, spacing[::-1], sform[::-1, 3], (sform[:, :3] / spacing)[::-1, ::-1].copy())


def check_complete(path: Path, header: nibabel.Nifti1Header) -> None:
    """ITK reads a file that was cut short without a word, and makes up the rest."""
    needed = header.get_data_offset() + prod(header.get_data_shape()) * int(header["bitpix"]) // 8
    with _opened(path) as file:
        if isinstance(file, gzip.GzipFile):
            with path.open("rb") as packed:
                packed.seek(-4, 2)
                if int.from_bytes(packed.read(), "little") == needed:  # a whole gzip file ends with its inflated size
                    return
        try:
            size = file.seek(0, 2)
        except _DAMAGED:
            size = 0
    if size < needed:
        raise InputError(*CUT_SHORT)


def judge_geometry(header: nibabel.Nifti1Header) -> list[Finding]:
    """The header states the grid up to three times: as pixdim, sform and qform."""
    axes, pixdim = header.get_sform()[:3, :3], np.abs(header["pixdim"][1:4])
    lengths = np.linalg.norm(axes, axis=0)
    if not header["sform_code"] or not lengths.all():
        return []
    findings, dimensions = judge_shear(axes), slice(int(header["dim"][0]))
    if not np.allclose(lengths[dimensions], pixdim[dimensions], rtol=1e-3):
        by_sform, by_pixdim = (" x ".join(f"{size:.4g}" for size in sizes) for sizes in (lengths, pixdim))
        cause = f"its sform gives voxels of {by_sform} mm, and its pixdim {by_pixdim} mm. The pixdim was used."
        fix = "If the sform is right, correct the pixdim."
        findings.append(Finding.of_file("warning", "sform-against-pixdim", cause, fix))
    elif not findings and (apart := _sform_to_qform(header)) > lengths.max():
        cause = f"its sform and its qform put it up to {apart:.3g} mm apart. The sform was used."
        fix = "Look at the overlay, and check left and right."
        findings.append(Finding.of_file("warning", "sform-against-qform", cause, fix))
    return findings


def _sform_to_qform(header: nibabel.Nifti1Header) -> float:
    """How far apart they put a corner, in mm. It is 0 unless both are valid and claim the scanner's space."""
    if header["sform_code"] != 1 or header["qform_code"] != 1:
        return 0.0
    corners = np.c_[np.r_[np.zeros((1, 3)), np.diag(header["dim"][1:4])], np.ones(4)].T
    try:
        return float(np.linalg.norm((header.get_sform() - header.get_qform()) @ corners, axis=0).max())
    except (ValueError, HeaderDataError):
        return 0.0


def plain_voxels(path: Path, header: nibabel.Nifti1Header) -> np.ndarray | None:
    """What ITK would read, NaN aside, several times as fast. None unless it is one volume of real numbers."""
    shape, dtype, start = header.get_data_shape(), header.get_data_dtype(), header.get_data_offset()
    if len(shape) not in (2, 3) or dtype.kind not in "iuf" or dtype.itemsize > 8:
        return None
    if start < header.sizeof_hdr and header["magic"] in (b"n+1", b"n+2"):
        return None
    content: bytes | bytearray = path.read_bytes()
    if content.startswith(_GZIP):
        try:
            content = deflate.gzip_decompress(content, start + prod(shape) * dtype.itemsize)
        except (deflate.DeflateError, ValueError):  # damaged, or longer than its voxels: the slow way tells which
            return None
    if len(content) < start + prod(shape) * dtype.itemsize:
        return None
    voxels = np.frombuffer(content, dtype, prod(shape), start).reshape(shape[::-1])
    voxels = np.require(voxels, dtype.newbyteorder("="), "W")
    slope, intercept = scaling(header) or (1, 0)
    if (slope, intercept) == (1, 0):
        return voxels
    scaled: type = np.float64 if dtype.kind == "f" and dtype.itemsize == 8 else np.float32
    return (voxels.astype(scaled).astype(np.float64) * slope + intercept).astype(scaled)


def plainly_placed(voxels: np.ndarray, header: nibabel.Nifti1Header) -> Volume | None:
    """On the grid that ITK would take a millisecond to find. None unless the header is unambiguous."""
    fields = header.structarr
    sform, pixdim = np.array([fields[f"srow_{axis}"] for axis in "xyz"], float), fields["pixdim"][1:4].astype(float)
    code, in_millimetres = fields["sform_code"], fields["xyzt_units"] % 8 in (0, 2)
    if voxels.ndim != 3 or not (in_millimetres and code > 0 and pixdim.min() > 0):
        return None
    unit = sform[:, :3] / pixdim
    if not np.abs(unit.T @ unit - np.eye(3)).max() < 1e-5:
        return None
    if fields["qform_code"] and not (code == 1 and np.abs(_qform(fields) - sform).max() < 1e-3):
        return None
    sform[:2] *= -1  # from RAS to LPS
    axes = sform[:, :3] / np.sqrt((sform[:, :3] ** 2).sum(axis=0))
    return Volume(voxels, pixdim[::-1], sform[::-1, 3], axes[::-1, ::-1].copy())


def _qform(fields: np.ndarray) -> np.ndarray:
    """Its first three rows. nibabel's `get_qform` takes five times as long."""
    b, c, d = (float(fields[f"quatern_{part}"]) for part in "bcd")
    rotation = quat2mat([max(1 - b * b - c * c - d * d, 0) ** 0.5, b, c, d])
    handedness, x, y, z = fields["pixdim"][:4].tolist()
    return np.column_stack([rotation * [x, y, z * handedness], [fields[f"qoffset_{axis}"] for axis in "xyz"]])


def corrected(volume: Volume, path: Path, header: nibabel.Nifti1Header) -> Volume:
    """ITK reads NaN and infinity as 0, and adds the intercept although the slope is 0."""
    kind = header.get_data_dtype().kind
    is_shifted = kind in "iuf" and scaling(header) is None and np.nan_to_num(header["scl_inter"]) != 0
    if not is_shifted and (kind != "f" or volume.array.all()):
        return volume
    with _opened(path) as file:
        stored = header.raw_data_from_fileobj(file).T.reshape(-1, *volume.array.shape[: len(volume.spacing)])
    stored = np.moveaxis(stored, 0, -1).reshape(volume.array.shape)
    if is_shifted:
        return volume.holding(np.array(stored, stored.dtype.newbyteorder("=")))
    return volume.holding(np.where(np.isfinite(stored), volume.array, np.nan))


def _opened(path: Path) -> BufferedIOBase:
    with path.open("rb") as file:
        packed = file.read(3) == _GZIP
    return gzip.open(path) if packed else path.open("rb")
