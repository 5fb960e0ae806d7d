"""GLCM maps. Each direction takes a lane, and only the cells that a window fills are visited."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from radloom.errors import InputError
from radloom.features.glcm import direction_weights, glcm_formulas, mcc_entry
from radloom.features.lanes import LANES, aligned_zeros, as_lanes, total_of, where
from radloom.features.maps.window import Layout, Measure, Window, Windows, borrowed, read_window
from radloom.features.names import FEATURES
from radloom.features.spectrum import HALVINGS, second_eigenvalue
from radloom.runtime.jit import inlined, kernel, subroutine

MAX_MCC_LEVELS = 1024  # in one window; time grows with their cube
_MCC = FEATURES["glcm"].index("MCC")
_OUTSIDE, _FIRST = 1, 2  # numbers of cells: that which takes the pairs that leave the window, and the first real one


class _Cells(NamedTuple):
    """The cells that some direction fills, numbered as they are met. If symmetric, (i, j) and (j, i) are one."""

    numbers: np.ndarray  # [i, j], by ranks from 1; 0 for an empty cell
    ranks: np.ndarray  # [number, (i, j)], from 0
    counts: np.ndarray  # [number, lane]
    joint: np.ndarray  # the counts of the whole matrix, with the transpose added if it is symmetric


class _Histogram(NamedTuple):
    """Totals by a whole number, for only those numbers that occur."""

    places: np.ndarray  # by number, from 1; 0 for one that has not occurred
    numbers: np.ndarray
    totals: np.ndarray  # [place, lane]


def glcm_maps(windows: Windows, names: Collection[str]) -> Measure:
    layout, settings, norm = windows.layout, windows.settings, windows.settings.weightingNorm
    levels = min(len(layout.grey), len(layout.places))  # the most that a window can hold
    with_mcc = "MCC" in names
    if with_mcc and levels > MAX_MCC_LEVELS:
        raise InputError(
            f"a window may hold {levels:,} grey levels; the limit for MCC is {MAX_MCC_LEVELS:,}.",
            "Use wider bins or a smaller radius, or leave MCC out.",
        )
    weights = np.empty(0) if norm is None else direction_weights(windows.lattice, norm)
    most_cells = min(levels**2, 2 * max(len(weights), LANES) * len(layout.places)) + _FIRST
    numbers = 2 * int(layout.grey[-1]) + 1

    def histogram() -> _Histogram:
        size = min(numbers, most_cells)
        return _Histogram(np.zeros(numbers, np.uint32), np.empty(size), aligned_zeros(size))

    def measure(corners: np.ndarray, rows: np.ndarray) -> None:
        counts, joint = aligned_zeros(2, most_cells)
        cells = _Cells(np.zeros((levels + 1,) * 2, np.uint32), np.empty((most_cells, 2), np.uint32), counts, joint)
        cells.numbers[:, 0] = _OUTSIDE
        scratch = cells, histogram(), histogram(), aligned_zeros(2, levels)
        _glcm(layout, windows.room(), corners, rows, *scratch, weights, settings.symmetricalGLCM, with_mcc)

    return measure


@kernel
def _glcm(
    layout: Layout,
    room: Window,
    corners: np.ndarray,
    rows: np.ndarray,
    cells: _Cells,
    sums: _Histogram,
    differences: _Histogram,
    marginals: np.ndarray,
    weights: np.ndarray,
    symmetric: bool,
    with_mcc: bool,
) -> None:
    """With `weights`, all directions add up in the first lane. Without, they take the lanes in turns."""
    layout, room, cells = borrowed(layout), borrowed(room), borrowed(cells)
    sums, differences = borrowed(sums), borrowed(differences)
    rows, marginals, weights = borrowed((rows, marginals, weights))
    highest, offsets, at_once = int(layout.grey[-1]), layout.pair_offsets, len(weights) or LANES
    for number in range(len(corners)):
        window, row = read_window(layout, corners[number], room), rows[number]
        grey, directions = window.grey, 0.0
        for k in range(len(row)):
            row[k] = 0.0
        for start in range(0, len(offsets), at_once):
            end = _count_pairs(window, offsets[start : start + at_once], weights, symmetric, cells)
            ranks, counts = cells.ranks[_FIRST:end], as_lanes(cells.counts[_FIRST:end])
            by_sum, sum_values = _totals(ranks, counts, grey, 1, symmetric, sums)
            by_difference, difference_values = _totals(ranks, counts, grey, -1, symmetric, differences)
            by_row, by_column, total = _marginals(ranks, counts, len(grey), symmetric, as_lanes(marginals))
            joint = _with_transpose(ranks, counts, as_lanes(cells.joint)) if symmetric else counts
            values = glcm_formulas(
                joint, by_row, by_column, grey, by_sum, sum_values, by_difference, difference_values, highest
            )
            directions += total_of(total > 0)
            for k, value in enumerate(values):
                row[k] += total_of(where(total, value, 0.0))
            if with_mcc:
                mcc = 1.0 if len(layout.grey) == 1 else _mcc(ranks, counts, by_row, by_column, total, symmetric)
                row[_MCC] += total_of(where(total, mcc, 0.0))
        for k in range(len(row)):
            row[k] /= directions


@subroutine
def _count_pairs(window: Window, offsets: np.ndarray, weights: np.ndarray, symmetric: bool, cells: _Cells) -> int:
    """Fills `cells`, and gives the first number that is left free."""
    grid, (numbers, ranks, counts, _) = window.grid, cells
    lanes, end = as_lanes(counts), _FIRST
    for v in range(len(window.voxels)):
        voxel = window.voxels[v]
        i = grid[voxel]
        for direction in range(len(offsets)):
            j = grid[np.uint32(voxel + offsets[direction])]
            cell = numbers[i, j]
            if not cell:
                cell = numbers[i, j] = np.uint32(end)
                if symmetric:
                    numbers[j, i] = cell
                ranks[cell, 0], ranks[cell, 1], lanes[cell] = i - 1, j - 1, 0.0
                end += 1
            if len(weights):
                counts[cell, 0] += weights[direction]
            else:
                counts[cell, direction] += 1
    for used in range(_FIRST, end):
        row, column = ranks[used, 0] + 1, ranks[used, 1] + 1
        numbers[row, column] = numbers[column, row] = 0
    return end


@subroutine
def _totals(
    ranks: np.ndarray, counts: np.ndarray, grey: np.ndarray, sign: int, symmetric: bool, histogram: _Histogram
) -> tuple[np.ndarray, np.ndarray]:
    """The totals by |i + sign * j|, and the values of it that occur."""
    places, numbers, totals = histogram.places, histogram.numbers, as_lanes(histogram.totals)
    found, copies = 0, 2.0 if symmetric else 1.0
    for cell in range(len(counts)):
        number = np.uint32(abs(grey[ranks[cell, 0]] + sign * grey[ranks[cell, 1]]))
        if not places[number]:
            numbers[found], totals[found] = number, 0.0
            places[number] = found = found + 1
        totals[np.uint32(places[number] - 1)] += copies * counts[cell]
    for place in range(found):
        places[np.uint32(numbers[place])] = 0
    return totals[:found], numbers[:found]


@inlined
def _marginals(
    ranks: np.ndarray, counts: np.ndarray, n: int, symmetric: bool, room: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The totals by row and by column, and of all."""
    by_row, total = room[0, :n], 0.0
    by_column = by_row if symmetric else room[1, :n]
    for rank in range(n):
        by_row[rank] = by_column[rank] = 0.0
    for cell in range(len(counts)):
        by_row[ranks[cell, 0]] += counts[cell]
        by_column[ranks[cell, 1]] += counts[cell]
    for rank in range(n):
        total += by_row[rank]
    return by_row, by_column, total


@inlined
def _with_transpose(ranks: np.ndarray, counts: np.ndarray, room: np.ndarray) -> np.ndarray:
    """A cell off the diagonal comes twice, and one on it doubles."""
    end = 0
    for cell in range(len(counts)):
        on_diagonal = ranks[cell, 0] == ranks[cell, 1]
        room[end] = room[end + 1] = counts[cell] * (1 + on_diagonal)
        end += 2 - on_diagonal
    return room[:end]


@subroutine
def _mcc(
    ranks: np.ndarray, counts: np.ndarray, by_row: np.ndarray, by_column: np.ndarray, total: float, symmetric: bool
) -> float:
    n = len(by_row)
    matrix = as_lanes(np.zeros((n, n, LANES)))
    for cell in range(len(counts)):
        i, j = ranks[cell, 0], ranks[cell, 1]
        entry = mcc_entry(counts[cell], by_row[i], by_column[j], total)
        matrix[i, j] += entry
        if symmetric:
            matrix[j, i] += entry
    if symmetric:
        return second_eigenvalue(matrix, HALVINGS)
    square = as_lanes(np.zeros((n, n, LANES)))  # its eigenvalues are the squares of the singular values
    for cell in range(len(counts)):
        i, j = ranks[cell, 0], ranks[cell, 1]
        for k in range(i + 1):
            square[i, k] += matrix[i, j] * matrix[k, j]
    return np.sqrt(second_eigenvalue(square, HALVINGS + 14))  # more, since the root magnifies an error near 0
