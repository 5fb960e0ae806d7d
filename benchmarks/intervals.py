"""Do the 95% intervals cover, and does the paired test keep its level? On synthetic cohorts, with real fitting.

Each cohort has two disjoint sets of 10 features that are equally informative. A logistic regression on the first is
cross-validated 5 x 5, and its interval should cover the AUC that the model of all patients has on a large fresh sample.
The same model on the second set should be found different 5% of the time at most.
"""

import argparse
import os
from itertools import product

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from radloom.evaluation.folds import assign_folds
from radloom.evaluation.metrics import Performance
from radloom.models.logistic import LogisticClassifier

FEATURES, FRESH_PATIENTS, PREVALENCE = 10, 20_000, 0.4
SEED = 1  # the degrees of freedom were chosen on other cohorts
OF_THE_PATIENT = 0.6  # the share of a feature's variance that all rows of a patient have in common


def cohort(patients, rows, auc, rng):
    """`auc` is that of the best possible score on one set of features."""
    patient = np.repeat(np.arange(patients), rows)
    sick = (rng.random(patients) < PREVALENCE)[patient]
    common, own = rng.normal(size=(patients, 2 * FEATURES))[patient], rng.normal(size=(len(patient), 2 * FEATURES))
    shift = np.sqrt(2 / FEATURES) * norm.ppf(auc)
    X = np.sqrt(OF_THE_PATIENT) * common + np.sqrt(1 - OF_THE_PATIENT) * own + shift * sick[:, None]
    return np.hsplit(X, 2), np.where(sick, "sick", "well"), patient


def cross_validated(X, y, patient, folds):
    tables = []
    for repeat, fold in product(range(5), range(5)):
        test = folds[repeat] == fold
        p = LogisticClassifier().fit(X[~test], y[~test]).predict_proba(X[test])
        columns = {"target": y[test], "patient": patient[test], "p_sick": p[:, 0], "p_well": p[:, 1]}
        tables.append(pd.DataFrame(columns | {"repeat": repeat, "fold": fold}))
    return Performance(pd.concat(tables), ["sick", "well"], "sick")


def trial(patients, rows, auc, number):
    rng = np.random.default_rng([patients, rows, round(100 * auc), number, SEED])
    sets, y, patient = cohort(patients, rows, auc, rng)
    folds = assign_folds(pd.Series(y), pd.Series(patient), 5, 5, seed=number)
    first, second = (cross_validated(X, y, patient, folds) for X in sets)
    final = LogisticClassifier().fit(sets[0], y)

    def tested(count, rows):
        (X, _), labels, patient = cohort(count, rows, auc, rng)
        p = final.predict_proba(X)
        return pd.DataFrame({"target": labels, "patient": patient, "p_sick": p[:, 0], "p_well": p[:, 1], "repeat": 0})

    fresh = tested(FRESH_PATIENTS, 1)
    truth = roc_auc_score(fresh["target"] == "sick", fresh["p_sick"])
    low, high = first.interval("auc")
    external = Performance(tested(patients, rows), ["sick", "well"], "sick", "external").interval("auc")
    return {
        "covered": low <= truth <= high,
        "width": high - low,
        "rejected": (first.estimate("auc") - second.estimate("auc")).p_value < 0.05,
        "covered on a test set": external[0] <= truth <= external[1],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    for patients, auc, rows in product((100, 250), (0.5, 0.8), (1, 3)):
        found = Parallel(options.jobs)(delayed(trial)(patients, rows, auc, n) for n in range(options.cohorts))
        means = "  ".join(f"{name} {value:.3f}" for name, value in pd.DataFrame(found).mean().items())
        print(f"{patients} patients, AUC {auc}, {rows} rows each:  {means}", flush=True)
