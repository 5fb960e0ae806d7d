import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from cases import features
from oracle import differences, pyradiomics
from synthetic import itk, lesion, table, write_cohort, write_table

from radloom.features import engine, ngtdm


@pytest.fixture
def cohort():
    return write_cohort("data")


def test_columns_and_missing_data(radloom, cohort):
    manifest = pd.read_csv("data/manifest.csv")
    manifest.loc[0, "image_t2"] = None
    manifest.to_csv("data/manifest.csv", index=False)
    radloom("extract", **cohort, data__exclude="c05")

    found = features()
    assert found.shape == (11, 2 * 2 * 107)
    empty = found.isna().T.groupby(lambda name: name.rpartition("__")[0]).all().T
    assert list(empty.columns[empty.loc["c00"]]) == ["core__t2", "whole__t2"]
    assert list(empty.index[empty["core__t1"]]) == ["c03", "c07", "c11"]
    assert found.isna().sum().sum() == 107 * empty.sum().sum()
    reasons = pd.read_csv("results/exclusions.csv").groupby("reason")["id"].unique().map(list).to_dict()
    assert reasons == {
        "named in data.exclude": ["c05"],
        "the mask lacks this region": ["c03", "c07", "c11"],
        "the sheet names no image": ["c00"],
    }
    pd.testing.assert_frame_equal(pd.read_csv("results/features.csv", index_col="id"), found)


@pytest.mark.parametrize("engine", ["native", "pyradiomics"])
def test_a_parameter_file_gives_pyradiomics_values_under_bare_names(radloom, cohort, engine):
    pd.read_csv("data/manifest.csv").drop(columns="image_t2")[:4].to_csv("data/manifest.csv", index=False)
    Path("p.yaml").write_text(
        "setting: {label: 1, binWidth: 10, normalize: true, normalizeScale: 100}\nimageType: {Wavelet: {}}"
    )
    radloom("extract", data__manifest="data/manifest.csv", extract__settings="p.yaml", extract__engine=engine)
    expected = pyradiomics("p.yaml", "data/c01/t1.nii.gz", "data/c01/mask.nii.gz")
    assert list(features()) == list(expected)
    assert differences(features().loc["c01"], expected) == {}
    assert features().loc["c03"].isna().all()


def test_what_the_native_engine_lacks_runs_on_pyradiomics(radloom, cohort):
    Path("p.yaml").write_text("imageType: {LBP3D: {}}")
    assert "extract.engine: pyradiomics" in radloom("extract", **cohort, extract__settings="p.yaml", status=2)
    Path("p.yaml").write_text("imageType: {Square: {}}\nfeatureClass: {firstorder: [Mean]}")
    radloom("extract", **cohort, extract__settings="p.yaml", extract__engine="pyradiomics")
    assert features()["whole__t1__square_firstorder_Mean"].notna().all()


def test_each_image_can_have_its_own_preset(radloom, cohort):
    radloom("extract", **cohort, extract__preset="{T1: mri, t2: raw}")
    means = features().filter(regex="^whole.*firstorder_Mean$").mean()
    assert means.iloc[0] < 5 < 150 < means.iloc[1]
    assert "has none for t2" in radloom("extract", **cohort, extract__preset="{t1: mri}", status=2)


def test_workers_give_the_same_table(radloom, cohort):
    radloom("extract", **cohort)
    radloom("extract", "--jobs=2", "--out=parallel", **cohort)
    pd.testing.assert_frame_equal(features("parallel"), features(), check_exact=True)


def test_the_cache_follows_content_and_settings(radloom, cohort):
    assert "12 of 12" in radloom("extract", **cohort)
    before = features()
    pd.read_csv("data/manifest.csv")[::-1].to_csv("data/manifest.csv", index=False)
    Path("data").rename("moved")
    cohort["data__manifest"] = "moved/manifest.csv"
    assert "Extracting 0 of 12" in radloom("extract", **cohort)
    pd.testing.assert_frame_equal(features()[::-1], before, check_exact=True)

    sitk.WriteImage(itk(lesion(77)[1]), "moved/c04/mask.nii.gz")
    assert "Extracting 1 of 12" in radloom("extract", **cohort)
    assert list(before.compare(features()[::-1]).index) == ["c04"]

    for entry in filter(Path.is_file, list(Path("results/cache").rglob("*"))):
        entry.write_bytes(entry.read_bytes()[:-5])
    assert "12 of 12" in radloom("extract", **cohort)
    assert "12 of 12" in radloom("extract", **cohort, extract__preset="ct")


def test_all_errors_are_named_and_the_other_cases_stay_cached(radloom, cohort):
    Path("data/c00/t2.nii.gz").unlink()
    sitk.WriteImage(itk(lesion(6)[1], spacing=(1.0, 1.0, 1.0)), "data/c06/mask.nii.gz")
    Path("data/c09/t1.nii.gz").write_text("not a scan")
    said = radloom("extract", **cohort, status=2)
    assert "Case c00, image data/c00/t2.nii.gz: there is no such file" in said
    assert "Case c06, mask data/c06/mask.nii.gz: it does not fit its image" in said
    assert "Case c09, image data/c09/t1.nii.gz: it cannot be read" in said
    assert not Path("results/features.parquet").exists()
    assert "Extracting 0 of 9" in radloom("extract", **cohort, data__exclude="[c00, c06, c09]")


def test_a_region_too_small_to_measure_is_missing(radloom, cohort):
    labels = lesion(3)[1].clip(0, 1) * 2
    labels[6, 11, 10] = 1
    sitk.WriteImage(itk(labels), "data/c03/mask.nii.gz")
    radloom("extract", **cohort)
    assert features().loc["c03"].filter(like="core__").isna().all()
    assert "extends along 0 axes" in Path("results/exclusions.csv").read_text()


def test_regions_that_no_mask_has(radloom, cohort):
    assert "no case has the region gone" in radloom("extract", **cohort | {"data__regions": "{rim: 2, gone: 9}"})
    assert np.isnan(features()["gone__t1__original_glcm_Id"]).all()
    assert "No case has any features" in radloom("extract", **cohort | {"data__regions": "{gone: 9}"}, status=2)


def test_a_table_passes_through_and_is_never_overwritten(radloom):
    frame = table()
    radloom("extract", **write_table(frame))
    pd.testing.assert_frame_equal(features(), frame.drop(columns="target").set_index("id"), check_exact=True)
    assert "Choose another --out" in radloom("extract", "--out=.", **write_table(frame, "features.csv"), status=2)
    assert "target" in pd.read_csv("features.csv")


def recurrence_plots():
    return json.loads(Path("results/recurrence.json").read_text())


def test_the_sets_have_their_own_columns(radloom, cohort):
    radloom("extract", **cohort)
    plain = features()
    radloom("extract", **cohort, extract__sets="[rqa, aerts, pyradiomics]")
    found = features()
    sets = found.columns.str.extract(r"^\w+__t[12]__([a-z]+)_", expand=False).value_counts(dropna=False)
    assert sets.to_dict() == {"original": 4 * 107, "aerts": 4 * 536, "rqa": 4 * 20}
    pd.testing.assert_frame_equal(found[plain.columns], plain, check_exact=True)
    assert found["whole__t1__aerts_shape_VoxelVolume"].equals(plain["whole__t1__original_shape_VoxelVolume"])


def test_the_cache_follows_the_sets_and_their_options(radloom, cohort):
    def extracts(**parameters):
        return "Extracting 12 of 12" in radloom("extract", **cohort, **parameters)

    assert extracts(extract__sets="aerts")
    assert not extracts(extract__sets="aerts", extract__rqa__radius=2)
    assert extracts(extract__sets="[aerts, rqa]")
    assert not extracts(extract__sets="[rqa, aerts]")
    assert extracts(extract__sets="rqa")
    default = features()
    for option in ("{exact: true}", "{radius: 2}", "{min_line: 3}"):
        assert extracts(extract__sets="rqa", extract__rqa=option)
        assert not features().equals(default)


def test_recurrence_plots_show_three_regions_by_size(radloom, cohort):
    cohort |= {"data__regions": "{gone: 9, core: 1}", "extract__preset": "raw", "extract__sets": "rqa"}
    radloom("extract", **cohort, extract__rqa__radius=0.5)
    plots = recurrence_plots()
    cores = [(scan, labels == 1) for scan, labels in (lesion(n, brightness=1 + n % 2) for n in range(12) if n % 4 != 3)]
    cores.sort(key=lambda core: core[1].sum())
    for entry, size, (scan, core) in zip(plots, ("smallest", "median", "largest"), cores[::4], strict=True):
        assert entry == {"label": f"{size} region", "series": entry["series"], "radius": 0.5}
        assert list(entry["series"]) == ["HW", "WH", "SW", "SH"]
        summed = (scan * core)[tuple(slice(at.min(), at.max() + 1) for at in core.nonzero())].sum(axis=1)
        states = (summed - summed.mean()) / summed.std()
        assert entry["series"]["SW"] == {
            "matrix": states.round(2).tolist(),
            "distances": np.abs(states[:, None] - states).max(axis=2).round(3).tolist(),
        }
    assert "Extracting 0 of" in radloom("extract", **cohort, extract__rqa__radius=0.5)
    assert recurrence_plots() == plots

    radloom("extract", **cohort, data__exclude=str([f"c{number:02}" for number in range(2, 12)]))
    assert [entry["label"] for entry in recurrence_plots()] == ["smallest region", "largest region"]


def test_recurrence_plots_are_empty_without_rqa(radloom, cohort):
    for source in (cohort, write_table(table()) | {"extract__sets": "rqa"}):
        Path("results/recurrence.json").unlink(missing_ok=True)
        radloom("extract", **source)
        assert recurrence_plots() == []


def test_a_row_inserted_before_a_rerun_moves_no_other(radloom, cohort):
    manifest = pd.read_csv("data/manifest.csv")
    radloom("extract", "--out=whole", **cohort)
    manifest.drop(index=3).to_csv("data/manifest.csv", index=False)
    radloom("extract", **cohort)
    manifest.to_csv("data/manifest.csv", index=False)
    assert "Extracting 1 of 12" in radloom("extract", **cohort)
    pd.testing.assert_frame_equal(features(), features("whole"), check_exact=True)


def test_the_cache_follows_the_engines_version(radloom, cohort, monkeypatch):
    radloom("extract", **cohort)
    monkeypatch.setattr("radloom.extraction.plan.release", lambda library: "99")
    assert "Extracting 12 of 12" in radloom("extract", **cohort)


def test_shards_give_the_same_table_where_cases_have_different_columns(radloom, cohort):
    for name, array in zip(("t1", "t2", "mask"), (*lesion(1)[:1], *lesion(1)), strict=True):
        sitk.WriteImage(itk(array[6]), f"data/c01/{name}.nii.gz")
    assert "1 of 12 scans are single slices" in radloom("extract", "--out=whole", **cohort)
    for shard in ("2/2", "1/2"):
        radloom("extract", f"--shard={shard}", **cohort)
    assert "Extracting 0 of 12" in radloom("extract", **cohort)
    pd.testing.assert_frame_equal(features(), features("whole"), check_exact=True)
    pd.read_csv("data/manifest.csv")[1:].to_csv("data/manifest.csv", index=False)
    radloom("extract", **cohort)
    assert list(features()) == list(features("whole"))


def test_swapped_image_and_mask_are_refused_with_named_regions_too(radloom, cohort):
    manifest = pd.read_csv("data/manifest.csv")
    manifest.loc[2, ["image_t1", "mask"]] = ["c02/mask.nii.gz", "c02/t1.nii.gz"]
    manifest.to_csv("data/manifest.csv", index=False)
    assert "Case c02, mask data/c02/t1.nii.gz: it has far more values" in radloom("extract", **cohort, status=2)


def test_verify_compares_the_engines_and_can_tell_them_apart(radloom, monkeypatch):
    cohort = write_cohort("data")
    assert "0 of 1,712 values differ" in radloom("extract", "--verify", **cohort)
    assert not Path("results").exists()
    monkeypatch.setitem(engine._INTENSITY_CLASSES, "ngtdm", lambda *given: 1.001 * ngtdm.features(*given))
    said = radloom("extract", "--verify", **cohort, status=1)
    assert "80 of 1,712 values differ" in said
    assert "original_ngtdm_" in said


def test_each_row_of_a_pyradiomics_batch_picks_its_own_label(radloom, cohort):
    radloom("extract", **cohort | {"data__regions": "{one: 1, two: 2}"})
    expected = features().loc["c00", [f"{name}__t1__original_firstorder_Mean" for name in ("two", "one")]]
    files = "data/c00/t1.nii.gz,data/c00/mask.nii.gz"
    Path("batch.csv").write_text(f"Image,Mask,Label\n{files},2\n{files},1\n")
    radloom("extract", data__manifest="batch.csv")
    assert features()["original_firstorder_Mean"].to_dict() == dict(zip("12", expected, strict=True))
    assert "no regions are named" in radloom("extract", data__manifest="batch.csv", data__target="Label", status=2)
    Path("batch.csv").write_text(f"Image,Mask,Label\n{files},0\n")
    assert "name it in data.target" in radloom("extract", data__manifest="batch.csv", status=2)
