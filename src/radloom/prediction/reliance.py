"""Which of its inputs a model relies on, from the bundle alone."""

import numpy as np

from radloom.inference.bundle import Bundle
from radloom.inference.linear import average_case

_COLUMNS_AT_ONCE = 256


def relied_on(bundle: Bundle) -> list[str]:
    """The inputs that move the prediction of the average training case, the strongest first.

    Each goes in turn halfway to the lowest and to the highest value that training saw.
    """
    average = average_case(bundle.model, len(bundle.features))
    prediction = bundle.model.transform(average[None])
    read, effects = np.flatnonzero(~np.isnan(average)), np.zeros(len(average))
    for start in range(0, len(read), _COLUMNS_AT_ONCE):
        columns = read[start : start + _COLUMNS_AT_ONCE]
        for extreme in (bundle.training_range.low, bundle.training_range.high):
            cases = np.tile(average, (len(columns), 1))
            cases[np.arange(len(columns)), columns] = (average[columns] + extreme[columns]) / 2
            effects[columns] += np.abs(bundle.model.transform(cases) - prediction).sum(axis=1)
    moving = np.count_nonzero(effects > 1e-6 * effects.max())  # the rest is rounding in single precision
    return [bundle.features[column] for column in np.argsort(-effects, kind="stable")[:moving]]
