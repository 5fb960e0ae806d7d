"""What users bring in sheets, through the commands."""

import gzip
import json
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from synthetic import QUICK, table, write_table


def findings(radloom, frame, status=0, **params):
    radloom("check", **write_table(frame), **params, status=status)
    found = pd.read_csv("results/check.csv", keep_default_na=False)
    return "\n".join(found["level"] + ": " + found["cause"] + " " + found["fix"])


def test_all_errors_come_at_once(radloom):
    frame = table(rows=12).astype(object).assign(target=list("AAAAAAAAAABB"))
    frame.iloc[3, 4] = "2 cm"
    found = findings(radloom, frame, status=2)
    assert "A (10), B (2)" in found
    assert "row 5, column a__t1__f2: '2 cm' is not a number" in found


def test_unmatched_ids_of_both_sides_are_listed_with_near_matches(radloom):
    frame = table().replace({"case001": "0050772", "case002": "P1"})
    frame[["id", "target"]].replace({"0050772": "50772", "P1": "P10"}).to_csv("labels.csv", index=False)
    found = findings(radloom, frame.drop(columns="target"), data__labels="labels.csv")
    assert "warning: 2 ids of table.csv are not in labels.csv: 0050772 (near 50772), P1." in found
    assert "2 ids of labels.csv are not in table.csv: 50772, P10." in found


def test_what_was_mended_is_noted(radloom):
    frame = table().astype(object).assign(scan_path="a.nii")
    frame.iloc[:3, 1] = ["a ", "B", ""]
    frame.iloc[5:8, 2] = ["#DIV/0!", "inf", "N/A"]
    found = findings(radloom, frame)
    for note in ("a, A are one class, A.", "no label, and are left out: case002", "a__t1__f0 (3)", "out: scan_path"):
        assert note in found
    radloom("extract", data__table="table.csv")
    assert pd.read_parquet("results/features.parquet")["a__t1__f0"].isna().sum() == 3


@pytest.mark.parametrize(
    "disguise",
    [lambda sick: 3 - sick, lambda sick: sick * 9 + np.arange(60) / 10, lambda sick: np.where(sick, 1.5, np.nan)],
)
def test_a_label_in_disguise_and_a_deciding_centre_are_named(radloom, disguise):
    frame = table(signal=0.3)
    frame = frame.assign(score=disguise(frame["target"] == "A"), clinic=np.where(frame["target"] == "A", "n", "s"))
    found = findings(radloom, frame, **(params := {"data__site": "clinic", "data__features": "['*']"}))
    assert "label in disguise: score." in found
    assert "The centre alone predicts the class, with an AUC of 1.00" in found
    radloom("run", "--model=logistic", data__table="table.csv", **params, **QUICK)
    top = Path("results/report.html").read_text().partition("<h2>")[0]
    assert "label in disguise: score." in top
    assert "The centre alone predicts the class" in top


def test_a_row_under_two_ids_stays_on_one_side(radloom):
    frame = table()
    frame = pd.concat([frame, frame[:10].assign(id=list("abcdefghij")).round(9)])
    assert "the same values as a," in findings(radloom, frame)
    radloom("run", "--model=logistic", data__table="table.csv")
    folds = pd.read_csv("results/preprocess/splits.csv").filter(like="repeat").to_numpy()
    np.testing.assert_array_equal(folds[:10], folds[60:])

    marked = write_table(frame.assign(part=["train"] * 50 + ["test"] * 20))
    assert "other side of the split: a, b" in radloom("run", "--model=logistic", **marked, data__split="part", **QUICK)
    assert len(pd.read_csv("results/tables/external_predictions.csv")) == 10


def test_strangers_who_agree_in_coarse_columns_are_no_copies(radloom):
    frame = table(features=4, signal=0)
    frame.iloc[:, 2:] = (frame.iloc[:, 2:] > 0).astype(float)
    assert "same values" not in findings(radloom, frame.assign(note="x"))


@pytest.mark.parametrize(
    ("name", "key", "target", "first"),
    [
        ("pyradiomics_batch", "ID", "WHO CNS Grade", "original_shape_Elongation"),
        ("lifex", "INFO_NameOfRoi", "Malignancy", "FEATURE RESULTS"),
    ],
)
def test_exports_run_to_a_report_unedited(radloom, data, name, key, target, first):
    folder = data / "tables/exports"
    sheets = {"data__table": folder / f"{name}.csv", "data__labels": folder / f"{name}_labels.csv"}
    radloom("run", "--model=logistic", "--model=volume", **sheets, data__id=key, data__target=target, **QUICK)
    found = pd.read_parquet("results/features.parquet")
    expected = pd.read_csv(sheets["data__table"], encoding_errors="replace")
    numbers = expected.loc[:, first:].select_dtypes("number").replace([np.inf, -np.inf], np.nan)
    assert list(found) == [key, *numbers.dropna(axis=1, how="all")]
    np.testing.assert_array_equal(found.iloc[:, 1:], expected[found.columns[1:]].replace([np.inf, -np.inf], np.nan))
    metrics = json.loads(Path("results/metrics.json").read_text())
    assert metrics["logistic"]["auc"] > max(metrics["volume"]["auc"], 0.7)


def test_a_slicer_table_has_its_features_in_rows(radloom, data):
    radloom("extract", data__table=data / "tables/exports/slicer_transposed.tsv")
    found = pd.read_parquet("results/features.parquet")
    assert found.shape == (1, 108)
    assert found.iloc[0, :2].to_dict() == {
        "id": "Segmentation_segment_Segment_1",
        "original_shape_Elongation": 0.8330185370093285,
    }


def oversized(unit):
    if unit == "xlsx":
        with (
            zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
            book.open("s.xml", "w") as part,
        ):
            for _ in range(41):
                part.write(bytes(10**7))
        return "t.xlsx"
    header, row, count = {
        "rows": (b"id,x\n", b"a,1\n", 100_001),
        "lines": (b"id,x\n", b"a,1\n", 1_200_000),
        "columns": (b"id" + b",x" * 100_000 + b"\n", b"a\n", 1),
        "cells": (b"id" + b",x" * 50_000 + b"\n", b"a" + b",1" * 50_000 + b"\n", 2_100),
        "bytes": (b"id,x\n", b"a," + b"1" * 10**7 + b"\n", 1),
    }[unit]
    Path("t.csv.gz").write_bytes(
        gzip.compress(header) + gzip.compress(row * count, 1) * (600 if unit == "bytes" else 1)
    )
    return "t.csv.gz"


@pytest.mark.parametrize("unit", ["rows", "lines", "columns", "cells", "bytes", "xlsx"])
def test_a_sheet_past_a_limit_is_refused_within_4_gb(unit):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)

    command = [sys.executable, "-m", "radloom", "extract", f"--set=data.table={oversized(unit)}"]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    assert (done.returncode, f"{unit}, the most that radloom reads" in done.stderr) == (2, True), done.stderr
