"""The rank arithmetic that fitting and evaluation share."""

import numpy as np
import scipy


def class_aucs(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each class of one-hot `truth` against the rest; NaN for one that is absent or alone."""
    positives = truth.sum(axis=0)
    wins = (scipy.stats.rankdata(probabilities, axis=0) * truth).sum(axis=0) - positives * (positives + 1) / 2
    pairs = positives * (len(truth) - positives)
    return wins / np.where(pairs > 0, pairs, np.nan)


def rarest_classes(labels: np.ndarray, patients: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each patient's stratum: the rank, by `counts`, of their rarest class. Classes and patients are numbers from 0."""
    strata = np.full(patients.max() + 1, len(counts))
    np.minimum.at(strata, patients, scipy.stats.rankdata(counts, "ordinal").astype(int)[labels])
    return strata
