"""From uploaded files to paths that the readers may be given.

A reader goes by a file's ending, and follows a header to other files. So the content decides the ending here, every
name is made here, and a header that names another file is refused.
"""

import errno
import mmap
import re
import shutil
import zipfile
import zlib
from itertools import islice
from math import prod
from pathlib import Path, PurePosixPath
from typing import IO

import SimpleITK as sitk

from radloom.cohort.scans import nifti
from radloom.cohort.scans.pictures import PICTURES
from radloom.cohort.scans.scan import CUT_SHORT
from radloom.errors import InputError, MachineError
from radloom.serving.errors import TooLargeError
from radloom.serving.options import MEGABYTE

_DICOM, _ZIP = ".dcm", ".zip"
_SIGNATURES = {  # how a file starts
    _DICOM: rb".{128}DICM",
    _ZIP: rb"PK(\x03\x04|\x05\x06)",
    ".nii": rb".{344}n\+1\0|.{4}n\+2\0",
    ".nii.gz": rb"\x1f\x8b",
    ".nrrd": rb"NRRD000",
    ".png": rb"\x89PNG",
    ".jpg": rb"\xff\xd8\xff",
    ".tif": rb"II[*+]\0|MM\0[*+]",
    ".bmp": rb"BM",
    ".mha": rb"[\t\r\n -~]*NDims *=",
}
_PICTURE_READERS = ("PNGImageIO", "JPEGImageIO", "TIFFImageIO", "BMPImageIO")
_FORMATS = "Send NIfTI, NRRD, MetaImage, PNG, JPEG, TIFF, BMP or DICOM, and a series as one zip file."
_DEFLATED_DICOM = b"1.2.840.10008.1.2.1.99"  # the transfer syntax that packs a whole file
_START = 1024  # bytes that tell the format
_ZIP_ENTRY, _MOST_MEMBERS = rb"PK\x01\x02", 20_000
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError)


class Unpacker:
    """Prepares the files of one request.

    Args:
        most_bytes: What they may unpack to, together.
    """

    def __init__(self, most_bytes: int):
        self._most_bytes = self._left = most_bytes

    def readable(self, upload: Path, client_name: str) -> Path:
        """The file or folder to read, beside `upload`. Its own name counts only for DICOM without a preamble."""
        with upload.open("rb") as file:
            ending = _ending(file.read(_START), client_name)
        if ending is None:
            raise InputError("it is in no known format." if upload.stat().st_size else "it is empty.", _FORMATS)
        if ending not in (_ZIP, _DICOM):
            return self._checked(upload.rename(upload.with_suffix(ending)), ending)
        folder = upload.with_suffix(".files")  # of its own, since a DICOM file is read with its neighbours
        folder.mkdir()
        if ending == _ZIP:
            return self._unpacked(upload, folder)
        return self._checked(upload.rename(folder / f"upload{ending}"), ending)

    def _unpacked(self, path: Path, folder: Path) -> Path:
        with _mapped(path) as content:  # before zipfile holds all their entries in memory
            if any(islice(re.finditer(_ZIP_ENTRY, content), _MOST_MEMBERS, None)):
                raise TooLargeError(f"it holds more than {_MOST_MEMBERS:,} files.", "Send one series.")
        endings: dict[Path, str] = {}
        try:
            with zipfile.ZipFile(path) as archive:
                for number, member in enumerate(self._members(archive)):
                    with archive.open(member) as source:
                        endings |= _extracted(source, PurePosixPath(member.filename), number, folder)
        except InputError:
            raise
        except RuntimeError:  # which NotImplementedError is too
            raise InputError("it is encrypted, or packed by an unknown method.", "Send a plain zip file.") from None
        except _DAMAGED as error:
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise MachineError("it cannot be unpacked, since the server's disk is full.") from None
            raise InputError(*CUT_SHORT) from None
        path.unlink()

        if _DICOM in endings.values():  # the rest are a viewer's files and previews, as on a patient's CD
            for file in [file for file, ending in endings.items() if ending != _DICOM]:
                file.unlink()
                del endings[file]
        elif twins := [file for file, ending in endings.items() if ending in PICTURES and "." in file.stem]:
            raise InputError(f"it holds two pictures named {twins[0].stem.partition('.')[0]}.", "Send one volume.")
        files = [self._checked(file, ending) for file, ending in endings.items()]
        if len(files) == 1:
            return files[0]
        if not files:
            raise InputError("it holds no image.", _FORMATS)
        if set(endings.values()) - {_DICOM, *PICTURES}:
            raise InputError("it holds a volume beside other images.", "Send each in its own field.")
        return folder

    def _members(self, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
        wanted = []
        for member in archive.infolist():
            member.filename = member.filename.replace("\\", "/")
            parts = PurePosixPath(member.filename).parts
            if ".." in parts or member.filename.startswith("/"):
                raise InputError("the name of one of its files leads out of it.", "Zip the series' folder again.")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError  # Python unpacks the other methods without a bound on the memory
            if member.file_size and not any(part.startswith((".", "__MACOSX")) for part in parts):
                wanted.append(member)
        self._spend(sum(member.file_size for member in wanted))  # zipfile gives no more than a member claims
        return wanted

    def _checked(self, path: Path, ending: str) -> Path:
        if ending == _DICOM:
            self._spend_on_deflated_dicom(path)
            return path
        if ending.startswith(".nii"):
            header = nifti.read_header(path)
            if header is None or header["magic"] not in (b"n+1", b"n+2"):
                raise InputError("it is packed with gzip, and is no NIfTI file.", _FORMATS)
            voxel_bytes = prod(map(int, header.get_data_shape())) * header.get_data_dtype().itemsize
            self._spend(header.get_data_offset() + voxel_bytes)
        if _names_other_files(path, ending):
            raise InputError("its header does not hold its voxels.", "Save it as one file: .nrrd, .mha or .nii.gz.")
        # ITK chooses a picture's reader by its content, and its readers of other formats follow links.
        if ending in PICTURES and sitk.ImageFileReader.GetImageIOFromFileName(str(path)) not in _PICTURE_READERS:
            raise InputError(*CUT_SHORT)
        return path

    def _spend_on_deflated_dicom(self, path: Path) -> None:
        """pydicom inflates such a file whole, before any of its sizes can be judged."""
        with path.open("rb") as file:
            start = file.read(_START)
            if _DEFLATED_DICOM not in start:
                return
            file.seek(144 + int.from_bytes(start[140:144], "little"))  # the end of the file meta information
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)
            try:
                while not inflater.eof and (packed := file.read(16 * _START)):
                    self._spend(len(inflater.decompress(packed)))
            except zlib.error:
                raise InputError(*CUT_SHORT) from None

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise TooLargeError(
                f"with it, the request unpacks to more than {self._most_bytes // MEGABYTE:,} MB.",
                "Crop the scan, or start the server with a higher --max-unpacked.",
            )


def _ending(start: bytes, client_name: str) -> str | None:
    for ending, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return ending
    return _DICOM if client_name.lower().endswith((".dcm", ".ima")) else None


def _extracted(source: IO[bytes], name: PurePosixPath, number: int, folder: Path) -> dict[Path, str]:
    """The file that a member of an archive became, with its ending. What is no image is left out."""
    start = source.read(_START)
    ending = _ending(start, name.name)
    if ending is None or ending == _ZIP:
        return {}
    stem = re.sub(r"[^\w-]", "_", name.stem, flags=re.ASCII)[-100:]
    path = folder / f"{stem}{ending}"  # pictures are put in order by their names
    if path.exists():
        path = folder / f"{stem}.{number}{ending}"
    with path.open("wb") as target:
        target.write(start)
        shutil.copyfileobj(source, target)
    return {path: ending}


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _names_other_files(path: Path, ending: str) -> bool:
    """Stricter than ITK's parsers, so that no spelling gets past this test and is still followed."""
    if ending not in (".nrrd", ".mha"):
        return False
    with _mapped(path) as content:
        if ending == ".mha":
            return re.search(rb"ElementDataFile(?! *= *LOCAL\r?\n)", content) is not None
        first = re.search(rb"(?i)data\s*file\s*:|\n\r?\n", content)  # an empty line ends the header
        return first is not None and first[0].strip() != b""
