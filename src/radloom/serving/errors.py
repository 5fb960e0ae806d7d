"""Why a request gets no prediction. Any other `InputError` is answered with 422."""

from typing import ClassVar

from radloom.errors import InputError


class RefusalError(InputError):
    status: ClassVar[int]


class UnauthorisedError(RefusalError):
    status = 401


class TooSlowError(RefusalError):
    status = 408


class TooLargeError(RefusalError):
    status = 413


class UnavailableError(RefusalError):
    status = 503
