"""The filters of IBSI 2, against its consensus and against SciPy on the whole image."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
import pywt
import SimpleITK as sitk
from cases import features, write_manifest
from hypothesis import given
from hypothesis import strategies as st
from oracle import differences, pyradiomics
from scipy import ndimage
from synthetic import itk, lesion
from test_presets import measure, touching_the_border

from radloom.columns import Column
from radloom.errors import InputError
from radloom.features.methods import ParameterFile, Preset
from radloom.features.parameter_files import read_parameter_file
from radloom.features.responses import reach, response_maps
from radloom.params.extract import Extract
from radloom.params.filters import KINDS
from radloom.report.filter_text import filter_text
from radloom.schema import as_yaml
from radloom.volume import Volume, relative, whole, widened

MODES = {"mirror": "reflect", "nearest": "nearest", "periodic": "wrap", "zero": "constant"}
EACH_KIND = [
    {"kind": "mean", "support": 5},
    {"kind": "log", "sigma": 2},
    {"kind": "log", "sigma": 2, "riesz": [1, 0, 1]},
    {"kind": "laws", "kernels": "E3W5R5", "energy_distance": 3},
    {"kind": "laws", "kernels": "L5E5"},
    {"kind": "gabor", "sigma": 1.5, "wavelength": 5, "angles": 2, "planes": 3},
    {"kind": "wavelet", "family": "db2", "band": "LHH", "level": 2},
    {"kind": "simoncelli", "dimensions": 2},
    {"kind": "riesz", "order": [0, 1, 0]},
]


def filters(*written):
    return Extract.parse({"filters": list(written)}, "params.yaml").filters


def volume(array, spacing=(1.0, 1.0, 1.0)):
    return Volume(array, np.array(spacing[-array.ndim :]), np.zeros(array.ndim), np.eye(array.ndim))


def response(written, image, box=None, **slices):
    ((_, values),) = response_maps(*filters(written), image, box or whole(image.array), **slices)
    return values


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(100, 30, shape)


def ibsi_tests(data, phase):
    """IBSI's settings of each test, and those as an entry of `extract.filters`."""
    table = pd.read_csv(data / "reference/ibsi/ibsi2_settings.csv", dtype=str).fillna("")
    for row in table[table["phase"] == phase].itertuples():
        written = {
            "kind": row.filter, "padding": row.padding, "support": row.support, "sigma": row.sigma_mm,
            "cutoff": row.cutoff_sigmas, "energy_distance": row.energy_distance, "wavelength": row.wavelength_mm,
            "gamma": row.gamma, "angle": row.angle_degrees, "level": row.level, "riesz": row.riesz_xyz.split(),
            "pooling": row.pooling or "none" * bool(row.kernels),
            "planes" if row.dimensions == "3 planes" else "dimensions": int(row.dimensions[0]),
        }  # fmt: skip
        if row.angle_step_degrees:
            written["angles"] = 180 / float(row.angle_step_degrees)
        if row.filter == "laws":
            written["kernels"] = row.kernels
        elif row.kernels:
            written |= {"kind": "wavelet", "family": row.filter, "band": row.kernels}
        yield row, {key: value for key, value in written.items() if value}


def test_the_response_maps_of_ibsi(data):
    errors = {}
    for row, written in ibsi_tests(data, "1"):
        phantom, expected = (
            Volume.from_itk(sitk.ReadImage(data / f"reference/ibsi/{name}.nii.gz"))
            for name in (f"phantoms/{row.image}", f"response_maps/{row.test}")
        )
        errors[row.test] = np.abs(response(written, phantom) - expected.array).max() / np.ptp(expected.array)
    assert len(errors) == 33
    assert {test: error for test, error in errors.items() if not error <= 0.01} == {}


@pytest.mark.parametrize(
    ("configuration", "options", "count"), [("A", "in_plane: true", 162), ("B", "spacing: 1", 161)]
)
def test_the_feature_values_of_ibsi(data, radloom, configuration, options, count):
    folder = data / "reference/ibsi"
    tests = {row.test: written for row, written in ibsi_tests(data, "2") if row.test.endswith(configuration)}
    del tests[f"1.{configuration}"]  # unfiltered
    prefixes = {test: f"{filters(written)[0].name}_" for test, written in tests.items()} | {f"1.{configuration}": ""}
    radloom(
        "extract",
        **write_manifest(ct=(folder / "ct/image.nii.gz", folder / "ct/mask.nii.gz")),
        extract=f"{{sets: ibsi, preset: ct, {options}, ibsi: {{families: [statistics], range: [-1000, 400]}}}}",
        extract__filters=as_yaml(list(tests.values())),
    )
    expected = pd.read_csv(folder / "ibsi2_values.csv").dropna(subset="value").query("test in @prefixes")
    found = features().loc["ct", expected["test"].map(prefixes) + "ibsi_" + expected["tag"]].to_numpy()
    rounded = [float(f"{value:.3g}") for value in found]
    errors = np.minimum(abs(found - expected["value"]), abs(rounded - expected["value"]))
    assert len(expected) == count
    assert expected.assign(found=found)[~(errors <= expected["tolerance"])].to_dict("records") == []


@given(st.sampled_from(EACH_KIND), st.sampled_from(list(MODES)), st.integers(0, 2), st.integers(0, 999))
def test_a_box_and_its_reach_give_the_values_of_the_whole_image(written, padding, slice_axis, seed):
    rng = np.random.default_rng(seed)
    image = volume(noise(rng.integers(1, 30, 3), seed), rng.uniform(0.8, 2.4, 3))
    starts = rng.integers(image.shape)
    box = tuple(map(slice, starts, rng.integers(starts, image.shape) + 1))
    written = written | {"padding": padding}
    around = widened(box, reach(*filters(written), image.spacing, slice_axis), whole(image.array))
    found = response(written, image.crop(around), relative(box, around), slice_axis=slice_axis)
    np.testing.assert_allclose(found, response(written, image, slice_axis=slice_axis)[box], atol=1e-9)


def rotations(kernel):
    for order, flips in product(permutations(range(kernel.ndim)), product((1, -1), repeat=kernel.ndim)):
        if np.linalg.det(np.eye(kernel.ndim)[list(order)] * flips) > 0:
            yield kernel.transpose(order)[tuple(slice(None, None, flip) for flip in flips)]


@given(
    st.sampled_from(["haar", "db2", "bior1.3"]),
    st.text("LH", min_size=2, max_size=3),
    st.sampled_from(["mean", "max"]),
    st.sampled_from(list(MODES)),
)
def test_pooling_equals_that_of_every_rotated_kernel(family, band, pooling, padding):
    wavelet, kernel = pywt.Wavelet(family), np.ones(())
    for letter in band:
        kernel = np.multiply.outer([*(wavelet.dec_lo if letter == "L" else wavelet.dec_hi), 0], kernel)
    array = noise((5, 7, 8)[-len(band) :])
    responses = [ndimage.convolve(array, turned, mode=MODES[padding]) for turned in rotations(kernel)]
    assert len(responses) == (24 if len(band) == 3 else 4)
    written = {"kind": "wavelet", "family": family, "band": band, "pooling": pooling, "padding": padding}
    np.testing.assert_allclose(response(written, volume(array)), getattr(np, pooling)(responses, axis=0), atol=1e-9)


def test_log_and_gabor_are_in_mm_whatever_the_shape_of_the_voxels():
    spacing = np.array([1.5, 0.5, 0.75])
    z, y, x = np.indices((25, 61, 41)) * spacing[:, None, None, None]
    middle = (slice(12, 13), slice(30, 31), slice(20, 21))
    bowl = volume((z - 18) ** 2 + 2 * (y - 15) ** 2 + 3 * (x - 15) ** 2, spacing)
    assert response({"kind": "log", "sigma": 2, "cutoff": 7}, bowl, middle).item() == pytest.approx(12 * 0.5**2)

    wave = volume(np.cos(2 * np.pi * (x * np.cos(np.pi / 6) + y * np.sin(np.pi / 6)) / 3), spacing)
    found = response({"kind": "gabor", "sigma": 2, "wavelength": 3, "angle": 30}, wave, middle)
    assert found.item() == pytest.approx(np.pi * 2**2 / (0.5 * 0.75))  # half the envelope's sum


@pytest.mark.parametrize("shape", [(6, 8, 10), (7, 8, 9), (9, 12)])
def test_the_filters_on_the_spectrum_equal_their_formulas(shape):
    array, order = noise(shape), (1, 2, 0)[: len(shape)]
    steps = np.meshgrid(*(np.fft.ifftshift(np.linspace(-1, 1, size)) for size in shape), indexing="ij")
    radius = np.linalg.norm(steps, axis=0).clip(1e-9)
    band = np.where((radius >= 0.25) & (radius <= 1), np.cos(np.pi / 2 * np.log2(2 * radius)), 0)
    waves = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
    riesz = 1j * np.sqrt(3) * waves[-1] * waves[-2] ** 2 / np.linalg.norm(waves, axis=0).clip(1e-9) ** 3
    for written, gain in [
        ({"kind": "simoncelli"}, band),
        ({"kind": "riesz", "order": order}, riesz),
        ({"kind": "simoncelli", "riesz": order}, band * riesz),
    ]:
        expected = np.fft.ifftn(np.fft.fftn(array) * gain).real
        np.testing.assert_allclose(response(written | {"padding": "periodic"}, volume(array)), expected, atol=1e-9)


def file(*written, **setting):
    return ParameterFile(read_parameter_file({"setting": setting}), "file", filters=filters(*written))


def of_prefix(found, prefix):
    return {name.replace(prefix, "original"): value for name, value in found.items() if name.startswith(prefix)}


@pytest.mark.parametrize("engine", ["native", "pyradiomics"])
def test_features_are_those_of_the_whole_filtered_scan_with_its_own_bins(engine):
    scan, labels = (np.pad(array, 6, "edge") for array in lesion(0))
    image, mask = itk(scan + noise(scan.shape)), itk(labels.clip(0, 1))
    setting = {"normalize": True, "resampledPixelSpacing": [1.5] * 3, "padDistance": 1, "voxelArrayShift": 9}
    found = measure(file({"kind": "mean", "support": 9}, **setting), image, mask, engine)

    from radiomics.imageoperations import normalizeImage, resampleImage

    image, mask = resampleImage(normalizeImage(image), mask, **setting | {"padDistance": 99})
    smooth = Volume.from_itk(image).holding(ndimage.uniform_filter(sitk.GetArrayFromImage(image), 9)).to_itk()
    classes = {family: [] for family in ("firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm")}
    expected = pyradiomics({"setting": {"binCount": 32}, "featureClass": classes}, smooth, mask)
    assert of_prefix(found, "mean-9").keys() == expected.keys()
    assert differences(of_prefix(found, "mean-9"), expected) == {}


@pytest.mark.parametrize("padding", list(MODES))
def test_a_preset_pads_the_scan_as_the_filter_says(padding):
    scan, labels = (array[3:-3] for array in lesion(0))
    written = {"kind": "mean", "support": 15, "padding": padding, "bin_width": 2}
    found = measure(Preset("ct", filters=filters(written)), itk(scan), itk(labels))
    expected = ndimage.uniform_filter(scan.astype(float), 15, mode=MODES[padding])[labels > 0]
    (name,) = (each.name for each in filters(written))
    assert found[f"{name}_firstorder_Variance"] == pytest.approx(expected.var())
    shares = np.unique(expected // 2, return_counts=True)[1] / len(expected)
    assert found[f"{name}_firstorder_Uniformity"] == pytest.approx((shares**2).sum(), rel=0.01)


@pytest.mark.parametrize("options", [{}, {"spacing": 2.0}, {"spacing": (1.5, 1.5, 0), "in_plane": True}])
def test_filters_move_no_other_feature_and_ignore_storage_order_and_air(options):
    image, mask = touching_the_border()
    preset, sets = Preset("mri", filters=filters(*EACH_KIND), **options), ("pyradiomics", "aerts", "rqa")
    found = measure(preset, image, mask, sets=sets)
    plain = measure(Preset("mri", **options), image, mask, sets=sets)
    assert differences({name: found[name] for name in plain}, plain, rtol=0) == {}
    added = [Column.parse(f"whole__t1__{name}") for name in found if name not in plain]
    assert len(added) == len(EACH_KIND) * (93 + 14)
    assert {column.filter for column in added} == {each.name for each in preset.filters}
    assert {column.family for column in added} == {"firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm"}

    def stored(each):
        return sitk.Flip(sitk.PermuteAxes(sitk.ConstantPad(each, (4, 0, 3), (1, 5, 0)), (2, 0, 1)), (True, False, True))

    assert differences(measure(preset, stored(image), stored(mask), sets=sets), found) == {}


def test_a_resampled_preset_filters_the_voxels_that_it_measures():
    """Under a mean, a ramp stays as it is."""
    _, labels = (np.pad(array, 8) for array in lesion(0))
    ramp = np.tensordot([3.0, 5.0, 7.0], np.indices(labels.shape), 1) + 500
    found = measure(Preset("mri", spacing=1.3, filters=filters({"kind": "mean", "support": 3})), itk(ramp), itk(labels))
    for name in ("Minimum", "Mean", "Maximum"):
        assert found[f"mean-3_firstorder_{name}"] == pytest.approx(found[f"original_firstorder_{name}"], abs=1e-5)


def test_lists_and_unset_bands_stand_for_several_images():
    listed = filters({"kind": "log", "sigma": [1.5, 3]}, "wavelet", {"kind": "wavelet", "pooling": "none", "level": 2})
    names = [name for each in listed for name, _ in response_maps(each, volume(noise((4, 5))), (slice(0, 4),) * 2)]
    assert names == [
        "log-1.5mm", "log-3mm", "wavelet-coif1-LL", "wavelet-coif1-LH", "wavelet-coif1-HH",
        *(f"wavelet-coif1-{band}-level2-poolnone" for band in ("LL", "LH", "HL", "HH")),
    ]  # fmt: skip
    assert Extract(filters=listed).filters == filters(*Extract(filters=listed).model_dump(mode="json")["filters"])


OTHER_VALUES = {
    "dimensions": 2, "padding": "zero", "bin_count": 8, "bin_width": 2, "support": 7, "sigma": 3, "cutoff": 5,
    "riesz": [0, 1], "kernels": "S3S3", "energy_distance": 1, "wavelength": 6, "gamma": 2, "angle": 0, "angles": 3,
    "planes": 3, "family": "haar", "band": "HL", "level": 2, "order": [2, 0],
}  # fmt: skip
LEAST = {"support": 3, "sigma": 2, "kernels": "L3E3", "wavelength": 5, "order": [1, 0]}


@pytest.mark.parametrize("kind", list(KINDS))
def test_each_option_changes_the_columns_and_the_methods(kind):
    least = {"kind": kind} | {key: value for key, value in LEAST.items() if key in KINDS[kind].model_fields}
    others = OTHER_VALUES | {"pooling": "none" if kind == "laws" else "max"}
    implied = {"kind", "dimensions"} if filters(least)[0].stated_axes else {"kind"}
    variants = filters(least, *(least | {key: others[key]} for key in KINDS[kind].model_fields.keys() - implied))
    texts = {" ".join(filter_text([each.model_dump(mode="json")])) for each in variants}
    assert len(texts) == len({each.name for each in variants}) == len(variants)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"kind": "LoG", "sigma": 2}, "unknown kind 'LoG'.*log"),
        ({"sigma": 2}, "each filter needs a kind"),
        ({"kind": "log", "sigmas": 2}, "unknown key.*sigma"),
        ({"kind": "mean", "support": 4}, "must be odd"),
        ({"kind": "mean", "support": 1001}, "less than or equal to 513"),
        ({"kind": "mean", "support": [3, 3]}, "mean-3 is listed twice"),
        ({"kind": "laws", "kernels": "L5X5"}, "not two or three of"),
        ({"kind": "laws", "kernels": "L5E5", "dimensions": 3}, "filters along 2 axes"),
        ({"kind": "wavelet", "family": "db20", "level": 6}, "reaches 1,260 voxels"),
        ({"kind": "wavelet", "family": "coif"}, "unknown wavelet"),
        ({"kind": "riesz", "order": [0, 0, 0]}, "must be above 0"),
        ({"kind": "gabor", "sigma": list(range(1, 999)), "wavelength": list(range(1, 999))}, "the limit is 100"),
        ({"kind": "gabor", "sigma": 500, "wavelength": 4}, "reaches 3,334 voxels; the limit is 256"),
        ({"kind": "gabor", "sigma": 5, "wavelength": 2}, "wavelength .* is under 2 voxels of 1.1 mm"),
        ({"kind": "log", "sigma": 1}, "(?s)under 0.7 voxels of 2.5 mm.*filter within the slices"),
    ],
)
def test_a_filter_that_cannot_be_right_is_refused(written, message):
    with pytest.raises(InputError, match=message):
        measure(Preset("ct", filters=filters(written)), *map(itk, lesion(0)))


@pytest.mark.parametrize(
    "written", [*(EACH_KIND[number] for number in (0, 1, 4, 7)), {"kind": "gabor", "sigma": 2, "wavelength": 3}]
)
@pytest.mark.parametrize("slice_axis", [0, 2])
def test_a_slice_is_filtered_as_a_2d_image_is(written, slice_axis):
    stack, box = volume(noise((7, 8, 9))), (slice(2, 5),) * 3
    found = response(written, stack, box, slice_axis=slice_axis, in_plane=True).take(1, slice_axis)
    np.testing.assert_allclose(found, response(written, volume(stack.array.take(3, slice_axis)), box[1:]), atol=1e-9)


def test_a_3d_filter_refuses_a_2d_image():
    with pytest.raises(InputError, match="laws-L5E5E5 is 3-D, and the image is 2-D"):
        response({"kind": "laws", "kernels": "L5E5E5"}, volume(noise((9, 9))))
