import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn.feature_selection import f_classif
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

from radloom.errors import InputError
from radloom.models.auto import AutoClassifier, AutoRegressor
from radloom.models.kernel_ridge import class_effects, cosine_ridge, gaussian_ridge, redundancy, relevance
from radloom.outcomes.survival.cox import fit_cox, survival_array


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_every_class_is_found_among_noise_and_holes(rng):
    y = rng.choice(4, 1150, p=[0.5, 0.25, 0.15, 0.1])
    X = rng.normal(size=(len(y), 300))
    X[:, :12] += 2 * np.repeat(np.eye(4)[y], 3, axis=1)
    X[rng.random(X.shape) < 0.05] = np.nan
    found = AutoClassifier().fit(X[:150], y[:150]).predict_proba(X[150:])
    assert roc_auc_score(np.eye(4)[y[150:]], found, average=None).min() > 0.95
    np.testing.assert_allclose(found.mean(axis=0), np.bincount(y[150:]) / 1000, atol=0.05)


def test_a_missing_region_can_tell_the_class(rng):
    X, y = rng.normal(size=(300, 40)), np.arange(300) % 2
    X[y == 1, 30:] = np.nan
    assert AutoClassifier().fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.95


def test_one_column_with_the_class_in_its_middle(rng):
    X = rng.normal(size=(600, 1))
    y = np.abs(X[:, 0]) < 0.7
    assert AutoClassifier().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9


@pytest.mark.parametrize("strength", [0.7, 3.0])
def test_probabilities_are_calibrated(rng, strength):
    factors = rng.normal(size=(5600, 5))
    X = np.repeat(factors, 8, axis=1) + 0.5 * rng.normal(size=(5600, 40))
    truth = expit(strength * factors[:, 0] - 1)
    y = rng.random(5600) < truth
    found = AutoClassifier().fit(X[:600], y[:600]).predict_proba(X[600:])[:, 1]
    for fifth in np.array_split(np.argsort(found), 5):
        assert found[fifth].mean() == pytest.approx(truth[600:][fifth].mean(), abs=0.07)


def test_noise_gives_chance_and_little_confidence(rng):
    X, y = rng.normal(size=(2200, 500)), rng.random(2200) < 0.3
    found = AutoClassifier().fit(X[:200], y[:200]).predict_proba(X[200:])[:, 1]
    assert roc_auc_score(y[200:], found) == pytest.approx(0.5, abs=0.05)
    assert log_loss(y[200:], found) < log_loss(y[200:], np.full(2000, 0.3)) + 0.05


def test_near_duplicate_rows_give_no_confidence(rng):
    patients = np.repeat(np.arange(60), 8)
    X, y = rng.normal(size=(60, 50))[patients] + 0.05 * rng.normal(size=(480, 50)), patients % 2
    new = rng.normal(size=(500, 50))
    grouped, ungrouped = (AutoClassifier().fit(X, y, groups).predict_proba(new) for groups in (patients, None))
    assert grouped.max(axis=1).mean() < 0.65 < ungrouped.max(axis=1).mean()


@pytest.mark.parametrize("patients", [None, [0] * 15, [0] * 7 + [1] * 8])
def test_tiny_cohorts_and_a_class_of_one(rng, patients):
    X, y = rng.normal(size=(15, 2000)), [0] * 7 + [1] * 7 + [2]
    found = AutoClassifier().fit(X, y, patients).predict_proba(rng.normal(size=(50, 2000)))
    assert 0.001 < found.min() < found.max() < 0.9


@pytest.mark.parametrize(("class_weight", "share"), [(None, 0.2), ("balanced", 0.5), ({"rare": 12}, 0.75)])
def test_class_weights_set_the_prior(class_weight, share):
    X, y = np.zeros((100, 2)), ["common"] * 80 + ["rare"] * 20
    patients = np.r_[np.arange(80) // 4, 20 + np.arange(20)]
    found = AutoClassifier(class_weight=class_weight).fit(X, y, patients).predict_proba(X[:1])
    assert found[0, 1] == pytest.approx(share, abs=0.001)


def test_the_seed_alone_decides(rng):
    X, y = rng.normal(size=(40, 20)), np.arange(40) % 2
    first, again, other = (AutoClassifier(random_state=seed).fit(X, y).predict_proba(X) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("columns", [8, 60])
def test_feature_weights_equal_their_definitions(rng, columns):
    X, y = rng.normal(size=(30, 5)) @ rng.normal(size=(5, columns)), (np.arange(30) % 3 == 0).astype(int)
    X, weights, F = X - X.mean(axis=0), np.ones(30), f_classif(X, y)[0]
    np.testing.assert_allclose(relevance(class_effects(X, y, weights), 1), 2 * F / F.sum(), atol=1e-6)
    np.testing.assert_allclose(redundancy(X, weights), (np.corrcoef(X.T) ** 2).sum(axis=0), rtol=1e-5)


@pytest.mark.parametrize("columns", [8, 50])
def test_the_members_equal_scikit_learns_ridge(rng, columns):
    X, targets, weights = rng.normal(size=(30, columns)), rng.normal(size=(30, 3)), rng.uniform(0.2, 1, 30)
    X -= np.average(X, axis=0, weights=weights)
    cosine = cosine_ridge(X, targets, weights, rng.random(columns), 1.0)
    gaussian = gaussian_ridge(X, targets, weights, rng.random(columns), 0.1)
    scaled = X * cosine.scale
    directions = scaled / np.sqrt((scaled**2).sum(axis=1, keepdims=True) + 0.1)
    kernel_root = np.linalg.cholesky(rbf_kernel(X * gaussian.scale, gamma=1))
    for member, features, penalty in ((cosine, directions, 1.0), (gaussian, kernel_root, 0.1)):
        variance = np.trace(np.cov(features.T, aweights=weights, ddof=0))
        expected = Ridge(penalty * variance).fit(features, targets, weights).predict(features)
        np.testing.assert_allclose(member.transform(X), expected, atol=1e-5)


def outcome_of(kind, signal, rng):
    """Synthetic."""
    if kind == "classes":
        return rng.random(len(signal)) < expit(signal)
    if kind == "number":
        return 1000 + 50 * (signal + rng.normal(size=len(signal)))
    event_time, censoring = rng.exponential(np.exp(-signal)), rng.exponential(2, len(signal))
    return survival_array(event_time < censoring, np.minimum(event_time, censoring))


def scores(kind, X, y, training, **options):
    """Of the rows after the first `training` ones."""
    if kind == "classes":
        return AutoClassifier(**options).fit(X[:training], y[:training]).predict_proba(X[training:])[:, 1]
    return AutoRegressor(**options).fit(X[:training], y[:training]).predict(X[training:])


@pytest.mark.parametrize("kind", ["classes", "number", "survival"])
@pytest.mark.parametrize("telling", ["clinical", "deep"])
def test_a_useless_source_does_not_drown_a_useful_one(rng, kind, telling):
    sources = np.repeat(["clinical", "deep"], [4, 300])
    X = rng.normal(size=(1200, len(sources)))
    signal = X[:, sources == telling][:, :2].sum(axis=1)
    y = outcome_of(kind, signal, rng)
    alone = scores(kind, X[:, sources == telling], y, 200)
    both = scores(kind, X, y, 200, sources=sources.tolist())
    assert spearmanr(both, signal[200:])[0] > spearmanr(alone, signal[200:])[0] - 0.03


@pytest.mark.parametrize("kind", ["number", "survival"])
def test_regressors_are_calibrated_and_ignore_the_unit(rng, kind):
    slopes = []
    for _ in range(6):  # one cohort's slope has a standard error of about 0.15
        factors = rng.normal(size=(2300, 5))
        X = np.repeat(factors, 8, axis=1) + 0.5 * rng.normal(size=(2300, 40))
        y = outcome_of(kind, 0.7 * factors[:, 0], rng)
        found = scores(kind, X, y, 300)
        slopes.append(np.polyfit(found, y[300:], 1)[0] if kind == "number" else fit_cox(found[:, None], y[300:])[0][0])
    assert np.mean(slopes) == pytest.approx(1, abs=0.2)
    if kind == "number":
        np.testing.assert_allclose(scores(kind, X, y / 8, 300) * 8, found)
    else:
        np.testing.assert_allclose(scores(kind, X, survival_array(y["event"], y["time"] * 365), 300), found)


@pytest.mark.parametrize("patients", [None, [0] * 8])
def test_one_event_or_one_patient_is_no_error(rng, patients):
    X, y = rng.normal(size=(8, 30)), survival_array(np.arange(8) == 2, np.arange(8))
    assert np.ptp(AutoRegressor(sources=["a", "clinical"] * 15).fit(X, y, patients).predict(X)) < 5


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (survival_array([0, 0, 0], [1, 2, 3]), "all of its training rows are censored"),
        (survival_array([1, 0, 1], [1, -2, 3]), "not negative"),
        (np.array([(1, 1.0), (2, 2.0), (1, 3.0)], [("status", int), ("time", float)]), "True or False"),
    ],
)
def test_a_survival_y_is_checked(y, message):
    with pytest.raises(InputError, match=message):
        AutoRegressor().fit(np.eye(3), y)
