"""A bundle as an MLflow model that needs no radloom: the few files that predict travel with it."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pandas as pd
from mlflow import MlflowClient

from radloom.inference.bundle import DESCRIPTION, SETTINGS_DIGEST, WEIGHTS, Bundle
from radloom.runtime.stamp import PACKAGE, code_stamp

MODEL, BUNDLE = "model", "model/data/bundle"  # among a run's artifacts
_REQUIREMENTS = ["numpy>=2", "pandas>=2", "safetensors>=0.4"]  # MLflow adds itself
_TYPES = {"f": "double", "O": "string", "b": "boolean"}


def log_model(client: MlflowClient, run_id: str, folder: Path, tags: dict[str, str]) -> None:
    from mlflow.models import ModelSignature
    from mlflow.pyfunc import save_model
    from mlflow.types import ColSpec, Schema

    bundle = Bundle.load(folder)
    example = _example(bundle)
    takes, gives = (
        Schema([ColSpec(_TYPES[dtype.kind], name) for name, dtype in side.dtypes.items()])
        for side in (example, bundle.predict(example))
    )
    if bundle.extraction:
        takes = Schema([*takes.inputs, ColSpec("string", SETTINGS_DIGEST, required=False)])
    # MLflow would read the file list of every installed package, only to find that these four are installed.
    unchecked = patch("mlflow.utils.environment.warn_dependency_requirement_mismatches", create=True)
    with unchecked, TemporaryDirectory() as temporary:
        # Under a name of its own, the copy hides neither an installed radloom nor another model's copy.
        scratch, package = Path(temporary), f"radloom_inference_{code_stamp('inference')[:8]}"
        shutil.copytree(PACKAGE / "inference", scratch / package, ignore=shutil.ignore_patterns("__pycache__"))
        (scratch / "bundle").mkdir()
        for name in (DESCRIPTION, WEIGHTS):  # and nothing else that lies in that folder
            shutil.copyfile(folder / name, scratch / "bundle" / name)
        save_model(
            scratch / MODEL,
            loader_module=f"{package}.pyfunc",
            data_path=scratch / "bundle",
            code_paths=[str(scratch / package)],
            signature=ModelSignature(takes, gives),
            input_example=example,
            pip_requirements=_REQUIREMENTS,
            metadata=tags,
        )
        client.log_artifacts(run_id, str(scratch / MODEL), MODEL)


def _example(bundle: Bundle) -> pd.DataFrame:
    """The middle of each range, which is no patient."""
    middles = dict(zip(bundle.features, (bundle.training_range.low + bundle.training_range.high) / 2, strict=True))
    levels = {pair[0]: pair[1] for pair in bundle.categories.values()}
    site = next(iter(bundle.harmonisation.combat.sites if bundle.harmonisation else ()), "")
    return pd.DataFrame(
        [{name: middles[name] if kind is float else levels.get(name, site) for name, kind in bundle.inputs.items()}]
    )
