"""The compiled graph, under kfp.local."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from kfp import compiler
from shell import commit, shell
from synthetic import QUICK, table, write_cohort, write_table

from pipelines.study import study
from radloom.kubeflow.local import shared_imports
from radloom.kubeflow.request import Request
from radloom.runtime.stamp import shipped


def inputs_of(step):
    """The URIs of each of its input artifacts in the last local run, as kfp logs them."""
    calls = Path("results/cache/kubeflow/log.txt").read_text().split("Loading KFP component ")
    (call,) = (text.partition("Got executor_input:\n")[2] for text in calls if text.startswith(f'"{step}"'))
    inputs = json.JSONDecoder().raw_decode(call.lstrip())[0]["inputs"]
    return [[artifact["uri"] for artifact in each["artifacts"]] for each in inputs["artifacts"].values()]


def the_launcher_can_read(inputs):
    """Kubeflow opens the store of earlier runs only if the first artifact of an input lies there."""
    this_run = str(max(Path("results/cache/kubeflow").absolute().glob("radloom-study-*")))
    is_reused = [[not uri.startswith(this_run) for uri in uris] for uris in inputs]
    assert [False, True] in is_reused  # the case at stake: a fresh shard, then a reused one
    return any(first for first, *_ in is_reused)


def test_the_compiled_pipeline_is_current():
    compiler.Compiler().compile(study, "study.yaml")
    compiled, kept = (
        list(yaml.safe_load_all(text)) for text in (Path("study.yaml").read_text(), shipped("pipelines/study.yaml"))
    )
    assert compiled == kept, "run: make pipeline"


def test_local_steps_share_their_heavy_imports():
    """The fork server passes over a module that it cannot import."""
    modules = shared_imports(Request(None, ["data.table=table.csv"], ["mlp"]))
    script = f"import sys, {', '.join(modules)}; assert {{'pandas', 'sklearn', 'torch'}} <= set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_graph_gives_the_results_of_dvc_from_the_remote_alone(radloom, tmp_path):
    models = "{logistic: {}, forest: {trees: 20}, autoencoder_mlp: {}, siamese: {epochs: 3, networks: 1}}"
    radloom("init", "study", **{"data__regions": write_cohort("study/data")["data__regions"]}, **QUICK, models=models)
    with_study = "cd study && "
    shell(f"{with_study} dvc remote add -d store '{tmp_path}/remote' && dvc repro && dvc push data.dvc")
    commit("study")
    shell("git clone -q study clone")
    assert not Path("clone/data").exists()

    shards = {"kubeflow__case_shards": 2, "kubeflow__split_shards": 2}
    said = radloom("submit", "--local", "--params=clone/params.yaml", **shards, kubeflow__repository=tmp_path / "study")
    assert said.count("Extracting 6 of 6 cases") == 2
    assert "0 of 4 bundles are new versions" in said
    log = Path("results/cache/kubeflow/log.txt").read_text()
    assert len(re.findall(r"train siamese: +0%", log)) == 2  # two shards; the step that gathers them trains nothing

    for name in ("features.parquet", "preprocess/splits.csv", "models/siamese/bundle/weights.safetensors"):
        assert Path("results", name).read_bytes() == Path("study/results", name).read_bytes()
    ours, theirs = (pd.read_csv(f"{folder}/predictions.csv") for folder in ("results", "study/results"))
    pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-12)
    (report,) = Path("results/cache/kubeflow").rglob("evaluate/report")
    assert report.read_bytes() == Path("results/report.html").read_bytes()
    assert (report.with_name("word_report") / "report.docx").read_bytes() == Path("results/report.docx").read_bytes()
    artifacts = json.loads(report.with_name("executor_output.json").read_text())["artifacts"]
    auc = json.loads(Path("results/metrics.json").read_text())["logistic"]["auc"]
    assert artifacts["metrics"]["artifacts"][0]["metadata"]["auc_logistic"] == auc


def test_steps_are_reused_until_the_data_change(radloom):
    data = write_cohort("data") | QUICK | {"kubeflow__case_shards": 2, "kubeflow__split_shards": 1}
    radloom("submit", "--local", "--model=logistic", **data)
    first = pd.read_parquet("results/features.parquet")
    assert "Extracting" not in radloom("submit", "--local", "--model=logistic", **data)
    assert "train logistic" not in Path("results/cache/kubeflow/log.txt").read_text()

    radloom("train", "--model=lda", **data)  # the pods' records are those of the commands

    shutil.copyfile("data/c00/mask.nii.gz", "data/c04/mask.nii.gz")
    assert "has changed in case c04" in radloom("register", status=2)
    assert radloom("submit", "--local", "--model=logistic", **data).count("Extracting") == 1
    assert [folder.name for folder in Path("results/outdated").iterdir()] == ["lda"]
    assert the_launcher_can_read(inputs_of("extract"))
    changed = (first.fillna(0) != pd.read_parquet("results/features.parquet").fillna(0)).any(axis=1)
    assert np.flatnonzero(changed).tolist() == [4]


def test_an_error_in_a_step_is_the_users_message(radloom):
    name = "python3 {{$.x}} $(HOME)"
    assert f"no column '{name}'" in radloom("submit", "--local", **write_table(table()), data__target=name, status=2)
    assert "no column" in Path("results/check.html").read_text()


def test_a_faulty_cohort_keeps_its_page_and_fails_only_a_step_that_is_not_retried(radloom):
    data = write_cohort("data") | QUICK | {"kubeflow__case_shards": 2}
    mask = Path("data/c04/mask.nii.gz")
    mask.write_bytes(mask.read_bytes()[:60])
    for _ in range(2):  # the second time, the error is reused
        Path("results/check.html").unlink(missing_ok=True)
        said = radloom("submit", "--local", "--model=logistic", **data, status=2)
        assert "c04" in said
        (page,) = Path("results/cache/kubeflow").rglob("extract/check")
        assert "c04" in page.read_text()
        assert Path("results/check.html").read_bytes() == page.read_bytes()
        assert said.count("The step extract stopped:") == 1
        assert said.endswith("The check's page: results/check.html\n")
        log = Path("results/cache/kubeflow/log.txt").read_text()
        assert set(re.findall(r"Task \S*'([a-z-]+?)(?:-\d)?'\S* finished with status \S*FAILURE", log)) == {
            "stop-on-error"
        }
