"""The saved view of an experiment that ranks its models. MLflow's own view shows no metric, and hides child runs."""

import json
import time

from mlflow import MlflowClient

from radloom.outcomes.kinds import METRICS
from radloom.tracking.runs import MODEL_TAG

_VIEW = "radloom-ranking"
_VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"
_MODELS = f"tags.`{MODEL_TAG}` LIKE '%' AND attributes.status = 'FINISHED'"
_FURTHER_METRICS = ("sensitivity", "specificity", "balanced_accuracy", "mae")


def save_ranking(client: MlflowClient, experiment_id: str) -> None:
    """The columns are those of the latest study."""
    (latest,) = client.search_runs([experiment_id], _MODELS, max_results=1, order_by=["attributes.end_time DESC"])
    logged = latest.data.metrics
    metric = next(name for name in reversed(METRICS) if name in logged)  # a survival model has an AUC too
    wanted = [metric, f"{metric}_low", f"{metric}_high", f"external.{metric}", *_FURTHER_METRICS]
    metrics = [f"metrics.`{name}`" for name in wanted if name in logged]
    columns = [*metrics, *(f"attributes.`{name}`" for name in ("Dataset", "Models", "Description"))]
    state = {"searchFilter": _MODELS, "orderByKey": metrics[0], "orderByAsc": False, "selectedColumns": columns}
    view = {"name": "Models, ranked", "createdAt": round(time.time() * 1000), "state": json.dumps(state)}
    client.set_experiment_tag(experiment_id, _VIEW_TAG, json.dumps(view))


def latest_ranking(client: MlflowClient) -> str:
    """The route in MLflow's interface to the ranking of the experiment that was last logged to, if there is one."""
    experiments = {each.experiment_id: each for each in client.search_experiments()}
    latest = client.search_runs(list(experiments), _MODELS, max_results=1, order_by=["attributes.end_time DESC"])
    if not latest:
        return "/"
    experiment_id = latest[0].info.experiment_id
    if _VIEW_TAG not in experiments[experiment_id].tags:  # deleted, or logged by release 0.1.0
        save_ranking(client, experiment_id)
    return f"/experiments/{experiment_id}/runs?viewStateShareKey={_VIEW}"
