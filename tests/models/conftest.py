from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from fake_gpu import FakeGpu

from radloom.models import engine, pairing
from radloom.models.device import _gpu_failure

no_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.fixture
def fake_gpu(monkeypatch):
    gpu = FakeGpu()
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Fake")
    monkeypatch.setattr(engine, "ThreadPoolExecutor", partial(ThreadPoolExecutor, initializer=gpu.__enter__))
    _forget_the_device()
    with gpu:
        yield gpu
    _forget_the_device()


def _forget_the_device():
    for cached in (_gpu_failure, pairing._cells, pairing._bags):
        cached.cache_clear()


@pytest.fixture(params=["cpu", "fake_gpu", pytest.param("cuda", marks=[pytest.mark.gpu, no_gpu])])
def device(request):
    if request.param == "fake_gpu":
        request.getfixturevalue("fake_gpu")
    return torch.device("cpu" if request.param == "cpu" else "cuda")
