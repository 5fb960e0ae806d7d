"""IBSI 1's reference values, from the example parameter files and the command line."""

from pathlib import Path

import pandas as pd
import pytest

from radloom.features.ibsi.names import AGGREGATIONS, identify

EXAMPLES = Path(__file__).parents[2] / "examples/ibsi"
COUNTS = {"digital": 482, "A": 346, "B": 346, "C": 210, "D": 210, "E": 210}  # 1,804 in all


@pytest.fixture(scope="module")
def reference(data):
    """The features that have a consensus value."""
    table = pd.read_csv(data / "reference/ibsi/ibsi1_values.csv", dtype={"code": str})
    return table.dropna(subset=["code", "value"]).set_index("tag")


@pytest.mark.parametrize("configuration", COUNTS)
def test_every_reference_value(radloom, data, reference, configuration):
    folder = data / "reference/ibsi"
    image, mask = ("phantom", "mask") if configuration == "digital" else ("ct/image", "ct/mask")
    Path("cases.csv").write_text(f"case,image,mask\nphantom,{folder / image}.nii.gz,{folder / mask}.nii.gz\n")
    radloom("extract", "--params", EXAMPLES / f"{configuration}.yaml", data__manifest="cases.csv", data__id="case")

    expected = reference[reference["configuration"] == configuration].rename(index="ibsi_{}".format)
    found = pd.read_csv("results/features.csv", index_col=0).iloc[0]
    assert len(expected) == COUNTS[configuration]
    assert sorted(found.index) == sorted(expected.index)

    # IBSI accepts a value if it, or its rounding to three significant digits, is within the tolerance.
    compared = expected[["value", "tolerance"]].assign(found=found, rounded=found.map("{:.3g}".format).astype(float))
    errors = compared[["found", "rounded"]].sub(compared["value"], axis=0).abs().min(axis=1)
    failed = compared[~(errors <= compared["tolerance"] * (1 + 1e-9))]
    assert failed.empty, failed.to_string()


def test_identifiers_are_ibsis(reference):
    for tag, row in reference.iterrows():
        feature, aggregation = identify(f"core__t1__ibsi_{tag}")
        assert feature.identifier == row["code"]
        assert AGGREGATIONS[aggregation].identifier == row["aggregation_code"] if aggregation else tag == feature.tag
