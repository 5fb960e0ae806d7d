"""Spreading cases over the cores. Each worker writes to the cache itself, so its death loses only its own batch.

This process works too, while the others start, so that a small cohort never waits for them. Only it loads the
encoder of deep features: each worker hands its views to a thread here, and waits while that embeds them.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from time import monotonic

import SimpleITK as sitk
from joblib.externals.loky import ProcessPoolExecutor

from radloom.errors import MachineError
from radloom.extraction.case import Measured, Work, examine
from radloom.extraction.plan import Plan
from radloom.features.transitions import count_transitions
from radloom.options import Device
from radloom.runtime.environment import ONE_THREAD
from radloom.runtime.progress import progress_bar

_CASES_PER_WORKER, _BATCH_SECONDS, _IDLE_SECONDS = 4, 0.1, 30

Examiner = Callable[[list[Work]], list[Measured]]


def examine_all(work: Sequence[Work], plan: Plan, title: str, jobs: int, device: Device) -> None:
    if not work:
        return
    pending, examine_batch = deque(work), partial(_examine_batch, plan, Path.cwd())

    def drain(run: Examiner) -> None:
        size = least
        try:
            while batch := _take(pending, size):
                started = monotonic()
                finish(run(batch))
                bar.update(len(batch))
                in_time = int(len(batch) * _BATCH_SECONDS / (monotonic() - started + 1e-4))
                size = max(min(in_time, 2 * size, len(pending) // (2 * jobs)), least)  # so that all end together
        finally:
            pending.clear()  # after a failure, so that the others stop

    def feed(worker: ProcessPoolExecutor) -> None:
        ready = worker.submit(examine_batch, [])
        while pending and not ready.done():
            wait([ready], 0.02)
        drain(partial(_examine_in, worker, examine_batch))

    with (
        _embedding(plan, work, device) as (finish, least),
        _itk_threads_restored(),
        progress_bar(title, len(work), "cases") as bar,
        ThreadPoolExecutor(jobs) as feeders,
    ):
        if plan.sets and not any(Path(count_transitions.stats.cache_path or "").glob("transitions.*.nbi")):
            finish(examine_batch(_take(pending, 1)))  # alone, so that the kernels are compiled once
            bar.update()
        others = [feeders.submit(feed, _worker(n)) for n in range(1, min(jobs, len(work) // _CASES_PER_WORKER))]
        drain(examine_batch)
        for other in others:
            other.result()


def examine_here(work: Work, plan: Plan, device: Device) -> None:
    """One case, in this process and without a progress bar. ITK stays on one thread afterwards."""
    with _embedding(plan, [work], device) as (finish, _):
        finish(_examine_batch(plan, Path.cwd(), [work]))


@contextmanager
def _embedding(
    plan: Plan, work: Sequence[Work], device: Device
) -> Iterator[tuple[Callable[[list[Measured]], None], int]]:
    """A function that adds the deep features to cases and saves them, and how many cases fill the encoder's batch."""
    if plan.deep is None or not any(each.measuring for each in work):
        yield (lambda _: None), 1
        return
    from radloom.features.deep.encoder import encoding
    from radloom.models.device import choose_device

    def finish(cases: list[Measured]) -> None:
        rois = [roi for case in cases for roi in case.views]
        for (measurement, _), features in zip(rois, encoder.features([views for _, views in rois]), strict=True):
            measurement.update(features)
        for case in cases:
            case.save()

    with encoding(plan.deep.weights, plan.deep.view_sizes, choose_device(device)) as encoder:
        rois_of_a_case = len(plan.pairings) * (plan.perturbations + 1)
        yield finish, max(min(encoder.batch_sizes.values()) // rois_of_a_case, 1)


@contextmanager
def _itk_threads_restored() -> Iterator[None]:
    threads = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
    try:
        yield
    finally:
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)


@cache
def _worker(number: int) -> ProcessPoolExecutor:
    """Kept for the next stage, since it takes a second to start."""
    return ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env=ONE_THREAD)


def _take(pending: deque[Work], count: int) -> list[Work]:
    batch: list[Work] = []
    with suppress(IndexError):
        while len(batch) < count:
            batch.append(pending.popleft())
    return batch


def _examine_batch(plan: Plan, folder: Path, batch: list[Work]) -> list[Measured]:
    os.chdir(folder)  # paths are relative to it, and a worker outlives the call that started it
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)  # the cores go to cases
    return examine(batch, plan)


def _examine_in(worker: ProcessPoolExecutor, examine_batch: Examiner, batch: list[Work]) -> list[Measured]:
    try:
        return worker.submit(examine_batch, batch).result()
    except BrokenProcessPool:
        _worker.cache_clear()
        raise MachineError(
            f"A worker died, most likely for lack of memory, at or soon after case {batch[0].case.id}. "
            "The finished cases are cached. Run again to resume, with fewer --jobs."
        ) from None
