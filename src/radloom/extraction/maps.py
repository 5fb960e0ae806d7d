"""The work on one case's voxel maps: it is read as for its features, and each map is written as soon as it is made."""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import nibabel
import numpy as np

from radloom.cohort.scans.case import Place, Region
from radloom.cohort.scans.scan import Scan
from radloom.cohort.sheets.manifest import Case, Manifest, RegionOnImage
from radloom.errors import Finding, InputError, UnusableRegionError
from radloom.extraction.case import CasePass
from radloom.extraction.map_pictures import MapPictures
from radloom.extraction.plan import Plan
from radloom.extraction.run import findings_of
from radloom.features.maps.on_scan import ScanMaps
from radloom.features.maps.window import LARGE_WINDOW
from radloom.features.methods import Roi
from radloom.features.settings import VoxelSettings
from radloom.findings import errors_among
from radloom.runtime.files import replacing
from radloom.volume import Volume

_VOXELS_BEING_WRITTEN = 250_000_000  # by all threads together, at 8 bytes each


class WrittenMap(NamedTuple):
    id: str
    feature: str  # its column in the table of features
    map: Path
    picture: Path


class _Reading(CasePass[Roi]):
    """It keeps each ROI unmeasured, with its scan and its mask on that scan's grid."""

    def __init__(self, case: Case, plan: Plan):
        super().__init__(case, plan, lambda roi: roi)
        self.volumes: dict[RegionOnImage, tuple[Volume, Volume]] = {}

    def _measure_regions(
        self, image: str, scan: Scan, regions: dict[RegionOnImage, Region], measure: Callable[[Roi], Roi]
    ) -> None:
        self.volumes |= {pairing: (scan.volume, region.placed) for pairing, region in regions.items()}
        super()._measure_regions(image, scan, regions, measure)


class MapWriter:
    """Writes the maps of one case after another.

    Args:
        manifest: The cases.
        plan: How they are read and measured.
        wanted: For each ROI on each image that is to be mapped, the names of its maps.
        voxel: The windows.
        folder: It gets a folder for each case.
        jobs: The number of threads.
        advance: Is told how many more maps are done, in fractions too.

    Attributes:
        findings: So far: the errors of cases, and a warning for each ROI that could not be mapped.
    """

    def __init__(
        self,
        manifest: Manifest,
        plan: Plan,
        wanted: Mapping[RegionOnImage, Collection[str]],
        voxel: VoxelSettings,
        folder: Path,
        jobs: int,
        advance: Callable[[float], object],
    ):
        methods = {pairing.image: plan.methods[pairing.image] for pairing in wanted}
        self._plan = replace(plan, pairings=list(wanted), methods=methods, perturbations=0, deep=None)
        self._manifest, self._wanted, self._voxel, self._folder, self._jobs = manifest, wanted, voxel, folder, jobs
        self._advance_by_half = lambda maps: advance(maps / 2)  # a map is computed, and then written
        self.findings: list[Finding] = []

    def write(self, case: Case) -> Iterator[WrittenMap]:
        reading = _Reading(case, self._plan)
        errors = errors_among(findings_of(case, reading.run()))
        self.findings += errors
        for pairing in () if errors else self._wanted:
            place = Place("image", pairing.image, pairing.region)
            where = place.describe(case) if pairing.image in case.images else f"image {pairing.image_name}"
            try:
                roi = reading.results.pop((pairing, 0))
                if isinstance(roi, str):
                    raise UnusableRegionError(roi)
                yield from self._write_roi(case, pairing, roi, *reading.volumes[pairing])
            except UnusableRegionError as error:
                self.findings.append(Finding("warning", case.id, where, f"it has no maps: {str(error).rstrip('.')}."))
            except InputError as error:
                if error.code == LARGE_WINDOW:  # the next case would fare no better
                    raise InputError(f"Case {case.id}: {error}") from None
                self.findings.append(Finding("error", case.id, where, error.cause, error.fix))

    def _write_roi(
        self, case: Case, pairing: RegionOnImage, roi: Roi, scan: Volume, mask: Volume
    ) -> Iterator[WrittenMap]:
        mask = scan.holding(mask.array)
        scan_maps = ScanMaps(roi, mask, self._wanted[pairing], self._voxel, self._jobs, self._advance_by_half)
        note = f"Windows of radius {self._voxel.radius}"
        pictures = MapPictures(scan, mask, note)
        folder = self._folder / _file_name(case.id)

        def write(name: str, values: np.ndarray) -> WrittenMap:
            column = self._manifest.prefix(pairing) + name
            files = [folder / f"{_file_name(column)}.{ending}" for ending in ("nii.gz", "png")]
            image = scan_maps.on_scan(values)
            with replacing(files[0]) as temporary:
                _as_nifti(image, note).to_filename(temporary)
            with replacing(files[1]) as temporary:
                pictures.draw(column, image, values).save(temporary, compress_level=1)
            return WrittenMap(case.id, column, *files)

        with ThreadPoolExecutor(min(self._jobs, max(_VOXELS_BEING_WRITTEN // mask.array.size, 1))) as threads:
            for maps in scan_maps:
                for written in threads.map(write, maps, maps.values()):
                    self._advance_by_half(1)
                    yield written


def _as_nifti(image: Volume, description: str) -> nibabel.Nifti1Image:
    """For nibabel to write, since ITK's writer does not report a full disk."""
    axes, affine = image.array.ndim, np.eye(4)
    affine[:axes, :axes], affine[:axes, 3] = (image.direction * image.spacing)[::-1, ::-1], image.origin[::-1]
    affine[:2] *= -1  # from LPS to RAS
    nifti = nibabel.Nifti1Image(image.array.T, None)
    nifti.set_qform(affine, "scanner")
    nifti.set_sform(affine, "scanner")
    nifti.header.set_xyzt_units("mm")
    nifti.header["descrip"] = description
    return nifti


def _file_name(text: str) -> str:
    """Letters of any script stay. What a file system might refuse or obey is written as in a URL."""
    name = "".join(each if each.isalnum() else quote(each, safe=" ") for each in text)
    return name.replace(".", "%2E") if name.startswith(".") or name.endswith(".") else name
