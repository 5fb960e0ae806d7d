"""The work on one case: one pass over its files, which leaves its inspection and its features in the cache."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic_core import from_json, to_json

from radloom.cohort.scans.case import CaseReader, Place, Region
from radloom.cohort.scans.overlay import overlay
from radloom.cohort.scans.rings import grown
from radloom.cohort.scans.scan import Scan
from radloom.cohort.sheets.manifest import Case, RegionOnImage
from radloom.errors import Finding, UnusableRegionError
from radloom.extraction.inspection import Inspection, Inspector
from radloom.extraction.plan import Plan
from radloom.features.deep.views import View
from radloom.features.methods import ParameterFile, Roi
from radloom.features.perturb import perturbed
from radloom.features.prepare import Preparer
from radloom.features.sets import measure_sets
from radloom.runtime.files import write_bytes
from radloom.volume import Volume

Measurement = dict[str, float] | str  # of one region on one image: its features, or why it has none
T = TypeVar("T")

_SMALL_FILE, _CASES_IN_STEP = 500_000, 16  # voxels, and how many cases of such files are in memory together


class Entry(NamedTuple):
    """What the cache holds of one case. A part that is absent or damaged reads as None.

    The features follow the inspection in one file, since making a file costs a twentieth of a small case's time.
    """

    folder: Path
    key: str

    def measurements(self, perturbation: int = 0) -> list[Measurement] | None:
        """One for each of the plan's pairings. Perturbation 0 is the mask as it was drawn."""
        return self.read(f"features{perturbation or ''}", line=1)

    def inspection(self) -> Inspection | None:
        stored = self.read("features") or self.read("inspection")
        if stored is None:
            return None
        findings, *facts = stored
        return Inspection([(Place(*place), Finding(*finding)) for place, finding in findings], *facts)

    def read(self, part: str, line: int = 0) -> Any:
        try:
            return from_json(self._path(part).read_bytes().split(b"\n")[line])
        except (FileNotFoundError, ValueError, IndexError):
            return None

    def write(self, part: str, *lines: object) -> None:
        write_bytes(self._path(part), b"\n".join(map(to_json, lines)))

    def remove(self, part: str) -> None:
        self._path(part).unlink(missing_ok=True)

    def _path(self, part: str) -> Path:
        return self.folder / f"{self.key}.{part}.json"


class Work(NamedTuple):
    """A case is always inspected. The rest is done as it is asked for."""

    case: Case
    entry: Entry
    measuring: bool
    drawing: bool  # its overlays


class Measured(NamedTuple):
    """A case's handcrafted features, and the views that are still to be embedded."""

    entry: Entry
    inspection: Inspection
    measurements: list[list[Measurement]]  # by perturbation and pairing
    views: list[tuple[dict[str, float], list[View]]]  # of each ROI, after the measurement that their features join

    def save(self) -> None:
        for perturbation in reversed(range(len(self.measurements))):  # the plain features last: they mark it as done
            self.entry.write(f"features{perturbation or ''}", self.inspection, self.measurements[perturbation])


def examine(batch: Sequence[Work], plan: Plan) -> list[Measured]:
    """Does the work, and writes what it gives to the cache. The cases that have views are handed back instead.

    Small cases take each step in turn, while the processor's caches hold its code. That saves a quarter of their time.
    """
    with_views: list[Measured] = []
    for start in range(0, len(batch), _CASES_IN_STEP):
        for _ in zip_longest(*(_steps(work, plan, with_views) for work in batch[start : start + _CASES_IN_STEP])):
            pass
    return with_views


def _steps(work: Work, plan: Plan, with_views: list[Measured]) -> Iterator[None]:
    case, entry, measuring, drawing = work
    measure = partial(measure_sets, plan.sets) if measuring else None
    case_pass = CasePass(case, plan, measure, drawing=drawing)
    yield from case_pass.steps()
    inspection = case_pass.inspection()
    if drawing:
        entry.write("overlays", case_pass.overlays)
    if inspection.has_errors:
        entry.remove("features")  # its earlier inspection would hide the errors
    if not measuring or inspection.has_errors:
        entry.write("inspection", inspection)
        return
    measurements = [
        [case_pass.results.get((pairing, perturbation), "") for pairing in plan.pairings]
        for perturbation in range(plan.perturbations + 1)
    ]
    measured = Measured(entry, inspection, measurements, case_pass.views)
    if measured.views:
        with_views.append(measured)
    else:
        measured.save()


class CasePass(Generic[T]):
    """Reads each file of a case once, to inspect it, and if asked to measure its regions and draw its overlays.

    Attributes:
        results: By pairing and perturbation, what `measure` gave, or else why the region could not be measured.
        views: For deep features, each result of `measure` with the views of its ROI.
        overlays: By image, a picture of the scan with the outlines of its regions.
    """

    def __init__(self, case: Case, plan: Plan, measure: Callable[[Roi], T] | None, *, drawing: bool = False):
        self._case, self._plan, self._measure, self._drawing = case, plan, measure, drawing
        self._reader = CaseReader(case)
        self._inspector = Inspector(self._reader, plan)
        self._preparer = Preparer()
        self.results: dict[tuple[RegionOnImage, int], T | str] = {}
        self.views: list[tuple[T, list[View]]] = []
        self.overlays: dict[str, str] = {}

    def run(self) -> Inspection:
        for _ in self.steps():
            pass
        return self.inspection()

    def steps(self) -> Iterator[None]:
        """Pauses between the steps of the pass, so that other cases can take them too. A large case does not wait."""
        for image in self._plan.methods:
            yield from (None for _ in self._pass_over(image) if self._reader.largest_file <= _SMALL_FILE)

    def inspection(self) -> Inspection:
        return self._inspector.inspection()

    def _pass_over(self, image: str) -> Iterator[None]:
        scan = self._reader.scan(image, self._plan.readings[image]) if image in self._case.images else None
        yield
        regions = self._read_regions(image, scan)
        if scan is None:
            return
        yield
        placed = {pairing: region.placed for pairing, region in regions.items()}
        self._inspector.look_at(image, scan, placed)
        if self._drawing:
            rings_first = sorted(placed, key=lambda pairing: pairing.ring is None)  # a rim would hide its parent
            outlines = {self._plan.regions.index(pairing.region): placed[pairing] for pairing in rings_first}
            with self._reader.at(Place("image", image)):
                self.overlays[image] = overlay(scan.volume, outlines)
        if self._measure and not self._reader.has_errors:
            yield
            self._measure_regions(image, scan, regions, self._measure)
        yield

    def _read_regions(self, image: str, scan: Scan | None) -> dict[RegionOnImage, Region]:
        reading = self._plan.readings[image]
        regions = {}
        for pairing in self._plan.pairings:
            if pairing.image != image:
                continue
            try:
                if image not in self._case.images:
                    self.results[pairing, 0] = "the sheet names no image"
                elif pairing.mask not in self._case.masks:
                    self.results[pairing, 0] = "the sheet names no mask"
                elif scan is None:
                    self._reader.mask(pairing.mask, reading)  # for its own errors
                elif region := self._reader.region(pairing, scan, reading):
                    regions[pairing] = region
            except UnusableRegionError as error:
                self.results[pairing, 0] = str(error)
                self._inspector.note_absent(pairing, error)
        return regions

    def _measure_regions(
        self, image: str, scan: Scan, regions: dict[RegionOnImage, Region], measure: Callable[[Roi], T]
    ) -> None:
        method = self._plan.methods[image]
        # PyRadiomics resamples from the mask's own grid, and a parameter file gives its values.
        on_own_grid = isinstance(method, ParameterFile) and (method.settings.resamples or method.settings.correctMask)
        roi_of = views_of = None
        for pairing, region in regions.items():
            with self._reader.at(Place("image", image, pairing.region)):
                roi_of = roi_of or method.on(scan.volume, self._preparer)
                if self._plan.deep:
                    views_of = views_of or self._plan.deep.viewers[image].on(scan.volume)
                for number in range(self._plan.perturbations + 1):
                    mask = scan.known(self._redrawn(pairing, scan, regions, number)) if number else region.placed
                    try:
                        if mask.box is None:
                            raise UnusableRegionError("it vanished")
                        result = measure(roi_of(region.unresampled if on_own_grid and not number else mask))
                        if views_of:
                            self.views.append((result, views_of(mask)))
                        self.results[pairing, number] = result
                    except UnusableRegionError as error:
                        self.results[pairing, number] = str(error).rstrip(".")

    def _redrawn(self, pairing: RegionOnImage, scan: Scan, regions: dict[RegionOnImage, Region], number: int) -> Volume:
        """Another reader redraws what was drawn, and a ring follows its parent."""
        ring = pairing.ring
        if ring is None:
            return perturbed(regions[pairing].outline, number)
        region = grown(self._redrawn(ring.parent, scan, regions, number), ring.start, ring.stop)
        return self._reader.restricted(region, ring, scan, self._plan.readings[pairing.image])
