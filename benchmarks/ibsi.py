"""The IBSI set against pictologics: their values, and their processor time on one core, from images in memory.

The two take turns. Each measures the ROI twice, and the second time counts. With --cold the first counts, when the
processor's caches still hold the other program.
"""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import Seconds, data_folder, pictologics, print_table, race

# isort: split
import numpy as np
import pandas as pd
import SimpleITK as sitk

from radloom.features.ibsi.names import identify
from radloom.features.ibsi.processing import Processing
from radloom.features.methods import Preset
from radloom.features.prepare import Preparer
from radloom.features.sets import feature_sets, measure_sets
from radloom.params.extract import Extract, Ibsi
from radloom.volume import Volume, whole, widened

WARM = "--cold" not in sys.argv
CT = ("reference/ibsi/ct/image.nii.gz", "reference/ibsi/ct/mask.nii.gz", [1])
UPENN = ("formats/upenn_gbm_00002/t2.nii.gz", "formats/upenn_gbm_00002/seg.nii.gz")
REGIONS = [  # name, image, mask, labels, the interpolation to 2 mm
    ("breast1", "reference/pyradiomics/breast1_image.nrrd", "reference/pyradiomics/breast1_label.nrrd", [1], None),
    ("brain1", "reference/pyradiomics/brain1_image.nrrd", "reference/pyradiomics/brain1_label.nrrd", [1], None),
    ("UPENN necrosis", *UPENN, [1], None),
    ("IBSI's CT", *CT, None),
    ("UPENN tumour", *UPENN, [1, 2, 4], None),
    ("IBSI's CT, resampled to 2 mm, linear", *CT, "linear"),
    ("IBSI's CT, resampled to 2 mm, cubic", *CT, "cubic"),
]
FAST = ["morphology", "intensity", "histogram", "ivh", "texture"]  # pictologics' default families
SLOW = {"local_intensity": "local_intensity", "spatial_intensity": "autocorrelation"}  # its names, and radloom's
THEIR_CODES = {"ih_p10": "1PR", "ih_p90": "GPMT", "szm_sze": "P001", "ivh_diff_v10_v90": "DDTU"} | {
    "ivh_v10": "BC2M_10", "ivh_v90": "BC2M_90", "ivh_i10": "GBPN_10", "ivh_i90": "GBPN_90", "ivh_diff_i10_i90": "CNV2",
}  # fmt: skip

# pictologics takes a percentile at a voxel, and radloom between two. IBSI allows both.
OF_PERCENTILES = ("p10", "p90", "iqr", "qcod", "rmad")


def read(image_file, mask_file, labels, is_resampled):
    """Unless it is resampled, a scan is cut to 7 mm around its ROI, which is pictologics at its fastest."""
    image = Volume.from_itk(sitk.ReadImage(data_folder() / image_file)).upright()
    mask = Volume.from_itk(sitk.ReadImage(data_folder() / mask_file)).upright()
    mask = image.holding(np.isin(mask.array, labels))
    box = whole(image.array) if is_resampled else widened(mask.box, 7 // image.spacing, whole(image.array))
    spacing = image.spacing.astype(np.float32).astype(float)  # as the peer reads it from NIfTI
    return (Volume(each.array[box].copy(), spacing, np.zeros(3), np.eye(3)) for each in (image, mask))


def ours(image, mask, method, sets):
    new_mask = mask.holding(mask.array)  # a mask remembers its box
    return measure_sets(sets, method.on(image, Preparer())(new_mask))


def processor_seconds(function):
    if WARM:
        function()
    start = time.process_time()
    function()
    return Seconds(time.process_time() - start)


def their_steps(families, interpolation):
    steps = [
        {"step": "discretise", "params": {"method": "FBN", "n_bins": 32}},
        {"step": "extract_features", "params": {"families": families}},
    ]
    if interpolation:
        grid = {"new_spacing": [2, 2, 2], "interpolation": interpolation, "mask_interpolation": "linear"}
        steps.insert(0, {"step": "resample", "params": grid | {"round_intensities": True}})
    return steps


def largest_difference(found, file):
    """Relative, and apart from the features of percentiles."""
    theirs, differences = pd.read_csv(file, header=None, index_col=0)[1], []
    for column, value in found.items():
        feature, _ = identify(column)
        (expected,) = theirs[theirs.index.str.endswith("_" + THEIR_CODES.get(feature.tag, feature.identifier))]
        if not feature.tag.endswith(OF_PERCENTILES):
            differences.append(abs(value - expected) / (abs(expected) or 1))
            assert differences[-1] < 1e-5, f"{column} is {value}, and {expected} in pictologics."
    return f"{max(differences):.0e}"


def rows(peer, folder):
    for number, (name, *files, interpolation) in enumerate(REGIONS):
        image, mask = read(*files, is_resampled=bool(interpolation))
        paths = {key: str(Path(folder, f"{key}{number}.nii")) for key in ("image", "mask")}
        for path, volume in zip(paths.values(), (image, mask), strict=True):
            sitk.WriteImage(volume.to_itk(), path)
        paths["values"] = str(Path(folder, "values.csv"))
        processing = Processing(interpolation or "cubic", rounds=bool(interpolation), ivh_bin_count=32)
        method = Preset("ct", spacing=2.0 if interpolation else None, bin_count=32, ibsi=processing)

        cells = []
        for left_out in (SLOW, {}):
            families = [family for family in Ibsi().families if family not in left_out.values()]
            sets = feature_sets(Extract(sets=["ibsi"], ibsi={"families": families}))
            steps = their_steps(FAST if left_out else [*FAST, *SLOW], interpolation)
            measure = partial(ours, image, mask, method, sets)
            theirs, own = race(
                [partial(peer, **paths, steps=steps, warm=WARM), partial(processor_seconds, measure)], 21
            )
            cells += [f"{theirs * 1e3:.3g}", f"{own * 1e3:.3g}", f"{theirs / own:.1f}x"]
        found = measure()
        voxels = found["ibsi_morph_vol_approx"] / (2**3 if interpolation else image.spacing.prod())
        yield name, f"{voxels:,.0f}", *cells, largest_difference(found, paths["values"])


if __name__ == "__main__":
    times = ["pictologics, ms", "radloom, ms", "ratio"]
    header = ["ROI", "voxels", *(f"165 features: {times[0]}", *times[1:]), *(f"all 169: {times[0]}", *times[1:])]
    with pictologics() as peer, TemporaryDirectory() as folder:
        print_table([*header, "largest difference"], rows(peer, folder))
