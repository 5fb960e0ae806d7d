"""The metrics of survival and of a number against scikit-survival, scikit-learn, SciPy and statsmodels."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from statsmodels.duration.hazard_regression import PHReg

from benchmarks import intervals
from benchmarks.intervals import Regression
from radloom.outcomes.classes.outcome import Classes
from radloom.outcomes.continuous.outcome import Continuous
from radloom.outcomes.survival.concordance import harrell_c
from radloom.outcomes.survival.outcome import Survival
from radloom.validation.selection_bias import corrected_best

SURVIVAL = Survival("years", [1.0, 2.0])


def predictions(patients=120, repeats=2, folds=3, seed=0):
    """For all three outcomes at once, but for the target."""
    rng = np.random.default_rng(seed)
    cause = rng.normal(size=patients)
    times, ends = rng.exponential(np.exp(-cause)), rng.uniform(0, 5, patients)
    cases = pd.DataFrame({"time": np.minimum(times, ends), "event": (times <= ends).astype(int)})
    cases = cases.assign(id=cases.index, patient=cases.index, site="", target=cause + rng.normal(size=patients))
    tables = [
        cases.assign(repeat=repeat, fold=rng.permutation(patients) % folds, risk=cause + rng.normal(size=patients) / 2)
        for repeat in range(repeats)
    ]
    table = pd.concat(tables, ignore_index=True)
    risks = {f"risk_by_{horizon}": -np.expm1(-horizon * np.exp(table["risk"])) for horizon in (1, 2)}
    return table.assign(predicted=table["risk"], **risks)


def test_survival_metrics_are_scikit_survivals():
    oracle = pytest.importorskip("sksurv.metrics")
    table = predictions()
    found, everyone = SURVIVAL.performance(table, "patients").metrics, SURVIVAL.encode(table[table["repeat"] == 0])
    folds = [(SURVIVAL.encode(rows), rows["risk"]) for _, rows in table.groupby(["repeat", "fold"])]
    repeats = [rows for _, rows in table.groupby("repeat")]
    c = np.mean([oracle.concordance_index_censored(y["event"], y["time"], risk)[0] for y, risk in folds])
    assert found["c_index"] == pytest.approx(c, abs=1e-12)
    for horizon in (1, 2):
        risks, at = f"risk_by_{horizon}", found["by_horizon"][str(horizon)]
        observed = stats.ecdf(stats.CensoredData.right_censored(table["time"], table["event"] == 0)).cdf.evaluate(
            horizon
        )
        expected = {
            "uno_c": [oracle.concordance_index_ipcw(everyone, y, risk, horizon)[0] for y, risk in folds],
            "auc": [oracle.cumulative_dynamic_auc(everyone, y, risk, horizon)[0] for y, risk in folds],
            "brier": [oracle.brier_score(everyone, everyone, 1 - rows[risks], horizon)[1] for rows in repeats],
            "observed_over_expected": observed / table[risks].mean(),
        }
        null = oracle.brier_score(everyone, everyone, np.full(len(everyone), 1 - observed), horizon)[1]
        expected["scaled_brier"] = 1 - np.mean(expected["brier"]) / null
        for name, values in expected.items():
            assert at[name] == pytest.approx(np.mean(values), abs=1e-10), name
    assert found["auc"] == found["by_horizon"]["1"]["auc"]


def test_the_calibration_slope_is_that_of_statsmodels():
    table = predictions(repeats=1)
    cut = PHReg(table["time"].clip(0, 1), table[["risk"]], table["event"] * (table["time"] <= 1)).fit()
    assert SURVIVAL.performance(table, "external").metrics["calibration_slope"] == pytest.approx(cut.params[0])


def test_metrics_of_a_number_are_scikit_learns():
    table = predictions()
    found = Continuous().performance(table, "patients").metrics
    oracles = {
        "r2": metrics.r2_score,
        "mae": metrics.mean_absolute_error,
        "rmse": metrics.root_mean_squared_error,
        "spearman": lambda target, predicted: stats.spearmanr(target, predicted).statistic,
        "calibration_slope": lambda target, predicted: stats.linregress(predicted, target).slope,
    }
    repeats = [rows for _, rows in table.groupby("repeat")]
    for name, oracle in oracles.items():
        assert found[name] == pytest.approx(np.mean([oracle(rows["target"], rows["predicted"]) for rows in repeats]))
    means = [[rows["target"][rows["fold"] != fold].mean() for fold in rows["fold"]] for rows in repeats]
    r2 = np.mean([metrics.r2_score(rows["target"], own) for rows, own in zip(repeats, means, strict=True)])
    assert found["training_mean"]["r2"] == pytest.approx(r2)
    external = Continuous(training_mean=3).performance(repeats[0], "external").metrics["training_mean"]
    assert external["mae"] == pytest.approx((repeats[0]["target"] - 3).abs().mean())


@pytest.mark.parametrize("outcome", [SURVIVAL, Continuous()], ids=["survival", "number"])
def test_copies_of_a_row_and_the_order_of_rows_change_nothing(outcome):
    table = predictions()
    copied = table.loc[table.index.repeat(table["patient"] % 3 + 1)].sample(frac=1, random_state=0)
    plain, found = (outcome.performance(rows, "patients") for rows in (table, copied))
    for name, value in plain.with_intervals.items():
        if isinstance(value, float) and name != "spearman":  # the copies take up ranks
            assert found.with_intervals[name] == pytest.approx(value, abs=2e-4 if "_" in name else 1e-9), name
    assert found.per_patient.metrics[outcome.metric.name] == pytest.approx(plain.metrics[outcome.metric.name])
    assert plain.per_patient is None


def test_two_lesions_of_one_patient_are_no_pair():
    table = predictions(3, 1, 1).assign(patient=[0, 0, 1], time=[1, 2, 3], event=1, risk=[1, 2, 0])
    assert SURVIVAL.performance(table, "external").metrics["c_index"] == 1
    assert not SURVIVAL.can_score(table[:2])
    assert SURVIVAL.can_score(table)


def test_neither_the_unit_nor_each_folds_own_scale_changes_a_ranking():
    table = predictions()
    in_days = table.assign(time=table["time"] * 365, risk=table["risk"] * (1 + table["fold"]) + 5 * table["fold"])
    found = Survival("days", [365]).performance(in_days.rename(columns={"risk_by_1": "risk_by_365"}), "patients")
    plain, flipped = (SURVIVAL.performance(rows, "patients") for rows in (table, table.assign(risk=-table["risk"])))
    for name in ("c_index", "uno_c", "auc", "brier", "calibration_slope"):
        assert found.metrics[name] == pytest.approx(plain.metrics[name])
    assert flipped.metrics["c_index"] == pytest.approx(1 - plain.metrics["c_index"])


def test_a_model_that_knows_only_the_centre_has_no_skill_within_centres():
    table = predictions()
    is_early = table["time"] < table["time"].median()
    found = SURVIVAL.performance(table.assign(site=is_early.astype(str), risk=1.0 * is_early), "patients")
    assert found.metrics["c_index"] > 0.7
    assert found.metrics["c_index_within_sites"] == 0.5
    assert [site["c_index"] for site in found.by_site.values()] == [0.5, 0.5]
    assert sum(site["events"] for site in found.by_site.values()) == table["event"].sum() / 2


@pytest.mark.parametrize("outcome", [SURVIVAL, Continuous()], ids=["survival", "number"])
def test_on_a_test_set_the_standard_error_is_that_of_a_bootstrap(outcome):
    table, rng = predictions(200, 1, 1), np.random.default_rng(0)
    y, risk = outcome.encode(table), table["risk"].to_numpy()
    score = harrell_c if outcome is SURVIVAL else metrics.r2_score
    draws = [score(y[rows], risk[rows]) for rows in rng.integers(200, size=(600, 200))]
    error = outcome.performance(table, "external").estimate(outcome.metric.name).error
    assert error == pytest.approx(np.std(draws), rel=0.1)  # 600 draws tell it to within 3%


def test_a_horizon_past_the_follow_up_gives_nulls_with_reasons():
    table = predictions()
    short = table.assign(time=table["time"].clip(0, 1.5), event=table["event"] * (table["time"] < 1.5))
    found = SURVIVAL.performance(short, "external").with_intervals["by_horizon"]
    assert found["1"]["unavailable"] == {}
    assert found["2"]["brier"] is found["2"]["auc_low"] is None
    assert found["2"]["unavailable"]["brier"] == "No patient was followed up to the horizon."


@settings(max_examples=15)
@given(st.sets(st.integers(0, 29), min_size=1, max_size=6), st.sampled_from(["patients", "sites", "external"]))
def test_any_subgroup_gives_numbers_or_nulls(patients, design):
    table = predictions(30)
    p = stats.norm.cdf(table["risk"])
    of_classes = table.assign(target=np.where(table["target"] > 0, "a", "b"), p_a=p, p_b=1 - p)
    for outcome, rows in ((SURVIVAL, table), (Continuous(), table), (Classes(["a", "b"], "a"), of_classes)):
        found = outcome.performance(rows, design).of_rows(table["patient"].isin(patients)).with_intervals
        json.dumps(found, allow_nan=False)
        name = outcome.metric.name
        assert found[f"{name}_low"] is None or found[f"{name}_low"] <= found[name] <= found[f"{name}_high"]


def test_predictive_values_and_their_intervals():
    table = predictions(repeats=1)
    truth, called = table["target"] > 0, table["risk"] > 0
    table = table.assign(target=np.where(truth, "a", "b"), p_a=0.2 + 0.6 * called, p_b=0.8 - 0.6 * called)
    found = Classes(["a", "b"], "a").performance(table, "external").with_intervals
    for name, side in (("ppv", True), ("npv", False)):
        assert found[name] == pytest.approx(metrics.precision_score(truth, called, pos_label=side))
        wilson = stats.binomtest((truth[called == side] == side).sum(), (called == side).sum()).proportion_ci(
            method="wilson"
        )
        assert (found[f"{name}_low"], found[f"{name}_high"]) == pytest.approx(wilson, abs=0.015)


def test_20_000_patients_need_no_table_of_pairs():
    table = predictions(20_000, 1, 1).assign(event=1)
    tracemalloc.start()
    found = SURVIVAL.performance(table, "external").estimate("c_index")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 20
    assert found.value == pytest.approx((1 - stats.kendalltau(table["time"], table["risk"]).statistic) / 2, abs=1e-10)


def test_the_correction_takes_a_negative_r2_and_ignores_a_wild_model():
    table, rng = predictions(), np.random.default_rng(1)
    noises = [rng.normal(size=120)[table["patient"]] * 0.6 for _ in range(4)]
    wild = np.where(table["patient"] == 0, 500, 0)
    scores = [Continuous().performance(table.assign(predicted=p), "patients").estimate("r2") for p in (*noises, wild)]
    corrected = corrected_best(scores[:4])
    assert corrected < max(score.value for score in scores) < 0
    assert corrected_best(scores) == pytest.approx(corrected, abs=0.01)


@pytest.mark.parametrize("survival", [True, False], ids=["survival", "number"])
def test_a_short_form_of_the_benchmark(survival):
    """Each bound is the target, less three standard errors of this many cohorts."""
    scenario = Regression(survival, 80, signal=0.6)
    metrics = [scenario.outcome.metric.name]
    for part in (intervals.regression_coverage, intervals.regression_external):
        found = part(scenario, 80, metrics).iloc[0]
        assert found["covered"] >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 80)
        assert found["width"] < (0.25 if survival else 0.5)
    noise = intervals.regression_selection(replace(scenario, signal=0), 15).iloc[0]
    assert abs(noise["headline"] - noise["true"]) < (noise["highest"] - noise["true"]) / 2
