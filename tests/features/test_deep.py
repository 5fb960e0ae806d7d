"""Deep features, with the real facebook/dinov2-small and with tiny untrained encoders. All images are synthetic."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
import torch
import transformers
from cases import features, write_manifest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter
from synthetic import QUICK, itk, lesion, write_cohort

from radloom.features.deep.encoder import Encoder
from radloom.features.deep.views import WINDOWS, Viewer
from radloom.features.deep.weights import FILES, find_weights
from radloom.kubeflow import planning, steps
from radloom.kubeflow.request import Request
from radloom.params.extract import Extract
from radloom.volume import Volume

DEEP = {"extract__sets": "deep", "extract__view_size": 42}  # small views keep the real encoder quick
SCAN, LABELS = lesion(0)
CPU = torch.device("cpu")
TINY = {"num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": 8, "intermediate_size": 8, "patch_size": 8}


@pytest.fixture(scope="module")
def weights():
    return find_weights(Extract(sets="deep"))


def tiny(config=None, folder="encoder", seed=0):
    """An untrained encoder in a folder."""
    torch.manual_seed(seed)
    transformers.AutoModel.from_config(config or transformers.ViTConfig(**TINY)).save_pretrained(folder)
    Path(folder, "preprocessor_config.json").write_text('{"image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}')
    return {"extract__encoder_folder": folder, "extract__view_size": 32}


def one_case():
    return write_manifest(a=(itk(SCAN), itk(LABELS.clip(0, 1))))


def views_of(image, mask, window=None, layout="auto"):
    return Viewer(28, layout, window).on(Volume.from_itk(image))(
        Volume.from_itk(mask).holding(sitk.GetArrayFromImage(mask) > 0)
    )


def test_the_features_are_those_of_transformers_own_processor_and_model(radloom, weights):
    """A square ROI of 28 pixels has a view of 42, which needs no resizing, and covers known shares of the patches."""
    picture = np.random.default_rng(0).integers(0, 256, (60, 70), np.uint8)
    mask = np.zeros_like(picture)
    mask[17:45, 27:55] = 1
    for name, array in {"image": picture, "mask": mask}.items():
        Image.fromarray(array).save(f"{name}.png")
    radloom("extract", **write_manifest(a=("image.png", "mask.png")), **DEEP, extract__window="[0, 255]")

    processor = transformers.BitImageProcessorPil.from_pretrained(weights.folder, do_resize=False, do_center_crop=False)
    model = transformers.AutoModel.from_pretrained(weights.folder)
    with torch.no_grad():
        tokens = model(**processor(Image.fromarray(picture[10:52, 20:62]), return_tensors="pt")).last_hidden_state[0]
    shares = np.outer([1, 2, 1], [1, 2, 1]).ravel() / 16
    assert features().shape == (1, 768)
    np.testing.assert_allclose(features().filter(regex="^deep_view_").iloc[0], tokens[0], atol=2e-4)
    np.testing.assert_allclose(features().filter(regex="^deep_roi_").iloc[0], shares @ tokens[1:].numpy(), atol=2e-4)
    assert json.loads(Path("results/extract.json").read_text())["extraction"]["windows"] == {"image": [0, 255]}


def test_features_do_not_depend_on_the_batch(weights):
    encoder = Encoder(weights, [28, 42], CPU)
    rois = [views_of(*map(itk, lesion(seed)), layout=("auto", "single")[seed % 2]) for seed in range(7)]
    rois[3] = Viewer(42, "auto", None).on(Volume.from_itk(itk(SCAN)))(Volume.from_itk(itk(SCAN)).holding(LABELS > 0))
    alone = pd.DataFrame(encoder.features([views])[0] for views in rois)
    encoder.batch_sizes = {28: 4, 42: 2}
    np.testing.assert_allclose(pd.DataFrame(encoder.features(rois[::-1]))[::-1], alone, atol=1e-4)
    assert alone.std().median() > 0.1


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_gpu_gives_the_features_of_a_cpu(radloom):
    study = write_cohort("data", 12) | {"extract__sets": "deep"}
    for device in ("cpu", "cuda"):
        radloom("extract", f"--out={device}", "--jobs=2", **study, device=device)
    assert torch.cuda.max_memory_allocated() > 0
    np.testing.assert_allclose(features("cuda"), features("cpu"), atol=2e-3)


@given(
    st.sampled_from([(None, 0), (None, -3), (WINDOWS["ct"], -1024), (WINDOWS["pet"], 0)]),
    st.sampled_from([(1, 1, 1), (0.9, 1.1, 2.5), (5, 1, 1)]),
    st.permutations(range(3)),
    st.lists(st.booleans(), min_size=3, max_size=3),
    st.lists(st.integers(0, 9), min_size=6, max_size=6),
)
def test_views_depend_neither_on_the_storage_orientation_nor_on_the_air(modality, spacing, order, flips, pads):
    window, air = modality
    image, mask = itk(SCAN / 20, spacing), itk(LABELS, spacing)

    def restored(volume, value):
        return sitk.Flip(sitk.PermuteAxes(sitk.ConstantPad(volume, pads[:3], pads[3:], value), order), flips)

    assert np.array_equal(views_of(restored(image, air), restored(mask, 0), window), views_of(image, mask, window))


def test_a_view_is_square_in_millimetres_and_shows_its_slice():
    scan, mask = np.full((9, 40, 80), -500.0), np.zeros((9, 40, 80), np.uint8)
    scan[:, ::39], scan[:, :, ::79] = np.arange(80), np.arange(40)[:, None]  # no blank border
    mask[1:7, 15:25, 30:50] = 1  # 10 x 10 mm
    scan[1:7, 15:25, 30:50] = np.array([-150, 50, 250, 250, 1000, 1000])[:, None, None]
    views = views_of(itk(scan, (0.5, 1, 5)), itk(mask, (0.5, 1, 5)), WINDOWS["ct"])
    assert [view.grey[14, 14] for view in views] == pytest.approx([0.4, 0.8, 1.0])
    assert [view.grey[0, 0] for view in views] == pytest.approx([0.2] * 3)
    covered = views[0].coverage
    assert covered.mean() == pytest.approx(1 / 1.5**2, rel=0.02)
    assert covered[14].sum() == pytest.approx(covered[:, 14].sum(), rel=0.02)


def test_thin_slices_are_viewed_along_each_axis_and_one_slice_once():
    scan = gaussian_filter(np.random.default_rng(0).normal(size=(20, 20, 20)), 1)
    mask = (np.linalg.norm(np.indices(scan.shape).T - [9, 10, 11], axis=-1) <= 5).astype(np.uint8)
    planes = np.s_[11], np.s_[::-1, 10], np.s_[::-1, :, 9]  # through the centre, with the head up
    expected = [views_of(itk(scan[at], (1, 1)), itk(mask[at], (1, 1)), (-1, 1))[0] for at in planes]
    np.testing.assert_allclose(views_of(itk(scan, (1, 1, 1)), itk(mask, (1, 1, 1)), (-1, 1)), expected, atol=1e-5)
    alone = views_of(itk(scan[11:12], (1, 1, 1)), itk(mask[11:12], (1, 1, 1)), (-1, 1))
    np.testing.assert_allclose(alone, expected[:1], atol=1e-5)


def test_one_view_is_large_and_three_are_small():
    image = Volume.from_itk(itk(SCAN))
    for layout, sides in {"single": [224], "auto": [112] * 3}.items():
        assert [len(view.grey) for view in Viewer(None, layout, None).on(image)(image.holding(LABELS > 0))] == sides


def test_an_image_without_a_unit_may_have_any_gain_but_ct_and_pet_keep_their_unit(radloom):
    mask = itk(LABELS.clip(0, 1))
    study = write_manifest(a=(itk(SCAN / 64), mask), b=(itk(SCAN / 16), mask)) | tiny() | {"extract__sets": "deep"}
    for preset in ("mri", "ultrasound", "ct", "pet"):
        radloom("extract", **study, extract__preset=preset)
        assert np.allclose(*features().to_numpy(), atol=1e-5) == (preset in ("mri", "ultrasound")), preset


def test_a_cohort_that_would_be_viewed_in_two_ways_is_warned_of(radloom):
    cases = {f"c{thickness}": [itk(array, (1, 1, thickness)) for array in lesion(thickness)] for thickness in (4, 5)}
    study = write_manifest(**cases) | tiny() | {"extract__sets": "deep", "data__regions": "{whole: [1, 2]}"}
    assert "1 of 2 scans have thick slices" in radloom("extract", **study)
    assert "other views" not in radloom("extract", **study, extract__views="parallel")


def test_voxels_without_a_value_and_blank_images_give_finite_features(radloom):
    holed, mask = np.where(np.arange(20) == 3, np.nan, SCAN), itk(LABELS.clip(0, 1))
    study = write_manifest("mha", holed=(itk(holed), mask), blank=(itk(0 * SCAN), mask), negative=(itk(-SCAN), mask))
    radloom("extract", **study, **tiny(), extract__sets="deep", extract__preset="mri")
    assert features().notna().all(axis=None)


def test_a_bundle_predicts_new_scans_with_the_same_features_and_without_the_network(radloom, weights, monkeypatch):
    def refuse(*_):
        raise AssertionError("The network was used.")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    study = write_cohort("data") | DEEP | QUICK | {"extract__sets": "[pyradiomics, deep]", "extract__views": "single"}
    for stage in (["extract"], ["preprocess"], ["train", "--model=logistic"]):
        radloom(*stage, **study)
    assert features().shape == (12, 4 * (107 + 768))
    assert features().filter(like="core__").isna().all(axis=1).tolist() == [False, False, False, True] * 3
    assert "0 of 12" in radloom("extract", **study)

    bundle = "results/models/logistic/bundle"
    recorded = json.loads(Path(bundle, "bundle.json").read_text())["extraction"]["extract"]
    assert (recorded["encoder"], recorded["encoder_digest"]) == (Extract().encoder, weights.digest)
    pd.read_csv("data/manifest.csv")[[False, True] * 6].to_csv("data/new.csv", index=False)
    radloom("predict", bundle, "data/new.csv", "--inputs=inputs.csv")
    inputs = pd.read_csv("inputs.csv", index_col="id").drop(columns="settings_digest")
    np.testing.assert_allclose(inputs, features().loc[inputs.index, inputs.columns], atol=1e-4)

    Path("copy").mkdir()
    for file in FILES:
        Path("copy", file).symlink_to(weights.folder / file)
    radloom("predict", bundle, "data/new.csv", "--out=copy.csv", extract__encoder_folder="copy")
    assert Path("copy.csv").read_text() == Path("predictions.csv").read_text()
    other = tiny()["extract__encoder_folder"]
    assert "other weights" in radloom("predict", bundle, "data/new.csv", extract__encoder_folder=other, status=2)


def test_other_weights_are_measured_anew_and_workers_change_nothing(radloom):
    study = write_cohort("data") | tiny() | {"extract__sets": "deep", "extract__perturbations": 1}
    radloom("extract", **study)
    first = features()
    shutil.copytree("encoder", "moved")
    assert "0 of 12" in radloom("extract", **study | {"extract__encoder_folder": "moved"})
    again = pd.read_parquet("results/repeats.parquet").droplevel(0)
    assert 0 < (again - first).abs().mean(axis=None) < first.abs().mean(axis=None)

    radloom("extract", "--jobs=2", "--out=two", **study)
    np.testing.assert_allclose(features("two"), first, atol=1e-5)
    assert "not checked" not in radloom("preprocess", **study)
    tiny(seed=1)
    assert "extract.encoder_folder" in radloom("preprocess", **study, status=2)
    assert "12 of 12" in radloom("extract", **study)
    assert not np.allclose(features().iloc[0], first.iloc[0])


def test_kubeflows_shards_give_the_same_features(radloom):
    study = write_cohort("data", 8) | tiny() | {"extract__sets": "deep", "cv__folds": 2, "device": "cpu"}
    radloom("extract", **study)
    assignments = [f"{key.replace('__', '.')}={value}" for key, value in study.items()]
    request = Request(None, [*assignments, "kubeflow.case_shards=2"], ["auto"])
    page = SimpleNamespace(path=str(Path("check.html").absolute()), uri="check.html")
    jobs = planning.plan(request.job(Path("out")).text(), page)
    shards = [str(Path(name).absolute()) for name in "ab"]
    for job, shard in zip(jobs["case_shards"], shards, strict=True):
        assert json.loads(job)["params"]["device"] == "cpu"
        steps.extract_cases(job, shard)
    steps.extract(jobs["extract"], shards, str(Path("pods").absolute()), page)
    np.testing.assert_allclose(features("pods"), features(), atol=1e-5)


@pytest.mark.parametrize(
    "config",
    [
        transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1]),
        transformers.Dinov2WithRegistersConfig(**TINY),
        transformers.CLIPConfig(vision_config=TINY, text_config=TINY),
        transformers.SiglipVisionConfig(**TINY),
    ],
    ids=lambda config: config.model_type,
)
def test_other_kinds_of_encoder_serve_too(radloom, config):
    radloom("extract", **one_case(), **tiny(config), extract__sets="deep")
    assert features().shape == (1, 16)
    assert features().notna().all(axis=None)


def test_code_that_comes_with_an_encoder_is_not_run(radloom):
    study = one_case() | tiny() | {"extract__sets": "deep"}
    Path("encoder/own.py").write_text("open('ran', 'w')")
    config = json.loads(Path("encoder/config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    Path("encoder/config.json").write_text(json.dumps(config))
    radloom("extract", **study)
    Path("encoder/config.json").write_text(json.dumps(config | {"model_type": "own"}))
    assert "that transformers knows" in radloom("extract", **study, status=2)
    assert not Path("ran").exists()


def test_unfit_encoders_and_settings_are_refused(radloom, monkeypatch):
    def refusal(**options):
        return radloom("extract", **one_case(), **{"extract__sets": "deep"} | options, status=2)

    assert "differently each time" in refusal(**tiny(transformers.ViTMAEConfig(**TINY | {"image_size": 32})))
    assert "cannot embed" in refusal(**tiny(transformers.BertConfig(**TINY, vocab_size=9)))
    study = tiny()
    config = Path("encoder/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 2}))
    assert "lacks the weights" in refusal(**study)
    Path("encoder/model.safetensors").rename("encoder/pytorch_model.bin")
    assert "has no model.safetensors" in refusal(**study)
    assert "extract.encoder_folder" in refusal(extract__encoder="./encoder")
    assert "black to white" in refusal(extract__window="[400, 40]")
    assert "add deep to extract.sets" in refusal(extract__sets="pyradiomics", extract__views="single")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "Without a connection" in refusal(extract__encoder="facebook/dinov2-small@v0")
    monkeypatch.setattr("radloom.features.deep.weights.find_spec", lambda _: None)
    assert "pip install '.[deep]'" in refusal()


def test_the_default_study_loads_none_of_it():
    one_case()
    script = (
        "import sys; from radloom.cli import main;"
        "assert main(['extract', '--jobs=1', '--set=data.manifest=manifest.csv']) == 0;"
        "assert not {'transformers', 'huggingface_hub', 'torch'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
