import os

# Tests run side by side, so each keeps to one thread.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="", DVC_NO_ANALYTICS="1")

import gc
import io
import pkgutil
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from radloom.cli import main
from radloom.report import figures
from radloom.report.figures.style import Picture
from radloom.tracking.local_store import prepare_store

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# The tests' libraries make a million lasting objects, which Python would search for cycles again and again.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    """The folder of real, public data."""
    if "RADLOOM_DATA" not in os.environ:
        pytest.skip("RADLOOM_DATA does not name the folder of real data")
    return Path(os.environ["RADLOOM_DATA"]).resolve()


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("MLFLOW_TRACKING_URI", "DVC_ROOT"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """MLflow takes a second to make one, so tests copy it. `test_local_store.py` tests the making."""
    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    prepare_store(f"sqlite:///{path}")
    return path


@pytest.fixture
def blank_figures(request, monkeypatch):
    """Figures are composed from the results, but not rendered, which is half the cost of a small study.

    It is for tests that are not about figures. One that reads them, or has unusual results to draw, is marked `draws`.
    """
    if request.node.get_closest_marker("draws"):
        return
    png = io.BytesIO()
    Image.new("RGB", (1, 1)).save(png, "png")
    blank = Picture(png.getvalue(), b"<svg/>", png.getvalue())
    # All are imported first, or one would keep the patch that it imports from another.
    modules = [import_module(f"{figures.__name__}.{each.name}") for each in pkgutil.iter_modules(figures.__path__)]
    for module in modules:
        if hasattr(module, "picture"):
            monkeypatch.setattr(module, "picture", lambda _: blank)


@pytest.fixture
def radloom(capsys, tmp_path, monkeypatch, empty_store):
    """Runs the command line, checks its exit status and returns what it said. `a__b=c` stands for `--set a.b=c`."""
    # MLflow keeps one store per address for the life of the process, so each test needs its own.
    store = tmp_path / "mlflow.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{store}")

    def run(*arguments, status=0, **parameters):
        uses_store = arguments[0] == "run" and os.environ.get("MLFLOW_TRACKING_URI") == f"sqlite:///{store}"
        if uses_store and not store.exists():
            shutil.copyfile(empty_store, store)
        assignments = [f"--set={key.replace('__', '.')}={value}" for key, value in parameters.items()]
        code = main([arguments[0], "--jobs=1", *map(str, arguments[1:]), *assignments])
        said = capsys.readouterr().err
        assert code == status, said
        return said

    return run
