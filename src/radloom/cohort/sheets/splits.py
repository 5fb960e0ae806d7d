"""Which cases form the external test set."""

import re
from collections.abc import Sequence

import pandas as pd

from radloom.errors import InputError, listing, suggestion
from radloom.inference.spelling import spelling
from radloom.schema import as_yaml

_TEST = {"test", "testing", "external", "external test", "external validation", "holdout", "held out", "ext"}
_TRAINING = {"train", "training", "development", "dev", "internal", "discovery"}
_VALIDATION = {"validation", "valid", "val"}  # the test set where there is no other
_YES, _NO = {"1", "true", "yes", "x"}, {"0", "false", "no", ""}


def external_rows(marks: pd.Series, column: str, named: Sequence[str]) -> pd.Series:
    """`marks` is the column of `data.split`, and `named` is `data.external`."""
    words = marks.map(_words)
    present = set(words)
    if named:
        spellings = marks.map(spelling)
        for name in named:
            if spelling(name) not in set(spellings):
                raise InputError(f"data.external: {column} has no '{name}'. {suggestion(name, sorted(set(marks)))}")
        external = spellings.isin([spelling(name) for name in named])
    elif present <= _TEST | _TRAINING | _VALIDATION:
        external = words.isin(_TEST if present & _TEST else _VALIDATION)
    elif present <= _TEST | {""}:
        external = words != ""
    elif present <= _YES | _NO and re.sub(r"^(is|in) | set$", "", _words(column)) in _TEST:
        external = words.isin(_YES)
    else:  # 1 marks the training cases in one sheet, and the test cases in the next
        counts = marks[marks != ""].value_counts().sort_values(kind="stable")
        lines = [f"\n  data.external: {as_yaml([mark])}    # {count:,} cases" for mark, count in counts[:8].items()]
        raise InputError(
            f"The column {column} (data.split) holds {listing(repr(mark) for mark in sorted(set(marks)))}, which does "
            f"not say which cases are the test set.\nAdd one of these lines to params.yaml:{''.join(lines)}"
        )
    if external.all() or not external.any():
        raise InputError(f"The column {column} (data.split) puts all cases on one side. Mark some train and some test.")
    return external


def _words(text: str) -> str:
    return spelling(text).replace("_", " ").replace("-", " ")
