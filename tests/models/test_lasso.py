"""The lasso against scikit-learn, statsmodels and the conditions of optimality, on synthetic data."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax
from sklearn.linear_model import ElasticNet, Lasso, enet_path
from sklearn.preprocessing import scale

from radloom import LassoClassifier, LassoRegressor, survival_array
from radloom.models.base import TrainingSet, generator
from radloom.models.combination import SCORE_WIDENING, combine
from radloom.models.folds import fold_numbers
from radloom.models.likelihoods import likelihood_of
from radloom.models.selection import Selection
from radloom.models.targets import NumberTarget
from radloom.outcomes.survival.cox import RiskSets

OUTCOMES = ["binary", "classes", "number", "survival"]


def cohort(outcome, rows=120, columns=30, seed=0, signal=1.0):
    """Correlated columns of unlike units. The first three matter, and times are tied."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    X = (Z + 5) * 10.0 ** (np.arange(columns) % 7 - 3)
    return X, outcome_from(outcome, signal * (Z[:, 0] - Z[:, 1] + Z[:, 2] / 2), rng)


def outcome_from(outcome, score, rng):
    if outcome == "survival":
        time, end = rng.exponential(np.exp(-score)), rng.exponential(3, len(score))
        return survival_array(time < end, np.minimum(time, end).round(2))
    noisy = score + rng.logistic(size=len(score))
    return {"binary": 1 * (noisy > 0), "classes": np.digitize(noisy, [-1, 1]), "number": 100 + 20 * noisy}[outcome]


def lasso(outcome, **options):
    return (LassoClassifier if outcome in ("binary", "classes") else LassoRegressor)(**options)


def gradient(outcome, Z, y, intercepts, coefficients):
    """Of the mean loss, without any of radloom's code."""
    if outcome == "survival":
        return -sm.PHReg(y["time"], Z, y["event"]).score(coefficients[:, 0])[:, None] / len(Z)
    scores = Z @ coefficients + intercepts
    if outcome == "number":
        errors = scores - scale(y)[:, None]
    elif outcome == "binary":
        errors = 1 / (1 + np.exp(-scores)) - y[:, None]
    else:
        errors = softmax(scores, axis=1) - np.eye(3)[y]
    assert np.abs(errors.mean(axis=0)).max() < 1e-2
    return Z.T @ errors / len(Z)


@given(st.sampled_from(OUTCOMES), st.sampled_from([1.0, 0.4]), st.sampled_from([5, 100]), st.integers(0, 999))
def test_the_whole_path_is_optimal(outcome, l1_ratio, columns, seed):
    X, y = cohort(outcome, 60, columns, seed)
    path = lasso(outcome, l1_ratio=l1_ratio, inner_folds=2).fit(X, y).path_
    assert not path.coefficients[0, 1:].any()
    assert path.coefficients[1, 1:].any()
    for step, (penalty, (intercepts, *coefficients)) in enumerate(zip(path.penalties, path.coefficients, strict=True)):
        b = np.array(coefficients)
        slopes = (gradient(outcome, scale(X), y, intercepts, b) / penalty + (1 - l1_ratio) * b) / l1_ratio
        missed = np.where(b == 0, np.abs(slopes) - 1, np.abs(slopes + np.sign(b)))
        assert missed.max() < (1e-6 if step == path.chosen else 0.0101)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.3])
def test_a_linear_path_equals_scikit_learns(l1_ratio):
    X, y = cohort("number")
    model = LassoRegressor(l1_ratio=l1_ratio).fit(X, y)
    _, expected, _ = enet_path(scale(X), scale(y), l1_ratio=l1_ratio, alphas=model.path_.penalties, tol=1e-12)
    np.testing.assert_allclose(model.path_.coefficients[:, 1:, 0], expected.T, atol=5e-3)
    oracle = ElasticNet(model.penalty_, l1_ratio=l1_ratio, tol=1e-12).fit(scale(X), scale(y))
    np.testing.assert_allclose(model.predict(X), oracle.predict(scale(X)) * y.std() + y.mean(), atol=1e-5)


def test_logistic_and_cox_fits_equal_statsmodels():
    X, y = cohort("binary", columns=8)
    weights = np.r_[0, np.full(8, 0.03 * len(X))]
    expected = sm.Logit(y, sm.add_constant(scale(X))).fit_regularized(alpha=weights, acc=1e-12, disp=False).params
    np.testing.assert_allclose(LassoClassifier(penalty=0.03).fit(X, y).coef_ * X.std(axis=0), expected[1:], atol=1e-5)
    X, y = cohort("survival", columns=8)
    expected = sm.PHReg(y["time"], scale(X), y["event"]).fit(disp=False).params
    np.testing.assert_allclose(LassoRegressor(penalty=1e-9).fit(X, y).coef_ * X.std(axis=0), expected, atol=1e-5)


def test_the_penalty_has_the_lowest_loss_on_folds_of_whole_patients():
    X, y = cohort("number", rows=60)
    X, y, patients = X.repeat(2, axis=0), y.repeat(2), np.arange(120) // 2
    model = LassoRegressor().fit(X, y, groups=patients)
    folds = fold_numbers(TrainingSet(X, y, patients), 5, generator(0), NumberTarget(y))
    Z, y = scale(X), scale(y)

    def loss(penalty, held):
        return np.mean((Lasso(penalty, tol=1e-8).fit(Z[~held], y[~held]).predict(Z[held]) - y[held]) ** 2) / 2

    expected = [np.mean([loss(penalty, folds == fold) for fold in range(5)]) for penalty in model.path_.penalties]
    np.testing.assert_allclose(model.path_.losses, expected, rtol=1e-2)
    assert model.path_.chosen == np.argmin(expected)
    assert LassoRegressor(penalty="one_se").fit(X, y, groups=patients).penalty_ > model.penalty_


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_constant_empty_and_copied_columns_change_nothing(outcome):
    X, y = cohort(outcome)
    padded = np.c_[X, np.full(len(X), 0.1), np.full(len(X), np.nan), X[:, :5], 3 - 2 * X[:, :5]]
    plain, model = lasso(outcome).fit(X, y), lasso(outcome).fit(padded, y)
    np.testing.assert_allclose(model.coef_[..., :30], plain.coef_, rtol=1e-5)
    assert not model.coef_[..., 30:].any()
    lasso(outcome, penalty=1e-3).fit(np.c_[X, X[:, 0] / X[:, 0].std() + X[:, 1] / X[:, 1].std()], y)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_an_empty_signature_predicts_the_same_for_all(outcome):
    X, y = cohort(outcome)
    for model in (lasso(outcome, penalty=50).fit(X, y), lasso(outcome).fit(np.ones_like(X), y)):
        assert not model.coef_.any()
        assert np.ptp(model.predict_outputs(X), axis=0).max() == 0
    combined = lasso(outcome, penalty=50, clinical=[0]).fit(X, y)
    assert combined.coef_[..., 0].any()
    assert not combined.coef_[..., 1:].any()


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_selection_is_repeated_in_the_inner_folds(outcome):
    """On noise, the best 10 of 1,000 features would otherwise seem to predict the held-out patients."""
    X, y = cohort(outcome, rows=80, columns=1000, signal=0)
    model = lasso(outcome, selection=Selection(top=10)).fit(X, y)
    assert np.count_nonzero(model.path_.coefficients[:, 1:].any(axis=(0, 2))) <= 10
    assert model.path_.losses.min() > model.path_.losses[0] - 0.02


def test_a_score_of_noise_does_not_crowd_out_a_clinical_variable():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 300))
    y = outcome_from("binary", X[:, -1], rng)
    model = LassoClassifier(penalty=0.02, clinical=[-1]).fit(X, y)  # so weak that the score fits its own rows
    assert stats.pearsonr(model.radiomic_scores(X)[:, 0], y)[0] > 0.8
    assert 0 <= model.combination_.coefficients[0, 0] < 0.4
    assert model.coef_[-1] == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize("outcome", ["binary", "number", "survival"])
def test_ratios_and_their_intervals_agree_with_statsmodels(outcome):
    """The prior moves them by well under a tenth of a standard error."""
    rng = np.random.default_rng(0)
    score, age, stage = rng.normal(size=500), rng.normal(60, 10, 500), np.eye(3)[rng.choice(3, 500, p=[0.3, 0.5, 0.2])]
    y = outcome_from(outcome, score / 2 + (age - 60) / 20 + stage[:, 2] / 2, rng)
    likelihood = likelihood_of(lasso(outcome)._target(y), np.ones(500))
    found = combine(score[:, None], np.c_[age, stage], likelihood)
    assert found.coefficients[3, 0] == 0  # the commonest level is the reference
    assert np.isnan(found.margins[3, 0])

    terms = np.c_[score, age, stage[:, [0, 2]]]
    if outcome == "survival":
        oracle = sm.PHReg(y["time"], terms, y["event"]).fit()
    else:
        oracle = (sm.OLS if outcome == "number" else sm.Logit)(y, sm.add_constant(terms)).fit(disp=False)
    margins = np.diff(oracle.conf_int()[-4:])[:, 0] / 2 * [SCORE_WIDENING, 1, 1, 1]
    assert (np.abs(found.coefficients[[0, 1, 2, 4], 0] - oracle.params[-4:]) < 0.1 * oracle.bse[-4:]).all()
    np.testing.assert_allclose(found.margins[[0, 1, 2, 4], 0], margins, rtol=0.01)


def test_a_score_of_noise_seldom_has_a_significant_ratio():
    rng, significant = np.random.default_rng(0), []
    for _ in range(200):
        X = rng.normal(size=(80, 300))
        found = LassoClassifier(clinical=[-1]).fit(X, outcome_from("binary", X[:, -1] / 2, rng)).combination_
        significant.append(found.coefficients[0, 0] > found.margins[0, 0])
    assert sum(significant) <= stats.binom.ppf(0.95, 200, 0.025)


def test_schoenfelds_test_finds_a_ratio_that_changes():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=400), np.arange(400) % 2]
    time = rng.weibull(1 + X[:, 1]) * np.exp(-X[:, 0] / 2 / (1 + X[:, 1]))
    y = survival_array(rng.random(400) < 0.8, time)
    oracle = sm.PHReg(time, X, y["event"]).fit()
    found = RiskSets(y).schoenfeld_test(X, X @ oracle.params, oracle.cov_params())

    ranks, events = stats.rankdata(time[y["event"]]), y["event"].sum()
    ranks -= ranks.mean()
    scaled = events * oracle.schoenfeld_residuals[y["event"]] @ oracle.cov_params()
    statistics = (ranks @ scaled) ** 2 / (events * oracle.bse**2 * (ranks @ ranks))
    np.testing.assert_allclose(found, stats.chi2.sf(statistics, 1), rtol=1e-6)
    assert found[1] < 0.001 < 0.05 < found[0]


def test_class_weights_multiply_the_odds():
    X, y = cohort("binary")
    plain, weighted = (LassoClassifier(class_weight=each).fit(X, y) for each in (None, {1: 3}))
    assert weighted.intercept_ - plain.intercept_ == pytest.approx(np.log(3))
    balanced = LassoClassifier(class_weight="balanced", penalty=9).fit(X[:, :3], np.arange(120) < 20)
    np.testing.assert_allclose(balanced.predict_proba(X[:, :3]), 0.5, atol=1e-6)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("rows", [4, 9])
def test_tiny_separable_cohorts_give_finite_predictions(outcome, rows):
    X = np.c_[np.arange(rows), np.arange(rows) == 0, np.random.default_rng(0).normal(size=(rows, 20))]
    y = {
        "binary": X[:, 0] > 0,
        "classes": np.minimum(X[:, 0], 2),
        "number": X[:, 0],
        "survival": survival_array(X[:, 0] == 0, X[:, 0]),
    }[outcome]
    assert np.isfinite(lasso(outcome, clinical=[1]).fit(X, y).predict_outputs(X)).all()
