"""What is kept of a model fitted on one split: its predictions, and what it chose. All of it is plain JSON."""

from typing import Any

import numpy as np

from radloom.models.chain import ChainClassifier
from radloom.models.siamese import SiameseClassifier
from radloom.models.two_stage import TwoStageClassifier


def outcome_of(model: ChainClassifier | TwoStageClassifier, X: np.ndarray) -> dict[str, Any]:
    """`X` are the test rows."""
    if not len(X):
        return {}
    outcome: dict[str, Any] = {"probabilities": model.predict_proba(X).tolist()}
    if isinstance(model, TwoStageClassifier):
        first, second = model.stage_probabilities(X)
        stages = {f"stage {number}": _choices(stage) for number, stage in enumerate(model.stages_, 1)}
        stages["stage 1"]["chosen"]["primary"] = model.primary_
        return outcome | {
            "stages": stages,
            "primary": model.primary_,
            "first": first.tolist(),
            "second": second.tolist(),
        }
    if isinstance(model.classifier_, SiameseClassifier):
        outcome["similar"] = [part.tolist() for part in model.classifier_.most_similar(model.classifier_inputs(X))]
    curve = {size: probabilities.tolist() for size, probabilities in model.curve_probabilities(X).items()}
    return outcome | {"stages": {"": _choices(model)}, "curve": curve}


def _choices(chain: ChainClassifier) -> dict[str, Any]:
    size, encoding = chain.latent_size_, chain.front_.encoding
    by_block = {} if isinstance(size, int) else size
    return {
        "chosen": chain.chosen_ | {f"latent_size of {block}": chosen for block, chosen in by_block.items()},
        "threshold_missed": chain.threshold_missed_,
        "inputs": chain.classifier_.n_features_in_,
        "trials": chain.trials_,
        "losses": {
            block: coder.network(size if isinstance(size, int) else size[block]).held_out_losses
            for block, coder in (encoding.coders.items() if encoding else ())
        },
    }
