"""Keeps two runs on one folder from mixing their results. The lock goes with the process, however that ends."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from filelock import ReadWriteLock, Timeout

from radloom.errors import InputError
from radloom.stages.files import Results


@contextmanager
def holding(results: Results, part: str = "results", *, shared: bool = False) -> Iterator[None]:
    """Shards and the training of different models can share a folder, since none writes what another reads."""
    results.cache.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            lock = held.enter_context(closing(ReadWriteLock(results.cache / f"{part}.lock", 2, is_singleton=False)))
            held.enter_context(lock.read_lock() if shared else lock.write_lock())
        except Timeout:
            raise InputError(
                f"Another radloom is at work in {results.folder}. Wait, or choose another --out."
            ) from None
        except sqlite3.Error as error:
            raise InputError(f"{results.cache} cannot be written ({error}). Check the disk's space.") from None
        yield
