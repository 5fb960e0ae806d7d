"""train: cross-validates one model, and makes its fit on all development cases a bundle."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from radloom.errors import listing
from radloom.inference.bundle import DESCRIPTION
from radloom.params.models import Model, Search
from radloom.runtime.files import write_bytes, write_csv, write_json, write_parquet
from radloom.runtime.lock import locked
from radloom.runtime.progress import say, warn
from radloom.runtime.shards import Shard
from radloom.runtime.stamp import file_digest
from radloom.validation.model_columns import model_columns
from radloom.workspace.dataset_files import load_dataset, load_description
from radloom.workspace.layout import Results

if TYPE_CHECKING:
    from radloom.validation.cross_validate import CrossValidated


def train(
    name: str,
    model: Model,
    search: Search,
    device: str,
    results: Results,
    jobs: int,
    shard: Shard | None = None,
    *,
    listed: bool = True,
) -> None:
    """`listed` is false for a kind that was asked for on the command line and is not in `models`."""
    description = load_description(results)
    record = {"study": description.digest, "listed": listed}
    # Without clinical variables, the default model `radiomic` would only repeat `auto`.
    lacking = "clinical" if name == "radiomic" and listed and not description.clinical else None
    if not len(model_columns(name, model, description)):  # a baseline that this cohort has no columns for
        lacking = model.inputs
    if lacking:
        if not shard:
            shutil.rmtree(results.models / name, ignore_errors=True)
            write_json(results.model_record(name), record | {"skipped": True})
            say(f"{name} is skipped: the cohort has no {lacking} columns. Name them in data.{lacking}.")
        return
    # Imported late, since DVC starts a process for each model, also for one that is skipped.
    from radloom.validation.builder import EstimatorBuilder
    from radloom.validation.cross_validate import CrossValidator

    dataset = load_dataset(results)
    builder = EstimatorBuilder(name, model, search, dataset.description)
    record["options"] = builder.settings()
    absolute = results.absolute()
    validator = CrossValidator(builder, dataset, device, absolute.cache, absolute.encoders)
    validator.fit(jobs, shard)
    if shard:
        return
    with locked(results.locks, f"model-{name}"):
        found = validator.collect()
        results.model_record(name).unlink(missing_ok=True)
        _save(name, found, results)
        record |= {"device": found.device, "bundle_digest": file_digest(results.bundle(name) / DESCRIPTION)}
        write_json(results.model_record(name), record)
    _tell(name, found)


def _save(name: str, found: CrossValidated, results: Results) -> None:
    from radloom.validation.signature import signature_files

    write_parquet(results.model_predictions(name), found.predictions)
    _write_if_any(results.model_trials(name), found.trials)
    _write_if_any(results.similar_cases(name), found.similar_cases)
    for table_name, table in signature_files(found.bundle, found.splits[-1]).items():
        _write_if_any(results.model_table(name, table_name), table)
    write_json(results.model_splits(name), found.splits, indent=None)
    for file, content in found.bundle.files().items():
        write_bytes(results.bundle(name) / file, content)


def _write_if_any(path: Path, table: pd.DataFrame) -> None:
    if len(table):
        write_csv(path, table)
    else:
        path.unlink(missing_ok=True)


def _tell(name: str, found: CrossValidated) -> None:
    stages = [stage for split in found.splits for stage in split["stages"].values()]
    missed = {block for stage in stages for block in stage["threshold_missed"]}
    if missed:
        warn(f"{name}: in some splits no latent size of {listing(sorted(missed))} met the error threshold.")
    unadjusted = {site or "(empty)" for split in found.splits for site in split["unadjusted"]}
    if unadjusted:
        warn(f"{name}: where ComBat was not fitted on a centre, it stays unadjusted: {listing(sorted(unadjusted))}.")
