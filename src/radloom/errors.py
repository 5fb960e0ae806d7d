"""Errors that the user can fix. Their messages give the case, the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal, NamedTuple, Self

Level = Literal["error", "warning", "note"]


class InputError(ValueError):
    """A file, a parameter or a command is wrong. The command line prints it and exits with 2.

    Args:
        cause: What is wrong. Where no list of findings will show the error, it may be the whole message.
        fix: What to do about it.
        code: The kind of error, for a caller that treats kinds differently.
    """

    def __init__(self, cause: str, fix: str = "", *, code: str = ""):
        super().__init__(f"{cause} {fix}" if fix else cause)
        self.cause, self.fix, self.code = cause, fix, code


class MachineError(InputError):
    """The cause lies with the machine or the network, so the same work may succeed on another attempt."""


class UnusableRegionError(InputError):
    """A region is absent or too small to measure. In a cohort this is missing data, not a failure."""


class DivergenceError(InputError):
    """A network's weights are no longer numbers. In tuning this only fails the trial."""


class Finding(NamedTuple):
    """One line of `radloom check`. An error stops the run, a warning needs a look, and a note says what was done."""

    level: Level
    case: str  # "" for the whole cohort
    place: str  # a file, a region or a column
    cause: str
    fix: str = ""
    summary: str = ""  # for the report, where `cause` names a case or cannot stand alone. A note needs one to get there
    bears_on_result: bool = True  # if not, a warning stays out of the report
    code: str = ""  # its kind, such as "stray-specks". Cases with the same code are listed together

    @classmethod
    def of_file(cls, level: Level, code: str, cause: str, fix: str = "") -> Self:
        """As a reader of one file reports it. The case and the place are filled in later."""
        return cls(level, "", "", cause, fix, code=code)


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, as a phrase for a message."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def nearest_name(wrong: object, known: Iterable[str]) -> str | None:
    """The known name that `wrong` may be a misspelling of."""
    spellings = {name.lower(): name for name in known}
    matches = get_close_matches(str(wrong).lower(), spellings, n=1)
    return spellings[matches[0]] if matches else None


def suggestion(wrong: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else the names to choose from."""
    names = {name.lower(): name for name in known}.values()
    nearest = nearest_name(wrong, names)
    return f"Choose from: {listing(names, 20)}." if nearest is None else f"Did you mean '{nearest}'?"
