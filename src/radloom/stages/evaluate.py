"""evaluate: metrics, figures and the report, from the models' predictions. It fits nothing."""

import json
import os
import shutil
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from radloom.errors import InputError
from radloom.evaluation import figures, latent_figures
from radloom.evaluation.metrics import FALSE_POSITIVE_RATES, Performance
from radloom.evaluation.model_result import ModelResult
from radloom.evaluation.recurrence_figure import recurrence_plots
from radloom.evaluation.report import render_report
from radloom.stages.files import Results, read_record, write_bytes, write_csv, write_json
from radloom.stages.progress import say
from radloom.stages.study import Study


def evaluate(names: Collection[str], results: Results) -> None:
    study = Study.load(results)
    records = _current_records(names, study.record["digest"], results)
    classes = list(study.record["classes"])
    models = {
        name: ModelResult(
            Performance(pd.read_parquet(results.model_predictions(name)), classes, study.record["positive"]),
            json.loads(results.model_outcomes(name).read_bytes()),
        )
        for name in records
    }
    general, by_model = (
        _study_figures(study, models, results),
        {name: _model_figures(name, m) for name, m in models.items()},
    )
    images = general | {f"{kind}_{name}": png for name, drawn in by_model.items() for kind, png in drawn.items()}

    _remove_earlier(results)
    for name, png in images.items():
        write_bytes(results.figure(name), png)
    for name, model in models.items():
        write_csv(results.roc_points(name), pd.DataFrame({"fpr": FALSE_POSITIVE_RATES, "tpr": model.overall.roc_curve}))
        records[name] |= {
            "figures": [f"{kind}_{name}" for kind in by_model[name]],
            "chosen": {f"{choice.stage} {choice.option}".strip(): choice.commonest for choice in model.choices},
            "tuning_progress": model.tuning_progress,
        }
    table = pd.concat(model.overall.predictions.assign(model=name) for name, model in models.items())
    write_csv(results.predictions, table[["model", "repeat", "fold", "id", "target", *(f"p_{c}" for c in classes)]])
    write_json(results.metrics, {name: model.metrics for name, model in models.items()})
    write_bytes(results.report, render_report(study.record, models, general, by_model).encode())
    write_json(results.evaluate_record, {"study": study.record["digest"], "models": records, "figures": list(images)})

    for name, model in models.items():
        say(f"{name:{max(map(len, models))}}  AUC {model.metrics['auc']:.3f}  accuracy {model.metrics['accuracy']:.3f}")
    say(f"Report: {results.report}")


def trained_models(listed: Collection[str], results: Results) -> list[str]:
    """The models of the parameters, and the kinds that were trained with `--model` without being among them."""
    folders = sorted(path.name for path in results.models.glob("*") if results.model_record(path.name).is_file())
    extras = [name for name in folders if not read_record(results.model_record(name), "train")["listed"]]
    if "DVC_ROOT" in os.environ:  # DVC keeps a dropped model in its cache, and would count its folder as an input
        for name in set(folders) - {*listed, *extras}:
            shutil.rmtree(results.models / name)
    return list(dict.fromkeys([*listed, *extras]))


def _model_figures(name: str, model: ModelResult) -> dict[str, bytes]:
    drawn = {"roc": figures.roc_of_classes(name, model.overall), "confusion": figures.confusion(name, model.overall)}
    for stage, performance in model.stages.items():
        drawn[f"roc-{stage.replace(' ', '')}"] = figures.roc_of_classes(f"{name}, {stage}", performance)
        drawn[f"confusion-{stage.replace(' ', '')}"] = figures.confusion(f"{name}, {stage}", performance)
    if model.latent_curve:
        drawn["latent-auc"] = latent_figures.auc_by_latent_size(name, model.latent_curve)
    if model.losses:
        drawn["loss"] = latent_figures.loss_curves(name, model.losses)
    return drawn


def _study_figures(study: Study, models: Mapping[str, ModelResult], results: Results) -> dict[str, bytes]:
    drawn = {"roc": figures.roc_of_models({name: model.overall for name, model in models.items()})}
    search = read_record(results.search_record, "search") if results.search_record.is_file() else {}
    if search.get("study") == study.record["digest"]:
        drawn["latent-error"] = latent_figures.error_by_latent_size(pd.read_parquet(results.reconstruction_errors))
        if search["scatter"]:
            points = pd.read_parquet(results.latent_scatter)
            drawn["latent-scatter"] = latent_figures.latent_scatter(points, list(study.record["classes"]))
    if results.recurrence_plots.is_file() and (entries := json.loads(results.recurrence_plots.read_bytes())):
        drawn["recurrence"] = recurrence_plots(entries)
    if correlations := _recurrence_against_size(pd.DataFrame(study.X, columns=study.record["columns"])):
        drawn["recurrence-size"] = latent_figures.correlation_with_size(correlations)
    return drawn


def _recurrence_against_size(features: pd.DataFrame) -> dict[str, float]:
    """Each recurrence feature of the first two regions or images, against the size of its own."""
    correlations = {}
    for name in [name for name in features if name.rpartition("__")[2].startswith("rqa_")][:40]:
        prefix = name.rpartition("rqa_")[0]
        sizes = [
            size for size in features if size.startswith(prefix) and size.endswith(("VoxelVolume", "PixelSurface"))
        ]
        if sizes:
            correlations[name] = features[[name, sizes[0]]].corr("spearman").iloc[0, 1]
    return correlations


def _current_records(models: Collection[str], study: str, results: Results) -> dict[str, Any]:
    paths = {name: results.model_record(name) for name in models}
    records = {name: read_record(path, "train") for name, path in paths.items() if path.is_file()}
    records = {name: record for name, record in records.items() if record["study"] == study}
    if not records:
        raise InputError(f"{results.models} holds no model trained on the present splits. Run `radloom train` first.")
    for name in models:
        if name not in records:
            say(f"Left out: {name} is not trained on the present splits (radloom train --model {name}).")
    return records


def _remove_earlier(results: Results) -> None:
    """Only what this stage wrote: a model that is gone must not leave its figures behind."""
    if results.evaluate_record.is_file():
        earlier = read_record(results.evaluate_record, "evaluate")
        results.evaluate_record.unlink()
        for path in (*map(results.figure, earlier["figures"]), *map(results.roc_points, earlier["models"])):
            path.unlink(missing_ok=True)
