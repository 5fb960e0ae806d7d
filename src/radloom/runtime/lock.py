"""Keeps two runs on one folder from mixing their results. The lock goes with the process, however that ends."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import ReadWriteLock, Timeout

from radloom.errors import InputError


@contextmanager
def locked(folder: Path, part: str = "results", *, shared: bool = False) -> Iterator[None]:
    """Locks the results folder that holds `folder`, in which the lock lies.

    Shards and the training of different models can share a folder, since none writes what another reads.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            lock = held.enter_context(closing(ReadWriteLock(folder / f"{part}.lock", 2, is_singleton=False)))
            held.enter_context(lock.read_lock() if shared else lock.write_lock())
        except Timeout:
            raise InputError(f"Another radloom is at work in {folder.parent}. Wait, or choose another --out.") from None
        except sqlite3.Error as error:
            raise InputError(f"{folder} cannot be written ({error}). Check the disk's space.") from None
        yield
