"""PyRadiomics' features, from the native engine or from PyRadiomics itself."""

import json
import logging
from dataclasses import dataclass
from functools import cache
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from typing import Any

from radloom.errors import InputError, UnusableRegionError
from radloom.features.engine import image_features, native_features
from radloom.features.filtered import Response
from radloom.features.methods import ParameterFile, Roi
from radloom.features.names import SHAPE_CLASSES
from radloom.features.sets import FeatureSet
from radloom.params.extract import Extract

_DISCRETISED_FIRST_ORDER = {"Entropy", "Uniformity"}
# PyRadiomics raises plain ValueErrors; these words mark the ones about an unusable region.
_UNUSABLE = ("not present in mask", "nothing is segmented", "1 segmented voxel", "too few dim", "too small", "too many")


def feature_set(params: Extract) -> FeatureSet:
    return NativeSet() if params.engine == "native" else ReferenceSet()


@dataclass(frozen=True)
class NativeSet(FeatureSet):
    """The image types and feature classes that the parameters list, computed by radloom."""

    takes_responses = True

    def measure(self, roi: Roi) -> dict[str, float]:
        return native_features(roi.prepared, roi.parameters.recipe).as_dict()

    def measure_response(self, roi: Roi, response: Response) -> dict[str, float]:
        classes = roi.parameters.sections["featureClass"]
        found = image_features(response.name, response.values, roi.prepared.geometry, classes, response.settings)
        return found.as_dict()

    def discretises(self, parameters: ParameterFile) -> bool:
        return _any_class_discretises(parameters)

    def check(self, parameters: ParameterFile) -> None:
        _ = parameters.recipe


@dataclass(frozen=True)
class ReferenceSet(NativeSet):
    """The same features, computed by PyRadiomics. It prepares the region itself, and has no filters of IBSI 2."""

    is_slow = True

    def measure(self, roi: Roi) -> dict[str, float]:
        extractor = _extractor(roi.parameters)
        try:
            features = extractor.execute(*(volume.to_itk() for volume in roi.cut))
        except (ValueError, AssertionError) as error:
            unusable = any(words in str(error) for words in _UNUSABLE)
            raise (UnusableRegionError if unusable else InputError)(f"PyRadiomics says: {error}") from None
        return {name: float(value) for name, value in features.items()}

    def check(self, parameters: ParameterFile) -> None:
        _extractor(parameters)
        _ = parameters.settings

    def libraries(self) -> list[str]:
        return packages_distributions()["radiomics"]


def _any_class_discretises(parameters: ParameterFile) -> bool:
    for family, names in parameters.sections["featureClass"].items():
        if family == "firstorder":
            if not names or _DISCRETISED_FIRST_ORDER.intersection(names):  # no names stand for all
                return True
        elif family not in SHAPE_CLASSES:
            return True
    return False


def _extractor(parameters: ParameterFile) -> Any:
    """Kept by the text of its parameters, since PyRadiomics is slow to validate them."""
    return _extractor_of(json.dumps(parameters.sections, default=str), parameters.source)


@cache
def _extractor_of(text: str, source: str) -> Any:
    if find_spec("radiomics") is None:
        raise InputError(
            "--verify and  extract.engine: pyradiomics  need PyRadiomics, which is not installed.\n"
            "In radloom's folder, with a C compiler at hand, run:  pip install '.[pyradiomics]'"
        )
    import radiomics.featureextractor
    from pykwalify.errors import PyKwalifyException

    radiomics.setVerbosity(logging.ERROR)
    try:
        extractor = radiomics.featureextractor.RadiomicsFeatureExtractor(json.loads(text))
    except (PyKwalifyException, ValueError) as error:
        raise InputError(f"{source}: {getattr(error, 'msg', error)}") from None
    extractor.settings.update(additionalInfo=False, label=1, label_channel=0)
    for settings in (extractor.settings, *extractor.enabledImagetypes.values()):
        # With a whole-number width, the bin edges of an 8-bit or 16-bit image overflow under NumPy 2.
        if settings is extractor.settings or "binWidth" in settings:
            settings["binWidth"] = float(settings.get("binWidth", 25))
    return extractor
