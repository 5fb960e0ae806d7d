"""How a study folder depends on the installed radloom.

In the repository, `dvc.yaml` lists source files as dependencies. In a study they lie outside DVC's reach, so
`init` writes a stamp of each in their place, and a stage under DVC refuses to run on stale stamps.
"""

import re
from pathlib import Path

from radloom.errors import InputError
from radloom.stages import under_dvc
from radloom.stages.files import write_bytes
from radloom.stamp import code_stamp

STAMPS = Path(".radloom")


def write_stamps(study: Path) -> None:
    for part in _stamped_parts(study):
        write_bytes(study / STAMPS / part, f"{code_stamp(part)}\n".encode())


def check_stamps() -> None:
    study = Path()
    if not under_dvc() or not (study / STAMPS).is_dir():
        return
    for part in _stamped_parts(study):
        stamp = study / STAMPS / part
        if not stamp.is_file() or stamp.read_text().strip() != code_stamp(part):
            raise InputError(
                "This study was set up with other radloom code than is installed, and its results must not mix the "
                "two.\nRun `radloom init` here to adopt the installed code; `dvc repro` then reruns what it affects."
            )


def _stamped_parts(study: Path) -> set[str]:
    return set(re.findall(r"\$\{code\}/(\w[\w/]*(?:\.py)?)", (study / "dvc.yaml").read_text("utf-8")))
