"""The choice of a device, and what crosses between it and the host."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import make_classification
from test_engine import classification, reconstruction

from radloom import BlockAutoencoder, ChainClassifier, Study, TwoStageClassifier
from radloom.errors import InputError
from radloom.models.device import choose_device
from radloom.models.engine import train

FAILURES = [
    "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be reported late",
    "The NVIDIA driver on your system is too old (found version 11040).",
]


def test_the_fake_gpu_refuses_what_a_real_one_does(fake_gpu):
    values = torch.ones(3, device="cuda") * 2
    assert values.device.type == "cuda"
    with pytest.raises(RuntimeError, match="same device"):
        values + torch.ones(3)
    with pytest.raises(TypeError, match="convert"):
        values.numpy()
    assert values.cpu().numpy().tolist() == [2, 2, 2]


@pytest.mark.parametrize("failure", FAILURES)
def test_a_gpu_that_cannot_compute_is_an_error_if_asked_for_and_else_a_warning(failure, fake_gpu, monkeypatch):
    def fail(*args, **options):
        raise RuntimeError(failure)

    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(InputError, match=failure[:40]):
        choose_device("cuda")
    with pytest.warns(UserWarning, match=f"The CPU is used.*{failure[:40]}"):
        (trained,) = train([classification(1, "adam")], "auto")
    np.testing.assert_equal(trained.layers, train([classification(1, "adam")], "cpu")[0].layers)


def test_without_a_gpu_auto_takes_the_cpu_in_silence(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert choose_device("auto").type == "cpu"


@pytest.mark.parametrize("make", [classification, reconstruction])
def test_copies_grow_with_the_epochs_only(make, fake_gpu):
    def copies(members, batch_size, epochs):
        task = make(1, "adam")
        task = replace(task, optimiser=task.optimiser._replace(batch_size=batch_size), epochs=epochs, patience=epochs)
        fake_gpu.copies.clear()
        train([task] * members, "cuda")
        return dict(fake_gpu.copies)

    choose_device("cuda")
    few, longer = copies(1, 16, 3), copies(1, 16, 4)
    assert longer["to host"] - few["to host"] == 1  # the held-out losses
    assert copies(5, 16, 3) == few
    assert copies(1, 2, 3)["to host"] == few["to host"]
    assert copies(1, 2, 3)["to GPU"] <= few["to GPU"] + 2  # an epoch without a better loss keeps no weights


def test_two_stages_of_autoencoders_and_mlps_give_the_cpus_result(fake_gpu):
    """From a random start: at the principal components the gradient is rounding error, which Adam scales up."""
    X, y = make_classification(60, 12, n_informative=6, n_classes=3, random_state=0)
    found = {}
    for device in ("cpu", "auto"):
        chain = ChainClassifier(reducer=BlockAutoencoder(latent_size=4, epochs=3, start="random"), latent_size=4)
        found[device] = TwoStageClassifier(chain, device=device).fit(X, y).predict_proba(X)
    assert fake_gpu.copies["to host"]
    np.testing.assert_allclose(found["auto"], found["cpu"], atol=1e-5)


def test_a_study_records_the_device_that_trained_each_model(fake_gpu, tmp_path):
    X, y = make_classification(40, 5, random_state=0)
    pd.DataFrame(X).add_prefix("f").assign(id=range(40), y=y).to_csv(tmp_path / "table.csv", index=False)
    params = {
        "data": {"table": tmp_path / "table.csv", "id": "id", "patient": "id", "target": "y", "features": "f*"},
        "cv": {"folds": 2, "repeats": 1},
        "models": {"mlp": {"epochs": 2}, "logistic": {}},
    }
    study = Study(params, out=tmp_path / "results", jobs=1)
    for stage in (study.extract, study.preprocess, study.search, study.train):
        stage()
    for name, device in {"mlp": "cuda: Fake", "logistic": "cpu"}.items():
        assert json.loads((tmp_path / "results/models" / name / "model.json").read_text())["device"] == device
