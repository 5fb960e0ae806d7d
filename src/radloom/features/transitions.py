"""One count of what precedes each voxel along a direction, from which both pairs and runs follow."""

import numpy as np

from radloom.features.jit import kernel


@kernel
def count_transitions(
    grid: np.ndarray, voxels: np.ndarray, ranks: np.ndarray, spans: np.ndarray, offsets: np.ndarray, n: int, side: int
) -> np.ndarray:
    """[offset, rank, code] for `n` levels and runs up to `side`.

    The code is 0 after a voxel outside the region, 1 + r after one of another rank r, and n + k for the k-th voxel
    of a run, from the second on.
    """
    counts = np.zeros((len(offsets), n, n + side + 1), np.uint32)
    codes, first = np.empty(len(grid), np.uint16), np.uint16(n + 1)
    for number in range(len(offsets)):
        offset, code = offsets[number], np.uint16(0)
        for span in range(len(spans)):
            start, end = spans[span, 0], spans[span, 1]
            if offset == 1:  # each code needs the last, which had better stay in a register
                for at in range(np.uint32(start), np.uint32(end)):
                    before = grid[at - np.uint32(1)]
                    codes[at] = code = _code(grid[at], before, code, first)
                continue
            while start < end:  # within one offset no code needs another, so the loop vectorises
                stop = min(end, start + offset)
                here, behind = grid[start:stop], grid[start - offset : stop - offset]
                own, earlier = codes[start:stop], codes[start - offset : stop - offset]
                for i in range(stop - start):
                    own[i] = _code(here[i], behind[i], earlier[i], first)
                start = stop
        table = counts[number]
        for v in range(len(voxels)):
            table[ranks[v], codes[voxels[v]]] += 1
    return counts


@kernel
def _code(level: np.uint16, before: np.uint16, code_before: np.uint16, first: np.uint16) -> np.uint16:
    same = np.uint16(-np.int16(level == before))  # a mask, since a branch here is a coin toss
    return np.uint16(same & np.uint16(max(code_before, first) + np.uint16(1)) | ~same & before)
