"""Fills Numba's cache while the image is built, by measuring noise in every way that needs other machine code."""

from itertools import product
from typing import get_args

import numpy as np
import SimpleITK as sitk

from radloom import FeatureExtractor
from radloom.connectivity import count_pieces
from radloom.features.ibsi.processing import Processing
from radloom.features.methods import Preset
from radloom.features.normalise import Normaliser
from radloom.features.prepare import Preparer
from radloom.features.sets import feature_sets, measure_sets
from radloom.models.extra_trees import extra_trees
from radloom.params.extract import Extract, HandcraftedSet
from radloom.volume import Volume

extra_trees(np.eye(4), np.eye(4), np.ones(4), count=1, seed=0)

filters = [{"kind": "mean", "support": 3}, {"kind": "log", "sigma": 1}, {"kind": "wavelet"}, {"kind": "simoncelli"}]
everything = Extract.model_validate({"sets": get_args(HandcraftedSet), "filters": filters})
sets = feature_sets(everything)
plain = Preset("mri", wavelet=True, ibsi=Processing())
resampled = Preset("mri", spacing=0.9, log_sigmas=(1,), filters=everything.filters, ibsi=Processing())
for shape, dtype in product([(12, 14, 16), (14, 16)], [np.float32, np.float64, np.int16, np.uint16, np.uint8]):
    noise = np.random.default_rng(0).uniform(1, 250, shape).astype(dtype)
    image = Volume.from_itk(sitk.GetImageFromArray(noise))
    Normaliser.of(image)
    region = image.holding(np.pad(np.ones(np.subtract(shape, 6), bool), 3))
    count_pieces(region.array)
    for preset in (plain, resampled):
        for method in (preset, preset.parameter_file(tuple(image.spacing))):  # a file keeps the image's type
            measure_sets(sets, method.on(image, Preparer())(region))

# The kernels of voxel maps take the same types for every image and setting.
cube = sitk.GetImageFromArray(np.random.default_rng(0).uniform(1, 250, (4, 4, 4)))
FeatureExtractor(additionalInfo=False).execute(cube, cube > 50, voxelBased=True)
