"""A column of a study's table, and what its name says about it. Feature names are read here and nowhere else."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal

Role = Literal["feature", "clinical"]

_SEPARATOR = "__"  # as in <region>__<image>__<feature>
JOINED = "joined::"  # before the name of a column of `data.joined_table`
_DEEP = re.compile(r"deep_.*\d")
_FAMILY = re.compile(
    r"(?<![a-z])(shape|morphological|firstorder|intensity|histogram|glcm|glrlm|glszm|gldm|ngldm|ngtdm|rqa)",
    re.IGNORECASE,
)
_FILTER = re.compile(
    r"(original|wavelet|logarithm|square|exponential|gradient|(lbp|mean|log|laws|gabor|simoncelli|riesz)-)[^_]*(?=_)"
)
_IBSI = re.compile(r"(?:(.+)_)?ibsi_(morph|loc|stat|ih|ivh|cm|rlm|szm|dzm|ngt|ngl)_\w+")
_IBSI_FAMILIES = {
    "morph": "morphology", "loc": "local intensity", "stat": "statistics", "ih": "histogram", "ivh": "ivh",
    "cm": "glcm", "rlm": "glrlm", "szm": "glszm", "dzm": "gldzm", "ngt": "ngtdm", "ngl": "ngldm",
}  # fmt: skip
_MORPHOLOGY_OF_INTENSITIES = ("morph_com", "morph_integ_int", "morph_moran_i", "morph_geary_c")

# These are matched against `words`.
_UNIT = r"( (ml|m l|cc|mm|cm|mm 3|cm 3|[23] d))?"
_VOLUME = re.compile(
    r"(.* )?shape (2 d (pixel|mesh) surface|(voxel|mesh) volume)( .*)?|(.* )?morphologic physical size"
    rf"|(.* )?(shape|morph\w*|sf|sns) (voxel|mesh)? ?vol(ume)?( approx| ibsi .*)?{_UNIT}"
    rf"|((tumou?r|lesion|roi|gtv|voxel|mesh|total) ?)?vol(ume)?{_UNIT}"
)


@dataclass(frozen=True)
class Column:
    """One input of a model. A part that the name does not state is empty.

    Attributes:
        name: The column's header, as it is spelt in the table.
        role: Whether it is a radiomic feature or a clinical variable.
        region: The ROI that the feature was measured in.
        image: The image or sequence that it was measured on.
        filter: The filtered image, such as `original`, `wavelet-LLH`, `log-sigma-2-0-mm-3D` or `laws-L5E5E5`.
        family: The feature family, in lower case: `shape`, `firstorder`, `glcm`, `deep` and so on.
        is_volume: Whether it is the size of the ROI: its volume, or in 2-D its area.
    """

    name: str
    role: Role = "feature"
    region: str = ""
    image: str = ""
    filter: str = ""
    family: str = ""
    is_volume: bool = False

    @staticmethod
    @cache
    def parse(name: str, role: Role = "feature") -> "Column":
        """Reads a name written by radloom, `<region>__<image>__<filter>_<family>_<feature>`, or by another tool.

        Args:
            name: The column's header.
            role: A clinical variable has no region, image, filter or family, but it may be a volume.
        """
        is_volume = bool(_VOLUME.fullmatch(words(name)))
        if role == "clinical":
            return Column(name, role, is_volume=is_volume)
        if name.startswith(JOINED):  # its name follows the rules of some other tool
            return Column(name, role)

        parts = name.split(_SEPARATOR)
        region, image = parts[:2] if len(parts) >= 3 else ("", "")
        feature = name.rpartition(_SEPARATOR)[2]
        if _DEEP.fullmatch(feature):
            return Column(name, role, region=region, image=image, family="deep")
        if ibsi := _IBSI.fullmatch(feature):
            return Column(name, role, region, image, ibsi[1] or "original", _IBSI_FAMILIES[ibsi[2]], is_volume)
        image_filter = _FILTER.match(feature)
        family = _FAMILY.search(feature)
        return Column(
            name,
            role,
            region=region,
            image=image,
            filter=image_filter[0] if image_filter else "",
            family=family[0].lower() if family else "",
            is_volume=is_volume,
        )

    @property
    def feature(self) -> str:
        """Its name without the ROI and the image."""
        return self.name.rpartition(_SEPARATOR)[2]

    @property
    def source(self) -> str:
        """Where it comes from: `clinical`, `joined`, `deep` or `handcrafted`."""
        if self.role == "clinical":
            return "clinical"
        if self.name.startswith(JOINED):
            return "joined"
        return "deep" if self.family == "deep" else "handcrafted"

    @property
    def is_voxel_volume(self) -> bool:
        """Whether it is the size of the ROI from a count of its voxels, and not from a mesh."""
        return self.name.endswith(("VoxelVolume", "PixelSurface", "morph_vol_approx"))

    @property
    def is_shape(self) -> bool:
        """Whether it depends on the mask alone."""
        return self.family in ("shape", "morphology") and not self.name.endswith(_MORPHOLOGY_OF_INTENSITIES)

    @property
    def is_ibsi(self) -> bool:
        """Whether it is of radloom's IBSI set."""
        return self.source == "handcrafted" and bool(_IBSI.fullmatch(self.feature))


def group_columns(named: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    """A group's name -> the numbers of its columns.

    Args:
        named: Each column's number and the name of its group.
    """
    groups: dict[str, list[int]] = {}
    for number, name in named:
        groups.setdefault(name, []).append(int(number))
    return groups


def words(name: str) -> str:
    """In lower case and one space apart: `SurvivalTime_2y` gives `survival time 2 y`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"\d+|[^\W\d_]+", spaced)).lower()
