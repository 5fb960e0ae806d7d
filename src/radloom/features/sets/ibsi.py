"""The features of IBSI 1, with IBSI's own image processing. It leaves the voxels of the other sets alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from radloom.features.binning import Levels
from radloom.features.ibsi import intensities
from radloom.features.ibsi.autocorrelation import autocorrelation
from radloom.features.ibsi.derived import derived_images
from radloom.features.ibsi.morphology import IN_2D, morphology, morphology_2d
from radloom.features.ibsi.names import DIRECTIONAL, TEXTURES, column_names, scope_of
from radloom.features.ibsi.peaks import peaks
from radloom.features.ibsi.region import Image, Region
from radloom.features.ibsi.textures import Textures, aggregate
from radloom.features.methods import ParameterFile, Roi
from radloom.features.sets import FeatureSet
from radloom.params.extract import Extract

_DISCRETISED = {"histogram", *TEXTURES}

Group = tuple[Sequence[str], Sequence[float]]  # columns, and their values


def feature_set(params: Extract) -> FeatureSet:
    return IbsiSet(params.ibsi.families, params.ibsi.aggregations)


@dataclass(frozen=True)
class IbsiSet(FeatureSet):
    """The options are those of `extract.ibsi`. The others differ by image, and come with each ROI."""

    families: tuple[str, ...]
    aggregations: tuple[str, ...]

    is_slow = True

    def measure(self, roi: Roi) -> dict[str, float]:
        region = Region(roi, with_spheres="local_intensity" in self.families)
        groups = [*self._morphology(region), *self._of_image(region, region.image)]
        for image in derived_images(roi, region):
            groups += self._of_image(region, image)
        return {column: value for columns, values in groups for column, value in zip(columns, values, strict=True)}

    def discretises(self, parameters: ParameterFile) -> bool:
        return not _DISCRETISED.isdisjoint(self.families)

    def check(self, parameters: ParameterFile) -> None:
        _ = parameters.recipe

    def _morphology(self, region: Region) -> Iterator[Group]:
        if "morphology" in self.families:
            columns, measure = (IN_2D, morphology_2d) if region.is_2d else (column_names("morphology"), morphology)
            yield columns, measure(region.outline, region.inside, region.image.values, region.spacing)
        if "autocorrelation" in self.families:
            yield column_names("autocorrelation"), autocorrelation(region.image.values, region.inside, region.spacing)

    def _of_image(self, region: Region, image: Image) -> Iterator[Group]:
        names = partial(column_names, image=image.name)
        if "local_intensity" in self.families:
            yield names("local_intensity"), peaks(image.around, region.box, region.inside, region.spacing)
        aggregations = self.aggregations or (region.usual_aggregation,)
        scopes = list(dict.fromkeys(map(scope_of, aggregations)))

        whole_scope = "3D" if "3D" in scopes else "2_5D"
        (whole,) = region.parts(whole_scope)
        if _DISCRETISED.isdisjoint(self.families):
            ordered = np.sort(image.values[region.inside])
        else:
            edges = partial(intensities.bin_edges, settings=image.settings, start=image.processing.lowest_edge)
            levels = Levels(image.values, whole.lattice, edges)
            ordered = levels.sorted_values
        if "statistics" in self.families:
            yield names("statistics"), intensities.statistics(ordered)
        if "histogram" in self.families:
            yield names("histogram"), intensities.histogram(levels)
        if "ivh" in self.families:
            yield names("ivh"), intensities.volume_histogram(ordered, image.processing)

        families = [family for family in TEXTURES if family in self.families]
        for scope in scopes if families else ():
            textures = []
            for part in region.parts(scope):
                own = levels if part is whole else Levels(image.values[part.box], part.lattice, lambda *_: levels.edges)
                textures.append(Textures(own, part, levels.grey[-1]))
            for family in families:
                for aggregation in _aggregations_of(family, scope, aggregations):
                    yield names(family, aggregation), aggregate(textures, family, aggregation)


def _aggregations_of(family: str, scope: str, aggregations: Sequence[str]) -> list[str]:
    if family in DIRECTIONAL:
        return [aggregation for aggregation in aggregations if scope_of(aggregation) == scope]
    return [scope]
