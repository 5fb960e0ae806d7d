"""How often the test for drift raises a false alarm on real tables, and what it finds."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from radloom.inference.bundle import Bundle
from radloom.inference.distribution import Distribution
from radloom.inference.fingerprints import Fingerprints
from radloom.inference.training_range import TrainingRange
from radloom.prediction.drift import DriftTest
from radloom.serving.monitor import WINDOW

TABLES = ("upenn_os_3class", "ucsf_pdgm_3class", "hosny_6site", "breast_us_3site", "canine_ln", "acdc_5class")
SPLITS = 100


def bundle_of(X, patients=None):
    """With only what the test for drift reads."""
    names = [str(column) for column in range(X.shape[1])]
    unused = dict.fromkeys(("name", "readout", "sheet", "options", "versions", "extraction", "harmonisation", "model"))
    return Bundle(
        **unused,
        features=names,
        clinical=[],
        categories={},
        training_range=TrainingRange.of(X),
        fingerprints=Fingerprints.of(X, names),
        training_distribution=Distribution.of(X, np.arange(len(X)) if patients is None else patients),
    )


def has_drifted(bundle, X):
    test = DriftTest(bundle)
    return test.judge(test.count(X, X)).status == "drift"


def read(name):
    table = pd.read_csv(Path(os.environ["RADLOOM_DATA"], "tables", f"{name}.csv.gz"))
    X = table.drop(columns=["ID", "Target", "Site", "Group"], errors="ignore").select_dtypes("number").to_numpy(float)
    return X, pd.factorize(table.get("Group", table["ID"]))[0], table.get("Site")


def trials(name, rng):
    """For each split of the patients into halves: whether each kind of new cases raised an alarm."""
    X, patients, _ = read(name)
    for _ in range(SPLITS):
        order = rng.permutation(patients.max() + 1)[patients]
        is_training = order % 2 == 0
        bundle = bundle_of(X[is_training], patients[is_training])
        format_1 = replace(bundle, training_distribution=None)
        new = X[~is_training][np.argsort(order[~is_training], kind="stable")]  # they arrive patient by patient
        windows = (new[max(end - WINDOW, 0) : end] for end in range(10, len(new), 10))
        shifted = new[:50] + np.nanstd(X, axis=0) * (rng.random(X.shape[1]) < 0.1)
        yield {
            "20 cases": has_drifted(bundle, new[:20]),
            "all cases": has_drifted(bundle, new),
            "ever, in a server": any(has_drifted(bundle, window) for window in windows),
            "all cases, format 1": has_drifted(format_1, new),
            "50 shifted": has_drifted(bundle, shifted),
            "50 shifted, format 1": has_drifted(format_1, shifted),
        }


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    alarms = pd.DataFrame({name: pd.DataFrame(trials(name, generator)).sum() for name in TABLES}).T
    print(f"Alarms in {SPLITS} splits\n{alarms.to_string()}\n\nOf {SPLITS * len(TABLES)}\n{alarms.sum().to_string()}\n")
    for name in ("hosny_6site", "breast_us_3site"):
        X, patients, sites = read(name)
        held_out = [(sites == site).to_numpy() for site in sites.unique()]
        found = sum(has_drifted(bundle_of(X[~rows], patients[~rows]), X[rows]) for rows in held_out)
        print(f"{name}: drift is found in {found} of {len(held_out)} held-out centres.")
