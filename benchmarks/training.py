"""25 folds of the paper's MLP against scikit-learn's, for the same epochs: one core, and a GPU if there is one."""

import warnings
from functools import partial

from common import print_table, race

# isort: split
import numpy as np
import torch
from sklearn import neural_network
from sklearn.datasets import make_classification
from sklearn.model_selection import RepeatedStratifiedKFold

from radloom import MLPClassifier
from radloom.models.base import Dataset, fit_many

EPOCHS = 50

# Synthetic: 250 rows, so that each of 5 x 5 folds trains on 200.
X, y = make_classification(250, 60, n_informative=15, n_classes=3, class_sep=1.5, random_state=0)
X = (X / X.std(axis=0)).astype(np.float32)
FOLDS = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0).split(X, y))


def with_scikit_learn():
    options = {"batch_size": 16, "max_iter": EPOCHS, "n_iter_no_change": EPOCHS}
    models = [neural_network.MLPClassifier((150,) * 4, random_state=seed, **options) for seed in range(len(FOLDS))]
    with warnings.catch_warnings(action="ignore"):
        return [model.fit(X[train], y[train]) for model, (train, _) in zip(models, FOLDS, strict=True)]


def with_radloom(device):
    options = {"width": 150, "depth": 4, "batch_size": 16, "epochs": EPOCHS, "validation_fraction": 0}
    models = [MLPClassifier(random_state=seed, **options) for seed in range(len(FOLDS))]
    fit_many(models, [Dataset(X[train], y[train]) for train, _ in FOLDS], device=device, jobs=1)
    return models


def rows():
    contenders = {"scikit-learn, one core": with_scikit_learn, "radloom, one core": partial(with_radloom, "cpu")}
    if torch.cuda.is_available():
        contenders[f"radloom, {torch.cuda.get_device_name()}"] = partial(with_radloom, "cuda")
    seconds = race(list(contenders.values()), rounds=3)
    for (name, fit), spent in zip(contenders.items(), seconds, strict=True):
        accuracy = np.mean([model.score(X[test], y[test]) for model, (_, test) in zip(fit(), FOLDS, strict=True)])
        yield name, f"{spent:.2f}", f"{seconds[0] / spent:.1f}x", f"{accuracy:.3f}"


if __name__ == "__main__":
    print_table(["trainer", "seconds", "ratio", "test accuracy"], rows())
