"""The mean of many decision trees."""

from dataclasses import dataclass

import numpy as np

_WALKS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees stand in one list. A leaf is both of its own children."""

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray  # [node, 2]: for a value up to the threshold, and above it
    values: np.ndarray  # [node, output]

    def transform(self, X: np.ndarray) -> np.ndarray:
        parts = np.array_split(X.astype(np.float32), len(X) * len(self.roots) // _WALKS_AT_ONCE + 1)  # as fitted
        return np.vstack([self.values[self._leaves(part)].mean(axis=1) for part in parts])

    def _leaves(self, X: np.ndarray) -> np.ndarray:
        """[row, tree]"""
        nodes = np.tile(self.roots, len(X))
        walking = np.arange(len(nodes))
        while len(walking):
            at = nodes[walking]
            above = X[walking // len(self.roots), self.features[at]] > self.thresholds[at]
            nodes[walking] = reached = self.children[at, above.view(np.uint8)]
            walking = walking[reached != at]
        return nodes.reshape(len(X), len(self.roots))
