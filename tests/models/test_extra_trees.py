import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor

from radloom.models.extra_trees import extra_trees


@given(seed=st.integers(0, 2**31), rows=st.integers(1, 60), columns=st.integers(1, 40), outputs=st.integers(1, 3))
def test_a_leaf_is_the_weighted_mean_of_two_or_more_rows(seed, rows, columns, outputs):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)).round(seed % 3).astype(np.float32)  # with ties
    targets, weights = rng.normal(size=(rows, outputs)), rng.uniform(0.1, 3, rows)
    trees = extra_trees(X, targets, weights, 3, seed)
    for leaves in trees._leaves(X):
        for leaf in np.unique(leaves):
            own = leaves == leaf
            assert own.sum() >= min(2, rows)
            np.testing.assert_allclose(trees.values[leaf], np.average(targets[own], 0, weights[own]), atol=1e-12)


@pytest.mark.parametrize("columns", [1, 5, 50])
def test_many_trees_predict_and_branch_as_scikit_learns_do(columns):
    """Both are random, so the difference must be no more than the sampling error of their trees."""
    rng, count = np.random.default_rng(0), 400
    X, new = rng.normal(size=(2, 80, columns)).astype(np.float32)
    targets, weights = np.c_[X[:, 0] ** 2, X[:, -1] > 0], rng.uniform(0.2, 3, 80)
    oracle = ExtraTreesRegressor(count, min_samples_leaf=2, max_features="sqrt", random_state=0)
    oracle.fit(X, targets, weights)
    ours = extra_trees(X, targets, weights, count, 0)
    variance = np.var([tree.predict(new) for tree in oracle.estimators_], axis=0).mean()
    assert np.square(ours.transform(new) - oracle.predict(new)).mean() < 2 * (2 * variance / count)
    nodes = [tree.tree_.node_count for tree in oracle.estimators_]
    standard_error = np.sqrt(2 * np.var(nodes) / count)
    assert len(ours.features) / count == pytest.approx(np.mean(nodes), abs=4 * standard_error)


def test_one_telling_column_is_found_among_constant_ones():
    X = np.zeros((40, 100), np.float32)
    X[:20, 57] = 1
    np.testing.assert_allclose(extra_trees(X, X[:, [57]], np.ones(40), 5, 0).transform(X), X[:, [57]])
