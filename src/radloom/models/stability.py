"""How well a feature survives another delineation."""

import numpy as np

LEAST_CASES = 5


def icc(ratings: np.ndarray) -> np.ndarray:
    """ICC(2,1) of Shrout and Fleiss, the absolute agreement of single ratings, per column of [rater, case, column].

    Only cases with all their ratings count. NaN where those are too few, or all alike.
    """
    whole = ~np.isnan(ratings).any(axis=0)
    raters, cases = len(ratings), whole.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        values = np.where(whole, ratings, 0)
        grand = values.sum(axis=(0, 1)) / (raters * cases)
        centred = np.where(whole, values - grand, 0)
        total = np.square(centred).sum(axis=(0, 1))
        of_cases = raters * np.square(centred.mean(axis=0)).sum(axis=0)
        of_raters = np.square(centred.sum(axis=1)).sum(axis=0) / cases
        between, bias = of_cases / (cases - 1), of_raters / (raters - 1)
        error = (total - of_cases - of_raters) / ((cases - 1) * (raters - 1))
        agreement = (between - error) / (between + (raters - 1) * error + raters * (bias - error) / cases)
    return np.where((cases >= LEAST_CASES) & (total > 1e-20 * grand**2), agreement, np.nan)
