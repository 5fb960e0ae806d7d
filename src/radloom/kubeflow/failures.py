"""Why a run failed, in terms of its steps. Kubeflow itself lists the nodes of the Argo workflow that it made."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

_FIXES = {
    "OOMKilled": "Raise kubeflow.memory.",
    "deadline": "Raise kubeflow.step_hours or kubeflow.run_hours, or look for a pod that could not start.",
}


def failures_of_workflow(run: Mapping[str, Any]) -> list[str]:
    """One message for each way in which a step failed for good.

    Args:
        run: The run as the v1beta1 API gives it. Only there does it have the workflow, with each pod's message.
    """
    manifests = run.get("pipeline_runtime", {})
    workflow = json.loads(manifests.get("workflow_manifest") or manifests.get("pipeline_manifest") or "{}")
    pods = [node for node in workflow.get("status", {}).get("nodes", {}).values() if node["type"] == "Pod"]
    pods.sort(key=lambda pod: pod.get("startedAt") or "")
    last_attempts = {re.sub(r"\(\d+\)", "", pod["name"]): pod for pod in pods}
    failed = {name: pod for name, pod in last_attempts.items() if pod["phase"] in ("Failed", "Error")}
    return list(dict.fromkeys(_describe(name, pod.get("message", "")) for name, pod in failed.items()))


def failures_of_tasks(run: Any, steps: Collection[str]) -> list[str]:
    """The same from the v2beta1 API, which names the nodes that failed and seldom says why."""
    tasks = (run.run_details and run.run_details.task_details) or []
    messages = []
    for task in tasks:
        name = re.sub(r"\(\d+\)$", "", task.display_name or "")
        if task.state == "FAILED" and name.removesuffix("-driver") in steps:
            messages.append(_describe(name, task.error.message if task.error else ""))
    return list(dict.fromkeys(messages))


def _describe(node: str, message: str) -> str:
    """A node's name is its path, such as radloom-study-x.root.train.executor or radloom-study-x.root.train-driver."""
    own = re.search(r"The step \S+ stopped:\n.*", message, re.DOTALL)
    if own:
        return own[0]
    step = node.removesuffix(".executor").rpartition(".")[2].removesuffix("-driver")
    fix = next((fix for word, fix in _FIXES.items() if word in message), f"See the log of: {step}.")
    return f"The step {step} failed: {message.removeprefix('main: ') or 'Kubeflow gives no cause.'}\n{fix}"
