import hashlib
import json
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow.pyfunc import load_model as load_pyfunc
from mlflow.pyfunc.scoring_server import invocations
from servers import free_port, serving
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from synthetic import QUICK, table, write_cohort, write_table

from radloom import load_model
from radloom.params.models import KINDS

BUNDLE = "results/models/logistic/bundle"
pytestmark = [
    pytest.mark.usefixtures("blank_figures"),
    pytest.mark.filterwarnings("ignore:Operation with range"),  # in MLflow
]


def probabilities(path="predictions.csv"):
    return pd.read_csv(path, index_col="id").filter(regex="^p_")


def invoked(model, body, content_type):
    """What MLflow's server answers. NaN, which is not JSON, fails the test."""
    reply = invocations(body, content_type, model, model.metadata.get_input_schema()).response
    return json.loads(reply, parse_constant=pytest.fail)["predictions"]


def train(radloom, **params):
    for stage in ("extract", "preprocess"):
        radloom(stage, **params)
    radloom("train", "--model=logistic", **params)


@pytest.fixture
def cohorts(radloom):
    """A model of 60 cases, and 40 new ones."""
    both = table(rows=100, classes=3, signal=0.5)
    train(radloom, **write_table(both[:60]), **QUICK, prepare__scaling="zscore", models__logistic__calibrate=False)
    return both[:60], both[60:]


@pytest.mark.parametrize("kinds", [list(KINDS)[:5], list(KINDS)[5:]])
def test_every_kind_answers_alike_from_folder_registry_and_server(radloom, kinds):
    data = write_cohort("data", cases=24)
    sheet = pd.read_csv("data/manifest.csv").assign(target=list("ABC") * 8)
    sheet[:18].to_csv("data/manifest.csv", index=False)
    sheet[18:].iloc[::-1, ::-1].assign(image_other="none.nii").to_csv("data/new.csv", index=False)
    radloom("run", *(f"--model={kind}" for kind in kinds), **data, **QUICK | {"cv__repeats": 1})
    sheet[18:].to_csv("data/plain.csv", index=False)
    radloom("extract", "--out=new", **data | {"data__manifest": "data/plain.csv"})
    features = pd.read_parquet("new/features.parquet")
    request = features.iloc[:, ::-1].astype(object).where(features.notna(), None).to_dict("split", index=False)
    assert features.isna().any(axis=None)
    Path("elsewhere").mkdir()

    versions, commands = json.loads(Path("results/register.json").read_text())["versions"], []
    for kind, version in versions.items():
        commands += [
            ["predict", f"../results/models/{kind}/bundle", "../new/features.csv", f"--out={kind}_folder.csv"],
            ["predict", f"models:/radloom/{version}", "../data/new.csv", f"--out={kind}_images.csv", "--jobs=1"],
        ]
    commands[1].remove("--jobs=1")  # once with workers, which are slow to start
    script = f"from radloom.cli import main; assert not any(map(main, {commands}))"
    subprocess.run([sys.executable, "-c", script], cwd="elsewhere", check=True)  # a process that trained nothing

    def by_mlflow(in_a_server):
        body = json.dumps({"dataframe_split": request}).encode()
        if not in_a_server:
            return invoked(load_pyfunc("models:/radloom@champion"), body, "application/json")
        port = free_port()
        serve = ["mlflow", "models", "serve", "-m", "models:/radloom@champion", "--env-manager=local", f"--port={port}"]
        sent = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"}
        )
        with serving(serve, f"http://127.0.0.1:{port}/ping", cwd="elsewhere"), urllib.request.urlopen(sent) as reply:
            return json.load(reply)["predictions"]

    for kind, version in versions.items():
        radloom("promote", f"--version={version}", "--override=to test it")
        served = pd.DataFrame(by_mlflow(in_a_server=kind == "auto")).filter(regex="^p_")  # a server is slow to start
        from_folder, from_images = (probabilities(f"elsewhere/{kind}_{way}.csv") for way in ("folder", "images"))
        assert from_images.index.tolist() == from_folder.index.tolist()[::-1]
        np.testing.assert_allclose(served, from_folder, rtol=0, atol=1e-12, err_msg=kind)
        np.testing.assert_allclose(from_images[::-1], from_folder, rtol=0, atol=1e-12, err_msg=kind)
        np.testing.assert_allclose(from_folder.sum(axis=1), 1)
        assert from_folder.std().min() > 0

        files = {path.name: path.read_bytes() for path in Path(f"results/models/{kind}/bundle").iterdir()}
        assert files.keys() == {"bundle.json", "weights.safetensors"}
        assert not any(text in files["bundle.json"] for text in (b".nii", b".csv", b"data/", bytes(Path.cwd())))
        assert not re.search(rb"\bc\d\d\b", files["bundle.json"])  # a case's id


def test_the_bundle_is_the_model_of_all_cases_and_is_scored_on_new_ones(radloom, cohorts):
    known, new = cohorts
    new.sample(frac=1, axis=1, random_state=0).to_csv("new.csv", index=False, sep=";", decimal=",")
    assert "On 40 new cases" in radloom("predict", BUNDLE, "new.csv")
    reference = make_pipeline(StandardScaler(), LogisticRegression()).fit(known.iloc[:, 2:], known["target"])
    expected = reference.predict_proba(new.iloc[:, 2:])
    np.testing.assert_allclose(probabilities(), expected, atol=1e-5)
    assert pd.read_csv("predictions.csv")["prediction"].tolist() == reference.predict(new.iloc[:, 2:]).tolist()
    scores = json.loads(Path("predictions.metrics.json").read_text())
    assert scores["auc"] == pytest.approx(roc_auc_score(new["target"], expected, multi_class="ovr"))

    new.drop(columns="target").to_csv("new.csv", index=False)
    radloom("predict", BUNDLE, "new.csv")
    assert not Path("predictions.metrics.json").exists()
    new[new["target"] != "C"].assign(truth=new["target"].str.lower())[["id", "truth"]].to_csv("labels.csv", index=False)
    radloom("predict", BUNDLE, "new.csv", data__labels="labels.csv", data__target="truth")
    assert json.loads(Path("predictions.metrics.json").read_text())["auc_by_class"].keys() == {"A", "B"}


def test_training_cases_are_left_out_of_the_scores(radloom, cohorts):
    pd.concat([cohorts[0][:7].assign(id=list("abcdefg")), cohorts[1]]).to_csv("new.csv", index=False)
    assert "7 cases trained this model" in radloom("predict", BUNDLE, "new.csv")
    assert json.loads(Path("predictions.metrics.json").read_text())["cases"] == 40


def test_strange_and_empty_cases_are_flagged(radloom, cohorts):
    new = cohorts[1].copy()
    new.iloc[0, 2:] *= 10
    new.iloc[1, 5] = 1e4
    new.iloc[2, 2:8] = np.nan
    new.iloc[3, 2:] = np.nan
    said = radloom("predict", BUNDLE, write_table(new, "new.csv")["data__table"])
    found = pd.read_csv("predictions.csv")
    assert found["out_of_range"].tolist() == [True] * 4 + [False] * 36
    assert found["p_A"].isna().tolist() == [False] * 3 + [True] + [False] * 36
    assert "trusted: case060, case061, case062." in said
    assert "most of all b__t1__f3 (1e+04, and in training" in found["out_of_range_reason"][1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda new: new.drop(columns="a__t1__f2"), "lacks 1 of the model's 12 features: a__t1__f2"),
        (lambda new: new.assign(a__t1__f2="high"), "row 2, column a__t1__f2: 'high' is not a number"),
        (lambda new: new.assign(id="same"), "the id same stands in several rows"),
        (lambda new: new[["id"]].assign(image="a.nii", mask="b.nii"), "cannot measure images"),
    ],
)
def test_faulty_cases_are_refused_as_in_training(radloom, cohorts, change, message):
    change(cohorts[1]).to_csv("new.csv", index=False)
    assert message in radloom("predict", BUNDLE, "new.csv", status=2)
    assert not Path("predictions.csv").exists()


def test_faulty_commands_are_refused(radloom, cohorts):
    assert "write over it" in radloom("predict", BUNDLE, "table.csv", "--out=table.csv", status=2)
    assert "lacks bundle.json" in radloom("predict", "results", "table.csv", status=2)
    assert "fixes all parameters" in radloom("predict", BUNDLE, "table.csv", extract__preset="ct", status=2)
    assert "no model other" in radloom("predict", "models:/other@champion", "table.csv", status=2)


def test_a_parameter_file_travels_in_the_bundle(radloom):
    Path("mine.yaml").write_text("setting: {binWidth: 7, label: 2}\nfeatureClass: {glcm: []}\n")
    data = {"data__manifest": write_cohort("data")["data__manifest"], "extract__settings": "mine.yaml"}
    train(radloom, **data, **QUICK)
    Path("mine.yaml").unlink()
    radloom("predict", BUNDLE, "data/manifest.csv", "--out=images.csv")
    radloom("predict", BUNDLE, "results/features.parquet")
    pd.testing.assert_frame_equal(probabilities("images.csv"), probabilities())
    assert "mine.yaml" not in Path(BUNDLE, "bundle.json").read_text()

    pd.read_csv("data/manifest.csv").drop(columns="image_t2").to_csv("data/new.csv", index=False)
    assert "its column image_t2" in radloom("predict", BUNDLE, "data/new.csv", status=2)


def test_a_logged_model_needs_neither_radloom_nor_torch(radloom):
    radloom("run", "--model=auto", **write_table(table()), **QUICK)
    script = (
        "import sys; sys.modules.update(radloom=None, torch=None, sklearn=None); import mlflow, pandas;"
        "model = mlflow.pyfunc.load_model('models:/radloom@challenger');"
        "assert len(model.metadata.signature.inputs) == 12;"
        "model.predict(pandas.read_csv('table.csv')).to_csv('served.csv')"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    radloom("predict", "results/models/auto/bundle", "table.csv")
    np.testing.assert_allclose(pd.read_csv("served.csv").filter(regex="^p_"), probabilities(), atol=1e-6)
    assert json.loads(Path("results/models/auto/bundle/bundle.json").read_text())["reference_vectors"] == 60
    assert not list(Path("mlruns").rglob("*.p[ik]*"))


def test_features_measured_under_other_settings_are_refused(radloom):
    study = write_cohort("data")
    train(radloom, **study, **QUICK)
    radloom("predict", BUNDLE, "results/features.csv")
    radloom("extract", "--out=other", **study, extract__bin_width=0.5)
    assert "extract.bin_width: 0.5" in radloom("predict", BUNDLE, "other/features.csv", status=2)


def test_features_tell_their_settings_wherever_they_are_copied(radloom):
    study = write_cohort("data") | {"data__regions": "{whole: [1, 2], ring: {of: whole, from: 0, to: 3}}"}
    train(radloom, **study, **QUICK)
    radloom("predict", BUNDLE, "data/manifest.csv", "--inputs=inputs.csv")
    radloom("predict", BUNDLE, "inputs.csv", "--out=again.csv")
    pd.testing.assert_frame_equal(probabilities("again.csv"), probabilities())

    wider = study | {"data__regions": "{whole: [1, 2], ring: {of: whole, from: 0, to: 5}}"}
    radloom("extract", "--out=other", **wider)
    assert "data.regions.ring" in radloom("predict", BUNDLE, "other/features.csv", status=2)
    other = json.loads(Path("other/extract.json").read_text())["extraction"]["settings_digest"]
    pd.read_csv("other/features.csv").copy().assign(settings_digest=other).to_csv("copy.csv", index=False)
    assert "other settings" in radloom("predict", BUNDLE, "copy.csv", status=2)


def test_a_case_with_a_bad_file_costs_the_others_nothing(radloom):
    train(radloom, **write_cohort("data"), **QUICK)
    radloom("predict", BUNDLE, "data/manifest.csv", "--out=sound.csv")
    Path("data/c01/t1.nii.gz").write_bytes(b"damaged")
    Path("data/c02/mask.nii.gz").unlink()
    assert "An error, so no prediction: c01, c02." in radloom("predict", BUNDLE, "data/manifest.csv", status=2)
    pd.testing.assert_frame_equal(probabilities().dropna(), probabilities("sound.csv").drop(["c01", "c02"]))
    failed = pd.read_csv("predictions.csv", index_col="id").loc[["c01", "c02"]]
    assert failed["out_of_range"].all()
    assert "t1.nii.gz: it cannot be read" in failed["out_of_range_reason"]["c01"]
    assert "mask.nii.gz: there is no such file" in failed["out_of_range_reason"]["c02"]


def test_a_case_with_a_bad_cell_costs_the_others_nothing(radloom):
    cases = table(rows=70).assign(age=np.arange(70) / 2 + 40)
    train(radloom, **write_table(cases[:60]), **QUICK, data__clinical="age")
    model, new = load_model(BUNDLE), cases[60:].astype(object)
    expected = model.predict(new)
    new.loc[60, "age"], new.loc[61, "a__t1__f2"] = "old", "high"
    radloom("predict", BUNDLE, write_table(new, "new.csv")["data__table"], status=2)
    assert json.loads(Path("predictions.metrics.json").read_text())["cases"] == 8
    for found in (pd.read_csv("predictions.csv"), model.predict(new)):
        np.testing.assert_allclose(found["p_A"], [np.nan, np.nan, *expected["p_A"][2:]])
        assert "column age: 'old' is not a number" in found["out_of_range_reason"][0]
        assert "column a__t1__f2: 'high' is not a number" in found["out_of_range_reason"][1]


def test_answers_name_the_model_and_the_mlflow_model_answers_json(radloom):
    radloom("run", "--model=logistic", **write_cohort("data"), **QUICK)
    radloom("predict", "models:/radloom@challenger", "data/manifest.csv", "--inputs=inputs.csv")
    identity = pd.read_csv("predictions.csv").filter(like="model_").drop_duplicates()
    digest = hashlib.sha256(Path(BUNDLE, "bundle.json").read_bytes()).hexdigest()
    assert identity.to_dict("records") == [{"model_name": "radloom", "model_version": 1, "model_digest": digest}]

    model, inputs = load_pyfunc("models:/radloom@challenger"), pd.read_csv("inputs.csv")
    inputs.loc[0, inputs.columns.str.contains("original")] = np.nan
    for sent in (inputs, inputs.drop(columns="settings_digest")):
        served = invoked(model, sent.to_csv(index=False).encode(), "text/csv")
        assert [row["p_sick"] for row in served] == pytest.approx([None, *probabilities()["p_sick"][1:]])
    with pytest.raises(Exception, match="other settings"):
        model.predict(
            inputs.assign(settings_digest="other").astype(dict.fromkeys(inputs.filter(like="original"), float))
        )


def test_a_table_is_predicted_without_the_slow_imports(cohorts):
    write_table(cohorts[1].drop(columns="target"), "new.csv")
    command = [sys.executable, "-X", "importtime", "-m", "radloom", "predict", BUNDLE, "new.csv"]
    imported = set(subprocess.run(command, check=True, capture_output=True, text=True).stderr.split())
    assert "pandas" in imported
    assert not imported & {"scipy", "sklearn", "joblib", "SimpleITK", "numba", "torch", "fastapi"}
