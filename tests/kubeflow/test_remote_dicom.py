"""A pod fetches all that a DICOM cell stands for, from a DVC remote in a local folder."""

from pathlib import Path

import numpy as np
from dicom_files import square, write_rtstruct, write_series
from shell import commit, shell
from synthetic import itk, lesion

from radloom.cohort.scans.images import read_scan
from radloom.kubeflow.cohort import opened
from radloom.params.study import Data


def test_the_companions_of_a_dicom_cell_are_fetched(tmp_path, monkeypatch):
    scan = lesion(0)[0]
    slices = {case: write_series(f"study/data/{case}", itk(scan)) for case in "abc"}
    write_rtstruct("study/data/b/rs.dcm", {"GTV": [square(itk(scan), 4, 4, 9)]})
    shell(f"cd study && git init -q && dvc init -q && dvc remote add -d store {tmp_path}/store")
    shell("cd study && dvc add data && dvc push")
    commit("study")
    for variable in ("DVC_SITE_CACHE_DIR", "GIT_TERMINAL_PROMPT"):  # so that they are restored
        monkeypatch.setenv(variable, "")

    cohort = {"repository": str(tmp_path / "study"), "revision": "HEAD", "folder": "."}
    with opened(cohort, Data(root=Path("data"))) as sources:
        sources.require([Path("data/b/rs.dcm")])
        assert len(list(Path("data/b").iterdir())) == 1
        cells = [slices["a"][3].relative_to("study"), Path("data/b")]
        sources.require(cells)
        for cell in cells:
            np.testing.assert_array_equal(read_scan(cell).volume.array, scan)
        assert not Path("data/c").exists()
