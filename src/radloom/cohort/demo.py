"""A synthetic cohort in the shape of the study of Biggs et al. 2023. No voxel comes from a patient.

Each class shifts the means from which a tumour's size, rim, oedema, contrast and grain are drawn. The shifts are
about as large as the spread between cases, so the classes overlap.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from radloom.volume import Volume

SEQUENCES = ("t1", "t1ce", "t2", "flair", "adc")
_SIZE, _SPACING = (32, 44, 44), np.array([2.5, 2.0, 2.0])
_NECROSIS, _OEDEMA, _ENHANCING = 1, 2, 4

# Brightness against healthy tissue: a row for each label value, a column for each sequence.
_CONTRAST = np.ones((5, len(SEQUENCES)))
_CONTRAST[_NECROSIS] = 0.6, 0.6, 2.0, 1.2, 2.2
_CONTRAST[_OEDEMA] = 0.85, 0.85, 1.6, 1.7, 1.5
_CONTRAST[_ENHANCING] = 0.9, 1.8, 1.3, 1.3, 1.1


class _Kind(NamedTuple):
    cases: int
    radius: float  # mm
    oedema: float  # mm
    lumpiness: float
    necrotic: float  # the share of cases with necrosis
    grain: float  # voxels
    enhancing_gain: tuple[float, ...]  # per sequence


_KINDS = {
    "synthetic_gbm": _Kind(93, 13.5, 6.0, 0.17, 0.85, 1.05, (1.0, 1.0, 1.1, 1.08, 1.05)),
    "synthetic_lym": _Kind(40, 11.5, 7.0, 0.13, 0.25, 0.9, (1.0, 1.1, 0.92, 1.0, 0.84)),
    "synthetic_met": _Kind(120, 10.5, 8.5, 0.10, 0.55, 0.8, (1.05, 0.95, 1.0, 0.95, 1.05)),
}

DIAGNOSES = np.random.default_rng(0).permutation([name for name, kind in _KINDS.items() for _ in range(kind.cases)])


def synthetic_case(number: int) -> tuple[dict[str, Volume], Volume]:
    """The sequences and the label map of the case whose class is `DIAGNOSES[number]`."""
    kind, rng = _KINDS[DIAGNOSES[number]], np.random.default_rng([1, number])

    def around(mean: float | tuple[float, ...] | np.ndarray, spread: float) -> np.ndarray:
        return np.asarray(mean) * np.exp(spread * rng.standard_normal(np.shape(mean)))

    def field(scale: float | np.ndarray) -> np.ndarray:
        smooth = gaussian_filter(rng.standard_normal(_SIZE, np.float32), float(scale), mode="wrap")
        return smooth / smooth.std()

    position = (np.moveaxis(np.indices(_SIZE), 0, -1) - np.subtract(_SIZE, 1) / 2) * _SPACING
    head = np.linalg.norm(position / (_SPACING * _SIZE / 2), axis=-1) < 0.97
    distance = np.linalg.norm((position - rng.normal(0, 2, 3)) * around(np.ones(3), 0.1), axis=-1)
    distance *= np.exp(around(kind.lumpiness, 0.35) * field(2.5))
    radius = around(kind.radius, 0.22)
    labels = np.zeros(_SIZE, np.uint8)
    if rng.random() < 0.96:
        labels[distance < radius + around(kind.oedema, 0.35)] = _OEDEMA
    labels[distance < radius] = _ENHANCING
    if rng.random() < kind.necrotic:
        labels[distance < radius * rng.uniform(0.4, 0.75)] = _NECROSIS
    labels *= head

    contrast = around(_CONTRAST, 0.11)
    contrast[_ENHANCING] *= kind.enhancing_gain
    grain, grid = around(kind.grain, 0.25), Volume(labels, _SPACING, np.zeros(3), np.eye(3))
    images = {}
    for sequence, brightness in zip(SEQUENCES, (contrast / contrast[0]).T, strict=True):
        texture = np.where(labels > 0, around(0.1, 0.25) * field(grain), 0.08 * field(2.0))
        tissue = gaussian_filter(brightness[labels] * (1 + texture), 0.5) + rng.normal(0, around(0.03, 0.3), _SIZE)
        images[sequence] = grid.holding((head * tissue.clip(0) * around(300.0, 0.4)).astype(np.int16))
    return images, grid
