"""The default models on synthetic tables of 300 and 3,000 rows x 1,000 features, and the larger study in 0.1.0."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from common import install_release, print_table

# isort: split
import numpy as np
import pandas as pd
import yaml

MODELS = ("auto", "lasso", "logistic", "mlp", "autoencoder_mlp", "two_stage", "siamese")
TIMER = """
import json, os, sys, time
from radloom.cli import main

times = {}
for folder in sys.argv[1:3]:
    os.chdir(folder)
    for command in sys.argv[3:]:
        start = time.process_time()
        assert main([*command.split(), "--jobs", "1"]) == 0
        times[command] = time.process_time() - start
print(json.dumps(times))
"""


def write_study(folder, rows):
    """Thirty hidden factors make the features correlate, as radiomic ones do. Four of them decide the class."""
    rng = np.random.default_rng(1)
    factors = rng.normal(size=(rows, 30))
    loadings = rng.normal(size=(30, 1000)) * (rng.random((30, 1000)) < 0.15)
    features = factors @ loadings + rng.normal(size=(rows, 1000))
    signal = factors[:, 0] + factors[:, 1] * factors[:, 2] + factors[:, 3] / 2 + rng.normal(size=rows)
    folder.mkdir(parents=True)
    table = pd.DataFrame(features.round(5)).add_prefix("original_firstorder_")
    table.assign(id=range(rows), target=signal > 0).to_csv(folder / "table.csv", index=False)
    data = {"table": "table.csv", "id": "id", "patient": "id", "target": "target"}
    (folder / "params.yaml").write_text(yaml.safe_dump({"data": data, "cv": {"repeats": 1}}))
    return folder


def stages(python, scratch, rows, models):
    """Command -> processor seconds. A small study comes first in the same process, so that no import is timed."""
    folders = write_study(scratch / "warm", 60), write_study(scratch / "timed", rows)
    commands = ["extract", "preprocess", "search", *(f"train --model {model}" for model in models), "evaluate"]
    done = subprocess.run([python, "-c", TIMER, *folders, *commands], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    times = json.loads(done.stdout.splitlines()[-1])
    return times | {"all": sum(times.values())}


def main(scratch):
    small, large = (stages(sys.executable, scratch / str(rows), rows, MODELS) for rows in (300, 3000))
    released = stages(install_release(scratch), scratch / "old", 3000, [model for model in MODELS if model != "lasso"])
    rows = []
    for name in large:
        before = [f"{released[name]:.1f}", f"{released[name] / large[name]:.1f}x"] if name in released else ["", ""]
        rows.append([name, f"{small[name]:.1f}", f"{large[name]:.1f}", f"{large[name] / small[name]:.1f}x", *before])
    print_table(["command", "300 rows, s", "3,000 rows, s", "growth", "0.1.0, 3,000 rows, s", "times as fast"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
