"""Who each row is: its patient and its class."""

import re
from collections.abc import Sequence

import pandas as pd

from radloom.cohort.sheets import Sheet, fold
from radloom.cohort.tables import PATIENT_LIKE
from radloom.errors import InputError, listing, suggestion

MAX_CLASSES = 30
_NO_LABEL = ("", "na", "n/a", "#n/a", "nan", "null", "?")
_AFFIRMATIVE = ("1", "true", "yes", "positive", "pos")


def read_labels(sheets: Sequence[Sheet], id_column: str, target: str, patient: str | None) -> pd.DataFrame:
    """`id`, `patient` and `target` for each row of the first sheet. The others are joined to it on the id.

    The target is "" where a row has no label.
    """
    ids, classes = sheets[0].ids(id_column).reset_index(drop=True), read_targets(sheets, id_column, target)
    if patient or any(sheet.find("patient") for sheet in sheets):
        patients = joined_column(sheets, id_column, patient or "patient", "data.patient").map(fold)
        if (unknown := (patients == "") & (classes != "")).any():
            raise InputError(f"Case {listing(ids[unknown])}: the patient is empty. Fill it in.")
    else:
        _refuse_unnamed_patients(sheets, id_column, target)
        patients = ids
    return pd.DataFrame({"id": ids.to_numpy(), "patient": patients.to_numpy(), "target": classes.to_numpy()})


def read_targets(sheets: Sequence[Sheet], id_column: str, target: str) -> pd.Series:
    ids = sheets[0].ids(id_column)
    for sheet in sheets[1:]:
        if not ids.isin(other := sheet.ids(id_column)).any():
            raise InputError(
                f"No id of {sheets[0].path} ({listing(ids, 3)}) is in {sheet.path} ({listing(other, 3)}). "
                "Ids are text: spell them alike in both."
            )
    return _classes(joined_column(sheets, id_column, target, "data.target"), target)


def joined_column(sheets: Sequence[Sheet], id_column: str, name: str, key: str) -> pd.Series:
    """For each row of the first sheet, from the last sheet that has the column."""
    sheet = next((sheet for sheet in reversed(sheets) if sheet.find(name)), sheets[-1])
    cells = sheet.cells[sheet.column(name, key)].set_axis(sheet.ids(id_column))
    return cells.reindex(sheets[0].ids(id_column), fill_value="").reset_index(drop=True)


def known_classes(targets: pd.Series, classes: Sequence[str]) -> pd.Series:
    """`targets` as `classes` spell them, and "" for any other."""
    spelt = {_spelling(name): name for name in classes}
    return targets.map(lambda name: spelt.get(_spelling(name), ""))


def class_named(name: str, classes: Sequence[str], key: str) -> str:
    """The class that a parameter means, in whatever spelling."""
    for candidate in classes:
        if _spelling(candidate) == _spelling(name):
            return candidate
    raise InputError(f"{key}: there is no class '{name}'. {suggestion(name, classes)}")


def positive_class(targets: pd.Series, named: str | None) -> str | None:
    """Of two classes: the one named, else one that says yes, else the rarer."""
    counts = targets.value_counts().sort_index()
    classes = counts.index.tolist()
    if len(classes) != 2:
        if named is not None:
            raise InputError(f"data.positive applies to two classes, and there are {listing(classes)}. Remove it.")
        return None
    if named is not None:
        return class_named(named, classes, "data.positive")
    return next((name for name in classes if _spelling(name) in _AFFIRMATIVE), str(counts[::-1].idxmin()))


def _spelling(name: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", fold(name))


def _classes(cells: pd.Series, target: str) -> pd.Series:
    """Spellings that differ only in case, spaces or a trailing .0 are one class, under the commonest of them."""
    spellings = cells.map(_spelling)
    labelled = ~spellings.isin(_NO_LABEL)
    if (count := spellings[labelled].nunique()) > MAX_CLASSES:
        raise InputError(
            f"The column {target} (data.target) has {count} different values, and radloom classifies into at most "
            f"{MAX_CLASSES}. Name a column of classes, or cut these values into some."
        )
    names = {
        key: key if key.lstrip("-").isdigit() else group.mode()[0] for key, group in cells[labelled].groupby(spellings)
    }
    return spellings.map(lambda key: names.get(key, ""))


def _refuse_unnamed_patients(sheets: Sequence[Sheet], id_column: str, target: str) -> None:
    for sheet in sheets:
        for name in filter(PATIENT_LIKE.fullmatch, sheet.cells):
            values = joined_column([sheets[0], sheet], id_column, name, "data.patient")
            if fold(name) != fold(target) and values[values != ""].duplicated().any():
                raise InputError(
                    f"The column {name} looks like a patient id and its values repeat, so one patient could be both "
                    f"trained and tested on.\nAdd to params.yaml:  data.patient: {name}    "
                    f"(or, if every row is a different patient:  data.patient: {id_column})"
                )
