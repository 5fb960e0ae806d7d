"""evaluate: metrics, figures and the report, from the models' predictions. It fits nothing."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from radloom.errors import InputError
from radloom.evaluation import figures
from radloom.evaluation.metrics import FALSE_POSITIVE_RATES, Performance
from radloom.evaluation.report import render_report
from radloom.stages.files import Results, read_record, write_bytes, write_csv, write_json
from radloom.stages.progress import say


def evaluate(models: Collection[str], results: Results) -> None:
    study = read_record(results.preprocess_record, "preprocess")
    records = _current_records(models, study["digest"], results)
    classes = list(study["classes"])
    predictions = {name: pd.read_parquet(results.model_predictions(name)) for name in records}
    performances = {name: Performance(rows, classes, study["positive"]) for name, rows in predictions.items()}
    images = {"roc": figures.roc_of_models(performances)}
    for name, result in performances.items():
        images[f"roc_{name}"] = figures.roc_of_classes(name, result)
        images[f"confusion_{name}"] = figures.confusion(name, result)

    _remove_earlier(results)
    for name, png in images.items():
        write_bytes(results.figure(name), png)
    for name, result in performances.items():
        write_csv(results.roc_points(name), pd.DataFrame({"fpr": FALSE_POSITIVE_RATES, "tpr": result.roc_curve}))
    table = pd.concat(rows.assign(model=name) for name, rows in predictions.items())
    write_csv(results.predictions, table[["model", "repeat", "fold", "id", "target", *(f"p_{c}" for c in classes)]])
    write_json(results.metrics, {name: result.metrics for name, result in performances.items()})
    write_bytes(results.report, render_report(study, performances, images).encode())
    write_json(results.evaluate_record, {"study": study["digest"], "models": records, "figures": list(images)})

    width = max(map(len, performances))
    for name, result in performances.items():
        say(f"{name:{width}}  AUC {result.metrics['auc']:.3f}  accuracy {result.metrics['accuracy']:.3f}")
    say(f"Report: {results.report}")


def trained_models(listed: Collection[str], results: Results) -> list[str]:
    """The models of the parameters, and the kinds that were trained with `--model` without being among them."""
    folders = sorted(path.name for path in results.models.glob("*") if results.model_record(path.name).is_file())
    extras = [name for name in folders if not read_record(results.model_record(name), "train")["listed"]]
    return list(dict.fromkeys([*listed, *extras]))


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
