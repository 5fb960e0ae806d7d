"""How the regions of one image are measured: by a preset, or by a PyRadiomics parameter file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from radloom.features.grid import region_box, same_grid, surroundings
from radloom.features.ibsi.processing import Processing
from radloom.features.names import DEFAULT_CLASSES
from radloom.features.normalise import Normaliser
from radloom.features.prepare import PreparedRegion, Preparer
from radloom.features.resampling import nearest_neighbour
from radloom.features.settings import Recipe, Settings
from radloom.features.standardise import StandardImage
from radloom.params.filters import Filter
from radloom.volume import Box, Volume, odd_axis

BINNING: dict[str, dict[str, float]] = {
    "mri": {"binCount": 32},
    "ct": {"binWidth": 25},
    "pet": {"binWidth": 0.25},
    "ultrasound": {"binCount": 32},
}

# Context kept around a region that is smoothed or resampled. It is the same whatever the filters, up to a sigma
# of 6 mm, because its corner anchors the resampled grid.
_MARGIN_MM, _MARGIN_VOXELS, SIGMAS_OF_CONTEXT = 24, 8, 4
_WAVELET_REACH = 3

_ONE_MM = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class ParameterFile:
    """Exactly what PyRadiomics does with these sections. The typed forms are validated on first use.

    Attributes:
        sections: `setting`, `imageType` and `featureClass`, as they are written.
        source: What messages call it.
        warnings: About keys that do nothing.
        filters: Those of `extract.filters`, which PyRadiomics does not have.
        ibsi: The processing of the IBSI set, if that is asked for.
    """

    sections: dict[str, Any]
    source: str = field(repr=False)
    warnings: tuple[str, ...] = field(default=(), repr=False)
    filters: tuple[Filter, ...] = ()
    ibsi: Processing | None = None

    @cached_property
    def settings(self) -> Settings:
        """The `setting` section, which all feature sets share."""
        return Recipe.parse({"setting": self.sections["setting"]}, self.source).setting

    @cached_property
    def recipe(self) -> Recipe:
        """All sections, for the native engine. It refuses an image type that only PyRadiomics computes."""
        return Recipe.parse(self.sections, self.source)

    @cached_property
    def discretisation(self) -> Settings:
        """`settings`, with the bins of the original image, or else those of the first derived image."""
        image_types = self.sections["imageType"]
        first = "Original" if "Original" in image_types else next(iter(image_types))
        own = Settings.parse(image_types[first], self.source)
        return self.settings.model_copy(update=own.model_dump(include={"binWidth", "binCount"}, exclude_unset=True))

    def parameter_file(self, spacing: tuple[float, ...] = _ONE_MM) -> "ParameterFile":
        """Unlike a preset's, it is the same for every image."""
        return self

    def on(self, image: Volume, preparer: Preparer) -> Callable[[Volume], "Roi"]:
        """A function from a mask to its ROI on `image`."""
        return lambda mask: Roi(image, mask, self, preparer)


@dataclass(frozen=True, eq=False)
class Roi:
    """One region on one image, as a feature set receives it.

    Attributes:
        scan: The whole image.
        drawn: The region on it, as booleans.
        parameters: How it is to be measured.
        preparer: That of its case.
        standard: Under a preset, the standardised scan, and the margin that is cut out with the region.
    """

    scan: Volume
    drawn: Volume
    parameters: ParameterFile
    preparer: Preparer
    standard: tuple[StandardImage, np.ndarray] | None = None

    @cached_property
    def cut(self) -> tuple[Volume, Volume]:
        """The image and the mask as PyRadiomics gets them. Under a preset, a standardised part around the region."""
        if self.standard is None:
            return self.scan, self.drawn
        standard, margin = self.standard
        return standard.cut(self.drawn, margin)

    @cached_property
    def prepared(self) -> PreparedRegion:
        """Made once for all feature sets, since resampling is slow."""
        return self.preparer.prepare(*self.cut, self.parameters.settings)

    @property
    def normaliser(self) -> Normaliser | None:
        if self.standard:
            z_score = self.standard[0].z_score
            return Normaliser(*z_score) if z_score else None
        return self.preparer.normaliser(self.scan) if self.parameters.settings.normalize else None

    def in_scan(self) -> tuple[Volume, np.ndarray, Box]:
        """The whole scan, in LPS order under a preset; the region's voxels on it, within their box; and that box."""
        mask = self.drawn
        if self.standard and mask.box:
            return self.standard[0].image, *mask.upright_part
        if not same_grid(self.scan, mask, self.parameters.settings):
            mask = nearest_neighbour(mask, self.scan)
        box = mask.box or region_box(mask.array)
        return self.scan, np.ascontiguousarray(mask.array[box]), box

    def surroundings(self, margin: np.ndarray) -> tuple[Volume, Box]:
        """The prepared image with `margin` voxels around the ROI's box, as far as the scan goes, and that box.

        It is made apart from `prepared`, whose extent decides the values of PyRadiomics' filters.
        """
        scan, normaliser = self.scan, self.normaliser
        if self.standard:
            standard, cut_margin = self.standard
            scan, normaliser = standard.in_place_of_cut(self.drawn, cut_margin), normaliser or Normaliser(0, 1)
        return surroundings(scan, self.prepared.image, self.prepared.box, margin, self.parameters.settings, normaliser)


@dataclass(frozen=True)
class Preset:
    """One orientation, floating point, and the discretisation of a modality."""

    modality: str
    spacing: float | tuple[float, ...] | None = None  # (x, y, z) in mm; 0 keeps an axis
    in_plane: bool = False
    wavelet: bool = False
    log_sigmas: tuple[float, ...] = ()
    bin_width: float | None = None  # in place of the modality's binning
    bin_count: int | None = None  # likewise
    filters: tuple[Filter, ...] = ()
    ibsi: Processing | None = None

    @property
    def settings(self) -> Settings:
        """For a 3-D image with voxels of 1 mm."""
        return self.parameter_file().settings

    def parameter_file(self, spacing: tuple[float, ...] = _ONE_MM) -> ParameterFile:
        """What it amounts to for a standardised image of this spacing."""
        return _parameter_file(self, spacing)

    def on(self, image: Volume, preparer: Preparer) -> Callable[[Volume], Roi]:
        """Standardises `image`, and gives a function from a mask to its ROI on it."""
        if image.array.ndim == 3 and 1 in image.array.shape:
            return self._on_single_slice(image, preparer)
        standard = StandardImage(image, z_score=self.modality == "mri")
        spacing = standard.image.spacing
        parameters = self.parameter_file(tuple(spacing.tolist()))
        margin = np.full(len(spacing), _WAVELET_REACH)  # the Aerts set filters too
        if self.spacing or self.log_sigmas:
            millimetres = max(_MARGIN_MM, SIGMAS_OF_CONTEXT * max(self.log_sigmas, default=0))
            margin = np.maximum(np.ceil(np.round(millimetres / spacing, 3)), _MARGIN_VOXELS).astype(int)
        return lambda mask: Roi(image, mask, parameters, preparer, (standard, margin))

    def _on_single_slice(self, image: Volume, preparer: Preparer) -> Callable[[Volume], Roi]:
        """It is a 2-D image, whatever its file calls it."""
        across = image.upright().array.shape.index(1)

        def flat(volume: Volume) -> Volume:
            turned = volume.upright()
            return Volume(turned.array.squeeze(across), np.delete(turned.spacing, across), np.zeros(2), np.eye(2))

        spacing = self.spacing
        if isinstance(spacing, tuple) and len(spacing) == 3:
            spacing = tuple(np.delete(spacing, 2 if self.in_plane else 2 - across).tolist())
        roi_of = replace(self, spacing=spacing).on(flat(image), preparer)
        return lambda mask: roi_of(flat(mask))

    def sections(self, spacing: np.ndarray) -> dict[str, Any]:
        """The PyRadiomics parameters for a standardised image of this spacing."""
        own_bins = {"binWidth": self.bin_width, "binCount": self.bin_count}
        setting: dict[str, Any] = {key: size for key, size in own_bins.items() if size} or dict(BINNING[self.modality])
        setting["minimumROISize"] = 2  # two voxels that touch at a corner span two axes, and still have no texture
        across = odd_axis(spacing)
        if self.spacing:
            wanted = [self.spacing] * len(spacing) if isinstance(self.spacing, float | int) else list(self.spacing)
            if self.in_plane and len(wanted) == len(spacing) == 3:  # the last value is for the slices, however they lie
                wanted.insert(2 - across, wanted.pop())
            finest = min(size for size in (*wanted, *spacing) if size)
            context = SIGMAS_OF_CONTEXT * max(self.log_sigmas, default=0) / finest
            # PyRadiomics pads from the centre of the region's last voxel, which can be several new voxels thick.
            pad = int(np.ceil(max(context, _WAVELET_REACH) + round(max(spacing) / finest / 2, 3)))
            setting |= {"resampledPixelSpacing": wanted, "padDistance": pad}
        if self.in_plane and len(spacing) == 3:
            setting |= {"force2D": True, "force2Ddimension": across}
        image_types: dict[str, Any] = {"Original": {}}
        if self.log_sigmas:
            image_types["LoG"] = {"sigma": list(self.log_sigmas)}
        if self.wavelet:
            image_types["Wavelet"] = {}
        classes = [name + "2D" if name == "shape" and len(spacing) == 2 else name for name in DEFAULT_CLASSES]
        return {"setting": setting, "imageType": image_types, "featureClass": {name: [] for name in classes}}


@lru_cache(256)
def _parameter_file(preset: Preset, spacing: tuple[float, ...]) -> ParameterFile:
    return ParameterFile(preset.sections(np.array(spacing)), "extract", filters=preset.filters, ibsi=preset.ibsi)


Method = ParameterFile | Preset

PYRADIOMICS_DEFAULTS = ParameterFile(
    {"setting": {}, "imageType": {"Original": {}}, "featureClass": {name: [] for name in DEFAULT_CLASSES}}, "extract"
)
