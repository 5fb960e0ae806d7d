"""All that the report says of one model, from its predictions and what it chose in each split."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from radloom.inference.bundle import Bundle
from radloom.outcomes.base import Outcome, Performance
from radloom.report.classifier_results import aucs_by_latent_size, stage_performances
from radloom.validation.importance import importance_table


class Choice(NamedTuple):
    """What tuning chose for one hyperparameter, over all splits."""

    stage: str
    option: str
    commonest: Any
    splits: int  # how many chose the commonest value
    others: list[Any]


@dataclass(frozen=True)
class ModelResult:
    """One model's results. A split is one fold of one repeat.

    Attributes:
        outcome: What the model predicts.
        overall: The performance under cross-validation.
        external: The performance on the external test set, if there is one.
        splits: What the model recorded in each split, in the order of the predictions.
        final: What the final model recorded.
        options: The model's options as they were used, defaults included.
        columns: The names of the study's features and clinical variables.
        bundle: The final model, if it is a signature.
    """

    outcome: Outcome
    overall: Performance
    external: Performance | None
    splits: Sequence[Mapping[str, Any]]
    final: Mapping[str, Any]
    options: Mapping[str, Any]
    columns: Sequence[str]
    bundle: Bundle | None = None

    @property
    def stage_options(self) -> list[Mapping[str, Any]]:
        """The options of each stage that was fitted. Most models have one, and so has `two_stage` for two classes."""
        if "base" not in self.options:
            return [self.options]
        return [self.options["base"], self.options["second_base"]][: len(self.final["stages"])]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The cross-validated metrics. Those of each stage and of the external test set are nested in them."""
        metrics = _at_all_levels(self.overall, self.outcome.metric.name)
        for name, stage in self.stages.items():
            metrics[name.replace(" ", "_")] = stage.metrics
        if self.external:
            metrics["external"] = _at_all_levels(self.external, self.outcome.metric.name)
        return metrics

    @cached_property
    def importance(self) -> pd.DataFrame:
        """The permutation importance, over the splits that measured it."""
        measured = [split["importance"] for split in self.splits if "importance" in split]
        return importance_table(measured, self.columns)

    @cached_property
    def stages(self) -> Mapping[str, Performance]:
        """The performance of each stage of a two-stage model. It is empty for any other model."""
        return stage_performances(self.overall, self.splits)

    @cached_property
    def latent_curve(self) -> dict[int, np.ndarray]:
        """Latent size -> the score of each repeat. It is empty without the option `latent_curve`."""
        return aucs_by_latent_size(self.overall, self.splits)

    @property
    def losses(self) -> dict[str, list[float]]:
        """Block -> the autoencoder's held-out loss by epoch, in the first split."""
        return {block: losses for block, losses in self._first_stages[0]["losses"].items() if losses}

    @property
    def inputs(self) -> int:
        """The number of inputs of the first stage's last step, as a median over the splits."""
        return round(np.median([stage["inputs"] for stage in self._first_stages]))

    @property
    def threshold_missed(self) -> dict[str, int]:
        """Block -> the number of splits in which no latent size met the error threshold."""
        return Counter(block for stage in self._first_stages for block in stage["threshold_missed"])

    @property
    def choices(self) -> list[Choice]:
        """One for each tuned hyperparameter of each stage."""
        counts: dict[tuple[str, str], Counter] = defaultdict(Counter)
        for split in self.splits:
            for stage, record in split["stages"].items():
                for option, value in record["chosen"].items():
                    counts[stage, option][value] += 1
        choices = []
        for (stage, option), values in counts.items():
            commonest, splits = values.most_common(1)[0]
            numbers = sorted(value for value in values if isinstance(value, Real))
            named = [value for value in values if not isinstance(value, Real)]  # such as a rule for the penalty
            others = [value for value in (*numbers, *sorted(named, key=str)) if value != commonest]
            choices.append(Choice(stage, option, commonest, splits, others))
        return choices

    @property
    def tuning_progress(self) -> list[float]:
        """The best inner score up to each trial, as a mean over the splits."""
        scores = [_inner_scores(stage["trials"], self.outcome.metric.name) for stage in self._first_stages]
        return np.maximum.accumulate(scores, axis=1).mean(axis=0).tolist()

    @property
    def _first_stages(self) -> list[Mapping[str, Any]]:
        """For each split, the record of the model's first stage, which for most models is the only one."""
        return [next(iter(split["stages"].values())) for split in self.splits]


def _inner_scores(trials: Sequence[Mapping[str, Any]], metric: str) -> list[float]:
    """A trial that did not complete counts as the worst one that did, so that it is never the best."""
    scores = [trial[f"inner_{metric}"] if trial["state"] == "complete" else None for trial in trials]
    worst = min((score for score in scores if score is not None), default=0)
    return [worst if score is None else score for score in scores]


def _at_all_levels(performance: Performance, metric: str) -> dict[str, Any]:
    """The metrics per case and, where they apply, per patient and per centre."""
    metrics = dict(performance.with_intervals)
    sites = [site for site in performance.by_site.values() if site.get(metric) is not None]
    if sites and f"{metric}_within_sites" not in metrics:
        values = [site[metric] for site in sites]
        sizes = [site["cases"] for site in sites]
        metrics[f"{metric}_within_sites"] = float(np.average(values, weights=sizes))
    if performance.per_patient:
        metrics["per_patient"] = performance.per_patient.with_intervals
    if performance.by_site:
        metrics["by_site"] = performance.by_site
    return metrics
