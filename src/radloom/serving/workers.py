"""The processes that work on cases. A file that crashes or stalls a reader costs only its own request."""

import logging
import multiprocessing
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

from radloom.errors import InputError, MachineError
from radloom.runtime.process import environment
from radloom.serving.fields import Submission
from radloom.serving.predictor import Answer, Predictor

# Else glibc returns a scan's arrays to the system after each case, and a third of the next goes on getting them back.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
_logger = logging.getLogger("radloom.study")


class Worker:
    """One process, which is started again if it has died.

    Args:
        new_predictor: Called in the process.
        timeout: The seconds that a case may take.
    """

    _is_ready: bool

    def __init__(self, new_predictor: Callable[[], Predictor], timeout: float):
        self._new_predictor, self._timeout = new_predictor, timeout
        self._start()

    def answer(self, submission: Submission, scratch: Path) -> Answer:
        if not self._process.is_alive():
            self.stop()
            self._start()
        try:
            self.wait_until_ready()
        except InputError as error:  # which is not the request's fault
            raise MachineError(f"A worker cannot start. {error}") from None
        with suppress(BrokenPipeError):  # the reply tells
            self._pipe.send((submission, scratch))
        return self._reply(self._timeout)

    def wait_until_ready(self) -> None:
        if not self._is_ready:
            self._reply(None)  # the first start may compile for minutes
            self._is_ready = True

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_work, args=(self._new_predictor, other_end), daemon=True)
        with environment(_KEEP_FREED_MEMORY):
            self._process.start()
        other_end.close()
        self._is_ready = False

    def _reply(self, timeout: float | None) -> Any:
        try:
            if not self._pipe.poll(timeout):
                raise TimeoutError
            reply = self._pipe.recv()
        except (EOFError, OSError) as error:
            self.stop()
            self._start()
            if isinstance(error, TimeoutError):
                cause, fix = f"The case took more than {timeout} s.", "Crop it, or raise the server's --timeout."
            else:
                cause, fix = "The worker died, for lack of memory or on a damaged file.", "Check the files, and retry."
            raise MachineError(cause, fix) from None
        if isinstance(reply, InputError):
            raise reply
        return reply


class Workers:
    """`count` workers, with the arguments of `Worker`. At most that many threads may call `answer` at once."""

    def __init__(self, count: int, new_predictor: Callable[[], Predictor], timeout: float):
        self._count, self._arguments = count, (new_predictor, timeout)
        self._idle: SimpleQueue[Worker] = SimpleQueue()

    @contextmanager
    def running(self) -> Iterator[None]:
        """From the time when all are ready."""
        workers = [Worker(*self._arguments)]
        try:
            workers[0].wait_until_ready()  # alone, so that the kernels are compiled once
            workers += [Worker(*self._arguments) for _ in range(1, self._count)]
            for worker in workers:
                worker.wait_until_ready()
                self._idle.put(worker)
            yield
        finally:
            for worker in workers:
                worker.stop()

    def answer(self, submission: Submission, scratch: Path) -> Answer:
        worker = self._idle.get()
        try:
            return worker.answer(submission, scratch)
        finally:
            self._idle.put(worker)


def _work(new_predictor: Callable[[], Predictor], pipe: Connection) -> None:
    """Until the server closes the pipe, or dies."""
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group, they must not cut a case short
        signal.signal(number, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        try:
            predictor = new_predictor()
            with TemporaryDirectory() as scratch:
                predictor.warm_up(Path(scratch))
        except InputError as error:
            pipe.send(error)
            return
        pipe.send(None)
        while True:
            pipe.send(_answer_or_error(predictor, *pipe.recv()))


def _answer_or_error(predictor: Predictor, submission: Submission, scratch: Path) -> Answer | InputError:
    try:
        return predictor.answer(submission, scratch)
    except InputError as error:
        return error
    except MemoryError:
        return MachineError("There is not enough memory for the case.", "Crop it, or use fewer --jobs.")
    except Exception as error:  # readers raise anything on a damaged file. The message may quote it, so is not logged
        _logger.error(f"{type(error).__name__} in a worker:\n{''.join(traceback.format_tb(error.__traceback__))}")
        return InputError(
            f"The case cannot be measured ({type(error).__name__}).", "Check its files, or export them again."
        )
