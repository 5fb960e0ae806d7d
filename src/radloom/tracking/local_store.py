"""MLflow's SQLite store: made and migrated in one transaction, and kept right when a study is moved or copied."""

import sqlite3
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from alembic.script import ScriptDirectory
from mlflow.store import db_migrations
from mlflow.store.tracking import DEFAULT_LOCAL_FILE_AND_ARTIFACT_PATH
from sqlalchemy import make_url

from radloom.errors import InputError
from radloom.runtime.process import environment
from radloom.tracking import LOCAL_STORE

_WAIT = 120  # seconds, for another process that is preparing the same store
_FILLED_BY_MIGRATIONS = ("alembic_version", "workspaces")


def prepare_store(uri: str) -> None:
    """Call it before MLflow opens `uri`. It leaves anything but a SQLite file alone."""
    name = make_url(uri).database if uri.startswith("sqlite:") else None
    if not name:
        return
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT)) as database:
            _migrate(database, path)
        if uri == LOCAL_STORE:
            _follow_moved_store()
    except sqlite3.OperationalError as error:
        raise InputError(f"{path} cannot be used ({error}). Check its permissions and the disk's space.") from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged ({error}). {_way_out(path)}") from None


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    """MLflow migrates in many transactions, and cannot go on from the middle of one. So it is given a copy."""
    if _is_current(database):
        return
    database.executescript("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; COMMIT")  # held until it is closed
    if _is_current(database):  # another process was first
        return
    in_memory = f"file:{uuid4().hex}?mode=memory&cache=shared"  # in a file, each step would wait for the disk
    with closing(sqlite3.connect(in_memory, uri=True)) as copy:
        if _holds_records(database):  # else it is new or half made, and nothing is lost by starting again
            database.backup(copy)
        try:
            _open_with_mlflow(f"sqlite:///{in_memory}&uri=true")
        except Exception as error:  # a migration can fail in any way
            cause = str(error).partition("\n")[0]
            raise InputError(f"MLflow cannot open {path}: {cause}\n{_way_out(path)}") from None
        copy.backup(database)  # one transaction, which SQLite rolls back if the process dies


def _open_with_mlflow(uri: str) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with environment({"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "QueuePool"}):  # as for a file
        SqlAlchemyStore(uri, DEFAULT_LOCAL_FILE_AND_ARTIFACT_PATH).engine.dispose()


def _way_out(path: Path) -> str:
    return (
        f"The file is unchanged. To start a new store and keep this one, rename it to {path.name}.old; "
        "`radloom register` then logs the study again."
    )


def _tables(database: sqlite3.Connection) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]


def _is_current(database: sqlite3.Connection) -> bool:
    if "alembic_version" not in _tables(database):
        return False
    (revision,) = database.execute("SELECT max(version_num) FROM alembic_version").fetchone()
    return revision == ScriptDirectory(str(Path(db_migrations.__file__).parent)).get_current_head()


def _holds_records(database: sqlite3.Connection) -> bool:
    tables = [name for name in _tables(database) if not name.endswith(_FILLED_BY_MIGRATIONS)]
    return any(database.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchall() for name in tables)


def _follow_moved_store() -> None:
    """MLflow keeps absolute paths. Point them at `mlruns/` beside `mlflow.db`, where the folders have come along."""
    with closing(sqlite3.connect("mlflow.db", timeout=30)) as database, database:
        for number, old in database.execute("SELECT experiment_id, artifact_location FROM experiments").fetchall():
            here = Path("mlruns", str(number)).absolute()
            if here.is_dir() and old.endswith(f"/mlruns/{number}") and old not in (str(here), here.as_uri()):
                for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                    update = f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?"
                    database.execute(update, (old, here.as_uri(), number))
