"""From a scan and a mask to the voxels that the IBSI set measures: interpolate, round, normalise, re-segment."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from radloom.errors import UnusableRegionError
from radloom.features.grid import check_size
from radloom.features.ibsi.distance_zones import border_distances
from radloom.features.ibsi.interpolation import CentredGrid
from radloom.features.ibsi.peaks import RADIUS
from radloom.features.ibsi.processing import Processing
from radloom.features.lattice import Lattice
from radloom.features.methods import Roi
from radloom.features.settings import Settings
from radloom.volume import Box, Volume, relative, widened


class Image(NamedTuple):
    """The scan or a filtered image of it, around one ROI. Its arrays are 3-D.

    Attributes:
        name: The prefix of its columns. The scan has none.
        values: Within the ROI's box.
        around: The same, with all that the spheres of local intensity reach.
        settings: They give its bins.
        processing: It gives the start of those bins, and the bins of its intensity-volume histogram.
    """

    name: str
    values: np.ndarray
    around: np.ndarray
    settings: Settings
    processing: Processing


class Part:
    """What gets its own texture matrices: the whole ROI, or one of its slices. All images share it.

    Args:
        region: The ROI.
        box: Where the part lies in the ROI's box.
        flat_axis: No direction runs along it.
    """

    def __init__(self, region: "Region", box: Box, flat_axis: int | None):
        self.box = box
        inside = region.inside[box]
        self._outline = inside if region.inside is region.outline else region.outline[box]
        self.lattice = Lattice(inside, region.spacing, (1,), flat_axis, every_direction=True)

    @cached_property
    def border_distances(self) -> np.ndarray:
        return border_distances(self._outline, self.lattice)


class Region:
    """An ROI on IBSI's grid. Its masks cover the ROI's box, and are 3-D even for a 2-D image.

    Args:
        roi: What is to be measured.
        with_spheres: Whether its images must reach as far as the spheres of local intensity.

    Attributes:
        outline: IBSI's morphological mask.
        inside: Its intensity mask: what re-segmentation leaves of `outline`.
        image: The processed scan.
        box: Where the ROI's box lies in an image's `around`.
        spacing: In mm. The one slice of a 2-D image is 1 mm thick.
    """

    def __init__(self, roi: Roi, *, with_spheres: bool):
        self._settings = settings = roi.parameters.discretisation
        self._processing, self._normaliser = roi.parameters.ibsi or Processing(), roi.normaliser
        scan, part, box = roi.in_scan()
        self._scan = scan
        self.grid = CentredGrid(scan, settings.resampledPixelSpacing if settings.resamples else None)
        outline, box = self.grid.mask(part, box)
        check_size(outline, settings)

        self.is_2d = outline.ndim == 2
        self.spacing = np.array([1.0, *self.grid.spacing]) if self.is_2d else self.grid.spacing
        self.outline = outline[None] if self.is_2d else outline
        self._extent = tuple(slice(0, size) for size in self.grid.shape)
        self._window = widened(box, RADIUS // self.grid.spacing if with_spheres else 0, self._extent)
        self.box = (slice(0, 1), *relative(box, self._window))[-3:]
        self.image = self.image_of("", self._processed(self._window), settings, self._processing)
        self.inside = _resegmented(self.outline, self.image.values, self._processing)
        self._parts: dict[str, list[Part]] = {}

    @cached_property
    def slice_axis(self) -> int:
        if self.is_2d:
            return 0
        return self._settings.force2Ddimension if self._settings.force2D else self._scan.slice_axis

    @property
    def usual_aggregation(self) -> str:
        """One matrix for the whole ROI, which small ROIs fill best."""
        return "2D_comb" if self.is_2d else "2_5D_comb" if self._settings.force2D else "3D_comb"

    def image_of(self, name: str, around: np.ndarray, settings: Settings, processing: Processing) -> Image:
        """`around` covers the box that `surroundings` gives."""
        around = np.ascontiguousarray(around[None] if self.is_2d else around, np.float64)
        return Image(name, np.ascontiguousarray(around[self.box]), around, settings, processing)

    def surroundings(self, margin: np.ndarray) -> tuple[Volume, Box]:
        """For a filter: the processed scan with `margin` more voxels, as far as it goes, and the box to be filtered."""
        window = widened(self._window, margin, self._extent)
        return self._volume(self._processed(window)), relative(self._window, window)

    def parts(self, scope: str) -> list[Part]:
        """For `3D` and `2_5D` the whole ROI, and for `2D` each slice that holds a voxel of it."""
        if scope not in self._parts:
            whole: Box = (slice(None),) * 3
            boxes, axis = [whole], None if scope == "3D" and not self.is_2d else self.slice_axis
            if scope == "2D":
                slices = np.flatnonzero(np.moveaxis(self.inside, self.slice_axis, 0).any(axis=(1, 2)))
                boxes = [(*whole[: self.slice_axis], slice(number, number + 1)) for number in slices]
            self._parts[scope] = [Part(self, box, axis) for box in boxes]
        return self._parts[scope]

    def _processed(self, window: Box) -> np.ndarray:
        values = self.grid.image(window, self._processing.interpolation)
        if self._processing.rounds:
            np.rint(values, out=values)
        return self._normaliser.apply(self._volume(values), self._settings).array if self._normaliser else values

    def _volume(self, values: np.ndarray) -> Volume:
        return Volume(values, self.grid.spacing, np.zeros(values.ndim), np.eye(values.ndim))


def _resegmented(outline: np.ndarray, values: np.ndarray, processing: Processing) -> np.ndarray:
    """First by the range, ends included, and then by the outliers of what is left."""
    inside = outline
    if processing.low is not None:
        inside = inside & (values >= processing.low)
    if processing.high is not None:
        inside = inside & (values <= processing.high)
    if processing.outliers and inside.any():
        left = values[inside]
        inside = inside & (np.abs(values - left.mean()) <= processing.outliers * left.std())
    if inside is not outline and (count := np.count_nonzero(inside)) <= 2:
        raise UnusableRegionError(f"re-segmentation leaves {count} voxels of the region.")
    return inside
