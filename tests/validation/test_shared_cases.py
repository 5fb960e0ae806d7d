"""Small synthetic tables on which release 0.1.0 reported a wrong result."""

import shutil

import pandas as pd
import pytest
from studies import ONE_MODEL, headline, offered, prepared, record

pytestmark = pytest.mark.usefixtures("blank_figures")


@pytest.fixture
def case(data):
    def copy(name):
        shutil.copyfile(data / "cases" / name / "table.csv", "table.csv")
        return {"data__table": "table.csv", "cv__repeats": 1}

    return copy


@pytest.mark.parametrize(
    ("name", "classes"), [("dash_as_class", ["0", "1"]), ("unknown_as_class", ["mutant", "wildtype"])]
)
def test_no_third_class(radloom, case, name, classes):
    assert list(prepared(radloom, **case(name))["strata"]) == classes


def test_the_disease_is_positive_though_commoner(radloom, case):
    assert prepared(radloom, **case("disease_is_commoner"))["outcome"]["positive"] == "malignant"


@pytest.mark.parametrize(
    ("name", "outcome"), [("outcome_among_clinical", "TTP"), ("outcome_among_unnamed_features", "Recurrence_time")]
)
def test_outcomes_are_no_features(radloom, case, name, outcome):
    assert outcome in radloom(*ONE_MODEL, **case(name))
    assert outcome not in record()["columns"]
    assert headline()["low"] < 0.5


def test_a_patient_in_an_unlisted_column(radloom, case):
    params = case("patient_in_unlisted_column") | {"data__id": "lesion"}
    line = offered(radloom(*ONE_MODEL, **params, status=2), "data.patient")[0]
    assert line.startswith("Hospital No ")
    radloom(*ONE_MODEL, **params, data__patient=line)
    assert headline()["low"] < 0.5


def test_rounded_copies(radloom, case):
    radloom(*ONE_MODEL, **case("rounded_copies"))
    assert record()["patients"] == len(pd.read_csv("table.csv")) / 2
    assert headline()["low"] < 0.5


def test_a_split_in_which_one_is_training(radloom, case):
    params = case("split_one_is_train") | {"data__split": "train_test"}
    line = offered(radloom(*ONE_MODEL, **params, status=2), "data.external")[0]
    assert prepared(radloom, **params, data__external=line)["patients"] == 70
