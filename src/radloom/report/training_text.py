"""What the methods say of calibration, of the networks' inputs, and of what the autoencoders learnt."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from radloom.report.assessment import Assessment
from radloom.report.formats import percent, words
from radloom.report.model_result import ModelResult
from radloom.report.outcomes.base import OutcomeReport


def training_methods(found: Assessment, outcome: OutcomeReport) -> list[str]:
    def models_with(option: str) -> str:
        names = [name for name, model in found.models.items() if any(own.get(option) for own in model.stage_options)]
        return words(map(found.name, names)) if names else ""

    sentences = []
    if weighted := models_with("weigh_features"):
        sentences.append(f"For {weighted}, each feature was weighted by the square root of its {outcome.association}.")
    if calibrated := models_with("calibrate"):
        sentences.append(
            f"The predictions of {calibrated} were calibrated by one slope, which was estimated under a prior from "
            f"held-out scores in inner folds of the training {found.unit}."
        )
    for name, model in found.models.items():
        sentences += what_autoencoders_learnt(found.name(name), model)
    return sentences


def what_autoencoders_learnt(name: str, model: ModelResult) -> list[str]:
    """An autoencoder that starts from the principal components keeps them, unless an epoch does better."""
    gains = np.array([gain for split in model.splits for gain in _gains(model, split)])
    if not len(gains):
        return []
    sentences = [f"The autoencoders of {name} started from the principal components."]
    final = _gains(model, model.final)
    if not (gains.all() and all(final)):
        sentences.append(
            f"In {np.sum(gains == 0)} of {len(gains)} fits under cross-validation, and in {final.count(0)} of "
            f"{len(final)} in the final model, training did not lower the held-out reconstruction error, so the codes "
            "were the principal components."
        )
    if gains.any():
        median = percent(np.median(gains[gains > 0]))
        sentences.append(f"Where training lowered the held-out error, it did so by a median of {median}.")
    return sentences


def _gains(model: ModelResult, split: Mapping[str, Any]) -> list[float]:
    """For each autoencoder with such a start, the share of the principal components' error that training removed."""
    gains = []
    for options, stage in zip(model.stage_options, split["stages"].values(), strict=True):
        if options.get("autoencoder", {}).get("start") == "pca":
            curves = filter(None, stage["losses"].values())
            gains += [1 - min(losses) / losses[0] if losses[0] else 0.0 for losses in curves]
    return gains
