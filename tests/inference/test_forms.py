"""Each form against the scikit-learn estimator that it was taken from, and the bundle that stores them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from radloom.inference.bundle import Bundle, BundleError
from radloom.inference.fingerprints import Fingerprints
from radloom.inference.training_range import TrainingRange
from radloom.models.forest import ForestClassifier
from radloom.models.logistic import LogisticClassifier
from radloom.models.svm import SVMClassifier

FORMAT_1 = Path(__file__).parent / "format1"


@pytest.fixture(params=[2, 4])
def problem(request):
    X, y = make_classification(150, 12, n_informative=6, n_classes=request.param, random_state=0)
    X = X.astype(np.float32).astype(float)
    return X[:100], y[:100], X[100:]


def test_the_affine_form_equals_logistic_regression(problem):
    X, y, new = problem
    ours = LogisticClassifier(C=0.5, calibrate=False, scaling="none").fit(X, y).predict_proba(new)
    np.testing.assert_allclose(ours, LogisticRegression(C=0.5, max_iter=2000).fit(X, y).predict_proba(new), atol=1e-9)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_kernel_form_equals_the_machines_margins(problem, kernel):
    X, y, new = problem
    margins = np.column_stack([SVC(kernel=kernel).fit(X, y == k).decision_function(new) for k in np.unique(y)])
    expected = softmax(np.c_[-margins[:, 1], margins[:, 1]] if y.max() == 1 else 2 * margins, axis=1)
    ours = SVMClassifier(kernel=kernel, calibrate=False, scaling="none").fit(X, y).predict_proba(new)
    np.testing.assert_allclose(ours, expected, atol=1e-9)


def test_the_trees_equal_the_forests(problem):
    X, y, new = problem
    new = np.vstack([new, X])
    ours = ForestClassifier(trees=40, calibrate=False, scaling="none").fit(X, y).predict_proba(new)
    np.testing.assert_allclose(
        ours, RandomForestClassifier(40, random_state=0).fit(X, y, np.ones(len(y))).predict_proba(new), atol=1e-12
    )


def known(training, new):
    return Fingerprints.of(training, range(training.shape[1])).match(pd.DataFrame(new))


@given(st.integers(0, 2**32), st.integers(1, 60))
def test_training_rows_are_known_and_in_range_and_others_are_not_known(seed, features):
    rng = np.random.default_rng(seed)
    X, new = rng.lognormal(size=(2, 40, features)) * 10.0 ** rng.integers(-6, 9, features)
    X[:, 1:][rng.random((40, features - 1)) < 0.1] = np.nan
    seen = TrainingRange.of(X)
    assert features < 4 or known(X, X)[~np.isnan(X).any(axis=1)].all()
    assert not any(seen.reasons(X, [""] * features))
    assert features < 4 or not known(X, new).any()
    assert all(seen.reasons(new + 100 * np.nanmax(X, axis=0), [""] * features))


@pytest.mark.parametrize("spelling", ["%.3f", "%.6g"])
def test_rounding_does_not_hide_real_training_cases_nor_do_others_match(data, spelling):
    X = pd.read_csv(data / "tables/acdc_5class.csv.gz").iloc[:, 2:].to_numpy(float)
    assert known(X[:60], np.char.mod(spelling, X).astype(float)).tolist() == [True] * 60 + [False] * 40


def test_few_or_coarse_columns_leave_no_hashes():
    rng = np.random.default_rng(0)
    for X in (rng.normal(size=(200, 3)), rng.integers(40, size=(200, 30)).astype(float), np.empty((200, 0))):
        assert known(X, X) is None


def test_a_bundle_of_format_1_still_predicts_what_it_did():
    """The files are synthetic, and must never be written anew."""
    expected = json.loads((FORMAT_1 / "expected.json").read_text())
    found = Bundle.load(FORMAT_1).predict(pd.DataFrame(expected["cases"]))
    np.testing.assert_allclose(found.filter(like="p_"), expected["probabilities"], atol=1e-7)
    assert found["out_of_range"].tolist() == expected["out_of_range"]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("weights.safetensors", lambda content: content[:-4] + b"\1\2\3\4", "weights.safetensors is damaged"),
        ("bundle.json", lambda content: content[:200], "bundle.json is damaged"),
        ("bundle.json", lambda content: content.replace(b'"softmax"', b'"os.system"'), "bundle.json is damaged"),
        ("bundle.json", lambda content: content.replace(b'"format": 1', b'"format": 99'), "Upgrade radloom"),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused(name, change, message):
    path = Path(shutil.copytree(FORMAT_1, "bundle"), name)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(BundleError, match=message):
        Bundle.load(path.parent)
