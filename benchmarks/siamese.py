"""The default Siamese recipe against the paper's and its baselines, on repeats 0 to 2 of the radMLBench tables."""

import time
from collections import defaultdict

from common import print_table

# isort: split
import numpy as np
from radmlbench import folds, paired, tables
from sklearn.metrics import roc_auc_score

from radloom import ChainClassifier, SiameseClassifier
from radloom.models.lda import LDAClassifier
from radloom.models.selection import Selection
from radloom.models.siamese import PAPER_RECIPE
from radloom.models.svm import SVMClassifier

T_TEST = Selection(alpha=0.05)


def cross_validate(fit, X, y, repeat):
    """The pooled AUC, and the seconds spent fitting."""
    scores, seconds = np.empty(len(y)), 0.0
    for train, test in folds(y, repeat):
        start = time.process_time()
        model = fit(X[train], y[train])
        seconds += time.process_time() - start
        scores[test] = model.predict_proba(X[test])[:, 1]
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


if __name__ == "__main__":
    recipes()
