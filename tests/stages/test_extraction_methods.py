"""The methods omit nothing that was set for the extraction. The cohort is synthetic."""

import json
from pathlib import Path

import pandas as pd
import pytest
import SimpleITK as sitk
from cases import write_manifest
from synthetic import itk, lesion, write_cohort

from radloom.columns import Column
from radloom.params.extract import DerivedRegion, Extract, Ibsi, Recurrence
from radloom.report.extraction_text import extraction_text

OTHER_VALUES = {
    "engine": "pyradiomics",
    "preset": "ultrasound",
    "settings": {"setting": {}, "imageType": {"Original": {}}, "featureClass": {"glcm": ["Idn"]}},
    "sets": ["pyradiomics", "aerts", "rqa", "deep"],
    "rqa": {"exact": True, "radius": 0.5, "min_line": 3},
    "ibsi": {"families": ["statistics"], "interpolation": "linear", "round": True, "range": [None, 2], "outliers": 3},
    "spacing": 2,
    "in_plane": True,
    "bin_width": 0.1,
    "bin_count": 64,
    "wavelet": True,
    "log_sigmas": [2],
    "filters": [{"kind": "mean", "support": 3}],
    "series": "T2 axial",
    "channel": 0,
    "voxel_size": {"t1": [0.5, 0.5]},
    "mask_channel": 0,
    "mask_threshold": 0.5,
    "largest_piece": True,
    "perturbations": 2,
    "encoder": "owner/model@main",
    "encoder_folder": "weights/mine",
    "encoder_digest": "b" * 64,
    "view_size": 56,
    "views": "single",
}
OTHER_IBSI = OTHER_VALUES["ibsi"] | {"ivh_bin_width": 0.5, "ivh_bin_count": 100}
RING = {"of": "core", "from": 0, "to": 5}
OTHER_RINGS = {"of": "whole", "from": -1, "to": 4, "within": "whole", "range": [None, 200]}


def text(ring=RING, labels=(1,), window=None, dimensions=(3,), **options):
    base = {"sets": ["pyradiomics", "ibsi", "rqa", "deep"], "encoder_digest": "a" * 64}
    recipe = {
        "extract": Extract(**base | options).model_dump(mode="json"),
        "regions": {"core": labels, "whole": [1, 2], "ring": DerivedRegion(**ring).model_dump(mode="json")},
        "image": ["t1"],
        "mask": [""],
        "windows": {"t1": window},
        "dimensions": list(dimensions),
    }
    return " ".join(extraction_text(recipe, []))


def extracted(radloom, **study):
    radloom("extract", **study)
    recipe = json.loads(Path("results/extract.json").read_text())["extraction"]
    columns = pd.read_parquet("results/features.parquet").columns[1:]
    return " ".join(extraction_text(recipe, list(map(Column.parse, columns))))


@pytest.mark.parametrize("key", [key for key in Extract.model_fields if key != "window"])
def test_each_parameter_of_the_extraction_changes_the_methods(key):
    """A new parameter fails here until it has a value above, and words in the methods."""
    assert text(**{key: OTHER_VALUES[key]}) != text()


def test_each_detail_changes_the_methods():
    assert OTHER_VALUES["rqa"].keys() == Recurrence.model_fields.keys()
    assert {"aggregations", *OTHER_IBSI} == Ibsi.model_fields.keys()  # those are read from the columns
    assert OTHER_RINGS.keys() == DerivedRegion(**RING).model_dump().keys()
    texts = [
        text(),
        text(labels=[4]),
        text(dimensions=[2]),
        text(window=[-160, 240]),
        *(text(rqa={key: value}) for key, value in OTHER_VALUES["rqa"].items()),
        text(spacing=2),
        *(text(spacing=2, ibsi={key: value}) for key, value in OTHER_IBSI.items()),
        *(text(ring=RING | {key: value}) for key, value in OTHER_RINGS.items()),
        text(settings=OTHER_VALUES["settings"]),
        text(settings=OTHER_VALUES["settings"] | {"featureClass": {"glcm": []}}),
    ]
    assert len(set(texts)) == len(texts)


def test_the_shape_of_a_region_is_counted_once_for_each_mask(radloom):
    study = write_cohort("data", 2)
    said = extracted(radloom, **study)
    assert f"{2 * (14 + 2 * 93)} radiomic features" in said
    assert "428 columns" in said
    assert "images were 3-D" in said

    manifest = pd.read_csv("data/manifest.csv").rename(columns={"mask": "mask_t1"})
    manifest.assign(mask_t2=manifest["mask_t1"]).to_csv("data/manifest.csv", index=False)
    assert "428 radiomic features" in extracted(radloom, **study)


def test_a_file_of_one_slice_is_said_to_be_2d(radloom):
    scan, labels = (itk(array[6:7]) for array in lesion(0))
    assert "images were 2-D" in extracted(radloom, **write_manifest(a=(scan, sitk.Cast(labels > 0, sitk.sitkUInt8))))
