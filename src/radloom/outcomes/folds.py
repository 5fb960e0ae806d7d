"""Stratified folds of patients."""

import warnings

import numpy as np

from radloom.errors import InputError


def stratified_folds(strata: np.ndarray, folds: int, repeats: int, seed: int) -> np.ndarray:
    """[repeat, patient]: the fold in which the patient is tested. `strata` has a number for each patient.

    Repeat r is scikit-learn's `StratifiedKFold(folds, shuffle=True, random_state=seed + r)`.
    """
    from sklearn.model_selection import StratifiedKFold

    fold_of_patient = np.empty((repeats, len(strata)), int)
    for repeat in range(repeats):
        splitter = StratifiedKFold(folds, shuffle=True, random_state=seed + repeat)
        try:
            with warnings.catch_warnings(action="ignore"):  # about a stratum with fewer patients than there are folds
                for fold, (_, tested) in enumerate(splitter.split(strata, strata)):
                    fold_of_patient[repeat, tested] = fold
        except ValueError:
            raise InputError(f"There are too few patients for {folds} stratified folds. Lower cv.folds.") from None
    return fold_of_patient
