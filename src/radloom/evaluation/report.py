"""One self-contained HTML page. It names no patient."""

import base64
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from radloom.evaluation.metrics import Performance

_COLUMNS = {
    "auc": "AUC",
    "auc_sd": "SD of AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "log_loss": "Log loss",
}


def render_report(
    study: Mapping[str, Any], performances: Mapping[str, Performance], figures: Mapping[str, bytes]
) -> str:
    """`study` is the summary that `preprocess` wrote."""
    ranked = dict(sorted(performances.items(), key=lambda item: -item[1].metrics["auc"]))
    metrics = {name: result.metrics for name, result in ranked.items()}
    best = next(iter(metrics))
    environment = Environment(
        loader=PackageLoader("radloom.evaluation", ""), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("report.html").render(
        study=study,
        metrics=metrics,
        best=best,
        synthetic=all(name.startswith("synthetic") for name in study["classes"]),
        columns={key: title for key, title in _COLUMNS.items() if key in metrics[best]},
        figures={name: "data:image/png;base64," + base64.b64encode(png).decode() for name, png in figures.items()},
        version=version("radloom"),
    )
