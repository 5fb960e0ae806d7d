"""Settings of the whole process that hold during a call, and are then put back."""

import atexit
import gc
import logging
import os
import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from numbers import Integral
from threading import Lock

from radloom.errors import InputError
from radloom.runtime.environment import ONE_THREAD


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Sets `variables`. Afterwards it also undoes what libraries have set, as several do when they are imported."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before.items() - os.environ.items())


@contextmanager
def log_level(name: str, level: int | str) -> Iterator[None]:
    logger = logging.getLogger(name)
    before = logger.level
    logger.setLevel(level)
    try:
        yield
    finally:
        logger.setLevel(before)


class _CommandSettings:
    """Makes a call from Python compute as a command does. Of calls that overlap, the last to end restores."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._calls = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock, ExitStack() as stack:
            if not self._calls:
                stack.enter_context(environment({}))
                stack.enter_context(_one_blas_thread())
                stack.enter_context(_random_states_restored())
                self._restore = stack.pop_all()
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._restore.close()


command_settings = _CommandSettings()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    from threadpoolctl import threadpool_limits

    if not ONE_THREAD.items() <= os.environ.items():
        import scipy.linalg  # noqa: F401  only a loaded BLAS can be limited, and this loads NumPy's and SciPy's
    with threadpool_limits(1, user_api="blas"):
        yield


@contextmanager
def _random_states_restored() -> Iterator[None]:
    """radloom seeds generators of its own, but some libraries draw from the global ones."""
    import numpy as np

    of_python, of_numpy = random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)  # noqa: NPY002


@contextmanager
def plain_matplotlib() -> Iterator[None]:
    """Keeps a notebook's theme out of the figures."""
    with ExitStack() as stack:
        if matplotlib := sys.modules.get("matplotlib"):
            stack.enter_context(matplotlib.rc_context())
            matplotlib.rc_file_defaults()
        yield


def collect_garbage_rarely() -> None:
    """For the rest of the process. Libraries make a million lasting objects as they are imported.

    By default Python searches them for cycles again and again, and at exit. That is a third of a short command's time.
    """
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)


def cores(jobs: int | None) -> int:
    """All of them, unless `jobs` says how many."""
    with environment({}):  # importing joblib sets a variable
        from joblib import cpu_count

    if jobs is None or jobs == -1:
        return cpu_count()
    if not isinstance(jobs, Integral) or jobs < 1:
        raise InputError(f"jobs must be a whole number, 1 or more, or None for all cores; got {jobs!r}.")
    return int(jobs)
