"""GLCM maps. Each direction takes a lane, and only the cells that a window fills are visited."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from radloom.errors import InputError
from radloom.features.glcm import direction_weights, glcm_formulas, mcc_entry
from radloom.features.lanes import LANES, aligned_zeros, as_lanes, total_of, where
from radloom.features.maps.window import Layout, Measure, Window, Windows, borrowed, read_window
from radloom.features.names import FEATURES
from radloom.features.spectrum import second_eigenvalue
from radloom.runtime.jit import inlined, kernel, subroutine

MAX_MCC_LEVELS = 1024  # in one window; time grows with their cube
_MCC = FEATURES["glcm"].index("MCC")
# MCC is found to 1e-10. That of an asymmetric matrix is a root, which magnifies an error near 0.
_HALVINGS, _HALVINGS_OF_SQUARE = 32, 54


class _Cells(NamedTuple):
    """The cells that some direction fills, numbered from 1. If the matrix is symmetric, (i, j) stands for (j, i)."""

    numbers: np.ndarray  # [i, j], by ranks from 1. An empty cell has 0, as has a pair that leaves the window
    ranks: np.ndarray  # [number, (i, j)], from 0
    counts: np.ndarray  # [number, lane]
    copies: np.ndarray  # by number: 2 for a cell that stands for its mirror image too, or else 1


class _Histogram(NamedTuple):
    """Totals by a whole number, for only those numbers that occur."""

    places: np.ndarray  # by number; all 0 between windows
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
    most_cells = min(levels**2, max(len(weights), LANES) * len(layout.places)) + 2  # with number 0 and a spare one
    numbers = 2 * int(layout.grey[-1]) + 1

    def histogram() -> _Histogram:
        size = min(numbers, most_cells)
        return _Histogram(np.zeros(numbers, np.uint32), np.empty(size + 1), aligned_zeros((size,)))

    def measure(corners: np.ndarray, rows: np.ndarray) -> None:
        by_ranks, ranks = np.zeros((levels + 1, levels + 1), np.uint32), np.empty((most_cells, 2), np.uint32)
        cells = _Cells(by_ranks, ranks, aligned_zeros((most_cells,)), np.empty(most_cells))
        scratch = cells, histogram(), histogram(), aligned_zeros((2, levels))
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
            ranks, counts, copies = _count_pairs(window, offsets[start : start + at_once], weights, symmetric, cells)
            by_sum, sum_values = _totals(ranks, counts, copies, grey, 1, sums)
            by_gap, gaps = _totals(ranks, counts, copies, grey, -1, differences)
            by_row, by_column, total = _marginals(ranks, counts, copies, len(grey), symmetric, as_lanes(marginals))
            values = glcm_formulas(counts, copies, by_row, by_column, grey, by_sum, sum_values, by_gap, gaps, highest)
            directions += total_of(total > 0)
            for k, value in enumerate(values):
                row[k] += total_of(where(total, value, 0.0))
            if with_mcc:
                mcc = 1.0 if len(layout.grey) == 1 else _mcc(ranks, counts, by_row, by_column, total, symmetric)
                row[_MCC] += total_of(where(total, mcc, 0.0))
        for k in range(len(row)):
            row[k] /= directions


@subroutine
def _count_pairs(
    window: Window, offsets: np.ndarray, weights: np.ndarray, symmetric: bool, cells: _Cells
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ranks, counts and copies of the cells. Three passes cost less than asking of each pair if its cell is new."""
    grid, n, (numbers, ranks, counts, copies) = window.grid, len(window.grey), cells
    for voxel in window.voxels:
        row = numbers[grid[voxel]]
        for offset in offsets:
            row[grid[np.uint32(voxel + offset)]] = 1

    end = 1
    for i in range(1, n + 1):
        numbers[i, 0] = 0
        for j in range(1, i + 1 if symmetric else n + 1):
            filled = numbers[i, j] | (numbers[j, i] if symmetric else 0)
            numbers[i, j] = end * filled
            if symmetric:
                numbers[j, i] = end * filled
            ranks[end, 0], ranks[end, 1] = i - 1, j - 1
            end += filled

    lanes = as_lanes(counts)
    for cell in range(end):
        lanes[cell] = 0.0
    for voxel in window.voxels:
        row = numbers[grid[voxel]]
        for direction in range(len(offsets)):
            number = row[grid[np.uint32(voxel + offsets[direction])]]
            if len(weights):
                counts[number, 0] += weights[direction]
            else:
                counts[number, direction] += 1

    for cell in range(1, end):
        first, second = ranks[cell, 0] + 1, ranks[cell, 1] + 1
        numbers[first, second] = numbers[second, first] = 0
        copies[cell] = 1 + (symmetric & (first != second))
        lanes[cell] *= 1 + (symmetric & (first == second))  # adding the transpose doubles the diagonal
    return ranks[1:end], lanes[1:end], copies[1:end]


@subroutine
def _totals(
    ranks: np.ndarray, counts: np.ndarray, copies: np.ndarray, grey: np.ndarray, sign: int, histogram: _Histogram
) -> tuple[np.ndarray, np.ndarray]:
    """The totals by |i + sign * j|, and the values of it that occur."""
    places, numbers, totals = histogram.places, histogram.numbers, as_lanes(histogram.totals)
    for cell in range(len(counts)):
        places[np.uint32(abs(grey[ranks[cell, 0]] + sign * grey[ranks[cell, 1]]))] = 1
    least, most = (2 * grey[0], 2 * grey[-1]) if sign > 0 else (0.0, grey[-1] - grey[0])
    found = 0
    for number in range(np.uint32(least), np.uint32(most + 1)):
        occurs = places[number]
        numbers[found], places[number] = number, found * occurs
        found += occurs
    for place in range(found):
        totals[place] = 0.0
    for cell in range(len(counts)):
        place = places[np.uint32(abs(grey[ranks[cell, 0]] + sign * grey[ranks[cell, 1]]))]
        totals[place] += copies[cell] * counts[cell]
    for place in range(found):
        places[np.uint32(numbers[place])] = 0
    return totals[:found], numbers[:found]


@inlined
def _marginals(
    ranks: np.ndarray, counts: np.ndarray, copies: np.ndarray, n: int, symmetric: bool, room: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The totals by row and by column, and of all."""
    by_row, total = room[0, :n], 0.0
    by_column = by_row if symmetric else room[1, :n]
    for rank in range(n):
        by_row[rank] = by_column[rank] = 0.0
    for cell in range(len(counts)):
        count = counts[cell] * (copies[cell] / 2 if symmetric else 1.0)  # one on the diagonal is added twice
        by_row[ranks[cell, 0]] += count
        by_column[ranks[cell, 1]] += count
    for rank in range(n):
        total += by_row[rank]
    return by_row, by_column, total


@subroutine
def _mcc(
    ranks: np.ndarray, counts: np.ndarray, by_row: np.ndarray, by_column: np.ndarray, total: float, symmetric: bool
) -> float:
    n = len(by_row)
    matrix = as_lanes(aligned_zeros((n, n)))  # of a symmetric one, the lower triangle
    for cell in range(len(counts)):
        i, j = ranks[cell, 0], ranks[cell, 1]
        matrix[i, j] = mcc_entry(counts[cell], by_row[i], by_column[j], total)
    if symmetric:
        return second_eigenvalue(matrix, _HALVINGS)
    square = as_lanes(aligned_zeros((n, n)))  # its eigenvalues are the squares of the singular values
    for cell in range(len(counts)):
        i, j = ranks[cell, 0], ranks[cell, 1]
        for k in range(i + 1):
            square[i, k] += matrix[i, j] * matrix[k, j]
    return np.sqrt(second_eigenvalue(square, _HALVINGS_OF_SQUARE))
