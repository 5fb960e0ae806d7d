"""New cases that are laid out otherwise than training's, in `predict` and in a server's worker. All are synthetic."""

import asyncio
import errno
import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import SimpleITK as sitk
from dicom_files import write_series
from starlette.requests import Request
from synthetic import itk, lesion
from test_answers import served

from radloom import InputError, load_model
from radloom.prediction.overrides import Overrides
from radloom.serving.bodies import read_fields
from radloom.serving.errors import status_of
from radloom.serving.fields import Fields, Interface
from radloom.serving.options import ServerOptions
from radloom.serving.predictor import Predictor

BUNDLE = Path(__file__).parent / "format1"
P_SICK = pd.read_csv(BUNDLE / "expected.csv", index_col="id")["p_sick"]["c30"]


@pytest.fixture
def case():
    """Its mask has the labels 1 and 2. `whole.nii` has both as 1, as in training."""
    scan, labels = lesion(30, brightness=1)
    for name, array in {"image": scan, "labels": labels, "whole": labels.clip(0, 1)}.items():
        sitk.WriteImage(itk(array), f"{name}.nii")
    return {"id": "c30", "age": 53, "sex": "M", "image": "image.nii", "mask": "labels.nii"}


def zipped_series(**tags):
    write_series("series", sitk.ReadImage("image.nii"), **tags)
    return shutil.make_archive("series", "zip", "series")


@pytest.mark.parametrize(
    ("fields", "regions"), [({"Label": "1.0"}, None), ({"label": 1}, None), ({"Label": 1}, {"whole": [1, 2]})]
)
def test_a_label_counts_in_a_request_where_it_does_in_a_manifest(case, fields, regions):
    model = load_model(BUNDLE)
    (expected,) = model.predict(pd.DataFrame([case | fields]), jobs=1, overrides={"data.regions": regions})["p_sick"]
    answer = served(model, case | fields | {"regions": json.dumps(regions)}, ".")
    assert answer["p_sick"] == pytest.approx(expected)
    assert (expected == pytest.approx(P_SICK, abs=1e-6)) == bool(regions)


def test_the_series_may_have_another_name_than_in_training(case):
    model = load_model(BUNDLE)
    extraction = model.bundle.extraction
    model.bundle = replace(model.bundle, extraction=extraction | {"extract": extraction["extract"] | {"series": "T1"}})
    request = case | {"image": zipped_series(SeriesDescription="axial"), "mask": "whole.nii"}
    with pytest.raises(InputError, match=r'--set "extract\.series=.axial."'):
        served(model, request, ".")

    given = {"extract.series": "axial"}
    answer = served(model, request | {"id": "again"}, ".", Predictor(model.bundle, Overrides.parse(given), 2**30))
    (predicted,) = model.predict(pd.DataFrame([request | {"image": "series"}]), jobs=1, overrides=given)["p_sick"]
    assert [answer["p_sick"], predicted] == pytest.approx([P_SICK, P_SICK], abs=1e-6)


def test_advice_is_an_option_that_works_or_else_to_correct_the_file(radloom, case):
    pd.DataFrame([case]).to_csv("new.csv", index=False)
    said = radloom("predict", BUNDLE, "new.csv", status=2)
    radloom("predict", BUNDLE, "new.csv", *shlex.split(said.partition("Add the option")[2].splitlines()[0]))
    assert pd.read_csv("predictions.csv")["p_sick"][0] == pytest.approx(P_SICK, abs=1e-6)

    pd.DataFrame([case | {"mask": "image.nii"}]).to_csv("new.csv", index=False)
    assert "The model's settings are fixed" in radloom("predict", BUNDLE, "new.csv", status=2)


@pytest.mark.parametrize(
    ("where", "error"),
    [("shutil.copyfileobj", OSError(errno.ENOSPC, "full")), ("radloom.cohort.scans.case.read_scan", MemoryError())],
)
def test_a_full_disk_or_memory_is_not_blamed_on_the_request(case, monkeypatch, where, error):
    def fail(*_, **__):
        raise error

    request = case | {"image": zipped_series(), "mask": "whole.nii"}
    monkeypatch.setattr(where, fail)
    with pytest.raises(InputError) as caught:
        served(load_model(BUNDLE), request, ".")
    assert status_of(caught.value) == 503


def id_in(body, content_type):
    async def receive():
        return {"type": "http.request", "body": body}

    request = Request({"type": "http", "headers": [(b"content-type", content_type)]}, receive)
    fields = asyncio.run(read_fields(request, ServerOptions(), Path()))
    return Interface(load_model(BUNDLE).bundle).case_id(Fields(fields))


def test_an_id_comes_back_as_it_was_meant_or_is_refused():
    form, text = b"application/x-www-form-urlencoded", '{"id": "Müller"}'
    assert id_in(text.encode("utf-8-sig"), b"application/json") == id_in(text.encode(), form) == "Müller"
    with pytest.raises(InputError, match="not in UTF-8"):
        id_in(b"id=M%FCller", form)
