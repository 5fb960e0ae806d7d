"""PyRadiomics itself, behind the interface of the native engine."""

import json
import logging
from functools import cache
from importlib.util import find_spec
from typing import Any

from radloom.errors import InputError, UnusableRegionError
from radloom.volume import Volume

# PyRadiomics raises plain ValueErrors; these words mark the ones about an unusable region.
_UNUSABLE = ("not present in mask", "nothing is segmented", "1 segmented voxel", "too few dim", "too small", "too many")


class PyRadiomicsEngine:
    @staticmethod
    @cache
    def load(parameters: str, source: str) -> Any:
        if find_spec("radiomics") is None:
            raise InputError(
                "--verify and  extract.engine: pyradiomics  need PyRadiomics, which is not installed.\n"
                "In radloom's folder, with a C compiler at hand, run:  pip install '.[pyradiomics]'"
            )
        import radiomics.featureextractor
        from pykwalify.errors import PyKwalifyException

        radiomics.setVerbosity(logging.ERROR)
        try:
            extractor = radiomics.featureextractor.RadiomicsFeatureExtractor(json.loads(parameters))
        except (PyKwalifyException, ValueError) as error:
            raise InputError(f"{source}: {getattr(error, 'msg', error)}") from None
        extractor.settings.update(additionalInfo=False, label=1, label_channel=0)
        for settings in (extractor.settings, *extractor.enabledImagetypes.values()):
            # With a whole-number width, the bin edges of an 8-bit or 16-bit image overflow under NumPy 2.
            if settings is extractor.settings or "binWidth" in settings:
                settings["binWidth"] = float(settings.get("binWidth", 25))
        return extractor

    def measure(self, image: Volume, region: Volume, extractor: Any) -> dict[str, float]:
        try:
            features = extractor.execute(image.to_itk(), region.to_itk())
        except (ValueError, AssertionError) as error:
            unusable = any(words in str(error) for words in _UNUSABLE)
            raise (UnusableRegionError if unusable else InputError)(f"PyRadiomics says: {error}") from None
        return {name: float(value) for name, value in features.items()}
