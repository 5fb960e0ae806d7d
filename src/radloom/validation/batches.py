"""Work on a dataset's splits, in batches that run side by side and survive an interruption."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import ceil

from joblib import Parallel, delayed, parallel_config

from radloom.runtime.progress import progress_bar
from radloom.runtime.shards import Shard
from radloom.validation.dataset import Dataset
from radloom.validation.splits import Split

_CPU_BATCH = 5  # splits; a stack of five is as fast per network as any larger one
_CELLS_AT_ONCE = 50_000_000  # of the training sets of one batch; it bounds the memory


def cpu_batches(dataset: Dataset) -> list[Sequence[Split]]:
    """They depend neither on cores nor on shards, so neither do results."""
    return _batched(dataset.all_splits, _CPU_BATCH, dataset)


def work_in_batches(
    title: str,
    dataset: Dataset,
    work: Callable[[Sequence[Split], int], None],
    finished: Callable[[Split], bool],
    jobs: int,
    *,
    device: str,
    shard: Shard | None,
    in_processes: bool = False,
) -> None:
    """Call `work(splits, threads)` for each batch that has an unfinished split.

    Threads start at once; work that spends its time in Python, as tuning does, is worth the seconds that processes
    take to start.
    """
    own = shard.of(cpu_batches(dataset)) if shard else cpu_batches(dataset)
    batches = [batch for batch in own if not all(map(finished, batch))]
    workers = max(min(jobs, len(batches)), 1)
    if batches and device != "cpu" and _has_gpu(device):
        batches, workers = _batched([split for batch in batches for split in batch], _CELLS_AT_ONCE, dataset), 1
    total = sum(map(len, own))
    backend = parallel_config("loky", inner_max_num_threads=1) if in_processes else parallel_config("threading")
    with backend, progress_bar(title, total, "splits", done=total - sum(map(len, batches))) as bar:
        pool = Parallel(workers, return_as="generator", batch_size=1)
        for _, batch in zip(pool(delayed(work)(batch, jobs // workers) for batch in batches), batches, strict=True):
            bar.update(len(batch))


def _batched(splits: Sequence[Split], most: int, dataset: Dataset) -> list[Sequence[Split]]:
    """Of even size, so that no core is left with the work of five splits and another with one."""
    count = ceil(len(splits) / max(min(most, _CELLS_AT_ONCE // dataset.X.size), 1))
    return [splits[start:stop] for start, stop in pairwise(len(splits) * part // count for part in range(count + 1))]


def _has_gpu(device: str) -> bool:
    from radloom.models.device import choose_device

    return choose_device(device).type == "cuda"
