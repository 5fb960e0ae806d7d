"""The environment variables that radloom reads or sets."""

import os
from pathlib import Path

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def use_one_thread() -> None:
    """Before NumPy is imported. The cores go to cases and stacks; on matrices this small, BLAS threads only collide."""
    os.environ.update(ONE_THREAD)


def under_dvc() -> bool:
    """Whether `dvc repro` started this process."""
    return "DVC_ROOT" in os.environ


def folder_of_experiment() -> Path | None:
    """The study's own folder, if this process runs in the copy that `dvc exp run --temp` or `--queue` makes of it."""
    here = Path.cwd()
    copy = next((folder for folder in (here, *here.parents) if (folder / ".dvc").is_dir()), None)
    if not under_dvc() or copy is None:
        return None
    project = Path(os.environ["DVC_ROOT"]).resolve()
    return project / here.relative_to(copy) if copy.is_relative_to(project / ".dvc") else None
