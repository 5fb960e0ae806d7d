"""The IBSI set on random, synthetic ROIs: against plain SciPy and sums over all voxels, and its invariances."""

from itertools import permutations, product
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist, pdist
from synthetic import lesion

from radloom.errors import InputError, UnusableRegionError
from radloom.features.ibsi import autocorrelation
from radloom.features.ibsi.interpolation import CentredGrid
from radloom.features.ibsi.processing import Processing
from radloom.features.methods import ParameterFile, Preset
from radloom.features.parameter_files import read_parameter_file
from radloom.features.prepare import Preparer
from radloom.features.sets import feature_sets, measure_sets
from radloom.params.extract import Aggregation, Extract
from radloom.volume import Volume, bounding_box, whole

EVERY_AGGREGATION = get_args(Aggregation)


def volume(array, spacing):
    return Volume(array, np.array(spacing, float), np.zeros(array.ndim), np.eye(array.ndim))


def as_stored(setting=None, image_types=None, **options):
    """No reorientation, and a grey level for each whole number."""
    sections = read_parameter_file(
        {"setting": {"binWidth": 1} | (setting or {}), "imageType": image_types or {"Original": {}}}
    )
    return ParameterFile(sections, "file", ibsi=Processing.of(options, "raw", sections["setting"]))


def measure(values, mask, spacing, method=None, sets=("ibsi",), **options):
    roi = (method or as_stored()).on(volume(values, spacing), Preparer())(volume(mask, spacing))
    found = measure_sets(feature_sets(Extract(sets=sets, ibsi=options)), roi)
    return pd.Series(found).rename(lambda name: name.removeprefix("ibsi_"))


@st.composite
def cases(draw, largest=9):
    """Six levels, and a mask that may be in pieces, have holes or touch the scan's edge."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = rng.integers(3, largest + 1, 3)
    mask = rng.random(shape) < draw(st.sampled_from([0.1, 0.5, 0.9, 0.98]))
    mask[:2, 1, 1] = mask[0, :2, 1] = mask[0, 1, :2] = True
    values = rng.integers(1, 7, shape)
    values[0, 0, 1], values[0, 1, 1], values[1, 1, 1], values[0, 1, 0] = 1, 2, 3, 4
    return values, mask, rng.uniform(0.7, 4, 3)


@given(cases(), st.sampled_from(list(permutations(range(3)))), st.sets(st.integers(0, 2)))
def test_features_do_not_depend_on_flips_or_the_order_of_axes(case, order, flipped):
    values, mask, spacing = case
    turned = [np.flip(array, tuple(flipped)).transpose(order) for array in (values, mask)]
    methods = [as_stored({"force2D": True, "force2Ddimension": axis}, range=(2, 6)) for axis in (0, order.index(0))]
    expected = measure(*case, methods[0], aggregations=EVERY_AGGREGATION)
    found = measure(*turned, spacing[list(order)], methods[1], aggregations=EVERY_AGGREGATION)
    assert len(found) == 482
    pd.testing.assert_series_equal(found, expected, rtol=1e-9, atol=1e-7)  # a root of rounding errors, in info_corr2


@pytest.mark.parametrize("pairs_to_start", [np.inf, -np.inf], ids=["pairs", "spectrum"])
@given(case=cases(), is_one_slice=st.booleans())
def test_morans_i_and_gearys_c_are_the_sums_over_all_pairs(pairs_to_start, case, is_one_slice):
    values, mask, spacing = case
    if is_one_slice:
        values, mask = values[:1], mask[:1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(autocorrelation, "_PAIRS_TO_START", pairs_to_start)
        patch.setattr(autocorrelation, "_CELLS_AT_ONCE", 100)
        found = measure(values, mask, spacing, families="autocorrelation")
    points, x = np.argwhere(mask) * spacing, values[mask] - values[mask].mean()
    weights = 1 / (cdist(points, points) + np.diag(np.full(len(x), np.inf)))
    moran = len(x) / weights.sum() * (x @ weights @ x) / (x @ x)
    geary = (len(x) - 1) / (2 * weights.sum()) * (weights * np.subtract.outer(x, x) ** 2).sum() / (x @ x)
    assert found.tolist() == pytest.approx([moran, geary], rel=1e-10)


def test_autocorrelation_refuses_a_huge_box(monkeypatch):
    monkeypatch.setattr(autocorrelation, "MAX_BOX", 1000)
    values, labels = lesion(0, (20, 24, 24))
    with pytest.raises(InputError, match="limit for Moran's I"):
        measure(values, labels > 0, (1, 1, 1))


@given(cases(largest=12))
def test_peaks_are_means_over_spheres(case):
    values, mask, spacing = case
    everywhere = np.argwhere(np.ones_like(mask)) * spacing
    in_sphere = cdist(np.argwhere(mask) * spacing, everywhere) ** 3 * 4 / 3 * np.pi <= 1000
    means = in_sphere @ values.ravel() / in_sphere.sum(axis=1)
    expected = [means[values[mask] == values[mask].max()].max(), means.max()]
    assert measure(*case, families="local_intensity").tolist() == pytest.approx(expected, rel=1e-12)


@given(cases(largest=14), st.booleans())
def test_the_hull_and_the_diameter_are_qhulls(case, is_round):
    values, mask, spacing = case
    if is_round:
        mask = mask & (np.linalg.norm(np.moveaxis(np.indices(mask.shape), 0, -1) / mask.shape, axis=-1) < 0.9)
    vertices = (np.argwhere(mask)[:, None] + np.r_[np.eye(3), -np.eye(3)] / 2).reshape(-1, 3) * spacing
    hull, found = ConvexHull(vertices), measure(values, mask, spacing, families="morphology")
    assert found["morph_volume"] / found["morph_vol_dens_conv_hull"] == pytest.approx(hull.volume, rel=1e-10)
    assert found["morph_area_mesh"] / found["morph_area_dens_conv_hull"] == pytest.approx(hull.area, rel=1e-10)
    assert found["morph_diam"] == pytest.approx(pdist(vertices[hull.vertices]).max(), rel=1e-12)


def zones_by_distance(values, outline, inside):
    """The level and the distance of each zone."""
    distances = ndimage.distance_transform_cdt(np.pad(outline, 1), "taxicab")[(slice(1, -1),) * values.ndim]
    for level in np.unique(values[inside]):
        zones, count = ndimage.label(inside & (values == level), np.ones((3,) * values.ndim))
        yield from ((level, distance) for distance in ndimage.minimum(distances, zones, np.arange(1, count + 1)))


@given(cases(largest=11))
def test_distance_zones_are_scipys(case):
    values, mask, _ = case
    inside = mask & (values <= 5)
    method = as_stored({"force2D": True}, range=(1, 5))
    found = measure(*case, method, families="gldzm", aggregations=["3D_comb", "2_5D_comb", "2D_comb"])

    def features(zones, voxels):
        levels, distances = np.array(zones, float).T
        return [np.mean(distances**-2), np.mean(distances**2 * levels**2), distances.var(), len(zones) / voxels]

    slices = [(list(zones_by_distance(*each)), each[2].sum()) for each in zip(values, mask, inside, strict=True)]
    expected = {
        "3D": features(list(zones_by_distance(values, mask, inside)), inside.sum()),
        "2_5D": features([zone for zones, _ in slices for zone in zones], inside.sum()),
        "2D": np.mean([features(zones, voxels) for zones, voxels in slices if voxels], axis=0),
    }
    for scope, wanted in expected.items():
        tags = [f"dzm_{name}_{scope}" for name in ("sde", "ldhge", "zd_var", "z_perc")]
        assert found[tags].tolist() == pytest.approx(wanted, rel=1e-12, abs=1e-12)


def test_a_voxel_without_neighbours_is_left_out_of_the_ngtdm():
    values, labels = lesion(0)
    values, mask, method = values // 20, labels > 0, as_stored(range=(0, None))
    with_speck = mask.copy()
    with_speck[0, 0, 0], values[0, 0, 0] = True, 0
    expected, found = (measure(values, each, (1, 1, 1), method, families="ngtdm") for each in (mask, with_speck))
    pd.testing.assert_series_equal(found, expected, rtol=1e-12)


@given(cases(), st.sampled_from([{"round": True}, {"ivh_bin_width": 0.7}, {"ivh_bin_count": 13}]))
def test_the_volume_histogram_is_read_off_its_curve(case, bins):
    values, mask, _ = case
    x = values[mask]
    if "round" in bins:
        levels = np.arange(-3, 9)
    elif "ivh_bin_width" in bins:
        levels, x = -3 + 0.7 * (np.arange(16) + 0.5), -3 + 0.7 * ((x + 3) * 10 // 7 + 0.5)
    else:
        levels, x = np.arange(1, 14), np.minimum(13 * (x - x.min()) // np.ptp(x) + 1, 13)
    volumes = (x[:, None] >= levels).mean(axis=0)
    fractions = np.linspace(0, 1, len(levels))
    expected = [volumes[fractions >= share].max() for share in (0.1, 0.9)]
    expected += [min(levels[volumes <= share], default=levels[-1]) for share in (0.1, 0.9)]
    assert measure(*case, as_stored(range=(-3, 8), **bins), families="ivh")[:4].tolist() == pytest.approx(expected)


@settings(max_examples=25)
@given(cases(), st.sampled_from([("nearest", 0), ("linear", 1), ("cubic", 3)]), st.sampled_from([0, 0.9, 1.7]))
def test_interpolation_is_scipys_on_a_centred_grid(case, interpolation, slices):
    values, mask, spacing = case
    values, mask = (np.tile(array, (1, 1, 12)) for array in (values, mask))  # longer than a spline's reach
    mask[:, :, 30:] = False
    grid = CentredGrid(volume(values, spacing), (1.3, 0.8, slices))
    steps = np.array([slices or spacing[0], 0.8, 1.3]) / spacing
    sizes = np.ceil((values.shape / steps).round(3)).astype(int)
    axes = [
        (old - 1) / 2 + step * (np.arange(new) - (new - 1) / 2)
        for old, new, step in zip(values.shape, sizes, steps, strict=True)
    ]
    points = np.meshgrid(*axes, indexing="ij")

    expected = ndimage.map_coordinates(values.astype(float), points, order=interpolation[1], mode="nearest")
    is_tie = np.any([np.isclose(along % 1, 0.5) for along in points], axis=0) & (interpolation[1] == 0)
    for window in (whole(expected), (slice(1, 2), slice(0, 2), slice(sizes[2] - 5, sizes[2] - 1))):
        assert ((np.abs(grid.image(window, interpolation[0]) - expected[window]) < 1e-9) | is_tie[window]).all()

    inside = ndimage.map_coordinates(mask.astype(float), points, order=1, mode="nearest").round(6) >= 0.5
    part, box = grid.mask(mask[bounding_box(mask)], bounding_box(mask))
    assert box == bounding_box(inside)
    assert np.array_equal(part, inside[box])


def test_the_other_sets_keep_their_values():
    values, labels = lesion(1)
    preset = Preset("ct", spacing=1.5, wavelet=True, ibsi=Processing.of({"outliers": 1}, "ct", {}))
    alone, beside = (
        measure(values, labels > 0, (2.5, 1.1, 0.9), preset, sets)
        for sets in (["pyradiomics"], ["pyradiomics", "ibsi"])
    )
    pd.testing.assert_series_equal(beside[alone.index], alone, check_exact=True)


@pytest.mark.parametrize("image_type", ["Wavelet", "LoG", "Square", "Gradient"])
def test_pyradiomics_filters_give_the_same_image_to_both_sets(image_type):
    values, labels = lesion(2)
    values, mask = np.pad(values, 12, mode="reflect"), np.pad(labels > 0, 12)
    method = as_stored({"binCount": 16}, {image_type: {"sigma": [1.5]}})
    found = measure(values, mask, (1, 1, 1), method, ["pyradiomics", "ibsi"])
    theirs = found.filter(regex="_firstorder_Variance$")
    assert len(theirs)
    ours = found[theirs.index.str.replace("firstorder_Variance", "ibsi_stat_var")]
    assert ours.tolist() == pytest.approx(theirs.tolist(), rel=1e-5)


def test_under_mri_a_gain_changes_nothing():
    values, labels = lesion(3)
    preset = Preset("mri", ibsi=Processing.of({}, "mri", {}))
    plain, amplified = (measure(values * gain, labels > 0, (2.5, 1.1, 0.9), preset) for gain in (1, 7))
    pd.testing.assert_series_equal(amplified, plain, rtol=1e-9)


def test_bins_of_a_fixed_width_start_at_air_or_at_the_range():
    values, mask = np.arange(27).reshape(3, 3, 3) + 10, np.ones((3, 3, 3), bool)

    def lowest_level(modality, **options):
        preset = Preset(modality, bin_width=4, ibsi=Processing.of(options, modality, {}))
        return measure(values, mask, (1, 1, 1), preset)["ih_min"]

    assert [lowest_level("ct"), lowest_level("pet"), lowest_level("ultrasound")] == [253, 3, 1]
    assert lowest_level("ct", range=(-6, None)) == 5


def test_a_parameter_files_resegmentation_is_used_or_refused():
    assert as_stored({"resegmentRange": [400, -500]}).ibsi == as_stored(range=(-500, 400)).ibsi
    assert as_stored({"resegmentRange": [-3, 3], "resegmentMode": "sigma"}).ibsi == as_stored(outliers=3).ibsi
    with pytest.raises(InputError, match="IBSI has no re-segmentation like"):
        as_stored({"resegmentRange": [0.4], "resegmentMode": "relative"})


def test_a_mask_on_its_own_grid_is_first_placed_on_the_scan():
    values, labels = lesion(0)
    scan, mask = (volume(array, (2.5, 1.1, 0.9)) for array in (values, labels > 0))
    method, sets = as_stored({"resampledPixelSpacing": [2, 2, 2]}), feature_sets(Extract(sets="ibsi"))
    expected, found = (measure_sets(sets, method.on(scan, Preparer())(each)) for each in (mask, mask.crop(mask.box)))
    assert found == expected


@pytest.mark.parametrize("spacing", [None, 0.8])
@pytest.mark.parametrize("modality", ["mri", "ct", "pet"])
def test_a_uniform_roi_lacks_only_what_divides_by_zero(modality, spacing):
    preset = Preset(modality, spacing=spacing, ibsi=Processing.of({"outliers": 3}, modality, {}))
    mask = lesion(0)[1] > 0
    found = measure(np.full(mask.shape, 7.3), mask, (2.5, 1.1, 0.9), preset, aggregations=EVERY_AGGREGATION)
    of_zero = {"morph_com", "stat_cov", "stat_qcod"} if modality == "mri" else set()
    assert {"morph_moran_i", "morph_geary_c"} <= set(found.index[~np.isfinite(found)])
    assert set(found.index[~np.isfinite(found)]) <= {"morph_moran_i", "morph_geary_c", *of_zero}
    assert found[["stat_var", "stat_kurt", "ih_entropy", "cm_contrast_3D_avg", "ivh_diff_i10_i90"]].eq(0).all()


def test_every_roi_of_a_few_voxels_is_measured_or_refused():
    values, method = np.arange(8).reshape(2, 2, 2) ** 2, as_stored({"minimumROIDimensions": 1})
    for bits in list(product([False, True], repeat=8))[1:]:
        mask = np.reshape(bits, (2, 2, 2))
        if mask.sum() == 1:
            with pytest.raises(UnusableRegionError):
                measure(values, mask, (3, 1, 1), method)
            continue
        found = measure(values, mask, (3, 1, 1), method, aggregations=EVERY_AGGREGATION)
        assert found["stat_mean"] == pytest.approx(values[mask].mean())
        assert 0 < found["morph_vol_dens_conv_hull"] <= 1 + 1e-12
        assert np.isfinite(found.filter(like="_3D")).all()


def test_resegmentation_may_leave_nothing():
    values, labels = lesion(0)
    with pytest.raises(UnusableRegionError, match="leaves 0 voxels"):
        measure(values, labels > 0, (1, 1, 1), as_stored(range=(None, -1), outliers=3))


def test_a_2d_image_has_the_features_of_that_slice():
    values, labels = (array[6] for array in lesion(0))
    found = measure(values, labels > 0, (1.1, 0.9))
    slab = measure(values[None], labels[None] > 0, (1, 1.1, 0.9), aggregations="2D_comb")
    assert found.notna().all()
    assert len(found) == 152
    assert found["morph_vol_approx"] == pytest.approx((labels > 0).sum() * 1.1 * 0.9)
    pd.testing.assert_series_equal(found, slab[found.index], rtol=1e-12)
    assert slab.index[slab.isna()].tolist() == ["morph_vol_dens_aee", "morph_area_dens_aee"]
