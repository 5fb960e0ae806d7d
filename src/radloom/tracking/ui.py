"""MLflow's web interface on the local store, without the rest of MLflow's server.

`mlflow server` wraps the interface's Flask application in one that adds an assistant, which runs commands, and a job
runner. At its start, that one also asks Docker for the assistant's containers. So only the inner one is served.
"""

import socket
import warnings
from pathlib import Path

from werkzeug.serving import make_server

from radloom.errors import InputError
from radloom.runtime.process import environment, log_level
from radloom.runtime.progress import say
from radloom.tracking import LOCAL_STORE
from radloom.tracking.client import connect
from radloom.tracking.ranking import latest_ranking

_HOST = "127.0.0.1"
_VIEWER = {
    "MLFLOW_TRACKING_URI": LOCAL_STORE,
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    # As `mlflow server` sets them. With the first, the application also refuses requests from other sites.
    "_MLFLOW_SERVER_FILE_STORE": LOCAL_STORE,
    "_MLFLOW_SERVER_SERVE_ARTIFACTS": "true",
    "_MLFLOW_SERVER_ARTIFACT_ROOT": "mlflow-artifacts:/",
    "_MLFLOW_SERVER_ARTIFACT_DESTINATION": "./mlartifacts",
}
# The page opens the assistant's panel on any loopback address, whatever the server offers, and has no setting for it.
_ADDED_TO_PAGE = """<style>[data-assistant-ui] {{ display: none !important }}</style>
<script>
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
localStorage.setItem("mlflow.assistant.panelOpen_v1", "false");
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
if (!location.hash) location.replace("#{route}");
</script>"""


def serve_ui(port: int) -> None:
    """Until the process is interrupted."""
    try:
        listener = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another with --port.") from None
    fix = "Check that this is the study's folder."
    with listener, environment(_VIEWER), log_level("werkzeug", "WARNING"), connect(fix) as client:
        from mlflow.server import app, handlers

        warnings.filterwarnings("ignore", module="mlflow")  # of libraries that it uses
        handlers.initialize_backend_stores()  # else the first requests all do that at once
        page = Path(str(app.static_folder), "index.html").read_text("utf-8")

        def first_page() -> str:
            return page.replace("</head>", _ADDED_TO_PAGE.format(route=latest_ranking(client)) + "</head>")

        app.view_functions["serve"] = first_page
        say(f"MLflow is at http://{_HOST}:{port}. Stop it with Ctrl+C.")
        make_server(_HOST, port, app, threaded=True, fd=listener.fileno()).serve_forever()
