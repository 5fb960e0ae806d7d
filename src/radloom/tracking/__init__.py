"""MLflow. Importing this package turns its telemetry off, before MLflow itself is imported."""

import os

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")  # else it downloads a catalogue
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # else a server that is down takes minutes to report
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ["MLFLOW_UV_AUTO_DETECT"] = "false"  # else a model takes along the lock of whatever folder it is logged from
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")

LOCAL_STORE = "sqlite:///mlflow.db"
COMMIT_TAG, UNCOMMITTED_TAG = "mlflow.source.git.commit", "radloom.uncommitted_changes"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or LOCAL_STORE
