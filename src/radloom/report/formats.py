"""Numbers and lists as a report prints them."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import pandas as pd

from radloom.outcomes.base import value_and_interval

MISSING = "\u2013"
INTERVALS_NOTE = "Values in parentheses are 95% confidence intervals."
_LARGEST_IN_FULL = 1e9


def number(value: float | None, decimals: int = 3) -> str:
    if value is None or math.isnan(value):
        return MISSING
    text = f"{value:z,.{decimals}f}" if abs(value) < _LARGEST_IN_FULL else f"{value:.2e}"
    return text.replace("-", "\u2212")


def significant(value: float, digits: int = 6, *, keep_zeros: bool = False) -> str:
    """Of a number whose size is not known beforehand, such as a coefficient."""
    if keep_zeros and 1e-4 <= abs(value) < _LARGEST_IN_FULL:
        return number(value, max(digits - 1 - math.floor(math.log10(abs(value))), 0))
    return f"{value:z.{digits}g}".replace("-", "\u2212")


def formula_text(result: str, intercept: float, coefficients: Mapping[str, float]) -> str:
    signs = {True: "+", False: "\u2212"}
    terms = [f"{signs[bool(each > 0)]} {significant(abs(each))} \u00d7 {term}" for term, each in coefficients.items()]
    return " ".join([result, "=", significant(intercept), *terms])


def with_interval(value: float | None, low: float | None, high: float | None, decimals: int = 3) -> str:
    """A value, and its confidence interval if it has one."""
    if low is None or math.isnan(low):
        return number(value, decimals)
    return f"{number(value, decimals)} ({number(low, decimals)} to {number(high, decimals)})"


def metric(metrics: Mapping[str, Any], key: str, decimals: int = 3) -> str:
    """One of `metrics`, with its confidence interval if it has one."""
    return with_interval(*value_and_interval(metrics, key), decimals)


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, 2 if p >= 0.1 else 3)


def p_equals(p: float) -> str:
    """A p-value in a sentence."""
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def decimals_for(size: float) -> int:
    """How many decimals show a number of this size to three significant digits."""
    return max(2 - math.floor(math.log10(size)), 0) if size > 0 else 0


def unavailable(of_models: Iterable[Mapping[str, Any]], keys: Iterable[str]) -> list[str]:
    """The sentences that say why some of these metrics are missing from a table."""
    reasons = [metrics.get("unavailable", {}).get(key) for metrics, key in product(of_models, keys)]
    distinct = list(dict.fromkeys(filter(None, reasons)))
    return ["A dash marks a metric that cannot be computed.", *distinct] if distinct else []


def percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def words(names: Iterable[object], conjunction: str = "and") -> str:
    """A list for a sentence: `a, b and c`."""
    *first, last = map(str, names)
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def sentence_case(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """For a CSV file: four decimals, or four significant digits where those are more."""

    def round_cell(value: float) -> float:
        return float(f"{value:.4g}") if abs(value) < 1 else round(value, 4)

    return table.assign(**{str(name): values.map(round_cell) for name, values in table.select_dtypes(float).items()})
