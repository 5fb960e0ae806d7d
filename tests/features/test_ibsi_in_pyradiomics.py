"""The table of docs/ibsi-pyradiomics.md against IBSI's consensus values."""

import re
from pathlib import Path

import pandas as pd
import pytest

from radloom import FeatureExtractor
from radloom.features.names import FEATURES, REMOVED

PAGE = Path(__file__).parents[2] / "docs/ibsi-pyradiomics.md"
ROWS = re.findall(r"\| (\w+) \| (\w+) \| \w{4} \| `(\w+)` \|", PAGE.read_text())


@pytest.mark.parametrize("space", ["3D", "2_5D"])
def test_the_digital_phantom(data, space):
    folder = data / "reference/ibsi"
    reference = pd.read_csv(folder / "reference_values.csv", index_col="tag")
    classes = {family: list(names) for family, names in FEATURES.items() if family != "shape2D"}
    extractor = FeatureExtractor({"featureClass": classes}, binWidth=1, force2D=space != "3D")
    found = extractor.execute(folder / "phantom.nii.gz", folder / "mask.nii.gz")
    # The two listed departures that show on the phantom.
    found["original_firstorder_Kurtosis"] -= 3
    for axis in ("Major", "Minor", "Least"):
        found[f"original_shape_{axis}AxisLength"] *= (74 / 73) ** 0.5  # the mask has 74 voxels
    for family, name, tag in ROWS:
        suffix = {"shape": "", "firstorder": "", "glcm": f"_{space}_avg", "glrlm": f"_{space}_avg"}
        expected, tolerance = reference.loc[tag + suffix.get(family, f"_{space}"), ["reference value", "tolerance"]]
        value = float(f"{found[f'original_{family}_{name}']:.3g}")  # IBSI compares three significant digits
        assert abs(value - expected) <= tolerance, name


def test_the_table_leaves_out_only_what_ibsi_lacks():
    ours = {
        (family, name) for family, names in FEATURES.items() for name in names if name not in REMOVED.get(family, ())
    }
    others = {name for family, name in ours - {row[:2] for row in ROWS} if family != "shape2D"}
    assert others == {
        "TotalEnergy",
        "StandardDeviation",
        "MCC",
        *(f"Maximum2DDiameter{n}" for n in ("Slice", "Row", "Column")),
    }
