"""A bundle as MLflow loads and serves it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from .bundle import Bundle


@dataclass(frozen=True)
class _Served:
    bundle: Bundle

    def predict(self, model_input: pd.DataFrame) -> pd.DataFrame:
        return self.bundle.predict(model_input)


def _load_pyfunc(path: str) -> _Served:
    """MLflow calls this name."""
    return _Served(Bundle.load(Path(path)))
