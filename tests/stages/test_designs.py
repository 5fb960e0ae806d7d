"""External sets, centres, clinical variables, harmonisation, stability and importance, on synthetic tables."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from studies import prepared
from synthetic import QUICK, centres, table, write_table

pytestmark = pytest.mark.usefixtures("blank_figures")

SITES = {"data__site": "clinic"}


def metrics():
    return json.loads(Path("results/metrics.json").read_text())


def report():
    return " ".join(Path("results/report.html").read_text().split())


def test_an_external_set_is_scored_by_the_bundle(radloom):
    frame = centres()
    models = "{logistic: {calibrate: true, threshold: youden}}"
    design = {
        "data__split": "clinic",
        "data__external": "EAST",
        "data__clinical": "[age, sex]",
        "prepare__combat": True,
    }
    radloom("run", **write_table(frame), **SITES, **design, **QUICK, models=models)
    east = frame[frame["clinic"] == "east"]
    assert not pd.read_csv("results/predictions.csv")["id"].isin(east["id"]).any()
    external = pd.read_csv("results/tables/external_predictions.csv")
    assert metrics()["logistic"]["external"]["auc"] == pytest.approx(
        roc_auc_score(east["target"] == "A", external["p_A"])
    )

    east.iloc[:, ::-1].to_csv("east.csv", index=False)
    assert "so unadjusted" in radloom("predict", "results/models/logistic/bundle", "east.csv")
    found = pd.read_csv("predictions.csv")
    pd.testing.assert_frame_equal(found[["p_A", "prediction"]], external[["p_A", "prediction"]], atol=1e-12)
    assert json.loads(Path("results/models/logistic/bundle/bundle.json").read_text())["threshold"] != 0.5

    model = "mlflow.pyfunc.load_model('models:/radloom/1')"
    script = f"import mlflow, pandas; {model}.predict(pandas.read_csv('table.csv')).to_csv('s.csv')"
    subprocess.run([sys.executable, "-c", script], check=True)
    radloom("predict", "results/models/logistic/bundle", "table.csv")
    served = pd.read_csv("s.csv")
    np.testing.assert_allclose(served["p_A"], pd.read_csv("predictions.csv")["p_A"], atol=1e-6)
    assert served["harmonised"].tolist() == (frame["clinic"] != "east").tolist()


@pytest.mark.parametrize(
    ("marks", "external"), [("Train Test", 30), ("train val test", 20), ("training validation", 30), ("0 1", 30)]
)
def test_the_usual_marks_of_a_test_set_are_understood(radloom, marks, external):
    params = write_table(table().assign(is_test=np.repeat(marks.split(), 60 // len(marks.split()))))
    radloom("extract", **params, data__split="is_test")
    assert f"{external} external cases" in radloom("preprocess", **params, data__split="is_test")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"data__split": "clinic"}, "data.external: [south]"),
        ({"data__split": "clinic", "data__external": "east", "data__patient": "sex"}, "both development and external"),
        ({"cv__hold_out": "sites"}, "needs two centres"),
        ({"cv__hold_out": "sites", "data__site": "target"}, "Only one centre has the class"),
        ({"prepare__combat": True}, "data.site"),
        ({"prepare__min_icc": 0.8}, "second reading"),
        ({"data__clinical": "id"}, "a category may have"),
        ({"data__clinical": "target"}, "is the target"),
        ({"data__target": "[days, dead]"}, "set data.time and data.event"),
    ],
)
def test_impossible_designs_are_refused(radloom, params, message):
    assert message in radloom("run", "--model=logistic", **write_table(centres()), **params, status=2)


@pytest.mark.draws
def test_centres_are_held_out_whole(radloom):
    frame = centres()
    said = radloom("run", "--model=logistic", **write_table(frame), **SITES, cv__hold_out="sites", prepare__combat=True)
    assert "unadjusted: east, north, south" in said
    found = pd.read_csv("results/predictions.csv").merge(frame[["id", "clinic"]])
    assert found.groupby("fold")["clinic"].unique().map(list).tolist() == [["east"], ["north"], ["south"]]
    own = {site: roc_auc_score(rows["target"] == "A", rows["p_A"]) for site, rows in found.groupby("clinic")}
    assert metrics()["logistic"]["auc"] == pytest.approx(np.mean(list(own.values())))
    assert {site: each["auc"] for site, each in metrics()["logistic"]["by_site"].items()} == pytest.approx(own)


def test_combat_removes_what_the_scanner_adds(radloom):
    models = "{plain: {kind: forest, trees: 50}, harmonised: {kind: forest, trees: 50, combat: true}}"
    radloom("run", **write_table(centres(shift=5)), **SITES, **QUICK, models=models)
    assert metrics()["harmonised"]["auc"] > metrics()["plain"]["auc"] + 0.03
    assert "For harmonised, features were harmonised" in report()


def test_baselines_use_their_own_columns_and_the_report_compares_with_them(radloom):
    frame = centres().assign(original_shape_VoxelVolume=np.random.default_rng(1).random(150))
    frame["sex"] = frame["sex"].mask(frame.index % 10 == 0, frame["sex"].str.lower()).mask(frame.index == 3)
    radloom(
        "run", **write_table(frame), data__clinical="[age, sex]", **QUICK, models="{logistic: , volume: , clinical: }"
    )
    used = {
        name: json.loads(Path(f"results/models/{name}/bundle/bundle.json").read_text())["features"]
        for name in metrics()
    }
    assert used["volume"] == ["original_shape_VoxelVolume"]
    assert used["clinical"] == ["age", "sex=F", "sex=M"] == used["logistic"][-3:]
    assert "It is better than volume alone" in report()
    cohort = pd.read_csv("results/tables/cohort.csv", index_col=0)
    assert cohort.loc["sex: missing"].iloc[-1] == "1 (1%)"
    assert cohort.loc["age, median (IQR)"].iloc[-1].startswith(f"{frame['age'].median():.4g} ")
    assert len(pd.read_csv("results/tables/checklist.csv")) == 30


def test_noise_is_called_noise(radloom):
    radloom("run", "--model=logistic", "--model=lda", **write_table(table(signal=0)))
    assert "cannot be told from chance" in report()
    assert "does not differ significantly from that of l" in report()


def test_rows_of_a_patient_are_also_scored_together(radloom):
    frame = table(rows=120, signal=0.3).assign(patient=np.arange(120) % 40)
    radloom("run", "--model=logistic", **write_table(frame), **QUICK)
    rows = pd.read_csv("results/predictions.csv").merge(frame[["id", "patient"]])
    means = rows.groupby(["repeat", "patient", "target"], as_index=False)["p_A"].mean()
    expected = np.mean([roc_auc_score(each["target"] == "A", each["p_A"]) for _, each in means.groupby("repeat")])
    assert metrics()["logistic"]["per_patient"]["auc"] == pytest.approx(expected)


@pytest.mark.draws
def test_unstable_features_are_dropped(radloom):
    frame = table()
    second = frame[5:].copy()
    second.iloc[:, 2:] += np.random.default_rng(1).normal(size=(55, 12)) * np.repeat([0.1, 3], 6)
    second.iloc[::-1].to_csv("second.csv", index=False)
    models = "{autoencoder_mlp: {}, unfiltered: {kind: logistic, min_icc: 0}}"
    radloom(
        "run", **write_table(frame), data__second_reader="second.csv", prepare__min_icc=0.75, **QUICK, models=models
    )
    for name, columns in {"autoencoder_mlp": frame.columns[2:8], "unfiltered": frame.columns[2:]}.items():
        assert json.loads(Path(f"results/models/{name}/bundle/bundle.json").read_text())["features"] == list(columns)
    assert "6 of 12 features have an intraclass correlation coefficient (ICC) of 0.75" in report()


@pytest.mark.draws
def test_importance_finds_the_telling_feature_with_its_copies(radloom):
    frame, rng = table(rows=200, features=100, signal=0), np.random.default_rng(1)
    telling = 2 * (frame["target"] == "A") + rng.normal(size=200)
    copies = {f"b__t2__original_glcm_{n}": telling + 0.1 * rng.normal(size=200) for n in "xyz"}
    radloom(
        "run",
        "--model=logistic",
        **write_table(frame.assign(**copies, a__t1__original_shape_s=rng.random(200))),
        **QUICK,
    )
    found = pd.read_csv("results/tables/importance.csv")
    top = found.groupby("kind").first()
    assert {top["name"]["feature"], *top["other_names"]["feature"].split("; ")} == set(copies)
    assert top["name"][["region", "sequence", "family"]].tolist() == ["b", "t2", "glcm"]
    assert found[found["kind"] == "feature"]["brier_rise"][1:].max() < top["brier_rise"]["feature"] / 10


def test_combat_does_not_stamp_the_centre_on_tied_or_heavy_tailed_features(radloom):
    """The features are the same noise in both centres, and the centre decides the class."""
    frame, rng = table(rows=200, features=60, signal=0), np.random.default_rng(1)
    frame.iloc[:, 2:] = np.exp(3 * frame.iloc[:, 2:]) * (rng.random((200, 60)) < np.repeat([0.5, 1], 30))
    params = write_table(frame.assign(clinic=frame["target"])) | SITES
    radloom("run", "--model=logistic", **params, **QUICK, prepare__combat=True)
    assert metrics()["logistic"]["auc"] < 0.62


def test_a_level_that_training_never_saw_is_flagged_or_refused(radloom):
    frame = centres()
    radloom("run", "--model=clinical", **write_table(frame), data__clinical="[age, sex]", **QUICK)
    bundle, new = "results/models/clinical/bundle", frame.assign(sex=frame["sex"].mask(frame.index == 4, "diverse"))
    said = radloom("predict", bundle, write_table(new, "new.csv")["data__table"])
    assert "1 new cases have diverse, and training had F, M" in said
    assert "150 cases trained this model" in said
    assert pd.read_csv("predictions.csv")["out_of_range"].tolist() == (frame.index == 4).tolist()
    frame[["id", "target", "age", "sex"]].to_csv("new.csv", index=False)
    assert "too few features to know" in radloom("predict", bundle, "new.csv")

    respelt = frame.assign(sex=frame["sex"].mask(frame["clinic"] == "east", "female"))
    external = {"data__split": "clinic", "data__external": "east", "data__clinical": "sex"}
    assert "50 new cases have female" in radloom("check", **write_table(respelt), **external, status=2)


@pytest.mark.draws
def test_tiny_and_one_class_centres_are_named(radloom):
    frame = centres()
    frame.loc[:1, "clinic"], frame.loc[[2, 4], "clinic"] = "tiny", "lone"
    radloom("run", "--model=logistic", **write_table(frame), **SITES, cv__hold_out="sites")
    assert "in a class, tiny can move that mean" in report()
    assert "With only one class, lone cannot contribute to that mean" in report()


def test_a_filter_that_leaves_no_feature_is_an_error(radloom):
    table(seed=5).to_csv("second.csv", index=False)
    params = write_table(table(signal=0)) | {"data__second_reader": "second.csv", "prepare__min_icc": 0.8}
    assert "no feature that a model may use has an ICC of 0.8" in radloom("run", "--model=lda", **params, status=2)


def test_a_sheet_among_the_outputs_is_never_overwritten(radloom):
    Path("tables").mkdir()
    assert "is an input" in radloom("run", "--out=.", **write_table(table(), "tables/cohort.csv"), status=2)


def test_stages_are_a_category_and_other_text_among_numbers_is_not(radloom):
    stages = np.resize(["1", "2", "3", "4a", "2", "3", "", "1"], 60)
    params = write_table(table().assign(T=stages, age=np.where(stages == "4a", "6o", "61")))
    assert "T=4a" in prepared(radloom, **params, data__clinical="[T]", data__ignore="[age]")["columns"]
    assert "'6o' is not a number" in radloom("check", **params, data__clinical="[T, age]", status=2)
    params = write_table(table().assign(grade=np.nan))
    assert "grade is empty in every" in radloom("check", **params, data__clinical="[grade]", status=2)
