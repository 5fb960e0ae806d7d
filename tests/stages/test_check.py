import base64
import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from cases import checked, features, parameters, write_manifest
from PIL import Image
from synthetic import QUICK, itk, lesion, table, write_cohort, write_table

from radloom.cohort.cohort import Sources
from radloom.cohort.scans.rasters import read_raster
from radloom.errors import Finding
from radloom.extraction.run import Scans
from radloom.runtime.shards import Shard

SCAN, LABELS = lesion(0)
MASK = itk(LABELS.clip(0, 1))


@pytest.fixture
def cohort():
    return write_cohort("data")


@pytest.fixture
def reads(monkeypatch):
    """The images and masks that have been read."""
    names = []

    def read(path, **options):
        names.append(path)
        return read_raster(path, **options)

    for module in ("images", "masks"):
        monkeypatch.setattr(f"radloom.cohort.scans.{module}.read_raster", read)
    return names


def scans_of(study):
    params = parameters(**study)
    return Scans(Sources(params.data), params.extract, Path("results/cache"))


def test_all_errors_are_reported_at_once_with_case_cause_and_fix(cohort):
    Path("data/c02/t1.nii.gz").unlink()
    Path("data/c02/t2.nii.gz").write_text("not a scan")
    Path("data/c02/mask.nii.gz").unlink()
    sitk.WriteImage(sitk.GetImageFromArray(lesion(6)[1]), "data/c06/mask.nii.gz")
    of_sheets = [Finding("warning", "", "site", "it decides the class."), Finding("error", "", "target", "one class.")]
    found = checked(of_sheets, **cohort)
    errors = found.findings[found.findings["level"] == "error"]
    assert errors["case"].tolist() == ["", "c02", "c02", "c02", "c06"]
    assert errors["fix"][1:].all()
    for text in ("target: one class.", "Case c02, image data/c02/t2.nii.gz", "Case c06, mask", "2 of 12 cases failed"):
        assert text in found.error
    assert found.page.index("one class.") < found.page.index("it decides the class.") < found.page.index("c02")
    shown = list(dict.fromkeys(re.findall(r'alt="(c\d+)', found.page)))
    assert shown[0] == "c06"
    assert len(shown) == 11
    assert not list(Path("results/cache").glob("*.features.json"))  # the sheet's error came first


def test_check_and_extract_read_each_file_once_between_them(radloom, cohort, reads):
    assert not checked(**cohort).error
    assert "Extracting 0 of 12" in radloom("extract", **cohort)
    assert len(reads) == len(set(reads)) == 36
    radloom("extract", "--out=alone", **cohort)
    pd.testing.assert_frame_equal(features(), features("alone"), check_exact=True)


@pytest.mark.parametrize(
    "dear", [{"extract__wavelet": True}, {"extract__spacing": 2}, {"extract__engine": "pyradiomics"}]
)
def test_dear_measuring_is_left_to_extract_and_needs_no_second_check(radloom, reads, dear):
    study = write_cohort("data", 2) | dear
    before = checked(**study)
    assert not list(Path("results/cache").glob("*.features.json"))
    for entry in Path("results/cache").glob("*.inspection.json"):
        entry.unlink()
    radloom("extract", **study)
    assert len(reads) == 12
    reads.clear()
    assert checked(**study).page == before.page
    assert reads == []


def test_the_shards_caches_suffice(cohort):
    Path("data/c05/t1.nii.gz").unlink()
    measured = scans_of(cohort).examine(1, Shard(2, 2), drawing=True)
    measured |= scans_of(cohort).examine(1, Shard(1, 2), drawing=True)
    for file in Path("data").glob("*/*"):
        file.unlink()
    found = checked(measured=measured, **cohort)
    assert "1 of 12 cases failed (c05)" in found.error
    assert found.page.count("<img") == 23


def test_a_table_is_checked_without_itk():
    write_table(table())
    script = (
        "import sys, pathlib; from radloom.errors import Finding; from radloom.params.study import load_params;"
        "from radloom.stages import check; from radloom.workspace.layout import Results;"
        "from radloom.cohort import cohort;"
        "p = load_params(None, ['data.table=table.csv']);"
        "check.check(cohort.Sources(p.data), p.extract, Results(pathlib.Path('r')), 1,"
        "[Finding('warning', '', 'leak', 'it is the label.')]); assert not {'SimpleITK', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert "it is the label." in Path("r/check.html").read_text("utf-8")


def test_images_are_checked_without_labels_and_settings_are_an_error(cohort):
    broken = cohort | {"data__labels": "absent.csv", "data__site": "centre"}
    found = checked([Finding("error", "", "data.labels", "There is no file absent.csv.")], **broken)
    assert "absent.csv" in found.error
    assert found.page.count("<img") == 24
    assert "Did you mean 'binWidth'" in checked(**cohort, extract__settings="{setting: {binwidth: 5}}").error
    assert "LoG" in checked(**cohort, extract__settings="{imageType: {Original: {}, LoG: {}}}").of("", "warning")


def test_the_page_sums_up_by_site_and_keeps_ids_as_text():
    write_manifest(a=(itk(SCAN), MASK), b=[itk(array, (1.0, 1.0, 5.0)) for array in (SCAN * 2, LABELS.clip(0, 1))])
    Path("b_mask.nii.gz").rename("<i>.nii.gz")
    rows = "<b>x,a_image.nii.gz,a_mask.nii.gz,<u>north\n=1+1,b_image.nii.gz,<i>.nii.gz,south\n=2,none,<i>.nii.gz,\n"
    Path("manifest.csv").write_text(f"id,image,mask,centre\n{rows}")
    found = checked(data__manifest="manifest.csv", data__site="centre", extract__preset="ct")
    assert not re.search("<b>x|<u>|<i>|(src|href)=.http", found.page)
    assert "&lt;b&gt;x" in found.page
    assert found.of("'=2", "error")
    values = SCAN[LABELS > 0] * 2
    south = re.findall(r"<td>([^<]*)", found.page.partition(">south</th>")[2].partition("</tr>")[0])
    levels = len(np.unique(values // 25))
    assert south == ["1", "1", "5", str(values.min()), str(values.max()), f"{len(values) * 0.005:.3g}", str(levels)]
    assert "the slice spacing ranges from 2.5 to 5 mm" in found.of("", "warning")


def test_the_overlays_of_a_large_cohort_go_on_in_linked_pages(cohort, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("radloom.report.check_page._PICTURES_PER_PAGE", 4)
        checked([Finding("warning", "c05", "", "Look here.")], **cohort)
    paths = [Path("results/check.html"), *sorted(Path("results/check_pages").glob("*.html"))]
    pages = [path.read_text("utf-8") for path in paths]
    shown = [re.findall(r'alt="(c\d+) t1"', page) for page in pages]
    assert shown[0][0] == "c05"
    assert max(map(len, shown)) == 2
    assert sorted(case for cases in shown for case in cases) == pd.read_csv("data/manifest.csv")["id"].tolist()
    for path, page in zip(paths, pages, strict=True):
        linked = {(path.parent / link).resolve() for link in re.findall(r'href="(.*?)#overlays"', page)}
        assert linked == {other.resolve() for other in paths if other != path}
    checked(**cohort)
    assert [path.name for path in Path("results/check_pages").iterdir()] == [".keep"]


def test_the_overlay_outlines_the_region_on_its_tissue():
    scan, inside = np.zeros((5, 60, 60), np.int16), np.zeros((5, 60, 60), np.uint8)
    scan[3, 10:30, 35:45], inside[3, 10:30, 35:45] = 100, 1
    page = checked(**write_manifest(a=(itk(scan, (1.0, 1.0, 3.0)), itk(inside, (1.0, 1.0, 3.0))))).page
    picture = np.array(Image.open(io.BytesIO(base64.b64decode(re.search('base64,(.*?)"', page)[1]))), int)
    white, yellow = picture.min(axis=2) > 200, picture[..., 0] - picture[..., 2] > 100
    for axis in (0, 1):
        np.testing.assert_allclose(*(np.flatnonzero(each.any(axis))[[0, -1]] for each in (white, yellow)), atol=2)


def z_scored(cases):
    scans = {f"c{number}": lesion(number) for number in range(cases)}
    return write_manifest(
        **{case: (itk((scan - 250) / 70), itk(labels.clip(0, 1))) for case, (scan, labels) in scans.items()}
    )


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"extract__preset": "ct"}, "extract.bin_width: 0.09"),
        ({"extract__preset": "raw"}, "binWidth: 0.09"),
        ({"extract__settings": "{setting: {normalize: true}}"}, "binWidth: 0.1"),
    ],
)
def test_a_cohort_without_grey_levels_stops_with_a_width_to_use(radloom, options, fix):
    study = z_scored(4) | options
    said = radloom("extract", **study, status=2)
    assert re.search(r"bin width of 25 leaves too few grey levels .* \d with 2", said)
    assert fix in said
    assert fix in checked(**study).of("", "error")
    assert not Path("results/features.parquet").exists()


@pytest.mark.parametrize(
    "options",
    [
        "{preset: ct, bin_width: 0.09}",
        "{settings: {setting: {normalize: true, normalizeScale: 300}}}",
        "{settings: {imageType: {Original: {binWidth: 0.1}}}}",
        "{settings: {featureClass: {shape: [], firstorder: [Mean]}}}",
    ],
)
def test_enough_levels_or_no_use_for_them_pass(radloom, options):
    assert "grey levels" not in radloom("extract", **z_scored(4), extract=options)


def test_predict_measures_by_the_bundles_options_and_judges_no_cohort(radloom):
    study = write_cohort("data") | {"extract": "{preset: ct, largest_piece: true}"}
    radloom("run", "--model=logistic", **study, **QUICK)
    labels = LABELS.copy()
    labels[0, 0, 0] = 1
    sitk.WriteImage(itk(SCAN / 100), "flat.nii")
    sitk.WriteImage(itk(labels), "mask.nii")
    Path("new.csv").write_text("id,image_t1,image_t2,mask\nnew,flat.nii,flat.nii,mask.nii\n")
    assert "Only that was kept" in radloom("predict", "results/models/logistic/bundle", "new.csv")


def test_the_same_scan_under_two_ids_is_found():
    first, second, third, atlas = (lesion(number)[0] for number in range(4))
    resaved = sitk.Flip(sitk.PermuteAxes(itk(first.astype(np.float32)), (2, 0, 1)), [True, False, True])
    nearly = first.copy()
    nearly[0, 0, 0] += 1
    own = {
        "a": (itk(first), itk(second)),
        "blank": (itk(first * 0), itk(nearly)),
        "copy": (resaved, itk(first * 0)),
        "linked": (itk(second + 1), itk(second)),
        "p": (itk(third), itk(first * 0)),
        "q": (itk(third), itk(third + 1)),
    }
    sitk.WriteImage(itk(atlas), "atlas.nii")
    sitk.WriteImage(MASK, "mask.nii")
    rows = ["id,patient,target,image_1,image_2,image_atlas,mask"]
    for number, (case, images) in enumerate(own.items()):
        names = [f"{case}{n}.{('nii.gz', 'mha', 'nrrd')[number % 3]}" for n in (1, 2)]
        for image, name in zip(images, names, strict=True):
            sitk.WriteImage(image, name)
        rows.append(",".join([case, case.replace("q", "p"), str(number % 2), *names, "atlas.nii", "mask.nii"]))
    Path("m.csv").write_text("\n".join(rows))
    scans = scans_of({"data__manifest": "m.csv"})
    assert scans.same_scans(scans.measure(1)) == [["a", "copy", "linked"], ["p", "q"]]
    found = checked(data__manifest="m.csv")
    assert "shares a scan with case a, linked" in found.of("copy", "warning")
    assert "shares a scan" not in found.of("q", "warning")  # one patient's
    assert "6 of 6 cases have the same image" in found.of("", "warning")
