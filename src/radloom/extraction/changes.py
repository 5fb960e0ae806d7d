"""Which cases' images or masks have changed since `extract` read them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radloom.params.extract import Extract
from radloom.params.study import Data
from radloom.runtime.files import write_json
from radloom.runtime.stamp import digest

if TYPE_CHECKING:
    from radloom.extraction.run import Scans


def changed_cases(data: Data, extraction: Mapping[str, Any], cache: Path, jobs: int) -> list[str] | None:
    """Their ids, or None if no case's files are on this machine. `extraction` is the record of `extract`.

    Files are read once. The cache then notes their sizes and times, and they are not read again until those change.
    """
    sheets = [sheet.absolute() for sheet in (data.manifest, data.second_reader) if sheet]
    note = cache / f"verified-{digest(sheets, extraction['scans'])}.json"
    if note.is_file():
        noted = json.loads(note.read_bytes())
        if noted == _signatures(noted):
            return []

    from radloom.cohort.scans.images import files_of  # only now: ITK and Numba take a second to import

    readings = _readings(data, Extract.parse(extraction["extraction"]["extract"], "extract"), cache)
    paths = _paths(readings)
    if not any(map(Path.exists, paths)):
        return None

    watched = {file for path in paths for file in files_of(path)}
    watched |= {folder for path in paths for folder in path.glob("**/")}  # a new slice changes its folder's time
    watched |= {path.parent for path in paths}
    signatures = _signatures(str(path.absolute()) for path in watched)  # first, in case a file changes meanwhile
    changed = [
        case
        for scans, recorded in zip(readings, extraction["scans"], strict=False)
        for case, content in scans.contents(jobs).items()
        if content != recorded.get(case)
    ]
    if not changed:
        write_json(note, signatures, indent=None)
    return list(dict.fromkeys(changed))


def scan_files(data: Data, params: Extract, cache: Path) -> tuple[set[Path], set[Path]]:
    """Every file that measuring the cases reads, and the folders in which one more file could be one more slice."""
    from radloom.cohort.scans.dicom import is_dicom
    from radloom.cohort.scans.images import files_of

    paths = _paths(_readings(data, params, cache))
    folders = set(filter(Path.is_dir, paths))
    folders |= {file.parent for file in paths - folders if is_dicom(file)}
    return {file for path in paths for file in files_of(path)}, folders


def _readings(data: Data, params: Extract, cache: Path) -> list["Scans"]:
    """The scans of the manifest, and those of any second reader."""
    from radloom.cohort.cohort import Sources
    from radloom.extraction.run import Scans
    from radloom.extraction.second_reader import second_manifest

    sources = Sources(data)
    params = params.model_copy(update={"sets": ()})  # files are only digested, which needs no encoder
    readings = [Scans(sources, params, cache)]
    if data.second_reader:
        readings.append(Scans(sources, params, cache, second_manifest(sources)))
    return readings


def _paths(readings: Iterable["Scans"]) -> set[Path]:
    return {path for scans in readings for case in scans.manifest.cases for path in case.paths}


def _signatures(paths: Iterable[str]) -> dict[str, list[int]]:
    return {path: _signature(Path(path)) for path in paths}


def _signature(path: Path) -> list[int]:
    try:
        status = path.stat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
