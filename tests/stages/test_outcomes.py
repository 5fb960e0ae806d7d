"""Survival and numbers, from a table to a promoted model. The cohorts are synthetic."""

import json
import os
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_regression
from sklearn.metrics import r2_score
from synthetic import OUTCOMES, QUICK, table, with_outcome, write_table

from radloom import Study, load_model
from radloom.outcomes.survival.concordance import harrell_c
from radloom.outcomes.survival.cox import survival_array
from radloom.params.models import KINDS
from radloom.tracking.runs import MlflowClient

pytestmark = pytest.mark.usefixtures("blank_figures")

METRIC = {"survival": "c_index", "continuous": "r2"}
EVERY_MODEL = {kind: {} for kind, schema in KINDS.items() if not schema.CLASSES_ONLY} | {
    "selected": {"kind": "ridge", "select": {"top": 8, "correlation": 0.9}, "reduce": "pca", "tune": {"trials": 4}},
}
every_outcome = pytest.mark.parametrize("kind", OUTCOMES)


def cohort(kind, rows):
    frame = table(rows=rows, signal=0)
    frame["age"] = np.random.default_rng(1).normal(60, 10, rows).round()
    return with_outcome(frame, kind, frame.iloc[:, 2] - 0.7 * frame.iloc[:, 3] + (frame["age"] - 60) / 20)


def settings(kind, **others):
    horizons = {"data__horizons": 400} if kind == "survival" else {}
    return OUTCOMES[kind] | QUICK | {"data__patient": "id"} | horizons | others


def trained(radloom, out, kind, frame, models, **params):
    params = settings(kind, models=json.dumps(models), cv__repeats=1, **write_table(frame), **params)
    for stage in ("extract", "preprocess", "train"):
        radloom(stage, f"--out={out}", **params)
    return {name: pd.read_parquet(f"{out}/models/{name}/predictions.parquet") for name in models}


def score(rows):
    if "risk" in rows:
        return harrell_c(survival_array(rows["event"], rows["time"]), rows["risk"].to_numpy())
    return r2_score(rows["target"], rows["predicted"])


@every_outcome
def test_a_study_is_registered_promoted_and_predicts(radloom, kind):
    cases, metric = cohort(kind, 360), METRIC[kind]
    params = settings(kind, data__clinical="[age]", models="{auto: {}, radiomic: {}, clinical: {}}")
    radloom("run", **write_table(cases[:150]), **params)
    assert json.loads(Path("results/headline.json").read_text())["metric"] == metric
    assert f"under promote.min_{metric}" in radloom("promote", **{f"promote__min_{metric}": 0.99}, status=2)
    assert "there was no champion" in radloom("promote")
    client = MlflowClient(os.environ["MLFLOW_TRACKING_URI"])
    champion = client.get_model_version_by_alias("radloom", "champion")
    expected = json.loads(Path("results/metrics.json").read_text())[champion.tags["model"]][metric]
    assert float(champion.tags[metric]) == client.get_run(champion.run_id).data.metrics[metric] == expected

    new = cases[260:]
    new.to_csv("new.csv", index=False)
    radloom("predict", "models:/radloom@champion", "new.csv")
    answers = pd.read_csv("predictions.csv")
    truth = new.reset_index(drop=True).rename(columns={"days": "time", "died": "event"})
    scores = json.loads(Path("predictions.metrics.json").read_text())
    assert scores[metric] == pytest.approx(score(answers.join(truth.drop(columns="id"))))
    assert scores[f"{metric}_low"] > {"survival": 0.6, "continuous": 0.2}[kind]

    model = load_model(f"results/models/{champion.tags['model']}/bundle")
    served = mlflow.pyfunc.load_model("models:/radloom@champion").predict(new[model.inputs])
    for other in (model.predict(new[["id", *model.inputs]]), served):  # neither is given the outcome
        np.testing.assert_allclose(other[model.outputs], answers[model.outputs])

    radloom("run", **write_table(cases[:260]), **params | {"models": "{clinical: {}}"})
    assert "promote.holdout" in radloom("promote", **{f"promote__min_{metric}": 0}, status=2)
    said = radloom("promote", promote__holdout="new.csv", **{f"promote__min_{metric}": 0}, status=2)
    assert "on 100 cases of new.csv" in said
    key = "min_holdout_events" if kind == "survival" else "min_holdout_patients"
    count = new["died"].sum() if kind == "survival" else len(new)
    said = radloom("promote", promote__holdout="new.csv", **{f"promote__{key}": count + 1}, status=2)
    assert f"too small: {count} patients" in said


def test_a_model_with_other_horizons_does_not_replace_the_champion(radloom):
    cases = cohort("survival", 300)
    cases[200:].to_csv("new.csv", index=False)
    for rows, horizon, models in ((100, 365, "{ridge: {columns: '*f1'}}"), (200, 500, "{ridge: {}}")):
        radloom("run", **write_table(cases[:rows]), **settings("survival", data__horizons=horizon, models=models))
        said = radloom("promote", promote__holdout="new.csv", promote__min_c_index=0.5, status=2 * (rows == 200))
    assert "it gives risk, risk_by_500" in said
    assert "The champion has data.horizons: [365" in said


@every_outcome
def test_a_kind_that_needs_classes_is_refused_before_any_work(radloom, kind):
    params = settings(kind, **write_table(cohort(kind, 40)))
    said = radloom("run", models="{auto: {threshold: youden}, siamese: {}}", **params, status=2)
    assert "auto.threshold, siamese (kind siamese)" in said
    assert not Path("results/features.parquet").exists()
    overrides = {key.replace("__", "."): value for key, value in OUTCOMES[kind].items()}
    defaults = Study({}, overrides=overrides).params.chosen_models()
    assert {"auto", "radiomic", "volume", "clinical"} <= defaults.keys()


@every_outcome
def test_a_folds_test_rows_change_nothing_fitted_for_it(radloom, monkeypatch, kind):
    folds = np.arange(90)[None] % 2
    monkeypatch.setattr("radloom.validation.assemble.design_folds", lambda *_: folds)
    clean, tested = cohort(kind, 90), np.flatnonzero(folds[0] == 0)
    witnesses, others = tested[:5], tested[5:]
    tampered = clean.copy()
    tampered.iloc[others, 1:14] = 30 * tampered.iloc[others, 1:14] + 7
    tampered.iloc[tested, 14:] = clean.iloc[np.roll(tested, 1), 14:].to_numpy()
    params = {"data__clinical": "[age]"}
    before = trained(radloom, "clean", kind, clean, EVERY_MODEL, **params)
    after = trained(radloom, "tampered", kind, tampered, EVERY_MODEL, **params)
    for name in EVERY_MODEL:
        fitted = [
            each[name].set_index("id").filter(regex="^(risk|risk_by_400|threshold|predicted)$")
            for each in (before, after)
        ]
        moved = (fitted[0] - fitted[1]).abs().sort_index()
        assert moved.iloc[witnesses].max(axis=None) < 1e-5, name
        assert (moved[folds[0] != 0].max() > 1e-3).all(), name  # where those rows do train, they show


@every_outcome
def test_noise_scores_as_chance_and_a_leak_would_not(radloom, kind):
    honest, leaky = [], []
    for seed in range(4):
        frame = with_outcome(table(rows=200, features=300, signal=0, seed=seed), kind, np.zeros(200), seed + 10)
        frame = frame.rename(columns=lambda name: name.replace("__", "_"))
        found = trained(radloom, f"noise{seed}", kind, frame, EVERY_MODEL, data__features="['*']")
        honest.append({name: np.mean([score(own) for _, own in rows.groupby("fold")]) for name, rows in found.items()})

        outcome = frame.iloc[:, 301:]
        strongest = np.argsort(f_regression(frame.iloc[:, 1:301], outcome.iloc[:, 0])[1])[:20]
        chosen = frame.iloc[:, [0, *(1 + strongest)]].join(outcome)
        leaky.append(
            score(trained(radloom, f"leak{seed}", kind, chosen, {"ridge": {}}, data__features="['*']")["ridge"])
        )
    # A model that fits noise has an R² below 0, so only a rise above chance is a leak.
    chance, reach = {"survival": 0.5, "continuous": 0.0}[kind], 0.06
    means = pd.DataFrame(honest).mean()
    assert (means < chance + reach).all(), means
    assert kind == "continuous" or (means > chance - reach).all(), means
    assert np.mean(leaky) > chance + reach
