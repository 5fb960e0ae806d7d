"""submit: starts the study on a Kubeflow cluster, and can wait for it."""

import json
import re
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kfp
from kfp_server_api import ApiException
from urllib3.exceptions import HTTPError

from radloom.errors import InputError
from radloom.kubeflow.failures import failures_of_tasks, failures_of_workflow
from radloom.kubeflow.request import Request
from radloom.kubeflow.spec import pipeline_for, step_names
from radloom.runtime.progress import say, warn

_ENDED = ("SUCCEEDED", "FAILED", "SKIPPED", "CANCELED")  # kfp's own wait overlooks the last
_SECONDS_BETWEEN_POLLS, _POLLS_THAT_MAY_FAIL = 5, 12
_SERVER_VERSION = (2, 18)  # the first whose pipelines have a retry policy
_FIXES = {
    400: "If it is about the service account, see ALLOWEDSERVICEACCOUNTS in docs/kubeflow.md.",
    401: "Give a valid token in KF_PIPELINES_TOKEN or --token.",
    403: "Check --namespace, and that the token may start runs there.",
    404: "Check --host. Behind Kubeflow's gateway it ends in /pipeline.",
}


class _Client(kfp.Client):
    """Keeps its namespace to itself. kfp's own setter would write it to ~/.config."""

    def __init__(self, host: str, token: str | None, namespace: str | None):
        self._own_namespace = namespace or ""
        # With a namespace, the client does not first probe a refusing server for 25 seconds.
        super().__init__(host, existing_token=token, namespace=namespace or "none")

    def get_user_namespace(self) -> str:
        return self._own_namespace

    def get_json(self, path: str) -> dict[str, Any]:
        """For the routes and fields that kfp's classes lack. An answer that is no JSON object reads as empty."""
        options = {"response_type": "object", "auth_settings": ["Bearer"], "_return_http_data_only": True}
        answer = self._run_api.api_client.call_api(path, "GET", **options)
        return answer if isinstance(answer, dict) else {}


def submit(request: Request, token: str | None, wait: bool) -> int:
    """Prints the run's id. The status is 1 if a run that was waited for did not succeed."""
    cluster = request.params.kubeflow
    if not cluster.host:
        raise InputError("Name Kubeflow Pipelines' address in --host or kubeflow.host, or run here with --local.")
    arguments = {"request": request.job().text()}
    with _explained(cluster.host), TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        package = Path(folder, "study.yaml")
        package.write_text(pipeline_for(request, cluster), "utf-8")
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            client = _Client(cluster.host, token, cluster.namespace)
        _check_version(client, cluster.host)
        experiment = client.create_experiment(cluster.experiment)
        if not experiment.experiment_id:  # a page to log in on reads as an empty answer
            raise InputError(f"{cluster.host} does not answer as Kubeflow Pipelines. Check --host and the token.")
        name = f"{request.params.data.outcome_name} {datetime.now():%Y-%m-%d %H:%M:%S}"
        run = client.run_pipeline(
            experiment.experiment_id, name, str(package), arguments, service_account=cluster.service_account
        )
    print(run.run_id, flush=True)
    if not wait:
        return 0
    with _explained(cluster.host, f" The run {run.run_id} goes on."):
        run = _ended(client, run.run_id)
    if run.state != "SUCCEEDED":
        why = f" {run.error.message}" if run.error and run.error.message else ""
        say("\n\n".join([f"The run ended as {run.state}.{why}", *_failures(client, run)]))
        return 1
    say("The run succeeded. Its models are in MLflow; next, `radloom promote --version challenger`.")
    return 0


def _check_version(client: _Client, host: str) -> None:
    health = client.get_json("/apis/v2beta1/healthz")
    tag = str(health.get("tag_name") or health.get("apiServerTagName"))  # behind a gateway, the web interface answers
    numbers, needed = re.match(r"v?(\d+)\.(\d+)\.\d", tag), ".".join(map(str, _SERVER_VERSION))
    if not numbers:
        warn(f"{host} does not give its version. radloom needs Kubeflow Pipelines {needed}.")
    elif (int(numbers[1]), int(numbers[2])) < _SERVER_VERSION:
        raise InputError(
            f"{host} runs Kubeflow Pipelines {tag}, and radloom needs {needed} or later.",
            "Upgrade it, or run the pipeline on this machine with --local.",
        )


def _failures(client: _Client, run: Any) -> list[str]:
    detailed = {}
    with suppress(ApiException, HTTPError):  # a cluster may have turned that API off
        detailed = client.get_json(f"/apis/v1beta1/runs/{run.run_id}")
    return failures_of_workflow(detailed) or failures_of_tasks(run, step_names())


def _ended(client: kfp.Client, run_id: str) -> Any:
    state, failures = None, 0
    while True:
        try:
            run, failures = client.get_run(run_id), 0
        except (ApiException, HTTPError) as error:  # a server that restarts does not end the wait
            failures += 1
            if 400 <= (getattr(error, "status", None) or 500) < 500 or failures > _POLLS_THAT_MAY_FAIL:
                raise
        else:
            if run.state in _ENDED:
                return run
            if run.state != state:
                say(f"The run is {(state := run.state)}.")
        time.sleep(_SECONDS_BETWEEN_POLLS)


@contextmanager
def _explained(host: str, note: str = "") -> Iterator[None]:
    try:
        yield
    except ApiException as error:
        why = error.reason
        with suppress(ValueError, KeyError, TypeError):
            why = json.loads(error.body)["message"]
        raise InputError(
            f"Kubeflow at {host} answered {error.status}: {why}\n{_FIXES.get(error.status, '')}{note}"
        ) from None
    except HTTPError as error:
        cause = getattr(error, "reason", error)
        raise InputError(f"Kubeflow at {host} cannot be reached: {cause}\nCheck --host.{note}") from None
