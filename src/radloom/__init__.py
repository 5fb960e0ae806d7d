"""Radiomics from scans to a validated, tracked model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from radloom.featureextractor import FeatureExtractor
    from radloom.models.auto import AutoClassifier
    from radloom.models.autoencoder import BlockAutoencoder
    from radloom.models.chain import ChainClassifier
    from radloom.models.mlp import MLPClassifier
    from radloom.models.siamese import SiameseClassifier
    from radloom.models.two_stage import TwoStageClassifier

__all__ = [
    "AutoClassifier",
    "BlockAutoencoder",
    "ChainClassifier",
    "FeatureExtractor",
    "MLPClassifier",
    "SiameseClassifier",
    "TwoStageClassifier",
]

# Imported on first use: extraction should not wait for torch, nor training for ITK.
_MODULES = {
    "AutoClassifier": "models.auto",
    "BlockAutoencoder": "models.autoencoder",
    "ChainClassifier": "models.chain",
    "FeatureExtractor": "featureextractor",
    "MLPClassifier": "models.mlp",
    "SiameseClassifier": "models.siamese",
    "TwoStageClassifier": "models.two_stage",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("radloom.stamp").release("radloom")
    if name not in _MODULES:
        raise AttributeError(f"module 'radloom' has no attribute '{name}'")
    return getattr(import_module(f"radloom.{_MODULES[name]}"), name)
