"""The default models on synthetic tables of 300 and 3,000 rows x 1,000 features, and the larger study in 0.1.0."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from common import print_table

# isort: split
import numpy as np
import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
RELEASE = "5783140"
MODELS = ("auto", "lasso", "logistic", "mlp", "autoencoder_mlp", "two_stage", "siamese")


def write_study(folder, rows):
    """Thirty hidden factors make the features correlate, as radiomic ones do. Four of them decide the class."""
    rng = np.random.default_rng(1)
    factors = rng.normal(size=(rows, 30))
    loadings = rng.normal(size=(30, 1000)) * (rng.random((30, 1000)) < 0.15)
    features = factors @ loadings + rng.normal(size=(rows, 1000))
    signal = factors[:, 0] + factors[:, 1] * factors[:, 2] + factors[:, 3] / 2 + rng.normal(size=rows)
    folder.mkdir()
    table = pd.DataFrame(features.round(5)).add_prefix("original_firstorder_")
    table.assign(id=range(rows), target=signal > 0).to_csv(folder / "table.csv", index=False)
    data = {"table": "table.csv", "id": "id", "patient": "id", "target": "target"}
    (folder / "params.yaml").write_text(yaml.safe_dump({"data": data, "cv": {"repeats": 1}}))
    return folder


def seconds(python, folder, *command):
    """Of the processor, start-up included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([python, "-m", "radloom", *command, "--jobs", "1"], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def stages(python, folder, models):
    times = {stage: seconds(python, folder, stage) for stage in ("extract", "preprocess", "search")}
    for model in models:
        times[model] = seconds(python, folder, "train", "--model", model)
    return times | {"evaluate": seconds(python, folder, "evaluate")}


def install_release(folder):
    """Gives the Python of an environment with the release and its locked libraries."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    subprocess.run(["make", "install"], cwd=folder, check=True, capture_output=True)
    return folder / ".venv/bin/python"


def main(scratch):
    seconds(sys.executable, write_study(scratch / "warm", 60), "run", "--model", "auto")  # compiles the kernels
    small, large = (stages(sys.executable, write_study(scratch / str(rows), rows), MODELS) for rows in (300, 3000))
    released = stages(install_release(scratch), write_study(scratch / "old", 3000), [m for m in MODELS if m != "lasso"])
    for times in (small, large, released):
        times["all"] = sum(times.values())
    rows = []
    for name in large:
        before = [f"{released[name]:.1f}", f"{released[name] / large[name]:.1f}x"] if name in released else ["", ""]
        rows.append([name, f"{small[name]:.1f}", f"{large[name]:.1f}", f"{large[name] / small[name]:.1f}x", *before])
    print_table(["command", "300 rows, s", "3,000 rows, s", "growth", "0.1.0, 3,000 rows, s", "times as fast"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
