"""What is kept of a model fitted on one split: its predictions, and what it chose. All of it is plain JSON."""

from typing import Any, cast

from radloom.models.base import Predictor
from radloom.models.chain import Chain
from radloom.validation.classifiers import chains_of, classifier_choices, classifier_outputs
from radloom.validation.selection_record import selection_record
from radloom.validation.split_data import SplitData
from radloom.validation.splits import FINAL

SplitResult = dict[str, Any]


def split_result(fitted: Predictor, data: SplitData) -> SplitResult:
    model = cast(Predictor, getattr(fitted, "base_", fitted))  # without the step that adds a threshold, if it has one
    chains = chains_of(model)
    first = next(iter(chains))
    stages = {name: _choices(chain) for name, chain in chains.items()}
    stages[first]["chosen"] |= classifier_choices(model)
    result: SplitResult = {"threshold": getattr(fitted, "threshold_", None), "stages": stages}
    if len(data.split.test):
        X = data.rows(data.split.test)
        result["outputs"] = fitted.predict_outputs(X).tolist()
        result |= classifier_outputs(model, X)
    result["unadjusted"] = data.unadjusted_sites()
    result |= selection_record(chains, data)
    if data.split.name == FINAL:
        result["sources"] = _sources(chains[first], data)
    return result


def _choices(chain: Chain) -> dict[str, Any]:
    size, encoding = chain.latent_size_, chain.feature_steps_.encoding
    by_block = {} if isinstance(size, int) else size
    return {
        "chosen": chain.chosen_ | {f"latent_size of {block}": chosen for block, chosen in by_block.items()},
        "threshold_missed": chain.threshold_missed_,
        "inputs": chain.predictor_.count_inputs(),
        "trials": chain.trials_,
        "losses": {
            block: coder.network(size if isinstance(size, int) else size[block]).held_out_losses
            for block, coder in (encoding.coders.items() if encoding else ())
        },
    }


def _sources(chain: Chain, data: SplitData) -> list[str]:
    """Those whose columns reach the chain's last step. Codes have none."""
    return [] if chain.reducer else sorted(set(data.sources[chain.feature_steps_.columns].tolist()))
