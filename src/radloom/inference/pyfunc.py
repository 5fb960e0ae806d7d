"""A bundle as MLflow loads and serves it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from .bundle import SETTINGS_DIGEST, Bundle


@dataclass(frozen=True)
class _Served:
    bundle: Bundle

    def predict(self, model_input: pd.DataFrame) -> pd.DataFrame:
        own = (self.bundle.extraction or {}).get(SETTINGS_DIGEST)
        if own and SETTINGS_DIGEST in model_input and (model_input[SETTINGS_DIGEST].dropna() != own).any():
            raise ValueError("These features were extracted with other settings than the model's. Extract them again.")
        answers = self.bundle.predict(model_input)
        # MLflow would write NaN, which is not JSON. It writes the missing values of this type as null.
        return answers.astype(dict.fromkeys(answers.columns[answers.isna().any()], "Float64"))


def _load_pyfunc(path: str) -> _Served:
    """MLflow calls this name."""
    return _Served(Bundle.load(Path(path)))
