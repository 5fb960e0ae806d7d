"""submit --local: the same graph, with a process in place of each pod."""

import os
import subprocess
import sys
from pathlib import Path

from radloom.errors import InputError
from radloom.kubeflow.errors import PAGE, STOPPED
from radloom.kubeflow.job import SAID
from radloom.kubeflow.request import Request
from radloom.kubeflow.spec import pipeline_for
from radloom.params.models import Network
from radloom.runtime.files import write_bytes
from radloom.runtime.lock import locked
from radloom.runtime.progress import say
from radloom.workspace.freshness import Freshness
from radloom.workspace.layout import Results, protect_inputs


def run_locally(request: Request, out: Path, jobs: int) -> int:
    results, data = Results(out.absolute()), request.params.data
    protect_inputs([data.sheet, data.labels], results.tables)
    root, job = results.cache / "kubeflow", request.job(results.folder)
    if "python3" in str(root):
        raise InputError(f"kfp.local garbles the word python3 in a path, as in {root}. Choose another --out.")
    cluster = request.params.kubeflow.model_copy(update={"retries": 0, "gpu": None})
    write_bytes(root / "study.yaml", pipeline_for(request, cluster).encode())

    command = [sys.executable, "-u", "-P", "-m", "radloom.kubeflow.runner", str(root / "study.yaml"), job.text()]
    command += shared_imports(request)
    environment = os.environ | {"LOKY_MAX_CPU_COUNT": str(jobs), "PYTHONUTF8": "1"}
    error: dict[str, None] = {}  # its lines; several steps may give the same
    with (
        locked(results.locks),
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as runner,
        (root / "log.txt").open("w", encoding="utf-8") as log,
    ):
        for line in (raw.decode(errors="replace").rstrip() for raw in runner.stdout or ()):
            print(line, file=log)
            if STOPPED + PAGE in line:
                write_bytes(results.check_page, Path(line.partition(PAGE)[2]).read_bytes())
                error[f"{PAGE}{Results(out).check_page}"] = None
            elif STOPPED in line:
                error[line.partition(STOPPED)[2]] = None
            elif SAID in line:
                say(line.partition(SAID)[2])
        if runner.wait() == 0:  # `out` may hold the models of earlier runs
            Freshness(request.params, request.models, request.origin, results, jobs).set_aside_outdated(request.models)
    if error:
        raise InputError("\n".join(error))
    say(f"A step failed. See {root / 'log.txt'}" if runner.returncode else f"Results: {out}")
    return int(runner.returncode != 0)


def shared_imports(request: Request) -> list[str]:
    """The modules that several of this study's steps would each import."""
    modules = ["kubeflow.planning", "stages.preprocess", "stages.train", "validation.cross_validate"]
    if any(isinstance(stage, Network) for model in request.models.values() for stage in model.stages):
        modules.append("models.engine")  # with torch
    return [f"radloom.{module}" for module in modules]
