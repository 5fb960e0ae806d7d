"""What a report says of the time to an event."""

from typing import cast

import numpy as np
import pandas as pd

from radloom.inference.readouts import risk_column
from radloom.outcomes.labelling import patient_weights
from radloom.outcomes.statistics import FEWEST_PATIENTS, THRESHOLDS
from radloom.outcomes.survival import curves
from radloom.outcomes.survival.cox import RiskSets, fit_cox
from radloom.outcomes.survival.outcome import Survival
from radloom.outcomes.survival.performance import Performance
from radloom.outcomes.survival.times import in_unit
from radloom.report import formats
from radloom.report.cohort_rows import CohortRow, count_and_share, four_digits
from radloom.report.document import Block, Figure, Paragraph, Section, Table
from radloom.report.evaluation import Evaluation
from radloom.report.figures import results as shared
from radloom.report.figures import survival as draw
from radloom.report.formats import words
from radloom.report.outcomes.base import ENOUGH, MetricColumn, OutcomeReport, cells, weighted_roc
from radloom.report.outcomes.risk_groups import RiskGroups
from radloom.validation.signature import baseline_of

_AT_HORIZON = [
    MetricColumn("uno_c", "Uno's C"),
    MetricColumn("auc", "AUC"),
    MetricColumn("brier", "Brier score"),
    MetricColumn("scaled_brier", "Scaled Brier score"),
    MetricColumn("observed_over_expected", "Observed / expected", 2),
    MetricColumn("calibration_slope", "Calibration slope", 2),
]
_AUC_TIMES = 12
_FEWEST_AT_RISK = 5  # a Kaplan-Meier curve is drawn while so many patients are followed


class SurvivalReport(OutcomeReport[Performance]):
    a_metric = "a C-index"
    loss = "negative log partial likelihood per event"
    regression = "Cox"
    effect = "Hazard ratio"
    cohort_note = "The median follow-up is by the reverse Kaplan-Meier method."
    association = "Cox score statistic"
    strata = "event status"
    site_weights = "comparable pairs"
    least_for_interval = f"at least {FEWEST_PATIENTS} {{}} with an event, and as many who were followed for longer"
    small_means = f"fewer than {ENOUGH} events"
    unscored = "no event before another patient's last follow-up"

    @property
    def outcome(self) -> Survival:
        return cast(Survival, self.found.study.outcome)

    @property
    def subject(self) -> str:
        column = str(self.found.study.data.event)
        if column in self.found.names:
            return f"the time to {self.found.name(column)}"
        return f"the time to the event: {self.found.study.data.outcome_name}"

    def _time(self, time: float) -> str:
        return in_unit(time, self.outcome.time_unit)

    def _in_unit(self, title: str) -> str:
        return f"{title}, {self.outcome.time_unit}" if self.outcome.time_unit else title

    @property
    def columns(self) -> list[MetricColumn]:
        return [MetricColumn("c_index", "C-index")]

    def columns_note(self, evaluation: Evaluation) -> str:
        return (
            f"Harrell's C-index is the share of comparable pairs of {self.found.unit} in which the one with the higher "
            "predicted risk had the event first."
            + ("" if evaluation.is_external else " Pairs are formed within a test fold.")
        )

    def counts(self, cases: pd.DataFrame) -> dict[str, str]:
        return {self.found.unit.capitalize(): f"{cases['patient'].nunique():,}", "Events": f"{_events(cases):,}"}

    def is_small(self, cases: pd.DataFrame) -> bool:
        return _events(cases) < ENOUGH

    def summary(self) -> list[str]:
        cases = self.found.evaluations[-1].cases
        return [f"Of these {self.found.unit}, {_events(cases):,} had the event."]

    # The cohort.

    def cohort(self) -> list[Block]:
        found = self.found
        sets = {"Development set" if found.external else "All": found.internal.cases}
        if found.external:
            sets["External set"] = found.external.cases
        table = pd.DataFrame({title: self._risks(cases) for title, cases in sets.items()})
        note = "Risks are Kaplan-Meier estimates with 95% confidence intervals."
        return [Table("Time to the event.", table.reset_index(names=""), note)]

    def cohort_groups(self) -> dict[str, pd.Series]:
        events = self.found.cases["event"]
        return {"Event": events == 1, "Censored": events == 0}

    def cohort_rows(self) -> list[CohortRow]:
        cases = self.found.cases

        def follow_up(times: pd.Series) -> str:
            own = cases.loc[times.index]
            median = curves.median_follow_up(self.outcome.encode(own), patient_weights(own))
            return "not reached" if median is None else four_digits(median)

        events = "Cases with an event" if self.found.has_several else "Events"
        return [
            CohortRow(events, cases["event"] == 1, count_and_share, is_outcome=True),
            CohortRow(self._in_unit("Median follow-up"), cases["time"], follow_up, is_compared=False, is_outcome=True),
        ]

    def limiting_size(self) -> tuple[int, str]:
        return self.found.study.strata["event"].patients, "events"

    def _risks(self, cases: pd.DataFrame) -> dict[str, str]:
        y, weights = self.outcome.encode(cases), patient_weights(cases)
        curve = curves.kaplan_meier(y, weights)
        column = self._of_curve(curve)
        for horizon in self.outcome.horizons:
            column[f"At risk at {self._time(horizon)}"] = f"{curve.at_risk_at(horizon):,.0f}"
        return column

    def _of_curve(self, curve: curves.KaplanMeier) -> dict[str, str]:
        found = {self._in_unit("Median time to the event"): _median(curve.median)}
        for horizon in self.outcome.horizons:
            risk = formats.with_interval(*curve.risk_by(horizon), 2)
            found[f"Risk by {self._time(horizon)}"] = risk if curve.reaches(horizon) else formats.MISSING
        return found

    def _definitions(self) -> list[str]:
        found, data = self.found, self.found.study.data
        column = str(data.event)
        values = f" as {words(data.event_values, 'or')}" if data.event_values else ""
        named = f"{found.name(column)}, as " if column in found.names else ""
        unit = f", in {self.outcome.time_unit}," if self.outcome.time_unit else ""
        return [
            f"The event was {named}recorded in the column {column}{values}.",
            f"{found.unit.capitalize()} without it were censored.",
            f"The time to the event or to censoring{unit} was taken from {words(data.time)}.",
            f"Time zero was {found.params.time_zero}."
            if found.params.time_zero
            else "Time zero, from which it runs, was not stated (report.time_zero).",
        ]

    # The results.

    def results(self, evaluation: Evaluation) -> list[Block]:
        best = self.found.best
        blocks: list[Block] = [self._at_horizon(evaluation, horizon) for horizon in self.outcome.horizons]
        groups = RiskGroups(self.performance(evaluation, best).predictions, not evaluation.is_external)
        figures = [self._kaplan_meier(evaluation.figure_name("kaplan-meier"), best, groups, evaluation)]
        figures += self._auc_over_time(evaluation)
        return [
            *blocks,
            Section("Risk groups, and discrimination over time", [self._groups_table(groups, evaluation), *figures]),
        ]

    def _at_horizon(self, evaluation: Evaluation, horizon: float) -> Table:
        of_models = {name: metrics["by_horizon"][f"{horizon:g}"] for name, metrics in evaluation.metrics.items()}
        rows = [{"Model": self.found.name(name)} | cells(own, _AT_HORIZON) for name, own in of_models.items()]
        notes = [
            formats.INTERVALS_NOTE,
            "AUC: area under the time-dependent receiver operating characteristic curve. A lower Brier score is "
            "better; the scaled one is its gain over giving everyone the Kaplan-Meier risk. Observed / expected and "
            "the calibration slope are ideally 1.",
            *formats.unavailable(of_models.values(), [column.key for column in _AT_HORIZON]),
        ]
        caption = f"Performance of each model at {self._time(horizon)}, {evaluation.phrase}."
        return Table(caption, pd.DataFrame(rows), " ".join(notes), topic=evaluation.topic)

    def _groups_table(self, groups: RiskGroups, evaluation: Evaluation) -> Table:
        rows = [
            {"Group": f"{name.capitalize()} risk"} | self.counts(groups.members[name]) | self._of_curve(curve)
            for name, curve in groups.curves.items()
        ]
        caption = f"The risk groups of {self.found.name(self.found.best)}, {evaluation.phrase}."
        note = f"{self._cut(evaluation)} Risks are Kaplan-Meier estimates with 95% confidence intervals."
        if groups.patients["patient"].duplicated().any():
            note += " A patient whose cases differ in their outcome can be in both groups."
        return Table(caption, pd.DataFrame(rows), note)

    def _cut(self, evaluation: Evaluation) -> str:
        if evaluation.is_external:
            cut = formats.number(self.found.winner.final["threshold"])
            return f"High risk is a score above the development set's median, {cut}."
        repeat = ", in the first repeat" if self._is_repeated(evaluation) else ""
        return f"High risk is a held-out score above the median of that fold's training set{repeat}."

    def _kaplan_meier(self, name: str, model: str, groups: RiskGroups, evaluation: Evaluation) -> Figure:
        shown, times = self.found.name(model), np.sort(groups.patients["time"])
        end = max(times[-_FEWEST_AT_RISK:][0], *self.outcome.horizons)
        censored = {group: rows["time"][rows["event"] == 0].unique() for group, rows in groups.members.items()}
        picture = draw.risk_groups(groups.curves, censored, end, self.outcome.time_unit, shown)
        sentences = [
            f"Kaplan-Meier curves of the risk groups of {shown} {evaluation.phrase}, with 95% confidence bands.",
            f"Ticks mark censoring. {self._cut(evaluation)}",
        ]
        if ratio := groups.hazard_ratio:
            value, low, high = (formats.number(each, 2) for each in ratio)
            sentences.append(f"Hazard ratio {value} (95% confidence interval {low} to {high}).")
        if not np.isnan(p := groups.p_value):
            sentences.append(f"Log-rank {formats.p_equals(p)}.")
        if evaluation.picked and model == evaluation.best:
            sentences.append("This model was selected on the same folds, so the separation is optimistic.")
        return Figure(name, picture, " ".join(sentences))

    def _auc_over_time(self, evaluation: Evaluation) -> list[Figure]:
        """From when a tenth of the events have happened, while a tenth of the patients are followed."""
        cases = evaluation.cases
        first, last = cases["time"][cases["event"] == 1].quantile(0.1), cases["time"].quantile(0.9)
        if not first < last:
            return []
        times = np.linspace(first, last, _AUC_TIMES)
        models = self.labelled(evaluation, self.found.main_models)
        aucs = {label: performance.auc_over_time(times) for label, performance in models.items()}
        picture = draw.auc_over_time(times, aucs, self.outcome.horizons, self.outcome.time_unit, evaluation.title)
        caption = (
            f"Area under the time-dependent receiver operating characteristic curve (AUC) {evaluation.phrase}: how "
            f"well each model tells the {self.found.unit} with an event by that time from those without. The dotted "
            f"lines mark chance, and each horizon ({', '.join(map(self._time, self.outcome.horizons))})."
        )
        return [Figure(evaluation.figure_name("auc-over-time"), picture, caption)]

    def calibration(self, evaluation: Evaluation) -> list[Block]:
        return [block for horizon in self.outcome.horizons for block in self._calibration_at(evaluation, horizon)]

    def _calibration_at(self, evaluation: Evaluation, horizon: float) -> list[Block]:
        time, where = self._time(horizon), evaluation.phrase
        leading = self.performance(evaluation, self.found.best)
        y, weights = leading.y, leading.weights
        curve = curves.kaplan_meier(y, weights)
        observed = curve.risk_by(horizon)[0]
        models = self.labelled(evaluation, self.found.main_models)
        risks = {label: performance.risks_by(horizon) for label, performance in models.items()}
        if not observed or not curve.reaches(horizon) or np.isnan(list(risks.values())).any():
            reason = "the follow-up is too short, or there was no event by then"
            return [Paragraph(f"There is no calibration curve at {time} {where}: {reason}.", style="note")]

        count = shared.calibration_groups(evaluation.cases["patient"].nunique() // 2)  # censoring hides some outcomes
        points = {label: curves.calibration_points(y, own, horizon, weights, count)[:2] for label, own in risks.items()}
        benefits = {label: curves.net_benefit(y, own, horizon, weights) for label, own in risks.items()}
        ending = "" if horizon == self.outcome.horizons[0] else f"-{horizon:g}"
        title, subject = evaluation.title, f"for the event by {time}, {where}"
        calibration = shared.calibration(points, title, f"Predicted risk by {time}", "Observed risk (Kaplan-Meier)")
        decisions = shared.decision_curves(THRESHOLDS, benefits, observed, title, f"Threshold risk by {time}")
        return [
            self._calibration_figure(evaluation.figure_name(f"calibration{ending}"), calibration, subject),
            self._decision_figure(evaluation.figure_name(f"decision{ending}"), decisions, subject),
        ]

    def of_model(self, name: str) -> list[Block]:
        if name == self.found.best:  # its curves stand in the results
            return []
        groups = RiskGroups(self.found.models[name].overall.predictions, is_cross_validated=True)
        return [self._kaplan_meier(f"kaplan-meier_{name}", name, groups, self.found.internal)]

    def roc_points(self, performance: Performance) -> pd.DataFrame:
        """Of the event by the first horizon."""
        y, horizon = performance.y, self.outcome.horizons[0]
        weights = performance.weights * curves.censoring_weights(y, horizon, performance.weights)
        scores = performance.predictions["risk"] - performance.predictions["threshold"]  # the folds' scales differ
        return weighted_roc(curves.has_event_by(y, horizon), scores.to_numpy(), weights)

    def colour_groups(self, values: pd.Series) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(values.astype(int), ["Censored", "Event"]), values.index)

    # The signature.

    @property
    def linear_predictor(self) -> str:
        return "log hazard"

    @property
    def nomogram_outputs(self) -> dict[str, str]:
        return {risk_column(horizon): f"Risk by {self._time(horizon)}" for horizon in self.outcome.horizons}

    def risk_formulas(self, name: str) -> list[Block]:
        bundle = self.found.models[name].bundle
        assert bundle is not None
        blocks: list[Block] = []
        for horizon, hazard in baseline_of(bundle).to_numpy():
            survival = f"exp(\u2212{formats.significant(hazard)} \u00d7 exp(log hazard))"
            blocks.append(Paragraph(f"Risk by {self._time(horizon)} = 1 \u2212 {survival}", style="answer"))
        return blocks

    def score_note(self, scores: pd.DataFrame) -> str:
        """Whether the hazards are proportional."""
        if not scores["score"].std() > 0:
            return ""
        y, X = self.outcome.encode(scores), scores[["score"]].to_numpy()
        weights = patient_weights(self.found.cases.set_index("id").loc[scores["id"]])
        fit = fit_cox(X, y, weights)
        (p,) = RiskSets(y, weights).schoenfeld_test(X, X @ fit.coefficients, fit.covariance)
        if np.isnan(p):
            return ""
        verdict = "changes over time" if p < 0.05 else "shows no change over time"
        test = f"test of Schoenfeld residuals, p-value {formats.p_value(p)}"
        return f"The hazard ratio of the held-out score {verdict} ({test})."

    def signature_methods(self) -> list[str]:
        return [
            "The held-out loss was the cross-validated partial likelihood (Verweij and van Houwelingen 1993).",
            "Proportional hazards were checked with scaled Schoenfeld residuals (Grambsch and Therneau 1994).",
        ]

    # The methods.

    def outcome_methods(self) -> list[str]:
        horizons = words(map(self._time, self.outcome.horizons))
        chosen = "" if self.found.study.data.horizons else ", a round time near the median of the development set"
        return [
            "The outcome was the right-censored time to an event.",
            *self._definitions(),
            f"The risk of the event was predicted by {horizons}{chosen}.",
            "The median follow-up was estimated by the reverse Kaplan-Meier method.",
        ]

    def prediction_methods(self) -> list[str]:
        return [
            "Each model gave a log hazard, which Breslow's estimate of the baseline hazard in the training set "
            "turned into absolute risks, under proportional hazards and with Efron's correction for tied times.",
            "High risk was a log hazard above the median of the training set.",
        ]

    def metric_methods(self) -> list[str]:
        found = self.found
        folds = "each held-out centre, and averaged over the centres"
        if not found.by_site:
            repeats = " and repeats" if found.study.cv.repeats > 1 else ""
            folds = f"each test fold, and averaged over the folds{repeats}"
        return [
            "Performance was assessed as McLernon et al. (2023) recommend.",
            f"Discrimination was measured by Harrell's concordance index (C-index) within {folds}.",
            "Each patient had the same weight, and cases of one patient formed no pair." if found.has_several else "",
            "At each horizon, the C-index of Uno et al. (2011), the cumulative/dynamic area under the receiver "
            "operating characteristic curve and the Brier score were weighted by the inverse probability of censoring.",
            "Calibration was assessed by the ratio of the Kaplan-Meier risk to the mean predicted risk and by the "
            "calibration slope, and clinical utility by decision curve analysis (Vickers et al. 2008).",
            "Risk groups were compared by Cox regression and the log-rank test, with the variance doubled "
            f"{found.internal.phrase}.",
            f"The variance of the C-index was estimated from the influence of each of the {found.unit}, and its 95% "
            "confidence intervals were score intervals.",
        ]


def _events(cases: pd.DataFrame) -> int:
    """The number of patients with an event."""
    return cases["patient"][cases["event"] == 1].nunique()


def _median(time: float | None) -> str:
    return "not reached" if time is None else formats.number(time, formats.decimals_for(time))
