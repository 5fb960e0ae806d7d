"""One count of what precedes each voxel along a direction, from which both pairs and runs follow."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from radloom.runtime.jit import inlined, intrinsic, kernel, subroutine

_BLOCK = 16  # voxels that are coded in one vector register
_TOGETHER = 4  # directions that are counted in one pass over the voxels


@kernel
def count_transitions(
    grid: np.ndarray, voxels: np.ndarray, ranks: np.ndarray, spans: np.ndarray, offsets: np.ndarray, n: int, side: int
) -> np.ndarray:
    """[offset, rank, code] for `n` levels and runs up to `side`.

    The code is 0 after a voxel outside the region, 1 + r after one of another rank r, and n + k for the k-th voxel
    of a run, from the second on.
    """
    counts = np.zeros((len(offsets), n, n + side + 1), np.uint32)
    codes, first = np.empty((_TOGETHER, len(grid)), np.uint16), np.uint16(n + 1)
    for start in range(0, len(offsets), _TOGETHER):
        tables = counts[start : start + _TOGETHER]
        for k in range(len(tables)):
            _write_codes(grid, voxels, spans, offsets[start + k], first, codes[k])
        if len(tables) == _TOGETHER:
            _add_up(tables, codes, voxels, ranks, _TOGETHER)  # a constant, so that the inner loop unrolls
        else:
            for k in range(len(tables)):
                _add_up(tables[k:], codes[k:], voxels, ranks, 1)
    return counts


@inlined
def _add_up(tables: np.ndarray, codes: np.ndarray, voxels: np.ndarray, ranks: np.ndarray, directions: int) -> None:
    for v in range(len(voxels)):
        rank, at = ranks[v], voxels[v]
        for k in range(directions):
            tables[k, rank, codes[k, at]] += 1


@subroutine
def _write_codes(
    grid: np.ndarray, voxels: np.ndarray, spans: np.ndarray, offset: int, first: np.uint16, codes: np.ndarray
) -> None:
    """`first` stands for the first voxel of a run. A run's next voxel has the next code."""
    if offset >= _BLOCK:  # no code of a block needs another, and the lattice's padding holds the last block
        for span in range(len(spans)):
            for at in range(spans[span, 0], spans[span, 1], _BLOCK):
                _write_block(grid, codes, at, offset, first)
    elif offset == 1:  # the code before is that of the last voxel, which is still in a register
        length = 0
        for at in voxels:
            before = np.int64(grid[np.uint32(at - 1)])
            same = _all_ones_if_equal(grid[at], before)
            length = (length + 1) & same
            codes[at] = ((first + length) & same) | (before & ~same)
    else:
        for at in voxels:
            behind = np.uint32(at - offset)
            same = _all_ones_if_equal(grid[at], grid[behind])
            codes[at] = ((max(codes[behind], first) + 1) & same) | (grid[behind] & ~same)


@inlined
def _all_ones_if_equal(rank: Any, other: Any) -> Any:
    """A mask of bits, since a branch on it would be a coin toss."""
    return (abs(np.int64(rank) - np.int64(other)) - 1) >> 63


@intrinsic
def _write_block(context: Any, grid: types.Array, codes: types.Array, at: Any, offset: Any, first: Any) -> Any:
    """The codes of `_BLOCK` voxels from `at` on. LLVM would not vectorise a loop that reads what it has written."""
    block = ir.VectorType(ir.IntType(16), _BLOCK)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> None:
        levels, written = (context.make_array(signature.args[k])(context, builder, values[k]).data for k in (0, 1))
        here, behind = values[2], builder.sub(values[2], values[3])

        def address(data: ir.Value, index: ir.Value) -> ir.Value:
            return builder.bitcast(builder.gep(data, [index]), block.as_pointer())

        level, before = (builder.load(address(levels, index), align=2) for index in (here, behind))
        code_before, firsts = builder.load(address(written, behind), align=2), block(None)
        for lane in range(_BLOCK):
            firsts = builder.insert_element(firsts, values[4], ir.IntType(32)(lane))
        in_run = builder.select(builder.icmp_unsigned(">", code_before, firsts), code_before, firsts)
        code = builder.select(builder.icmp_unsigned("==", level, before), builder.add(in_run, block(1)), before)
        builder.store(code, address(written, here), align=2)

    return types.void(grid, codes, types.int64, types.int64, types.uint16), emit
