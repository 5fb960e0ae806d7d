"""A live `radloom serve` on loopback.

Release 0.1.0 trained the bundle in format1/ on synthetic lesions, and gave expected.csv. Never write them anew.
"""

import asyncio
import gzip
import hashlib
import io
import json
import re
import socket
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pydicom
import pytest
import requests
import schemathesis
import SimpleITK as sitk
from dicom_files import square, write_rtstruct, write_seg, write_series
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from servers import free_port, serving, with_programs
from starlette.requests import Request
from synthetic import itk, lesion

from benchmarks.load import form, load_test, post
from radloom import load_model
from radloom.serving.app import Endpoints
from radloom.serving.errors import TooLargeError
from radloom.serving.options import ServerOptions
from radloom.serving.uploads import Unpacker

BUNDLE = Path(__file__).parent / "format1"
EXPECTED = pd.read_csv(BUNDLE / "expected.csv", index_col="id")
IDENTITY = {
    "model_name": "logistic",
    "model_version": "local",
    "model_digest": hashlib.sha256((BUNDLE / "bundle.json").read_bytes()).hexdigest(),
}
TOKEN = {"Authorization": "Bearer the-token"}
OF_A_VIEWER = {
    "README": "BMI",
    "log.gz": gzip.compress(b"log"),
    "a/logo.jpg": b"\xff\xd8\xff",
    "logo.jpg": b"\xff\xd8\xff",
}


@dataclass
class Server:
    port: int
    folder: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def predict(self, fields, status=200):
        body, headers = form({name: value for name, value in fields.items() if value is not None})
        return self.send(body, headers, status)

    def predict_json(self, fields, status=200):
        return self.send(json.dumps(fields), {"Content-Type": "application/json"}, status)

    def send(self, body, headers, status):
        found, answer = post(self.port, body, headers | TOKEN)
        assert found == status, answer
        assert answer.items() >= IDENTITY.items()
        assert str(self.folder) not in str(answer)
        return answer

    def get(self, path):
        return requests.get(self.url + path, headers=TOKEN)

    @property
    def process(self):
        (found,) = (each for each in psutil.Process().children() if f"--port={self.port}" in each.cmdline())
        return found

    @property
    def worker(self):
        (found,) = (each for each in self.process.children() if "spawn_main" in " ".join(each.cmdline()))
        return found


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(free_port(), tmp_path_factory.mktemp("server"))
    (server.folder / "tmp").mkdir()
    options = [f"--port={server.port}", "--max-upload=1", "--max-unpacked=2", "--audit-log=audit.log", "--timeout=20"]
    variables = with_programs(RADLOOM_TOKEN="the-token", TMPDIR=str(server.folder / "tmp"))
    with (server.folder / "said.txt").open("w") as said:
        command = [sys.executable, "-m", "radloom", "serve", BUNDLE, *options]
        with serving(command, f"{server.url}/health", env=variables, cwd=server.folder, stderr=said):
            yield server


def images(number=30):
    scan, labels = lesion(number, brightness=1 + number % 2)
    return itk(scan), itk(labels.clip(0, 1))


def saved(image, name):
    sitk.WriteImage(image, name)
    return Path(name).read_bytes()


def case(number=30, ending="nii.gz"):
    scan, mask = images(number)
    files = {"image": saved(scan, f"image.{ending}"), "mask": saved(mask, f"mask.{ending}")}
    return {"id": f"c{number}", "age": 50 + number * 7 % 23, "sex": "FFMM"[number % 4]} | files


def zipped(members, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(str(name), data)
    return content.getvalue()


def series():
    """Case 30 as DICOM: its files, and a zip file of them."""
    files = write_series("series", images()[0])
    return files, zipped({file: file.read_bytes() for file in files} | OF_A_VIEWER)


def by_predict(**columns):
    return load_model(BUNDLE).predict(pd.DataFrame([{"id": "c30", "age": 53, "sex": "M"} | columns]), jobs=1).iloc[0]


@pytest.mark.parametrize(("number", "ending"), [(30, "nii.gz"), (31, "nii"), (32, "nrrd"), (33, "mha")])
def test_it_answers_as_the_release_that_trained_the_bundle_did(server, number, ending):
    answer = server.predict(case(number, ending))
    expected = {"id": f"c{number}", "out_of_range_reason": ""} | EXPECTED.loc[f"c{number}"].to_dict() | IDENTITY
    assert answer == pytest.approx(expected, abs=1e-6)


def test_a_zipped_series_with_a_seg_or_an_rtstruct(server):
    (scan, mask), (files, archive) = images(), series()
    seg = write_seg("seg.dcm", files, {"tumour": sitk.GetArrayFromImage(mask)})
    answer = server.predict(case() | {"image": archive, "mask": seg.read_bytes()})
    assert answer["p_sick"] == pytest.approx(EXPECTED["p_sick"]["c30"], abs=1e-6)

    outline = [square(scan, number, 5, 14) for number in range(3, 9)]
    structures = write_rtstruct("series/structures.dcm", {"GTV": outline})
    expected = by_predict(image="series", mask=str(structures)).to_dict()
    assert server.predict(case() | {"image": archive, "mask": structures.read_bytes()}) == pytest.approx(expected)
    together = zipped({file: file.read_bytes() for file in Path("series").iterdir()})
    assert server.predict(case() | {"image": together, "mask": together}) == pytest.approx(expected)

    several = write_rtstruct("several.dcm", {"Body": [square(scan, 1, 1, 18)], "GTV-1": outline})
    fields = case() | {"image": archive, "mask": several.read_bytes()}
    assert "'Body', 'GTV-1'" in server.predict(fields, 422)["detail"]
    assert server.predict(fields | {"regions": '{"tumour": ["GTV-1"]}'}) == pytest.approx(expected)


def test_a_picture_and_a_zip_file_of_slices(server):
    scan, mask = (sitk.GetArrayFromImage(image).astype(np.uint16) for image in images())
    archives = {}
    for name, array in {"image": scan, "mask": mask}.items():
        Path(name).mkdir()
        files = {
            f"{name}/{n}.png": saved(sitk.GetImageFromArray(each), f"{name}/{n}.png") for n, each in enumerate(array)
        }
        archives[name] = zipped(files)
    assert server.predict(case() | archives) == pytest.approx(by_predict(image="image", mask="mask").to_dict())
    one = {name: f"{name}/6.png" for name in archives}
    answer = server.predict(case() | {name: Path(path).read_bytes() for name, path in one.items()})
    assert answer == pytest.approx(by_predict(**one).to_dict())
    assert "missing or far outside the training range" in answer["out_of_range_reason"]


def test_features_must_state_the_models_settings(server, radloom):
    pd.DataFrame([case() | {"image": "image.nii.gz", "mask": "mask.nii.gz"}]).to_csv("new.csv", index=False)
    radloom("predict", BUNDLE, "new.csv", "--inputs=inputs.csv")
    (row,) = pd.read_csv("inputs.csv").to_dict("records")
    for answer in (server.predict_json(row), server.predict(row)):
        assert answer["p_sick"] == pytest.approx(EXPECTED["p_sick"]["c30"], abs=1e-6)
    assert server.get("/model").json()["settings_digest"] == row["settings_digest"]

    radloom("extract", data__manifest="new.csv", extract__bin_width=0.5)
    other = json.loads(Path("results/extract.json").read_text())["extraction"]["settings_digest"]
    assert "other settings" in server.predict_json(row | {"settings_digest": other}, 422)["detail"]
    assert "do not say how" in server.predict_json(row | {"settings_digest": None}, 422)["detail"]
    radloom("extract", data__manifest="new.csv")
    same = json.loads(Path("results/extract.json").read_text())["extraction"]["settings_digest"]
    assert same == row["settings_digest"]

    features = [name for name in row if name.startswith("original")]
    assert "no features" in server.predict_json(row | dict.fromkeys(features), 422)["detail"]
    for value in (1e308, -1e308, float("inf"), float("nan")):  # `post` refuses an answer that holds NaN
        body = json.dumps(row | dict.fromkeys(features[:50], value))
        status, answer = post(server.port, body, TOKEN | {"Content-Type": "application/json"})
        assert status == 422 or answer["out_of_range"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": None}, "The field id must name the case"),
        ({"mask": None}, "nor the file mask"),
        ({"age": None}, "lacks 1 of the model's inputs: age"),
        ({"age": "old"}, "age is 'old', which is not a number"),
        ({"age": b"53"}, "age must be one number or text"),
        ({"sex": "X"}, "training had F, M"),
        ({"image": b""}, "image: it is empty"),
        ({"image": b"text"}, "image: it is in no known format"),
        ({"image": gzip.compress(b"text")}, "is no NIfTI file"),
        ({"image": zipped({"a.txt": "text"})}, "holds no image"),
        ({"image": zipped({"a.dcm": "text"})[:-9]}, "cut short"),
        ({"image": zipped({"a.dcm": "text"}, zipfile.ZIP_BZIP2)}, "plain zip file"),
        ({"mask": ""}, "no features"),
        ({"regions": "[" * 3000}, "not JSON"),
        ({"regions": '{"tumour": [7]}'}, "the mask lacks this region"),
        ({"regions": '{"a": [1], "b": [1]}'}, "must name the model's regions"),
    ],
)
def test_bad_input_gets_422_with_the_cause(server, change, message):
    answer = server.predict(case() | change, 422)
    assert message in answer["detail"]
    assert answer["id"] == change.get("id", "c30")


@pytest.mark.parametrize(("age", "is_flagged"), [(75, False), (200, True), (-5, True)])
def test_one_clinical_value_far_out_is_flagged(server, age, is_flagged):
    assert (f"age ({age}," in server.predict(case() | {"age": age})["out_of_range_reason"]) == is_flagged


def test_a_missing_clinical_value_is_sent_empty(server):
    answer = server.predict(case() | {"age": "", "sex": "N/A"})
    assert answer == pytest.approx(by_predict(image="image.nii.gz", mask="mask.nii.gz", age=np.nan, sex="").to_dict())


def test_a_form_that_lost_its_end_or_repeats_a_field_is_refused(server):
    body, headers = form(case() | {"regions": '{"tumour": [1]}'})
    assert "cut short" in server.send(body[:-45], headers, 422)["detail"]
    assert "given twice" in server.send(body.replace(b'name="regions"', b'name="age"'), headers, 422)["detail"]


@pytest.mark.parametrize(
    ("ending", "line"),
    [
        ("nhdr", "data file: {}"),
        ("nhdr", "DataFile: {}"),
        ("nhdr", "data file: LIST\n{}"),
        ("mhd", "ElementDataFile = {}"),
        ("mhd", "Comment =\nElementDataFile = LOCAL\nElementDataFile = {}"),
    ],
)
def test_a_header_cannot_name_a_file_of_the_server(server, ending, line):
    header = saved(images()[0], f"secret.{ending}").decode()
    header = re.sub(r"(data file:|ElementDataFile =).*", line.format(Path("secret.raw").absolute()), header).encode()
    for upload in (header, zipped({"image.nrrd": header})):
        assert "header does not hold its voxels" in server.predict(case() | {"image": upload}, 422)["detail"]


def test_neither_a_field_nor_an_archive_can_name_a_file_of_the_server(server):
    fields, path = case(), Path("image.nii.gz").absolute()
    assert "opens no path" in server.predict(fields | {"image": path}, 422)["detail"]
    assert "opens no path" in server.predict_json(fields | {"image": str(path), "mask": str(path)}, 422)["detail"]
    for name in (Path("out.nii.gz").absolute(), "../../out.nii.gz", r"a\..\..\out.nii.gz"):
        assert "leads out" in server.predict(fields | {"image": zipped({name: fields["image"]})}, 422)["detail"]
    link = zipfile.ZipInfo("image.nii.gz")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile("link.zip", "w") as archive:
        archive.writestr(link, str(path))
    assert "holds no image" in server.predict(fields | {"image": Path("link.zip").read_bytes()}, 422)["detail"]

    files = {"image": (str(Path("out.nii.gz").absolute()), fields.pop("image")), "mask": ("../m", fields.pop("mask"))}
    assert requests.post(f"{server.url}/predict", fields, files=files, headers=TOKEN).ok
    assert not Path("out.nii.gz").exists()


def test_uploads_and_what_they_unpack_to_are_limited(server):
    assert "larger than 1 MB" in server.predict(case() | {"image": bytes(2**20)}, 413)["detail"]
    body, headers = form(case() | {"image": bytes(2**20)})
    server.send(iter([body[:1000], body[1000:]]), headers, 413)  # in chunks, without a stated length

    large = sitk.Image(128, 128, 128, sitk.sitkInt16)
    deflated = pydicom.dcmread(series()[0][0])
    deflated.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    deflated.PixelData = bytes(3 * 2**20)
    deflated.save_as("deflated.dcm")
    for upload in (
        zipped({"a.dcm": bytes(3 * 2**20)}),
        saved(large, "large.nii.gz"),
        Path("deflated.dcm").read_bytes(),
    ):
        assert "unpacks to more than 2 MB" in server.predict(case() | {"image": upload}, 413)["detail"]
    many = zipped(dict.fromkeys(range(20_001), ""), zipfile.ZIP_STORED)
    Path("many").write_bytes(many)  # it is more than this server takes
    with pytest.raises(TooLargeError, match="more than 20,000 files"):
        Unpacker(2**30).readable(Path("many"), "")
    sitk.WriteImage(large, "large.nrrd", useCompression=True)
    assert "voxels; the limit" in server.predict(case() | {"image": Path("large.nrrd").read_bytes()}, 422)["detail"]


def test_the_token_guards_all_but_health_and_the_description(server):
    for headers in ({}, {"Authorization": "Bearer other"}, {"Authorization": "Basic the-token"}):
        assert requests.post(f"{server.url}/predict", json={}, headers=headers).status_code == 401
        for path in ("/model", "/drift", "/metrics"):
            assert requests.get(server.url + path, headers=headers).status_code == 401
    assert requests.get(f"{server.url}/health").json() == {"status": "ok"} | IDENTITY
    listening = [each.laddr.ip for each in server.process.net_connections() if each.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1"]


def test_the_openapi_page_needs_no_other_host(server):
    page = requests.get(f"{server.url}/docs").text
    addresses = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(addresses) == 3
    assert all(address.startswith(server.url) for address in addresses)
    assert all(requests.get(address).ok for address in addresses)
    assert '"validatorUrl": null' in page
    bodies = requests.get(f"{server.url}/openapi.json").json()["paths"]["/predict"]["post"]["requestBody"]["content"]
    assert bodies["multipart/form-data"]["schema"]["required"] == ["id", "image", "mask", "age", "sex"]


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_schemathesis_finds_no_server_error(server, mode):
    description = requests.get(f"{server.url}/openapi.json").json()
    bodies = description["paths"]["/predict"]["post"]["requestBody"]["content"]
    features, digest = bodies["application/json"]["schema"], server.get("/model").json()["settings_digest"]
    # Most features are fixed, since drawing a hundred is slow. With the right digest, requests reach the model.
    fixed = {name: 1 for name in features["required"][4:] if name.startswith("original")} | {"settings_digest": digest}
    features["required"] = [name for name in features["required"] if name not in fixed]
    features["properties"] = {name: features["properties"][name] for name in features["required"]}
    operation, statuses = schemathesis.openapi.from_dict(description)["/predict"]["POST"], set()
    checks = [schemathesis.checks.not_a_server_error, schemathesis.checks.response_schema_conformance]

    @settings(suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode))
    def send(generated):
        if generated.media_type == "application/json" and isinstance(generated.body, dict):
            generated.body = fixed | generated.body
        statuses.add(generated.call_and_validate(base_url=server.url, headers=TOKEN, checks=checks).status_code)

    send()
    assert (200 if mode == schemathesis.GenerationMode.POSITIVE else 422) in statuses


@pytest.mark.parametrize("ending", ["nii", "nrrd", "mha", "zip"])
def test_no_damage_to_a_header_gives_a_server_error(server, ending):
    fields = case(ending=ending) if ending != "zip" else case() | {"image": series()[1]}

    @settings(max_examples=15)
    @given(st.dictionaries(st.integers(-150, 350), st.integers(0, 255), min_size=1, max_size=4))
    def send(changes):
        damaged = bytearray(fields["image"])
        for place, byte in changes.items():
            damaged[place] = byte
        body, headers = form(fields | {"image": bytes(damaged)})
        assert post(server.port, body, headers | TOKEN)[0] in (200, 413, 422)

    send()


def test_under_load_each_answer_is_that_of_its_case_and_nothing_is_kept(server):
    cases = [(case(number), EXPECTED.loc[f"c{number}", ["p_sick"]].to_dict()) for number in range(30, 34)]
    before = [process.memory_info().rss for process in (server.process, server.worker)]
    found = load_test(server.port, cases, 100, too_large=2**20, headers=TOKEN)
    assert (found["sound"], found["wrong"], len(found)) == (90, 0, 6)
    for process, memory in zip((server.process, server.worker), before, strict=True):
        assert process.memory_info().rss < memory + 30 * 2**20
        assert not [file for file in process.open_files() if file.path.startswith(str(server.folder / "tmp"))]
    assert {path.name for path in server.folder.rglob("*")} == {"tmp", "audit.log", "said.txt"}
    assert "Traceback" not in (server.folder / "said.txt").read_text()


def test_the_audit_log_and_the_metrics_count_a_request_and_hold_none_of_its_values(server):
    def counts():
        families = text_string_to_metric_families(server.get("/metrics").text)
        return {(each.name, each.labels.get("status")): each.value for family in families for each in family.samples}

    server.predict(case())
    before, fields = counts(), case() | {"id": 'a "case"', "age": 123456.789}
    answer = server.predict(fields)
    assert "age (1.235e+05" in answer["out_of_range_reason"]
    server.predict(fields | {"age": "123456 years"}, 422)
    for key in (
        ("radloom_requests_total", "200"),
        ("radloom_requests_total", "422"),
        ("radloom_out_of_range_total", None),
    ):
        assert counts()[key] == before.get(key, 0) + 1

    log = server.folder / "audit.log"
    answered, refused = map(json.loads, log.read_text().splitlines()[-2:])
    assert (answered["id"], answered["status"], refused["status"], refused["answer"]) == ('a "case"', 200, 422, None)
    assert answered["answer"] == {key: answer[key] for key in ("p_sick", "p_well", "prediction", "out_of_range")}
    assert answered["files_sha256"]["mask"] == hashlib.sha256(fields["mask"]).hexdigest()
    assert answered.items() >= IDENTITY.items()
    assert not re.search(r"original_|123456[. ]|1\.235e|the-token", log.read_text())
    assert log.stat().st_mode & 0o077 == 0


def test_drift_is_reported_once_enough_different_cases_show_it(server):
    def fainter(number):
        scan, labels = lesion(number, brightness=0.3)
        return case(number) | {
            "image": saved(itk(scan), "image.nii.gz"),
            "mask": saved(itk(labels.clip(0, 1)), "m.nii"),
        }

    server.predict(fainter(40))
    before = server.get("/drift").json()["cases"]
    server.predict(fainter(40) | {"id": "again"})
    assert server.get("/drift").json()["cases"] == before
    for number in range(41, 80):
        server.predict(fainter(number))
    drift = server.get("/drift").json()
    assert (drift["status"], drift["compared_with"], drift["cases"]) == ("drift", "training range", before + 39)
    assert f"radloom_drifted_inputs {drift['drifted_inputs']}.0" in server.get("/metrics").text


def test_a_worker_that_dies_costs_only_its_request(server):
    fields, worker = case(), server.worker
    body, headers = form(fields)
    worker.suspend()
    with ThreadPoolExecutor() as client:
        waiting = client.submit(server.send, body, headers, 503)
        while not any((server.folder / "tmp").glob("*/*")):
            time.sleep(0.01)
        time.sleep(0.2)
        assert server.get("/health").ok
        worker.kill()
        assert "worker died" in waiting.result()["detail"]
    assert server.predict(fields)["p_sick"] == pytest.approx(EXPECTED["p_sick"]["c30"], abs=1e-6)


def test_a_slow_upload_and_a_full_audit_log_get_no_prediction():
    model, options = load_model(BUNDLE), ServerOptions(timeout=0.05)
    scope = {"type": "http", "headers": [(b"content-type", b"application/json")]}

    def status(audit_log):
        request = Request(scope, asyncio.Event().wait)  # its body never comes
        return asyncio.run(Endpoints(model, options, None, audit_log).predict(request)).status_code

    assert status(io.BytesIO()) == 408
    with Path("read-only.log").open("a"), Path("read-only.log").open("rb") as unwritable:
        assert status(unwritable) == 503


def test_a_server_that_cannot_start_says_why(radloom, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = f"--port={taken.getsockname()[1]}"
        assert "cannot listen" in radloom("serve", BUNDLE, port, status=2)
        assert "all parameters but data.regions" in radloom("serve", BUNDLE, port, extract__preset="ct", status=2)
        monkeypatch.setenv("RADLOOM_TOKEN", "")
        assert "token is empty" in radloom("serve", BUNDLE, port, status=2)
