"""An experiment's saved views, which rank its models. MLflow's own view shows no metric, and hides child runs."""

import json
import time

from mlflow import MlflowClient
from mlflow.entities import Run, RunTag

from radloom.outcomes.kinds import METRICS
from radloom.tracking.registry import Version
from radloom.tracking.runs import MODEL_TAG

_VIEW_TAG, _RANKING = "mlflow.sharedViewState.", "radloom-ranking"
_VERSION_TAG, _SAME_TAG = "radloom.model_version", "radloom.same_as"
_MODELS = f"tags.`{MODEL_TAG}` LIKE '%' AND attributes.status = 'FINISHED'"
_FURTHER_METRICS = ("sensitivity", "specificity", "mae")


def name_version(client: MlflowClient, run_id: str, version: Version) -> None:
    """Tags a model's run with its version. If an earlier study has the same model, the ranking shows only that run."""
    run = client.get_run(run_id)
    if run.data.tags.get(_VERSION_TAG) == str(version.number):
        return
    tags = [RunTag(_VERSION_TAG, str(version.number))]
    if version.run_id not in (None, run_id):
        condition = f"attributes.run_id = '{version.run_id}'"
        if client.search_runs([run.info.experiment_id], condition):
            tags.append(RunTag(_SAME_TAG, version.run_id))
    client.log_batch(run_id, tags=tags)


def save_views(client: MlflowClient, experiment_id: str) -> None:
    """One of the models and one of the studies. The metrics are those of the latest study."""
    (latest,) = _latest_model(client, [experiment_id])
    logged = latest.data.metrics
    metric = next(name for name in reversed(METRICS) if name in logged)  # a survival model has an AUC too
    wanted = [metric, f"{metric}_low", f"{metric}_high", f"external.{metric}", *_FURTHER_METRICS]
    metrics = [f"metrics.`{name}`" for name in wanted if name in logged]
    widths = {  # in pixels, from left to right
        "attributes.`Run Name`": 260,
        "runDateAndNestInfo": 150,
        **dict.fromkeys(metrics, 100),
        f"tags.`{_VERSION_TAG}`": 170,
        "attributes.`Dataset`": 250,
        "duration": 90,
        "attributes.`Description`": 1200,
    }
    columns = {"selectedColumns": list(widths), "columnOrder": list(widths), "columnWidths": widths}
    ranked = {"searchFilter": f"{_MODELS} AND tags.`{_SAME_TAG}` IS NULL", "orderByKey": metrics[0]}
    for key, title, state in ((_RANKING, "Models, ranked", ranked | columns), ("radloom-studies", "Studies", columns)):
        view = {"name": title, "createdAt": round(time.time() * 1000), "state": json.dumps(state)}
        client.set_experiment_tag(experiment_id, _VIEW_TAG + key, json.dumps(view))


def latest_ranking(client: MlflowClient) -> str:
    """The route in MLflow's interface to the ranking of the experiment that was last logged to, if there is one."""
    experiments = {each.experiment_id: each for each in client.search_experiments()}
    latest = _latest_model(client, list(experiments))
    if not latest:
        return "/"
    experiment_id = latest[0].info.experiment_id
    if _VIEW_TAG + _RANKING not in experiments[experiment_id].tags:  # deleted, or logged by release 0.1.0
        save_views(client, experiment_id)
    return f"/experiments/{experiment_id}/runs?viewStateShareKey={_RANKING}"


def _latest_model(client: MlflowClient, experiment_ids: list[str]) -> list[Run]:
    return client.search_runs(experiment_ids, _MODELS, max_results=1, order_by=["attributes.end_time DESC"])
