"""radloom against PyRadiomics: one core, warm, from images in memory, with the values compared."""

from functools import partial

from common import data_folder, print_table, race

# isort: split
import numpy as np
import radiomics.featureextractor
import SimpleITK as sitk

from radloom import FeatureExtractor

SETTINGS = {"preCrop": True, "additionalInfo": False}  # PyRadiomics at its fastest
REGIONS = [  # name, image, mask, labels
    ("brain1", "reference/pyradiomics/brain1_image.nrrd", "reference/pyradiomics/brain1_label.nrrd", [1]),
    ("UPENN necrosis", "formats/upenn_gbm_00002/t2.nii.gz", "formats/upenn_gbm_00002/seg.nii.gz", [1]),
    ("UPENN tumour", "formats/upenn_gbm_00002/t2.nii.gz", "formats/upenn_gbm_00002/seg.nii.gz", [1, 2, 4]),
    ("heart, cropped", "cohorts/cardiac/patient001/ed.nii.gz", "cohorts/cardiac/patient001/ed_mask.nii.gz", [2]),
    ("sarcoma, cropped", "cohorts/sarcoma/STS_001/t1.nii.gz", "cohorts/sarcoma/STS_001/t1_mask.nii.gz", [1]),
]


def rows():
    radiomics.setVerbosity(50)
    for name, image_file, mask_file, labels in REGIONS:
        image = sitk.ReadImage(data_folder() / image_file)
        inside = np.isin(sitk.GetArrayFromImage(sitk.ReadImage(data_folder() / mask_file)), labels)
        mask = sitk.GetImageFromArray(inside.astype(np.uint8))
        mask.CopyInformation(image)
        for image_types in (["Original"], ["Original", "Wavelet"]):
            extractors = [
                radiomics.featureextractor.RadiomicsFeatureExtractor(**SETTINGS),
                FeatureExtractor(**SETTINGS),
            ]
            for extractor in extractors:
                extractor.enableImageTypes(**{image_type: {} for image_type in image_types})
            calls = [partial(extractor.execute, image, mask) for extractor in extractors]
            expected, found = (call() for call in calls)
            np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), rtol=1e-6, atol=1e-9)
            theirs, ours = race(calls, rounds=7)
            yield (
                name,
                f"{inside.sum():,}",
                len(found),
                f"{theirs * 1e3:,.0f}",
                f"{ours * 1e3:.1f}",
                f"{theirs / ours:.0f}x",
            )


if __name__ == "__main__":
    print_table(["region", "voxels", "features", "PyRadiomics, ms", "radloom, ms", "ratio"], rows())
