"""`check.html` for 2,500 slices of the brain cohort, today and in 0.1.0: its size, and Chromium's time to load it."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import data_folder, install_release, print_table, race

# isort: split
import pandas as pd
import yaml

CASES = 2500
BROWSER = ["chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
BROWSER += ["--no-sandbox"] if os.geteuid() == 0 else []


def write_page(python, folder):
    cohort = data_folder().resolve() / "cohorts/brain"
    cases = pd.read_csv(cohort / "manifest.csv")[:CASES]
    cases = cases.assign(**{kind: [cohort / path for path in cases[kind]] for kind in ("image", "mask")})
    folder.mkdir()
    cases.to_csv(folder / "cases.csv", index=False)
    data = {"manifest": "cases.csv", "id": "case", "target": "diagnosis"}
    (folder / "params.yaml").write_text(yaml.safe_dump({"data": data, "extract": {"preset": "mri"}}))
    subprocess.run([Path(python).with_name("radloom"), "check"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder / "results/check.html"


def load(page):
    """Chromium takes the screenshot once the page has loaded."""
    with TemporaryDirectory() as profile:
        options = f"--user-data-dir={profile}", f"--screenshot={profile}/page.png"
        subprocess.run([*BROWSER, *options, page.as_uri()], check=True, capture_output=True)


def rows(scratch):
    pages = {
        "0.1.0": write_page(install_release(scratch), scratch / "old"),
        "today": write_page(sys.executable, scratch / "new"),
        "an empty page": scratch / "empty.html",
    }
    pages["an empty page"].touch()
    times = race([partial(load, page) for page in pages.values()], 5)
    for (name, page), seconds in zip(pages.items(), times, strict=True):
        yield name, f"{page.stat().st_size / 1e6:.1f}", f"{seconds:.2f}"


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print_table(["page", "MB", "to start Chromium and load it, s"], rows(Path(folder)))
