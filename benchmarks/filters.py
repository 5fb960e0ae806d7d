"""The filters of IBSI 2 against pictologics: one core, warm, from an image in memory to the response within a box."""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import data_folder, pictologics, print_table, race

# isort: split
import numpy as np
import SimpleITK as sitk

from radloom.features.responses import reach, response_maps
from radloom.params.extract import Extract
from radloom.volume import Volume, whole, widened

POOLED = {"rotation_invariant": True, "boundary": "mirror"}
FILTERS = [  # the 3-D tests of IBSI's phase 2, and two with Riesz: radloom's entry, pictologics' function and options
    ({"kind": "mean", "support": 5}, "mean_filter", {"support": 5, "boundary": "mirror"}),
    ({"kind": "log", "sigma": 1.5}, "laplacian_of_gaussian", {"sigma_mm": 1.5, "boundary": "mirror"}),
    (
        {"kind": "laws", "kernels": "L5E5E5", "energy_distance": 7},
        "laws_filter",
        POOLED | {"kernels": "L5E5E5", "compute_energy": True},
    ),
    (
        {"kind": "gabor", "sigma": 5, "wavelength": 2, "gamma": 1.5, "planes": 3},
        "gabor_filter",
        POOLED | {"sigma_mm": 5, "lambda_mm": 2, "gamma": 1.5, "delta_theta": np.pi / 8, "average_over_planes": True},
    ),
    (
        {"kind": "wavelet", "family": "db3", "band": "LLH"},
        "wavelet_transform",
        POOLED | {"wavelet": "db3", "decomposition": "LLH"},
    ),
    (
        {"kind": "wavelet", "family": "db3", "band": "HHH", "level": 2},
        "wavelet_transform",
        POOLED | {"wavelet": "db3", "decomposition": "HHH", "level": 2},
    ),
    ({"kind": "simoncelli", "padding": "periodic"}, "simoncelli_wavelet", {"level": 1}),
    ({"kind": "simoncelli", "level": 2, "padding": "periodic"}, "simoncelli_wavelet", {"level": 2}),
    ({"kind": "riesz", "order": [0, 2, 0], "padding": "periodic"}, "riesz_transform", {"order": [0, 2, 0]}),
    (
        {"kind": "log", "sigma": 1.5, "riesz": [1, 0, 0]},
        "riesz_log",
        {"sigma_mm": 1.5, "order": [1, 0, 0], "boundary": "mirror"},
    ),
]


def lung_ct():
    """IBSI's scan at 1 mm, and the box of its tumour."""
    image, mask = (sitk.ReadImage(data_folder() / f"reference/ibsi/ct/{name}.nii.gz") for name in ("image", "mask"))
    size = np.ceil(np.multiply(image.GetSize(), image.GetSpacing())).astype(int).tolist()
    grid = size, sitk.Transform(), sitk.sitkLinear, image.GetOrigin(), (1, 1, 1), image.GetDirection()
    image, mask = (Volume.from_itk(sitk.Resample(each, *grid, 0, sitk.sitkFloat64)) for each in (image, mask))
    return image, mask.holding(mask.array >= 0.5).box


def against_pictologics(peer, folder):
    image, box = lung_ct()
    files = {"array": str(folder / "array.npy"), "response": str(folder / "response.npy")}
    np.save(files["array"], np.ascontiguousarray(image.array.T))  # its axes are x, y, z
    ratios = []
    for written, function, options in FILTERS:
        (chosen,) = Extract(filters=written).filters
        around = widened(box, reach(chosen, image.spacing), whole(image.array))
        sides = {"box": box, "around": around}
        job = {key: [(side.start, side.stop) for side in each[::-1]] for key, each in sides.items()}

        def respond(chosen=chosen):
            return next(response_maps(chosen, image, box))[1]

        by_peer = partial(peer, function=function, options=options, **job, **files)
        theirs, ours = race([by_peer, respond], 5, time.process_time)
        found = respond()
        difference = np.abs(np.load(files["response"]).T - found).max() / np.ptp(found)
        ratios.append(theirs / ours)
        yield chosen.name, f"{theirs * 1e3:,.1f}", f"{ours * 1e3:,.1f}", f"{theirs / ours:.1f}x", f"{difference:.0e}"
    yield "geometric mean", "", "", f"{np.exp(np.log(ratios).mean()):.1f}x", ""


if __name__ == "__main__":
    with pictologics("peer_filters.py") as peer, TemporaryDirectory() as folder:
        header = ["filter", "pictologics, ms", "radloom, ms", "times as fast", "largest difference / range"]
        print_table(header, against_pictologics(peer, Path(folder)))
