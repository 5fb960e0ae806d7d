"""extract --verify: both engines on a few of the user's own cases."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from radloom.cohort.cohort import Sources
from radloom.errors import InputError
from radloom.extraction.run import Scans
from radloom.params.extract import Extract
from radloom.runtime.progress import say

_CASES, _SHOWN = 5, 8
_TOLERANCE = 1e-6  # relative; and absolute for values that are 0 in theory


def verify(sources: Sources, params: Extract, jobs: int) -> bool:
    """Whether they agree."""
    if not sources.data.manifest:
        raise InputError("--verify measures images. Name a sheet of them in data.manifest.")
    sheet = sources.sheet
    rows = np.arange(len(sheet.cells))
    sample = replace(sheet, cells=sheet.cells.of_rows(np.isin(rows, np.linspace(0, rows[-1], _CASES).round())))
    tables = {}
    with TemporaryDirectory() as cache:
        for engine in ("pyradiomics", "native"):
            options = {"engine": engine, "sets": ("pyradiomics",), "perturbations": 0, "filters": ()}
            scans = Scans(sources, params.model_copy(update=options), Path(cache), sample)
            tables[engine] = scans.tabulate(scans.measure(jobs))[0].set_axis(sample.ids(sources.data.id)).stack()
    both = pd.DataFrame(tables).dropna(how="all").rename_axis(["case", "feature"])
    size = both.abs().max(axis=1)
    scale = size.where(size > _TOLERANCE, 1)
    difference = (both["native"] - both["pyradiomics"]).abs() / scale
    both["difference"] = difference.fillna(np.inf)  # only one engine has a value
    say(both.nlargest(_SHOWN, "difference").to_string(float_format="{:.10g}".format))
    differing = (both["difference"] > _TOLERANCE).sum()
    where = " docs/pyradiomics.md lists where radloom differs on purpose." if differing else ""
    say(f"{differing:,} of {len(both):,} values differ by more than a relative {_TOLERANCE:g}.{where}")
    return not differing
