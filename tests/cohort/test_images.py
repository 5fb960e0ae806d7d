import gzip
from pathlib import Path
from unicodedata import normalize

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from cases import assert_alike, checked, features, write_manifest
from numba import typeof
from PIL import Image
from synthetic import itk, lesion

from radloom.cohort.scans.images import files_of, read_scan
from radloom.cohort.scans.nifti import plain_voxels
from radloom.cohort.scans.rasters import read_raster
from radloom.cohort.sheets.manifest import read_manifest
from radloom.cohort.sheets.sheet import read_sheet
from radloom.errors import InputError
from radloom.volume import Volume

SCAN, LABELS = lesion(0)
IMAGE, MASK = itk(SCAN), itk(LABELS.clip(0, 1))


def nifti(path, array, shear=0.0, qform=0, **header):
    """On the grid of `itk`, written by nibabel."""
    affine = np.array([[-0.9, 0, 0, 12], [0, -1.1, 2.5 * shear, -7], [0, 0, 2.5, 30], [0, 0, 0, 1]])
    image = nibabel.Nifti1Image(array.T, affine, nibabel.Nifti1Header(**header), dtype=array.dtype)
    image.set_qform(affine, qform)
    image.set_sform(affine, 1)
    image.to_filename(path)
    return path


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("ending", ["nii", "nii.gz", "nrrd", "nhdr", "mha", "mhd", "png", "jpg"])
@pytest.mark.parametrize("share", [0.1, 0.75, 0.97])
def test_a_file_cut_short_is_refused(ending, compressed, share):
    path = Path(f"scan.{ending}")
    sitk.WriteImage(itk((SCAN[0] // 2).astype(np.uint8) if ending in ("png", "jpg") else SCAN), path, compressed)
    read_scan(path)
    voxels = files_of(path)[-1]
    voxels.write_bytes(voxels.read_bytes()[: int(voxels.stat().st_size * share)])
    with pytest.raises(InputError, match=r"cut short|cannot be read"):
        read_scan(path)


def test_a_file_cut_short_and_then_packed_is_refused():
    Path("packed.nii.gz").write_bytes(gzip.compress(Path(nifti("scan.nii", SCAN)).read_bytes()[:-2]))
    with pytest.raises(InputError, match="cut short"):
        read_scan(Path("packed.nii.gz"))


@pytest.mark.parametrize("ending", ["mhd", "nhdr"])
def test_detached_voxels_belong_to_the_file(ending, tmp_path):
    sitk.WriteImage(IMAGE, tmp_path / f"scan é.{ending}")
    assert set(files_of(tmp_path / f"scan é.{ending}")) == set(tmp_path.iterdir())


@pytest.mark.parametrize("qform", [0, 1])
def test_tiny_shear_is_snapped_and_real_shear_refused(radloom, qform):
    def case(name, shear):
        return [nifti(f"{name}{n}.nii.gz", each, shear, qform) for n, each in enumerate((SCAN, LABELS.clip(0, 1)))]

    said = radloom("extract", **write_manifest(plain=(IMAGE, MASK), tiny=case("tiny", 1e-3)))
    assert "Note. Case tiny, image tiny0.nii.gz: its axes are 0.057 degrees off a right angle, and were set" in said
    assert_alike(rtol=1e-5)
    said = radloom("extract", **write_manifest(real=case("real", 0.2)), status=2)
    assert "Case real, image real0.nii.gz: its axes are 11 degrees off a right angle" in said


def test_shear_is_judged_in_other_formats_too():
    image = itk(SCAN)
    image.SetDirection((1, 0, 0, 0, 1, 0.2, 0, 0, 0.96**0.5))
    sitk.WriteImage(image, "scan.nrrd")
    with pytest.raises(InputError, match="12 degrees off a right angle"):
        read_scan(Path("scan.nrrd"))


def test_nifti_needs_no_other_machine_code_than_an_image_from_itk():
    """The container image holds the kernels for ITK's images alone."""
    read = read_scan(Path(nifti("scan.nii.gz", SCAN))).volume
    assert typeof(read.spacing) == typeof(Volume.from_itk(IMAGE).spacing)


def test_a_conflict_of_sform_and_pixdim_is_named():
    header = bytearray(Path(nifti("scan.nii", SCAN)).read_bytes())
    header[88:92] = np.float32(5).tobytes()  # pixdim[3]
    Path("scan.nii").write_bytes(header)
    scan = read_scan(Path("scan.nii"))
    assert scan.volume.spacing[0] == 5
    assert "sform gives voxels of 0.9 x 1.1 x 2.5 mm, and its pixdim 0.9 x 1.1 x 5 mm" in scan.findings[0].cause


def test_a_conflict_of_sform_and_qform_is_named():
    image = nibabel.load(nifti("agreed.nii", SCAN, qform=1))
    assert read_scan(Path("agreed.nii")).findings == []
    image.header["qoffset_z"] += 40
    nibabel.Nifti1Image(image.dataobj, None, image.header).to_filename("scan.nii")
    scan = read_scan(Path("scan.nii"))
    assert scan.volume.origin[0] == 30
    assert "its sform and its qform put it up to 40 mm apart" in scan.findings[0].cause


def test_one_volume_grey_as_colour_and_big_endian_are_read(radloom):
    sitk.WriteImage(sitk.JoinSeries([IMAGE]), "joined.nrrd")
    cases = {
        "plain": IMAGE,
        "nifti4d": nifti("4d.nii", SCAN[None]),
        "nrrd4d": "joined.nrrd",
        "rgb": sitk.Compose(IMAGE, IMAGE, IMAGE),
        "big": nifti("big.nii", SCAN.astype(">i2"), endianness=">"),
    }
    radloom("extract", **write_manifest(**{case: (image, MASK) for case, image in cases.items()}))
    assert_alike(rtol=1e-6)


def test_several_volumes_or_true_colour_need_a_channel(radloom):
    other = SCAN[::-1]
    volumes, colour = nifti("4d.nii", np.stack([other, SCAN]).astype("f4")), sitk.Compose(itk(other), IMAGE, itk(other))
    study = write_manifest(plain=(IMAGE, MASK), volumes=(volumes, MASK), colour=(colour, MASK))
    assert radloom("extract", **study, status=2).count("extract.channel: 0") == 2
    assert "has channels 0 to 1" in radloom("extract", **study, extract__channel=2, status=2)
    radloom("extract", **study, extract__channel="{image: 1}")
    assert_alike()


@pytest.mark.parametrize(
    "options", [{}, {"extract__preset": "raw"}, {"extract__preset": "raw", "extract__engine": "pyradiomics"}]
)
def test_a_bright_uint8_image_equals_its_int16_copy(radloom, options):
    bright = (SCAN * (255 / SCAN.max())).astype(np.uint8)
    radloom(
        "extract", **write_manifest(wide=(itk(bright.astype(np.int16)), MASK), narrow=(itk(bright), MASK)), **options
    )
    assert_alike()
    assert features()["original_firstorder_Entropy"].min() > 1


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd"])
def test_nan_and_infinity_in_a_region_are_left_out_and_counted(radloom, ending):
    scan, holed = SCAN.astype(np.float32), LABELS.clip(0, 1)
    scan[6, 11, 8:11], holed[6, 11, 8:11] = (np.nan, np.inf, -np.inf), 0
    study = write_manifest(ending, holed=(IMAGE, itk(holed)), unknown=(itk(scan), MASK))
    said = radloom("extract", **study, extract__preset="ct")
    assert f"3 of its {(LABELS > 0).sum():,} voxels are NaN or infinite, and were left out" in said
    assert_alike()
    radloom("extract", **study, extract__preset="ct", extract__wavelet=True)
    minima = features()["wavelet-LLL_firstorder_Minimum"]
    assert minima["unknown"] == pytest.approx(minima["holed"], rel=0.01)


@pytest.mark.parametrize("options", [{}, {"extract__spacing": 2, "extract__wavelet": True}, {"extract__preset": "raw"}])
def test_nan_far_outside_the_region_has_no_effect(radloom, options):
    air, mask = np.pad(SCAN.astype(np.float32), 4), itk(np.pad(LABELS.clip(0, 1), 4))
    study = write_manifest(air=(itk(air), mask), unknown=(itk(np.where(air == 0, np.nan, air)), mask))
    assert "NaN" not in radloom("extract", **study, **options)
    assert_alike()


def test_windows_separators_spaces_and_accents_in_paths(radloom):
    folder = Path(normalize("NFD", "Hôpital Zürich"), "cas 1")
    folder.mkdir(parents=True)
    sitk.WriteImage(IMAGE, folder / "scan é.nii.gz")
    written = normalize("NFC", ".\\Hôpital Zürich\\cas 1\\") + "scan é.nii.gz"
    radloom("extract", **write_manifest(plain=(IMAGE, MASK), windows=(written, MASK), quoted=(f'"{written}"', MASK)))
    assert_alike()


def test_a_folder_or_a_text_file_for_an_image_is_an_error():
    Path("empty").mkdir()
    Path("notes.txt").write_text("no scan")
    found = checked(**write_manifest(a=("empty", MASK), b=("notes.txt", MASK)))
    assert "holds no DICOM image" in found.of("a", "error")
    assert "cannot be read" in found.of("b", "error")


@pytest.mark.parametrize(
    ("header", "regions", "prefixes"),
    [
        ("Image,MASK", {}, [""]),
        ("image_T1,image_pet,mask_t1,mask_pet", {}, ["roi__t1__", "roi__pet__"]),
        ("image,mask_core,mask_rim", {}, ["core__image__", "rim__image__"]),
        ("image_ed,image_es,mask_ed,mask_es", {"lv": [3], "rv": [1]}, ["lv__ed__", "lv__es__", "rv__ed__", "rv__es__"]),
        ("Image T1,Image-T2,Mask", {}, ["roi__t1__", "roi__t2__"]),
        ("image,Image quality,mask", {}, [""]),
        ("image_t1,mask_first,mask_second", {"core": [1]}, ["first_core__t1__", "second_core__t1__"]),
    ],
)
def test_images_pair_with_masks(header, regions, prefixes):
    Path("m.csv").write_text(f"id,{header}\ncase,a\\b.nii\n")
    manifest = read_manifest(read_sheet(Path("m.csv"), "id"), "id", regions)
    assert [manifest.prefix(pairing) for pairing in manifest.pairings] == prefixes
    assert list(manifest.cases[0].images.values()) == [Path("a/b.nii")]


@pytest.mark.parametrize("dtype", ["u1", "<i2", ">i2", "<u2", "<i4", "<f4", ">f4", "<f8"])
@pytest.mark.parametrize("scaling", [(1, 0), (0, 0), (1, -1024), (0.37, 2.1), (np.nan, np.nan)])
def test_inflating_by_ourselves_gives_itks_voxels(dtype, scaling):
    values = (200 * np.random.default_rng(0).random((5, 6, 7))).astype(dtype)
    header = nibabel.Nifti1Header(endianness=">" if dtype.startswith(">") else "<")
    header.set_data_shape(values.shape)
    header.set_data_dtype(dtype)
    header["vox_offset"], (header["scl_slope"], header["scl_inter"]) = 352, scaling
    Path("a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4) + values.tobytes("F")))
    expected = sitk.GetArrayFromImage(sitk.ReadImage("a.nii.gz"))
    np.testing.assert_array_equal(plain_voxels(Path("a.nii.gz"), header), expected, strict=True)


@pytest.mark.parametrize("shape", [(5, 6, 7), (5, 6, 7, 1), (5, 6, 7, 2)])
@pytest.mark.parametrize("slope", [0, np.nan])
def test_a_slope_of_zero_turns_the_intercept_off(shape, slope):
    values = np.random.default_rng(0).integers(0, 200, shape, np.int16)
    nibabel.Nifti1Image(values, np.eye(4)).to_filename("a.nii")
    content = bytearray(Path("a.nii").read_bytes())
    content[112:120] = np.float32([slope, -1024]).tobytes()
    Path("a.nii").write_bytes(content)
    expected = nibabel.load("a.nii").get_fdata().reshape(5, 6, 7, -1)[..., 0].T
    np.testing.assert_array_equal(read_scan(Path("a.nii"), channel=0).volume.array, expected)


@pytest.mark.parametrize("named", ["a.hdr", "a.img", "a.img.gz"])
def test_a_nifti_pair_is_read_whole_or_refused(named):
    single = nibabel.load(nifti("single.nii", SCAN.astype(np.float32)))
    nibabel.Nifti1Pair(single.dataobj, single.affine).to_filename(named)
    found, expected = read_scan(Path(named)).volume, read_scan(Path("single.nii")).volume
    np.testing.assert_array_equal(found.array, SCAN)
    np.testing.assert_allclose(found.position(np.eye(3)), expected.position(np.eye(3)), atol=1e-5)
    assert set(files_of(Path(named))) == set(Path().glob("a.*"))
    (voxels,) = Path().glob("a.img*")
    voxels.write_bytes(voxels.read_bytes()[:-50])
    with pytest.raises(InputError, match="cut short"):
        read_scan(Path(named))


def test_analyze_files_are_refused():
    nibabel.AnalyzeImage(SCAN.astype(np.int16), np.eye(4)).to_filename("a.hdr")
    with pytest.raises(InputError, match="do not record their orientation"):
        read_scan(Path("a.hdr"))


@pytest.mark.parametrize("mask_in_mm", [False, True])
@pytest.mark.parametrize(
    ("ending", "field", "millimetres"),
    [
        ("nrrd", 'space units: "microns" "microns" "microns"', 1e-3),
        ("nhdr", 'space units: "cm" "cm" "cm"', 10),
        ("nrrd", 'space units: "m" "m" "m"', 1000),
        ("mha", "DistanceUnits = um", 1e-3),
    ],
)
def test_a_headers_unit_is_converted(radloom, ending, field, millimetres, mask_in_mm):
    grid = [tuple(np.divide(lengths, millimetres)) for lengths in (IMAGE.GetSpacing(), IMAGE.GetOrigin())]
    sitk.WriteImage(itk(SCAN, *grid), path := Path(f"a.{ending}"))
    before = b"DimSize" if ending == "mha" else b"space origin"
    path.write_bytes(path.read_bytes().replace(before, f"{field}\n".encode() + before, 1))
    mask = MASK if mask_in_mm else itk(LABELS.clip(0, 1), *grid)
    radloom("extract", **write_manifest("nrrd", plain=(IMAGE, MASK), other=(path, mask)))
    assert_alike(rtol=1e-6)


@pytest.mark.parametrize("has_sform", [False, True])
def test_a_pixdim_of_zero_leaves_the_sform_or_no_size(has_sform):
    content = bytearray(Path(nifti("a.nii", SCAN)).read_bytes())
    content[80:92], content[254] = bytes(12), has_sform
    Path("a.nii").write_bytes(content)
    scan = read_scan(Path("a.nii"))
    assert scan.has_size == has_sform
    assert scan.volume.spacing == pytest.approx([2.5, 1.1, 0.9] if has_sform else [1, 1, 1])


@pytest.mark.parametrize("seed", range(40))
def test_a_nifti_grid_is_itks_to_the_bit(seed):
    rng = np.random.default_rng(seed)
    affine = np.eye(4)
    affine[:3, :3] = np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.uniform(0.3, 5, 3)
    affine[:3, 3] = rng.normal(0, 100, 3)
    image = nibabel.Nifti1Image(rng.integers(0, 99, (4, 5, 6), np.int16), affine)
    image.set_sform(affine, int(rng.choice([1, 1, 2, 0])))
    image.set_qform(affine + np.eye(4, k=3) * rng.choice([0, 0, 1e-4, 30]), int(rng.choice([0, 1, 1, 2])))
    image.header.set_xyzt_units(str(rng.choice(["mm", "mm", "unknown", "micron"])))
    nibabel.save(image, "a.nii.gz")
    found, expected = read_raster(Path("a.nii.gz")).volume, Volume.from_itk(sitk.ReadImage("a.nii.gz"))
    for part in ("array", "spacing", "origin", "direction"):
        np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_png_is_read_as_itk_reads_it_or_refused_if_damaged(dtype):
    values = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (40, 50), dtype)
    Image.fromarray(values).save("a.png")
    found = read_raster(Path("a.png")).volume
    np.testing.assert_array_equal(found.array, values, strict=True)
    assert found.grid == Volume.from_itk(sitk.ReadImage("a.png")).grid

    content = Path("a.png").read_bytes()
    for damaged in (content[:900], content[:900] + bytes([content[900] ^ 1]) + content[901:]):
        Path("a.png").write_bytes(damaged)
        with pytest.raises(InputError, match="cannot be read"):
            read_raster(Path("a.png"))


@pytest.mark.parametrize(("kind", "name"), [(nibabel.Nifti2Image, "two.nii.gz"), (nibabel.Nifti2Pair, "two.img")])
def test_nifti_2_is_read_like_nifti_1(kind, name):
    first = Path(nifti("one.nii", SCAN))
    kind(SCAN.T, nibabel.load(first).affine).to_filename(name)
    one, two = read_scan(first).volume, read_scan(Path(name)).volume
    np.testing.assert_array_equal(two.array, SCAN)
    np.testing.assert_allclose(two.position(np.eye(3)), one.position(np.eye(3)), atol=1e-5)


def test_one_slice_that_is_grey_but_for_a_marker_is_read_as_grey():
    grey = (SCAN[:1] // 2).astype(np.uint8)
    colours = np.stack([grey] * 3, axis=-1)
    colours[0, 0, 0] = (255, 255, 0)
    sitk.WriteImage(sitk.GetImageFromArray(colours, isVector=True), "frame.nrrd")
    np.testing.assert_array_equal(read_scan(Path("frame.nrrd")).volume.array[:, 1:], grey[:, 1:])
