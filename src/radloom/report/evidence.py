"""What a study and its report show of the checklists' items."""

from collections import defaultdict
from typing import NamedTuple

from radloom.columns import Column
from radloom.report.document import Document, Topic, flattened
from radloom.report.formats import counted, words
from radloom.report.outcomes.base import OutcomeReport

SHOWN, AUTHOR, NOT_DONE, NOT_APPLICABLE = "Shown by this run", "For the author", "Not done", "Does not apply"
_METHODS = "Methods"
_PATIENTS_PER_INPUT = 10  # the usual rule of thumb
_STANDARDISED_SETS = {
    "pyradiomics": "PyRadiomics' definitions, which largely follow IBSI.",
    "ibsi": "IBSI's definitions.",
}


class Answer(NamedTuple):
    status: str
    note: str = ""
    where: str = ""  # in the report


_FROM_A_TABLE = Answer(AUTHOR, "The features were extracted outside radloom.")
_NO_CLASSES = Answer(NOT_APPLICABLE, "The outcome has no classes.")


class Evidence:
    """Each public method answers some items. An answer that finds no place in the report is not ticked.

    Args:
        outcome: The study's results.
        report: Only its results are searched, and not its supplement.
    """

    def __init__(self, outcome: OutcomeReport, report: Document):
        self._outcome, self._found, self._study = outcome, outcome.found, outcome.found.study
        shown = set(flattened(report.results))
        self._topics = {label: block.topic for block, label in report.labels.items() if block in shown}

    def _about(self, *topics: Topic) -> str:
        """The tables and figures on these topics, as in "Tables 3 and 5; Figure 2"."""
        numbers = defaultdict(list)
        for label, topic in self._topics.items():
            if topic in topics:
                kind, number = label.split()
                numbers[kind].append(number)
        return "; ".join(f"{kind}{'s' if len(own) > 1 else ''} {words(own)}" for kind, own in numbers.items())

    @property
    def _performance_tables(self) -> str:
        return self._about("performance", "external performance")

    # The patients.

    def centres(self) -> Answer:
        if self._found.sites > 1:
            return Answer(SHOWN, f"{self._found.sites} centres.", self._about("cohort"))
        return Answer(AUTHOR, "No two centres are named (data.site).")

    def flow(self) -> Answer:
        return Answer(SHOWN, "", self._about("flow"))

    def counts(self) -> Answer:
        if self._study.patients_known:
            return Answer(SHOWN, "", self._about("cohort", "flow"))
        return Answer(AUTHOR, "Only cases are counted (data.patient).", self._about("cohort"))

    def characteristics(self) -> Answer:
        if self._study.clinical:
            note = f"The table has {counted(len(self._study.clinical), 'clinical variable')}."
            return Answer(SHOWN, note, self._about("cohort"))
        return Answer(AUTHOR, "The study has no clinical variables, such as age and sex (data.clinical).")

    def sets_compared(self) -> Answer:
        if not self._found.external:
            return Answer(NOT_APPLICABLE, "There is no separate test set.")
        if not self._study.clinical:
            return self.characteristics()._replace(where=self._about("cohort"))
        return Answer(SHOWN, "", self._about("cohort"))

    def clinical_variables(self) -> Answer:
        if not self._study.clinical:
            return Answer(NOT_APPLICABLE, "The study has none.")
        return Answer(SHOWN, "", _METHODS)

    def missing_values(self) -> Answer:
        if self._study.missing_share:
            return Answer(SHOWN, "", _METHODS)
        if self._found.external:
            return Answer(AUTHOR, "No development case lacks a value. State whether an external one does.", "Cohort")
        return Answer(SHOWN, "No value is missing.", "Cohort")

    def class_balance(self) -> Answer:
        if self._study.outcome.kind != "classes":
            return _NO_CLASSES
        return Answer(SHOWN, "The Methods name any class weights.", self._about("cohort"))

    def imbalance_correction(self) -> Answer:
        if self._study.outcome.kind != "classes":
            return _NO_CLASSES
        models = self._found.models.values()
        if any(stage.get("class_weight") not in (None, "none") for model in models for stage in model.stage_options):
            return Answer(AUTHOR, "Say why the classes were weighted.", _METHODS)
        if any(model.options.get("upsample") and model.stages for model in models):
            return Answer(AUTHOR, "Say why the smaller classes were upsampled.", _METHODS)
        return Answer(NOT_APPLICABLE, "No model was given class weights.")

    # The features.

    def extraction(self) -> Answer:
        return Answer(SHOWN, "", _METHODS) if self._study.extraction else _FROM_A_TABLE

    def _of_handcrafted(self, *, is_stated: bool = True) -> Answer:
        if self._study.extraction and not (is_stated and self._handcrafted):
            return Answer(AUTHOR, "The Methods do not state it. See params.yaml.")
        return self.extraction()

    def _of_setting(self, *keys: str) -> Answer:
        """Of a parameter file, the Methods give only the settings that it has."""
        file = self._study.extraction and self._study.extraction["extract"]["settings"]
        return self._of_handcrafted(is_stated=not file or any(key in file["setting"] for key in keys))

    @property
    def _handcrafted(self) -> list[Column]:
        return [column for column in self._study.typed_columns if column.source == "handcrafted"]

    def preprocessing(self) -> Answer:
        if self._study.extraction and not self._study.preprocessing_is_established:
            return Answer(AUTHOR, "See the warnings and assumptions.", _METHODS)
        return self.extraction()

    def resampling(self) -> Answer:
        return self._of_setting("resampledPixelSpacing")

    def discretisation(self) -> Answer:
        return self._of_setting("binWidth", "binCount")

    def feature_families(self) -> Answer:
        return self._of_handcrafted(is_stated=all(column.family for column in self._handcrafted))

    def default_settings(self) -> Answer:
        return self._of_handcrafted()

    def feature_count(self) -> Answer:
        return Answer(SHOWN, "", "Cohort")

    def standardised_software(self) -> Answer:
        if not self._study.extraction:
            return Answer(AUTHOR, "Name the software.")
        sets = self._study.extraction["extract"]["sets"]
        others = [name for name in sets if name not in _STANDARDISED_SETS]
        if any(column.source == "joined" for column in self._study.typed_columns):
            others.append("the joined table")
        if others:
            return Answer(AUTHOR, f"No standard covers all features of {words(others)}.", _METHODS)
        return Answer(SHOWN, " ".join(_STANDARDISED_SETS[name] for name in sets), _METHODS)

    def sequences(self) -> Answer:
        if self._study.extraction and len(self._study.extraction["image"]) == 1:
            return Answer(SHOWN, "One image per case.", _METHODS)
        return Answer(AUTHOR, "Compare with a model on one sequence. See a model's option columns.")

    def reliability(self) -> Answer:
        if self._found.iccs is None:
            return Answer(NOT_DONE, "See data.second_reader and extract.perturbations.")
        return Answer(SHOWN, "By the ICC.", self._about("stability"))

    def stability_filter(self) -> Answer:
        if self._found.uses(self._found.winner, "min_icc"):
            return Answer(SHOWN, "By the ICC, in each fold.", _METHODS)
        return Answer(NOT_DONE, f"Not by {self._best}. See prepare.min_icc.")

    def redundancy(self) -> Answer:
        options = self._found.winner.stage_options[0]  # a second stage does not see all cases
        if options["kind"] == "lasso":
            return Answer(SHOWN, "By the L1 penalty, in each fold.", _METHODS)
        if options.get("reduce", "none") != "none" or "correlation" in options.get("select", {}):
            return Answer(SHOWN, "In each fold.", _METHODS)
        return Answer(NOT_DONE, f"Not by {self._best}. See select.correlation and reduce.")

    # The models.

    @property
    def _best(self) -> str:
        return self._found.name(self._found.best)

    def in_methods(self) -> Answer:
        """What the Methods of every study state."""
        return Answer(SHOWN, "", _METHODS)

    def model_choice(self) -> Answer:
        if len(self._found.models) == 1:
            return Answer(AUTHOR, "This report has one model. Say whether others were tried.")
        return Answer(SHOWN, "", _METHODS)

    def dimensionality(self) -> Answer:
        size, what = self._outcome.limiting_size()
        inputs = self._found.winner.inputs
        note = f"{counted(inputs, 'input')} of {self._best} for {size:,} {what}."
        if size >= _PATIENTS_PER_INPUT * inputs:
            return Answer(SHOWN, note, "Each model")
        return Answer(AUTHOR, f"{note} Justify this ratio.", "Each model")

    def end_to_end(self) -> Answer:
        return Answer(NOT_APPLICABLE, "No network was trained on the images.")

    def leakage(self) -> Answer:
        if self._study.outcome_among_features:
            return Answer(AUTHOR, "A feature may be an outcome. See the warnings.", _METHODS)
        fitted = "Every step is fitted on the training folds only."
        if self._study.patients_known:
            return Answer(SHOWN, f"By patient. {fitted}", _METHODS)
        return Answer(AUTHOR, f"{fitted} Confirm that no patient has several rows (data.patient).", _METHODS)

    def confounders(self) -> Answer:
        found = self._found
        if self._study.confounded:
            return Answer(NOT_DONE, f"Something besides the disease predicts the {self._outcome.noun}.", "Warnings")
        if found.sites > 1 and (found.by_site or found.uses(found.winner, "combat")):
            note = "The centre is addressed by held-out centres or ComBat. Discuss any other confounder."
            return Answer(SHOWN, note, _METHODS)
        return Answer(AUTHOR, "See data.site, cv.hold_out and prepare.combat.")

    def formula(self) -> Answer:
        return Answer(AUTHOR, "", self._about("formula"))

    def explanation(self) -> Answer:
        return Answer(SHOWN, "", self._about("importance", "formula", "selection"))

    def updating(self) -> Answer:
        return Answer(NOT_APPLICABLE, "radloom adjusts no model to its test cases.")

    # The results.

    def metrics(self) -> Answer:
        return Answer(SHOWN, f"The leading metric is the {self._found.label}.", self._performance_tables)

    def performance(self) -> Answer:
        return Answer(SHOWN, "", self._performance_tables)

    def uncertainty(self) -> Answer:
        found = self._found
        if found.evaluations[-1].metrics[found.best][f"{found.metric}_low"] is None:
            return Answer(NOT_DONE, "There are too few patients for a confidence interval.")
        if self._study.patients_known:
            return Answer(SHOWN, "95% confidence intervals, with patients as the unit.", self._performance_tables)
        note = "The 95% confidence intervals assume that each row is a different patient."
        return Answer(AUTHOR, note, self._performance_tables)

    def calibration(self) -> Answer:
        return Answer(SHOWN, "", self._about("calibration"))

    def subgroups(self) -> Answer:
        if not self._about("subgroups"):
            return Answer(AUTHOR, "No subgroups were analysed (data.subgroups).", self._performance_tables)
        return self.uncertainty()._replace(where=self._about("performance", "external performance", "subgroups"))

    def results_by_centre(self) -> Answer:
        if self._found.sites < 2:
            return self.centres()
        return Answer(SHOWN, "", self._about("centres"))

    def comparisons(self) -> Answer:
        if len(self._found.models) == 1:
            return Answer(NOT_DONE, "This report has one model.")
        return Answer(SHOWN, "", _METHODS)

    def added_value(self) -> Answer:
        if not self._found.sources:
            return Answer(NOT_DONE, "It needs data.clinical, a clinical model and a combined one.")
        return Answer(SHOWN, "", self._about("added value"))

    def clinical_baseline(self) -> Answer:
        return self._baseline("clinical", "clinical variables")

    def volume_baseline(self) -> Answer:
        return self._baseline("volume", "volume")

    def _baseline(self, inputs: str, what: str) -> Answer:
        if inputs not in self._found.baselines.values():
            return Answer(NOT_DONE, f"No model of {what} alone was trained.")
        if self._found.best_radiomic in self._found.baselines:
            return Answer(NOT_DONE, "No radiomic model was trained.")
        return Answer(SHOWN, f"A model of {what} alone.", self._performance_tables)

    def internal_test(self) -> Answer:
        return Answer(SHOWN, "By cross-validation. Any tuning used nested cross-validation.", _METHODS)

    def external_test(self) -> Answer:
        found = self._found
        if found.by_site:
            return Answer(SHOWN, "By leave-one-centre-out cross-validation.", _METHODS)
        if not found.external:
            return Answer(NOT_DONE, "See data.split and cv.hold_out.")
        sites, is_external = found.cases["site"], found.cases["external"]
        where = self._about("external performance")
        if (sites != "").all() and set(sites[is_external]).isdisjoint(sites[~is_external]):
            return Answer(SHOWN, "On other centres.", where)
        return Answer(AUTHOR, "A test set was held out. State whether it is from other centres.", where)

    def kind_of_test(self) -> Answer:
        if self._found.external or self._found.by_site:
            return self.external_test()
        return Answer(SHOWN, "Internal, by cross-validation.", _METHODS)

    def limitations(self) -> Answer:
        return Answer(AUTHOR, "Address any warnings and assumptions of this report.")
