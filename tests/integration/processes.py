import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
TOOLS = (ROOT / ".venv/tools").resolve()


def run(*command, **options):
    return subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)


def output(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout.strip()


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.5)
    return found


@contextmanager
def running(command, log, ready=lambda: True):
    """Like `servers.serving`, for servers that do not tell by plain HTTP when they are ready."""
    with log.open("w") as file:
        process = psutil.Popen([str(part) for part in command], stdout=file, stderr=file, stdin=subprocess.DEVNULL)
    try:
        until(lambda: process.poll() is not None or ready())
        assert process.poll() is None, log.read_text()[-5000:]
        yield
    finally:
        for each in [*process.children(recursive=True), process] if process.poll() is None else []:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()
