"""The fast kernels against plain statements of what they compute."""

import numpy as np
import pytest

from radloom.features.binning import Levels
from radloom.features.lattice import Lattice


@pytest.mark.parametrize("shape", [(1, 9, 40), (4, 5, 6), (3, 7, 14), (3, 7, 15), (2, 70, 33), (5, 20, 1)])
@pytest.mark.parametrize("distances", [(1,), (1, 2)])
def test_transitions_are_those_of_a_walk_along_each_direction(shape, distances):
    rng = np.random.default_rng(0)
    inside, values = rng.random(shape) < 0.85, rng.choice([0.0, 1.0, 2.0], shape, p=[0.7, 0.2, 0.1])
    lattice = Lattice(inside, np.ones(3), distances, None)
    levels = Levels(values, lattice, lambda *_: np.arange(3.0))
    (found,) = levels.transitions(lattice.pair_offsets)

    expected, grid = np.zeros_like(found), levels.grid.tolist()
    for table, offset in zip(expected, lattice.pair_offsets.tolist(), strict=True):
        for at in lattice.voxels.tolist():
            place = 1
            while grid[at - place * offset] == grid[at]:
                place += 1
            table[grid[at] - 1, 3 + place if place > 1 else grid[at - offset]] += 1
    np.testing.assert_array_equal(found, expected)
