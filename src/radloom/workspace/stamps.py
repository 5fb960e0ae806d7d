"""How a study folder depends on the installed radloom.

In the repository, `dvc.yaml` depends on the source folder. In a study that lies outside DVC's reach, so
`init` writes a stamp of the whole package in its place, and a stage under DVC refuses to run on a stale stamp.
"""

import hashlib
import re
import shutil
from pathlib import Path

from radloom.errors import InputError
from radloom.runtime.environment import under_dvc
from radloom.runtime.files import write_bytes
from radloom.runtime.progress import say
from radloom.runtime.stamp import code_stamp, shipped

STAMPS = Path(".radloom")
# The SHA-256 of the dvc.yaml that each earlier release wrote.
_EARLIER_PIPELINES = {"96afe0741aa8ef0e1a5771a32600c1d385fb716047299386e1491beb8a0e3e71"}


def write_pipeline() -> None:
    """Writes `dvc.yaml` into the working folder, or renews that of an earlier release. One that was edited stays."""
    path = Path("dvc.yaml")
    pipeline = shipped("dvc.yaml").replace("code: src/radloom", f"code: {STAMPS.as_posix()}").encode()
    if path.exists():
        present = path.read_bytes().replace(b"\r\n", b"\n")
        if hashlib.sha256(present).hexdigest() not in _EARLIER_PIPELINES:
            if present != pipeline:
                say("dvc.yaml is not this release's, and stays as it is. To renew it, delete it and run init again.")
            return
        say("dvc.yaml was that of an earlier release, and is renewed.")
    shutil.rmtree(STAMPS, ignore_errors=True)
    write_bytes(path, pipeline)


def write_stamps(study: Path) -> None:
    for stamp in _stamps(study):
        write_bytes(stamp, f"{code_stamp()}\n".encode())


def check_stamps() -> None:
    study = Path()
    if not under_dvc() or not (study / STAMPS).is_dir():
        return
    for stamp in _stamps(study):
        if not stamp.is_file() or stamp.read_text().strip() != code_stamp():
            raise InputError(
                "This study was set up with other radloom code than is installed, and its results must not mix the "
                "two.\nRun `radloom init` here to adopt the installed code; `dvc repro` then reruns what it affects."
            )


def _stamps(study: Path) -> set[Path]:
    """A `dvc.yaml` may name paths below `${code}`, as that of 0.1.0 does. Each holds the stamp of the whole package."""
    named = re.findall(r"\$\{code\}/(\w[\w/]*(?:\.py)?)", (study / "dvc.yaml").read_text("utf-8"))
    present = filter(Path.is_file, (study / STAMPS).rglob("[!.]*"))
    return {*present, *(study / STAMPS / name for name in ("code", *named))}
