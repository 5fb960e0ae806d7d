"""Optuna on inner folds. Trials are asked for in batches, whose networks the engine trains together."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from threading import Lock
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from radloom.errors import DivergenceError, InputError, suggestion
from radloom.models.base import Steps, together
from radloom.models.option_checks import check_option
from radloom.options import Count, FoldCount, Sampler
from radloom.runtime.process import log_level

_CREATING_A_STUDY = Lock()  # so that two threads do not restore each other's log level
DIVERGED = -np.inf  # the score of a trial whose network diverged; an R2 has no other lower bound
Trial = dict[str, Any]  # its options, `inner_score` and `state`
TrialScorer = Callable[[dict[str, Any], int], Steps[float]]  # of some options, on one inner fold


@dataclass(frozen=True)
class Tuning:
    """The search for the options of a `ChainClassifier` that give the highest mean score on inner folds.

    Parameters
    ----------
    space : dict
        Maps each option of the classifier, or `latent_size`, to a list of its values. A `range` is searched as an
        ordered set of whole numbers.
    trials : int, default=40
        The number of combinations that TPE tries. A space with no more combinations than this is tried whole.
    batch : int, default=8
        The number of trials that are proposed at once, and whose networks are trained together.
    inner_folds : int, default=3
        The number of folds, of whole training patients, on which a trial is scored.
    sampler : {"tpe", "grid"}, default="tpe"
        "tpe" is Optuna's tree-structured Parzen estimator, and "grid" tries every combination.
    """

    space: Mapping[str, Sequence[Any]]
    trials: Count = 40
    batch: Count = 8
    inner_folds: FoldCount = 3
    sampler: Sampler = "tpe"

    def check_space(self, owners: Mapping[str, BaseEstimator]) -> None:
        """`owners` maps each option that can be tuned to its estimator. A sampler might never try a wrong value."""
        for name, values in self.space.items():
            if name not in owners:
                raise InputError(f"The space of tuning names the unknown option {name!r}. {suggestion(name, owners)}")
            if not len(values):
                raise InputError(f"The space of tuning must give {name} at least one value; got {values!r}.")
            for value in (values[0], values[-1]) if isinstance(values, range) else values:
                check_option(owners[name], name, value)

    def search(self, score: TrialScorer, folds: int, first: Mapping[str, Any]) -> Steps[list[Trial]]:
        """`first` are the untuned options, which TPE tries before any others."""
        grid = np.prod([float(len(values)) for values in self.space.values()])
        exhaustive = self.sampler == "grid" or grid <= self.trials
        return (yield from self._grid(score, folds) if exhaustive else self._tpe(score, folds, first))

    def _grid(self, score: TrialScorer, folds: int) -> Steps[list[Trial]]:
        candidates = [dict(zip(self.space, values, strict=True)) for values in product(*self.space.values())]
        scores = []
        for start in range(0, len(candidates), self.batch):
            batch = candidates[start : start + self.batch]
            scores += yield from together([score(options, fold) for options in batch for fold in range(folds)])
        means = np.reshape(scores, (-1, folds)).mean(axis=1).tolist()
        return [_trial(options, value, "complete") for options, value in zip(candidates, means, strict=True)]

    def _tpe(self, score: TrialScorer, folds: int, first: Mapping[str, Any]) -> Steps[list[Trial]]:
        """A trial is pruned on the first inner fold if it is below the median of the earlier ones that went on.

        Optuna's median pruner would see only finished batches, and let the whole first one through.
        """
        import optuna
        from optuna.distributions import CategoricalDistribution, IntDistribution

        space: dict[str, optuna.distributions.BaseDistribution] = {
            name: IntDistribution(values[0], values[-1])
            if isinstance(values, range)
            else CategoricalDistribution(values)
            for name, values in self.space.items()
        }
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            # One seed for all splits: their opening trials then have one shape, and share stacks.
            sampler = optuna.samplers.TPESampler(n_startup_trials=self.batch, constant_liar=True, seed=0)
        with _CREATING_A_STUDY, log_level("optuna", logging.WARNING):  # else it announces each one
            study = optuna.create_study(direction="maximize", sampler=sampler)
        study.enqueue_trial({name: first[name] for name, values in self.space.items() if first.get(name) in values})

        passed: list[float] = []
        for start in range(0, self.trials, self.batch):
            trials = [study.ask(space) for _ in range(min(self.batch, self.trials - start))]
            openings = yield from together([score(trial.params, 0) for trial in trials])
            going = []
            for trial, value in zip(trials, openings, strict=True):
                trial.report(value, step=0)
                if value == DIVERGED or (passed and value < np.median(passed)):
                    study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                else:
                    passed.append(value)
                    going.append((trial, value))
            rest = yield from together([score(trial.params, fold) for trial, _ in going for fold in range(1, folds)])
            for (trial, value), others in zip(going, np.reshape(rest, (-1, folds - 1)), strict=True):
                study.tell(trial, float(np.mean([value, *others])))
        return [_trial(trial.params, trial.value, trial.state.name.lower()) for trial in study.trials]


def _trial(options: dict[str, Any], score: float | None, state: str) -> Trial:
    if score == DIVERGED:
        score, state = None, "diverged"
    return options | {"inner_score": score, "state": state}


def best_options(trials: Sequence[Trial], names: Sequence[str]) -> dict[str, Any]:
    complete = [trial for trial in trials if trial["state"] == "complete"]
    if not complete:
        raise DivergenceError("Training diverged in every trial. Tune over lower values of learning_rate.")
    best = max(complete, key=lambda trial: trial["inner_score"])
    return {name: best[name] for name in names}
