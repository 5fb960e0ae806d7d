"""What git knows of a study's folder."""

import shutil
import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str) -> str | None:
    """What it prints; None if it fails or is not installed."""
    printed = git_bytes(folder, *arguments)
    return None if printed is None else printed.decode(errors="replace").strip()


def git_bytes(folder: Path, *arguments: str, given: bytes = b"") -> bytes | None:
    """As `git`, for content and file names. `given` is its standard input."""
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True, check=False)
    return done.stdout if done.returncode == 0 else None
