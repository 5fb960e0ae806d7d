"""Runs a compiled pipeline with kfp.local. It is a program of its own, because kfp.local replaces `print`.

A new Python for each step would spend most of a small study on imports. So each step's process is forked from a server
that has done them, and there runs the program and the arguments that a pod would.
"""

import os
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import forkserver, get_context
from pathlib import Path
from tempfile import TemporaryDirectory


def run(package: Path, request: str, shared_imports: list[str]) -> None:
    from kfp import components, local
    from kfp.local import subprocess_task_handler

    os.environ["_KFP_RUNTIME"] = "true"  # as in a pod: the steps import only the executor's part of kfp
    forkserver.set_forkserver_preload(["__main__", "kfp.dsl.executor_main", *shared_imports])
    subprocess_task_handler.run_local_subprocess = _fork_step
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(package.parent), enable_caching=True)
    try:
        components.load_component_from_file(str(package))(request=request)
    finally:
        forkserver._forkserver._stop()  # type: ignore[attr-defined]  # else `time` would not count the steps


def _fork_step(full_command: list[str], env_vars: object = None) -> int:
    _sh, _flags, _script, program, *arguments = full_command
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        try:
            process.submit(_execute, program, arguments).result()
        except SystemExit:  # the step has given its message
            return 1
        except Exception:  # with the traceback of the step, or because its process was killed
            traceback.print_exc()
            return 1
    return 0


def _execute(program: str, arguments: list[str]) -> None:
    from kfp.dsl.executor_main import executor_main

    with TemporaryDirectory() as folder:
        module = Path(folder, "ephemeral_component.py")
        module.write_text(program, "utf-8")
        sys.argv[1:] = ["--component_module_path", str(module), *arguments]
        executor_main()


if __name__ == "__main__":
    run(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
