"""What `radloom serve` adds to the extraction of a case, and how it bears load.

    python benchmarks/serving.py [FOLDER] [warm] [load]

A FOLDER keeps the trained models for the next time.
"""

import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import data_folder, print_table
from load import form, load_test, post

# isort: split
import pandas as pd
import psutil

from radloom import Study, load_model
from radloom.cohort.cohort import Sources
from radloom.extraction.case import Entry, Work, examine
from radloom.extraction.plan import make_plan
from radloom.params.study import Data
from radloom.prediction.scans import extraction_params

RADLOOM = [sys.executable, "-m", "radloom"]
SARCOMA = {"diagnosis": "target", "image_t1": "image", "mask_t1": "mask"}
STUDIES = {  # the cohort, new names for its manifest's columns, and the sections `data` and `extract`
    "lung": (
        "lung",
        {},
        {"time": "Time", "event": "Event", "time_unit": "days", "clinical": ["clinical_age"]},
        {"preset": "ct"},
    ),
    "heart": ("cardiac", {"diagnosis": "target"}, {"regions": {"rv": 1, "myocardium": 2, "lv": 3}}, {"preset": "mri"}),
    "sarcoma": ("sarcoma", SARCOMA, {}, {"preset": "mri"}),
    "wavelets": ("sarcoma", SARCOMA, {}, {"preset": "mri", "wavelet": True}),
}


def trained(folder, name):
    """The bundle of `auto` for 40 cases of a cohort, and a sheet of 11 others."""
    cohort, columns, data, extract = STUDIES[name]
    source = data_folder() / "cohorts" / cohort
    sheet = pd.read_csv(source / "manifest.csv").sample(51, random_state=0)
    sheet = sheet.drop(columns=["image_pet", "mask_pet"], errors="ignore").rename(columns=columns | {"case": "id"})
    sheet = sheet.assign(**{column: [str(source / path) for path in sheet[column]] for column in file_columns(sheet)})
    bundle = folder / name / "models/auto/bundle"
    if not bundle.is_dir():
        params = {"data": data | {"manifest": sheet[:40], "patient": "id"}, "extract": extract, "models": {"auto": {}}}
        study = Study(params | {"cv": {"folds": 2, "repeats": 1}}, folder / name, jobs=1)
        study.extract(), study.preprocess(), study.train()
    return bundle, sheet[40:]


def file_columns(columns):
    return [name for name in columns if name.startswith(("image", "mask"))]


def fields_of(case, folder):
    """A row of a manifest as a request. A DICOM series is zipped."""
    paths = {name: Path(case[name]) for name in file_columns(case)}
    for name, path in paths.items():
        if path.is_dir():
            paths[name] = Path(shutil.make_archive(folder / "series", "zip", path))
    return case | {name: path.read_bytes() for name, path in paths.items()}


@contextmanager
def serving(bundle, *options):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with psutil.Popen([*RADLOOM, "serve", bundle, f"--port={port}", *options], stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            yield port, server
        finally:
            server.terminate()


def extraction(bundle, case, regions, folder):
    """A function that does what `radloom extract` does for one case, once it has started and made its plan."""
    pd.DataFrame([case]).to_csv(folder / "case.csv", index=False)
    model = load_model(bundle).bundle
    sources = Sources(Data(manifest=folder / "case.csv", regions=regions or model.extraction["regions"]))
    manifest, plan = make_plan(sources, sources.sheet, extraction_params(model))
    return partial(examine, [Work(manifest.cases[0], Entry(folder, "case"), measuring=True, drawing=False)], plan)


def processor_seconds(server, request, alone):
    """The mean of a request, in the client and the server's processes together, and of `alone`. They take turns."""

    def of_server():
        return sum(sum(process.cpu_times()[:2]) for process in [server, *server.children()])

    request(), alone()
    seconds, rounds, before = [0.0, 0.0], 0, of_server()
    while seconds[1] < 1 or rounds < 11:  # the server's clock ticks only every 10 ms
        for place, contender in enumerate([request, alone]):
            start = time.process_time()
            contender()
            seconds[place] += time.process_time() - start
        rounds += 1
    return (seconds[0] + of_server() - before) / rounds, seconds[1] / rounds


def warm_requests(folder):
    formats = data_folder() / "formats"
    brain = {"id": "1", "image": formats / "upenn_gbm_00002/t2.nii.gz", "mask": formats / "upenn_gbm_00002/seg.nii.gz"}
    structures = next((formats / "dicom_rtstruct_mr/mask").iterdir())
    dicom = {"id": "2", "image": formats / "dicom_rtstruct_mr/image", "mask": structures}
    rows = {
        "lung": [("a cropped CT, survival", None, None)],
        "heart": [("two cropped MRIs, three ROIs each", None, None)],
        "sarcoma": [
            ("a cropped MRI", None, None),
            ("a whole brain MRI", brain, {"roi": [1, 2, 4]}),
            ("a zipped DICOM series and its RTSTRUCT", dicom, None),
        ],
        "wavelets": [("a cropped MRI, with wavelets", None, None)],
    }
    for name, kinds in rows.items():
        bundle, new = trained(folder, name)
        with serving(bundle) as (port, server):
            for title, given, regions in kinds:
                request = alone = 0
                cases = [given] if given else new[:5].to_dict("records")
                for case in cases:
                    body = form(fields_of(case, folder) | ({"regions": json.dumps(regions)} if regions else {}))
                    assert post(port, *body)[0] == 200, post(port, *body)
                    seconds = processor_seconds(
                        server, partial(post, port, *body), extraction(bundle, case, regions, folder)
                    )
                    request, alone = request + seconds[0] / len(cases), alone + seconds[1] / len(cases)
                yield title, f"{1000 * request:.1f}", f"{1000 * alone:.1f}", f"{request / alone:.2f}"


def under_load(folder):
    bundle, new = trained(folder, "heart")
    model = load_model(bundle)
    expected = model.predict(new, jobs=1)[model.outputs].to_dict("records")
    cases = list(zip((fields_of(case, folder) for case in new.to_dict("records")), expected, strict=True))
    with serving(bundle, "--jobs=2", "--max-upload=4") as (port, server):
        for start in range(0, 1000, 200):
            started = time.perf_counter()
            found = load_test(port, cases, 200, too_large=5 * 2**20, start=start)
            rate = 200 / (time.perf_counter() - started)
            memory = sum(process.memory_info().rss for process in [server, *server.children()])
            faulty = found.total() - found["sound"] - found["wrong"]
            yield start + 200, found["sound"], faulty, found["wrong"], f"{rate:.0f}", f"{memory / 2**20:.0f}"


PARTS = {
    "warm": (["case", "request, ms", "extraction, ms", "ratio"], warm_requests),
    "load": (["requests", "answered rightly", "faulty", "wrong", "a second", "memory, MB"], under_load),
}

if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        scratch = Path(next((word for word in sys.argv[1:] if word not in PARTS), temporary)).absolute()
        scratch.mkdir(parents=True, exist_ok=True)
        for part in [word for word in sys.argv[1:] if word in PARTS] or PARTS:
            header, rows = PARTS[part]
            print_table(header, rows(scratch))
