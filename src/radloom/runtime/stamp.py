"""Digests of files and of radloom's own code, so that a result is reused only while its inputs stand."""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
COMMIT_TAG, UNCOMMITTED_TAG = "mlflow.source.git.commit", "radloom.uncommitted_changes"  # of runs in MLflow
_SHIPPED = PACKAGE / "templates"
_IMPORT = re.compile(r"^ *(from (?:radloom|\.)\S* import (?:\([^)]*\)|.*)|import radloom\b.*)", re.MULTILINE)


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
    copy = _SHIPPED / name
    return (copy if copy.exists() else PACKAGE.parents[1] / name).read_text("utf-8")


@cache
def code_stamp(part: str = "") -> str:
    """Of a file or a whole folder, named by its path in the package. By default, of all of radloom."""
    path = PACKAGE / part
    return _stamp(files_under(path) if path.is_dir() else [path])


@cache
def import_stamp(module: str, apart_from: tuple[str, ...] = ()) -> str:
    """Of `module` and all of radloom that it imports, directly or not, so that no list of files has to be kept.

    `apart_from` names modules or packages that are not followed, because the key holds their results by other means.
    """
    return _stamp(imported_files(module, apart_from))


def imported_files(module: str, apart_from: tuple[str, ...] = ()) -> set[Path]:
    """The sources behind `import_stamp`, with the data files of their packages. Imports in functions count too."""
    if _source_of(module) is None:
        raise ModuleNotFoundError(f"There is no module {module} to stamp.")
    left_out = tuple(f"{name}." for name in apart_from)
    files: set[Path] = set()
    seen, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name in seen or f"{name}.".startswith(left_out):
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])  # its package runs first
        source = _source_of(name)
        if source is not None:
            files.update([source, *_data_files(source)])
            waiting += _imports(source)
    return files


@cache
def _source_of(name: str) -> Path | None:
    """None for what is no module inside radloom. The top `__init__` only offers names, and computes nothing."""
    top, *parts = name.split(".")
    if top != "radloom" or not parts:
        return None
    paths = [Path(folder, *parts) for folder in sys.modules[top].__path__]
    candidates = [file for path in paths for file in (path / "__init__.py", path.with_suffix(".py"))]
    return next(filter(Path.is_file, candidates), None)


@cache
def _imports(source: Path) -> list[str]:
    """The full names that a file imports. Parsing only its import statements is many times as fast."""
    package = ".".join(["radloom", *source.parent.relative_to(PACKAGE).parts])
    names = []
    for text in _IMPORT.findall(source.read_text("utf-8")):
        statement = ast.parse(text).body[0]
        if isinstance(statement, ast.ImportFrom):
            origin = resolve_name("." * statement.level + (statement.module or ""), package)
            names += [f"{origin}.{alias.name}" for alias in statement.names]
        elif isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
    return names


def _data_files(source: Path) -> list[Path]:
    """What a package holds besides code, such as templates. They count as part of its `__init__`."""
    if source.name != "__init__.py":
        return []
    own = [path for path in source.parent.iterdir() if path.suffix != ".py" and not (path / "__init__.py").exists()]
    return [file for path in own for file in files_under(path)]


def files_under(path: Path) -> list[Path]:
    """Without caches, hidden files and the copies that only a wheel has."""
    if path.name.startswith((".", "__pycache__")) or path == _SHIPPED:
        return []
    return [file for inner in path.iterdir() for file in files_under(inner)] if path.is_dir() else [path]


def _stamp(files: Iterable[Path]) -> str:
    return digest(sorted(map(_name_and_digest, files)))


@cache
def _name_and_digest(file: Path) -> tuple[str, str]:
    """The same on every system, whatever its line endings."""
    content = file.read_bytes().replace(b"\r\n", b"\n")
    return file.relative_to(PACKAGE).as_posix(), hashlib.sha256(content).hexdigest()
