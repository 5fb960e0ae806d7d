"""The Python API gives the commands' results, as objects, and leaves the process as it was."""

import inspect
import json
import logging
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from synthetic import table, write_cohort

from radloom import InputError, Study, load_model
from radloom.cohort.sheets.frames import parquet_of
from radloom.cohort.sheets.numbers import read_numbers
from radloom.cohort.sheets.sheet import read_sheet
from radloom.prediction.model import Model
from radloom.runtime.lock import locked

QUICK = {"cv": {"folds": 3, "repeats": 1}, "models": {"logistic": {"importance": False}}}


def trained(data, out="results"):
    study = Study({"data": data} | QUICK, out, jobs=1)
    study.extract()
    study.preprocess()
    return study.train()["logistic"]


def saved(path):
    text = dict.fromkeys(("id", "target", "prediction", "out_of_range_reason"), str)
    return pd.read_csv(path, dtype=text, keep_default_na=False)


def assert_equal(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_exact=True, check_dtype=False, check_index_type=False)


def test_a_dataframe_gives_the_commands_results(radloom):
    frame = table(rows=70).replace({"target": {"B": "<b>$B$"}})
    frame["set"] = np.where(frame.index < 50, "train", "test")
    frame.to_csv("table.csv", index=False)
    Path("params.yaml").write_text(yaml.safe_dump({"data": {"table": "table.csv", "split": "set"}} | QUICK))
    for stage in ("extract", "preprocess", "train", "evaluate"):
        radloom(stage, "--out=command")
    report = Study("params.yaml", jobs=1, overrides={"data.table": frame}).run(register=False)

    for name in ("features.csv", "metrics.json", "predictions.csv", "models/logistic/bundle/weights.safetensors"):
        assert Path("results", name).read_bytes() == Path("command", name).read_bytes()
    assert report.headline == json.loads(Path("command/headline.json").read_bytes())
    assert report.metrics["auc"]["logistic"] == json.loads(Path("command/metrics.json").read_bytes())["logistic"]["auc"]
    assert_equal(report.predictions, saved("command/predictions.csv"))
    assert_equal(report.external_predictions, saved("command/tables/external_predictions.csv"))
    assert report.path == Path("results/report.html").absolute()
    assert report.headline["sentence"] in repr(report)
    assert "<b>$B$" not in report._repr_html_()
    assert not Path("mlflow.db").exists()

    radloom("predict", "command/models/logistic/bundle", "table.csv")
    expected = saved("predictions.csv")
    for cases in ("table.csv", frame, frame.set_index("id"), frame.set_index("id").rename_axis(None).iloc[:, ::-1]):
        assert_equal(report.model.predict(cases), expected)
    without_ids = report.model.predict(frame.drop(columns=["id", "target"]))
    assert_equal(without_ids, expected.assign(id=frame.index.astype(str)))


def test_a_dataframe_of_images(radloom):
    write_cohort("data", 8)
    manifest = pd.read_csv("data/manifest.csv")[["id", "target", "image_t1", "mask"]]
    manifest.to_csv("data/manifest.csv", index=False)
    frame = manifest.assign(image_t1="data/" + manifest["image_t1"], mask=[Path("data", m) for m in manifest["mask"]])
    model = trained({"manifest": frame, "regions": {"whole": [1, 2]}})
    radloom("predict", model.path, "data/manifest.csv")
    assert_equal(model.model.predict(frame, jobs=1), saved("predictions.csv"))


def test_each_stage_returns_its_result_and_an_edit_is_noticed(caplog):
    frame = table()
    study = Study({"data": {"table": frame}} | QUICK, jobs=1)
    with caplog.at_level(logging.INFO, "radloom"):
        assert all(finding.level != "error" for finding in study.check())
        assert_equal(study.extract(), frame.set_index("id").drop(columns="target"))
    assert "60 cases x 12 features" in caplog.text
    dataset = study.preprocess()
    assert dataset.cases["target"].tolist() == frame["target"].tolist()
    predictions = study.train()["logistic"].predictions.set_index("id")
    assert predictions["fold"].to_dict() == dataset.folds["repeat0"].to_dict()

    frame.loc[0, "a__t1__f0"] = 7.0
    with pytest.raises(InputError, match=r"(?s)out of date.*data\.table"):
        study.train()
    assert study.extract().iloc[0, 0] == 7 != dataset.features.iloc[0, 0]


def test_an_edited_parameter_file_and_sheet_are_read_again():
    table().to_csv("table.csv", index=False)
    Path("params.yaml").write_text("data: {table: table.csv}")
    study = Study("params.yaml", jobs=1)
    study.extract()
    assert study.preprocess().folds.shape == (60, 5)
    Path("params.yaml").write_text("data: {table: table.csv}\ncv: {repeats: 2}")
    table(rows=40).to_csv("table.csv", index=False)
    study.extract()
    assert study.preprocess().folds.shape == (40, 2)


@pytest.mark.parametrize("index", [pd.RangeIndex(60), pd.Index(np.arange(60) * 7, name="case")])
def test_labels_are_joined_by_the_index_which_is_no_feature(index):
    frame = table().drop(columns="id").set_axis(index)
    labels = (frame.pop("target") == "B").to_frame()
    study = Study({"data": {"table": frame, "labels": labels[::-1], "features": frame.columns}}, jobs=1)
    study.extract()
    dataset = study.preprocess()
    assert dataset.cases["target"].to_dict() == {str(case): str(label) for case, label in labels["target"].items()}
    assert dataset.features.columns.equals(frame.columns)


@settings(max_examples=15)
@given(arrays(float, (4, 3), elements=st.floats(allow_infinity=False)))
def test_a_dataframe_keeps_every_digit(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("frame") / "table.parquet"
    path.write_bytes(parquet_of(pd.DataFrame(values).assign(id=list("abcd")), "it", names_files=False))
    np.testing.assert_array_equal(read_numbers(read_sheet(path, "id"), list("012"), required=True).table, values)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"table": table()[:0]}, "data.table is empty"),
        ({"table": table().iloc[:, [0, 1, 2, 2]]}, "several columns named a__t1__f0"),
        ({"table": table().drop(columns="id"), "id": "csae"}, "no column 'csae'"),
        ({"table": table(), "labels": table()["target"]}, "to_frame"),
        ({"table": table(), "taget": "x"}, "Did you mean 'target'"),
    ],
)
def test_bad_input_is_an_exception(data, message):
    with pytest.raises(InputError, match=message):
        Study({"data": data}, jobs=1).run()


def test_bad_cases_and_a_busy_folder_are_refused():
    model = load_model(trained({"table": table()}).path)
    with pytest.raises(InputError, match=r"^The DataFrame lacks 1 of"):
        model.predict(table().iloc[:, :-1])
    with pytest.raises(InputError, match="got ndarray"):
        model.predict(np.zeros((2, 12)))
    with locked(Path("results/cache")), pytest.raises(InputError, match="Another radloom"):
        Study({"data": {"table": table()}}).extract()


def test_the_manuals_example_and_the_default_store(monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/python.md").read_text(), re.S)
    assert len(example.splitlines()) <= 10
    made = {}
    exec(example, made)
    assert made["report"].headline["value"] > 0.95
    assert (made["predictions"]["prediction"] == made["cases"]["target"][500:].to_numpy()).mean() > 0.9

    # The same process goes on in another folder, whose store is then deleted.
    first, study = Path.cwd(), Study({"data": made["data"]}, Path("results").absolute())
    Path("other folder").mkdir()
    monkeypatch.chdir("other folder")
    for _ in range(2):
        version = study.register()["versions"]["logistic"]
        expected = made["predictions"].assign(model_name="radloom", model_version=str(version))
        assert_equal(load_model(f"models:/radloom/{version}").predict(made["cases"][500:]), expected)
        shutil.rmtree("mlruns")
        Path("mlflow.db").unlink()
    assert (first / "mlflow.db").is_file()


NOTEBOOK = """
import logging, os, random, sys
import radloom
environment, study_class = dict(os.environ), radloom.Study
assert not {"numpy", "pandas", "torch", "mlflow"} & sys.modules.keys()
study, load_model = study_class({}), radloom.load_model
assert dict(os.environ) == environment

import matplotlib, mlflow, numba, numpy, optuna, scipy.linalg, SimpleITK, threadpoolctl, torch
matplotlib.use("svg")
matplotlib.rcParams["axes.facecolor"] = "#123456"
numba.set_num_threads(1)
torch.set_num_threads(3)
threadpoolctl.threadpool_limits(2, user_api="blas")
SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(3)

def state():
    loggers = map(logging.getLogger, ("", "radloom", "radloom.study", "optuna", "mlflow"))
    return {
        "environment": dict(os.environ),
        "folder": os.getcwd(),
        "blas": {i["filepath"]: i["num_threads"] for i in threadpoolctl.threadpool_info() if i["user_api"] == "blas"},
        "threads": (torch.get_num_threads(), numba.get_num_threads()),
        "itk": SimpleITK.ProcessObject.GetGlobalDefaultNumberOfThreads(),
        "random": (random.getstate(), numpy.random.get_state()[1].tolist(), numpy.random.get_state()[2]),
        "torch": (torch.get_rng_state().tolist(), torch.is_grad_enabled()),
        "logging": [(each.level, each.propagate, list(each.handlers)) for each in loggers],
        "matplotlib": dict(matplotlib.rcParams),
        "mlflow": (mlflow.get_tracking_uri(), mlflow.get_registry_uri(), mlflow.active_run()),
    }

before = state()
data = {"manifest": "manifest.csv", "regions": {"whole": [1, 2]}}
mlp = {"epochs": 2, "importance": False, "tune": {"trials": 2, "inner_folds": 2}}
report = radloom.Study({"data": data, "cv": {"folds": 2, "repeats": 1}, "models": {"mlp": mlp}}, jobs=1).run()
radloom.load_model("models:/radloom@challenger").predict("manifest.csv", jobs=1)
after = state()
assert after == before, [key for key in before if before[key] != after[key]]
assert "#123456" not in "".join(path.read_text() for path in report.path.parent.glob("figures/*.svg"))
"""


def test_the_process_is_left_as_it_was():
    write_cohort(".", 12)
    environment = {name: value for name, value in os.environ.items() if not re.search("^KMP_|_NUM_THREADS$", name)}
    done = subprocess.run([sys.executable, "-c", NOTEBOOK], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not done.stdout


def test_every_parameter_is_documented():
    methods = [each for owner in (Study, Model) for name, each in vars(owner).items() if name[0] != "_"]
    for public in (Study, Model, load_model, *filter(inspect.isfunction, methods)):
        for name in inspect.signature(public).parameters.keys() - {"self"}:
            assert re.search(rf"^\*?{name} : ", inspect.getdoc(public), re.MULTILINE), (public, name)
