"""The combined signature: a regression on the radiomic score and the clinical variables.

It is fitted on held-out scores, which Tibshirani and Efron (2002) call pre-validation. On the rows that the lasso was
fitted on, the score would seem far stronger than it is, and would crowd the clinical variables out.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from radloom.models.elastic_net import ElasticNet
from radloom.models.likelihoods import Cox, Gaussian, Likelihood
from radloom.models.weights import standardised

# Of a normal prior on each coefficient, per standard deviation or per level. It leaves estimates almost as they are,
# and keeps them finite where all patients of a level have one outcome.
PRIOR_SD = 2.5
# Held-out scores are not independent: each was fitted on the other rows' outcomes. With its plain confidence interval,
# a score of pure noise would seem to predict in one study of eight.
# `benchmarks/lasso.py coverage` checks this factor.
SCORE_WIDENING = 1.75


class Combination(NamedTuple):
    """Its terms are the z-score of each output's radiomic score, then the clinical columns in their own units."""

    intercepts: np.ndarray  # [output]
    coefficients: np.ndarray  # [term, output]
    margins: np.ndarray  # [term, output]: half of the 95% confidence interval; NaN where nothing was estimated
    schoenfeld: np.ndarray | None  # [term]: for survival, the p-value of a trend in the hazard ratio over time


def combine(scores: np.ndarray, clinical: np.ndarray, likelihood: Likelihood) -> Combination:
    """`scores` [row, output] are held-out z-scores, and `clinical` has no missing values."""
    outputs, weights = likelihood.outputs, likelihood.weights
    terms = np.hstack([scores, clinical])
    _, centres, scales = standardised(terms, weights)
    is_level = ((terms == 0) | (terms == 1) | np.isclose(terms, centres)).all(axis=0)  # a missing one has the mean
    scales = np.where(is_level & np.isfinite(scales), 1, scales)
    X = np.c_[np.ones(len(terms)), (terms - centres) / scales]

    factors = np.full((X.shape[1], outputs), np.inf)  # of each coefficient's penalty: 0 is free, and inf is left out
    compared = slice(1 if outputs > 1 else 0, None)  # of several classes, the first is the reference
    factors[0, compared] = 0 if likelihood.has_intercept else np.inf
    own_scores = np.flatnonzero(np.isfinite(scales[:outputs]))
    factors[1 + own_scores, own_scores] = 1
    factors[1 + outputs + _independent(X[:, 1 + outputs :], centres[outputs:]), compared] = 1

    penalty = 1 / (PRIOR_SD**2 * likelihood.total)
    net, factors = _fit_without_negative_scores(X, likelihood, factors, penalty)

    columns, of_columns = np.nonzero(np.isfinite(factors))
    information = likelihood.information(net.scores, X[:, columns], of_columns)
    covariance = np.linalg.inv(information + np.diag(penalty * factors[columns, of_columns])) / likelihood.total
    margins = np.full(factors.shape, np.nan)
    margins[columns, of_columns] = np.sqrt(np.diag(covariance)) * _critical_value(net, len(columns))
    margins[1 : 1 + outputs] *= SCORE_WIDENING
    schoenfeld = None
    if isinstance(likelihood, Cox):
        schoenfeld = np.full(terms.shape[1], np.nan)
        schoenfeld[columns - 1] = likelihood.risk_sets.schoenfeld_test(X[:, columns], net.scores[:, 0], covariance)
    target = likelihood.target
    to_units = target.scale / scales[:, None]
    coefficients = net.coefficients[1:] * to_units
    intercepts = net.coefficients[0] * target.scale + target.centre - centres @ coefficients
    return Combination(intercepts, coefficients, margins[1:] * to_units, schoenfeld)


def _fit_without_negative_scores(
    X: np.ndarray, likelihood: Likelihood, factors: np.ndarray, penalty: float
) -> tuple[ElasticNet, np.ndarray]:
    """The ridge regression, and its factors. Noise may make a score useless, but must not reverse it."""
    factors = factors.copy()
    while True:
        net = ElasticNet(X, likelihood, factors, l1_ratio=0)
        net.solve(penalty, tolerance=0)
        negative = np.flatnonzero(np.diag(net.coefficients[1:]) < 0)
        if not len(negative):
            return net, factors
        factors[1 + negative, negative] = np.inf


def _independent(centred: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Columns of which none follows from the others. So a category loses its commonest level, its reference."""
    kept: list[int] = []
    for column in np.argsort(means, kind="stable").tolist():
        if np.linalg.matrix_rank(centred[:, [*kept, column]], tol=1e-6) > len(kept):
            kept.append(column)
    return np.array(kept, int)


def _critical_value(net: ElasticNet, coefficients: int) -> float:
    """What multiplies a standard error. For a number, it includes the standard deviation of the residuals."""
    if not isinstance(net.likelihood, Gaussian):
        return stats.norm.ppf(0.975)
    freedom = max(net.likelihood.total - coefficients, 1)
    return stats.t.ppf(0.975, freedom) * np.sqrt(2 * net.loss * net.likelihood.total / freedom)
