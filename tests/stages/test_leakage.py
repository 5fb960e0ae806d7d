"""Nothing fitted sees a test patient."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score
from synthetic import centres, table, write_table

from radloom.params.models import KINDS

pytestmark = pytest.mark.usefixtures("blank_figures")

TUNE = {"trials": 6, "batch": 3}
# Every kind, and every step that reads labels or chooses something.
EVERY_MODEL = {kind: {} for kind in KINDS} | {
    "forest": {"trees": 30},
    "mlp": {"validation_fraction": 0.2, "class_weight": "balanced"},
    "paper_siamese": {
        "kind": "siamese",
        "recipe": "paper",
        "epochs": 15,
        "learning_rate": 0.002,
        "select": {"alpha": 0.05},
    },
    "tuned": {"kind": "autoencoder_mlp", "tune": TUNE, "epochs": 10},
    "selected": {"kind": "svm", "select": {"top": 8, "correlation": 0.9}, "reduce": "pca", "latent_size": "auc"},
    "by_threshold": {"kind": "lda", "reduce": "autoencoder", "latent_size": "threshold", "scaling": "zscore"},
    "tuned_stages": {"kind": "two_stage", "base": {"kind": "logistic"}, "select": {"alpha": 0.2}, "tune": True},
}


def study(radloom, out, frame, models, **params):
    params |= write_table(frame) | {"models": json.dumps(models)}
    for stage in ("extract", "preprocess", *(["search"] if "autoencoder_mlp" in models else []), "train"):
        radloom(stage, f"--out={out}", **params)
    return pd.concat(
        {name: pd.read_parquet(f"{out}/models/{name}/predictions.parquet") for name in models}, names=["model"]
    )


def aucs(predictions):
    return predictions.groupby("model").apply(lambda rows: roc_auc_score(rows["target"] == "A", rows["p_A"]))


def test_a_folds_test_rows_change_nothing_fitted_for_it(radloom, monkeypatch):
    folds = np.arange(60)[None] // 3 % 2
    monkeypatch.setattr("radloom.outcomes.classes.labelling.ClassLabelling.assign_folds", lambda *_: folds)
    clean = table(signal=0.4, classes=3)
    clean.iloc[::7, 2::2] = np.nan
    witnesses, others = np.flatnonzero(folds[0] == 0)[:4], np.flatnonzero(folds[0] == 0)[4:]
    tampered = clean.copy()
    tampered.iloc[others, 2:] = 1000 * clean.iloc[others, 2:].fillna(1)
    tampered.iloc[others[:5], 3::2] = np.nan
    tampered.loc[folds[0] == 0, "target"] = np.roll(clean["target"][folds[0] == 0], 1)

    predictions, fitted = [], []
    for out, frame in (("clean", clean), ("tampered", tampered)):
        found = study(radloom, out, frame, EVERY_MODEL, search__epochs=20)
        predictions.append(found.reset_index().set_index(["id", "model"])["p_A"])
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


def assert_chance(scores):
    assert (abs(pd.DataFrame(scores).mean() - 0.5) < 0.08).all(), pd.DataFrame(scores).mean()


@pytest.mark.parametrize("models", [list(KINDS), [name for name in EVERY_MODEL if name not in KINDS]])
def test_noise_scores_as_chance(radloom, models):
    chosen = {name: EVERY_MODEL[name] | {"importance": False} for name in models}  # it changes no prediction
    assert_chance([aucs(study(radloom, f"noise{seed}", noise(seed), chosen, cv__repeats=1)) for seed in range(5)])


def test_a_leaky_selector_fails_the_noise_test(radloom):
    scores = []
    for seed in range(5):
        frame = noise(seed)
        chosen = SelectKBest(k=20).fit(frame.iloc[:, 2:], frame["target"]).get_feature_names_out()
        scores.append(
            aucs(study(radloom, f"leak{seed}", frame[["id", "target", *chosen]], {"logistic": {}}, cv__repeats=1))
        )
    with pytest.raises(AssertionError):
        assert_chance(scores)


# The steps around the classifier.
ADJUSTED = {
    "decided": {"kind": "logistic", "calibrate": True, "threshold": "youden"},
    "autoencoder_mlp": {"epochs": 10, "latent_size": "threshold", "calibrate": True},
    "own": {"kind": "lda", "combat": False, "min_icc": 0.5},
    "clinical": {},
}
DESIGN = {"data__site": "clinic", "data__clinical": "[age, sex]", "data__second_reader": "second.csv"}
DESIGN |= {"prepare__combat": True, "prepare__min_icc": 0.7, "search__epochs": 10}


def read_twice(frame, noisy=()):
    """Writes a second reading that puts many ICCs near the threshold, and that is useless in the `noisy` rows."""
    noise = np.random.default_rng(2).normal(size=(len(frame), 12)) * np.linspace(0.5, 1.5, 12)
    noise[list(noisy)] *= 50
    second = frame.iloc[:, :14].copy()
    second.iloc[:, 2:] += noise
    second.to_csv("second.csv", index=False)
    return frame


def tamper(frame, rows):
    frame = frame.copy()
    frame.iloc[rows, 2:14] = 30 * frame.iloc[rows, 2:14] + 7
    frame.loc[rows, "age"] *= 2
    frame.loc[rows, "target"] = np.roll(frame["target"][rows], 1)
    return read_twice(frame, rows)


def test_harmonisation_stability_calibration_and_threshold_see_no_test_row(radloom, monkeypatch):
    folds = np.arange(150)[None] // 3 % 2
    monkeypatch.setattr("radloom.outcomes.classes.labelling.ClassLabelling.assign_folds", lambda *_: folds)
    witnesses, others = np.flatnonzero(folds[0] == 0)[::10], np.delete(np.flatnonzero(folds[0] == 0), np.s_[::10])
    clean = study(radloom, "clean", read_twice(centres()), ADJUSTED, **DESIGN)
    changed = tamper(centres(), others)
    changed.loc[witnesses, "target"] = np.roll(changed["target"][witnesses], 1)  # ComBat must not read them either
    tampered = study(radloom, "tampered", changed, ADJUSTED, **DESIGN)
    before, after = (each.reset_index().set_index(["id", "model"])[["p_A", "threshold"]] for each in (clean, tampered))
    moved = (before - after).abs().unstack()
    assert moved.iloc[witnesses].max(axis=None) < 1e-6
    assert (moved["p_A"][folds[0] != 0].max() > 1e-3).all()
    assert moved["threshold", "decided"][folds[0] != 0].max() > 1e-3


def test_the_external_set_changes_nothing_fitted_or_chosen(radloom):
    external = np.arange(0, 150, 3)
    params = DESIGN | {"data__split": "part", "cv__repeats": 1, "models": json.dumps(ADJUSTED | {"auto": {}})}
    part = np.where(np.arange(150) % 3, "train", "test")
    radloom("run", "--out=clean", **write_table(read_twice(centres()).assign(part=part)), **params)
    changed = tamper(centres(), external).assign(part=part)
    changed.loc[external[:9], ["sex", "clinic", "target"]] = ["X", "west", "B"]
    said = radloom("run", "--out=tampered", **write_table(changed), **params)

    for path in [Path("clean/predictions.csv"), *Path("clean/models").glob("*/bundle/*")]:
        assert path.read_bytes() == Path("tampered", *path.parts[1:]).read_bytes(), path
    before, after = (json.loads(Path(out, "metrics.json").read_text()) for out in ("clean", "tampered"))
    assert all(before[name].pop("external") != after[name].pop("external") for name in before)
    assert before == after
    assert f"({max(before, key=lambda name: before[name]['auc'])})." in said.partition("The challenger")[2]
