"""The mean of many decision trees."""

from dataclasses import dataclass

import numpy as np

_WALKS_AT_ONCE = 200_000
_STEPS_AT_ONCE = 4  # before the walks that have ended are dropped


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees stand in one list. A leaf is both of its own children."""

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray  # [node, 2]: for a value up to the threshold, and above it
    values: np.ndarray  # [node, output]

    def transform(self, X: np.ndarray) -> np.ndarray:
        X = np.ascontiguousarray(X, np.float32)  # as fitted
        parts = np.array_split(X, len(X) * len(self.roots) // _WALKS_AT_ONCE + 1)
        return np.vstack([self.values.take(self._leaves(part), axis=0).mean(axis=0) for part in parts])

    def _leaves(self, X: np.ndarray) -> np.ndarray:
        """[tree, row]. `take` reads an array as flat, and is twice as fast as indexing."""
        nodes = np.repeat(self.roots, len(X))
        row_starts = np.tile(np.arange(len(X)) * X.shape[1], len(self.roots))
        leaves, walks = np.empty_like(nodes), np.arange(len(nodes))
        while len(walks):
            for _ in range(_STEPS_AT_ONCE):
                parents = nodes
                above = X.take(row_starts + self.features.take(parents)) > self.thresholds.take(parents)
                nodes = self.children.take(2 * parents + above)
            leaves[walks] = nodes
            moving = np.flatnonzero(nodes != parents)
            walks, nodes, row_starts = walks.take(moving), nodes.take(moving), row_starts.take(moving)
        return leaves.reshape(len(self.roots), len(X))
