"""A column is a feature by its radiomic name, by its family, or because the user says so."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import ONE_MODEL, offered, prepared
from synthetic import centres, table, write_table

from radloom.cohort.sheets.column_names import is_radiomic
from radloom.columns import Column
from radloom.features.names import FEATURES

pytestmark = pytest.mark.usefixtures("blank_figures")

WORDS = ["alpha", "beta", "gamma", "delta", "zeta", "eta", "theta", "iota", "kappa", "mu", "nu", "xi"]


def noise(names, **others):
    """Synthetic. Each of `others` gives the class away."""
    frame, rng = table(rows=80, features=len(names), signal=0), np.random.default_rng(1)
    frame.columns = ["id", "target", *names]
    return frame.assign(**{name: 3 * (frame["target"] == "A") + rng.normal(size=80) for name in others})


@pytest.mark.parametrize(
    "names",
    [
        [f"original_glcm_{word}" for word in WORDS],
        [f"feat_{number}" for number in range(12)],
        [f"tex_{word}" for word in WORDS],
        [f"{word}_T2" for word in WORDS],
        ["Mean", "StDev", "Skewness", "MaxIntensity", "SRE", "VolumeCC", "SUVmax"],
    ],
)
def test_outcomes_are_left_out_and_listed(radloom, names):
    leaks = ["TTP", "Recurrence_time", "DMFS", "died", "Rezidiv", "mean_survival"]
    found = prepared(radloom, **write_table(noise(names, **dict.fromkeys(leaks))))
    assert found["columns"] == names
    assert f"Columns without a radiomic name were not used: {', '.join(leaks)}." in found["assumptions"]


def test_many_clinical_columns_of_one_prefix_are_no_family(radloom):
    names = [f"original_glcm_F{number}" for number in range(30)]
    frame = noise(names, **{f"clin_{word}": None for word in WORDS})
    assert prepared(radloom, **write_table(frame))["columns"] == names


def test_a_table_of_unknown_names_stops_and_asks(radloom):
    params = write_table(noise([*WORDS, "TimeToPeak_mean"], Verlauf=None, OS_days=None))
    said = radloom("check", **params, status=2)
    everything, outcomes = offered(said, "data.features")[0], offered(said, "data.ignore")[0]
    found = prepared(radloom, **params, data__features=everything, data__ignore=outcomes)
    assert found["columns"] == [*WORDS, "TimeToPeak_mean", "Verlauf"]
    assert "label in disguise: Verlauf." in found["warnings"][0]
    assert found["outcome_among_features"]

    found = prepared(radloom, **params, data__features="['*ta', TimeToPeak_mean]")
    assert (found["columns"], found["warnings"]) == (
        ["beta", "delta", "zeta", "eta", "theta", "iota", "TimeToPeak_mean"],
        [],
    )


def test_a_wildcard_that_takes_in_a_weak_outcome_is_warned_of(radloom):
    params = write_table(noise([*WORDS, "follow_up"]))
    assert "named like outcomes" in prepared(radloom, **params, data__features="['*']")["warnings"][0]
    assert not prepared(radloom, **params, data__features="['*', follow_up]")["warnings"]


def test_every_feature_that_radloom_measures_has_a_radiomic_name():
    assert all(is_radiomic(f"original_{family}_{name}") for family, names in FEATURES.items() for name in names)


def test_selection_keeps_the_clinical_variables(radloom):
    models = "{both: {kind: logistic, select: {top: 3}}, images: {kind: logistic, select: {top: 3}, inputs: radiomics}}"
    frame = centres().assign(age=np.random.default_rng(2).normal(size=150))  # no selection would pick it
    for stage in ("extract", "preprocess", "train"):
        radloom(stage, **write_table(frame), data__clinical="[age, sex]", models=models, cv__repeats=1)
    for name, inputs in {"both": 6, "images": 3}.items():
        splits = json.loads(Path(f"results/models/{name}/splits.json").read_text())
        assert {stage["inputs"] for split in splits for stage in split["stages"].values()} == {inputs}


@pytest.mark.parametrize(
    "name",
    [
        "sf_volume_2D",
        "morph_volume",
        "SHAPE_Volume(mL)",
        "original_shape_MeshVolume_LV",
        "Tumour volume (cc)",
        "SNS_vol",
    ],
)
def test_volumes_of_other_tools(name):
    assert Column.parse(name).is_volume


@pytest.mark.parametrize("name", ["original_shape_SurfaceVolumeRatio", "morph_vol_dens_aabb", "blood_volume_mean"])
def test_other_features_are_no_volumes(name):
    assert not Column.parse(name).is_volume


def test_the_user_names_the_volume(radloom):
    params = write_table(noise([f"f{number}" for number in range(12)], Groesse=None)) | {"cv__repeats": 1}
    assert "data.volume" in radloom(*ONE_MODEL, "--model=volume", **params)
    radloom("run", "--model=volume", **params, data__volume="groesse")
    assert json.loads(Path("results/models/volume/bundle/bundle.json").read_text())["features"] == ["Groesse"]


def test_no_radmlbench_table_stops_for_an_answer_or_loses_many_features(data):
    from radloom.cohort.cohort import Sources
    from radloom.params.study import CrossValidation, Data
    from radloom.validation.sheet_checks import sheet_findings

    paths = sorted((data / "tables/radmlbench").glob("*.csv.gz"))
    assert len(paths) == 23
    for path in paths:
        frame = pd.read_csv(path, dtype=str).dropna(subset="ID")
        frame[frame["ID"].str.strip() != ""].to_csv("table.csv", index=False)  # one table has a row without an id
        sources = Sources(Data(table="table.csv", id="ID", target="Target"))
        assert [each for each in sheet_findings(sources, CrossValidation()) if each.level == "error"] == [], path
        assert len(sources.features.unrecognised) <= 0.06 * frame.shape[1], path
