"""How long the stages took. Their records hold no time, so that they reproduce; the times lie in the cache."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radloom.runtime.files import write_json
from radloom.runtime.stamp import digest
from radloom.workspace.layout import Results


@contextmanager
def timed(results: Results, record: Path, *, finishes: bool) -> Iterator[None]:
    """Around work on the stage that writes `record`.

    The time of shards and of interrupted calls is added to that of the call that `finishes` the stage. A later call
    that gives the same record has only read the cache, and does not count.
    """
    start, folder = time.monotonic(), _folder(results, record)
    try:
        yield
    finally:
        write_json(folder / f"{os.urandom(8).hex()}.part", time.monotonic() - start)
    if finishes:
        parts, total = list(folder.glob("[!.]*.part")), _total(results, record)
        if not total.is_file():
            write_json(total, sum(map(_seconds, parts)))
        for part in parts:
            part.unlink(missing_ok=True)


def duration(results: Results, record: Path) -> float:
    """In seconds. It is 0 for a stage that did not run, or whose results came without the cache."""
    return _seconds(_total(results, record)) if record.is_file() else 0


def _folder(results: Results, record: Path) -> Path:
    return results.durations / record.relative_to(results.folder).with_suffix("")


def _total(results: Results, record: Path) -> Path:
    written = json.loads(record.read_bytes())
    written.pop("inputs", None)
    return _folder(results, record) / f"{digest(written)[:16]}.json"


def _seconds(path: Path) -> float:
    try:
        return float(path.read_bytes())
    except FileNotFoundError:
        return 0
