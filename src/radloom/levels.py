"""The values of a column of categories: which cells say that they have none, and which spell the same one."""

import pandas as pd

from radloom.inference.spelling import spelling

NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "?")
_UNKNOWN = (
    r"[-\u2010-\u2015\u2212.?*/\\_' ]*|#[\w/ ]+[!?]?|err:\d+|n[ ./]*[ad]\.?|nat|<na>|tb[dc]|unk(nown)?|missing|pending"
    r"|\W*(not|un)[ _-]?(available|applicable|collected|reported|known|assessed|evaluated|evaluable|done|tested"
    r"|specified|determined|recorded|performed|labell?ed)\W*|no[ _]data"
)


def is_missing(spellings: pd.Series) -> pd.Series:
    """In any column. `spellings` are cells as `spelling` gives them."""
    return spellings.isin(NO_VALUE)


def known_spellings(cells: pd.Series) -> pd.Series:
    """The spelling of each cell, and "" for one that has no value or says so, as `Unknown`, `-` and `#VALUE!` do."""
    spellings = cells.map(spelling)
    distinct = pd.Series(spellings.unique(), dtype=object)
    signs = distinct.str.fullmatch(r"\(?[-+\u2212\u2013/]+\)?").astype(bool)
    are_classes = signs & distinct[signs].str.contains("+", regex=False).any()  # + and -, as for a receptor
    unknown = is_missing(distinct) | (distinct.str.fullmatch(_UNKNOWN).astype(bool) & ~are_classes)
    return spellings.mask(spellings.isin(distinct[unknown]), "")


def without_unknown(cells: pd.Series) -> pd.Series:
    """The cells as they are written, and "" for one that has no value or says so."""
    return cells.mask(known_spellings(cells) == "", "")


def one_spelling(cells: pd.Series) -> pd.Series:
    """Spellings that differ only in case, spaces or a trailing .0 become the commonest of them, and N/A becomes ""."""
    spellings = cells.map(spelling)
    return commonest_spelling(cells, spellings.mask(is_missing(spellings), ""))


def commonest_spelling(cells: pd.Series, spellings: pd.Series) -> pd.Series:
    """For each cell, the way in which the cells with its spelling are most often written."""
    names = {key: key if key.lstrip("-").isdigit() else group.mode()[0] for key, group in cells.groupby(spellings)}
    return spellings.map(names | {"": ""})
