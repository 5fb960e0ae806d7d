"""One case's images and regions. Each file is read once, and an error in one hides none in another."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from radloom.cohort.scans.fitting import fitted
from radloom.cohort.scans.images import VoxelSize, read_scan
from radloom.cohort.scans.masks import Mask, read_mask
from radloom.cohort.scans.pieces import judge_pieces
from radloom.cohort.scans.placement import place_on
from radloom.cohort.scans.regions import Segment, Segmentation, refuse_swapped, select_region
from radloom.cohort.scans.rings import grown, in_range, judge_ring
from radloom.cohort.scans.scan import MAX_FILE_VOXELS, Scan
from radloom.cohort.scans.tilt import untilted
from radloom.cohort.sheets.manifest import Case, RegionOnImage, Ring
from radloom.errors import Finding, InputError, UnusableRegionError, listing
from radloom.volume import Volume

ABSENT_REGION = "absent-region"  # the code of a region that has no voxel in its mask


@dataclass(frozen=True)
class Reading:
    """How one image and its masks are read."""

    series: str | None = None
    channel: int | None = None
    suv: bool = False
    voxel_size: VoxelSize | None = None
    mask_channel: int | None = None
    mask_threshold: float | None = None
    largest_piece: bool = False


class Place(NamedTuple):
    """By column and not by path, since what is known of a case is kept under its content."""

    kind: str  # image or mask
    name: str
    region: str = ""

    def describe(self, case: Case) -> str:
        path = (case.images if self.kind == "image" else case.masks)[self.name]
        return f"{f'region {self.region} of ' if self.region else ''}{self.kind} {path}"


class Region(NamedTuple):
    placed: Volume  # on the image's grid
    unresampled: Volume  # on the mask's own grid, if it had to be resampled and nothing else was done to it
    outline: Volume  # `placed` with its voxels of unknown value; rings derive from it


class CaseReader:
    def __init__(self, case: Case):
        self.case = case
        self.findings: dict[tuple[Place, Finding], None] = {}  # in order, each once
        self.masks: dict[str, Mask | None] = {}
        self.largest_file = 0  # of the images and masks that were read, in voxels
        self._regions: dict[tuple[object, ...], Region] = {}
        self._rings: dict[tuple[Volume, float | None, float], Volume] = {}
        self._compared: set[tuple[str, str]] = set()

    @property
    def has_errors(self) -> bool:
        return any(finding.level == "error" for _, finding in self.findings)

    @contextmanager
    def at(self, place: Place) -> Iterator[list[Finding]]:
        """Records the findings made within it, and the error that ends it."""
        findings: list[Finding] = []
        try:
            yield findings
        except UnusableRegionError:
            raise
        except InputError as error:
            findings.append(Finding.of_file("error", "invalid-file", error.cause, error.fix))
        except OSError as error:
            cause = f"it cannot be read ({error.strerror})."
            findings.append(Finding.of_file("error", "unreadable-file", cause, "Check its permissions."))
        except MemoryError:
            cause = "there is not enough memory for it."
            findings.append(Finding.of_file("error", "out-of-memory", cause, "Use fewer --jobs, or crop it."))
        finally:
            self.findings |= {(place, finding): None for finding in findings}

    def scan(self, name: str, reading: Reading) -> Scan | None:
        """None after an error, as with `mask` and `region`."""
        with self.at(Place("image", name)) as findings:
            scan = read_scan(
                self.case.images[name],
                series=reading.series,
                channel=reading.channel,
                suv=reading.suv,
                voxel_size=reading.voxel_size,
                masks=partial(self._label_maps, name, reading),
            )
            findings += scan.findings
            self._note_size(scan)
            return scan
        return None

    def mask(self, name: str, reading: Reading) -> Mask | None:
        if name not in self.masks:
            self.masks[name] = None
            with self.at(Place("mask", name)) as findings:
                channel = reading.mask_channel if self.case.mask_channel is None else self.case.mask_channel
                self.masks[name] = mask = read_mask(self.case.masks[name], channel)
                findings += mask.findings
                self._note_size(mask.raster if isinstance(mask, Segmentation) else mask)
        return self.masks[name]

    def region(self, pairing: RegionOnImage, scan: Scan, reading: Reading) -> Region | None:
        """Raises `UnusableRegionError` for one that is absent."""
        region = self._derived(pairing, scan, reading) if pairing.ring else self._drawn(pairing, scan, reading)
        if region is None or scan.unknown is None:
            return region
        with self.at(Place("image", pairing.image, pairing.region)) as findings:
            return _known_part(region, scan.unknown, scan.is_marked, findings)
        return None

    def restricted(self, region: Volume, ring: Ring, scan: Scan, reading: Reading) -> Volume:
        """What the ring's `within` and intensities leave of `region`."""
        limit = self._source(ring.within, scan, reading) if ring.within else None
        if limit is not None:
            region = region.holding(region.array & limit.array)
        return in_range(region, scan.volume, *ring.intensities) if ring.intensities else region

    def _note_size(self, scan: Scan | None) -> None:
        """None stands for contours or DICOM's segments, which count as large."""
        self.largest_file = max(self.largest_file, MAX_FILE_VOXELS if scan is None else scan.volume.array.size)

    def _derived(self, pairing: RegionOnImage, scan: Scan, reading: Reading) -> Region | None:
        ring = pairing.ring
        assert ring is not None
        parent = self._source(ring.parent, scan, reading)
        if parent is None:
            return None
        key = parent, ring.start, ring.stop  # images on one grid share the distance transform
        if key not in self._rings:
            self._rings[key] = grown(*key)
        region = self.restricted(self._rings[key], ring, scan, reading)
        if region.box is None:
            raise UnusableRegionError("no voxel is left of it", code="empty-ring")
        with self.at(Place("mask", pairing.mask, pairing.region)) as findings:
            findings += judge_ring(parent, ring.start, ring.stop)
        return Region(region, region, region)

    def _source(self, pairing: RegionOnImage, scan: Scan, reading: Reading) -> Volume | None:
        """The outline of a region from which another derives."""
        try:
            if pairing.mask not in self.case.masks:
                raise UnusableRegionError("the sheet names no mask")
            region = self.region(pairing, scan, reading)
        except UnusableRegionError:
            raise UnusableRegionError(f"it needs the region {pairing.region}", code="absent-parent") from None
        return region and region.outline

    def _drawn(self, pairing: RegionOnImage, scan: Scan, reading: Reading) -> Region | None:
        mask = self.mask(pairing.mask, reading)
        if mask is None:
            return None
        pairing = pairing._replace(labels=(self.case.label,)) if self.case.label else pairing
        with self.at(Place("mask", pairing.mask)) as findings:
            if (pairing.image, pairing.mask) not in self._compared:
                _compare(scan, mask, findings)
                self._compared.add((pairing.image, pairing.mask))
            # Images on one grid share their regions.
            key = (pairing.mask, pairing.labels, scan.as_acquired.grid)
            if key not in self._regions:
                self._regions[key] = self._placed(pairing, mask, scan, reading, findings)
            return self._regions[key]
        return None

    def _label_maps(self, image: str, reading: Reading) -> list[Scan]:
        """Those that go with an image: the mask of its own name, or else all."""
        names = [image] if image and image in self.case.masks else self.case.masks
        masks = (self.mask(name, reading) for name in names)
        rasters = (mask.raster if isinstance(mask, Segmentation) else mask for mask in masks)
        return [raster for raster in rasters if raster is not None]

    def _placed(
        self, pairing: RegionOnImage, mask: Mask, scan: Scan, reading: Reading, findings: list[Finding]
    ) -> Region:
        moves: list[Finding] = []
        if isinstance(mask, Segmentation):
            drawn = placed = _segments(mask, pairing, scan, reading, findings)
        else:
            drawn = fitted(select_region(mask.volume, pairing.labels, reading.mask_threshold), mask, scan, findings)
            placed = place_on(drawn, scan.as_acquired, moves)
        if scan.tilted is not None:
            drawn = placed = untilted(placed)
        findings += moves
        if placed.box is None:
            if drawn.array.any():
                raise UnusableRegionError("it is too thin for the image's grid", code="thin-region")
            raise UnusableRegionError("the mask lacks this region", code=ABSENT_REGION)
        kept = placed
        with self.at(Place("mask", pairing.mask, pairing.region)) as of_region:
            kept = judge_pieces(placed, reading.largest_piece, of_region)
        return Region(kept, drawn if moves and kept is placed else kept, kept)


def _compare(scan: Scan, mask: Mask, findings: list[Finding]) -> None:
    if isinstance(mask, Scan):
        refuse_swapped(scan.volume, mask.volume)
        return
    frame = scan.tags.get("FrameOfReferenceUID")
    if frame and mask.frames_of_reference and frame not in mask.frames_of_reference:
        cause = "its frame of reference is not its image's. It was placed by position."
        fix = "Look at the overlay, and check that both are of one visit."
        findings.append(Finding.of_file("warning", "other-frame-of-reference", cause, fix))


def _segments(
    mask: Segmentation, pairing: RegionOnImage, scan: Scan, reading: Reading, findings: list[Finding]
) -> Volume:
    chosen = mask.chosen(pairing.labels)
    if not chosen:
        if mask.of_contours and not mask.segments:
            raise InputError("it holds no closed contour.", "Export the structure set again, with its contours.")
        wanted = f"the segment {listing(map(repr, pairing.labels))}" if pairing.labels else "this region"
        held = listing(map(repr, mask.names), 32) or "none"
        raise UnusableRegionError(f"the mask lacks {wanted}; it holds {held}", code="absent-segment")
    is_by_number = not any(isinstance(label, str) for label in pairing.labels)
    if is_by_number and len(mask.segments) > 1 and not mask.has_label_values:
        findings.append(_chosen_by_number(chosen, mask, pairing.region))
    image = scan.as_acquired
    drawn = (select_region(segment.voxels(image, findings), (), reading.mask_threshold) for segment in chosen)
    if (raster := mask.raster) is not None:
        drawn = (fitted(each, raster, scan, findings) for each in drawn)
    inside = reduce(np.logical_or, (place_on(each, image, findings).array for each in drawn))
    if mask.of_contours and not inside.any():
        raise InputError(
            f"the contours of {listing(repr(segment.name) for segment in chosen)} enclose no voxel of the image.",
            "Check that they were drawn on it.",
        )
    return image.holding(inside)


def _chosen_by_number(chosen: list[Segment], mask: Segmentation, region: str) -> Finding:
    names = [segment.name for segment in chosen]
    cause = (
        f"of its segments {listing(map(repr, mask.names))}, the region {region or 'roi'} takes "
        f"{listing(map(repr, names))} by number. Those numbers only give the order in the file."
    )
    fix = f"Name the right one in data.regions, as in:  {{{region or 'roi'}: {json.dumps(names, ensure_ascii=False)}}}"
    return Finding.of_file("warning", "segment-by-number", cause, fix)


def _known_part(region: Region, unknown: np.ndarray, is_marked: bool, findings: list[Finding]) -> Region:
    inside = region.placed.array
    lost = np.count_nonzero(inside & unknown)
    if not lost:
        return region
    voxels = np.count_nonzero(inside)
    what = "marked in colour" if is_marked else "NaN or infinite"
    if lost == voxels:
        raise UnusableRegionError(f"all its voxels are {what}", code="no-known-voxels")
    cause = f"{lost:,} of its {voxels:,} voxels are {what}, and were left out."
    findings.append(Finding.of_file("warning" if is_marked or lost > voxels / 10 else "note", "unknown-voxels", cause))
    known = region.placed.holding(inside & ~unknown)
    return Region(known, known, region.outline)
