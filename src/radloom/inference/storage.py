"""Forms as JSON and safetensors. Reading builds only the classes named here, so a file can run no code."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import safetensors.numpy

from .combat import Combat, Harmonisation
from .dense import Dense, Layer, Rescaling
from .distribution import Distribution
from .fingerprints import Fingerprints
from .kernels import Cosine, Gaussian
from .preparation import Imputer, Preparation
from .similarity import Similarity, Twin
from .steps import Blend, Columns, Logarithm, RiskByHorizon, Sequential, SideBySide, Softmax, TwoStages
from .training_range import TrainingRange
from .trees import Trees

_FORMS: dict[str, type] = {
    "blend": Blend,
    "columns": Columns,
    "combat": Combat,
    "cosine": Cosine,
    "dense": Dense,
    "distribution": Distribution,
    "fingerprints": Fingerprints,
    "gaussian": Gaussian,
    "harmonisation": Harmonisation,
    "imputer": Imputer,
    "layer": Layer,
    "logarithm": Logarithm,
    "preparation": Preparation,
    "rescaling": Rescaling,
    "risk_by_horizon": RiskByHorizon,
    "sequential": Sequential,
    "side_by_side": SideBySide,
    "similarity": Similarity,
    "softmax": Softmax,
    "training_range": TrainingRange,
    "trees": Trees,
    "twin": Twin,
    "two_stages": TwoStages,
}
_NAMES = {form: name for name, form in _FORMS.items()}


def pack(forms: object) -> tuple[Any, bytes, int]:
    """The structure, its arrays, and how many vectors of single training cases are among them."""
    arrays: dict[str, np.ndarray] = {}
    references = 0

    def packed(part: Any) -> Any:
        nonlocal references
        if isinstance(part, np.ndarray | np.generic):
            arrays[key := str(len(arrays))] = np.array(part, order="C")
            return {"array": key}
        if type(part) in _NAMES:
            references += len(getattr(part, "references", ()))
            names = [field.name for field in fields(part)] if is_dataclass(part) else part._fields
            return {"form": _NAMES[type(part)]} | {name: packed(getattr(part, name)) for name in names}
        return [packed(each) for each in part] if isinstance(part, list | tuple) else part

    return packed(forms), safetensors.numpy.save(arrays), references


def unpack(structure: Any, content: bytes) -> Any:
    arrays = safetensors.numpy.load(content)

    def built(part: Any) -> Any:
        if not isinstance(part, dict):
            return [built(each) for each in part] if isinstance(part, list) else part
        if "array" in part:
            return arrays[part["array"]]
        return _FORMS[part["form"]](**{name: built(value) for name, value in part.items() if name != "form"})

    return built(structure)
