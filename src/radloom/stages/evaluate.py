"""evaluate: metrics, figures and the report, from the models' predictions. It fits nothing."""

import json
import shutil
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from radloom.errors import InputError, listing, suggestion
from radloom.inference.bundle import Bundle
from radloom.outcomes.base import Outcome
from radloom.params.study import Report
from radloom.report.assessment import Assessment
from radloom.report.content import document, outcome_report
from radloom.report.document import Section
from radloom.report.formats import rounded
from radloom.report.headline import Headline, headline, model_results
from radloom.report.model_result import ModelResult
from radloom.report.outcomes.base import OutcomeReport
from radloom.report.page import render_report
from radloom.report.result_tables import result_tables
from radloom.report.sections.papers import autoencoder_sections, recurrence_sections
from radloom.report.word import word_document
from radloom.runtime.environment import under_dvc
from radloom.runtime.files import write_bytes, write_csv, write_json
from radloom.runtime.progress import say, warn
from radloom.validation.dataset import Dataset, Description
from radloom.validation.split_data import SplitData
from radloom.workspace.dataset_files import load_dataset
from radloom.workspace.layout import Results, read_record


def evaluate(names: Collection[str], params: Report, results: Results, left_out: Collection[str] = ()) -> None:
    """`left_out` are the study's other models, if only some were asked for."""
    dataset = load_dataset(results)
    description = dataset.description
    records = _current_records(names, description.digest, results)
    models = {name: _model_result(name, record, description, results) for name, record in records.items()}
    iccs = SplitData(dataset, dataset.final_split).iccs if len(dataset.second_readings) else None
    found = Assessment(description, dataset.cases, dataset.clinical, models, iccs, params, dataset.subgroups)
    _check_names(found)
    outcome = outcome_report(found)
    lead = headline(found, outcome)
    report = document(outcome, lead, _paper_sections(outcome, dataset, results))
    tables = result_tables(outcome) | report.csv
    page, word_file = render_report(report), word_document(report)

    _remove_earlier(results)
    for figure in report.figures:
        write_bytes(results.figure(figure.name, "png"), figure.picture.png)
        write_bytes(results.figure(figure.name, "svg"), figure.picture.svg)
    figures = [figure.name for figure in report.figures]
    for name, table in tables.items():
        write_csv(results.table(name), rounded(table))
    reported = model_results(found, outcome, lead)
    for name, model in models.items():
        write_csv(results.roc_points(name), outcome.roc_points(model.overall))
        records[name] |= {
            "figures": [figure for figure in figures if figure.partition("_")[2] == name],
            "chosen": {f"{choice.stage} {choice.option}".strip(): choice.commonest for choice in model.choices},
            "tuning_progress": model.tuning_progress,
            "result": reported[name],
        }
    _write_predictions(models, description.outcome, results)
    write_json(results.metrics, {name: model.metrics for name, model in models.items()})
    write_json(results.headline, asdict(lead))
    write_json(results.summary, _summary(lead, models))
    write_bytes(results.report, page.encode())
    write_bytes(results.word_report, word_file)
    written = {"figures": figures, "tables": list(tables), "left_out": list(left_out)}
    write_json(results.evaluate_record, {"study": description.digest, "models": records} | written)
    _tell(found, lead, results)


def _summary(lead: Headline, models: Mapping[str, ModelResult]) -> dict[str, Any]:
    """The few figures that DVC shows side by side: the headline, and each model's main metric."""
    metric = lead.metric
    figures = {metric: lead.value, f"{metric}_low": lead.low, f"{metric}_high": lead.high}
    figures |= {f"{name}.{metric}": model.metrics[metric] for name, model in models.items()}
    return {"model": lead.model} | {key: round(value, 4) for key, value in figures.items() if value is not None}


def _check_names(found: Assessment) -> None:
    """Of `report.names`."""
    study = found.study
    for named in (found.models, study.strata):
        if len(set(map(found.name, named))) < len(named):
            raise InputError(f"report.names gives two of {listing(named)} the same name. Give each its own.")
    known = {*found.models, *study.strata, *study.columns, *study.clinical, *study.blocks}
    known |= {*study.data.outcome_columns, *found.subgroups}
    known |= {f"{name}={level}" for name, levels in found.subgroups.items() for level in levels.cat.categories}
    for name in sorted(found.names.keys() - known):
        warn(f"report.names: this report has no class, column or model {name}. {suggestion(name, known)}")


def _tell(found: Assessment, lead: Headline, results: Results) -> None:
    width, outcome = max(map(len, found.models)), found.study.outcome
    for name, model in found.models.items():
        say(f"{name:{width}}  {outcome.summarise(model.metrics)}")
    if found.winner.external:
        say("On the external set:")
        for name, model in found.models.items():
            say(f"{name:{width}}  {outcome.summarise(model.metrics['external'])}")
    say(f"Report: {results.report}")
    say(f"\n{lead.sentence}")
    for warning in lead.warnings:
        warn(f"Warning: {warning}")


def _model_result(name: str, record: Mapping[str, Any], description: Description, results: Results) -> ModelResult:
    table, outcome = pd.read_parquet(results.model_predictions(name)), description.outcome
    held_out, external = table[table["repeat"] >= 0], table[table["repeat"] < 0]
    *splits, final = json.loads(results.model_splits(name).read_bytes())
    return ModelResult(
        outcome,
        outcome.performance(held_out, description.cv.hold_out),
        outcome.performance(external, "external") if len(external) else None,
        splits,
        final,
        record["options"],
        description.columns,
        Bundle.load(results.bundle(name)) if "signature" in final else None,
    )


def _paper_sections(outcome: OutcomeReport, dataset: Dataset, results: Results) -> list[Section]:
    search = read_record(results.search_record, "search") if results.search_record.is_file() else {}
    is_current = search.get("study") == dataset.description.digest
    errors = pd.read_parquet(results.reconstruction_errors) if is_current else None
    points = pd.read_parquet(results.latent_scatter) if is_current and search["scatter"] else None
    recurrence = json.loads(results.recurrence_plots.read_bytes()) if results.recurrence_plots.is_file() else []
    return [*autoencoder_sections(outcome, errors, points), *recurrence_sections(dataset, recurrence)]


def _write_predictions(models: Mapping[str, ModelResult], outcome: Outcome, results: Results) -> None:
    columns = ["id", *outcome.columns, *outcome.outputs]
    held_out = pd.concat(model.overall.predictions.assign(model=name) for name, model in models.items())
    write_csv(results.predictions, held_out[["model", "repeat", "fold", *columns]])
    external = [model.external.predictions.assign(model=name) for name, model in models.items() if model.external]
    if external:
        table = pd.concat(external).filter(["model", *columns, "prediction", "risk_group"])
        write_csv(results.external_predictions, table)


def trained_models(listed: Collection[str], results: Results) -> list[str]:
    """The models of the parameters, and the kinds that were trained with `--model` without being among them."""
    folders = sorted(path.name for path in results.models.glob("*") if results.model_record(path.name).is_file())
    extras = [name for name in folders if not read_record(results.model_record(name), "train")["listed"]]
    if under_dvc():  # DVC keeps a dropped model in its cache, and would count its folder as an input
        for name in set(folders) - {*listed, *extras}:
            shutil.rmtree(results.models / name)
    return list(dict.fromkeys([*listed, *extras]))


def _current_records(models: Collection[str], study: str, results: Results) -> dict[str, Any]:
    paths = {name: results.model_record(name) for name in models}
    records = {name: read_record(path, "train") for name, path in paths.items() if path.is_file()}
    records = {name: record for name, record in records.items() if record["study"] == study}
    skipped = [name for name, record in records.items() if record.get("skipped")]
    records = {name: record for name, record in records.items() if name not in skipped}
    if not records:
        raise InputError(f"{results.models} holds no model trained on the present splits. Run `radloom train` first.")
    for name in models:
        if name not in records and name not in skipped:
            warn(f"Left out: {name} is not trained on the present splits (radloom train --model {name}).")
    return records


def _remove_earlier(results: Results) -> None:
    """Only what this stage wrote: a model that is gone must not leave its figures behind."""
    if results.evaluate_record.is_file():
        earlier = read_record(results.evaluate_record, "evaluate")
        results.evaluate_record.unlink()
        figures = [results.figure(name, ending) for name in earlier["figures"] for ending in ("png", "svg")]
        tables = [results.external_predictions, *map(results.table, earlier.get("tables", ()))]
        for path in (*figures, *tables, *map(results.roc_points, earlier["models"])):
            path.unlink(missing_ok=True)
