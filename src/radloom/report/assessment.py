"""All that the report says of a study."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from radloom.outcomes.statistics import Score
from radloom.params.study import Report
from radloom.report.evaluation import Evaluation
from radloom.report.model_result import ModelResult
from radloom.validation.dataset import Description
from radloom.validation.selection_bias import corrected_best


class Result(NamedTuple):
    """A value of the leading metric. The ends of its confidence interval are None where there are too few patients."""

    value: float
    low: float | None
    high: float | None

    @classmethod
    def around(cls, value: float, score: Score) -> Self:
        """With the confidence interval of `score`, moved to a corrected `value`."""
        low, high = score.interval(around=value) or (None, None)
        return cls(value, low, high)


@dataclass(frozen=True)
class Assessment:
    """A study's results, before they are put into words.

    Attributes:
        study: The dataset's description.
        cases: Each case's id, patient, outcome and centre, and whether it is external.
        clinical: The clinical variables of those cases, coded as numbers.
        models: By name, in the order of the parameters.
        iccs: Of each feature on all development cases, if the features were measured more than once.
        params: The `report` section of the parameters.
        subgroups: A categorical column for each variable of `data.subgroups`, with the rows of `cases`.
    """

    study: Description
    cases: pd.DataFrame
    clinical: pd.DataFrame
    models: Mapping[str, ModelResult]
    iccs: np.ndarray | None
    params: Report
    subgroups: pd.DataFrame

    @property
    def primary(self) -> str | None:
        """The model that was chosen beforehand. `--model` may have left it out."""
        return self.params.primary

    @property
    def names(self) -> Mapping[str, str]:
        return self.params.names or {}

    def name(self, text: str) -> str:
        """What the report calls a class, a column or a model."""
        if text in self.study.categories:
            variable, level = self.study.categories[text]
            return f"{self.name(variable)}: {self.level(variable, level)}"
        rest_of = text.removeprefix("not ")  # the classes beside one
        if text not in self.names and rest_of in self.names:
            return f"not {self.names[rest_of]}"
        return self.names.get(text, text)

    def level(self, variable: str, level: str) -> str:
        """What the report calls one value of a variable."""
        return self.names.get(f"{variable}={level}", level)

    @property
    def metric(self) -> str:
        """The name of the one that ranks the models."""
        return self.study.outcome.metric.name

    @property
    def label(self) -> str:
        """That metric, as a sentence names it."""
        return self.study.outcome.metric.label

    @property
    def has_primary(self) -> bool:
        return self.primary in self.models

    @property
    def picked(self) -> bool:
        """Whether the leading model is the one that scored highest among several."""
        return len(self.models) > 1 and not self.has_primary

    @property
    def positive(self) -> str | None:
        """The positive one of two classes. Other outcomes have none."""
        return getattr(self.study.outcome, "positive", None)

    @property
    def unit(self) -> str:
        """What may be counted: rows are called patients only where that was established."""
        return "patients" if self.study.patients_known else "cases"

    @cached_property
    def has_several(self) -> bool:
        """Whether a patient has several cases."""
        return bool(self.cases["patient"].duplicated().any())

    @property
    def row(self) -> str:
        """What one row is called. Where each is known to be a patient, the report needs no second word."""
        return "patient" if self.study.patients_known and not self.has_several else "case"

    def size(self, cases: pd.DataFrame) -> str:
        """How many these cases are, in words."""
        patients = cases["patient"].nunique()
        if patients == len(cases):
            return f"{patients:,} {self.unit}"
        return f"{len(cases):,} cases of {patients:,} patients"

    @cached_property
    def ranked(self) -> dict[str, ModelResult]:
        """The primary model, then the others by cross-validation alone: the external set chooses nothing."""
        names = sorted(
            self.models, key=lambda name: (name != self.primary, -self.models[name].overall.metrics[self.metric])
        )
        return {name: self.models[name] for name in names}

    @property
    def best(self) -> str:
        """The model that the report leads with."""
        return next(iter(self.ranked))

    @property
    def winner(self) -> ModelResult:
        return self.ranked[self.best]

    @property
    def baselines(self) -> dict[str, str]:
        """Name -> volume or clinical."""
        inputs = {name: model.options.get("inputs") for name, model in self.ranked.items()}
        return {name: kind for name, kind in inputs.items() if kind in ("volume", "clinical")}

    @property
    def best_radiomic(self) -> str:
        return next((name for name in self.ranked if name not in self.baselines), self.best)

    @cached_property
    def sources(self) -> dict[str, str]:
        """The models that show what imaging adds: `combined`, `clinical` and, if there is one, `radiomic` -> name.

        They are chosen by their options, never by their scores. Without the first two it is empty.
        """

        def with_inputs(inputs: str) -> list[str]:
            whole = {name: model.options for name, model in self.models.items() if not model.options.get("columns")}
            return [name for name, options in whole.items() if options.get("inputs", "all") == inputs]

        def kind(name: str) -> str:
            return self.models[name].options["kind"]

        combined, radiomic, clinical = map(with_inputs, ("all", "radiomics", "clinical"))
        if not combined or not clinical:
            return {}
        radiomic_kinds = set(map(kind, radiomic))
        first = min(combined, key=lambda name: (name != self.primary, kind(name) not in radiomic_kinds))
        chosen = {"combined": first}
        for role, names in (("radiomic", radiomic), ("clinical", clinical)):
            if names:
                chosen[role] = min(names, key=lambda name: kind(name) != kind(first))
        return chosen

    @property
    def main_models(self) -> list[str]:
        """Those that are drawn where the curves of all would not be legible."""
        return list(dict.fromkeys([self.best, self.best_radiomic, *self.sources.values(), *self.baselines]))

    @property
    def by_site(self) -> bool:
        return self.study.cv.hold_out == "sites"

    @cached_property
    def sites(self) -> int:
        return self.cases["site"][self.cases["site"] != ""].nunique()

    @cached_property
    def validated(self) -> Result:
        """Of the leading model under cross-validation, corrected if it was picked there."""
        estimates = [model.overall.estimate(self.metric) for model in self.ranked.values()]
        value = corrected_best(estimates) if self.picked else self.winner.metrics[self.metric]
        return Result.around(value, estimates[0])

    @cached_property
    def internal(self) -> Evaluation:
        performances = {name: model.overall for name, model in self.ranked.items()}
        metrics = {name: model.metrics for name, model in self.ranked.items()}
        return Evaluation(self.study.cv.hold_out, self.metric, performances, metrics, self.picked)

    @cached_property
    def external(self) -> Evaluation | None:
        if not self.winner.external:
            return None
        performances = {name: model.external for name, model in self.ranked.items() if model.external}
        metrics = {name: model.metrics["external"] for name, model in self.ranked.items()}
        return Evaluation("external", self.metric, performances, metrics)

    @property
    def evaluations(self) -> list[Evaluation]:
        """The last one is the headline's."""
        return [self.internal, self.external] if self.external else [self.internal]

    def any_model(self, key: str) -> bool:
        """Whether some model uses this step, by its own options or by `prepare`."""
        return any(self.uses(model, key) for model in self.models.values())

    def uses(self, model: ModelResult, key: str) -> Any:
        return model.options.get(key, getattr(self.study.prepare, key))
