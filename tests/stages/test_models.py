"""Models as `params.yaml` describes them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from synthetic import QUICK, table, write_cohort, write_table

from radloom.validation import cross_validate

pytestmark = pytest.mark.usefixtures("blank_figures")

EXAMPLES = Path(__file__).parents[2] / "examples"


def figures():
    return {path.stem for path in Path("results/figures").iterdir()}


@pytest.mark.draws
def test_the_biggs_example_gives_its_tables_and_figures(radloom):
    frame = table(rows=60, features=16, classes=3)
    frame.loc[(frame["target"] == "C") & (frame.index < 30), frame.filter(like="b__").columns] = None
    small = {
        "models__autoencoder_mlp__tune__trials": 4,
        "models__two_stage__tune__trials": 2,
        "models__filtered_forest__trees": 20,
    }
    primary = {"models__paper_two_stage__primary": "b"}
    radloom("run", f"--params={EXAMPLES / 'biggs2023.yaml'}", **write_table(frame), **QUICK, **small, **primary)
    assert {"latent-error", "latent-scatter", "latent-auc_autoencoder_mlp", "loss_paper_latent_15"} <= figures()
    assert {"roc-stage1_two_stage", "confusion-stage2_paper_two_stage", "confusion_paper_two_stage"} <= figures()
    report = Path("results/report.html").read_text()
    assert all(
        text in report
        for text in ("a whole group of inputs", "50.0%", "stage 2: learning_rate", "Micro average", "not B")
    )
    assert len(pd.read_csv("results/models/autoencoder_mlp/trials.csv")) == (6 + 1) * 4  # the final model tunes too


@pytest.mark.draws
def test_the_mahajan_example_gives_its_table_and_figures(radloom):
    groups = ("aerts", "top20", "rqa", "both")
    short = {f"models__paper_siamese_{group}__epochs": 3 for group in groups}
    cohort = write_cohort("data") | {"data__regions": "{whole: [1, 2]}"}
    radloom("run", f"--params={EXAMPLES / 'mahajan2020.yaml'}", **cohort, cv__folds=3, cv__repeats=1, **short)
    metrics = json.loads(Path("results/metrics.json").read_text())
    for model in ("svm", "lda", "paper_siamese"):
        assert all({"accuracy", "sensitivity", "specificity", "auc"} <= set(metrics[f"{model}_{g}"]) for g in groups)
    assert {"recurrence", "recurrence-size"} <= figures()
    inputs = {
        name: json.loads(Path(f"results/models/{name}/splits.json").read_text())[0]["stages"][""]["inputs"]
        for name in metrics
    }
    assert (inputs["svm_top20"], inputs["volume_only"], inputs["siamese"]) == (20, 2, 2 * 556)
    similar = pd.read_csv("results/models/siamese/similar_cases.csv")
    folds = pd.read_csv("results/preprocess/splits.csv", index_col="id")["repeat0"]
    assert len(similar) == 12 * 3
    assert (similar["id"].map(folds) != similar["similar_id"].map(folds)).all()


def test_each_stage_is_scored_on_the_rows_of_its_classes(radloom):
    models = "{two_stage: {primary: B, base: {kind: logistic}}}"
    radloom("run", **write_table(table(classes=3, signal=0.3)), cv__repeats=1, models=models)
    rows, metrics = (
        pd.read_csv("results/predictions.csv"),
        json.loads(Path("results/metrics.json").read_text())["two_stage"],
    )
    rest = rows[rows["target"] != "B"]
    assert metrics["stage_1"]["auc"] == pytest.approx(roc_auc_score(rows["target"] == "B", rows["p_B"]))
    assert metrics["stage_2"]["auc"] == pytest.approx(
        roc_auc_score(rest["target"] == "A", rest["p_A"] / (1 - rest["p_B"]))
    )


def test_search_only_saves_time(radloom):
    params = write_table(table()) | QUICK
    radloom("run", "--model=autoencoder_mlp", **params)
    reused = pd.read_csv("results/predictions.csv")
    for folder in ("search", "cache"):
        shutil.rmtree(f"results/{folder}")
    for stage in ("train", "evaluate"):
        radloom(stage, "--model=autoencoder_mlp", **params)
    pd.testing.assert_frame_equal(pd.read_csv("results/predictions.csv"), reused)


def test_an_interrupted_run_keeps_its_finished_splits(radloom, monkeypatch):
    params, fit_many, fitted = write_table(table()) | {"cv__repeats": 3}, cross_validate.fit_many, []

    def interrupted_once(estimators, *arguments, **options):
        fitted.append(len(estimators))
        if len(fitted) == 3:
            raise KeyboardInterrupt
        fit_many(estimators, *arguments, **options)

    monkeypatch.setattr(cross_validate, "fit_many", interrupted_once)
    radloom("run", "--model=logistic", **params, status=130)
    radloom("run", "--model=logistic", **params)
    assert fitted == [4] * 5  # four batches, and the interrupted one again
    radloom("run", "--model=logistic", "--out=whole", **params)
    assert Path("whole/predictions.csv").read_bytes() == Path("results/predictions.csv").read_bytes()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("{kind: svm, columns: '*rqa_*'}", "models.m.columns: no column matches"),
        ("{kind: two_stage, primary: Z}", "models.m.primary: there is no class 'Z'"),
        ("{kind: auto, tune: true}", "nothing is left to tune"),
    ],
)
def test_a_faulty_model_stops_the_run_before_any_training(radloom, model, message):
    assert message in radloom("run", **write_table(table()), models=f"{{logistic: {{}}, m: {model}}}", status=2)
    assert not Path("results/models").exists()


def test_stages_of_different_kinds_are_tuned_in_their_own_spaces(radloom):
    stages = "base: {kind: svm, tune: {space: {kernel: [rbf, linear]}}}, second_base: {kind: logistic, tune: true}"
    radloom("run", **write_table(table(classes=3)), **QUICK, models=f"{{two_stage: {{{stages}}}}}")
    trials = pd.read_csv("results/models/two_stage/trials.csv")
    assert trials.groupby("stage")[["kernel", "C"]].nunique().to_numpy().tolist() == [[2, 0], [0, 8]]
