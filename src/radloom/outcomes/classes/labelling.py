"""Classes as a study's sheets state them. The statistics are imported late, since prediction only reads labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from radloom.errors import Finding, InputError, listing, suggestion
from radloom.inference.spelling import spelling
from radloom.levels import is_missing
from radloom.outcomes.base import Columns
from radloom.outcomes.classes.labels import (
    MAX_CLASSES,
    against_the_rest,
    class_named,
    odd_class,
    positive_class,
    read_classes,
)
from radloom.outcomes.classes.outcome import Classes
from radloom.outcomes.labelling import BaseLabelling
from radloom.params.study import CrossValidation
from radloom.schema import as_yaml

if TYPE_CHECKING:
    from radloom.outcomes.confounders import Contrasts


@dataclass(frozen=True)
class ClassLabelling(BaseLabelling):
    """A `Labelling`.

    Attributes:
        column: `data.target`.
        stated: `data.classes`.
        positive: `data.positive`, or `data.one_vs_rest`.
        pools_the_rest: Whether all classes but the positive one become one.
    """

    noun: ClassVar[str] = "class"
    columns: ClassVar[tuple[str, ...]] = ("target",)
    column: str
    stated: Sequence[str]
    positive: str | None
    pools_the_rest: bool = False

    def read(self, sheets: Columns) -> pd.DataFrame:
        classes = read_classes(sheets.column(self.column, "data.target"), self.column, self.stated)
        if self.pools_the_rest and self.positive:
            classes = against_the_rest(classes, self.positive)
        return pd.DataFrame({"target": classes, "stratum": classes})

    def findings(self, cases: pd.DataFrame, sheets: Columns) -> Iterator[Finding]:
        written = sheets.column(self.column, "data.target")
        classes = read_classes(written, self.column, self.stated)
        if absent := sorted(set(self.stated) - set(classes)):
            nearest = suggestion(absent[0], sorted(set(written) - {""}))
            raise InputError(f"data.classes: {self.column} has no '{absent[0]}'. {nearest}")
        yield from self._of_spellings(written, classes)
        if not self.stated:
            yield from self._of_words_for_no_label(written, classes)
        if self.pools_the_rest and self.positive:
            names = sorted(set(classes) - {""})
            names.remove(class_named(self.positive, names, "data.one_vs_rest"))
            cause = f"{self.positive} is set against the rest: {listing(names, MAX_CLASSES)}."
            yield Finding("note", "", self.column, cause, summary=cause)
        else:
            yield from self._of_positive_class(classes[(classes != "") & ~cases["external"]])

    def outcome(self, development: pd.DataFrame, sheets: Columns) -> Classes:
        positive = positive_class(development["target"], self.positive)
        return Classes(sorted(development["target"].unique()), positive.name if positive else None)

    def outcome_groups(self, cases: pd.DataFrame) -> pd.Series:
        return cases["target"]

    def assign_folds(self, development: pd.DataFrame, cv: CrossValidation) -> np.ndarray:
        from radloom.outcomes.classes.folds import assign_folds

        return assign_folds(development["target"], development["patient"], cv.folds, cv.repeats, cv.seed)

    def check_external_set(self, cases: pd.DataFrame) -> None:
        from radloom.outcomes.classes.folds import check_external_set

        check_external_set(cases["target"], cases["external"])

    def check_held_out_sites(self, development: pd.DataFrame) -> None:
        from radloom.outcomes.classes.folds import check_held_out_sites

        check_held_out_sites(development["target"], development["site"])

    def contrasts(self, cases: pd.DataFrame) -> "Contrasts":
        from radloom.outcomes.classes.confounders import ClassContrasts

        return ClassContrasts(cases)

    def _of_spellings(self, written: pd.Series, classes: pd.Series) -> Iterator[Finding]:
        for name, spellings in written[classes != ""].groupby(classes):
            if spellings.nunique() > 1:
                yield Finding("note", "", self.column, f"{listing(spellings.unique())} are one class, {name}.")
        names = [name for name in classes.unique() if name]
        for name in names:
            alike = [other for other in names if other < name and _letters(other) == _letters(name)]
            if alike:
                cause = f"{name} and {listing(alike)} are taken for different classes."
                yield Finding("warning", "", self.column, cause, "If they are one, spell them alike.")

    def _of_words_for_no_label(self, written: pd.Series, classes: pd.Series) -> Iterator[Finding]:
        words = written[(classes == "") & ~is_missing(written.map(spelling))]
        if len(words):
            cause = f"These values are taken to mean that there is no label: {listing(map(repr, words.unique()))}."
            fix = "If one is a class, list the classes in data.classes."
            yield Finding("note", "", self.column, cause, fix, summary=cause)
        labelled = classes[classes != ""]
        odd = odd_class(labelled)
        if odd:
            names = labelled.unique().tolist()
            others = [name for name in names if name != odd]
            cause = f"'{odd}' is taken for a class beside {listing(others)}, but may mean that the label is missing."
            fix = (
                f"Add one of these lines to params.yaml:\n  data.classes: {as_yaml(others)}    # it is no label\n"
                f"  data.classes: {as_yaml(names)}    # all are classes"
            )
            yield Finding("warning", "", self.column, cause, fix)

    def _of_positive_class(self, classes: pd.Series) -> Iterator[Finding]:
        positive = positive_class(classes, self.positive)
        if positive and positive.is_assumed:
            other = next(name for name in classes.unique() if name != positive.name)
            cause = f"The labels do not say which class is positive, so sensitivity is that for {positive.name}."
            fix = f"For the other class, set  data.positive: {as_yaml(other)}"
            yield Finding("note", "", "data.positive", cause, fix, summary=cause)


def _letters(name: str) -> str:
    return spelling(name).translate(str.maketrans("", "", " _."))
