"""`radloom ui`, as a real server on loopback. Docker's socket is a stand-in that only listens."""

import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from servers import free_port, serving, with_programs
from synthetic import QUICK, table, write_table

from radloom.cli import main

BROWSER = ["chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
BROWSER += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1600,800"]


@pytest.fixture(scope="module")
def ui(tmp_path_factory, empty_store):
    folder, port = tmp_path_factory.mktemp("ui"), free_port()
    shutil.copyfile(empty_store, folder / "mlflow.db")
    (folder / "docker").touch(0o755)  # MLflow's server calls the socket only if the program is on the path
    with TemporaryDirectory() as short, socket.socket(socket.AF_UNIX) as docker:
        docker.bind(f"{short}/docker.sock")
        docker.listen()
        docker.setblocking(False)
        environment = with_programs(DOCKER_HOST=f"unix://{short}/docker.sock")
        environment["PATH"] = f"{folder}{os.pathsep}{environment['PATH']}"
        url = f"http://127.0.0.1:{port}"
        with serving(["radloom", "ui", f"--port={port}"], f"{url}/health", cwd=folder, env=environment):
            yield SimpleNamespace(url=url, port=port, folder=folder, docker=docker)


def status(request):
    try:
        with urlopen(request, timeout=60) as answer:
            return answer.status
    except HTTPError as error:
        with error:
            return error.code


def test_docker_is_not_called(ui):
    assert status(ui.url) == 200
    with pytest.raises(BlockingIOError):
        ui.docker.accept()


def test_there_is_no_assistant(ui):
    assert status(f"{ui.url}/ajax-api/3.0/mlflow/assistant/config") == 404


def test_the_page_is_told_to_send_no_telemetry_and_other_sites_are_refused(ui):
    with urlopen(f"{ui.url}/ajax-api/3.0/mlflow/ui-telemetry", timeout=60) as answer:
        assert json.load(answer)["disable_ui_telemetry"]
    assert status(Request(ui.url, headers={"Host": "other.example"})) == 403


def test_a_port_in_use_is_explained(ui, capsys):
    assert main(["ui", f"--port={ui.port}"]) == 2
    assert "Choose another with --port" in capsys.readouterr().err


def test_a_study_is_logged_to_a_server_and_its_first_page_ranks_the_models(radloom, ui, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", ui.url)
    models = "{strong: {kind: logistic}, weak: {kind: logistic, columns: '*f[12]'}}"
    radloom("run", **write_table(table(signal=0.6)), **QUICK, models=models)
    assert list(ui.folder.rglob("report.html"))
    radloom("promote")
    radloom("predict", "models:/radloom@champion", "table.csv")
    assert not Path("mlflow.db").exists()

    if not shutil.which("chromium"):
        pytest.skip("chromium is not on the path")
    root = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [*BROWSER, *root, f"--user-data-dir={tmp_path}/browser", "--virtual-time-budget=9000", "--dump-dom"]
    page = subprocess.run([*command, ui.url], capture_output=True, text=True, check=True, timeout=240).stdout
    metrics = json.loads(Path("results/metrics.json").read_text())
    cells = re.findall(r'row-index="(\d)".*?col-id="metrics.`auc`".*?>(0\.\d+)<', page)
    assert [float(value) for _, value in cells] == [metrics["strong"]["auc"], metrics["weak"]["auc"]]
    assert "mlflow.assistant.chat_panel" not in page
