"""From an image and a mask to the region that all native feature sets measure."""

from functools import partial
from typing import NamedTuple

import numpy as np

from radloom.features import grid, shape
from radloom.features.binning import Levels, bin_edges
from radloom.features.lattice import Lattice
from radloom.features.normalise import Normaliser
from radloom.features.settings import Settings
from radloom.volume import Box, Volume

# Once a block this large has been freed, glibc keeps smaller ones for reuse (see mallopt(3)). Else it returns them
# to the system, and a fifth of a large region's time goes to page faults.
np.empty(31 << 20, np.uint8)


class Geometry:
    """What follows from a region alone, computed once however many images it is laid on."""

    def __init__(self, inside: np.ndarray, spacing: np.ndarray):
        self.inside, self.spacing = np.ascontiguousarray(inside), spacing
        self._shapes: dict[tuple[str, int | None], np.ndarray | None] = {}
        self._lattices: dict[tuple[tuple[int, ...], int | None], Lattice] = {}

    def shape(self, family: str, settings: Settings) -> np.ndarray | None:
        """None where the class does not apply to a region of these dimensions."""
        key = family, self.flat_axis(settings)
        if key not in self._shapes:
            self._shapes[key] = self._measure_shape(*key)
        return self._shapes[key]

    def lattice(self, settings: Settings) -> Lattice:
        key = settings.distances, self.flat_axis(settings)
        if key not in self._lattices:
            inside = self.inside.reshape(-1, *self.inside.shape[-2:])
            self._lattices[key] = Lattice(inside, np.array([1.0, *self.spacing][-3:]), *key)
        return self._lattices[key]

    def levels(self, intensities: np.ndarray, settings: Settings) -> Levels:
        """The discretised region. `intensities` cover its box."""
        lattice = self.lattice(settings)
        return Levels(intensities.reshape(lattice.inside.shape), lattice, partial(bin_edges, settings=settings))

    def flat_axis(self, settings: Settings) -> int | None:
        return settings.force2Ddimension if settings.force2D and self.inside.ndim == 3 else None

    def _measure_shape(self, family: str, flat_axis: int | None) -> np.ndarray | None:
        if family == "shape":
            return shape.features_3d(self.inside, self.spacing) if self.inside.ndim == 3 else None
        if self.inside.ndim == 2:
            return shape.features_2d(self.inside, self.spacing)
        if flat_axis is not None and self.inside.shape[flat_axis] == 1:
            return shape.features_2d(self.inside.squeeze(flat_axis), np.delete(self.spacing, flat_axis))
        return None


class PreparedRegion(NamedTuple):
    """A region after normalising, resampling and resegmenting."""

    image: Volume
    box: Box
    geometry: Geometry  # of the voxels whose intensities count
    outline: Geometry  # of those whose shape counts
    region: Volume  # on the extent of `image`, before resegmenting
    settings: Settings


class Preparer:
    """Prepares the regions of one case. It remembers their geometry, and the statistics of the last image."""

    def __init__(self) -> None:
        self._geometries: dict[tuple[object, ...], Geometry] = {}
        self._normalised: tuple[Volume, Normaliser] | None = None

    def prepare(self, image: Volume, region: Volume, settings: Settings) -> PreparedRegion:
        """`region` holds booleans."""
        normaliser = self.normaliser(image) if settings.normalize else None
        image, region, box = grid.common_grid(image, region, settings, normaliser)
        outline = inside = region.array[box]
        grid.check_size(inside, settings)
        if settings.resegmentRange is not None:
            inside = grid.resegment(image.array[box], inside, settings)
            kept = grid.region_box(inside)
            box = tuple(slice(at.start + side.start, at.start + side.stop) for at, side in zip(box, kept, strict=True))
            inside = inside[kept]
            grid.check_size(inside, settings)
            # PyRadiomics cuts even the full outline to the resegmented box.
            outline = inside if settings.resegmentShape else outline[kept]

        geometry = self._geometry(inside, image.spacing)
        outline_geometry = geometry if outline is inside else self._geometry(outline, image.spacing)
        return PreparedRegion(image, box, geometry, outline_geometry, region, settings)

    def normaliser(self, image: Volume) -> Normaliser:
        if self._normalised is None or self._normalised[0] is not image:
            self._normalised = image, Normaliser.of(image)
        return self._normalised[1]

    def _geometry(self, inside: np.ndarray, spacing: np.ndarray) -> Geometry:
        key = inside.shape, inside.tobytes(), spacing.tobytes()
        if key not in self._geometries:
            self._geometries[key] = Geometry(inside, spacing)
        return self._geometries[key]
