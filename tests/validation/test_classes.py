"""Which values are classes, which class is positive, and which cases are the test set."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import ONE_MODEL, headline, offered, prepared
from synthetic import table, write_table

from radloom.errors import InputError
from radloom.outcomes.classes.labels import known_classes, positive_class, read_classes

pytestmark = pytest.mark.usefixtures("blank_figures")


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("0", "1"),
        ("benign", "Malignant"),
        ("healthy", "AD"),
        ("non-GIST", "GIST"),
        ("no_lung_mets", "lung_mets"),
        ("wildtype", "mutant"),
        ("ER negative", "ER positive"),
        ("HER2-", "HER2+"),
        ("healthy", "not healthy"),
        ("normal", "abnormal"),
        ("LGG", "HGG"),
        ("low grade", "high grade"),
        ("stable", "unstable"),
        ("nein", "ja"),
    ],
)
def test_labels_that_say_which_class_is_positive(negative, positive):
    for counts in ((2, 9), (9, 2)):
        assert positive_class(pd.Series([negative, positive]).repeat(counts), None) == (positive, False)


@given(st.lists(st.text("abG129", min_size=1, max_size=3), min_size=2, max_size=2, unique=True), st.integers(1, 9))
def test_frequency_and_order_never_decide(classes, count):
    targets = pd.Series(classes).repeat([count, 5])
    assert positive_class(targets, None) == positive_class(pd.Series(classes[::-1]), None)


def test_where_the_labels_do_not_say_the_class_is_named_and_can_be_set(radloom):
    params = write_table(table().replace({"A": "G2", "B": "G3"})[10:]) | {"cv__repeats": 1}
    assert "For the other class, set  data.positive: G2" in radloom(*ONE_MODEL, **params)
    assert headline()["positive"] == "G3"
    assert "sensitivity is that for G3" in Path("results/report.html").read_text()
    found = prepared(radloom, **params, data__positive="g2")
    assert (found["outcome"]["positive"], len(found["assumptions"])) == ("G2", 1)


def test_init_says_how_to_set_the_positive_class(radloom):
    Path("data").mkdir()
    write_table(table(), "data/table.csv")
    assert "data.positive: A" in radloom("init")


@pytest.mark.parametrize(
    "word", ["Unknown", "Not collected", "-", "#VALUE!", "[Not Available]", "n.a.", "\u2014", "??"]
)
def test_words_for_no_label(word):
    assert read_classes(pd.Series(["x", word, "y"]), "target").tolist() == ["x", "", "y"]


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["TRUE", "1", "FALSE", "0"], ["1", "1", "0", "0"]),
        (["TRUE", "1.0", "0", "2"], ["1", "1", "0", "2"]),
        (["Yes", "Y", "no", "1"], ["1", "1", "0", "1"]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["+", "-", "++", "?"], ["+", "-", "++", ""]),
        (["none", "mild", "severe"], ["none", "mild", "severe"]),
        (["3", "4a", "4b", "5"], ["3", "4a", "4b", "5"]),
    ],
)
def test_spellings_of_one_class(cells, classes):
    assert read_classes(pd.Series(cells), "target").tolist() == classes


def test_new_cases_may_spell_the_classes_as_truth_values():
    assert known_classes(pd.Series(["TRUE", "no", "2"]), ["0", "1"]).tolist() == ["1", "0", ""]


@pytest.mark.parametrize("pair", [("0", "1"), ("no", "yes")])
def test_an_unheard_of_word_among_answers_is_asked_about(radloom, pair):
    frame = table().replace({"A": pair[0], "B": pair[1]})
    frame.loc[:9, "target"] = "ausstehend"
    without, with_it = offered(radloom("check", **write_table(frame), status=2), "data.classes")
    assert list(prepared(radloom, **write_table(frame), data__classes=without)["strata"]) == list(pair)
    assert len(prepared(radloom, **write_table(frame), data__classes=with_it)["strata"]) == 3


def test_a_stated_class_must_occur(radloom):
    assert "has no 'C'" in radloom("check", **write_table(table()), data__classes="[A, C]", status=2)
    with pytest.raises(InputError, match="applies to two classes"):
        positive_class(pd.Series(list("abc")), "a")


@pytest.mark.parametrize(("column", "marks"), [("train_test", (1, 0)), ("split", (0, 1)), ("not_test", (True, False))])
def test_a_split_of_zeros_and_ones_is_asked_about(radloom, column, marks):
    params = write_table(table().assign(**{column: [marks[0]] * 44 + [marks[1]] * 16})) | {"data__split": column}
    smaller = offered(radloom("check", **params, status=2), "data.external")[0]
    assert prepared(radloom, **params, data__external=smaller)["patients"] == 44


@pytest.mark.parametrize("cells", ["0 1 999", "0 1 -1", "1 2 3 9", "glioma meningioma 99"])
def test_a_code_for_a_missing_label_is_asked_about(cells):
    with pytest.raises(InputError, match=f"and also '{cells.split()[-1]}'"):
        read_classes(pd.Series(cells.split()), "target")


@pytest.mark.parametrize("cells", ["-1 1", "6 7 9", "0 9"])
def test_classes_that_only_look_like_such_codes(cells):
    assert read_classes(pd.Series(cells.split()), "target").tolist() == cells.split()


def test_an_unheard_of_word_beside_two_opposites_is_warned_of(radloom):
    frame = table().replace({"A": "benign", "B": "malignant"})
    frame.loc[:5, "target"] = "unbekannt"
    assert "'unbekannt' is taken for a class" in prepared(radloom, **write_table(frame))["warnings"][0]
    for classes in ("[benign, malignant]", "[benign, malignant, unbekannt]"):
        assert "taken for a class" not in radloom("check", **write_table(frame), data__classes=classes)
