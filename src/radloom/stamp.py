"""Digests of files and of radloom's own code, so that a result is reused only while its inputs stand."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parent


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def release(library: str) -> str:
    """Without its build, such as +cpu: the images for CPU and GPU nodes work on one study."""
    return version(library).partition("+")[0]


def shipped(name: str) -> str:
    """A file of the repository; a wheel carries a copy."""
    copy = PACKAGE / "templates" / name
    return (copy if copy.exists() else PACKAGE.parents[1] / name).read_text("utf-8")


@cache
def code_stamp(part: str) -> str:
    """Of a module or a subpackage, named by its path in the package."""
    path = PACKAGE / part
    files = (
        sorted(file for file in path.rglob("*.*") if file.suffix in (".py", ".html", ".jinja"))
        if path.is_dir()
        else [path]
    )
    return digest([file.read_text("utf-8") if file.exists() else None for file in files])
