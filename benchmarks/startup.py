"""What a fresh process costs: compiling at first use, `radloom --help`, and the memory for a large CT."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import data_folder, peer_python, print_table, race

# isort: split
import numpy as np
import SimpleITK as sitk

RADLOOM = Path(sys.executable).with_name("radloom")
SCRIPT = """
import sys
from {} as Extractor
extractor = Extractor(preCrop=True, additionalInfo=False)
extractor.enableImageTypeByName("Wavelet")
extractor.execute(*sys.argv[1:])
"""
OURS = [sys.executable, "-c", SCRIPT.format("radloom import FeatureExtractor")]
THEIRS = [sys.executable, "-c", SCRIPT.format("radiomics.featureextractor import RadiomicsFeatureExtractor")]


def run(*command, **variables):
    """Its seconds, and its peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def write_ct(folder):
    """Synthetic: noise in a cylinder of tissue, with a lesion of 7 cm."""
    z, y, x = np.ogrid[-150:150, -256:256, -256:256]
    rng = np.random.default_rng(0)
    scan = np.where(x**2 + y**2 < 220**2, rng.integers(-20, 100, (300, 512, 512), np.int16), np.int16(-1000))
    lesion = np.array([(level * 1.5) ** 2 + y[0] ** 2 + (x[0] - 60) ** 2 < 44**2 for level in z.ravel()], np.uint8)
    for name, array in (("ct", scan), ("mask", lesion)):
        image = sitk.GetImageFromArray(array)
        image.SetSpacing((0.8, 0.8, 1.2))
        sitk.WriteImage(image, folder / f"{name}.nii.gz")
    (folder / "manifest.csv").write_text("id,image,mask\n1,ct.nii.gz,mask.nii.gz\n")


def rows(folder):
    helping, importing = race([partial(run, RADLOOM, "--help"), partial(run, sys.executable, "-c", "import numpy")], 9)
    yield "`radloom --help`, s", f"{helping:.2f}", "importing NumPy", f"{importing:.2f}"

    sample = [data_folder() / f"reference/pyradiomics/brain1_{part}.nrrd" for part in ("image", "label")]
    run(*OURS, *sample)
    run(sys.executable, __file__, "--ct", folder)  # apart, since a child's peak memory starts at its parent's
    files = folder / "ct.nii.gz", folder / "mask.nii.gz"
    settings = (f"data.manifest={folder}/manifest.csv", "extract.preset=ct", "extract.wavelet=true")
    os.chdir(folder)
    theirs = f"{run(*THEIRS, *files)[1]:.2f}"
    yield "512 x 512 x 300 CT by `FeatureExtractor`, GB", f"{run(*OURS, *files)[1]:.2f}", "PyRadiomics", theirs
    command = run(RADLOOM, "extract", "--jobs=1", *(f"--set={setting}" for setting in settings))
    yield "the same by `radloom extract`, GB", f"{command[1]:.2f}", "PyRadiomics", theirs

    commands = (*OURS, *sample), (peer_python(), "-c", "import pictologics")
    ours, peer = (run(*command, NUMBA_CACHE_DIR=str(folder / "kernels"))[0] for command in commands)
    yield "first use, with compiling, s", f"{ours:.0f}", "pictologics", f"{peer:.0f}"


if __name__ == "__main__" and "--ct" in sys.argv:
    write_ct(Path(sys.argv[-1]))
elif __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print_table(["cost", "radloom", "against", "its figure"], rows(Path(scratch)))
