"""The feature sets of `extract.sets`, side by side behind the interface of one engine."""

import json
from functools import cache
from typing import Any

import numpy as np

from radloom.errors import UnusableRegionError
from radloom.features import aerts, recurrence
from radloom.features.engine import NativeEngine
from radloom.features.methods import Engine
from radloom.features.settings import Recipe, Settings
from radloom.volume import Volume

SETS = ("pyradiomics", "aerts", "rqa")
REGION_SIZE = "region size"  # no feature: it comes with the rqa set, to choose the regions that are drawn


class SetsEngine:
    """`engine` gives the set `pyradiomics`. PyRadiomics has no others, so those are always native."""

    def __init__(self, engine: Engine[dict[str, float]], sets: tuple[str, ...], options: recurrence.RecurrenceOptions):
        self._engine, self._sets, self._options = engine, sets, options
        self._native = engine if isinstance(engine, NativeEngine) else NativeEngine()

    def load(self, parameters: str, source: str) -> dict[str, Any]:
        return {
            name: (self._engine.load if name == "pyradiomics" else _settings)(parameters, source) for name in self._sets
        }

    def measure(self, image: Volume, region: Volume, recipes: dict[str, Any]) -> dict[str, float]:
        features: dict[str, float] = {}
        refusals = []
        for name, recipe in recipes.items():
            try:
                features |= self._measure_set(name, image, region, recipe)
            except UnusableRegionError as error:  # too thin for one set can still do for another
                refusals.append(error)
        if refusals and not features:
            raise refusals[0]
        return features

    def _measure_set(self, name: str, image: Volume, region: Volume, recipe: Any) -> dict[str, float]:
        if name == "pyradiomics":
            return self._engine.measure(image, region, recipe)
        located = self._native.locate(image, region, recipe)
        if name == "aerts":
            return aerts.features(located, recipe)
        size = np.count_nonzero(located.geometry.inside) * located.geometry.spacing.prod()
        return recurrence.features(located, recipe, self._options) | {REGION_SIZE: float(size)}


class SeriesEngine:
    """Gives the matrices that the rqa set is measured on."""

    def load(self, parameters: str, source: str) -> Settings:
        return _settings(parameters, source)

    def measure(self, image: Volume, region: Volume, settings: Settings) -> dict[str, np.ndarray]:
        return recurrence.series(NativeEngine().locate(image, region, settings), settings)


@cache
def _settings(parameters: str, source: str) -> Settings:
    return Recipe.parse({"setting": json.loads(parameters)["setting"]}, source).setting
