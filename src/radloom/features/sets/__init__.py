"""The handcrafted feature sets of `extract.sets`.

To add one, write a module here with a function `feature_set(params)`, and add its name to `HandcraftedSet` in
params/extract.py. A module is imported only when its set is asked for, so it may import heavy libraries.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from importlib import import_module
from typing import ClassVar, get_args

from radloom.errors import UnusableRegionError
from radloom.features.filtered import Response, responses
from radloom.features.methods import ParameterFile, Roi
from radloom.params.extract import Extract, HandcraftedSet


class FeatureSet(ABC):
    """A group of features that is switched on as a whole.

    Subclasses are frozen dataclasses whose fields are their options: the `repr` is part of the cache key.
    """

    is_slow: ClassVar[bool] = False  # whether measuring a case takes much longer than reading it
    takes_responses: ClassVar[bool] = False  # whether it has a `measure_response`

    @abstractmethod
    def measure(self, roi: Roi) -> dict[str, float]:
        """The features by name. Raises `UnusableRegionError` if the ROI is too small for this set."""

    def measure_response(self, roi: Roi, response: Response) -> dict[str, float]:
        """Its intensity and texture features on a filtered image. Their names start with `response.name` and `_`."""
        return {}

    @abstractmethod
    def discretises(self, parameters: ParameterFile) -> bool:
        """Whether any of its features depends on the discretisation of the intensities."""

    def check(self, parameters: ParameterFile) -> None:
        """Raises an `InputError` for parameters that it cannot measure by, before any scan is read."""
        _ = parameters.settings

    def libraries(self) -> list[str]:
        """Those that only this set uses. Their versions are part of the cache key."""
        return []


def feature_sets(params: Extract) -> tuple[FeatureSet, ...]:
    """Those that `params` asks for, in the order of their columns, whatever order they are listed in."""
    names = [name for name in get_args(HandcraftedSet) if name in params.sets]
    return tuple(import_module(f"{__name__}.{name}").feature_set(params) for name in names)


def measure_sets(sets: Iterable[FeatureSet], roi: Roi) -> dict[str, float]:
    """The features of all sets. A ROI that is too thin for one set can still do for another."""
    features: dict[str, float] = {}
    refusals, measured = [], []
    for feature_set in sets:
        try:
            features |= feature_set.measure(roi)
            measured += [feature_set] if feature_set.takes_responses else []
        except UnusableRegionError as error:
            refusals.append(error)
    if refusals and not features:
        raise refusals[0]
    for response in responses(roi) if measured else ():
        for feature_set in measured:
            features |= feature_set.measure_response(roi, response)
    return features
