"""The ways in which a sheet's rows could belong together: by a column, or by a part of an id or a path."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from radloom.cohort.sheets.patients import parts_of
from radloom.levels import known_spellings
from radloom.schema import as_yaml

FOLDER = r"^(.*)[/\\]|(.+)"
_UP_TO_A_NUMBER = (r"^(\D*\d+)|(.+)", r"^(.*\d)\D|(.+)")
FEW_ROWS = 4  # of a patient, on average: lesions, sides or visits
_MOST_PARTS, _MOST_SPLIT_COLUMNS = 8, 4


@dataclass(frozen=True, eq=False)
class Grouping:
    """Rows that share the cell of `column`, or the part of it that `pattern` finds."""

    column: str
    cells: pd.Series
    pattern: str = ""

    @cached_property
    def values(self) -> pd.Series:
        return parts_of(self.cells, self.pattern) if self.pattern else self.cells

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's group, numbered in the order of the values; -1 for a row without a value."""
        codes, values = pd.factorize(self.values)
        names = known_spellings(pd.Series(values, dtype=object))
        names = names.mask(names == "")
        numbers = pd.to_numeric(names.str.replace(",", "."), errors="coerce")
        return pd.factorize(numbers if numbers.count() == names.count() else names, sort=True)[0][codes]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0])

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def name(self) -> str:
        if not self.pattern:
            return f"the column {self.column}"
        return f"the folder of {self.column}" if self.pattern == FOLDER else f"a part of {self.column}"

    @property
    def setting(self) -> str:
        """As `data.patient` and `data.site` take it."""
        return as_yaml({"column": self.column, "pattern": self.pattern} if self.pattern else self.column)

    @property
    def is_beginning(self) -> bool:
        """Whether each value is how its cell begins."""
        return all(map(str.startswith, self.cells, self.values))

    @cached_property
    def partition(self) -> bytes:
        """Equal for two groupings that put the same rows together."""
        return pd.factorize(self.codes)[0].tobytes()

    def splits_rows_like(self, codes: np.ndarray) -> bool:
        return self.partition == pd.factorize(codes)[0].tobytes()


def find_groupings(columns: Mapping[str, pd.Series], with_parts: Collection[str]) -> list[Grouping]:
    """Each way in which a column groups the rows, under its plainest description.

    The cells of `with_parts` are cut into parts, and so are those of a few other columns that look like names or paths.
    """
    others = [name for name, cells in columns.items() if name not in with_parts and _holds_names(cells)]
    candidates = [Grouping(name, cells) for name, cells in columns.items()]
    for name in [*with_parts, *others][:_MOST_SPLIT_COLUMNS]:
        candidates += [Grouping(name, columns[name], pattern) for pattern in _patterns(columns[name])]
    distinct: dict[tuple[str, bytes], Grouping] = {}
    for grouping in candidates:
        if 1 < grouping.values.nunique() < len(grouping.cells) and grouping.count and grouping.sizes.max() > 1:
            distinct.setdefault((grouping.column, grouping.partition), grouping)
    return list(distinct.values())


def _holds_names(cells: pd.Series) -> bool:
    return cells.nunique() > len(cells) / 2 and cells[:50].str.contains(r"[^\W\deE]{2}|_").mean() > 0.5


def _patterns(cells: pd.Series) -> Iterator[str]:
    """Regular expressions for the parts of these cells. Each matches every cell."""
    marks = sorted(set(re.findall(r"[\W_]", "".join(cells))), key=lambda mark: (mark == "-", mark))
    if {"/", "\\"} & set(marks):
        yield FOLDER
    if marks:
        escaped = "".join(f"\\{mark}" if mark in "\\]^[" else mark for mark in marks)
        part, gap = f"[^{escaped}]+", f"[{escaped}]+"
        most = min(int(cells.str.count(part).max()), _MOST_PARTS)
        yield f"({part})"
        for number in range(1, most):
            yield f"^(.+?)(?:{gap}{part}){{0,{number}}}$"  # all but the last parts
            yield f"({part}(?:{gap}{part}){{0,{number}}})"  # the first parts
        for number in range(1, most):
            yield f"^(?:{part}{gap}){{0,{number}}}(.+)"  # all but the first parts
            yield f"^(?:{part}{gap}){{{number}}}({part})|(.+)"  # one part
    yield from _UP_TO_A_NUMBER
    yield r"(\d+)|^(\D+)$"
    yield r"^(\D+)|(.+)"
    yield r"(\d+)\D*$|(^\D+$)"  # the last number
    for digits in (1, 2, 3):
        if _ends_in_a_count(cells, digits):
            yield f"^(.+).{{{digits}}}$|(.+)"


def _ends_in_a_count(cells: pd.Series, digits: int) -> bool:
    """Whether the last digits count a few rows anew after each beginning, as in 10701, 10702 and 11201."""
    beginnings, endings = cells.str[:-digits].nunique(), cells.str[-digits:]
    if len(cells) > FEW_ROWS * beginnings or not endings.str.isdecimal().all():
        return False
    counts = endings.map(int).value_counts().sort_index()
    return bool(counts.iloc[0] >= 0.9 * beginnings and (np.diff(counts.index) == 1).all())
