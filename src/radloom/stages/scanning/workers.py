"""Spreading cases over the cores. Each worker writes to the cache itself, so its death loses only its own case."""

from collections.abc import Mapping
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from joblib import Parallel, delayed, parallel_config

from radloom.cohort.manifest import Case
from radloom.errors import InputError, listing
from radloom.stages.progress import progress_bar
from radloom.stages.scanning.measure import Entry, examine
from radloom.stages.scanning.plan import Plan


def examine_all(work: Mapping[Entry, Case], plan: Plan, measuring: bool, jobs: int) -> None:
    if not work:
        return
    here, pending = Path.cwd(), dict(work)
    workers = max(min(jobs, len(work) // 4), 1)  # a worker takes a second to start
    with (
        progress_bar("extract" if measuring else "check", len(work), "cases") as bar,
        parallel_config("loky", inner_max_num_threads=1),
    ):
        first, *others = work
        # The first case runs here, so that new kernels are compiled once and not by every worker.
        for entries, count in (([first], 1), (others, workers)):
            tasks = (delayed(_examined)(work[entry], plan, entry, measuring, here) for entry in entries)
            try:
                for entry in Parallel(count, return_as="generator_unordered")(tasks):
                    del pending[entry]
                    bar.update()
            except BrokenProcessPool:
                part = "features" if measuring else "inspection"
                lost = [case.id for entry, case in pending.items() if entry.read(part) is None]
                raise InputError(
                    f"A worker died, most likely for lack of memory, at or soon after case {listing(lost[:workers])}. "
                    "The finished cases are cached. Run again to resume, with fewer --jobs."
                ) from None


def _examined(case: Case, plan: Plan, entry: Entry, measuring: bool, folder: Path) -> Entry:
    examine(case, plan, entry, measuring, folder)
    return entry
