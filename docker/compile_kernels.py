"""Fills Numba's cache while the image is built, by measuring noise in every way that needs other machine code."""

from itertools import product

import numpy as np
import SimpleITK as sitk

from radloom.features.engine import NativeEngine
from radloom.features.methods import ParameterFile, Preset
from radloom.features.normalise import Normaliser
from radloom.features.recurrence import RecurrenceOptions
from radloom.features.sets import SETS, SetsEngine
from radloom.volume import Volume

for shape, dtype in product([(12, 14, 16), (14, 16)], [np.float32, np.float64, np.int16, np.uint16, np.uint8]):
    noise = np.random.default_rng(0).uniform(1, 250, shape).astype(dtype)
    image = Volume.from_itk(sitk.GetImageFromArray(noise))
    Normaliser.of(image)
    region = image.holding(np.pad(np.ones(np.subtract(shape, 6), bool), 3))
    preset = Preset("mri", wavelet=True)
    for method in (preset, ParameterFile(preset.sections(image.spacing), "noise")):  # a file keeps the image's type
        method.on(image, SetsEngine(NativeEngine(), SETS, RecurrenceOptions()))(region)
