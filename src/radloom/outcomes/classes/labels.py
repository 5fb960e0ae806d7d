"""Each row's class, and which of two classes is the positive one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from radloom.errors import InputError, listing, suggestion
from radloom.inference.spelling import spelling
from radloom.levels import commonest_spelling, known_spellings
from radloom.schema import as_yaml

MAX_CLASSES = 30
_SMALL_CLASS = 0.2  # a share of the cases
_TRUTH_VALUES = {"true": "1", "false": "0"}
_YES_AND_NO = {
    **dict.fromkeys(("1", "true", "yes", "y", "positive", "pos"), "1"),
    **dict.fromkeys(("0", "false", "no", "n", "negative", "neg"), "0"),
}
_AFFIRMATIVE = re.compile(
    r"1|true|yes|y|ja|oui|s[ií]|pos|present|case|malign\w*|abnormal|mut(ant|ated)|(.*\W)?positive|.*\+"
    r"|high([\W_]*(grade|risk))?|hgg"
)
_NEGATIVE = re.compile(
    r"0|false|no|neg|absent|none|benign|normal|healthy( controls?)?|controls?|wild ?type|wt|(.*\W)?negative"
    r"|nein|non|stable|favou?rable"
)
_NEGATION = re.compile(r"(non|not|no|un|without)[\W_]*(.+)")


class Positive(NamedTuple):
    name: str
    is_assumed: bool  # neither the user nor the labels say


def read_classes(cells: pd.Series, column: str, stated: Sequence[str] = ()) -> pd.Series:
    """The class of each cell in one spelling, and "" where there is none. `stated` is `data.classes`."""
    if stated:
        return known_classes(cells, stated)
    classes = commonest_spelling(cells, _with_truth_values_joined(known_spellings(cells)))
    _refuse_measurements(classes[classes != ""], column)
    _refuse_strays(sorted(set(classes) - {""}), column)
    return classes


def known_classes(targets: pd.Series, classes: Sequence[str]) -> pd.Series:
    """`targets` as `classes` spell them, and "" for any other."""
    spelt = {spelling(name): name for name in classes}
    by_meaning = {_YES_AND_NO[key]: name for key, name in spelt.items() if key in _YES_AND_NO}
    synonyms = _YES_AND_NO if len(by_meaning) == len(classes) else _TRUTH_VALUES
    spelt = {word: by_meaning[meaning] for word, meaning in synonyms.items() if meaning in by_meaning} | spelt
    return targets.map(lambda name: spelt.get(spelling(name), ""))


def against_the_rest(classes: pd.Series, name: str) -> pd.Series:
    """Two classes: `name`, and `not <name>` for every other one."""
    is_named = known_classes(classes, [name]) != ""
    return classes.mask(classes != "", f"not {name}").mask(is_named, name)


def class_named(name: str, classes: Sequence[str], key: str) -> str:
    """The class that a parameter means, in whatever spelling."""
    found = known_classes(pd.Series([name]), classes)[0]
    if not found:
        raise InputError(f"{key}: there is no class '{name}'. {suggestion(name, classes)}")
    return found


def odd_class(targets: pd.Series) -> str | None:
    """A small third class beside two that are opposites. It may be a word for a missing label that is not known."""
    counts = targets.value_counts()
    if len(counts) != 3 or counts.iloc[2] >= _SMALL_CLASS * len(targets):
        return None
    first, second, third = map(spelling, counts.index)
    are_opposites = abs(_affirms(first, second) - _affirms(second, first)) == 2
    is_known = _AFFIRMATIVE.fullmatch(third) or _NEGATIVE.fullmatch(third) or re.search(r"\d", third)
    return counts.index[2] if are_opposites and not is_known else None


def positive_class(targets: pd.Series, named: str | None) -> Positive | None:
    """Of two classes: the one named, else the one that the labels affirm, else the later in order."""
    classes = sorted(set(targets), key=_in_natural_order)
    if len(classes) != 2:
        if named is not None:
            pooling = f" To set it against all others, replace it with  data.one_vs_rest: {as_yaml(named)}"
            raise InputError(
                f"data.positive applies to two classes, and there are {listing(classes)}. Remove it."
                + (pooling if len(classes) > 2 else "")
            )
        return None
    if named is not None:
        return Positive(class_named(named, classes, "data.positive"), is_assumed=False)
    first, second = map(spelling, classes)
    if (first, second) == ("1", "2"):  # yes and no in one coding, and two grades in another
        return Positive(classes[0], is_assumed=True)
    lead = _affirms(first, second) - _affirms(second, first)
    return Positive(classes[0] if lead > 0 else classes[1], is_assumed=lead == 0)


def _affirms(name: str, other: str) -> int:
    """How many signs there are that `name` is the positive class beside `other`."""
    negation = _NEGATION.fullmatch(other)
    negated = negation is not None and re.sub(r"[\W_]", "", negation[2]) == re.sub(r"[\W_]", "", name)
    if negated and not _NEGATIVE.fullmatch(name):  # beside "not healthy", healthy is still the negative class
        return 2
    return bool(_AFFIRMATIVE.fullmatch(name)) + bool(_NEGATIVE.fullmatch(other))


def _in_natural_order(name: str) -> list[tuple[int, str]]:
    """Grade 10 comes after grade 9."""
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", spelling(name))]


def _with_truth_values_joined(spellings: pd.Series) -> pd.Series:
    """TRUE and 1 are one class. So are yes and 1, in a column that holds nothing but such words."""
    present = set(spellings) - {""}
    synonyms = _YES_AND_NO if present <= _YES_AND_NO.keys() else _TRUTH_VALUES
    meanings = {synonyms.get(word, word) for word in present}
    return spellings.replace(synonyms) if len(meanings) < len(present) else spellings


def _refuse_measurements(values: pd.Series, column: str) -> None:
    is_number = pd.to_numeric(values.str.replace(",", ".").str.rstrip("+"), errors="coerce").notna()
    if values.nunique() > MAX_CLASSES or (is_number.all() and values.nunique() > max(len(values) / 2, 5)):
        fix = f"Name a column of at most {MAX_CLASSES} classes."
        if is_number.mean() > 0.5:
            fix += (
                " To predict this number, add to params.yaml:\n  data.outcome: continuous\n"
                "If it is a time that some cases had not reached when their follow-up ended, name it in data.time "
                "instead, and the column of events in data.event."
            )
        raise InputError(
            f"The column {column} (data.target) has {values.nunique()} different values in {len(values)} cases, which "
            f"are too many for classes. {fix}"
        )


def _is_code_for_missing(name: str, classes: Sequence[str]) -> bool:
    """As -1, 9 and 99 are, unless the other classes lead up to them."""
    if not re.fullmatch(r"-1|-?9+|-?88+", name):
        return False
    return name.startswith("-") or not {str(int(name) - step) for step in (1, 2, 3)} & set(classes)


def _refuse_strays(classes: Sequence[str], column: str) -> None:
    """A word or a code such as 99, among numbers or beside yes and no, may say that the label is missing."""
    if sum(name.isdecimal() for name in classes) >= 2:
        numbered = [name for name in classes if re.search(r"\d", name)]  # as 3, 4a and 4b are
        usual = [name for name in numbered if not _is_code_for_missing(name, classes)]
    else:
        usual = [name for name in classes if spelling(name) in _YES_AND_NO]
        if len(usual) < 2:
            usual = [name for name in classes if not _is_code_for_missing(name, classes)]
    strays = [name for name in classes if name not in usual]
    if strays and len(usual) >= 2:
        raise InputError(
            f"The column {column} (data.target) holds {listing(usual)}, and also {listing(map(repr, strays))}, "
            "which may be a class or may mean that the label is missing.\nAdd one of these lines to params.yaml:\n"
            f"  data.classes: {as_yaml(usual)}    # cases with another value have no label\n"
            f"  data.classes: {as_yaml(list(classes))}    # all are classes"
        )
