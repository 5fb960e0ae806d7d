"""Which cases form the external test set."""

from collections.abc import Sequence

import pandas as pd

from radloom.errors import InputError, listing, suggestion
from radloom.inference.spelling import spelling

_TEST = {"test", "testing", "external", "external test", "external validation", "holdout", "held out", "ext"}
_TRAINING = {"train", "training", "development", "dev", "internal", "discovery"}
_VALIDATION = {"validation", "valid", "val"}  # the test set where there is no other
_YES, _NO = {"1", "true", "yes", "x"}, {"0", "false", "no", ""}


def external_rows(marks: pd.Series, column: str, named: Sequence[str]) -> pd.Series:
    """`marks` is the column of `data.split`, and `named` is `data.external`."""
    words = marks.map(lambda mark: spelling(mark).replace("_", " ").replace("-", " "))
    present = set(words)
    if named:
        if unknown := [name for name in named if spelling(name) not in set(marks.map(spelling))]:
            raise InputError(f"data.external: {column} has no '{unknown[0]}'. {suggestion(unknown[0], set(marks))}")
        external = marks.map(spelling).isin([spelling(name) for name in named])
    elif present <= _TEST | _TRAINING | _VALIDATION:
        external = words.isin(_TEST if present & _TEST else _VALIDATION)
    elif present <= _TEST | {""} or (present <= _YES | _NO and any(word in column.lower() for word in _TEST)):
        external = ~words.isin(_NO)
    else:
        raise InputError(
            f"The column {column} (data.split) holds {listing(repr(mark) for mark in sorted(set(marks)))}. Write train "
            f"and test in it, or name the test set's values:  data.external: [{marks.max()}]"
        )
    if external.all() or not external.any():
        raise InputError(f"The column {column} (data.split) puts all cases on one side. Mark some train and some test.")
    return external
