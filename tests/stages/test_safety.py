"""A full disk, and two runs on one folder."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest
from synthetic import QUICK, table, write_table

from radloom.runtime.lock import locked
from radloom.workspace.layout import Results

pytestmark = pytest.mark.usefixtures("blank_figures")


def files():
    return {
        path: path.read_bytes() for path in Path("results").rglob("*") if path.is_file() and "cache" not in path.parts
    }


@pytest.mark.parametrize("stage", ["extract", "preprocess", "train", pytest.param("evaluate", marks=pytest.mark.draws)])
def test_a_full_disk_leaves_every_file_whole(radloom, stage):
    params = write_table(table(features=200)) | QUICK | {"models": "{logistic: {}}"}
    radloom("run", **params)
    before = files()

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    command = [
        sys.executable,
        "-m",
        "radloom",
        stage,
        *(f"--set={k.replace('__', '.')}={v}" for k, v in params.items()),
    ]
    done = subprocess.run(command, preexec_fn=fill, capture_output=True, text=True)
    assert (done.returncode, "Make room on the disk" in done.stderr) == (2, True), done.stderr
    assert files().items() <= before.items()
    radloom("run", **params)
    assert files() == before


def test_a_second_run_is_refused_but_models_train_side_by_side(radloom):
    params = write_table(table()) | QUICK
    radloom("run", "--model=logistic", **params)
    with locked(Results(Path("results")).cache, shared=True):
        assert "Another radloom is at work" in radloom("run", **params, status=2)
        radloom("train", "--model=lda", **params)


def test_shards_fill_the_cache_for_the_plain_stage(radloom, monkeypatch):
    params = write_table(table()) | QUICK | {"models": "{autoencoder_mlp: {epochs: 3}}"}
    radloom("run", "--out=whole", **params)
    for stage in ("extract", "preprocess"):
        radloom(stage, **params)
    for stage in ("search", "train"):
        for shard in ("2/2", "1/2"):
            radloom(stage, f"--shard={shard}", **params)
        with monkeypatch.context() as patch:
            patch.setattr("radloom.models.engine.train", None)
            radloom(stage, **params)
    radloom("evaluate", **params)
    assert Path("results/predictions.csv").read_bytes() == Path("whole/predictions.csv").read_bytes()
