"""Nothing fitted sees a test patient."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.feature_selection import SelectKBest
from synthetic import table, write_table

from radloom.params import KINDS

EVERY_MODEL = [f"--model={kind}" for kind in KINDS]


def study(radloom, out, frame, *models, **params):
    params |= write_table(frame)
    for stage in ("extract", "preprocess", *(["search"] if "--model=autoencoder_mlp" in models else [])):
        radloom(stage, f"--out={out}", **params)
    for stage in ("train", "evaluate"):
        radloom(stage, f"--out={out}", *models, **params)
    return {model: values["auc"] for model, values in json.loads(Path(out, "metrics.json").read_text()).items()}


def test_a_folds_test_rows_change_nothing_fitted_for_it(radloom, monkeypatch):
    folds = np.arange(60)[None] // 2 % 3
    monkeypatch.setattr("radloom.stages.preprocess.assign_folds", lambda *_: folds)
    clean = table(signal=0.4)
    clean.iloc[::7, 2::2] = np.nan
    witnesses, others = np.flatnonzero(folds[0] == 0)[:4], np.flatnonzero(folds[0] == 0)[4:]
    tampered = clean.copy()
    tampered.iloc[others, 2:] = 1000 * clean.iloc[others, 2:].fillna(1)
    tampered.iloc[others[:5], 3::2] = np.nan
    tampered.loc[folds[0] == 0, "target"] = "A"

    params = {"search__epochs": 20, "models__mlp__validation_fraction": 0.2, "models__mlp__class_weight": "balanced"}
    predictions, fitted = [], []
    for out, frame in (("clean", clean), ("tampered", tampered)):
        study(radloom, out, frame, *EVERY_MODEL, **params)
        predictions.append(pd.read_csv(f"{out}/predictions.csv").set_index(["id", "model"])["p_A"])
        arrays = safetensors.numpy.load_file(f"{out}/preprocess/arrays.safetensors")
        arrays = {key: value for key, value in arrays.items() if key.startswith("repeat0_fold0")}
        fitted.append(arrays | safetensors.numpy.load_file(f"{out}/search/repeat0_fold0.safetensors"))

    # To float32 rounding, which on some processors depends on a network's place in its stack.
    for key, array in fitted[0].items():
        np.testing.assert_allclose(fitted[1][key], array, rtol=0, atol=0 if key.startswith("repeat") else 1e-6)
    moved = (predictions[0] - predictions[1]).abs().unstack()
    assert moved.iloc[witnesses].max(axis=None) < 1e-6
    assert (moved[folds[0] != 0].max() > 1e-3).all()  # where those rows do train, they show


def noise(seed):
    return table(rows=250, features=1000, signal=0, seed=seed).rename(columns=lambda name: name.replace("__", "_"))


def assert_chance(aucs):
    assert (abs(pd.DataFrame(aucs).mean() - 0.5) < 0.08).all()


def test_noise_scores_as_chance(radloom):
    assert_chance([study(radloom, f"noise{seed}", noise(seed), *EVERY_MODEL, cv__repeats=1) for seed in range(5)])


def test_a_leaky_selector_fails_the_noise_test(radloom):
    aucs = []
    for seed in range(5):
        frame = noise(seed)
        chosen = SelectKBest(k=20).fit(frame.iloc[:, 2:], frame["target"]).get_feature_names_out()
        aucs.append(study(radloom, f"leak{seed}", frame[["id", "target", *chosen]], "--model=logistic", cv__repeats=1))
    with pytest.raises(AssertionError):
        assert_chance(aucs)
