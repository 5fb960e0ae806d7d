"""What the benchmarks share. Import it before NumPy: it sets every library to one thread."""

import json
import os
import platform
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"):
    os.environ[variable] = "1"
# Where these force an older BLAS kernel, they would slow the peers.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

ROOT = Path(__file__).parents[1]
RELEASE = "5783140"  # 0.1.0


def data_folder():
    if "RADLOOM_DATA" not in os.environ:
        sys.exit("Set RADLOOM_DATA to the folder of real data (see docs/development.md).")
    return Path(os.environ["RADLOOM_DATA"])


class Seconds(float):
    """What a contender returns if it keeps its own clock."""


def peer_python():
    if "PEER_PYTHON" not in os.environ:
        sys.exit("Set PEER_PYTHON to a Python that has pictologics (see docs/benchmarks.md).")
    return os.environ["PEER_PYTHON"]


def install_release(folder):
    """Gives the Python of an environment with the release and its locked libraries."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    subprocess.run(["make", "install"], cwd=folder, check=True, capture_output=True)
    return folder / ".venv/bin/python"


@contextmanager
def pictologics(script="peer.py"):
    """A function that has the peer do a job."""
    command = [peer_python(), Path(__file__).with_name(script)]
    environment = os.environ | {"PICTOLOGICS_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as peer:

        def ask(**job):
            print(json.dumps(job), file=peer.stdin, flush=True)
            return Seconds(peer.stdout.readline())

        yield ask


def race(contenders, rounds, clock=time.perf_counter):
    """The median seconds of each function, called in turn so that all meet the same machine, after a warm-up."""
    seconds = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for times, contender in zip(seconds, contenders, strict=True):
            start = clock()
            result = contender()
            times.append(result if isinstance(result, Seconds) else clock() - start)
    return [sorted(times[1:])[rounds // 2] for times in seconds]


def print_table(header, rows):
    print(f"{platform.machine()}, Python {platform.python_version()}\n")
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
