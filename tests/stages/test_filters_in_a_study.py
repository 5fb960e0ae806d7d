"""`extract.filters` from the parameters to a prediction. The cohort is synthetic."""

import pandas as pd
from cases import features
from synthetic import QUICK, write_cohort


def test_filters_reach_the_cache_key_and_the_bundle(radloom):
    study = write_cohort("data") | QUICK | {"data__regions": "{whole: [1, 2]}", "extract__preset": "raw"}
    radloom("extract", **study, extract__filters="{kind: mean, support: 3}")
    assert "whole__t1__mean-3_glcm_Contrast" in features()

    study |= {
        "extract__filters": "[{kind: log, sigma: 2.5}, {kind: laws, kernels: L5E5}]",
        "models__logistic__columns": "['*log-2.5mm_*', '*laws-*']",
    }
    for stage in ("extract", "preprocess"):
        radloom(stage, **study)
    assert features().filter(like="mean-3").empty
    radloom("train", "--model=logistic", **study)
    predictions = []
    for cases in ("data/manifest.csv", "results/features.parquet"):
        radloom("predict", "results/models/logistic/bundle", cases)
        predictions.append(pd.read_csv("predictions.csv").filter(regex="^p_"))
    assert predictions[0].std().min() > 0.01
    pd.testing.assert_frame_equal(*predictions)
