"""A study made by `radloom init`, under the real DVC and git."""

import json
import re
import sys
from pathlib import Path

import pandas as pd
import SimpleITK as sitk
import yaml
from shell import commit, shell
from synthetic import QUICK, itk, lesion, table, write_cohort

from radloom.tracking.runs import MlflowClient

REPOSITORY = Path(__file__).parents[2]


def stages(output):
    return re.findall("Running stage '(.*)'", output)


def edit(old, new):
    text = Path("params.yaml").read_text()
    assert old in text
    Path("params.yaml").write_text(text.replace(old, new))


def test_a_study_reruns_only_what_changed_and_can_go_back(radloom):
    radloom("init", **write_cohort("data"), **QUICK, models="{logistic: {}, mlp: {width: 150}, autoencoder_mlp: {}}")
    assert shell("dvc config core.analytics").strip().lower() == "false"
    assert {"extract", "search", "train@mlp", "register"} <= set(stages(shell("dvc repro")))
    commit()
    assert not re.search(r"^(data|results)/|mlflow|mlruns", shell("git ls-files"), re.MULTILINE)
    first = {path: Path(path).read_bytes() for path in ("results/metrics.json", "data/c04/mask.nii.gz")}
    assert "up to date" in shell("dvc repro")

    edit("width: 150", "width: 20")
    assert stages(shell("dvc repro")) == ["search", "train@mlp", "evaluate", "register"]

    sitk.WriteImage(itk(lesion(77)[1]), "data/c04/mask.nii.gz")
    assert "Extracting 1 of 12 cases" in shell("dvc repro")
    commit()
    assert all(Path(path).read_bytes() != content for path, content in first.items())
    assert "mlp.auc" in shell("dvc metrics diff --all HEAD~1")
    assert "results/plots/mlp.csv" in json.loads(shell("dvc plots show --json"))["data"]

    shell("git checkout -q HEAD~1 && dvc checkout")
    assert {path: Path(path).read_bytes() for path in first} == first
    assert "up to date" in shell("dvc status")


def small_study(radloom):
    Path("data").mkdir()
    table(30, 4).to_csv("data/table.csv", index=False)
    radloom("init", cv="{folds: 2, repeats: 1}", search="{epochs: 2, max_latent_size: 2}", models="{lda: {}}")


def test_the_commands_of_the_manual(radloom, monkeypatch, tmp_path):
    def store(folder):
        return MlflowClient(f"sqlite:///{tmp_path / folder}/mlflow.db")

    def versions(folder):
        found = store(folder).search_model_versions()
        return [version.tags for version in sorted(found, key=lambda version: int(version.version))]

    def is_at_head(tags):
        commit = shell("git rev-parse HEAD").strip()
        return (tags["mlflow.source.git.commit"], tags["radloom.uncommitted_changes"]) == (commit, "false")

    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/dvc.md").read_text("utf-8"), re.DOTALL)
    first, compare, experiments, keep, share, colleague = (f"set -e\n{block}" for block in blocks)
    Path("study").mkdir()
    monkeypatch.chdir("study")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    for variable in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.setenv(f"GIT_{variable}", "test")
    small_study(radloom)

    shell(first)
    assert is_at_head(versions("study")[0])
    assert not shell("git status --porcelain")
    assert [file.name for file in Path("results/search").iterdir()] == ["search.json"]
    shell(compare)

    shown = shell(experiments)
    assert "lda.auc" in shown
    assert "log_loss" not in shown
    base, *tried = versions("study")
    assert is_at_head(base)
    assert [tags["radloom.dvc_experiment"] for tags in tried] == ["zscore", "zeros"]
    assert "other values of prepare.scaling" in tried[0]["radloom.lineage"]
    assert not any(map(is_at_head, tried))
    assert int(store("study").get_model_version_by_alias("radloom", "challenger").version) == 1
    shell("radloom predict models:/radloom/3 data/table.csv --out ../predictions.csv")

    shell(keep)
    assert [is_at_head(tags) for tags in versions("study")] == [False, True, False]
    assert versions("study")[0] == base
    compared = json.loads(shell("dvc metrics diff HEAD~1 --all --json"))
    assert {file: set(figures) for file, figures in compared.items()} == {
        "results/summary.json": {"model", "auc", "auc_low", "auc_high", "lda.auc"}
    }

    shell(share)
    assert "up to date" in shell(colleague)
    assert is_at_head(versions("colleague")[0])
    assert Path("../colleague/results/report.html").read_bytes() == Path("results/report.html").read_bytes()


def test_autoencoders_are_trained_while_a_model_uses_them(radloom):
    small_study(radloom)
    shell("dvc repro search")
    edit("lda: {}", "lda: {reduce: autoencoder}")
    assert stages(shell("dvc repro search")) == ["search"]
    assert Path("results/search/final.safetensors").is_file()
    edit("lda: {reduce: autoencoder}", "lda: {reduce: pca}")
    shell("dvc repro search")
    assert [file.name for file in Path("results/search").iterdir()] == ["search.json"]


def test_init_renews_the_pipeline_of_the_first_release_unless_it_was_edited(radloom):
    small_study(radloom)
    present, earlier = Path("dvc.yaml").read_text(), Path(__file__).with_name("pipeline_0.1.0.yaml").read_text()
    Path("dvc.yaml").write_text(f"# mine\n{earlier}")
    assert "delete it and run init again" in radloom("init")
    assert Path("dvc.yaml").read_text().startswith("# mine")
    assert stages(shell("dvc repro check")) == ["check"]
    Path("dvc.yaml").write_text(earlier)
    assert "is renewed" in radloom("init")
    assert Path("dvc.yaml").read_text() == present
    assert [stamp.name for stamp in Path(".radloom").iterdir()] == ["code"]


def test_other_code_is_refused_until_it_is_adopted(radloom):
    radloom("init", **write_cohort("data"))
    Path(".radloom/code").write_text("of another release\n")
    assert "Run `radloom init`" in shell("dvc repro extract", succeeds=False)
    radloom("init")
    assert stages(shell("dvc repro extract")) == ["check", "extract"]


def test_a_file_outside_the_data_folder_is_refused(radloom):
    radloom("init", **write_cohort("data"))
    Path("data/c01").rename("elsewhere")
    pd.read_csv("data/manifest.csv").replace("c01/", "../elsewhere/", regex=True).to_csv(
        "data/manifest.csv", index=False
    )
    assert "outside data.root" in shell("dvc repro", succeeds=False)


def test_init_finds_a_table_and_later_changes_only_what_it_is_given(radloom):
    Path("study/data").mkdir(parents=True)
    table().rename(columns={"id": "Case", "target": "Diagnosis"}).to_csv("study/data/radiomics.csv", index=False)
    radloom("init", "study")
    written = Path("study/params.yaml").read_text()
    assert yaml.safe_load(written)["data"] == {
        "root": "data",
        "table": "data/radiomics.csv",
        "id": "Case",
        "target": "Diagnosis",
    }
    written = "# mine\n" + written.replace("  id:", "  exclude: [007, 1_2]\n  id:")
    Path("study/params.yaml").write_text(written)
    assert "would replace it" in radloom("init", "study", "--demo", status=2)
    assert "Did you mean 'folds'" in radloom("init", "study", cv__fold=3, status=2)
    assert Path("study/params.yaml").read_text() == written
    radloom("init", "study", cv__folds=3)
    assert Path("study/params.yaml").read_text() == written.replace("folds: 5", "folds: 3")


def test_the_demo_leaves_other_files_alone(radloom):
    write_cohort("mine", cases=2)
    assert "Name an empty folder" in radloom("demo", "mine", status=2)


def test_make_run():
    """In a copy of the repository, on this environment, with 3 splits instead of 25."""
    of_dvc = ("dvc.yaml", ".dvcignore", ".dvc/config", ".dvc/.gitignore", "data/dvc.yaml")
    for name in ("Makefile", "params.yaml", ".gitignore", *of_dvc):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes((REPOSITORY / name).read_bytes())
    shell(f"cp -r '{REPOSITORY}/src' . && ln -s '{sys.prefix}' .venv")
    edit("folds: 5\n  repeats: 5", "folds: 3\n  repeats: 1")
    shell("git init -q")
    commit()
    said = shell("make --no-print-directory --assume-old=install run")
    assert not shell("git status --porcelain")
    assert "results/report.html" in said.splitlines()[-2]
    assert pd.read_parquet("results/features.parquet").shape == (253, 1 + 2140)
    assert all(0.75 < model["auc"] < 0.97 for model in json.loads(Path("results/metrics.json").read_text()).values())
    assert "This cohort is synthetic" in Path("results/report.html").read_text()

    Path("data/demo/synthetic_001/mask.nii.gz").write_bytes(Path("data/demo/synthetic_002/mask.nii.gz").read_bytes())
    assert "Extracting 1 of 253 cases" in shell("dvc repro extract")


def test_init_does_not_hand_a_users_results_to_dvc(radloom):
    Path("results/figures").mkdir(parents=True)
    assert "DVC would replace them" in radloom("init", status=2)


def test_a_linked_folder_is_refused(radloom):
    radloom("init", **write_cohort("data"))
    Path("data/c01").rename("elsewhere")
    Path("data/c01").symlink_to("../elsewhere")
    assert "linked folder" in shell("dvc repro", succeeds=False)
