import pytest
import torch

from radloom.models import arrays

no_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.fixture(params=["numpy", "torch", pytest.param("cuda", marks=[pytest.mark.gpu, no_gpu])])
def device(request, monkeypatch):
    """The second case runs the GPU's code on the CPU."""
    if request.param == "torch":
        monkeypatch.setattr(arrays, "_IN_NUMPY", set())
    return torch.device("cuda" if request.param == "cuda" else "cpu")
