"""Drift against the training distribution. benchmarks/drift.py measures the same on real tables."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact
from synthetic import table, write_table

from benchmarks.drift import bundle_of, has_drifted
from radloom.prediction.drift import DriftTest, fisher_bound


def features(rng, rows):
    """Correlated and heavy-tailed, with ties, a constant and missing values."""
    X = np.exp(rng.normal(size=(rows, 1)) + rng.standard_t(3, size=(rows, 40)).clip(-9, 9))
    X[:, :5], X[:, 5] = X[:, :5].round(), 1 / 3
    X[rng.random(rows) < 0.2, 30:] = np.nan
    return X


@given(st.integers(1, 300), st.integers(1, 300), st.floats(0, 1), st.floats(0, 1))
def test_the_p_value_is_fishers_or_a_little_more(size, other_size, share, other_share):
    hits, other_hits = round(share * size), round(other_share * other_size)
    exact = fisher_exact([[hits, size - hits], [other_hits, other_size - other_hits]], "greater").pvalue
    (bound,) = fisher_bound(*np.array([[hits], [size], [other_hits], [other_size]]))
    assert bound >= exact * (1 - 1e-9)
    assert exact > 0.001 or bound <= 1.1 * exact


@pytest.mark.parametrize("has_distribution", [True, False])
@pytest.mark.parametrize(("training", "new"), [(20, 500), (100, 30), (500, 200)])
def test_cases_like_the_training_cases_seldom_raise_an_alarm_and_others_do(training, new, has_distribution):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        bundle = bundle_of(features(rng, training))
        bundle = bundle if has_distribution else replace(bundle, training_distribution=None)
        X = features(rng, new)
        X[:, 5] = 0.333333  # as a spreadsheet rounds it
        alarms += has_drifted(bundle, X)
    assert alarms <= 3  # at a rate of 1%, more has a chance of 2%
    assert has_drifted(bundle, X * (20 if has_distribution else 1e5))


def test_the_rows_of_a_patient_do_not_count_as_independent():
    rng, alarms = np.random.default_rng(0), np.zeros(2)
    for _ in range(20):
        training, new = (features(rng, patients).repeat(15, axis=0) for patients in (40, 10))
        alarms += [has_drifted(bundle_of(training, rows), new) for rows in (np.arange(600) // 15, np.arange(600))]
    assert alarms[0] <= 1
    assert alarms[1] > 15


def test_a_small_shift_in_many_cases_is_not_worth_a_warning_and_few_cases_tell_nothing():
    rng = np.random.default_rng(0)
    bundle, X = bundle_of(rng.normal(size=(5000, 10))), rng.normal(size=(5000, 10))
    assert not has_drifted(bundle, X + 0.2)
    assert has_drifted(bundle, X + 0.7)
    test = DriftTest(bundle)
    assert test.judge(test.count(X[:1] + 9, X[:1] + 9)).status == "too few cases"
    assert test.judge(test.count(X[:0], X[:0])).status == "too few cases"


def test_predict_reports_a_shift_that_flags_no_single_case(radloom):
    cases = table(rows=300, signal=0.3).assign(sex=list("FFMM") * 75)
    for stage in (["extract"], ["preprocess"], ["train", "--model=logistic"]):
        radloom(*stage, **write_table(cases[:200]), data__clinical="sex", cv__folds=2, cv__repeats=1)

    def predicted(new):
        said = radloom("predict", "results/models/logistic/bundle", write_table(new, "new.csv")["data__table"])
        return said, json.loads(Path("predictions.drift.json").read_text())

    new = cases[200:].drop(columns="target")
    said, drift = predicted(new)
    assert "Drift" not in said
    assert (drift["status"], drift["cases"]) == ("no drift", 100)

    shifted = new.assign(b__t1__f3=new["b__t1__f3"] + 1, sex="F")
    said, drift = predicted(shifted)
    assert not pd.read_csv("predictions.csv")["out_of_range"].any()
    assert "Drift: these 100 cases differ from the training distribution" in said
    assert {shift["input"] for shift in drift["shifts"]} == {"b__t1__f3", "sex"}
    assert predicted(shifted.assign(patient=np.arange(100) // 50))[1]["status"] == "too few cases"
