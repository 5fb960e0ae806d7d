from sklearn.utils.estimator_checks import parametrize_with_checks

from radloom.models.auto import AutoClassifier


@parametrize_with_checks([AutoClassifier()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
