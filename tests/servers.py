"""Real servers on loopback, for as long as a test needs them."""

import os
import socket
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def with_programs(**variables):
    """The environment, with this Python's programs first on the path."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | variables


@contextmanager
def serving(command, health, **options):
    """Runs `command` until the block ends, from the time when the address `health` answers."""
    process = psutil.Popen([str(part) for part in command], **{"env": with_programs()} | options)
    try:
        for _ in range(600):
            assert process.poll() is None, f"{command} ended"
            with suppress(OSError):
                urllib.request.urlopen(health, timeout=5).close()
                break
            time.sleep(0.2)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                each.kill()
        process.wait()
