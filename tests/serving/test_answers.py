"""A worker's answers are those of `radloom predict`, for each outcome and feature set. All cohorts are synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from synthetic import OUTCOMES, centres, with_outcome, write_cohort, write_table

from radloom import InputError, load_model
from radloom.cohort.scans import scan
from radloom.prediction.overrides import Overrides
from radloom.serving.fields import Fields, Interface, Upload
from radloom.serving.openapi import describe_predict
from radloom.serving.predictor import Predictor

JSON_TYPES = {str: "string", float: "number", bool: "boolean"}


def train(radloom, kind, **params):
    for stage in (["extract"], ["preprocess"], ["train", f"--model={kind}"]):
        radloom(*stage, **params, cv__folds=2, cv__repeats=1)
    return load_model(f"results/models/{kind}/bundle")


def served(model, row, folder, predictor=None):
    """As the server has it answered. The columns of images and masks become uploads."""
    scratch = Path(f"request-{row['id']}")
    scratch.mkdir(exist_ok=True)
    for number, name in enumerate(name for name in row if name.startswith(("image", "mask")) and row[name]):
        (scratch / str(number)).write_bytes(Path(folder, row[name]).read_bytes())
        row = row | {name: Upload(scratch.absolute() / str(number), "", "")}
    interface, predictor = Interface(model.bundle), predictor or Predictor(model.bundle, Overrides(), 2**30)
    answer = {"id": row["id"]} | predictor.answer(interface.submission(Fields(row)), scratch).columns
    answer |= model.identity._asdict()
    described = describe_predict(model.bundle, interface)["responses"]["200"]["content"]["application/json"]["schema"]
    types = {name: JSON_TYPES[type(value)] for name, value in answer.items()}
    assert types == {name: schema["type"] for name, schema in described["properties"].items()}
    return answer


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_table_with_clinical_variables_and_combat(radloom, outcome):
    cases = with_outcome(centres(), outcome, np.tanh(centres()["a__t1__f0"].to_numpy()) / 2)
    params = OUTCOMES[outcome] | {"data__site": "clinic", "data__clinical": "[age, sex]", "prepare__combat": True}
    if outcome == "continuous":
        params |= {"data__transform": "log"}
    model = train(radloom, "ridge", **write_table(cases[5:]), **params)
    new = cases[:5].assign(clinic=["north", "NORTH", "west", "", "east"], age=[50, np.nan, 70, 900000, 60])
    for row, expected in zip(new.to_dict("records"), model.predict(new).to_dict("records"), strict=True):
        assert served(model, row, ".") == pytest.approx(expected, abs=1e-4)
    with pytest.raises(InputError, match="cannot measure images"):
        served(model, {"id": "a", "image": "table.csv"}, ".")


def test_every_feature_set_with_a_ring_a_joined_table_and_an_encoder_elsewhere(radloom, monkeypatch, tmp_path_factory):
    import transformers

    study, elsewhere = write_cohort("data"), tmp_path_factory.mktemp("someone") / "encoder"
    sheet = pd.read_csv("data/manifest.csv").assign(gene=np.arange(12) % 5 / 3)
    sheet[["id", "gene"]].to_csv("genes.csv", index=False)
    tiny = transformers.ViTConfig(num_hidden_layers=1, num_attention_heads=2, hidden_size=8, intermediate_size=8)
    transformers.AutoModel.from_config(tiny).save_pretrained(elsewhere)
    (elsewhere / "preprocessor_config.json").write_text('{"do_normalize": false}')
    params = study | {"extract__encoder_folder": elsewhere, "extract__view_size": 32}
    params |= {"data__joined_table": "genes.csv", "data__features": "gene"}
    params |= {"data__regions": "{whole: [1, 2], ring: {of: whole, from: 0, to: 3}}"}
    model = train(radloom, "logistic", **params, extract__sets="[pyradiomics, ibsi, aerts, rqa, deep]")
    assert str(elsewhere.parent) not in Path("results/models/logistic/bundle/bundle.json").read_text()

    new = sheet[:3].assign(image_t2=["", *sheet["image_t2"][1:3]])
    new.to_csv("data/new.csv", index=False)
    with pytest.raises(InputError, match=r"extract\.encoder_folder"):
        model.predict("data/new.csv", jobs=1)
    expected = model.predict("data/new.csv", jobs=1, overrides={"extract.encoder_folder": str(elsewhere)})
    assert expected["out_of_range"].tolist() == [True, False, False]

    monkeypatch.setattr(scan, "MAX_FILE_VOXELS", scan.MAX_FILE_VOXELS)  # a worker lowers it for good
    predictor = Predictor(model.bundle, Overrides(extract={"encoder_folder": elsewhere}), 2**30)
    predictor.warm_up(Path())
    for row, of_predict in zip(new.to_dict("records"), expected.to_dict("records"), strict=True):
        assert served(model, row, "data", predictor) == pytest.approx(of_predict, abs=1e-5)
    assert served(model, row | {"regions": '{"whole": [2, 1]}'}, "data", predictor) == pytest.approx(
        of_predict, abs=1e-5
    )
