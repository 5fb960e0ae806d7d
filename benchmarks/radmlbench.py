"""The radMLBench tables, the folds of the runs published on them, and how to compare with those runs."""

from common import data_folder

# isort: split
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import StratifiedKFold


def _folder():
    return data_folder() / "tables" / "radmlbench"


def tables():
    """The name, the features and the classes (0 or 1) of each table."""
    for path in sorted(_folder().glob("*.csv.gz")):
        table = pd.read_csv(path)
        X = table.drop(columns=["ID", "Target"]).to_numpy(float)
        yield path.name.removesuffix(".csv.gz"), X, table["Target"].to_numpy(int)


def folds(y, repeat):
    """The training and test rows of the five folds that the published runs used in this repeat."""
    return list(StratifiedKFold(5, shuffle=True, random_state=repeat).split(y, y))


def published():
    """The AUC pooled over a repeat's folds, indexed by dataset and repeat, with one column per method."""
    return pd.read_csv(_folder() / "published_auc.csv", index_col=["dataset", "repeat"])


def paired(differences):
    """The mean of the differences, one per table, and its 95% t interval."""
    differences = np.asarray(differences, float)
    mean, margin = differences.mean(), stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return f"{mean:+.3f} ({mean - margin:+.3f} to {mean + margin:+.3f})"
