"""PyRadiomics' `normalize`: a z-score over the whole image, air included, in ITK's arithmetic."""

from typing import NamedTuple, Self

import numpy as np
import SimpleITK as sitk

from radloom.features.settings import Settings
from radloom.runtime.jit import summing_kernel
from radloom.volume import Volume


class Normaliser(NamedTuple):
    """Fitted to the whole image, so that only the part that a region needs has to be converted."""

    mean: float
    deviation: float

    @classmethod
    def of(cls, image: Volume) -> Self:
        values = image.array
        if values.dtype.kind in "iu" and values.itemsize <= 2:  # their sums are exact, and so the same as ITK's
            total, squares = map(np.float64, _sums(values.ravel()))
            variance = (squares - total * total / values.size) / max(values.size - 1, 1)
            return cls(total / values.size, np.sqrt(variance))
        statistics = sitk.StatisticsImageFilter()
        statistics.Execute(image.to_itk())
        return cls(statistics.GetMean(), statistics.GetSigma())

    def apply(self, image: Volume, settings: Settings) -> Volume:
        return image.holding(self.scores(image.array, settings))

    def scores(self, values: np.ndarray, settings: Settings) -> np.ndarray:
        scores = np.subtract(values, self.mean, dtype=float)
        scores *= 1 / self.deviation if self.deviation else np.nan
        if settings.removeOutliers is not None:
            np.clip(scores, -settings.removeOutliers, settings.removeOutliers, out=scores)
        scores *= settings.normalizeScale
        return scores


@summing_kernel
def _sums(values: np.ndarray) -> tuple[np.int64, np.int64]:
    total = squares = np.int64(0)
    for i in range(len(values)):
        total += np.int64(values[i])
        squares += np.int64(values[i]) ** 2
    return total, squares
