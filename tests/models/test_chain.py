import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import make_blobs, make_circles
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from radloom import BlockAutoencoder, ChainClassifier, MLPClassifier, TwoStageClassifier
from radloom.errors import InputError
from radloom.models.base import TrainingSet, fit_many
from radloom.models.chain import ChainRegressor
from radloom.models.folds import inner_folds
from radloom.models.lda import LDAClassifier
from radloom.models.logistic import LogisticClassifier
from radloom.models.mlp import MLPRegressor
from radloom.models.selection import Selection
from radloom.models.svm import SVMClassifier
from radloom.models.targets import ClassTarget
from radloom.models.tuning import Tuning
from radloom.ranks import class_aucs


def graded(seed, rows=60, columns=30, classes=2):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return rng.normal(size=(rows, columns)) + np.outer(y, rng.uniform(0, 1, columns)), y


@given(st.integers(0, 100), st.integers(2, 3))
def test_selection_is_students_t_test_or_anova(seed, classes):
    X, y = graded(seed, classes=classes)
    p = (stats.ttest_ind if classes == 2 else stats.f_oneway)(*(X[y == label] for label in range(classes))).pvalue
    assert Selection(alpha=0.05).choose(X, ClassTarget(y)).tolist() == np.flatnonzero(p < 0.05).tolist()
    assert Selection(top=5).choose(X, ClassTarget(y)).tolist() == sorted(np.argsort(p)[:5])
    assert Selection(alpha=1e-300).choose(X, ClassTarget(y)).tolist() == [p.argmin()]


@given(st.integers(0, 100), st.floats(0.3, 0.95))
def test_the_correlation_filter_keeps_no_pair_and_drops_nothing_needlessly(seed, limit):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 15))
    kept, correlations = Selection(correlation=limit).choose(X, None), abs(np.corrcoef(X.T))
    assert np.triu(correlations[np.ix_(kept, kept)], 1).max() <= limit
    assert (correlations[kept].max(axis=0) > limit).all()


@pytest.mark.parametrize("columns", [10, 90])
def test_without_epochs_the_reducer_is_pca(columns):
    X, _ = graded(0, columns=columns)
    codes = BlockAutoencoder(latent_size=4, epochs=0, validation_fraction=0, scaling="zscore").fit_transform(X)
    np.testing.assert_allclose(abs(codes), abs(PCA(4, svd_solver="full").fit_transform(scale(X))), atol=1e-4)


@pytest.mark.parametrize("columns", [10, 90])
def test_lda_equals_scikit_learns(columns):
    X, y = graded(0, rows=62, columns=columns, classes=3)
    expected = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3).fit(X, y).predict_proba(X[::-1] * 0.5)
    found = LDAClassifier(shrinkage=0.3, calibrate=False, scaling="none").fit(X, y).predict_proba(X[::-1] * 0.5)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("reducer", [BlockAutoencoder(latent_size=8), BlockAutoencoder(separate_sizes=range(1, 9))])
def test_the_threshold_finds_each_blocks_rank_or_says_that_it_cannot(reducer):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(200, 4))
    X = np.c_[np.repeat(factors, [12, 4, 4, 4], axis=1) + 0.1 * rng.normal(size=(200, 24)), rng.normal(size=(200, 30))]
    blocks = {"one": range(12), "three": range(12, 24), "noise": range(24, 54)}
    model = ChainClassifier(
        LogisticClassifier(), blocks=blocks, reducer=reducer, latent_size="threshold", scaling="zscore"
    )
    model.fit(X, factors[:, 0] > 0)
    assert model.latent_size_ == {"one": 1, "three": 3, "noise": 8}
    assert model.threshold_missed_ == ["noise"]


def test_inner_auc_finds_the_latent_size_that_holds_the_signal():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(150, 3))
    X = np.repeat(factors, [12, 8, 4], axis=1) + 0.1 * rng.normal(size=(150, 24))
    model = ChainClassifier(LogisticClassifier(), reducer=BlockAutoencoder(), tuning=Tuning({"latent_size": [1, 2, 3]}))
    assert model.fit(X, factors[:, 2] > 0).latent_size_ == 3


def test_tpe_starts_at_the_defaults_prunes_and_survives_divergence():
    X, y = make_circles(120, noise=0.1, factor=0.5, random_state=0)
    space = {"learning_rate": [1e-7, 0.1, 1e30], "width": range(4, 40), "depth": [1, 2]}
    classifier = MLPClassifier(solver="sgd", learning_rate=1e-7, width=5, depth=1, epochs=15, weight_decay=0)
    model = ChainClassifier(classifier, tuning=Tuning(space, trials=20, batch=5)).fit(X, y)
    assert len(model.trials_) == 20
    assert {key: model.trials_[0][key] for key in space} == {"learning_rate": 1e-7, "width": 5, "depth": 1}
    assert {trial["state"] for trial in model.trials_} == {"complete", "pruned", "diverged"}
    assert model.chosen_["learning_rate"] == 0.1
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("rates", [[1e30, 1e-3], [1e30, 1e-3, 2e-3, 1e29]])  # a grid, and TPE
def test_a_diverged_trial_loses_to_a_negative_r2(rates):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 5)), rng.normal(size=60)
    network = MLPRegressor(solver="sgd", learning_rate=1e-3, epochs=5)
    model = ChainRegressor(network, tuning=Tuning({"learning_rate": rates}, trials=3, batch=2)).fit(X, y)
    assert all(trial["inner_r2"] is None or trial["inner_r2"] < 0 for trial in model.trials_)
    assert model.chosen_["learning_rate"] < 1
    with pytest.raises(InputError, match="diverged in every trial"):
        ChainRegressor(network, tuning=Tuning({"learning_rate": [1e30, 1e29]})).fit(X, y)


def test_a_tuned_latent_size_is_no_larger_than_the_features():
    X, y = make_blobs(40, 3, centers=2, random_state=0)
    reducer, tuning = BlockAutoencoder(latent_size=20, epochs=0), Tuning({"latent_size": [20, 10]})
    assert ChainClassifier(LDAClassifier(), reducer=reducer, tuning=tuning).fit(X, y).chosen_ == {"latent_size": 3}


def test_selection_is_refitted_in_each_inner_fold():
    X, y = np.random.default_rng(0).normal(size=(120, 2000)), np.arange(120) % 2
    model = ChainClassifier(SVMClassifier(), selection=Selection(top=20), tuning=Tuning({"C": [1]})).fit(X, y)
    assert model.trials_[0]["inner_auc"] < 0.7  # a selection that saw the inner validation rows gives 0.9


@given(st.lists(st.integers(0, 20), min_size=10, max_size=80), st.integers(2, 5))
def test_inner_folds_keep_patients_whole(patients, count):
    patients = np.array([0, 1, 2, 3, *patients])
    folds = inner_folds(TrainingSet(patients[:, None], patients % 2, patients), count, np.random.default_rng(0))
    assert all(
        not set(patients[fit]) & set(patients[check]) and len(fit) + len(check) == len(patients) for fit, check in folds
    )
    assert all(set(patients[fit] % 2) == {0, 1} for fit, _ in folds)


@given(st.integers(0, 100))
def test_class_aucs_equal_scikit_learns(seed):
    y, p = np.arange(30) % 3, np.random.default_rng(seed).integers(5, size=(30, 3))
    np.testing.assert_allclose(class_aucs(np.eye(3)[y], p), [roc_auc_score(y == k, p[:, k]) for k in range(3)])


def test_fitting_many_equals_fitting_each():
    def make():
        stage = ChainClassifier(MLPClassifier(depth=1, epochs=3), reducer=BlockAutoencoder(epochs=3))
        return [TwoStageClassifier(stage), MLPClassifier(epochs=3), LogisticClassifier()]

    datasets, together = [graded(seed, classes=3) for seed in range(3)], make()
    fit_many(together, [TrainingSet(*data) for data in datasets])
    for one, alone, (X, y) in zip(together, make(), datasets, strict=True):
        np.testing.assert_allclose(one.predict_proba(X), alone.fit(X, y).predict_proba(X), atol=1e-5)


class TestTwoStage:
    X, y = make_blobs([50, 40, 10, 30], centers=[[0, 0], [1, 0], [0, 1], [6, 6]], random_state=0)

    def test_chain_rule_and_hard_routing(self):
        X, y = self.X, self.y
        first = LinearDiscriminantAnalysis().fit(X, y == 1).predict_proba(X)[:, 1:]
        second = LinearDiscriminantAnalysis().fit(X[y != 1], y[y != 1]).predict_proba(X)
        for routing, share in (("chain", first), ("hard", first > 0.5)):
            model = TwoStageClassifier(LinearDiscriminantAnalysis(), primary=1, upsample=False, routing=routing)
            np.testing.assert_allclose(
                model.fit(X, y).predict_proba(X)[:, [1, 0, 2, 3]], np.c_[share, (1 - share) * second]
            )

    def test_the_clearest_class_goes_first_and_the_rest_is_levelled(self):
        model = TwoStageClassifier(LinearDiscriminantAnalysis(), upsample=True).fit(self.X, self.y)
        assert model.primary_ == 3
        np.testing.assert_allclose(model.stages_[1].priors_, 1 / 3)

    def test_an_upsampled_copy_never_validates_its_original(self):
        X = np.random.default_rng(0).normal(size=(130, 50))
        base = ChainClassifier(SVMClassifier(), tuning=Tuning({"C": [10]}))
        model = TwoStageClassifier(base, primary=3, upsample=True).fit(X, np.repeat([0, 1, 3], [80, 20, 30]))
        assert model.stages_[1].trials_[0]["inner_auc"] < 0.75  # with copies on both sides it is 1
