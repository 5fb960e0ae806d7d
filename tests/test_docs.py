"""The manual is true: its commands run, its links lead somewhere, and its reference is current."""

import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from servers import free_port, with_programs
from synthetic import write_cohort

from docs.generate import PAGE, page
from radloom.cli import _parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
COMMITTER = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def blocks(name, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / name).read_text("utf-8"), re.DOTALL))


def run(script):
    """Whatever it leaves running is ended."""
    with Path("../said.txt").open("w+") as said:
        command = ["bash", "-ec", f"{script}\necho finished; read"]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": said}
        with psutil.Popen(command, env=with_programs(**COMMITTER), text=True, **streams) as shell:
            printed = []
            while (line := shell.stdout.readline()) and not line.endswith("finished\n"):
                printed.append(line)
            with suppress(psutil.NoSuchProcess):
                for child in shell.children(recursive=True):
                    child.kill()
        said.seek(0)
        assert line, said.read()
    return "".join(printed) + line


@pytest.fixture(autouse=True)
def _in_a_study(monkeypatch):
    Path("study").mkdir()
    monkeypatch.chdir("study")


def test_the_tutorial_and_the_how_tos():
    """The commands of dvc.md run in stages/test_dvc.py, on a smaller study."""
    for folder, cases in (("data", 24), ("new", 4)):
        sheet = pd.read_csv(write_cohort(folder, cases)["data__manifest"])
        sheet = sheet.rename(columns={"id": "Patient ID", "target": "Diagnosis"})
        sheet = sheet.assign(Age=[50 + row * 7 % 23 for row in range(cases)], Sex=list("FFMM") * (cases // 4))
        Path(folder, "manifest.csv").unlink()
        if folder == "data":
            sheet[["Patient ID", "Diagnosis", "Age", "Sex"]].to_excel("data/clinical.xlsx", index=False)
        else:
            sheet.to_csv("new/manifest.csv", index=False)
    run(
        blocks("docs/tutorial.md", "sh").replace(
            "radloom init", "radloom init --set 'cv={folds: 3, repeats: 1, seed: 0}'"
        )
    )
    assert "Predicting Diagnosis" in Path("results/report.html").read_text("utf-8")
    assert len(pd.read_csv("predictions.csv")) == 4

    assert "rollback" in run(blocks("docs/mlflow.md", "sh"))

    answers = run(blocks("docs/prediction.md", "sh").replace("5001", str(free_port())))
    served = list(map(float, re.findall(r'"p_sick": ([\d.e-]+)', answers)))
    assert served == pytest.approx(pd.read_csv("predictions.csv")["p_sick"].tolist(), abs=1e-9)
    answer = run(blocks("docs/serving.md", "sh").replace("8000", str(free_port())))
    assert list(map(float, re.findall(r'"p_sick":([\d.e-]+)', answer))) == pytest.approx(served[:1], abs=1e-6)


def test_moving_from_pyradiomics():
    sheet = pd.read_csv(write_cohort(".", 3)["data__manifest"])
    sheet[["id", "image_t1", "mask"]].set_axis(["ID", "Image", "Mask"], axis=1).to_csv("cases.csv", index=False)
    Path("Params.yaml").write_text("setting: {binWidth: 10, label: 1}\nimageType: {Original: {}, Wavelet: {}}\n")
    for name, source in (("image", "t1"), ("mask", "mask")):
        Path(f"{name}.nii.gz").write_bytes(Path(f"c00/{source}.nii.gz").read_bytes())
    printed = subprocess.check_output([sys.executable, "-c", blocks("docs/pyradiomics.md", "python")])
    run(blocks("docs/pyradiomics.md", "sh"))
    assert pd.read_csv("results/features.csv")["original_shape_Sphericity"][0] == pytest.approx(float(printed))


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_commands_parse_and_links_lead_somewhere(path):
    for line in blocks(path, "sh").replace("\\\n", "").splitlines():
        for command in re.findall(r"(?:^|&& )radloom ((?:(?! &).)*)", line):
            assert _parser().parse_args(shlex.split(command, comments=True)).action
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target = path.parent / file if file else path
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], target


def test_the_reference_of_parameters_is_current():
    assert PAGE.read_text("utf-8") == page(), "Run `make docs`."
