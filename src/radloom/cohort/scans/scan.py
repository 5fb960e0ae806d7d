"""What a reader hands back, and the limits that every format shares."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

import numpy as np

from radloom.errors import Finding, InputError
from radloom.volume import Volume

MAX_FILE_VOXELS = 1_200_000_000  # a whole-body CT has half as many
UNEVEN_SPACING = 1.2  # in a cohort: the largest voxel against the smallest, along one axis
CUT_SHORT = ("the file is cut short or damaged.", "Copy or export it again.")  # the cause and the fix
# What `Scan.tags` holds of a DICOM image, where present, besides its FrameOfReferenceUID. Modality always is.
ACQUISITION_TAGS = (
    "Modality",
    "Manufacturer",
    "ManufacturerModelName",
    "MagneticFieldStrength",
    "ConvolutionKernel",
    "KVP",
    "RepetitionTime",
    "EchoTime",
    "FlipAngle",
    "ReconstructionMethod",
    "ContrastBolusAgent",
    "SliceThickness",
)
# Cosines between axes. Headers round by less than the first; half a degree of gantry tilt is more than the second.
_ROUNDING, _MAX_SHEAR = 1e-4, 5e-3


@dataclass
class Scan:
    volume: Volume
    findings: list[Finding] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)  # of the header; for DICOM, see ACQUISITION_TAGS
    unknown: np.ndarray | None = None  # voxels without a value, which are left out of every region
    is_marked: bool = False  # whether those are marks drawn in colour, and not NaN or infinity
    has_position: bool = True  # pictures and radiographs have none, and go with a mask pixel for pixel
    has_size: bool = True  # without one, the spacing is 1 and lengths are in pixels
    unit: float = 1  # millimetres per unit of its header; `volume` is in millimetres
    slice_numbers: tuple[int, ...] = ()  # from the names of pictures, or DICOM's InstanceNumber
    tilted: Volume | None = None  # on its slanted grid, if it was acquired with gantry tilt

    @cached_property
    def sorted_sample(self) -> np.ndarray:
        """A few thousand voxels in ascending order, from which its scale and modality are judged once it is read."""
        return np.sort(self.volume.sample().astype(np.float32))

    @property
    def as_acquired(self) -> Volume:
        """What masks are placed on."""
        return self.volume if self.tilted is None else self.tilted

    def known(self, region: Volume) -> Volume:
        """Its voxels that have a value."""
        return region if self.unknown is None else region.holding(region.array & ~self.unknown)


def limit_voxels(most: int) -> None:
    """Lowers the limit for the rest of this process, as a server's worker does."""
    global MAX_FILE_VOXELS
    MAX_FILE_VOXELS = min(MAX_FILE_VOXELS, most)


def check_voxel_count(sizes: Iterable[int]) -> None:
    """Called with what the header claims, before any voxel is read."""
    if (voxels := prod(map(int, sizes))) > MAX_FILE_VOXELS:
        raise InputError(
            f"it has {voxels:,} voxels; the limit is {MAX_FILE_VOXELS:,}.",
            "Crop it to the region and its surroundings.",
        )


def is_sheared(axes: np.ndarray) -> bool:
    """Whether axes (the columns) are further from right angles than rounding explains."""
    return not _shear(axes) <= _MAX_SHEAR


def judge_shear(axes: np.ndarray) -> list[Finding]:
    """Refuses axes that are sheared."""
    shear = _shear(axes)
    cause = f"its axes are {np.degrees(np.arcsin(min(shear, 1))):.2g} degrees off a right angle"
    if is_sheared(axes):
        raise InputError(
            f"{cause}, as after gantry tilt or an affine registration, so shapes would be distorted.",
            "Name the DICOM series, or resample image and mask to a rectangular grid.",
        )
    return [Finding.of_file("note", "squared-axes", f"{cause}, and were set square.")] if shear > _ROUNDING else []


def squared(axes: np.ndarray) -> np.ndarray:
    """The nearest unit axes at right angles."""
    left, _, right = np.linalg.svd(axes / np.linalg.norm(axes, axis=0), full_matrices=False)
    return left @ right


def _shear(axes: np.ndarray) -> float:
    unit = axes / np.linalg.norm(axes, axis=0)
    return float(np.abs(unit.T @ unit - np.eye(len(unit))).max())
