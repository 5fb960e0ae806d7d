"""What each split records of the features that a model kept, and of a lasso's signature."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from radloom.models.chain import Chain
from radloom.models.lasso import Lasso
from radloom.validation.split_data import SplitData
from radloom.validation.splits import FINAL


def selection_record(chains: Mapping[str, Chain], data: SplitData) -> dict[str, Any]:
    """Of a model's stages on one split: the dataset's columns that they `kept`, and a lasso's `signature`.

    `chains` are as `chains_of` gives them. A lasso that is a stage of `two_stage` has no signature.
    """
    kept = [columns for columns in map(_kept, chains.values()) if columns is not None]
    if not kept:
        return {}
    columns = data.columns[np.unique(np.concatenate(kept))]
    is_feature = data.dataset.description.is_feature
    if is_feature[data.columns].any():  # clinical variables are then never up for selection
        columns = columns[is_feature[columns]]
    record: dict[str, Any] = {"kept": columns.tolist()}
    lasso = _lasso(chains[""]) if "" in chains else None
    if lasso is not None:
        sign = data.dataset.description.outcome.readout(None).score_sign
        scores = lasso.radiomic_scores(data.rows(data.split.test)) * sign
        record["signature"] = {"scores": scores.tolist()}
        if data.split.name == FINAL:
            record["signature"] |= _details(lasso, data, sign)
    return record


def _lasso(chain: Chain) -> Lasso | None:
    """The chain's last step, if it is a lasso on the features themselves."""
    return chain.predictor_ if isinstance(chain.predictor_, Lasso) and chain.reducer is None else None


def _kept(chain: Chain) -> np.ndarray | None:
    lasso = _lasso(chain)
    if lasso is not None:
        return np.flatnonzero(lasso.score_.weight.any(axis=1))
    return chain.feature_steps_.columns if chain.selection else None


def _details(lasso: Lasso, data: SplitData, sign: int) -> dict[str, Any]:
    """What the report says of the final model, beyond what its bundle holds."""
    names = np.array(data.dataset.description.columns, object)[data.columns]
    X, path = data.rows(data.split.train), lasso.path_
    scores = lasso.radiomic_scores(X) * sign
    standardised = path.coefficients[:, 1:].transpose(1, 0, 2) * sign  # [column, penalty, output]
    entered, used = standardised.any(axis=(1, 2)), lasso.score_.weight.any(axis=1)
    is_read = used | lasso.formula_.weight.any(axis=1)
    details = {
        "penalties": path.penalties.tolist(),
        "losses": path.losses.tolist(),
        "errors": path.errors.tolist(),
        "chosen": path.chosen,
        "path": dict(zip(names[entered], standardised[entered].tolist(), strict=True)),
        "intercepts": (lasso.score_.bias * sign).tolist(),
        "coefficients": dict(zip(names[used], (lasso.score_.weight[used] * sign).tolist(), strict=True)),
        "imputed": dict(zip(names[is_read], lasso.imputer_.values[is_read].tolist(), strict=True)),
        "score_range": [scores.min(), scores.max()],
    }
    combination = lasso.combination_
    if combination is None:
        return details
    outputs = scores.shape[1]
    coefficients = combination.coefficients.copy()
    coefficients[outputs:] *= sign  # the score turns round with the outcome, so its coefficient stays
    details["combination"] = {
        "clinical": names[lasso.clinical_].tolist(),
        "score_sd": np.nan_to_num(lasso.score_sd_, posinf=0).tolist(),
        "coefficients": coefficients.tolist(),
        "margins": _with_nulls(combination.margins),
        "schoenfeld": None if combination.schoenfeld is None else _with_nulls(combination.schoenfeld),
    }
    return details


def _with_nulls(values: np.ndarray) -> list:
    """JSON has no NaN."""
    return np.where(np.isnan(values), None, values.astype(object)).tolist()  # type: ignore[call-overload]
