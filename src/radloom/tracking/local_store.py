"""MLflow's local store keeps absolute paths to its files, which go wrong when a study is moved or copied."""

import sqlite3
from contextlib import closing
from pathlib import Path


def follow_moved_store() -> None:
    """Point experiments and runs at `mlruns/` beside `mlflow.db`, where their folders have come along."""
    if not Path("mlflow.db").is_file():
        return
    with closing(sqlite3.connect("mlflow.db", timeout=30)) as database, database:
        for number, old in database.execute("SELECT experiment_id, artifact_location FROM experiments").fetchall():
            here = Path("mlruns", str(number)).absolute()
            if here.is_dir() and old.endswith(f"/mlruns/{number}") and old not in (str(here), here.as_uri()):
                for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                    update = f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?"
                    database.execute(update, (old, here.as_uri(), number))
