"""radloom against pictologics and PyRadiomics: one core, warm, from images in memory.

`python benchmarks/extraction.py [memory] [files] [diagnostics] [sets]` prints the chosen tables, and by default all.
"""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import data_folder, pictologics, print_table, race

# isort: split
import numpy as np
import radiomics.featureextractor
import SimpleITK as sitk

from radloom import FeatureExtractor
from radloom.features.methods import ParameterFile
from radloom.features.prepare import Preparer
from radloom.features.sets import feature_sets, measure_sets
from radloom.params.extract import Extract
from radloom.volume import Volume

SETTINGS = {"preCrop": True, "additionalInfo": False, "binCount": 32}  # PyRadiomics at its fastest
LARGE = 100_000  # voxels; PyRadiomics takes seconds for such an ROI, so it is timed once
REGIONS = [  # name, image, mask, labels
    ("brain slice", "cohorts/brain/meningioma/0001.png", "cohorts/brain/meningioma/0001_mask.png", [255]),
    ("brain1", "reference/pyradiomics/brain1_image.nrrd", "reference/pyradiomics/brain1_label.nrrd", [1]),
    ("UPENN necrosis", "formats/upenn_gbm_00002/t2.nii.gz", "formats/upenn_gbm_00002/seg.nii.gz", [1]),
    ("UPENN tumour", "formats/upenn_gbm_00002/t2.nii.gz", "formats/upenn_gbm_00002/seg.nii.gz", [1, 2, 4]),
    ("breast1", "reference/pyradiomics/breast1_image.nrrd", "reference/pyradiomics/breast1_label.nrrd", [1]),
    ("heart, cropped", "cohorts/cardiac/patient001/ed.nii.gz", "cohorts/cardiac/patient001/ed_mask.nii.gz", [2]),
    ("sarcoma, cropped", "cohorts/sarcoma/STS_001/t1.nii.gz", "cohorts/sarcoma/STS_001/t1_mask.nii.gz", [1]),
]
STUDIES = [  # name, parameter file, and (image, mask, labels)
    *(("brain1", f"example{file}", REGIONS[1][1:]) for file in ("CT", "MR_NoResampling", "MR_3mm", "MR_5mm")),
    *(
        (f"sarcoma {case}", file, (*(f"cohorts/sarcoma/STS_{case}/{name}.nii.gz" for name in ("t1", "t1_mask")), [1]))
        for case, file in (("030", "exampleMR_3mm"), ("040", "exampleMR_5mm"))
    ),
    *(
        (
            f"lung {case}",
            "exampleCT",
            (*(f"cohorts/lung/patient_{case}/{name}.nii.gz" for name in ("image", "mask")), [1]),
        )
        for case in ("002", "004")
    ),
    ("UPENN necrosis", "exampleMR_3mm", REGIONS[2][1:]),
    ("UPENN tumour", "exampleMR_3mm", REGIONS[3][1:]),
]


def read(image_file, mask_file, labels):
    image = sitk.ReadImage(data_folder() / image_file)
    image = sitk.Cast(image, sitk.sitkInt16) if image.GetPixelID() == sitk.sitkUInt8 else image
    inside = np.isin(sitk.GetArrayFromImage(sitk.ReadImage(data_folder() / mask_file)), labels)
    mask = sitk.GetImageFromArray(inside.astype(np.uint8))
    mask.CopyInformation(image)
    return image, mask, inside.sum()


def compared(extractors, image, mask):
    calls = [partial(extractor.execute, image, mask) for extractor in extractors]
    expected, found = (call() for call in calls)
    assert list(found) == list(expected)  # so both are timed without diagnostics, or both with them
    expected = {name: value for name, value in expected.items() if not name.startswith("diagnostics")}
    np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), rtol=1e-6, atol=1e-7)
    return calls, len(found)


def against_both(peer, folder):
    ratios = []
    for number, (name, *files) in enumerate(REGIONS):
        image, mask, voxels = read(*files)
        paths = {key: str(Path(folder, f"{key}{number}.nii")) for key in ("image", "mask")}
        for path, each in zip(paths.values(), (image, mask), strict=True):
            sitk.WriteImage(sitk.JoinSeries(each) if each.GetDimension() == 2 else each, path)
        for wavelets in (False, True):
            extractors = [
                radiomics.featureextractor.RadiomicsFeatureExtractor(**SETTINGS),
                FeatureExtractor(**SETTINGS),
            ]
            for extractor in extractors:
                extractor.enableImageTypeByName("Wavelet", wavelets)
                extractor.enableFeatureClassByName("shape2D", image.GetDimension() == 2)
            calls, count = compared(extractors, image, mask)
            (slow,) = race(calls[:1], rounds=1 if voxels > LARGE else 3)
            theirs, ours = race([partial(peer, **paths, wavelets=wavelets), calls[1]], 15)
            ratios.append(theirs / ours)
            times = (f"{seconds * 1e3:,.{0 if seconds > 0.1 else 1}f}" for seconds in (slow, theirs, ours))
            yield name, f"{voxels:,}", count, *times, f"{slow / ours:.0f}x", f"{theirs / ours:.1f}x"
    yield "geometric mean", *[""] * 6, f"{np.exp(np.log(ratios).mean()):.1f}x"


def example_files():
    """PyRadiomics' own parameter files: normalise (MR only), resample, LoG and wavelets."""
    ratios = []
    for name, file_name, files in STUDIES:
        image, mask, _ = read(*files)
        file = str(data_folder() / f"reference/pyradiomics/settings/{file_name}.yaml")
        extractors = [radiomics.featureextractor.RadiomicsFeatureExtractor(file), FeatureExtractor(file)]
        for extractor in extractors:
            extractor.addProvenance(False)
        calls, count = compared(extractors, image, mask)
        theirs, ours = race(calls, 3, time.process_time)
        ratios.append(theirs / ours)
        yield name, file_name, count, f"{theirs * 1e3:,.0f}", f"{ours * 1e3:,.1f}", f"{theirs / ours:.0f}x"
    yield "geometric mean", *[""] * 4, f"{np.exp(np.log(ratios).mean()):.0f}x"


def with_diagnostics():
    """What `additionalInfo`, which is on by default, costs on each side."""
    for name, *files in REGIONS[:3]:
        image, mask, _ = read(*files)
        times = []
        for switch in (False, True):
            settings = SETTINGS | {"additionalInfo": switch}
            extractors = [
                radiomics.featureextractor.RadiomicsFeatureExtractor(**settings),
                FeatureExtractor(**settings),
            ]
            times += race(compared(extractors, image, mask)[0], rounds=5)
        yield name, *(f"{seconds * 1e3:,.1f}" for seconds in times)


def paper_sets():
    """Neither peer computes these."""
    parameters = ParameterFile({"setting": SETTINGS}, "")
    sets = {name: feature_sets(Extract(sets=name)) for name in ("aerts", "rqa")}
    for name, *files in REGIONS[1:4]:
        image, mask, _ = read(*files)
        scan, labels = Volume.from_itk(image), Volume.from_itk(mask)

        def measure(chosen, scan=scan, labels=labels):
            roi = parameters.on(scan, Preparer())(labels.holding(labels.array.view(bool)))
            return measure_sets(sets[chosen], roi)

        yield name, *(f"{s * 1e3:.1f}" for s in race([partial(measure, "aerts"), partial(measure, "rqa")], 9))


def from_memory():
    with pictologics() as peer, TemporaryDirectory() as folder:
        yield from against_both(peer, folder)


TIMES = ["PyRadiomics, ms", "pictologics, ms", "radloom, ms"]
TABLES = {
    "memory": (["region", "voxels", "features", *TIMES, "on PyRadiomics", "on pictologics"], from_memory),
    "files": (["ROI", "file", "features", "PyRadiomics, ms", "radloom, ms", "ratio"], example_files),
    "diagnostics": (["region", "PyRadiomics, ms", "radloom, ms", "with diagnostics", "radloom"], with_diagnostics),
    "sets": (["region", "Aerts set, ms", "recurrence set, ms"], paper_sets),
}

if __name__ == "__main__":
    radiomics.setVerbosity(50)
    for table in sys.argv[1:] or TABLES:
        header, rows = TABLES[table]
        print_table(header, rows())
