"""Things that predict the class, and are not radiomics."""

from itertools import combinations

import numpy as np
import pandas as pd

from radloom.errors import InputError
from radloom.evaluation.folds import assign_folds
from radloom.ranks import class_aucs

SITE_DECIDES = 0.65  # the AUC from which the centre is a confounder to warn of
_DISGUISED, _SCREENED_ROWS = 0.98, 100


def disguised_labels(X: np.ndarray, targets: pd.Series) -> list[int]:
    """The columns whose values, or whose being missing, tell every two classes apart almost without fail."""
    members = sorted((np.flatnonzero(targets == name) for name in targets.unique()), key=len, reverse=True)
    if len(members) < 2 or len(members[1]) < 5:
        return []
    # Most columns fail on a few rows of the largest classes.
    trials = [(members[0][:_SCREENED_ROWS], members[1][:_SCREENED_ROWS], 0.9)]
    columns = np.arange(X.shape[1])
    for ones, others, least in trials + [(*pair, _DISGUISED) for pair in combinations(members, 2)]:
        values = X[np.ix_(np.r_[ones, others], columns)]
        gaps, truth = np.isnan(values), np.arange(len(values))[:, None] < len(ones)
        fillers = [-np.inf, np.inf] if gaps.any() else [0]
        aucs = [class_aucs(truth, np.where(gaps, filler, values)) for filler in fillers]
        columns = columns[np.abs(np.array(aucs) - 0.5).max(axis=0, initial=0) >= least - 0.5]
    return columns.tolist()


def site_auc(cases: pd.DataFrame) -> float | None:
    """Cross-validated, of the classes' shares in a case's centre."""
    if cases["site"].nunique() < 2:
        return None
    try:
        (folds,) = assign_folds(cases["target"], cases["patient"], 5, 1, 0)
    except InputError:
        return None
    truth, aucs = pd.get_dummies(cases["target"]), []
    for fold in range(5):
        known = truth[folds != fold]
        shares = known.groupby(cases["site"]).mean().reindex(cases["site"][folds == fold]).fillna(known.mean())
        aucs.append(class_aucs(truth[folds == fold].to_numpy(), shares.to_numpy()))
    return float(np.nanmean(aucs))
