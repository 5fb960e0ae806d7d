"""Feature values in PyRadiomics' types, on which scripts call `.item()` or test `isinstance`."""

from collections import OrderedDict
from typing import Any

import numpy as np

from radloom.features.engine import Features

# PyRadiomics gives these as NumPy scalars, and all others as arrays of no dimensions.
_AXES = ("MajorAxisLength", "MinorAxisLength", "Elongation")
SCALARS = {
    "shape": (*_AXES, "LeastAxisLength", "Flatness", "VoxelVolume", "Compactness1"),
    "shape2D": (*_AXES, "PixelSurface", "Sphericity", "SphericalDisproportion"),
}
_SCALAR_COLUMNS = [f"original_{family}_{name}" for family, names in SCALARS.items() for name in names]


def typed_features(features: Features) -> OrderedDict[str, Any]:
    views = np.nditer(features.values, ["zerosize_ok"], ["readwrite"])  # much faster than a new array for each value
    typed: OrderedDict[str, Any] = OrderedDict(zip(features.names, views, strict=True))
    for name in _SCALAR_COLUMNS:
        if name in typed:
            typed[name] = typed[name][()]
    return typed
