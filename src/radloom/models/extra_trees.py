"""Extremely randomised regression trees (Geurts et al. 2006), which are most of the time of `auto`.

A node tries one random threshold in each of sqrt(d) random features, and keeps the split that leaves the least squared
error. Those features are neighbouring columns of a shuffled table, so that they are tried side by side in vector lanes.
That is several times as fast as scikit-learn's trees, which try one at a time.
"""

from math import isqrt

import numpy as np

from radloom.inference.trees import Trees
from radloom.runtime.jit import kernel

_LEAST_LEAF = 2  # rows
_TREES_PER_SHUFFLE = 20
_ROWS, _WEIGHT, _RESPONSES = range(3)  # the columns of what is summed over a node's rows


def extra_trees(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, count: int, seed: int) -> Trees:
    """`targets` are [row, output]. A leaf predicts the weighted mean of its rows."""
    rng, (rows, width) = np.random.default_rng(seed), inputs.shape
    inputs, tried = np.ascontiguousarray(inputs, np.float32), isqrt(width)
    terms = np.column_stack([np.ones(rows), weights, weights[:, None] * targets])
    targets = np.ascontiguousarray(targets, float)

    most = count * rows  # with two rows to a leaf, a tree has no more nodes than rows
    roots, features, thresholds = np.zeros(count, int), np.zeros(most, np.int32), np.zeros(most)
    children, values = np.zeros((most, 2), np.int32), np.zeros((most, targets.shape[1]))
    used = 0
    for tree in range(count):
        if tree % _TREES_PER_SHUFFLE == 0:
            columns = np.resize(rng.permutation(width), width + tried - 1)  # it wraps around, so none is tried less
            shuffled = inputs.take(columns, axis=1)
        roots[tree] = used
        used = _grow(shuffled, columns, tried, targets, terms, rng, (features, thresholds, children, values), used)
    return Trees(roots, *(array[:used].copy() for array in (features, thresholds, children, values)))


@kernel
def _grow(
    table: np.ndarray,
    columns: np.ndarray,
    tried: int,
    targets: np.ndarray,
    terms: np.ndarray,
    rng: np.random.Generator,
    nodes: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    root: int,
) -> int:
    """Writes one tree into `nodes`, from `root` on, and gives the number of the next free node."""
    features, thresholds, children, values = nodes
    order, spare = np.arange(len(table)), np.empty(len(table), np.int64)
    cuts, highest = np.empty(tried, np.float32), np.empty(tried, np.float32)
    totals, below = np.empty(terms.shape[1]), np.empty((terms.shape[1], tried))
    width, used = len(columns) - tried + 1, root + 1
    waiting = [(root, 0, len(table))]
    while waiting:
        node, start, stop = waiting.pop()
        rows, best = order[start:stop], -1
        is_pure = _sum_up(terms, targets, rows, totals)
        if len(rows) >= 2 * _LEAST_LEAF and not is_pure:
            first = int(rng.random() * width)
            for _ in range(-(-width // tried)):  # on to the next columns, if these are all constant
                if _draw_cuts(table, rows, first, rng, cuts, highest):
                    best = _best_cut(table, terms, rows, first, cuts, totals, below)
                    break
                first = (first + tried) % width
        if best < 0:
            children[node, 0] = children[node, 1] = node
            for output in range(values.shape[1]):
                values[node, output] = totals[_RESPONSES + output] / totals[_WEIGHT]
            continue
        middle = start + _partition(table[:, first + best], cuts[best], rows, spare)
        features[node], thresholds[node] = columns[first + best], cuts[best]
        children[node, 0], children[node, 1] = used, used + 1
        waiting.append((used + 1, middle, stop))
        waiting.append((used, start, middle))
        used += 2
    return used


@kernel
def _sum_up(terms: np.ndarray, targets: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> bool:
    """Fills `totals`, and tells whether all rows have the same targets."""
    for term in range(len(totals)):
        total = 0.0
        for row in rows:
            total += terms[row, term]
        totals[term] = total
    for row in rows:
        for output in range(targets.shape[1]):
            if targets[row, output] != targets[rows[0], output]:
                return False
    return True


@kernel
def _draw_cuts(
    table: np.ndarray, rows: np.ndarray, first: int, rng: np.random.Generator, cuts: np.ndarray, highest: np.ndarray
) -> bool:
    """Fills `cuts` with a uniform threshold within each column's range, and tells whether any column varies."""
    for lane in range(len(cuts)):
        cuts[lane], highest[lane] = np.inf, -np.inf
    for row in rows:
        cells = table[row, first:]
        for lane in range(len(cuts)):
            cuts[lane] = cells[lane] if cells[lane] < cuts[lane] else cuts[lane]
            highest[lane] = cells[lane] if cells[lane] > highest[lane] else highest[lane]
    varies = False
    for lane in range(len(cuts)):
        varies |= highest[lane] > cuts[lane]
        cuts[lane] += rng.random() * (highest[lane] - cuts[lane])
    return varies


@kernel
def _best_cut(
    table: np.ndarray,
    terms: np.ndarray,
    rows: np.ndarray,
    first: int,
    cuts: np.ndarray,
    totals: np.ndarray,
    below: np.ndarray,
) -> int:
    """The lane whose cut explains most, or -1 if each leaves too few rows on one side."""
    below.fill(0)
    for row in rows:
        cells = table[row, first:]
        for term in range(len(totals)):
            value, sums = terms[row, term], below[term]
            for lane in range(len(cuts)):
                sums[lane] += value if cells[lane] <= cuts[lane] else 0.0
    best, most = -1, -1.0
    for lane in range(len(cuts)):
        left = right = 0.0
        for term in range(_RESPONSES, len(totals)):
            left += below[term, lane] ** 2
            right += (totals[term] - below[term, lane]) ** 2
        explained = left / below[_WEIGHT, lane] + right / (totals[_WEIGHT] - below[_WEIGHT, lane])
        if _LEAST_LEAF <= below[_ROWS, lane] <= len(rows) - _LEAST_LEAF and explained > most:
            best, most = lane, explained
    return best


@kernel
def _partition(column: np.ndarray, cut: float, rows: np.ndarray, spare: np.ndarray) -> int:
    """Moves the rows up to the cut to the front, without a branch, and counts them."""
    front = back = 0
    for row in rows:
        rows[front] = spare[back] = row
        is_below = column[row] <= cut
        front += is_below
        back += not is_below
    for place in range(back):
        rows[front + place] = spare[place]
    return front
