"""Repeated, stratified folds of patients."""

import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from radloom.errors import InputError, listing


def assign_folds(targets: pd.Series, patients: pd.Series, folds: int, repeats: int, seed: int) -> np.ndarray:
    """[repeat, row]: the fold in which the row is tested. All rows of a patient share it.

    Patients are taken in the order in which they appear, so with one row each, repeat r is scikit-learn's
    `StratifiedKFold(folds, shuffle=True, random_state=seed + r)` on the rows.
    """
    counts = patients.groupby(targets.to_numpy()).nunique()
    tally = listing(f"{name} ({count})" for name, count in counts.items()) or "none"
    if len(counts) < 2:
        raise InputError(f"A study needs two classes or more, and has, in patients: {tally}. Check data.target.")
    if counts.min() < folds:
        raise InputError(
            f"Each class needs a patient in each of the {folds} folds, and has, in patients: {tally}. "
            "Lower cv.folds, merge small classes, or leave their cases out with data.exclude."
        )
    patient_of_row, _ = pd.factorize(patients)
    rarity = targets.map(counts.rank(method="first")).to_numpy(int)
    strata = pd.Series(rarity).groupby(patient_of_row).min().to_numpy()  # a patient counts for their rarest class

    fold_of_patient = np.empty((repeats, len(strata)), int)
    for repeat in range(repeats):
        splitter = StratifiedKFold(folds, shuffle=True, random_state=seed + repeat)
        try:
            with warnings.catch_warnings(action="ignore"):  # about a stratum that mixed patients have thinned
                for fold, (_, tested) in enumerate(splitter.split(strata, strata)):
                    fold_of_patient[repeat, tested] = fold
        except ValueError:
            raise InputError(f"There are too few patients for {folds} stratified folds. Lower cv.folds.") from None
        if pd.Series(fold_of_patient[repeat, patient_of_row]).groupby(rarity).nunique().min() < 2:
            raise InputError("All patients of one class fell into one fold. Lower cv.folds, or merge small classes.")
    return fold_of_patient[:, patient_of_row]
