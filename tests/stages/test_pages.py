"""The report and the check's page in a real browser."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from synthetic import QUICK, write_cohort

# Appended to a copy of the page; it runs once all has loaded.
PROBE = """<script>addEventListener("load", () => document.body.textContent = JSON.stringify({
    images: [...document.images].map(image => image.naturalWidth),
    sources: [...document.querySelectorAll("[src], link[href]")].map(tag => (tag.src || tag.href).slice(0, 5)),
    fetched: performance.getEntriesByType("resource").map(entry => entry.name),
    overflow: document.documentElement.scrollWidth - innerWidth}))</script>"""
OFFLINE = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
OFFLINE += "--disable-component-update --disable-sync --enable-logging=stderr --window-size=1280,800"


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the path")
def test_the_pages_load_without_error_or_request(radloom, tmp_path):
    radloom("run", "--model=logistic", "--model=volume", **write_cohort("data"), **QUICK)
    root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for page in ("report", "check"):
        copy = tmp_path / f"{page}.html"
        copy.write_bytes(Path(f"results/{page}.html").read_bytes().replace(b' loading="lazy"', b"") + PROBE.encode())
        command = [
            "chromium",
            *OFFLINE.split(),
            *root,
            f"--user-data-dir={tmp_path / page}",
            "--dump-dom",
            copy.as_uri(),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
        found = json.loads(done.stdout.partition("<body>")[2].partition("</body>")[0])
        assert len(found["images"]) > 8
        assert all(found["images"])
        assert set(found["sources"]) == {"data:"}
        assert not found["fetched"]
        assert found["overflow"] <= 0
        assert "CONSOLE" not in done.stderr
