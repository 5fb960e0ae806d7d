"""Why a request gets no prediction, by the status that it is answered with."""

from radloom.errors import InputError, MachineError


class UnauthorisedError(InputError):
    """The token is missing or wrong."""


class TooSlowError(InputError):
    """The upload did not arrive in time."""


class TooLargeError(InputError):
    """The request, or what it unpacks to, is over a limit."""


_STATUSES = {UnauthorisedError: 401, TooSlowError: 408, TooLargeError: 413, MachineError: 503}


def status_of(error: InputError) -> int:
    return _STATUSES.get(type(error), 422)
