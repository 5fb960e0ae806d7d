"""Whether a group of new cases is distributed as the training cases were.

For each input, Fisher's exact test compares the shares of new and of training cases that lie beyond each of a few
training quantiles, and the shares that are missing. It assumes no shape of distribution, and allows for the size of the
training set. Bonferroni's correction holds however the inputs are correlated.
"""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from radloom.errors import listing
from radloom.inference.bundle import Bundle
from radloom.inference.distribution import Distribution, count

FALSE_ALARM_RATE = 0.01  # at most, for all inputs together
LEAST_DIFFERENCE = 0.2  # between the shares; a normal distribution has moved by half a standard deviation then
_SMALLEST_STUDY = 10  # assumed where a bundle of format 1 does not tell its number of cases
_INPUTS_LISTED = 20


class Shift(NamedTuple):
    """The clearest difference in one input: the shares of the cases in which it `is` so."""

    input: str
    is_: str
    share: float
    share_in_training: float
    p_value: float  # corrected for all tests

    def __str__(self) -> str:
        return (
            f"{self.input} is {self.is_} in {self.share:.0%} of them, and in {self.share_in_training:.0%} in training"
        )


@dataclass(frozen=True)
class Drift:
    """The result of the comparison.

    Attributes:
        status: `too few cases` if no difference at all could have been significant.
        cases: How many were compared.
        compared_with: A bundle of release 0.1.0 knows only each input's training range.
        inputs: How many the model has.
        drifted_inputs: How many of them differ.
        shifts: The clearest of those.
    """

    status: Literal["drift", "no drift", "too few cases"]
    cases: int
    compared_with: Literal["training distribution", "training range"]
    inputs: int
    drifted_inputs: int
    shifts: list[Shift]

    def as_json(self) -> dict[str, Any]:
        keys = [name.rstrip("_") for name in Shift._fields]
        return asdict(self) | {"shifts": [dict(zip(keys, shift, strict=True)) for shift in self.shifts]}

    def warning(self) -> str:
        others = f" Next are {listing((shift.input for shift in self.shifts[1:4]), 3)}." if self.shifts[1:] else ""
        return (
            f"Drift: these {self.cases:,} cases differ from the {self.compared_with} in {self.drifted_inputs:,} of "
            f"{self.inputs:,} inputs. Most of all, {self.shifts[0]}.{others} Check the scanner, the protocol and the "
            "choice of patients; the model's validation may not hold for them."
        )


class DriftTest:
    """Compares new cases with the training cases of a bundle. Cases are counted first, and counts can be added up."""

    def __init__(self, bundle: Bundle):
        self._bundle = bundle
        self._training = bundle.training_distribution or _from_range(bundle)

    def count(self, X: np.ndarray, harmonised: np.ndarray) -> np.ndarray:
        """Of the bundle's `matrix`, before and after ComBat. The training range is that before it."""
        return count(harmonised if self._bundle.training_distribution else X, self._training.quantiles)

    def judge(self, counts: np.ndarray, patients: float | None = None) -> Drift:
        """`patients` is how many independent rows were counted. Unset: as many to a row as in training."""
        training, rows = self._training, int(counts[-2:, 0].sum())
        weight_in_training = training.patients / max(training.counts[-2:].sum(axis=0).max(), 1)
        weight = weight_in_training if patients is None else patients / max(rows, 1)
        share, size = _shares(counts, weight)
        usual, size_in_training = _shares(training.counts, weight_in_training)

        def p_values(share: np.ndarray) -> np.ndarray:
            # Rounded against a finding, where rows count as fractions of patients.
            hits, hits_in_training = np.floor(share * size + 1e-9), np.ceil(usual * size_in_training - 1e-9)
            corrected = fisher_bound(hits, size, hits_in_training, size_in_training) * share.size
            return np.where(share - usual >= LEAST_DIFFERENCE, corrected, np.inf)

        found = p_values(share)
        least, events = found.min(axis=0), found.argmin(axis=0)
        drifted = [column for column in np.argsort(least, kind="stable") if least[column] <= FALSE_ALARM_RATE]
        shifts = []
        for column in drifted[:_INPUTS_LISTED]:
            at = events[column], column
            shifts.append(Shift(*self._describe(*at), float(share[at]), float(usual[at]), float(found[at])))
        could_tell = p_values(np.ones_like(share)).min() <= FALSE_ALARM_RATE
        return Drift(
            status="drift" if drifted else "no drift" if could_tell else "too few cases",
            cases=rows,
            compared_with="training distribution" if self._bundle.training_distribution else "training range",
            inputs=len(least),
            drifted_inputs=len(drifted),
            shifts=shifts,
        )

    def _describe(self, event: int, column: int) -> tuple[str, str]:
        """The input's name, and in words one of the events of `count`."""
        name, quantiles = self._bundle.features[column], self._training.quantiles[:, column]
        side, quantile = divmod(event, len(quantiles))
        variable, level = self._bundle.categories.get(name, (name, None))
        if side == 2:
            return variable, ("missing", "present")[quantile]
        if level is not None:
            return variable, (level, f"other than {level}")[side]
        return name, f"{('above', 'below')[side]} {quantiles[quantile]:.4g}"


def fisher_bound(hits: np.ndarray, size: np.ndarray, other_hits: np.ndarray, other_size: np.ndarray) -> np.ndarray:
    """A close upper bound on the one-sided p-value of Fisher's exact test that the first share is the larger.

    The terms of the hypergeometric tail fall ever faster, so a geometric series bounds their sum.
    """
    a, b, c, d = (cell.astype(int) for cell in (hits, size - hits, other_hits, other_size - other_hits))
    total = a + b + c + d
    log_factorial = np.r_[0, np.log(np.arange(1, total.max() + 1)).cumsum()]
    margins = sum(log_factorial[margin] for margin in (a + b, c + d, a + c, b + d))
    first_term = np.exp(margins - sum(log_factorial[cell] for cell in (a, b, c, d, total)))
    ratio = b * c / ((a + 1) * (d + 1))
    return np.divide(first_term, 1 - ratio, out=np.ones_like(ratio), where=ratio < 1).clip(max=1)


def _shares(counts: np.ndarray, weight: float) -> tuple[np.ndarray, np.ndarray]:
    """[event, column]: each event's share of the rows that could have had it, and the worth of those in patients."""
    rows = np.tile(counts[-1], (len(counts), 1))
    rows[-2:] += counts[-2]
    return counts / np.maximum(rows, 1), np.floor(rows * weight + 1e-9)


def _from_range(bundle: Bundle) -> Distribution:
    """What a bundle of format 1 tells: no training case lay beyond its range, and its hashes count those cases."""
    hashes, seen = bundle.fingerprints, bundle.training_range
    cases = max(len(hashes.hashes) // max(len(hashes.steps), 1), _SMALLEST_STUDY)
    present = cases * seen.complete  # of the other columns, the number of values is not known
    # In the order of `count`. Any number may have been above the lowest value, or below the highest.
    counts = np.outer([1, 0, 0, 1, 0, 1], present)
    return Distribution(np.array([seen.low, seen.high]), counts, cases)
