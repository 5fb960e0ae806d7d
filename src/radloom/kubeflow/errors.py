"""How a step ends on an error.

Kubeflow cannot tell errors apart: its launcher exits with 1 on any, and then uploads no artifact. So a step that meets
an error in the study succeeds, and hands the message on in place of its result. Later steps pass it along without
working, up to the next `stop_on_error`, which is never retried. Kubeflow reuses such a step like any other, so an error
that its arguments do not decide must fail the step itself.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from radloom.errors import InputError, MachineError
from radloom.kubeflow.pod import leave_message

STOPPED = "radloom stops: "  # it marks the lines of the message in a pod's log
PAGE = "The check's page: "  # the message's last line, if there is a page
_FILE = ".error"


class EarlierError(Exception):
    """The error that an earlier step handed on."""


@dataclass
class Ending:
    error: str = ""


@contextmanager
def handing_on_errors(step: str, output: str | None = None) -> Iterator[Ending]:
    """Ends the block at an error in the study, and keeps its message.

    Args:
        step: The step's name, for the message.
        output: The artifact that takes the message to the next step.
    """
    ending = Ending()
    try:
        yield ending
    except EarlierError as error:
        ending.error = str(error)
    except InputError as error:
        ending.error = f"The step {step} stopped:\n{error}"
        if _lies_with_the_machine(error):
            stop(ending.error)
        print(ending.error, file=sys.stderr)
    except Exception as error:
        leave_message(f"{type(error).__name__}: {error}")
        raise
    if ending.error and output:
        Path(output).mkdir(parents=True, exist_ok=True)
        Path(output, _FILE).write_text(ending.error, "utf-8")


def raise_earlier_error(inputs: Sequence[str]) -> None:
    for folder in inputs:
        if Path(folder, _FILE).is_file():
            raise EarlierError(Path(folder, _FILE).read_text("utf-8"))


def stop(message: str) -> NoReturn:
    """Fails the step."""
    print("".join(f"{STOPPED}{line}\n" for line in message.splitlines()), end="", file=sys.stderr)
    leave_message(message)
    sys.exit(2)


def _lies_with_the_machine(error: BaseException | None) -> bool:
    """If in doubt it does: a needless retry costs less than an error that is reused after its cause has gone."""
    while error and not isinstance(error, MachineError | OSError | MemoryError | RuntimeError):
        error = error.__context__
    return error is not None
