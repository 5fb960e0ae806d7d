"""Makes MLflow's bucket, and its accounts with the passwords of the secret radloom-accounts. It can be run again."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import boto3
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.server.auth.client import AuthServiceClient

BUCKET, NAME = "mlflow", "radloom"
# A version's files are artifacts of its run, so whoever loads a model must read experiments.
ACCOUNTS = {
    "pipeline": {"experiment": "EDIT", "registered_model": "EDIT"},
    "promoter": {"experiment": "READ", "registered_model": "EDIT"},
    "serving": {"experiment": "READ", "registered_model": "READ"},
}


@contextmanager
def unless_it_exists() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


store = boto3.client("s3")
if BUCKET not in [bucket["Name"] for bucket in store.list_buckets()["Buckets"]]:
    store.create_bucket(Bucket=BUCKET)

# Whoever creates one of these may delete it, so that is not left to the pipeline.
for create in (MlflowClient().create_experiment, MlflowClient().create_registered_model):
    with unless_it_exists():
        create(NAME)

auth = AuthServiceClient(os.environ["MLFLOW_TRACKING_URI"])
for user, permissions in ACCOUNTS.items():
    password = os.environ[f"{user.upper()}_PASSWORD"]
    with unless_it_exists():
        auth.create_user(user, password)
    auth.update_user_password(user, password)
    for kind, permission in permissions.items():
        with unless_it_exists():
            auth.grant_user_permission(user, kind, "*", permission)
