"""pictologics, in an environment of its own. It takes one job a line, and answers with the seconds that it took."""

import json
import sys
import time
import warnings
from functools import cache
from itertools import product, starmap
from multiprocessing import get_context

import numpy as np
import pictologics
import PIL.Image
from pictologics import Image, RadiomicsPipeline
from pictologics.features import morphology

warnings.simplefilter("ignore")
FAMILIES = ["intensity", "glcm", "glrlm", "glszm", "ngtdm", "ngldm"]
REACH = 3  # of coif1


@cache
def pipeline(wavelets, shape, flat):
    """One configuration for each image, as its guide has it. Shape is measured once for each mask."""
    found = RadiomicsPipeline(load_standard=False)
    for band in [None, *(map("".join, product("LH", "LH", "L" if flat else "LH")) if wavelets else ())]:
        steps = (
            [{"step": "filter", "params": {"type": "wavelet", "wavelet": "coif1", "decomposition": band}}]
            if band
            else []
        )
        families = FAMILIES + ["morphology"] * (shape and not band)
        steps += [{"step": "discretise", "params": {"method": "FBN", "n_bins": 32}}]
        found.add_config(band or "original", [*steps, {"step": "extract_features", "params": {"families": families}}])
    return found


def load(path):
    if not path.endswith(".png"):
        return pictologics.load_image(path, stored_type=True)
    return Image(np.asarray(PIL.Image.open(path)).T[:, :, None], (1.0, 1.0, 1.0), (0.0, 0.0, 0.0))


def measure(image, inside, wavelets, shape):
    """Cut to the region first, which is faster than leaving that to the pipeline."""
    box = []
    for axis in range(3):
        held = np.flatnonzero(inside[tuple(box)].any(axis=tuple({0, 1, 2} - {axis})))
        box.append(slice(max(held[0] - REACH * wavelets, 0), held[-1] + 1 + REACH * wavelets))
    cut = (
        Image(np.ascontiguousarray(a[tuple(box)], t), image.spacing, image.origin)
        for a, t in ((image.array, float), (inside, np.uint8))
    )
    runner = pipeline(wavelets, shape, inside.shape[2] == 1)
    values = np.concatenate([each.to_numpy(float) for each in runner.run(*cut).values()])
    runner.clear_log()
    assert np.isfinite(values).mean() > 0.8
    return values


def measure_case(case, wavelets):
    """`case` lists (image, mask, labels). Each file is read once, and each region is cut out once."""
    files, regions, values = cache(load), {}, []
    for image, mask, labels in case:
        if first := (key := (mask, *labels)) not in regions:
            array = files(mask).array
            regions[key] = sum((array == label for label in labels[1:]), array == labels[0]) if labels else array > 0
        values.append(measure(files(image), regions[key], wavelets, first))
    return np.concatenate(values)


@cache
def ibsi_pipeline(steps):
    """`steps` are JSON. The four features that IBSI has not standardised, and radloom lacks, are not computed."""
    morphology._get_mvee_features = lambda *_: {}
    boxes = morphology._get_bounding_box_features
    morphology._get_bounding_box_features = lambda vertices, _, *rest: boxes(vertices, None, *rest)
    found = RadiomicsPipeline(load_standard=False)
    found.add_config("ibsi", json.loads(steps))
    return found


@cache
def load_as_measured(path, dtype):
    image = load(path)
    return Image(np.ascontiguousarray(image.array, dtype), image.spacing, image.origin)


def time_ibsi(job):
    """The processor seconds for one ROI. Its values go to the file that the job names."""
    runner = ibsi_pipeline(json.dumps(job["steps"]))
    image, mask = load_as_measured(job["image"], float), load_as_measured(job["mask"], np.uint8)
    if job["warm"]:
        runner.run(image, mask)
    start = time.process_time()
    values = runner.run(image, mask)["ibsi"]
    seconds = time.process_time() - start
    runner.clear_log()
    values.to_csv(job["values"], header=False)
    return seconds


if __name__ == "__main__":
    loaded = cache(load)
    with get_context("spawn").Pool(2) as pool:
        pool.map(time.sleep, [1, 1], 1)  # until its workers have started
        for line in sys.stdin:
            job = json.loads(line)
            if "steps" in job:
                print(time_ibsi(job), flush=True)
                continue
            if "cases" in job:
                start, tasks = time.perf_counter(), [(case, job["wavelets"]) for case in job["cases"]]
                list((pool.starmap if job["jobs"] > 1 else starmap)(measure_case, tasks))
            else:
                image, inside = loaded(job["image"]), loaded(job["mask"]).array > 0
                start = time.perf_counter()
                measure(image, inside, job["wavelets"], True)
            print(time.perf_counter() - start, flush=True)
