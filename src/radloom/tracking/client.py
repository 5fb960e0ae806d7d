"""A connection to MLflow whose failures read as advice."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from radloom.errors import InputError
from radloom.tracking import LOCAL_STORE, tracking_uri
from radloom.tracking.local_store import follow_moved_store


@contextmanager
def connect(cure: str) -> Iterator[MlflowClient]:
    try:
        client = MlflowClient(tracking_uri())
        if tracking_uri() == LOCAL_STORE:
            follow_moved_store()
        yield client
    except (MlflowException, SQLAlchemyError, OSError) as error:
        without_password = re.sub(r"(?<=://)[^/\s]*@", "", f"MLflow at {tracking_uri()} failed: {error}")
        raise InputError(f"{without_password}\n{cure}") from None
