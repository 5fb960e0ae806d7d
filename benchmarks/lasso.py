"""`lasso` on one core: its speed beside scikit-learn and scikit-survival, its accuracy, or its intervals' coverage."""

import argparse
import time
import warnings
from itertools import product

from common import Seconds, data_folder, print_table, race

# isort: split
import numpy as np
import pandas as pd
from radmlbench import folds, paired, published, tables
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale

from radloom import LassoClassifier, LassoRegressor, survival_array
from radloom.outcomes.survival.concordance import harrell_c

REPEATS = (0, 1)  # the rule for the penalty was chosen on repeats 2 and 3
# The peers get a far shorter path than their defaults, which ends at a fiftieth of the largest penalty.
PEER_PATH = np.geomspace(1, 0.02, 10)


def synthetic(rows, columns, rng):
    """Features in 40 families, which correlate at about 0.8 within each. Ten families matter."""
    families = rng.normal(size=(rows, 40))
    X = families[:, np.arange(columns) % 40] + rng.normal(size=(rows, columns)) / 2
    score = families[:, :10] @ np.linspace(0.7, 0.1, 10)
    time_of_event, end = rng.exponential(np.exp(-score)), rng.exponential(2, rows)
    survival = survival_array(time_of_event < end, np.minimum(time_of_event, end))
    return scale(X), {"logistic": score + rng.logistic(size=rows) > 0, "Cox": survival}


def logistic_peer(X, y):
    """liblinear is several times as fast here as saga, the only other solver that has an L1 penalty."""
    strengths = np.abs(X.T @ (y - y.mean())).max() * PEER_PATH
    options = {"l1_ratios": [1], "solver": "liblinear", "scoring": "neg_log_loss", "random_state": 0}
    return LogisticRegressionCV(Cs=1 / strengths, cv=5, **options).fit(X, y).coef_[0]


def cox_peer(X, y):
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    whole = CoxnetSurvivalAnalysis(l1_ratio=1, n_alphas=len(PEER_PATH), alpha_min_ratio=PEER_PATH[-1]).fit(X, y)
    scores = np.zeros(len(whole.alphas_))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y["event"]):
        path = CoxnetSurvivalAnalysis(l1_ratio=1, alphas=whole.alphas_).fit(X[train], y[train]).coef_
        scores[: path.shape[1]] += [harrell_c(y[test], risk) for risk in (X[test] @ path).T]
    return whole.coef_[:, scores.argmax()]


def speed():
    contests = {
        "logistic": (LassoClassifier(), logistic_peer, roc_auc_score),
        "Cox": (LassoRegressor(), cox_peer, harrell_c),
    }

    def row(rows, kind):
        X, outcomes = synthetic(rows + 2000, 1000, np.random.default_rng(0))
        (ours, peer, metric), y, scores = contests[kind], outcomes[kind], {}

        def timed(name, fit):
            start = time.process_time()
            coefficients = fit(X[:rows], y[:rows])
            seconds = time.process_time() - start
            scores[name] = f"{metric(y[rows:], X[rows:] @ coefficients):.3f}"
            return Seconds(seconds)

        contenders = [lambda: timed("ours", lambda X, y: ours.fit(X, y).coef_), lambda: timed("peer", peer)]
        mine, theirs = race(contenders, rounds=3)
        return kind, f"{rows:,} x 1,000", f"{mine:.2f}", f"{theirs:.2f}", f"{theirs / mine:.1f}", *scores.values()

    header = ["model", "size", "CPU seconds", "peer's", "times as fast", "AUC or C on new rows", "peer's"]
    with warnings.catch_warnings(action="ignore"):
        print_table(header, (row(rows, kind) for kind in contests for rows in (200, 3000)))


def survival_tables():
    folder = data_folder() / "tables" / "outcomes"
    peers = pd.read_csv(folder / "peers_c_index.csv").groupby("table").mean()
    for name in peers.index:
        table = pd.read_csv(folder / f"{name}.csv.gz")
        y, clinical = survival_array(table["Event"] == 1, table["Time"]), table.filter(like="clinical_")
        features = table.drop(columns=["ID", "Time", "Event", "Site", "Group", *clinical], errors="ignore")
        both = pd.concat([features, pd.get_dummies(clinical)], axis=1).to_numpy(float)
        combined = LassoRegressor(clinical=range(features.shape[1], both.shape[1]))
        splits = [split for repeat in REPEATS for split in folds(y["event"], repeat)]
        for column, model, X in (("ours", LassoRegressor(), features.to_numpy(float)), ("combined", combined, both)):
            peers.loc[name, column] = np.mean([model.fit(X[a], y[a]).score(X[b], y[b]) for a, b in splits])
    return peers


def accuracy():
    survival, aucs = survival_tables(), published().query("repeat in @REPEATS").groupby("dataset").mean()
    for name, X, y in tables():
        found = np.zeros((len(REPEATS), len(y)))
        for repeat in REPEATS:
            for train, test in folds(y, repeat):
                found[repeat, test] = LassoClassifier().fit(X[train], y[train]).predict_proba(X[test])[:, 1]
        aucs.loc[name, "ours"] = np.mean([roc_auc_score(y, each) for each in found])
    contrasts = [
        ("9 survival tables, C", "scikit-survival's LASSO-Cox", survival["ours"], survival["lasso"]),
        ("with clinical variables, C", "Cox on those alone", survival["combined"], survival["clinical"]),
        ("23 radMLBench tables, AUC", "the published lasso", aucs["ours"], aucs["lasso"]),
    ]
    print_table(
        ["data", "lasso", "peer", "its score", "difference (95% interval)"],
        ([data, f"{a.mean():.3f}", peer, f"{b.mean():.3f}", paired(a - b)] for data, peer, a, b in contrasts),
    )


def coverage(studies=400):
    """Features of noise, and one clinical variable whose log-odds or log hazard ratio is 0.5."""
    rng, rows = np.random.default_rng(0), []
    lassos = {"logistic": LassoClassifier, "Cox": LassoRegressor}
    for (patients, features), (kind, lasso) in product([(200, 100), (80, 500)], lassos.items()):
        counts = np.zeros(2)
        for _ in range(studies):
            X = rng.normal(size=(patients, features + 1))
            y = X[:, -1] / 2 + rng.logistic(size=patients) > 0
            if kind == "Cox":
                y = survival_array(rng.random(patients) < 0.7, rng.exponential(np.exp(-X[:, -1] / 2)))
            combination = lasso(clinical=[-1]).fit(X, y).combination_
            (score, clinical), margins = combination.coefficients[:, 0], combination.margins[:, 0]
            counts += [abs(clinical - 0.5) < margins[1], score > margins[0]]
        rows.append([f"{kind}, {patients} x {features}", *(f"{share:.1%}" for share in counts / studies)])
    print_table(["model", "the clinical interval covers", "the score's interval lies above 1 (2.5% is right)"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    measures = {each.__name__: each for each in (speed, accuracy, coverage)}
    parser.add_argument("measure", choices=measures, help="speed needs scikit-survival")
    measures[parser.parse_args().measure]()
