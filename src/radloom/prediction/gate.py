"""The conditions that a registered version must meet to become the champion."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from radloom.errors import InputError, listing, suggestion
from radloom.inference.bundle import Bundle, BundleError
from radloom.outcomes.base import value_and_interval
from radloom.outcomes.kinds import METRICS, outcome_of
from radloom.params.study import Promote
from radloom.prediction.overrides import OUTCOME_KEYS, Overrides
from radloom.runtime.progress import warn
from radloom.schema import as_yaml
from radloom.tracking.registry import Registry, ReportedResult, Version
from radloom.tracking.runs import flattened

if TYPE_CHECKING:
    from radloom.prediction.apply import Predictions

_EXTERNAL, _RECALL = "external.", "recall_by_class."  # how the names of these metrics begin
_ACCEPTING = "To accept a warning that you have looked into, list a part of its text in promote.accepted_warnings."
_BALANCING = "To find a rare class, give the model class_weight: balanced, or with two classes threshold: youden."


class Condition(NamedTuple):
    is_met: bool
    finding: str  # as a sentence
    fix: str = ""  # where there is one besides an override


@dataclass(frozen=True)
class Gate:
    """Judges a candidate. All conditions are tried, so that an override records all that it overrides.

    Attributes:
        params: The `promote` section of the parameters.
        registry: Holds both versions.
        candidate: The version to judge.
        result: What its study's report says of it. Release 0.1.0 recorded none.
        champion: The version that it would replace.
        jobs: How many cores extract the features of a holdout.
        encoder_folder: Where the encoder of their deep features lies, if the user names it.
    """

    params: Promote
    registry: Registry
    candidate: Version
    result: ReportedResult | None
    champion: Version | None
    jobs: int
    encoder_folder: Path | None

    def conditions(self) -> list[Condition]:
        if self.candidate.score is None:
            return [Condition(False, "radloom did not register it, so it has no cross-validated result.")]
        conditions = [*self._of_performance(*self._reported_metrics()), *self._of_warnings()]
        if move := self.registry.rollback_of(self.candidate):
            conditions.append(Condition(False, f"It was rolled back on {move.time[:10]} by {move.by}: {move.why}"))
        try:
            for condition in self._of_bundles():
                conditions.append(condition)  # those before an error are kept
        except InputError as error:
            conditions.append(Condition(False, str(error)))
        return conditions

    def _reported_metrics(self) -> tuple[dict[str, float | None], str]:
        """Those that the report leads with, and where they were measured."""
        metrics: dict[str, float | None] = dict(self.registry.metrics(self.candidate))
        external = {key.removeprefix(_EXTERNAL): value for key, value in metrics.items() if key.startswith(_EXTERNAL)}
        metrics, where = (external, "On the external set") if external else (metrics, "Under cross-validation")
        if self.result:
            name = self.candidate.metric
            if self.result.value != metrics[name]:
                where += f", corrected for the choice among {self.result.models} models"
            metrics |= {name: self.result.value, f"{name}_low": self.result.low, f"{name}_high": self.result.high}
        return metrics, where

    def _of_performance(self, metrics: Mapping[str, float | None], where: str) -> Iterator[Condition]:
        metric = METRICS[self.candidate.metric]
        value, low, high = value_and_interval(metrics, metric.name)
        least = getattr(self.params, f"min_{metric.name}")
        relation = "at least" if value >= least else "under"
        finding = f"{where}, its {metric.label} is {value:.4f}, {relation} promote.min_{metric.name} ({least})."
        yield Condition(value >= least, finding)

        if low is None:
            yield Condition(False, "There are too few patients for a confidence interval, to tell it from chance.")
        else:
            verdict = "is better than" if low > metric.chance else "cannot be told from"
            interval = f"its 95% confidence interval, {low:.3f} to {high:.3f}"
            yield Condition(low > metric.chance, f"By {interval}, it {verdict} chance ({metric.chance:g}).")

        recalls = {key.removeprefix(_RECALL): recall for key, recall in metrics.items() if key.startswith(_RECALL)}
        if recalls:
            missed = [name for name, recall in recalls.items() if not recall]
            finding = f"It never predicts {listing(missed)} rightly." if missed else "It predicts every class."
            if len(recalls) - len(missed) > 1:
                yield Condition(True, finding)
            else:
                yield Condition(False, f"{finding} A champion must predict more than one class.", _BALANCING)

        for key, limits in (("floors", self.params.floors), ("ceilings", self.params.ceilings)):
            for name, limit in (limits or {}).items():
                yield _of_limit(metrics, key, name, limit)

    def _of_warnings(self) -> Iterator[Condition]:
        if self.result is None:
            warn(
                f"{self.candidate} was registered by radloom 0.1.0, which recorded no warnings and did not correct "
                "for the choice of the best model. To have both judged, run its study again."
            )
            yield Condition(True, "Its study's warnings were not recorded, and are not judged.")
            return
        if not self.result.warnings:
            yield Condition(True, "Its report has no warning.")
        for warning in self.result.warnings:
            if any(part in warning for part in self.params.accepted_warnings):
                yield Condition(True, f"This warning is in promote.accepted_warnings: {warning}")
            else:
                finding = f"Its report has a warning that is not in promote.accepted_warnings: {warning}"
                yield Condition(False, finding, _ACCEPTING)

    def _of_bundles(self) -> Iterator[Condition]:
        candidate, champion = self.candidate, self.champion
        bundles = [self._open(candidate)]
        is_comparable = champion and (candidate.folds, candidate.metric) == (champion.folds, champion.metric)
        if champion is None:
            yield Condition(True, "It replaces no model: there was no champion.")
        else:
            bundles.append(self._open(champion))
            self._require_same_outputs(*bundles)
            if is_comparable:
                yield self._of_comparison(candidate.score, champion.score, "Uncorrected and on the same folds")
            elif self.params.holdout is None:
                raise InputError(
                    f"{champion} was validated on other data or folds, so their results do not compare. "
                    "Name a sheet of labelled cases that neither was trained on in promote.holdout."
                )
        if self.params.holdout:
            yield from self._of_holdout(self.params.holdout, bundles[:1] if is_comparable else bundles)

    def _of_comparison(self, own: float | None, other: float | None, where: str) -> Condition:
        assert own is not None
        assert other is not None
        label = METRICS[self.candidate.metric].label
        return Condition(own >= other, f"{where}, its {label} is {own:.4f}, and {self.champion} has {other:.4f}.")

    def _open(self, version: Version) -> Bundle:
        with TemporaryDirectory() as folder:
            try:
                return Bundle.load(self.registry.download(version, Path(folder)))
            except BundleError as error:
                raise InputError(f"{version} cannot be opened as a bundle: {error}") from None

    def _require_same_outputs(self, new: Bundle, old: Bundle) -> None:
        """Those who call the served model read its columns by name, and on their scale."""
        own, other = outcome_of(new), outcome_of(old)
        changed = {key: value for key, value in other.stated.items() if own.stated.get(key, value) != value}
        changed.pop("positive", None)
        if changed or own.outputs != other.outputs:
            settings = "".join(f" The champion has data.{key}: {as_yaml(value)}." for key, value in changed.items())
            raise InputError(
                f"Its answers differ in kind: it gives {listing(own.outputs)}, and {self.champion} "
                f"{listing(other.outputs)}.{settings}"
            )

    def _of_holdout(self, holdout: Path, bundles: list[Bundle]) -> Iterator[Condition]:
        """`bundles` are the candidate's and, if the two are compared here, the champion's."""
        from radloom.prediction.apply import apply_bundle

        # Both read the outcome from the columns that the candidate was trained with.
        sheet = bundles[0].sheet
        data = {key: sheet[key] for key in OUTCOME_KEYS if key in sheet} | {"labels": self.params.labels}
        given = Overrides(data, {"encoder_folder": self.encoder_folder} if self.encoder_folder else {})
        with TemporaryDirectory() as cache:
            try:
                predictions = [apply_bundle(bundle, holdout, given, Path(cache), self.jobs) for bundle in bundles]
            except InputError as error:
                raise InputError(f"The holdout cannot be scored. {error}") from None
        for version, found in zip((self.candidate, self.champion), predictions, strict=False):
            if found.trained_on is not None and (seen := found.trained_on.sum()):
                raise InputError(f"{holdout.name} is no holdout: {seen} of its cases trained {version}.")
        if predictions[0].trained_on is None:  # for the champion, training cases could only raise the bar
            raise InputError(f"{holdout.name} has too few features to tell whether its cases trained it.")
        rows = np.all([found.scorable for found in predictions], axis=0)
        self._require_size(holdout, predictions[0], rows)
        scores, name = [dict(flattened(found.scores(rows))) for found in predictions], self.candidate.metric
        if not all(name in each for each in scores):
            raise InputError(f"{holdout.name} needs labelled cases that differ in their outcome.")
        for condition in self._of_performance(scores[0], f"Tested on {rows.sum()} cases of {holdout.name}"):
            yield condition._replace(finding=f"Holdout: {condition.finding}")
        for of_champion in scores[1:]:
            yield self._of_comparison(scores[0][name], of_champion[name], "Holdout: On the same cases")

    def _require_size(self, holdout: Path, found: "Predictions", rows: np.ndarray) -> None:
        patients, strata, outcome = found.patients[rows], found.truth["stratum"][rows], outcome_of(found.bundle)
        groups = {f"of the class {name}": strata == name for name in outcome.stated.get("classes", ())}
        if "event" in outcome.columns:
            groups["with an event"] = strata == "event"
        counts = [("with an outcome and a prediction", patients.nunique(), "min_holdout_patients")]
        counts += [(group, patients[members].nunique(), "min_holdout_events") for group, members in groups.items()]
        for group, count, key in counts:
            least = getattr(self.params, key)
            if count < least:
                raise InputError(
                    f"{holdout.name} is too small: {count} patients {group}, under promote.{key} ({least})."
                )


def _of_limit(metrics: Mapping[str, float | None], key: str, name: str, limit: float) -> Condition:
    """`key` is `floors` or `ceilings`."""
    value = metrics.get(name)
    if value is None:
        return Condition(False, f"It has no value of {name}, which promote.{key} names. {suggestion(name, metrics)}")
    is_met = value >= limit if key == "floors" else value <= limit
    relation = "within" if is_met else "outside"
    return Condition(is_met, f"Its {name} is {value:.4g}, {relation} promote.{key} ({limit:g}).")
