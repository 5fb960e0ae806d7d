"""From files to a table, with an empty cache: radloom's `extract` against loops over pictologics and PyRadiomics.

All use 32 bins, read each file once, measure shape once per mask, and are warm. radloom also z-scores each MRI,
inspects it for `check`, and writes its cache and its table.

`python benchmarks/cohorts.py [COHORT ...] [--wavelets no yes] [--rounds 3]` prints the chosen rows, and by default all.
"""

import time
from argparse import ArgumentParser
from contextlib import redirect_stderr
from functools import cache, partial
from io import StringIO
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

from common import Seconds, data_folder, pictologics, print_table, race

# isort: split
import numpy as np
import pandas as pd
import radiomics.featureextractor
import SimpleITK as sitk

from radloom.cohort.cohort import Sources
from radloom.extraction.run import Scans
from radloom.params.extract import Extract
from radloom.params.study import Data
from radloom.stages.extract import extract
from radloom.workspace.layout import Results

SAMPLE = {"brain": 60, "cardiac": 6, "sarcoma": 4, "lung": 8, "full-size": 1}  # cases on which PyRadiomics is timed
WARM_UP = 4  # cases


def full_size(folder, cases=12):
    """Four sequences and one label map for each case, from one real scan by seeded flips and changes of intensity."""
    scan, labels = (sitk.ReadImage(data_folder() / f"formats/upenn_gbm_00002/{name}.nii.gz") for name in ("t2", "seg"))
    rng, rows = np.random.default_rng(0), []
    for case in range(cases):
        flips, values = tuple(np.flatnonzero(rng.random(3) < 0.5)), sitk.GetArrayFromImage(scan).clip(0)
        arrays = {
            f"image_{n}": (rng.uniform(0.5, 2) * values ** rng.uniform(0.8, 1.1)).astype(np.int16) for n in "abcd"
        }
        rows.append({"case": case})
        for name, array in (arrays | {"mask": sitk.GetArrayFromImage(labels)}).items():
            image = sitk.GetImageFromArray(np.flip(array, flips))
            image.CopyInformation(scan)
            rows[-1][name] = f"{case}_{name}.nii.gz"
            sitk.WriteImage(image, Path(folder, rows[-1][name]))
    pd.DataFrame(rows).to_csv(Path(folder, "manifest.csv"), index=False)
    return Path(folder, "manifest.csv")


def with_radloom(data, params, jobs):
    with TemporaryDirectory() as out, redirect_stderr(StringIO()):
        start = time.perf_counter()
        extract(Sources(data), params, Results(Path(out)), jobs)
        return Seconds(time.perf_counter() - start)


def pyradiomics_case(case, wavelets):
    radiomics.setVerbosity(50)
    files, regions = cache(sitk.ReadImage), {}
    for image, mask, labels in case:
        extractor = radiomics.featureextractor.RadiomicsFeatureExtractor(
            preCrop=True, additionalInfo=False, binCount=32
        )
        extractor.enableImageTypeByName("Wavelet", wavelets)
        first = (key := (mask, *labels)) not in regions
        extractor.enableFeatureClassByName("shape", first and files(image).GetDimension() == 3)
        extractor.enableFeatureClassByName("shape2D", first and files(image).GetDimension() == 2)
        if first:
            array = sitk.GetArrayViewFromImage(files(mask))
            regions[key] = sitk.GetImageFromArray((np.isin(array, labels) if labels else array > 0).view(np.uint8))
            regions[key].CopyInformation(files(image))
        extractor.execute(
            sitk.Cast(files(image), sitk.sitkInt16) if image.endswith("png") else files(image), regions[key]
        )


def study(name, folder):
    if name == "full-size":
        return Data(manifest=full_size(folder), id="case", regions={"whole": [1, 2, 4], "a": 1, "b": 2, "c": 4})
    regions = {"regions": {"rv": 1, "myo": 2, "lv": 3}} if name == "cardiac" else {}
    return Data(manifest=data_folder() / f"cohorts/{name}/manifest.csv", id="case", **regions)


def with_peer(peer, cases, wavelets, jobs):
    """A few cases are enough for its first call, which warms it up."""
    chosen = chain([cases[:WARM_UP]], repeat(cases))
    return lambda: peer(cases=next(chosen), wavelets=wavelets, jobs=jobs)


def rows(peer, folder, options):
    for name in options.cohorts or SAMPLE:
        data = study(name, folder)
        manifest = Scans(Sources(data), Extract(preset="mri"), Path(folder)).manifest
        cases = [
            [(str(case.images[p.image]), str(case.masks[p.mask]), p.labels) for p in manifest.pairings]
            for case in manifest.cases
        ]
        if name == "lung":  # five masks are empty. radloom reports them, and the others would stop
            cases = [case for case in cases if sitk.GetArrayFromImage(sitk.ReadImage(case[0][1])).any()]
        sample = [cases[number] for number in np.linspace(0, len(cases) - 1, SAMPLE[name]).astype(int)]
        for wavelets in (each == "yes" for each in options.wavelets):
            pyradiomics_case(sample[0][:1], wavelets)
            start = time.perf_counter()
            for case in sample:
                pyradiomics_case(case, wavelets)
            slow = (time.perf_counter() - start) * len(cases) / len(sample)
            params = Extract(preset="ct" if name == "lung" else "mri", bin_count=32, wavelet=wavelets)
            for jobs in (1, 2):
                contenders = [with_peer(peer, cases, wavelets, jobs), partial(with_radloom, data, params, jobs)]
                theirs, ours = race(contenders, options.rounds)
                times = (f"{seconds:,.{2 if seconds < 10 else 0}f}" for seconds in (slow / jobs, theirs, ours))
                yield (
                    name,
                    "yes" if wavelets else "no",
                    jobs,
                    *times,
                    f"{slow / jobs / ours:.0f}x",
                    f"{theirs / ours:.1f}x",
                )


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("cohorts", nargs="*", help=f"of {', '.join(SAMPLE)}")
    parser.add_argument("--wavelets", nargs="+", choices=["no", "yes"], default=["no", "yes"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with pictologics() as peer, TemporaryDirectory() as folder:
        header = ["cohort", "wavelets", "cores", "PyRadiomics, s", "pictologics, s", "radloom, s"]
        print_table([*header, "on PyRadiomics", "on pictologics"], rows(peer, folder, options))
