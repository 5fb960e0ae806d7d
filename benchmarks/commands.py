"""What whole commands cost on a small table, start-up included: processor time of fresh processes, on one core.

Name some of `forest`, `predict`, `auto` and `default` to measure only those rows.
"""

import os
import resource
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import Seconds, print_table, race

# isort: split
import numpy as np
import pandas as pd

ROWS, FEATURES, ROUNDS = 200, 100, 3
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "LOKY_MAX_CPU_COUNT": "1",  # the stages under DVC take no --jobs
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_TRACKING_URI": "",
}
FOREST = """
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

table = pd.read_csv("data/table.csv", index_col="id")
y = table.pop("target")
for repeat in range(5):
    folds = StratifiedKFold(5, shuffle=True, random_state=repeat)
    print(cross_val_score(RandomForestClassifier(500, random_state=0), table, y, cv=folds, scoring="roc_auc").mean())
"""


def cost(folder, *command):
    """The processor time of the command and of all that it starts."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Seconds(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def from_scratch(study, *command):
    """In a copy of the study, so that there is no cache and no MLflow store."""
    with TemporaryDirectory() as scratch:
        return cost(shutil.copytree(study, Path(scratch, "study")), *command)


def new_study(folder, *options):
    """Synthetic: two classes that differ in five of the features."""
    rng, is_sick = np.random.default_rng(0), np.arange(ROWS) % 2
    values = rng.normal(size=(ROWS, FEATURES))
    values[:, :5] += 0.6 * is_sick[:, None]
    table = pd.DataFrame(values).add_prefix("original_glcm_f").assign(target=np.where(is_sick, "sick", "healthy"))
    (folder / "data").mkdir(parents=True)
    table.to_csv(folder / "data/table.csv", index_label="id")
    cost(folder, "radloom", "init", *options)
    return folder


def row(name, seconds, other, its_seconds):
    return name, f"{seconds:.2f}", other, f"{its_seconds:.2f}", f"{seconds / its_seconds:.2f}"


def rows(folder, wanted):
    studies = {"default": new_study(folder / "default"), "auto": new_study(folder / "auto", "--set=models={auto: {}}")}
    study, run_auto = studies["default"], ("radloom", "run", "--model=auto")
    if "forest" in wanted:
        commands = run_auto, (sys.executable, "-c", FOREST)
        ours, forest = race([partial(from_scratch, study, *command) for command in commands], ROUNDS)
        yield row("`radloom run --model auto`", ours, "a script with a forest of 500 trees", forest)
    if "predict" in wanted:
        trained = shutil.copytree(study, folder / "trained")
        cost(trained, *run_auto)
        pd.read_csv(study / "data/table.csv").drop(columns="target").to_csv(trained / "new.csv", index=False)
        commands = (
            ("radloom", "predict", "results/models/auto/bundle", "new.csv"),
            (sys.executable, "-c", "import pandas"),
        )
        ours, pandas = race([partial(cost, trained, *command) for command in commands], 3 * ROUNDS)
        yield row("`radloom predict`", ours, "importing pandas", pandas)
    for name, models, rounds in (("auto", "`auto` alone", ROUNDS), ("default", "the default models", 1)):
        if name in wanted:
            commands = ("radloom", "run"), ("dvc", "repro"), ("radloom", "submit", "--local")
            run, dvc, local = race([partial(from_scratch, studies[name], *command) for command in commands], rounds)
            yield row(f"`dvc repro`, {models}", dvc, "`radloom run`", run)
            yield row(f"`radloom submit --local`, {models}", local, "`radloom run`", run)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        measured = rows(Path(scratch), sys.argv[1:] or ("forest", "predict", "auto", "default"))
        print_table(["command", "s", "compared with", "its s", "ratio"], measured)
