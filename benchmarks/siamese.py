"""The Siamese classifier on the radMLBench tables, on one core.

`recipes` compares the default recipe with the paper's and with the paper's baselines, on repeats 0 to 2.
`speed` compares encoding once with training pair by pair, on the tables of up to 200 rows.
"""

import sys
import time
from collections import defaultdict
from functools import partial

from common import print_table

# isort: split
import numpy as np
import torch
from plain_torch import PerPairSiamese, shuffled_pairs
from radmlbench import folds, paired, tables
from sklearn.metrics import roc_auc_score

from radloom import ChainClassifier, SiameseClassifier
from radloom.inference.preparation import Preparation
from radloom.models.lda import LDAClassifier
from radloom.models.selection import Selection
from radloom.models.siamese import PAPER_RECIPE
from radloom.models.svm import SVMClassifier

T_TEST = Selection(alpha=0.05)
SHORT_TRAINING = {"epochs": 30, "learning_rate": 1e-3, "weight_decay": 1e-4}  # 300 epochs pair by pair take hours


def cross_validate(fit, X, y, repeat, prepare=lambda train, y, test: (train, test)):
    """The pooled AUC, and the seconds spent fitting."""
    scores, seconds = np.empty(len(y)), 0.0
    for train, test in folds(y, repeat):
        X_train, X_test = prepare(X[train], y[train], X[test])
        start = time.process_time()
        model = fit(X_train, y[train])
        seconds += time.process_time() - start
        scores[test] = model.predict_proba(X_test)[:, 1]
    return roc_auc_score(y, scores), seconds


def recipes():
    models = {"Siamese, default": SiameseClassifier()} | {
        name: ChainClassifier(classifier, selection=T_TEST, scaling="zscore")
        for name, classifier in {
            "Siamese, the paper's": SiameseClassifier(**PAPER_RECIPE),
            "t-test SVM": SVMClassifier(),
            "t-test LDA": LDAClassifier(),
        }.items()
    }
    results = defaultdict(list)
    for _, X, y in tables():
        for name, model in models.items():
            results[name].append(np.mean([cross_validate(model.fit, X, y, repeat) for repeat in range(3)], axis=0))
    default = np.array(results["Siamese, default"])[:, 0]
    rows = []
    for name, values in results.items():
        aucs, seconds = np.array(values).T
        rows.append([name, f"{aucs.mean():.3f}", paired(default - aucs) if rows else "", f"{seconds.mean():.1f}"])
    print_table(["model", "mean AUC", "default minus it (95% interval)", "seconds a table"], rows)


def speed():
    def selected(train, y, test):
        scale = Preparation.fit(train, "zscore").scaled
        columns = T_TEST.choose(scale(train), y)
        return scale(train)[:, columns], scale(test)[:, columns]

    # Both see all pairs in each epoch.
    once = SiameseClassifier(**PAPER_RECIPE | SHORT_TRAINING | {"validation_fraction": 0, "scaling": "none"})
    batches = partial(shuffled_pairs, size=128)
    fits = [lambda X, y: PerPairSiamese(X.shape[1]).fit(X, y, batches, **SHORT_TRAINING), once.fit]
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    for fit in fits:  # warm-up
        fit(np.eye(4, dtype=np.float32), np.arange(4) % 2)
    rows, results = [], []
    for name, X, y in sorted((table for table in tables() if len(table[2]) <= 200), key=lambda table: len(table[2])):
        results.append([cross_validate(fit, X, y, 0, selected) for fit in fits])
        rows.append([name, len(y), *_cells(results[-1])])
    rows.append(["mean", "", *_cells(np.mean(results, axis=0))])
    print_table(["table", "rows", "per pair, s", "once, s", "ratio", "per pair, AUC", "once, AUC"], rows)
    print("\nAUC, once minus per pair:", paired(np.diff(np.array(results)[:, :, 0], axis=1)[:, 0]))


def _cells(results):
    (their_auc, theirs), (our_auc, ours) = results
    return f"{theirs:.1f}", f"{ours:.2f}", f"{theirs / ours:.0f}x", f"{their_auc:.3f}", f"{our_auc:.3f}"


if __name__ == "__main__":
    {"recipes": recipes, "speed": speed}.get("".join(sys.argv[1:]), lambda: sys.exit(__doc__))()
