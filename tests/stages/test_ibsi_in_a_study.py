"""The IBSI set from the parameters to the report and a prediction. The cohorts are synthetic."""

from pathlib import Path

import pandas as pd
import pytest
from cases import features, write_manifest
from synthetic import itk, lesion, write_cohort

from radloom.cohort.sheets.column_names import is_radiomic
from radloom.columns import Column
from radloom.features.ibsi.names import FEATURES

IBSI = {"extract__sets": "ibsi"}


def test_a_study_with_rings_filters_and_perturbations(radloom):
    study = write_cohort("data") | IBSI
    study |= {
        "data__regions": "{whole: [1, 2], ring: {of: whole, from: 0, to: 3}}",
        "extract__preset": "{t1: ct, t2: mri}",
        "extract__spacing": 1.5,
        "extract__ibsi": "{range: {t1: [0, 400]}, outliers: 3, interpolation: linear}",
        "extract__filters": "{kind: mean, support: 3}",
        "extract__perturbations": 1,
        "cv": "{folds: 3, repeats: 1}",
        "models": "{logistic: {kind: logistic}, size: {kind: ridge, inputs: volume}}",
    }
    for stage in ("check", "extract", "preprocess", "train", "evaluate"):
        radloom(stage, **study)
    table = features()
    assert table.shape == (12, 2 * 2 * (169 + 144))
    assert table.notna().all(axis=None)
    assert table["ring__t1__ibsi_stat_max"].max() <= 400
    assert table["whole__t2__ibsi_ih_max"].eq(32).all()
    perturbed = pd.read_parquet("results/repeats.parquet")["whole__t1__ibsi_morph_volume"]
    assert (perturbed.to_numpy() != table["whole__t1__ibsi_morph_volume"]).all()

    identifiers = pd.read_csv("results/ibsi_identifiers.csv", index_col="column", dtype=str)
    assert identifiers.index.tolist() == table.columns.tolist()
    contrast = identifiers.loc["ring__t2__mean-3_ibsi_cm_contrast_3D_comb"]
    assert contrast[["identifier", "aggregation_identifier"]].tolist() == ["ACUI", "IAZD"]

    report = Path("results/report.html").read_text("utf-8")
    for said in ("radiol.2020191145", "at least 0 and at most 400", "starting at 0", "(IAZD)", "RNU0", "1,000 bins"):
        assert said in report
    assert "B-spline" not in report
    assert "size" in pd.read_csv("results/predictions.csv")["model"].tolist()

    new_cases = pd.read_csv("data/manifest.csv").assign(id=lambda sheet: "new" + sheet["id"])
    new_cases.to_csv("data/new.csv", index=False)
    predictions = []
    for cases in ("data/new.csv", "results/features.parquet"):
        radloom("predict", "results/models/logistic/bundle", cases)
        predictions.append(pd.read_csv("predictions.csv").filter(regex="^p_"))
    assert predictions[0].std().min() > 0.01
    pd.testing.assert_frame_equal(*predictions)


def test_each_option_is_in_the_cache_key(radloom):
    scan, labels = lesion(0)
    study = write_manifest(a=(itk(scan), itk(labels.clip(0, 1)))) | IBSI | {"extract__preset": "ct"}
    radloom("extract", **study)
    assert "1 are cached" in radloom("extract", **study)
    usual = features()
    for option in ("{range: [300, null]}", "{aggregations: 3D_avg}", "{families: ivh}", "{ivh_bin_count: 10}"):
        radloom("extract", **study, extract__ibsi=option)
        assert not features().equals(usual)


def test_pictures_and_a_file_of_one_slice_are_2d(radloom):
    scan, labels = (array[6:7] for array in lesion(0))
    cases = {"slab": (itk(scan), itk(labels.clip(0, 1))), "plane": (itk(scan[0]), itk(labels[0].clip(0, 1)))}
    options = {"extract__spacing": 1, "extract__wavelet": True, "extract__filters": "{kind: log, sigma: 2}"}
    radloom("extract", **write_manifest(**cases), **IBSI, **options)
    assert features().shape == (2, 152 + 5 * 144)
    assert features().notna().all(axis=None)
    pd.testing.assert_series_equal(features().loc["slab"], features().loc["plane"], check_names=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extract__sets": "pyradiomics", "extract__ibsi__outliers": 3}, "add ibsi to extract.sets"),
        ({"extract__ibsi": "{ivh_bin_width: 1, ivh_bin_count: 9}"}, "both ivh_bin_width and ivh_bin_count"),
        ({"extract__ibsi__range": "{pet: [0, 9]}"}, "extract.ibsi.range: the manifest has no image 'pet'"),
        ({"extract__bin_width": 1, "extract__bin_count": 8}, "both apply to"),
    ],
)
def test_options_that_conflict_are_refused(radloom, options, message):
    assert message in radloom("extract", **write_cohort("data", 1) | IBSI | options, status=2)


def test_the_columns_names_are_understood():
    for feature in FEATURES:
        column = Column.parse(f"ibsi_{feature.tag}")
        assert is_radiomic(column.name)
        assert column.family == feature.family.replace("autocorrelation", "morphology").replace("_", " ")
        assert column.is_volume == (feature.tag in ("morph_volume", "morph_vol_approx"))
    column = Column.parse("core__t1__log-1.5mm_ibsi_dzm_sde_2_5D")
    assert (column.region, column.image, column.filter, column.family) == ("core", "t1", "log-1.5mm", "gldzm")
