"""The ensemble of `auto`: members for each source of columns, blended on inner folds of patients."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from radloom.inference.dense import Dense, Layer
from radloom.inference.steps import Blend, Columns, Sequential, SideBySide, Transform
from radloom.models.calibrator import Calibrator
from radloom.models.folds import deal_folds
from radloom.models.kernel_ridge import (
    class_effects,
    cosine_ridge,
    gaussian_ridge,
    linear_ridge,
    redundancy,
    regression_effects,
    relevance,
)

_FOLDS = 5
_CONCENTRATIONS = np.array([1.0, 1.0, 1.0, 2.0, 0.5])  # of a Dirichlet prior on the shares of the five members

# These sources are a few columns that are known to matter, so one linear member serves each. The number multiplies the
# source's prior share.
_LINEAR_SOURCES = {"clinical": 2.0, "volume": 1.0}
_WEAK_SIGNAL = 16.0  # the ridge penalty that suits a weak signal
_LEAST_STRENGTH = 1e-6


class MemberOptions(NamedTuple):
    cosine_penalty: float
    gaussian_penalty: float
    trees: int  # the inner folds share as many again


class Fitted(NamedTuple):
    form: Transform  # from prepared inputs to calibrated scores
    held_out: np.ndarray  # [row, output]


@dataclass(frozen=True)
class Ensemble:
    """What is the same for all sources.

    Attributes:
        responses: [row, output]: what the members regress, with a variance of about 1.
        labels: The class of each row, if the outcome is one.
        options: The members' options.
        calibrator: It also holds the rows' weights.
        rng: It deals the folds and seeds the trees.
    """

    responses: np.ndarray
    labels: np.ndarray | None
    options: MemberOptions
    calibrator: Calibrator
    rng: np.random.Generator

    def fit(self, inputs: np.ndarray, sources: np.ndarray, patients: np.ndarray, strata: np.ndarray) -> Fitted:
        """`sources` name each input's source. `patients` number each row's patient from 0."""
        first_rows = np.unique(patients, return_index=True)[1]
        folds = deal_folds(strata[first_rows], _FOLDS, self.rng)[patients]
        names = np.unique(sources).tolist()
        if len(names) == 1 or not folds.any():  # with a lone patient, nothing can weigh the sources
            return self._fit_source(inputs, folds, linear=False)

        forms, held_out, strengths = [], [], []
        for name in names:
            columns = np.flatnonzero(sources == name)
            own = self._fit_source(inputs[:, columns], folds, linear=name in _LINEAR_SOURCES)
            forms.append(Sequential([Columns(columns), own.form]))
            held_out.append(own.held_out)
            strengths.append(self._strength(inputs[:, columns], folds) * _LINEAR_SOURCES.get(name, 1.0))
        # A few telling columns among many show only in the held-out scores. Those can lift a source to the top.
        shown = [self.calibrator.r2_beyond_chance(own, self.responses) for own in held_out]
        strengths = np.clip(shown, strengths, max(strengths)).tolist()
        scores = np.stack(held_out, axis=-1)
        means = np.average(scores, axis=0, weights=self.calibrator.weights)
        scores -= means
        factors, intercepts = self.calibrator.of_sources(scores, strengths)
        weighted_sum = Layer(np.kron(factors[:, None], np.eye(len(intercepts))), intercepts - means @ factors)
        return Fitted(Sequential([SideBySide(forms), Dense([weighted_sum])]), scores @ factors + intercepts)

    def _fit_source(self, inputs: np.ndarray, folds: np.ndarray, *, linear: bool) -> Fitted:
        concentrations = np.ones(1) if linear else _CONCENTRATIONS
        scores = np.zeros((*self.responses.shape, len(concentrations)))
        for tested in _test_rows(folds):
            members = self._members(inputs, ~tested, linear, self.options.trees // _FOLDS)
            scores[tested] = members.scores(inputs[tested])
        factors, intercepts = self.calibrator.of_members(scores, concentrations)
        blend = self._members(inputs, np.ones(len(inputs), bool), linear, self.options.trees)
        return Fitted(replace(blend, factors=factors, intercepts=intercepts), scores @ factors + intercepts)

    def _members(self, inputs: np.ndarray, rows: np.ndarray, linear: bool, trees: int) -> Blend:
        """Fitted on these rows, and not yet calibrated."""
        from radloom.models.extra_trees import extra_trees  # the other models do without Numba

        centre, inputs, responses, weights = self._centred(inputs, rows)
        members: list[Transform]
        if linear:
            members = [linear_ridge(inputs, responses, weights)]
        else:
            if self.labels is None:
                effects = regression_effects(inputs, responses, weights)
            else:
                effects = class_effects(inputs, self.labels[rows], weights)
            flat, soft, sharp = (relevance(effects, power) for power in (0, 1, 2))
            # Distances would otherwise measure little but the largest family of correlated features.
            distinct = soft / redundancy(inputs, weights)
            cosine_penalty, gaussian_penalty, _ = self.options
            members = [
                *(cosine_ridge(inputs, responses, weights, each, cosine_penalty) for each in (flat, soft, sharp)),
                gaussian_ridge(inputs, responses, weights, distinct, gaussian_penalty),
                extra_trees(inputs, responses, weights, trees, int(self.rng.integers(2**31))),
            ]
        return Blend(centre, members, np.ones(len(members)), np.zeros(responses.shape[1]))

    def _strength(self, inputs: np.ndarray, folds: np.ndarray) -> float:
        """The share of the responses' variance that a source can be expected to explain.

        It is the variance of the held-out predictions of a heavily penalised regression. That is far steadier than
        their fit to the responses, and is near 0 for many unrelated columns.
        """
        predicted = np.zeros_like(self.responses)
        for tested in _test_rows(folds):
            centre, centred, responses, weights = self._centred(inputs, ~tested)
            cautious = cosine_ridge(centred, responses, weights, np.ones(inputs.shape[1]), _WEAK_SIGNAL)
            predicted[tested] = cautious.transform(inputs[tested] - centre)
        variance = np.average(np.square(predicted).mean(axis=1), weights=self.calibrator.weights)
        return max(float(variance), _LEAST_STRENGTH)

    def _centred(self, inputs: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Of these rows: the inputs' centre, the centred inputs and responses, and the weights."""
        inputs, responses, weights = inputs[rows], self.responses[rows], self.calibrator.weights[rows]
        centre = np.einsum("i,ij->j", weights / weights.sum(), inputs).astype(np.float32)
        return centre, inputs - centre, responses - np.average(responses, axis=0, weights=weights), weights


def _test_rows(folds: np.ndarray) -> list[np.ndarray]:
    """A lone patient cannot be held out."""
    return [folds == fold for fold in np.unique(folds)] if folds.any() else []
