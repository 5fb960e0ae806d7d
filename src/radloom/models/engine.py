"""The one training loop. It trains any number of networks, in stacks.

Each member of a stack streams its own shuffled batches and counts its own epochs, so that it learns what it would
have learnt alone. Members that are done leave the stack.
"""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from threading import Event

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from radloom.models.arrays import on_device
from radloom.models.device import choose_device
from radloom.models.network import Batch, Task, Trained
from radloom.models.stack import LearningStack, Stack, input_width, padded_stack

# Parameters per stack. On a CPU a stack is fastest while it stays in cache, with its optimiser's state.
_STACK_SIZE = {"cpu": 600_000, "cuda": 100_000_000}
_FILLER = -1  # the row of zeros that fills up a short batch


def train(tasks: Sequence[Task], device: str = "auto", jobs: int = 1) -> list[Trained]:
    """`jobs` threads each take whole stacks, so their number changes no result."""
    target, tasks = choose_device(device), [_without_empty_rows(task) for task in tasks]
    results: dict[int, Trained] = {}
    cancelled = Event()

    def run(numbers: list[int]) -> None:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # Adam's moments decay into denormals, which are slow; this thread only
        with torch.no_grad(), np.errstate(all="ignore"):  # a network that diverged is reported when it predicts
            trained = _train_stack([tasks[number] for number in numbers], target, cancelled)
        results.update(zip(numbers, trained, strict=True))

    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(jobs if target.type == "cpu" else 1)
    try:
        with _blas().limit(limits=1):
            list(pool.map(run, _stacks(tasks, target.type)))
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
    return [results[number] for number in range(len(tasks))]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _without_empty_rows(task: Task) -> Task:
    """A batch larger than the training set would be mostly filler. Rounded up, so that folds still share a size."""
    rows = -(-(len(task.inputs) - len(task.held_out)) // 8) * 8
    return replace(task, optimiser=task.optimiser._replace(batch_size=min(task.optimiser.batch_size, rows)))


def _stacks(tasks: Sequence[Task], device: str) -> list[list[int]]:
    """Tasks that can share a step, in even stacks of similar networks.

    A GPU pads narrow networks for free. On a CPU padding costs arithmetic, and makes a network's rounding depend
    on its neighbours, so there only networks of one shape share a stack.
    """
    parameters = [sum(layer.weight.size for layer in task.layers) for task in tasks]
    groups = defaultdict(list)
    for number in sorted(range(len(tasks)), key=lambda number: -parameters[number]):
        task = tasks[number]
        widths = input_width(task.layers), *(len(layer.bias) for layer in task.layers)
        groups[task.objective, task.optimiser, widths if device == "cpu" else len(widths)].append(number)
    return [
        stack.tolist()
        for group in groups.values()
        for stack in np.array_split(
            group, min(len(group), -(-len(group) * parameters[group[0]] // _STACK_SIZE[device]))
        )
    ]


class _Member:
    """Where one task stands: the batches left in its epoch, and its best epoch so far."""

    def __init__(self, task: Task, slot: int):
        self.task, self.slot = task, slot
        self.rng = np.random.default_rng(task.seed)
        self.training_rows = np.delete(np.arange(len(task.inputs)), task.held_out)
        self.epoch = self.best_epoch = 0
        self.losses: list[float] = []
        self.shuffle()

    def shuffle(self) -> None:
        size, count = self.task.optimiser.batch_size, len(self.training_rows)
        rows = np.full(count + -count % size, _FILLER)
        rows[:count] = self.rng.permutation(self.training_rows)
        self.rows = rows.reshape(-1, size)
        self.draws = self.rng.random(self.rows.shape, np.float32)

    def take(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        taken = self.rows[:steps], self.draws[:steps]
        self.rows, self.draws = self.rows[steps:], self.draws[steps:]
        return taken

    def end_epoch(self, loss: float | None) -> bool:
        """Whether the present weights are the ones to keep."""
        self.epoch += 1
        if loss is not None:
            self.losses.append(loss)
        if loss is None or loss < self.losses[self.best_epoch]:
            self.best_epoch = self.epoch
        return self.best_epoch == self.epoch and (loss is not None or self.done)

    @property
    def done(self) -> bool:
        return self.epoch >= self.task.epochs or self.epoch - self.best_epoch > max(self.task.patience - 1, 0)


class _Rows:
    """The members' data on the device."""

    def __init__(self, tasks: Sequence[Task], device: torch.device):
        self.device = device
        self.height = max(len(task.inputs) for task in tasks) + 1
        width = max(input_width(task.layers) for task in tasks)
        stacks = [
            padded_stack([task.inputs for task in tasks], device, self.height, width),
            padded_stack([task.targets for task in tasks], device, self.height),
            padded_stack([task.weights for task in tasks], device, self.height),
        ]
        self.tables = [stack.reshape(-1, stack.shape[-1]) for stack in stacks]
        self._last_held_out: tuple[list[_Member], Batch] | None = None

    def batch(self, members: Sequence[_Member], rows: np.ndarray, draws: np.ndarray) -> Batch:
        """`rows` and `draws` are [..., member, row]. Weights are scaled so that a loss is a mean over real rows."""
        index = np.array([[member.slot * self.height] for member in members]) + rows % self.height
        counts = (rows != _FILLER).sum(axis=-1, keepdims=True, dtype=np.float32)
        index, counts, draws = (on_device(array, self.device) for array in (index, counts, draws))
        inputs, targets, weights = (table[index] for table in self.tables)
        return Batch(inputs, targets, weights / counts[..., None], draws[..., None])

    def held_out(self, members: list[_Member]) -> Batch:
        """The same in every epoch, with evenly spread draws, so that losses compare."""
        if self._last_held_out is None or self._last_held_out[0] != members:
            rows = np.full((len(members), max(len(member.task.held_out) for member in members)), _FILLER)
            draws = np.zeros(rows.shape, np.float32)
            for member, its_rows, its_draws in zip(members, rows, draws, strict=True):
                count = len(member.task.held_out)
                its_rows[:count], its_draws[:count] = member.task.held_out, (np.arange(count) + 0.5) / count
            self._last_held_out = members, self.batch(members, rows, draws)
        return self._last_held_out[1]


def _train_stack(tasks: Sequence[Task], device: torch.device, cancelled: Event) -> list[Trained]:
    objective = tasks[0].objective
    best = Stack.of([task.layers for task in tasks], device)  # it stays on the device until all are done
    stack = LearningStack(best.parameters, tasks[0].optimiser)
    data = _Rows(tasks, device)
    members = active = [_Member(task, slot) for slot, task in enumerate(tasks)]
    judged = [place for place, task in enumerate(tasks) if len(task.held_out)]
    for place, loss in _held_out_losses(stack, data, active, judged).items():
        active[place].losses.append(loss)  # the start competes too: training may not improve on a good one
    while active and not cancelled.is_set():
        steps = min(len(member.rows) for member in active)  # until the next member ends an epoch
        rows, draws = (np.array(part).swapaxes(0, 1) for part in zip(*(m.take(steps) for m in active), strict=True))
        for batch in zip(*data.batch(active, rows, draws), strict=True):
            objective.backpropagate(stack, Batch(*batch))
            stack.step()

        ending = [place for place, member in enumerate(active) if not len(member.rows)]
        losses = _held_out_losses(stack, data, active, [place for place in ending if len(active[place].task.held_out)])
        improved = []
        for place in ending:
            if active[place].end_epoch(losses.get(place)):
                improved.append(place)
            active[place].shuffle()
        if improved:
            best.replace([active[place].slot for place in improved], stack.selected(improved))
        going = [place for place, member in enumerate(active) if not member.done]
        if len(going) < len(active):
            stack.keep(going)
            active = [active[place] for place in going]

    networks = best.networks(like=[task.layers for task in tasks])
    return [Trained(layers, member.losses) for layers, member in zip(networks, members, strict=True)]


def _held_out_losses(stack: Stack, data: _Rows, active: Sequence[_Member], places: list[int]) -> dict[int, float]:
    if not places:
        return {}
    members = [active[place] for place in places]
    if len(places) < len(active):
        stack = stack.selected(places)
    losses = members[0].task.objective.loss(stack, data.held_out(members))
    return dict(zip(places, losses.tolist(), strict=True))
