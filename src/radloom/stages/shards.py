"""Work on a study's splits, in shards that run side by side and survive an interruption."""

from collections.abc import Callable

from joblib import Parallel, delayed

from radloom.stages.progress import progress_bar
from radloom.stages.study import Split, Study

_CPU_SHARD = 5  # splits; a stack of five is as fast per network as any larger one
_CELLS_AT_ONCE = 50_000_000  # of the training sets of one shard; it bounds the memory


def work_in_shards(
    title: str,
    study: Study,
    work: Callable[[list[Split], int], None],
    finished: Callable[[Split], bool],
    jobs: int,
    *,
    device: str,
    in_processes: bool = False,
) -> None:
    """Call `work(splits, threads)` for each shard that has an unfinished split.

    Shards do not depend on `jobs`, so neither do results. Threads start at once; work that spends its time in
    Python, as tuning does, is worth the seconds that processes take to start.
    """
    on_gpu = device != "cpu" and _has_gpu(device)
    splits = study.splits
    size = max(min(len(splits) if on_gpu else _CPU_SHARD, _CELLS_AT_ONCE // study.X.size), 1)
    shards = [splits[start : start + size] for start in range(0, len(splits), size)]
    shards = [shard for shard in shards if not all(map(finished, shard))]
    workers = 1 if on_gpu else max(min(jobs, len(shards)), 1)
    with progress_bar(title, len(splits), "splits", done=len(splits) - sum(map(len, shards))) as bar:
        pool = Parallel(workers, prefer="processes" if in_processes else "threads", return_as="generator", batch_size=1)
        for _, shard in zip(pool(delayed(work)(shard, jobs // workers) for shard in shards), shards, strict=True):
            bar.update(len(shard))


def _has_gpu(device: str) -> bool:
    from radloom.models.engine import choose_device

    return choose_device(device).type == "cuda"
