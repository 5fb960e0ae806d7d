"""A commit is recorded as clean only when it reproduces the results. git and DVC are real."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import SimpleITK as sitk
import yaml
from dvc.repo import Repo
from shell import commit, shell
from synthetic import itk, lesion, table, write_cohort

from radloom.cli import main
from radloom.kubeflow.request import Request
from radloom.study import Study
from radloom.workspace.commit import Commit
from radloom.workspace.layout import Results
from radloom.workspace.lineage import confirmed

PARAMS = {
    "data": {"root": "data", "table": "data/table.csv", "labels": "data/labels.csv", "patient": "id"},
    "cv": {"folds": 2, "repeats": 1},
    "models": {"line": {"kind": "lda"}},
}
SCANS = {
    "data": {"manifest": "data/manifest.csv", "regions": {"whole": [1, 2]}, "patient": "id"},
    "extract": {"settings": "settings.yaml"},
}


def write_params(path="params.yaml", **sections):
    Path(path).write_text(yaml.safe_dump(PARAMS | sections))


def swap_two_labels(path="data/labels.csv"):
    """The file keeps its size and its time."""
    status, labels = Path(path).stat(), pd.read_csv(path)
    labels.loc[[0, 1], "target"] = labels.loc[[1, 0], "target"].to_numpy()
    labels.to_csv(path, index=False)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def add_to_dvc(folder="data"):
    with Repo() if Path(".dvc").is_dir() else Repo.init(subdir=not Path(".git").exists()) as repo:
        repo.add(folder)


def head():
    return shell("git rev-parse HEAD").strip()


@pytest.fixture
def tags(monkeypatch):
    """Runs a command, and gives the tags that it hands to MLflow. The report is left out, since it takes longest."""
    handed = []
    monkeypatch.setattr("radloom.stages.register.register", lambda _, __, tags, *a, **k: handed.append(tags))
    monkeypatch.setattr("radloom.results.Report._read", lambda _: None)

    def evaluate(names, _, results, *__):
        study = yaml.safe_load(results.preprocess_record.read_text())["digest"]
        results.evaluate_record.write_text(json.dumps({"study": study, "models": dict.fromkeys(names)}))

    monkeypatch.setattr("radloom.stages.evaluate.evaluate", evaluate)

    def of(*arguments):
        if callable(arguments[0]):
            arguments[0]()
        else:
            assert main([*arguments, "--jobs=1"]) == 0
        return handed.pop()

    return of


@pytest.fixture(autouse=True)
def _study(monkeypatch):
    Path("study/data").mkdir(parents=True)
    monkeypatch.chdir("study")
    shell("git init -q && echo results > .gitignore")
    table(20, 3).drop(columns="target").to_csv("data/table.csv", index=False)
    table(20, 3)[["id", "target"]].to_csv("data/labels.csv", index=False)
    write_params()


def assert_clean(tags):
    assert (tags["radloom.uncommitted_changes"], tags["mlflow.source.git.commit"]) == ("false", head()), tags
    assert tags["radloom.lineage"].startswith("shown")


def assert_not_shown(tags, reason):
    assert tags["radloom.uncommitted_changes"] == "true"
    assert tags["radloom.lineage"].startswith("not shown")
    assert reason in tags["radloom.lineage"]


def test_a_study_is_clean_once_it_is_committed_whatever_else_is_edited(tags):
    assert tags("run")["radloom.lineage"] == "not shown: the study has no git commit"
    Path("notes.txt").write_text("a")
    commit()
    Path("notes.txt").write_text("b")
    write_params(tracking={"experiment": "other"})
    assert_clean(tags("register"))


@pytest.mark.parametrize(
    ("option", "key"),
    [
        ("--set=cv.seed=1", "cv.seed"),
        ("--set=data.exclude=case003", "data.exclude"),
        ("--set=models.line.scaling=zscore", "models.line"),
        ("--set=report.primary=line", "report.primary"),
        ("--model=logistic", "models.logistic"),
    ],
)
def test_values_from_the_command_line_are_not_the_commits(tags, option, key):
    commit()
    assert_not_shown(tags("run", option), f"other values of {key}")
    later = tags("register")
    assert_not_shown(later, key)
    assert "case003" not in str(later)


def test_parameters_that_were_committed_after_the_run_did_not_make_it(tags):
    tags("run")
    write_params(models={"line": {"kind": "lda"}}, cv={"folds": 3, "repeats": 1})
    commit()
    assert main(["register"]) == 2
    assert_not_shown(tags("register", "--set=cv.folds=2"), "cv.folds")


def test_some_of_the_models_are_the_commits_but_one_that_came_later_changes_the_report(tags):
    write_params(models={"line": {"kind": "lda"}, "other": {"kind": "lda"}})
    commit()
    assert_clean(tags("run", "--model=line"))
    write_params(models={"line": {"kind": "lda"}, "other": {"kind": "lda"}, "third": {"kind": "lda"}})
    commit()
    assert_not_shown(tags("register"), "lists other models")


def test_radlooms_own_source_counts_where_the_commit_holds_it(tags, monkeypatch):
    shell("mkdir source && echo 1 > source/__init__.py")
    monkeypatch.setattr("radloom.workspace.lineage.PACKAGE", Path("source").absolute())
    commit()
    assert_clean(tags("run"))
    Path("source/__init__.py").write_text("2")
    assert_not_shown(tags("register"), "other radloom code")


def test_another_parameter_file_counts_if_it_is_committed(tags, monkeypatch):
    commit()
    write_params("other.yaml", cv={"folds": 3, "repeats": 1})
    assert_not_shown(tags("run", "--params=other.yaml"), "the commit has no other.yaml")
    commit()
    revision = head()
    monkeypatch.chdir("..")
    found = tags("register", "--params=study/other.yaml", "--out=study/results")
    assert (found["radloom.uncommitted_changes"], found["mlflow.source.git.commit"]) == ("false", revision)


def test_a_dataframe_is_not_the_commits_table(tags):
    commit()
    assert_clean(tags(Study(PARAMS, jobs=1).run))
    other = PARAMS["data"] | {"table": table(20, 3, seed=1).drop(columns="target")}
    assert_not_shown(tags(Study(PARAMS | {"data": other}, jobs=1).run), "data.table")


@pytest.mark.parametrize("keeper", ["git", "git, told to look away", "dvc", "dvc in a subfolder"])
def test_edited_labels_are_seen_wherever_they_are_kept(tags, keeper):
    if keeper == "dvc in a subfolder":
        Path(".git").rename("../.git")
    if "dvc" in keeper:
        add_to_dvc()
    commit()
    if "away" in keeper:
        shell("git update-index --assume-unchanged data/labels.csv")
    assert_clean(tags("run"))
    swap_two_labels()
    assert_not_shown(tags("run"), "data.labels differs from the commit's")


def test_data_that_dvc_has_taken_count_from_their_commit_on(tags):
    add_to_dvc()
    commit()
    table(20, 4).drop(columns="target").to_csv("data/table.csv", index=False)
    add_to_dvc()
    assert_not_shown(tags("run"), "data.table differs")
    commit()
    assert_clean(tags("register"))
    shutil.rmtree(".dvc/cache")
    assert_not_shown(tags("register"), "neither git nor DVC")


def test_files_that_no_commit_holds(tags):
    shell("echo labels.csv >> .gitignore")
    commit()
    assert_not_shown(tags("run"), "data.labels is in neither git nor DVC")
    Path("data/labels.csv").rename("../labels.csv")
    assert_not_shown(tags("register"), "data.labels is missing here")
    write_params(data=PARAMS["data"] | {"labels": "../labels.csv"})
    commit()
    assert_not_shown(tags("register"), "data.labels lies outside the repository")
    Path("data/link.csv").symlink_to("../../labels.csv")
    write_params(data=PARAMS["data"] | {"labels": "data/link.csv"})
    commit()
    assert_not_shown(tags("register"), "data.labels differs")


def test_line_endings_that_git_converts_are_no_change(tags):
    Path(".gitattributes").write_text("*.csv text eol=crlf\n")
    Path("data/labels.csv").write_bytes(Path("data/labels.csv").read_bytes().replace(b"\n", b"\r\n"))
    commit()
    assert_clean(tags("run"))


def test_a_commit_that_pins_other_code_or_cannot_be_read(tags):
    Path(".radloom").mkdir()
    Path(".radloom/code").write_text("of another release\n")
    commit()
    found = tags("run")
    assert_not_shown(found, "other radloom code")
    Path(".radloom/code").write_text(found["radloom.code"])
    commit()
    assert_clean(tags("register"))
    write_params(cv={"folds": "many"})
    commit()
    write_params()
    assert_not_shown(tags("register"), "cannot be read")


def test_scans_and_their_settings(tags):
    write_cohort("data")
    Path("settings.yaml").write_text("featureClass: {firstorder: [Mean, Median]}")
    write_params(**SCANS)
    add_to_dvc()
    commit()
    assert_clean(tags("run"))

    mask = Path("data/c04/mask.nii.gz")
    committed = mask.read_bytes()
    sitk.WriteImage(itk(lesion(77)[1]), mask)
    assert_not_shown(tags("run"), "an image or a mask differs")
    mask.write_bytes(committed)
    assert main(["register"]) == 2

    Path("settings.yaml").write_text("featureClass: {firstorder: [Mean]}")
    assert_not_shown(tags("run"), "extract.settings differs")
    commit()
    assert_clean(tags("register"))
    for folder in Path("data").glob("*/"):
        shutil.rmtree(folder)
    assert tags("register")["radloom.lineage"].startswith("not shown")


def test_a_slice_that_is_missing_here_is_a_change():
    shell("mkdir data/series && echo 1 > data/series/1.dcm && echo 2 > data/series/2.dcm")
    add_to_dvc()
    commit()
    assert not Commit.find(Path()).has_more_in([Path("data/series")])
    Path("data/series/2.dcm").unlink()
    assert Commit.find(Path()).has_more_in([Path("data/series")])


def test_a_submitted_study():
    def submitted(*assignments, out=None):
        return confirmed(Request(None, assignments, ()).job(out).commit)

    add_to_dvc()
    commit()
    remote, first = "kubeflow.repository=https://git.example/study.git", head()
    assert_clean(submitted(remote))
    assert_clean(submitted(out=Path("results")))
    assert_not_shown(submitted(remote, "cv.seed=1"), "cv.seed")
    assert_not_shown(submitted(), "from a volume")
    swap_two_labels()
    assert_not_shown(submitted(out=Path("results")), "data.labels differs")

    write_params(cv={"folds": 3})
    shell("mkdir .radloom && echo other > .radloom/code")
    commit()
    assert_not_shown(submitted(remote), "other radloom code")
    earlier = submitted(remote, f"kubeflow.revision='{first}'")
    assert_not_shown(earlier, "cv.folds")
    assert earlier["mlflow.source.git.commit"] == first


def test_a_temporary_experiment_shares_the_studys_cache_but_not_its_locks(monkeypatch):
    study = Path.cwd()
    copy = study / ".dvc/tmp/exps/standalone/tmp1"
    (copy / ".dvc").mkdir(parents=True)
    monkeypatch.setenv("DVC_ROOT", str(study))
    assert Results(Path("results")).cache == Path("results/cache")
    monkeypatch.chdir(copy)
    results = Results(Path("results")).absolute()
    assert (results.cache, results.locks) == (study / "results/cache", copy / "results/cache")
