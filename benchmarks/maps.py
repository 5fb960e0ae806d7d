"""Voxel maps against flash-radiomics and PyRadiomics: warm, from images in memory to maps in memory.

`python benchmarks/maps.py [flash] [large] [pyradiomics] [cores]` prints the chosen tables, and by default all. One core
is timed by the CPU time of the process, which other work on the machine moves less than the clock.
"""

import json
import subprocess
import sys
import time
import warnings
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from common import Seconds, peer_python, print_table, race

# isort: split
import SimpleITK as sitk

CLASSES = ("firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm")


def parameters(radius, features):
    return {
        "setting": {"binWidth": 25.0, "additionalInfo": False},
        "imageType": {"Original": {}},
        "featureClass": features,
        "voxelSetting": {"kernelRadius": radius},
    }


def serve_flash():
    """Runs in the peer's environment. It takes one job a line, and answers with the seconds that it took."""
    from flash_radiomics import RadiomicsFeatureExtractor, setVerbosity

    setVerbosity(60)
    RadiomicsFeatureExtractor._save_extraction_hdf5 = lambda *_, **__: None
    for line in sys.stdin:
        job = json.loads(line)
        image, mask = map(sitk.ReadImage, job["files"])
        extractor = RadiomicsFeatureExtractor(job["parameters"], backend="cpu", num_threads=1)
        start = time.process_time()
        maps = extractor.execute(image, mask, spatialMode=True)
        seconds = time.process_time() - start
        assert sum(name.startswith("original") for name in maps) == job["maps"]
        del maps
        print(seconds, flush=True)


@contextmanager
def flash():
    command = [peer_python(), __file__, "serve"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def ask(**job):
            print(json.dumps(job), file=peer.stdin, flush=True)
            return Seconds(peer.stdout.readline())

        yield ask


def region(name):
    from extraction import REGIONS, read

    return read(*next(files for own, *files in REGIONS if own == name))


def all_features(*, mcc):
    from radloom.features.names import enabled_features

    return {family: [name for name in enabled_features(family, None) if mcc or name != "MCC"] for family in CLASSES}


def radloom(radius, features, image, mask, jobs=1, clock=time.process_time):
    from radloom import FeatureExtractor

    extractor = FeatureExtractor(parameters(radius, features))

    def timed():
        """As for the peers, the time to free the maps does not count."""
        start = clock()
        maps = extractor.execute(image, mask, voxelBased=True, jobs=jobs)
        seconds = Seconds(clock() - start)
        assert len(maps) >= 92
        return seconds

    return timed


def against_flash(cases):
    with flash() as peer, TemporaryDirectory() as folder:
        files = [str(Path(folder, name)) for name in ("image.nrrd", "mask.nrrd")]
        for name, mcc, radius, rounds in cases:
            image, mask, voxels = region(name)
            for volume, file in zip((image, mask), files, strict=True):
                sitk.WriteImage(volume, file)
            features, maps = all_features(mcc=mcc), 92 + mcc
            theirs = partial(peer, files=files, parameters=parameters(radius, features), maps=maps)
            seconds = race([theirs, radloom(radius, features, image, mask)], rounds)
            yield row(name, voxels, radius, maps, seconds)


def against_pyradiomics():
    """With its default of one batch, and in batches of 100 voxels, where it is fastest."""
    import radiomics.featureextractor

    radiomics.setVerbosity(60)
    image, mask, voxels = region("brain1")
    for (batch, mcc), radius in product([(-1, False), (-1, True), (100, False)], (1, 2)):
        features = all_features(mcc=mcc)
        theirs = radiomics.featureextractor.RadiomicsFeatureExtractor(parameters(radius, features), voxelBatch=batch)
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            theirs.execute(image, mask, voxelBased=True)
        seconds = [time.process_time() - start, *race([radloom(radius, features, image, mask)], 9)]
        yield row(f"brain1, voxelBatch {batch}", voxels, radius, 92 + mcc, seconds)


def on_two_cores():
    image, mask, voxels = region("UPENN tumour")
    for radius in (1, 2):
        contenders = [radloom(radius, all_features(mcc=True), image, mask, jobs, time.perf_counter) for jobs in (1, 2)]
        yield row("UPENN tumour", voxels, radius, 93, race(contenders, 5))


def row(name, voxels, radius, maps, seconds):
    each = [f"{1e6 * value / voxels:,.1f}" for value in seconds]
    return name, f"{voxels:,}", radius, maps, *each, f"{seconds[0] / seconds[1]:,.2f}"


TABLES = {
    "flash": (
        ["flash-radiomics", "radloom"],
        partial(against_flash, product(["brain slice", "brain1"], (False, True), (1, 2), [3])),
    ),
    "large": (
        ["flash-radiomics", "radloom"],
        partial(against_flash, product(["UPENN tumour"], [False], (1, 2), [1])),
    ),
    "pyradiomics": (["PyRadiomics", "radloom"], against_pyradiomics),
    "cores": (["one core", "two cores"], on_two_cores),
}

if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        serve_flash()
    else:
        for table in sys.argv[1:] or TABLES:
            contenders, rows = TABLES[table]
            print_table(
                ["ROI", "voxels", "radius", "maps", *(f"{each}, µs per voxel" for each in contenders), "ratio"], rows()
            )
