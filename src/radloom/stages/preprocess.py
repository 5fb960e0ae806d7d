"""preprocess: joins the labels, fixes all splits once, and fits imputation and scaling on each training set."""

import hashlib

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from radloom.cohort.labels import positive_class
from radloom.cohort.tables import find_blocks
from radloom.errors import InputError, listing
from radloom.evaluation.folds import assign_folds
from radloom.inference.preparation import Preparation
from radloom.params import CrossValidation, Prepare
from radloom.stages.files import LAYOUT, Results, read_record
from radloom.stages.progress import say
from radloom.stages.sources import Sources
from radloom.stages.study import Split, Study, splits_of
from radloom.stamp import digest, file_digest


def check_labels(sources: Sources, cv: CrossValidation) -> None:
    """The faults of the labels, found before the long extraction."""
    cases = sources.labels[sources.labels["target"] != ""]
    assign_folds(cases["target"], cases["patient"], cv.folds, cv.repeats, cv.seed)
    positive_class(cases["target"], sources.data.positive)


def preprocess(sources: Sources, cv: CrossValidation, prepare: Prepare, results: Results, jobs: int) -> None:
    extraction = read_record(results.extract_record, "extract")
    table, data, cases = pd.read_parquet(results.features), sources.data, sources.labels
    if extraction["sheet_digest"] != file_digest(data.sheet) or table.iloc[:, 0].tolist() != cases["id"].tolist():
        raise InputError(f"{results.features} is not from {data.sheet} as it is now. Run `radloom extract` again.")
    # `extract` may have run before these columns were named.
    named = [sources.sheet.find(name) for name in (data.target, data.patient, data.site) if name]
    features = table.iloc[:, 1:].drop(columns=named, errors="ignore")

    unlabelled = cases["target"] == ""
    reasons = {"no label": unlabelled, "no features": features.isna().all(axis=1) & ~unlabelled}
    left_out = {reason: cases["id"][rows] for reason, rows in reasons.items() if rows.any()}
    for reason, ids in left_out.items():
        say(f"Left out with {reason}: {listing(ids, 20)}.")
    kept = ~(reasons["no label"] | reasons["no features"])
    cases, X = cases[kept].reset_index(drop=True), np.ascontiguousarray(features[kept], np.float64)

    blocks = find_blocks(features.columns.tolist(), data.blocks)
    folds = assign_folds(cases["target"], cases["patient"], cv.folds, cv.repeats, cv.seed)
    splits = splits_of(folds, cv.seed)

    def fit(split: Split) -> Preparation:
        return Preparation.fit(X[split.train], prepare.scaling, prepare.imputation, blocks)

    fitted = Parallel(jobs, prefer="threads")(delayed(fit)(split) for split in splits)
    counts = cases.groupby("target").agg(patients=("patient", "nunique"), cases=("id", "size"))
    data_digest = digest(extraction["data_digest"], digest(cases.to_dict("list")))
    table_digest = hashlib.sha256(X.data).hexdigest(), cases.to_dict("list"), list(features)
    record = {
        "layout": LAYOUT,
        "digest": digest(LAYOUT, table_digest, blocks, cv, prepare),
        "data_digest": data_digest,
        "folds_digest": digest(data_digest, folds.tolist()),
        "extraction": extraction["extraction"],
        "features_digest": extraction["features_digest"],
        "data": data.model_dump(mode="json", exclude={"exclude"}, exclude_none=True),
        "cv": cv.model_dump(),
        "prepare": prepare.model_dump(),
        "target": data.target,
        "positive": positive_class(cases["target"], data.positive),
        "classes": counts.to_dict("index"),
        "patients": cases["patient"].nunique(),
        "left_out": ({"data.exclude": len(data.exclude)} if data.exclude else {})
        | {reason: len(ids) for reason, ids in left_out.items()},
        "features": X.shape[1],
        "missing_share": float(np.isnan(X).mean()),
        "missing_blocks": {
            name: share.to_dict()
            for name, columns in blocks.items()
            if (share := pd.Series(np.isnan(X[:, columns]).all(axis=1)).groupby(cases["target"]).mean()).any()
        },
        "blocks": blocks,
        "columns": features.columns.tolist(),
    }
    Study(cases, X, folds, {split.name: each for split, each in zip(splits, fitted, strict=True)}, record).save(results)
    say(f"{len(cases):,} cases of {record['patients']:,} patients in {cv.repeats} x {cv.folds} folds.")
