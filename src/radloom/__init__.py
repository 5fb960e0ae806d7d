"""Radiomics from scans to a validated, tracked model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from radloom.extractor import FeatureExtractor
    from radloom.models.autoencoder import BlockAutoencoder
    from radloom.models.mlp import MLPClassifier

__all__ = ["BlockAutoencoder", "FeatureExtractor", "MLPClassifier"]

# Imported on first use: extraction should not wait for torch, nor training for ITK.
_MODULES = {"BlockAutoencoder": "models.autoencoder", "FeatureExtractor": "extractor", "MLPClassifier": "models.mlp"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'radloom' has no attribute '{name}'")
    return getattr(import_module(f"radloom.{_MODULES[name]}"), name)
