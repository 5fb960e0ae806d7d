import locale
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from cases import assert_alike, checked, features, region, write_manifest
from dicom_files import (
    FRAME,
    item,
    save,
    square,
    write_enhanced,
    write_picture,
    write_rtstruct,
    write_seg,
    write_series,
)
from oracle import differences, pyradiomics
from pydicom.uid import generate_uid
from skimage.measure import find_contours
from synthetic import itk, lesion

from radloom.cohort.scans.images import files_of, read_scan
from radloom.errors import InputError
from radloom.volume import Volume

SCAN, LABELS = lesion(0)


def oblique(array=SCAN):
    image = itk(array)
    image.SetDirection(sitk.VersorTransform((1, 2, 3), 0.5).GetMatrix())
    return image


def test_a_series_gives_the_features_of_its_nifti_file(radloom):
    image, mask = oblique(), oblique(LABELS.clip(0, 1))
    write_series("série 1", itk(SCAN[:1]), "CT", prefix="scout", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    files = write_series("série 1", oblique(SCAN + 1000), "CT", RescaleSlope=1, RescaleIntercept=-1000)
    Path("série 1/notes.txt").write_text("not DICOM")
    cases = write_manifest(nifti=(image, mask), folder=("série 1", mask), file=(files[3], mask))
    radloom("extract", **cases, extract__preset="ct")
    assert_alike(rtol=1e-5)


def test_a_slice_present_twice_is_dropped():
    files = write_series("s", oblique())
    shutil.copy(files[4], "s/copy")
    scan = read_scan(Path("s"))
    np.testing.assert_array_equal(scan.volume.array, SCAN)
    np.testing.assert_allclose(scan.volume.spacing, [2.5, 1.1, 0.9], rtol=1e-4)
    assert "copies of slices were dropped: 1" in scan.findings[0].cause


def test_different_slices_at_one_position_are_refused():
    uid = generate_uid()
    write_series("s", itk(SCAN), SeriesInstanceUID=uid)
    write_series("s", itk(SCAN[:1] + 1), prefix="other", SeriesInstanceUID=uid)
    with pytest.raises(InputError, match="different images at the same position"):
        read_scan(Path("s"))


@pytest.mark.parametrize("slices", [4, 12])
def test_a_missing_slice_is_refused_with_its_gap(slices):
    write_series("s", itk(SCAN[:slices]))[2].unlink()
    with pytest.raises(InputError, match=r"2.5 mm apart, but there is a gap of 5 mm between those at 32.5 and 37.5"):
        read_scan(Path("s"))


@pytest.mark.parametrize("kept", [0, 100, 200, 420, 600, -100])
def test_a_last_slice_cut_short_is_refused(kept):
    files = write_series("s", itk(SCAN))
    files[-1].write_bytes(files[-1].read_bytes()[:kept])
    for cell in (Path("s"), files[0]):
        with pytest.raises(InputError, match=files[-1].name):
            read_scan(cell)


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ({"SeriesDescription": "T1 [mm]"}, {"SeriesDescription": "T2 tse", "SeriesNumber": 7}, ["t2*", "7", "T2 tse"]),
        *(
            ({"SeriesInstanceUID": "1.2.3", tag: 1}, {"SeriesInstanceUID": "1.2.3", tag: 2}, [f"{word} 2"])
            for tag, word in {"EchoNumbers": "echo", "EchoTime": "TE", "DiffusionBValue": "b"}.items()
        ),
    ],
)
def test_two_series_or_echoes_are_refused_until_one_is_named(first, second, names):
    write_series("s", itk(SCAN), prefix="a", **first)
    files = write_series("s", itk(SCAN + 5), prefix="b", **second)
    with pytest.raises(InputError, match=rf"2 series or echoes.*a0.dcm.*{names[-1]}.*b0.dcm") as refusal:
        read_scan(Path("s"))
    offered = str(refusal.value).rpartition("extract.series: ")[2].strip("'")
    np.testing.assert_array_equal(read_scan(Path("s"), series=offered).volume.array, SCAN)
    for scan in (read_scan(files[5]), *(read_scan(Path("s"), series=name) for name in names)):
        np.testing.assert_array_equal(scan.volume.array, SCAN + 5)
    with pytest.raises(InputError, match="0 of them answer to 'flair'"):
        read_scan(Path("s"), series="flair")


def test_the_cache_follows_every_slice_and_the_echo_named(radloom):
    first, second = (write_series("s", itk(SCAN * n), prefix=n, SeriesInstanceUID="1.2", EchoNumbers=n) for n in (1, 2))
    assert set(files_of(first[0])) == {*first, *second}
    mask = itk(LABELS.clip(0, 1))
    study = write_manifest(a=(first[0], mask), b=(second[0], mask)) | {"extract__preset": "raw"}
    radloom("extract", **study)
    before = features()["original_firstorder_Mean"]
    assert before["b"] == pytest.approx(2 * before["a"])
    changed = pydicom.dcmread(first[6])
    changed.PixelData = (changed.pixel_array + 50).tobytes()
    changed.save_as(first[6])
    radloom("extract", **study)
    assert features()["original_firstorder_Mean"]["a"] > before["a"]


@pytest.mark.parametrize("compressor", ["JPEG", "JPEG2000"])
def test_compressed_slices_are_rescaled_once(compressor):
    encoding = locale.setlocale(locale.LC_CTYPE)
    sitk.WriteImage(
        sitk.ReadImage(write_series("plain", itk(SCAN[:1]), "CT")[0]), "packed.dcm", True, compressor=compressor
    )
    locale.setlocale(locale.LC_CTYPE, encoding)  # ITK's writer leaves it at ASCII
    packed = pydicom.dcmread("packed.dcm")
    assert packed.file_meta.TransferSyntaxUID.is_compressed
    packed.RescaleSlope, packed.RescaleIntercept = 1, -1024
    packed.save_as("packed.dcm")
    np.testing.assert_array_equal(read_scan(Path("packed.dcm")).volume.array, SCAN[:1] - 1024)


def test_a_multi_frame_file_reads_as_its_slices():
    import highdicom

    slices = [
        pydicom.dcmread(path)
        for path in write_series(
            "s", oblique(), "CT", ImageType=["ORIGINAL", "PRIMARY", "AXIAL"], RescaleSlope=1, RescaleIntercept=-7
        )
    ]
    highdicom.legacy.LegacyConvertedEnhancedCTImage(slices, generate_uid(), 2, generate_uid(), 1).save_as("all.dcm")
    expected = read_scan(Path("s")).volume
    found = read_scan(Path("all.dcm")).volume.aligned_with(expected.direction)
    np.testing.assert_array_equal(found.array, SCAN - 7)
    np.testing.assert_allclose(found.position(np.eye(3) * 9), expected.position(np.eye(3) * 9), atol=1e-3)


@pytest.mark.parametrize("as_nifti", [False, True])
def test_contours_on_an_oblique_series_with_a_hole_and_foreign_uids(as_nifti):
    image = oblique()
    write_series("s", image)
    sitk.WriteImage(sitk.PermuteAxes(image, (2, 0, 1)), "s.nii")
    ring = [square(image, number, *sides) for number in (3, 4, 5) for sides in ((4, 14), (8, 10))]
    write_rtstruct("rs.dcm", {"Body": [square(image, 4, 1, 18)], "GTV 1": [*ring, ring[0]]})
    expected = np.zeros(SCAN.shape, bool)
    expected[3:6, 4:15, 4:15] = True
    expected[:, 8:11, 8:11] = False
    found, said = region("s.nii" if as_nifti else "s", "rs.dcm", "gtv 1")
    np.testing.assert_array_equal(found, expected.transpose(1, 2, 0) if as_nifti else expected)
    assert said == ""


def test_contours_of_a_finer_series_go_to_the_nearest_slices():
    write_series("s", image := itk(SCAN))
    write_rtstruct("rs.dcm", {"GTV": [square(image, 2.7 + 0.4 * n, 4, 6 + n) for n in range(7)]}, frame="1.2.3")
    found, said = region("s", "rs.dcm")
    assert found.sum(axis=(1, 2)).tolist() == [0, 0, 0, 4**2, 6**2, 9**2, 0, 0, 0, 0, 0, 0]
    assert "between the image's slices" in said
    assert "warning its frame of reference is not its image's" in said


@pytest.mark.parametrize(
    ("contours", "message"),
    [
        ([square(itk(SCAN), 4, 4.5, 4.5)], "enclose no voxel"),
        ([], "no closed contour"),
        ([square(itk(SCAN), 40, 4, 9)], "reach 70 mm outside"),
        ([square(oblique(), 4, 4, 9)], "cut through the image's slices"),
    ],
)
def test_contours_that_give_no_region_are_an_error(contours, message):
    write_series("s", itk(SCAN))
    found, said = region("s", write_rtstruct("rs.dcm", {"GTV": contours}))
    assert found is None
    assert said.startswith("error")
    assert message in said


def test_a_structure_set_cut_short_is_refused():
    write_series("s", image := itk(SCAN))
    path = write_rtstruct("rs.dcm", {"GTV": [square(image, number, 4, 9) for number in range(3, 9)]})
    whole = path.read_bytes()
    for lost in range(10, 900, 13):
        path.write_bytes(whole[:-lost])
        assert region("s", path)[1].startswith("error")


@pytest.mark.parametrize("spacing_stated", [True, False])
def test_seg_segments_overlap_and_may_skip_slices(spacing_stated):
    skipping = (LABELS > 0) & (np.arange(len(LABELS)) % 2 == 0)[:, None, None]
    path = write_seg("seg.dcm", write_series("s", oblique()), {"Whole": skipping, "Core": skipping & (LABELS == 1)})
    seg = pydicom.dcmread(path)
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SpacingBetweenSlices = 2.5
    if not spacing_stated:
        del measures.SpacingBetweenSlices
    seg.save_as(path)
    np.testing.assert_array_equal(region("s", path, "whole")[0], skipping)
    np.testing.assert_array_equal(region("s", path, 2)[0], skipping & (LABELS == 1))
    assert 'data.regions: {whole: ["Whole"]}' in region("s", path)[1]


def test_a_label_value_does_not_silently_pick_the_body_from_a_structure_set():
    write_series("s", image := itk(SCAN))
    path = write_rtstruct("rs.dcm", {"BODY": [square(image, 4, 1, 12)], "GTV": [square(image, 4, 4, 9)]})
    assert "warning of its segments 'BODY', 'GTV', the region roi takes 'BODY' by number" in region("s", path, 1)[1]
    in_mixed_cohort, said = region("s", path, 1, "GTV")
    np.testing.assert_array_equal(in_mixed_cohort, region("s", path, "GTV")[0])
    assert "by number" not in said
    assert "by number" not in region("s", write_rtstruct("one.dcm", {"GTV": [square(image, 4, 4, 9)]}), 1)[1]


def test_contours_on_one_slice_of_their_series_ask_for_the_series():
    write_series("s", itk(SCAN[:1]))
    path = write_rtstruct("rs.dcm", {"GTV": [square(itk(SCAN), 4, 4, 9)]})
    assert "Give the whole series" in region("s", path)[1]


def test_a_fractional_seg_needs_a_threshold():
    path = write_seg("seg.dcm", write_series("s", itk(SCAN)), {"Lesion": LABELS * 0.4}, "FRACTIONAL")
    assert "extract.mask_threshold: 0.5" in region("s", path)[1]
    np.testing.assert_array_equal(region("s", path, mask_threshold=0.5)[0], LABELS == 2)


def test_a_wrong_segment_name_lists_the_right_ones(radloom):
    files = write_series("s", itk(SCAN))
    both = write_seg("both.dcm", files, {"Tumour": LABELS > 0, "Necrosis": LABELS == 1})
    study = write_manifest(a=("s", both), b=("s", write_seg("one.dcm", files, {"Tumour": LABELS > 0})))
    said = radloom("extract", **study, data__regions="{whole: Tumor, core: Necrosis}", status=2)
    assert "no mask has a segment 'Tumor'. They hold 'Tumour', 'Necrosis'.\nDid you mean 'Tumour'?" in said
    found = checked(**study, data__regions="{whole: Tumour, core: Necrosis}")
    assert not found.error
    assert "lacks the segment 'Necrosis'; it holds 'Tumour'" in found.of("b", "warning")


def pet(drug=(), each=lambda number: {}, **tags):
    """70 kg and 350 MBq, scanned one half-life after the injection: 1 Bq/ml is an SUV of 0.0004."""
    usual = {"RadionuclideTotalDose": 350e6, "RadionuclideHalfLife": 6600, "RadiopharmaceuticalStartTime": "081000"}
    tags = {
        "Units": "BQML",
        "DecayCorrection": "START",
        "CorrectedImage": ["ATTN", "DECY"],
        "PatientWeight": 70,
        "SeriesDate": "20200101",
        "SeriesTime": "100000",
        "AcquisitionTime": "100500",
        "RadiopharmaceuticalInformationSequence": [item(**usual | dict(drug))],
    } | tags
    write_series(
        "pet", itk(SCAN), "PT", each=lambda n: {"RescaleSlope": 20 + n, "RescaleIntercept": 0} | each(n), **tags
    )
    return SCAN * (20.0 + np.arange(len(SCAN)))[:, None, None]


@pytest.mark.parametrize(
    ("tags", "factor"),
    [
        ({}, 4e-4),
        ({"DecayCorrection": "ADMIN"}, 2e-4),
        ({"Units": "GML"}, 1),
        ({"PatientWeight": 70000, "drug": {"RadionuclideTotalDose": 350}}, 4e-4),
        ({"Units": "GML", "SUVType": "LBM", "PatientSex": "F", "PatientSize": 1.4}, 70 / (74.9 - 148 / 4)),
        ({"Units": "GML", "SUVType": "LBMJANMA", "PatientSex": "M", "PatientSize": 200}, (6680 + 216 * 17.5) / 9270),
        ({"SeriesType": ["DYNAMIC", "IMAGE"], "SeriesTime": "081000", "AcquisitionTime": "081000"}, 2e-4),
        (
            {"SeriesDate": "19990101", "SeriesTime": "1030", "AcquisitionDate": "20200101", "AcquisitionTime": "10"},
            4e-4,
        ),
        ({"SeriesDate": "20210101", "AcquisitionDate": "20200101"}, 4e-4),
        ({"SeriesTime": "081000", "AcquisitionTime": "100000"}, 4e-4),
        ({"drug": {"RadiopharmaceuticalStartDateTime": "20200101071000+0000"}}, 4e-4),
        ({"drug": {"RadiopharmaceuticalStartDateTime": "20200101000000"}}, 4e-4),
        *(
            (zone | {"drug": {"RadiopharmaceuticalStartDateTime": written, "RadiopharmaceuticalStartTime": ""}}, 4e-4)
            for zone, written in [
                ({"TimezoneOffsetFromUTC": "+0100"}, "20200101071000+0000"),
                ({"TimezoneOffsetFromUTC": "+0930"}, "20191231174000.00-0500"),
                ({"AcquisitionDateTime": "20200101100500-0300"}, "20200101111000+0000"),
                ({}, "20200101081000+0100"),
            ]
        ),
        ({"SeriesTime": "170000", "AcquisitionTime": "100000"}, 4e-4),
        ({"SeriesTime": "0050", "AcquisitionTime": "0050", "drug": {"RadiopharmaceuticalStartTime": "2300"}}, 4e-4),
        ({"drug": {"RadiopharmaceuticalStartDateTime": "20200317081000.00"}}, 4e-4),  # dates shifted apart
        ({"drug": {"RadiopharmaceuticalStartDateTime": "20191226100000", "RadionuclideHalfLife": 259200}}, 8e-4),
    ],
)
def test_pet_is_converted_to_suv(tags, factor):
    activity = pet(**tags)
    np.testing.assert_allclose(read_scan(Path("pet"), suv=True).volume.array, activity * factor, rtol=1e-12)


@pytest.mark.parametrize(
    ("tags", "tag", "kind", "value", "factor"),
    [
        ({"Units": "CNTS"}, 0x70531000, "DS", "0.003", 3e-3),
        ({"SeriesTime": "170000"}, 0x0009100D, "DT", "20200101100000.00", 4e-4),
    ],
)
@pytest.mark.parametrize("typed", [True, False])
def test_philips_and_ge_keep_what_suv_needs_in_private_tags(tags, tag, kind, value, factor, typed):
    activity = pet(**tags)
    for path in Path("pet").iterdir():
        dataset = pydicom.dcmread(path)
        dataset.add_new(tag, *((kind, value) if typed else ("UN", f"{value} ".encode())))
        dataset.save_as(path)
    np.testing.assert_allclose(read_scan(Path("pet"), suv=True).volume.array, activity * factor, rtol=1e-12)


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"PatientWeight": None}, "no PatientWeight"),
        ({"PatientWeight": 700}, "cannot be in kg"),
        ({"drug": {"RadionuclideTotalDose": 35000}}, "cannot be in Bq"),
        ({"drug": {"RadionuclideTotalDose": 9.5}}, "for 70 kg may be in mCi"),
        ({"drug": {"RadiopharmaceuticalStartTime": "110000"}}, "23.0 hours later"),
        ({"drug": {"RadionuclideHalfLife": 259200}}, "no RadiopharmaceuticalStartDateTime"),
        ({"Units": "CNTS"}, "Units are CNTS"),
        ({"AcquisitionTime": "100000", "drug": {"RadiopharmaceuticalStartTime": "100000"}}, "uptake time of zero"),
        ({"Units": "GML", "SUVType": "IBW", "PatientSize": 1.7}, "PatientSex"),
        ({"Units": "GML", "SUVType": "LBM"}, "no PatientSize"),
        ({"DecayCorrection": "NONE"}, "DecayCorrection is NONE"),
        ({"CorrectedImage": ["DECY", "SCAT"]}, "attenuation"),
    ],
)
def test_pet_without_a_sure_suv_is_refused(tags, message):
    pet(**tags)
    with pytest.raises(InputError, match=message):
        read_scan(Path("pet"), suv=True)


def test_the_pet_preset_measures_suv_or_refuses(radloom):
    activity, mask = pet(), itk(LABELS.clip(0, 1))
    study = write_manifest(suv=(itk(activity * 4e-4), mask), dicom=("pet", mask))
    assert "converted from Bq/ml to SUV" in radloom("extract", **study, extract__preset="pet")
    assert_alike(rtol=1e-6)
    assert "seems to be PT, and its preset is mri" in radloom("extract", **study, extract__preset="mri")
    said = radloom("extract", **write_manifest(bq=(itk(activity), mask)), extract__preset="pet", status=2)
    assert "so it is not in SUV" in said


def test_a_scan_carries_how_it_was_acquired():
    write_series("s", itk(SCAN), "CT", Manufacturer="Acme ", KVP="120.0", ConvolutionKernel=["Br40", "3"], FlipAngle="")
    assert read_scan(Path("s")).tags == {
        "Modality": "CT",
        "FrameOfReferenceUID": FRAME,
        "Manufacturer": "Acme",
        "KVP": "120",
        "ConvolutionKernel": "Br40/3",
        "SliceThickness": "2.5",
    }


def bed_positions(to_reference):
    """Three beds of five minutes from 10:05, which count their FrameReferenceTime from 10:00."""

    def tags(number):
        minutes = 5 + 5 * (number // 4)
        timing = {"ActualFrameDuration": 300_000, "FrameReferenceTime": 60_000 * minutes + to_reference}
        return timing | {"AcquisitionTime": f"10{minutes:02}00"}

    return tags


@pytest.mark.parametrize("series_time", ["100000", "091500", "113000"])
@pytest.mark.parametrize(("maker", "to_reference"), [("GE MEDICAL SYSTEMS", 0), ("SIEMENS", 149_606)])
def test_the_timing_of_the_frames_corrects_a_shifted_series_time(series_time, maker, to_reference):
    activity = pet(each=bed_positions(to_reference), SeriesTime=series_time, Manufacturer=maker)
    scan = read_scan(Path("pet"), suv=True)
    np.testing.assert_allclose(scan.volume.array, activity * 4e-4, rtol=1e-6)
    assert "an uptake time of 110.0 minutes" in scan.findings[-1].cause
    assert len(scan.findings) == (1 if series_time == "100000" else 2)


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"SeriesTime": "100500", "each": bed_positions(149_606)}, "but its frames at 10:00"),
        ({"SeriesTime": "090000"}, "65 minutes before its first AcquisitionTime"),
        ({"drug": {"RadiopharmaceuticalStartDateTime": "20200101091000"}}, "two injection times, 08:10 and 09:10"),
        ({"PatientWeight": 3, "drug": {"RadionuclideTotalDose": 9.5}}, "taken to be in MBq"),
        (
            {"drug": {"RadiopharmaceuticalStartDateTime": "20200101071000+0000", "RadiopharmaceuticalStartTime": ""}},
            "UTC offset",
        ),
    ],
)
def test_an_suv_that_rests_on_an_assumption_gets_a_warning(tags, message):
    pet(**tags)
    (warning,) = (finding for finding in read_scan(Path("pet"), suv=True).findings if finding.level == "warning")
    assert message in warning.cause


def test_pet_without_decay_correction_is_corrected_bed_by_bed():
    activity = pet(each=bed_positions(0), DecayCorrection="NONE")
    starts = 6900 + 300 * (np.arange(len(SCAN)) // 4)
    mean_left = (0.5 ** ((starts[:, None] + np.arange(0.5, 300)) / 6600)).mean(axis=1)
    expected = activity * 2e-4 / mean_left[:, None, None]
    np.testing.assert_allclose(read_scan(Path("pet"), suv=True).volume.array, expected, rtol=1e-6)


def test_enhanced_pet_is_converted_to_suv():
    drug = item(RadionuclideTotalDose=350, RadionuclideHalfLife=6600, RadiopharmaceuticalStartDateTime="20200101081000")
    mapping = item(
        RealWorldValueSlope=20, RealWorldValueIntercept=0, MeasurementUnitsCodeSequence=[item(CodeValue="Bq/ml")]
    )
    path = write_enhanced(
        "pet.dcm",
        [itk(SCAN)],
        "PT",
        lambda _: {"FrameContentSequence": [item(FrameAcquisitionDateTime="20200101102000")]},
        {"RealWorldValueMappingSequence": [mapping]},
        RadiopharmaceuticalInformationSequence=[drug],
        PatientWeight=70,
        DecayCorrected="YES",
        DecayCorrectionDateTime="20200101100000",
    )
    np.testing.assert_allclose(read_scan(path, suv=True).volume.array, SCAN * 20.0 * 4e-4, rtol=1e-12)


def assert_same_volume(found, image):
    expected = Volume.from_itk(image)
    found = found.aligned_with(expected.direction)
    np.testing.assert_array_equal(found.array, expected.array)
    np.testing.assert_allclose(found.position(np.eye(3) * 9), expected.position(np.eye(3) * 9), atol=1e-3)


@pytest.mark.parametrize(
    ("groups", "names"),
    [
        (lambda n: {"MREchoSequence": [item(EffectiveEchoTime=20 + 60 * n)]}, ["TE 20", "TE 80"]),
        (lambda n: {"FrameContentSequence": [item(TemporalPositionIndex=n + 1)]}, ["time 1", "time 2"]),
        (lambda n: {}, ["volume 1", "volume 2"]),
    ],
)
def test_an_enhanced_file_of_several_volumes_needs_one_named(groups, names):
    images = [oblique(), oblique(SCAN + 5)]
    path = write_enhanced("s/mr.dcm", images, groups=groups)
    with pytest.raises(InputError, match=rf"2 volumes .*{names[1]}") as refusal:
        read_scan(path)
    assert refusal.value.fix.endswith(f"extract.series: '{names[0]}'")
    for name, image in zip(names, images, strict=True):
        assert_same_volume(read_scan(path, series=name).volume, image)
        assert_same_volume(read_scan(path.parent, series=name).volume, image)


def test_an_enhanced_file_carries_the_tags_of_its_functional_groups():
    timing = {"MRTimingAndRelatedParametersSequence": [item(RepetitionTime=500, FlipAngle=90)]}
    path = write_enhanced(
        "mr.dcm",
        [itk(SCAN)],
        groups=lambda _: {"MREchoSequence": [item(EffectiveEchoTime=12.5)]},
        shared=timing,
        ContrastBolusAgentSequence=[item(CodeMeaning="Gadobutrol")],
    )
    expected = {"RepetitionTime": "500", "FlipAngle": "90", "EchoTime": "12.5", "ContrastBolusAgent": "Gadobutrol"}
    assert read_scan(path).tags.items() >= expected.items()


@pytest.mark.parametrize("distance", [2.5, -2.5])
def test_spect_lies_where_itk_puts_it(distance):
    detector = item(ImagePositionPatient=[-12, 7, 30], ImageOrientationPatient=[0.8, 0.6, 0, -0.6, 0.8, 0])
    path = write_picture(
        "nm.dcm",
        SCAN.astype(np.uint16),
        "NM",
        ImageType=["ORIGINAL", "PRIMARY", "RECON TOMO", "EMISSION"],
        DetectorInformationSequence=[detector],
        PixelSpacing=[1.1, 0.9],
        SpacingBetweenSlices=distance,
    )
    assert_same_volume(read_scan(path).volume, sitk.ReadImage(path))


def test_a_film_needs_its_frame_named():
    path = write_picture("us.dcm", (SCAN // 4).astype(np.uint8), "US")
    with pytest.raises(InputError, match=r"extract\.series: 'frame 1'"):
        read_scan(path)
    np.testing.assert_array_equal(read_scan(path, series="frame 3").volume.array, SCAN[2] // 4)


@pytest.mark.parametrize("mask", ["itk.nii.gz", "sheared.nii.gz", "sheared.nrrd", "square.nrrd", "rs.dcm", "seg.dcm"])
def test_a_ball_scanned_with_gantry_tilt_keeps_its_values_and_its_shape(radloom, mask):
    cosine, sine = np.cos(np.radians(25)), np.sin(np.radians(25))
    axes = np.array([[1, 0, 0], [0, cosine, 0], [0, -sine, 1]])  # the table moves along z
    millimetres = np.moveaxis(np.indices((24, 40, 40))[::-1], 0, -1) * [1, 1, 1.5] @ axes.T
    centre = millimetres[12, 20, 20] + 0.3
    ball = np.linalg.norm(millimetres - centre, axis=-1) < 12
    values = np.random.default_rng(0).integers(0, 200, ball.shape, np.int16)
    image, labels = (itk(array, (1.0, 1.0, 1.5)) for array in (values, ball.astype(np.uint8)))
    for each in (image, labels):
        each.SetDirection(axes.ravel())
    files = write_series("s", image, "CT")

    if mask == "itk.nii.gz":
        labels.CopyInformation(sitk.ReadImage(files))
        sitk.WriteImage(labels, mask)
    elif mask == "sheared.nii.gz":
        affine = np.r_[np.c_[axes * [1, 1, 1.5], image.GetOrigin()] * [[-1], [-1], [1]], [[0, 0, 0, 1]]]
        nibabel.Nifti1Image(ball.T.astype(np.uint8), affine).to_filename(mask)
    elif mask == "sheared.nrrd":
        sitk.WriteImage(labels, mask)
    elif mask == "square.nrrd":
        fine = np.linalg.norm(np.indices((81, 81, 81)) - 40, axis=0) < 36
        sitk.WriteImage(itk(fine.astype(np.uint8), (1 / 3,) * 3, tuple(centre + image.GetOrigin() - 40 / 3)), mask)
    elif mask == "rs.dcm":
        outlines = [(z, line) for z, plane in enumerate(ball) for line in find_contours(plane, 0.5)]
        points = [[image.TransformContinuousIndexToPhysicalPoint((x, y, z)) for y, x in line] for z, line in outlines]
        write_rtstruct(mask, {"GTV": points})
    else:
        write_seg(mask, files, {"GTV": ball})

    assert "tilted by 25 degrees" in radloom("extract", **write_manifest(a=("s", mask)), extract__preset="ct")
    found = features().loc["a"]
    tolerance = 0.01 if mask == "square.nrrd" else 1e-5  # that one is resampled
    assert found["original_firstorder_Mean"] == pytest.approx(values[ball].mean(), rel=tolerance)
    assert found["original_shape_VoxelVolume"] == pytest.approx(ball.sum() * 1.5 * cosine, rel=tolerance)
    assert found["original_shape_Flatness"] > 0.95  # with the tilt ignored, it is 0.64


@pytest.mark.parametrize(
    ("dtype", "tags"),
    [
        (np.uint16, {"BitsStored": 12}),
        (np.uint8, {}),
        (np.int16, {}),
        (np.uint16, {"RescaleSlope": 2, "RescaleIntercept": 9}),
    ],
)
def test_monochrome1_is_inverted_as_by_itk(dtype, tags):
    path = write_picture("x.dcm", (SCAN[5] // 4).astype(dtype), PhotometricInterpretation="MONOCHROME1", **tags)
    np.testing.assert_array_equal(read_scan(path).volume.array, sitk.GetArrayFromImage(sitk.ReadImage(path))[0])


def test_monochrome1_inverts_neither_a_mask_nor_activity():
    mask = write_picture("m.dcm", LABELS[5].clip(0, 1), PhotometricInterpretation="MONOCHROME1")
    image = write_picture("x.dcm", SCAN[5].astype(np.int16), "NM", PhotometricInterpretation="MONOCHROME1")
    np.testing.assert_array_equal(read_scan(image).volume.array, SCAN[5])
    np.testing.assert_array_equal(region(image, mask)[0], LABELS[5] > 0)


def pane(centimetres, kind=1):
    units = {"PhysicalUnitsXDirection": 3 if kind == 1 else 4, "PhysicalUnitsYDirection": 3}
    return item(RegionSpatialFormat=kind, PhysicalDeltaX=centimetres, PhysicalDeltaY=2 * centimetres, **units)


@pytest.mark.parametrize(
    ("tags", "size"),
    [
        ({"SequenceOfUltrasoundRegions": [pane(0.5, kind=2), pane(0.01), pane(0.01)]}, [0.2, 0.1]),
        ({"SequenceOfUltrasoundRegions": [pane(0.01), pane(0.02)]}, None),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.2, 0.1]}, [0.2, 0.1]),
        (
            {"PixelSpacing": [0, 0], "ImagePositionPatient": [1, 2, 3], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
            None,
        ),
        ({}, None),
    ],
)
def test_a_pixel_size_is_stated_or_unknown(tags, size):
    scan = read_scan(write_picture("x.dcm", SCAN[5].astype(np.int16), "US", **tags))
    assert scan.volume.spacing[-2:] == pytest.approx(size or [1, 1])
    assert any("no pixel size" in finding.cause for finding in scan.findings) == (size is None)


@pytest.mark.parametrize("form", ["as drawn", "flipped", "cut", "flat", "no size"])
@pytest.mark.parametrize("ending", ["nii.gz", "nrrd"])
def test_a_radiograph_goes_with_a_mask_of_one_slice(form, ending):
    path = write_picture("x.dcm", SCAN[5].astype(np.int16), ImagerPixelSpacing=[0.2, 0.1])
    mask = itk(LABELS[5:6].clip(0, 1), (1.0, 1.0, 1.0) if form == "no size" else (0.1, 0.2, 1.0), (0.0, 0.0, 0.0))
    forms = {"flipped": sitk.DICOMOrient(mask, "RAS"), "cut": mask[1:, 2:], "flat": mask[:, :, 0]}
    sitk.WriteImage(forms.get(form, mask), f"m.{ending}")
    found, said = region(path, f"m.{ending}")
    assert said == ""
    np.testing.assert_array_equal(found.squeeze(), LABELS[5] > 0)


@pytest.mark.parametrize("kind", ["slice of a series", "radiograph"])
def test_one_slice_and_its_mask_give_pyradiomics_values(radloom, kind):
    if kind == "radiograph":
        path = write_picture("x.dcm", SCAN[5].astype(np.int16), ImagerPixelSpacing=[0.2, 0.1])
    else:
        files = write_series("s", oblique())
        files[3].unlink()  # the rest of the series plays no part
        path = files[5]
    image, mask = sitk.ReadImage(path), itk(LABELS[5:6].clip(0, 1))
    mask.CopyInformation(image)
    settings = {"setting": {"normalize": True, "normalizeScale": 100, "force2D": True}}
    radloom("extract", **write_manifest("nrrd", a=(path, mask)), extract__settings=settings)
    assert differences(features().loc["a"], pyradiomics(settings, image, mask)) == {}


def test_a_file_stands_for_its_series_if_the_mask_is_of_another_slice():
    files = write_series("s", itk(SCAN))
    sitk.WriteImage(itk(LABELS.clip(0, 1))[:, :, 5:6], "m.nrrd")
    found, _ = region(files[0], "m.nrrd")
    assert found.sum(axis=(1, 2)).nonzero()[0].tolist() == [5]


@pytest.mark.parametrize("tag", ["Columns", "BitsStored", "PhotometricInterpretation", "PixelData"])
def test_a_missing_tag_is_refused_in_our_own_words(tag):
    dataset = pydicom.dcmread(write_picture("x.dcm", SCAN[5].astype(np.int16)))
    del dataset[tag]
    dataset.save_as("x.dcm")
    with pytest.raises(InputError, match=rf"lacks the DICOM tag {tag}\.|holds no pixels"):
        read_scan(Path("x.dcm"))


def test_a_seg_of_a_radiograph_goes_with_it_pixel_for_pixel():
    path = write_picture("x.dcm", SCAN[5].astype(np.int16), ImagerPixelSpacing=[0.2, 0.1])
    seg = write_seg("seg.dcm", [path], {"Mass": LABELS[5:6] > 0, "Core": LABELS[5:6] == 1})
    np.testing.assert_array_equal(region(path, seg, "core")[0], LABELS[5] == 1)


def test_frames_that_count_to_their_start_correct_the_series_time_of_any_maker():
    def without_duration(number):
        return bed_positions(0)(number) | {"ActualFrameDuration": None}

    activity = pet(each=without_duration, SeriesTime="093000", Manufacturer="UIH")
    np.testing.assert_allclose(read_scan(Path("pet"), suv=True).volume.array, activity * 4e-4, rtol=1e-6)


@pytest.mark.parametrize("step", [1, 256, 257])
def test_an_8_bit_ultrasound_image_with_a_16_bit_palette_keeps_its_scale(step):
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    tags = {"Rows": 16, "Columns": 16, "SamplesPerPixel": 1, "PixelRepresentation": 0, "PixelData": grey.tobytes()}
    tags |= {"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "PhotometricInterpretation": "PALETTE COLOR"}
    for colour in ("Red", "Green", "Blue"):
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{colour}PaletteColorLookupTableData"] = (np.arange(256) * step).astype("<u2").tobytes()
    np.testing.assert_array_equal(read_scan(save("us.dcm", "US", **tags)).volume.array, grey)


def test_volumes_follow_their_dimension_indices_and_not_the_order_of_storage():
    images = [oblique(), oblique(SCAN + 5)]
    path = write_enhanced(
        "mr.dcm", images, groups=lambda volume: {"FrameContentSequence": [item(DimensionIndexValues=[1, 2 - volume])]}
    )
    assert_same_volume(read_scan(path, series="volume 1").volume, images[1])
