"""One self-contained HTML page. It names no patient."""

import base64
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from radloom.evaluation.model_result import ModelResult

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


_BY_CLASS = {"auc": "AUC", "precision": "Precision", "recall": "Recall", "f1": "F1"}


def render_report(
    study: Mapping[str, Any],
    models: Mapping[str, ModelResult],
    figures: Mapping[str, bytes],
    model_figures: Mapping[str, Mapping[str, bytes]],
) -> str:
    """`study` is the summary that `preprocess` wrote."""
    ranked = dict(sorted(models.items(), key=lambda item: -item[1].metrics["auc"]))
    best = next(iter(ranked))
    environment = Environment(
        loader=PackageLoader("radloom.evaluation", ""), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["inline"] = lambda png: "data:image/png;base64," + base64.b64encode(png).decode()
    environment.filters["thousands"] = "{:,}".format
    environment.filters["figure"] = "{:.3f}".format
    return environment.get_template("report.html").render(
        study=study,
        models=ranked,
        best=best,
        synthetic=all(name.startswith("synthetic") for name in study["classes"]),
        columns={key: title for key, title in _COLUMNS.items() if key in ranked[best].metrics},
        by_class=_BY_CLASS,
        figures=figures,
        model_figures=model_figures,
        version=version("radloom"),
    )
