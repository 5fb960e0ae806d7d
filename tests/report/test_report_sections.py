"""What imaging adds, subgroups, display names and legends, on synthetic tables."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from statsmodels.stats.meta_analysis import combine_effects
from synthetic import table, write_table

from radloom.cohort.cohort import Sources
from radloom.cohort.subgroups import read_subgroups
from radloom.params.study import Data, Report
from radloom.report.assessment import Assessment
from radloom.report.figures.legend import curve_axes, with_legend
from radloom.report.figures.style import feature_labels, single_axes, styled
from radloom.report.formats import rounded
from radloom.report.sections.subgroups import heterogeneity

THREE = "{both: {kind: logistic, threshold: youden}, images: {kind: logistic, inputs: radiomics}, clinical: {}}"
SMALL = {"cv__folds": 3, "cv__repeats": 1, "data__patient": "id", "data__clinical": "age"}


def evaluated(radloom, frame, **params):
    params = write_table(frame) | SMALL | params
    said = [radloom(stage, **params) for stage in ("extract", "preprocess", "train", "evaluate")][-1]
    return " ".join(Path("results/report.html").read_text("utf-8").split()), said


def test_imaging_that_works_on_one_scanner_only(radloom):
    frame, rng = table(rows=300, signal=0.7), np.random.default_rng(1)
    frame.iloc[200:, 2:] = rng.normal(size=(100, 12))
    frame = frame.assign(age=rng.normal(60, 9, 300).round(), device=np.repeat(["new", "rare", "old"], [188, 12, 100]))
    names = "{A: <i>ill, both: Combined, age: Age, device=old: of 1990, agge: x}"
    subgroups = "{device: [], age: [55, 65]}"
    page, said = evaluated(
        radloom, frame, models=THREE, data__positive="A", data__subgroups=subgroups, report__names=names
    )
    rows = pd.read_csv("results/predictions.csv").merge(frame[["id", "age", "device"]])
    metrics = json.loads(Path("results/metrics.json").read_bytes())

    def auc(own):
        return roc_auc_score(own["target"] == "A", own["p_A"])

    aucs = {name: auc(own) for name, own in rows.groupby("model")}
    contrasts = pd.read_csv("results/tables/added_value.csv")
    pairs = [["both", "clinical"], ["both", "images"], ["images", "clinical"]]
    assert contrasts[["model", "reference"]].to_numpy().tolist() == pairs
    assert contrasts["difference"].tolist() == pytest.approx([aucs[a] - aucs[b] for a, b in pairs], abs=5e-5)
    assert "Imaging adds to the clinical variables." in page.partition("<h2>")[0]
    assert "may come from a confounder" not in page
    for figure in ("calibration", "decision"):
        drawn = Path(f"results/figures/{figure}.svg").read_text()
        assert all(f">{label}<" in drawn for label in ("Combined", "images", "clinical"))

    found = pd.read_csv("results/tables/subgroups.csv").set_index("level")
    best = rows[rows["model"] == found["model"].iloc[0]]
    assert found["auc"]["old"] == pytest.approx(auc(best[best["device"] == "old"]), abs=5e-5)
    assert found["auc"]["55 to under 65"] == pytest.approx(auc(best.query("55 <= age < 65")), abs=5e-5)
    assert found.index[~found["judged"]].tolist() == ["rare"]
    assert re.search(r"the AUC of \w+ differs by device\.", page)
    assert all(title in page for title in ("device: of 1990", "device: rare *", "Age: 65 or more"))

    assert "PPV for &lt;i&gt;ill" in page
    assert "<i>" not in page
    assert "no class, column or model agge" in said
    assert list(metrics) == ["both", "images", "clinical"]
    threshold = json.loads(Path("results/models/both/splits.json").read_bytes())[-1]["threshold"]
    assert f"{threshold:.3f}" in page


@pytest.mark.usefixtures("blank_figures")
def test_a_gain_that_the_centre_may_explain_is_doubted(radloom):
    frame, rng = table(rows=120, signal=0), np.random.default_rng(1)
    is_north = (frame["target"] == "A") ^ (rng.random(120) < 0.1)
    frame.iloc[:, 2:] += is_north.to_numpy()[:, None]
    frame = frame.assign(age=rng.normal(60, 9, 120), clinic=np.where(is_north, "north", "south"))
    models = "{logistic: {importance: false}, clinical: {}}"
    page, _ = evaluated(radloom, frame, models=models, data__site="clinic", data__subgroups="[]")
    assert "may come from a confounder" in page.partition("<h2>")[0]


def test_imaging_that_is_noise_adds_nothing(radloom):
    frame = table(rows=120, classes=3, signal=0)
    frame["age"] = np.random.default_rng(1).normal(60, 9, 120) + 9 * (frame["target"] == "A")
    models = {"models": "{logistic: {}, clinical: {}}", "data__subgroups": "[]"}
    page, _ = evaluated(radloom, frame, **models)
    assert ">clinical<" in Path("results/figures/calibration-pooled.svg").read_text()
    assert "does not show that imaging adds" in page
    assert "Imaging adds" not in page
    assert "Subgroups" not in page
    params = write_table(frame) | SMALL | models
    assert "gives two of A, B, C the same name" in radloom("evaluate", **params, report__names="{A: B}", status=2)


@pytest.mark.parametrize(("primary", "combined"), [(None, "auto"), ("forest", "forest"), ("part", "auto")])
def test_the_compared_models_are_chosen_by_their_options(primary, combined):
    options = {
        "part": {"kind": "auto", "columns": ["a*"]},
        "forest": {"kind": "forest"},
        "auto": {"kind": "auto"},
        "radiomic": {"kind": "auto", "inputs": "radiomics"},
        "clinical": {"kind": "ridge", "inputs": "clinical"},
    }
    models = {name: SimpleNamespace(options=own) for name, own in options.items()}  # they have no scores to go by
    found = Assessment(None, None, None, models, None, Report(primary=primary), None)
    assert found.sources == {"combined": combined, "radiomic": "radiomic", "clinical": "clinical"}


def test_sex_age_and_scanner_are_the_default_subgroups():
    ages = [*range(40, 49), np.nan, 90, 91]
    table(rows=12).assign(Age_years=ages, Sex=["F", "f", "M"] * 4, stage=[1, 2] * 6).to_csv("t.csv", index=False)
    scans = pd.DataFrame({"manufacturer of the image": "GE", "scanner model of the image": ["x", "y", None] * 4})
    found = read_subgroups(Sources(Data(table="t.csv")), scans, pd.RangeIndex(10))
    assert {name: levels.value_counts().to_dict() for name, levels in found.items()} == {
        "Age_years": {"under 44": 4, "44 or more": 7},  # the last two cases are external, and do not move the cut
        "Sex": {found["Sex"][0]: 8, "M": 4},
        "scanner model": {"x": 4, "y": 4},
    }


@pytest.mark.parametrize(
    ("subgroups", "message"),
    [("[sx]", "Did you mean 'sex'"), ("{sex: [1]}", "cannot be cut"), ("id", "may have 20 at most")],
)
def test_wrong_subgroups_are_refused_by_the_check(radloom, subgroups, message):
    params = write_table(table().assign(sex=["F", "F", "M"] * 20))
    assert message in radloom("check", **params, data__subgroups=subgroups, status=2)


def test_heterogeneity_is_cochrans_q():
    values, errors = np.array([0.6, 0.75, 0.8]), np.array([0.05, 0.02, 0.08])
    estimates = values[:, None] + 1.959964 * errors[:, None] * [0, -1, 1]
    assert heterogeneity(estimates) == pytest.approx(combine_effects(values, errors**2).test_homogeneity().pvalue, 1e-5)


@pytest.mark.parametrize("labels", [["_a", "b"], [f"a model with a long name {number}" for number in range(12)]])
@pytest.mark.parametrize("new_axes", [single_axes, curve_axes])
@styled
def test_a_legend_lies_inside_the_figure_and_below_the_axes(new_axes, labels):
    figure, axes = new_axes()
    axes.set(xlabel="Threshold", ylabel="Net benefit", title="Cross-validation", ylim=(-0.026, 0.19))
    with_legend(figure, [axes.plot([0, 1])[0] for _ in labels], labels)
    legend = figure.legends[0].get_window_extent()
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1
    assert legend.y1 <= axes.get_tightbbox().y0
    assert all(figure.bbox.contains(*corner) for corner in axes.get_tightbbox().corners())
    assert [text.get_text() for text in figure.legends[0].get_texts()] == labels


def test_rounding_keeps_small_p_values_and_counts():
    found = rounded(pd.DataFrame({"value": [0.812345, 1.23456e-9, 12345.678912], "cases": 123456}))
    assert found.to_dict("list") == {"value": [0.8123, 1.235e-9, 12345.6789], "cases": [123456] * 3}


@pytest.mark.usefixtures("blank_figures")
def test_importance_is_rounded_beside_a_model_that_has_none(radloom):
    frame = table(rows=45).assign(age=np.arange(45))
    evaluated(radloom, frame, models="{lda: {}, logistic: {importance: false}}")
    rises = pd.read_csv("results/tables/importance.csv")["brier_rise"].tolist()
    assert any(rises)
    assert rises == pytest.approx([float(f"{rise:.4g}") for rise in rises], rel=1e-9)


def test_long_feature_names_stay_apart_in_a_figure():
    names = [f"tumour__t1__wavelet-LLH_gldm_LargeDependence{level}GrayLevelEmphasis" for level in ("Low", "High")]
    low, high, mean = feature_labels([*names, "tumour__t1__original_firstorder_Mean"])
    assert low == "tumour__t1__wavelet-LLH_gldm_LargeDependenceLowGLEmph"
    assert (high, mean) == (low.replace("Low", "High"), "tumour__t1__firstorder_Mean")
    assert feature_labels(["original_firstorder_Mean"]) == ["original_firstorder_Mean"]
