from pathlib import Path

import pytest

from radloom.errors import InputError
from radloom.params.study import Params, load_params


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("cv.fold=3", "cv.fold: unknown key. Did you mean 'folds'"),
        ("modles.mlp.width=3", "Did you mean 'models'"),
        ("models.mlp.widht=3", "widht: unknown key. Did you mean 'width'"),
        ("models.logistic.width=3", "unknown key"),
        ("models.mine.kind=mpl", "Did you mean 'mlp'"),
        ("models.My-Net.kind=mlp", "lower-case"),
        ("models.mlp.latent_size=5", "needs a reducer"),
        ("models.mlp.tune.space={widht: [5]}", "Did you mean 'width'"),
        ("models.mlp.tune.space={width: [0]}", "greater than 0"),
        ("models.autoencoder_mlp.tune.space={latent_size: [5, threshold]}", "takes whole numbers"),
        ("models.two_stage.base={kind: svm, depth: 2}", "depth: unknown key"),
        ("cv.folds=1", "greater than or equal to 2"),
        ("extract.preset=mr", "'mri'"),
        ("extract={preset: raw, spacing: 1}", "applies only to the presets"),
        ("data={table: a, manifest: b}", "Keep one"),
        ("data.regions={a__b: 1}", "single underscores"),
        ("cv={folds: 3, folds: 4}", "given twice"),
        ("cv.folds", "KEY=VALUE"),
    ],
)
def test_errors_are_named(assignment, message):
    with pytest.raises(InputError, match=message):
        load_params(None, [assignment])


def test_names_stay_as_typed():
    params = load_params(None, ["data.exclude=[007, 12, 1_2, 2020-01-01]", "data.positive=no", "extract.wavelet=yes"])
    assert params.data.exclude == ("007", "12", "1_2", "2020-01-01")
    assert (params.data.positive, params.extract.wavelet) == ("no", True)


def test_paths_in_a_file_are_relative_to_it():
    Path("study").mkdir()
    Path("study/p.yaml").write_text("data: {manifest: m.csv, labels: l.csv}\nextract:\n")
    data = load_params(Path("study/p.yaml"), ["data.table=t.csv"]).data
    assert (data.manifest, data.table, data.labels) == (None, Path("t.csv"), Path("study/l.csv"))


def test_a_model_is_a_key_or_a_kind():
    params = load_params(None, ["models={wide: {kind: mlp, width: 300}}"])
    chosen = params.chosen_models(["wide", "logistic"])
    assert [(model.kind, model.predictor_options()) for model in chosen.values()] == [
        ("mlp", {"width": 300}),
        ("logistic", {}),
    ]
    with pytest.raises(InputError, match="Did you mean 'wide'"):
        params.chosen_models(["wid"])


def test_the_shipped_file_shows_the_defaults():
    shipped, defaults = load_params(Path(__file__).parents[1] / "params.yaml"), Params()
    assert shipped.model_copy(update={"data": defaults.data, "models": defaults.models}) == defaults
