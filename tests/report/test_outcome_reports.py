"""The reports of survival and of a number, on synthetic tables."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import CensoredData, ecdf, logrank
from sklearn.metrics import r2_score, roc_auc_score
from statsmodels.duration.hazard_regression import PHReg
from synthetic import table, write_table

from radloom.outcomes.survival.cox import fit_cox, survival_array
from radloom.report.model_result import ModelResult
from radloom.report.outcomes.risk_groups import RiskGroups

SMALL = {"cv__folds": 3, "cv__repeats": 2, "data__patient": "id", "models": "{ridge: {}}"}
SURVIVAL = {"data__time": "days", "data__event": "dead", "data__time_unit": "days"}


def evaluated(radloom, frame, **params):
    params = write_table(frame) | SMALL | params
    for stage in ("extract", "preprocess", "train", "evaluate"):
        radloom(stage, **params)
    page = " ".join(html.unescape(re.sub("<[^>]*>", " ", Path("results/report.html").read_text("utf-8"))).split())
    return page, *(json.loads(Path(f"results/{name}.json").read_bytes()) for name in ("headline", "metrics"))


def cohort(rows):
    """The features, and a score that two of them make."""
    frame = table(rows=rows, features=6, signal=0).drop(columns="target")
    return frame, (frame["a__t1__f0"] - frame["b__t1__f1"]).to_numpy()


def with_times(frame, score):
    rng = np.random.default_rng(1)
    event, censoring = 600 * rng.exponential(np.exp(-score)), rng.uniform(100, 2000, len(frame))
    return frame.assign(days=np.minimum(event, censoring).round(3), dead=(event < censoring).astype(int))


def censored(rows, event="event"):
    return CensoredData.right_censored(rows["time"], rows[event] == 0)


def test_a_survival_report_equals_the_oracles(radloom):
    frame = with_times(*cohort(200)).assign(split=np.repeat(["train", "test"], [120, 80]))
    named = {"report__names": "{dead: death}", "report__time_zero": "<surgery>"}
    page, headline, metrics = evaluated(radloom, frame, **SURVIVAL, **named, data__split="split", data__horizons=365)
    external = metrics["ridge"]["external"]
    assert (headline["metric"], headline["positive"], headline["value"]) == ("c_index", None, external["c_index"])
    assert "Predicting the time to death" in page
    assert "Time zero was <surgery>." in page
    assert not re.search("DeLong|positive class|logistic", page.partition("METRICS checklist")[0])
    assert list(pd.read_csv("results/predictions.csv")) == [
        *("model", "repeat", "fold", "id", "time", "event", "risk", "risk_by_365")
    ]

    rows = pd.read_csv("results/tables/external_predictions.csv")
    follow_up = ecdf(censored(rows.assign(lost=1 - rows["event"]), "lost")).sf
    median = follow_up.quantiles[follow_up.probabilities <= 0.5][0]
    assert re.search(rf"Median follow-up, days [\d,.]+ {median:,.0f} ", page)
    low, high = (rows[rows["risk_group"] == group] for group in ("low", "high"))
    assert f"High risk {len(high)} {high['event'].sum()} " in page
    assert f" {1 - ecdf(censored(high)).sf.evaluate(365):.2f} (" in page.rpartition(f"High risk {len(high)} ")[2][:40]
    fit = PHReg(rows["time"], (rows[["risk_group"]] == "high").astype(float), rows["event"]).fit()
    ratio, (lowest, highest) = np.exp(fit.params[0]), np.exp(fit.conf_int()[0])
    assert f"Hazard ratio {ratio:.2f} (95% confidence interval {lowest:.2f} to {highest:.2f})" in page
    groups = RiskGroups(rows.assign(repeat=0, patient=rows["id"], threshold=low["risk"].max()), False)
    assert groups.p_value == pytest.approx(logrank(censored(low), censored(high)).pvalue)
    drawn = re.findall(r">([^<]+)</text>", Path("results/figures/external-kaplan-meier.svg").read_text())
    for group in (low, high):
        assert f"|{len(group)}|{(group['time'] >= 365).sum()}|" in "|".join(drawn)

    points = pd.read_csv("results/plots/ridge.csv")
    assert np.trapezoid(points["tpr"], points["fpr"]) == pytest.approx(metrics["ridge"]["auc"], abs=0.02)


@pytest.mark.usefixtures("blank_figures")
def test_the_methods_give_every_option_of_every_model(radloom):
    tune = "{inner_folds: 2, space: {latent_size: [1, 3]}}"
    tuned = f"{{kind: ridge, reduce: pca, select: {{top: 5}}, tune: {tune}}}"
    small = "{kind: ridge, reduce: pca, latent_size: threshold}"
    models = f"{{tuned: {tuned}, small: {small}, other: {{kind: ridge, scaling: zscore, columns: ['a*']}}}}"
    params = SURVIVAL | {"models": models, "report__primary": "tuned", "data__exclude": "case003"}
    page, _, _ = evaluated(radloom, with_times(*cohort(90)), **params)
    methods = page.partition("The outcome was the right-censored")[2]
    assert "Of 90 listed cases, 89 were analysed" in methods
    assert "at most the 5 with the highest Cox score statistic" in methods
    assert "(latent size: the smallest that lost less than 0.2 of the variance)" in methods
    assert "on 2 inner folds, with a grid search (latent size: 1 or 3)" in methods
    assert "other used only the columns a*, and was a Cox regression with a ridge penalty (scaling: zscore)." in methods
    assert re.search("The analysis used NumPy [^ ]+, SciPy [^ ]+ and scikit-learn", methods)  # no network, so no torch


@pytest.mark.usefixtures("blank_figures")
def test_the_methods_claim_no_step_that_a_model_lacks(radloom):
    first = {"kind": "logistic", "scaling": "zscore", "importance": False}
    models = {"first": first, "lasso": {"importance": False}, "two_stage": {"base": "lasso", "importance": False}}
    page, _, _ = evaluated(radloom, table(rows=60, features=4), models=json.dumps(models), report__primary="first")
    assert "which for two classes has only its first stage, a logistic regression with an L1 penalty" in page
    assert "The signature of two_stage" not in page
    assert "scaling: robust" not in page  # a lasso standardises its features itself


def test_tuned_values_may_be_numbers_and_words():
    splits = [{"stages": {"": {"chosen": {"penalty": value}}}} for value in (0.1, 0.1, "lowest", 10, None, 2)]
    (choice,) = ModelResult(None, None, None, splits, {}, {}, []).choices
    assert (choice.commonest, choice.splits, choice.others) == (0.1, 2, [2, 10, None, "lowest"])


def test_an_external_set_that_ends_before_the_horizon_gets_reasons_and_no_curves(radloom):
    frame = with_times(*cohort(120)).assign(split=np.repeat(["train", "test"], [108, 12]))
    frame.loc[108:, "days"], frame.loc[108:, "dead"] = np.arange(10.0, 130, 10), [1] + 11 * [0]
    page, headline, _ = evaluated(radloom, frame, **SURVIVAL, data__split="split", data__horizons=365)
    assert headline["low"] is None
    assert "too small for a reliable estimate" in headline["warnings"][-1]
    assert "No patient was followed up to the horizon." in page
    assert "There is no calibration curve at 365 days on the external set" in page
    assert "Time zero, from which it runs, was not stated" in page
    assert not re.search(r"\b(nan|None)\b", page)


def test_cross_validated_risk_groups_seldom_part_on_noise():
    """The plain log-rank test finds too many differences, since each patient trains the others' models."""
    rng, cohorts, size = np.random.default_rng(0), 300, 80
    folds, p_values = np.arange(size) % 4, []
    for _ in range(cohorts):
        X, y = rng.normal(size=(size, 3)), survival_array(rng.random(size) < 0.7, rng.exponential(size=size))
        risk, threshold = np.empty((2, size))
        for fold in range(4):
            scores = X @ fit_cox(X[folds != fold], y[folds != fold]).coefficients
            risk[folds == fold], threshold[folds == fold] = scores[folds == fold], np.median(scores[folds != fold])
        rows = pd.DataFrame(y).assign(repeat=0, patient=range(size), risk=risk, threshold=threshold)
        p_values.append([RiskGroups(rows, is_cross_validated).p_value for is_cross_validated in (False, True)])
    plain, corrected = np.mean(np.array(p_values) < 0.05, axis=0)
    assert corrected < 0.05 + 2 * np.sqrt(0.05 * 0.95 / cohorts) < plain


def test_a_number_is_reported_on_held_out_centres_beside_the_training_mean(radloom):
    frame, score = cohort(120)
    frame = frame.assign(target=np.exp(score + np.random.default_rng(1).normal(size=120)), clinic=list("abc") * 40)
    design = {"data__outcome": "continuous", "data__transform": "log", "data__site": "clinic", "cv__hold_out": "sites"}
    page, headline, _ = evaluated(radloom, frame, **design)
    rows = pd.read_csv("results/predictions.csv")
    assert list(rows)[:6] == ["model", "repeat", "fold", "id", "target", "predicted"]
    assert (headline["metric"], headline["value"]) == ("r2", pytest.approx(r2_score(rows["target"], rows["predicted"])))
    assert "better than predicting the mean" in headline["sentence"]
    means = rows["fold"].map(lambda fold: rows["target"][rows["fold"] != fold].mean())
    error = (rows["target"] - means).abs().mean()
    assert f"Training mean \u2212{-r2_score(rows['target'], means):.3f} {error:.2f}" in page
    assert "on held-out centres is pooled over 3 centres" in page
    assert "all errors were measured, as log(target)" in page
    assert not re.search("AUC|Brier|class", page.partition("METRICS checklist")[0])

    points = pd.read_csv("results/plots/ridge.csv")
    auc = roc_auc_score(rows["target"] > rows["target"].median(), rows["predicted"])
    assert np.trapezoid(points["tpr"], points["fpr"]) == pytest.approx(auc, abs=0.005)


def test_a_report_says_each_thing_once_and_only_what_applies(radloom):
    frame = with_times(*cohort(60)).assign(stage=[0, 0, 0, 0, 1, 3] * 10)
    models = "{auto: {}, radiomic: {kind: auto, inputs: radiomics, importance: false}, lasso: {importance: false}}"
    params = {"models": models, "cv__repeats": 1, "data__clinical": "stage", "report__primary": "lasso"}
    page, _, _ = evaluated(radloom, frame, **SURVIVAL, **params)
    assert page.count("The event was recorded in") == page.count("curves of the risk groups of lasso") == 1
    assert "In the sheet," not in page
    assert page.count("It joined one such ensemble for the handcrafted features and a ridge regression on the cl") == 1
    assert "ROI's volume" not in page
    assert "scaled by their interquartile range" in page  # the leading model's own inputs are not
    assert pd.read_csv("results/tables/cohort.csv", index_col=0)["All"]["stage: 3"] == "10 (17%)"
    assert not re.search(r"\bcases?\b", page.partition("Cross-validated results Table")[2].partition(" Methods ")[0])
    groups = pd.read_csv("results/tables/importance.csv").groupby("kind")["name"].agg(set)
    assert (groups["source"], groups["region"]) == ({"clinical variables", "handcrafted features"}, {"a", "b"})


def test_an_outlying_feature_gives_a_readable_number_and_a_hint(radloom):
    frame, score = cohort(60)
    frame = frame.assign(target=np.exp(score))
    frame.loc[3, "a__t1__f0"] = 1e9
    design = {"data__outcome": "continuous", "data__transform": "log", "cv__repeats": 1}
    page, _, _ = evaluated(radloom, frame, **design, models="{lasso: {importance: false}}")
    assert "Where R\u00b2 is below \u22121 (lasso)" in page
    assert not re.search(r"\d{12}|(,\d{3}){4}", page)
