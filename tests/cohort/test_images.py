from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from synthetic import itk, lesion

from radloom.cohort.images import as_greyscale, files_of, read_volume
from radloom.cohort.manifest import read_manifest
from radloom.cohort.regions import place_on, select_region
from radloom.cohort.sheets import read_sheet
from radloom.errors import InputError
from radloom.volume import Volume

SCAN, LABELS = lesion(0)


def placed(mask, image=None):
    return place_on(select_region(Volume.from_itk(mask), [1, 2]), Volume.from_itk(image or itk(SCAN))).array


@pytest.mark.parametrize("ending", ["nii", "nii.gz", "nrrd", "mha", "png"])
def test_a_file_cut_short_is_refused(ending):
    path = Path(f"scan.{ending}")
    sitk.WriteImage(itk(SCAN[0].astype(np.uint16) if ending == "png" else SCAN), path)
    read_volume(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=r"cut short|cannot be read"):
        read_volume(path)


@pytest.mark.parametrize("ending", ["mhd", "nhdr"])
def test_detached_voxels_belong_to_the_file(ending, tmp_path):
    sitk.WriteImage(itk(SCAN), tmp_path / f"scan.{ending}")
    assert set(files_of(tmp_path / f"scan.{ending}")) == set(tmp_path.iterdir())


def test_grey_saved_as_colour_is_grey():
    grey = itk(SCAN[0])
    np.testing.assert_array_equal(as_greyscale(Volume.from_itk(sitk.Compose(grey, grey, grey))).array, SCAN[0])
    with pytest.raises(InputError, match="channels that differ"):
        as_greyscale(Volume.from_itk(sitk.Compose(grey, grey, grey + 1)))


@pytest.mark.parametrize("value", [np.uint8(255), np.uint8(2), np.float32(0.00392)])
def test_the_one_value_of_a_mask_is_its_region(value):
    np.testing.assert_array_equal(select_region(Volume.from_itk(itk((LABELS > 0) * value)), []).array, LABELS > 0)


@pytest.mark.parametrize(
    ("mask", "message"),
    [(LABELS, r"data.regions: \{whole: \[1, 2\]\}"), (LABELS * 0.4, "fractions"), (SCAN, "swapped")],
)
def test_unclear_masks_are_refused(mask, message):
    with pytest.raises(InputError, match=message):
        select_region(Volume.from_itk(itk(mask)), [])


@given(
    st.permutations(range(3)), st.lists(st.booleans(), min_size=3, max_size=3), st.integers(0, 1), st.floats(-0.5, 0.5)
)
def test_a_mask_stored_otherwise_is_placed_without_loss(order, flips, crop, angle):
    image, mask = itk(SCAN), itk(LABELS)
    for each in (image, mask):
        each.SetDirection(sitk.VersorTransform((1, 2, 3), angle).GetMatrix())
    mask = sitk.Flip(sitk.PermuteAxes(sitk.Crop(mask, [crop] * 3, [crop] * 3), order), flips)
    mask.SetOrigin(np.add(mask.GetOrigin(), 1e-4))
    np.testing.assert_array_equal(placed(mask, image), LABELS > 0)


@pytest.mark.parametrize(
    "mask",
    [
        itk(LABELS, origin=(-11.1, 7.0, 30.0)),  # shifted by one whole voxel
        itk(LABELS, origin=(-11.7, 7.0, 30.0)),
        itk(LABELS, spacing=(1.0, 1.0, 1.0), origin=(0.0, 0.0, 0.0)),
        itk(LABELS[5]),
    ],
)
def test_a_mask_that_does_not_fit_is_refused(mask):
    with pytest.raises(InputError, match="does not fit its image"):
        placed(mask)


def test_arrays_without_a_position_must_have_one_size():
    with pytest.raises(InputError, match="does not fit its image"):
        placed(sitk.GetImageFromArray(LABELS[1:]), sitk.GetImageFromArray(SCAN))


@pytest.mark.parametrize(
    ("header", "regions", "prefixes"),
    [
        ("Image,MASK", {}, [""]),
        ("image_T1,image_pet,mask_t1,mask_pet", {}, ["roi__t1__", "roi__pet__"]),
        ("image,mask_core,mask_rim", {}, ["core__image__", "rim__image__"]),
        ("image_ed,image_es,mask_ed,mask_es", {"lv": [3], "rv": [1]}, ["lv__ed__", "lv__es__", "rv__ed__", "rv__es__"]),
        ("image_t1,mask_first,mask_second", {"core": [1]}, ["first_core__t1__", "second_core__t1__"]),
    ],
)
def test_images_pair_with_masks(header, regions, prefixes):
    Path("m.csv").write_text(f"id,{header}\ncase,a\\b.nii\n")
    manifest = read_manifest(read_sheet(Path("m.csv"), "id"), "id", regions)
    assert [manifest.prefix(pairing) for pairing in manifest.pairings] == prefixes
    assert list(manifest.cases[0].images.values()) == [Path("a/b.nii")]
