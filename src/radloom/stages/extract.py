"""extract: images and masks to one row per case. A ready table passes through."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from radloom.cohort.tables import feature_columns
from radloom.errors import InputError, listing
from radloom.params import Extract
from radloom.stages.files import Results, write_bytes, write_csv, write_json, write_parquet
from radloom.stages.progress import say
from radloom.stages.sources import Sources
from radloom.stamp import digest, file_digest


def extract(sources: Sources, params: Extract, results: Results, jobs: int) -> None:
    data, sheet = sources.data, sources.sheet
    _protect_inputs([data.sheet, data.labels], results)
    ids = sheet.ids(data.id).reset_index(drop=True)
    if data.manifest:
        from radloom.stages.scans import measure_cohort  # a table should not wait for ITK and Numba

        features, gaps, file_digests, methods, plots = measure_cohort(sources, params, results, jobs)
        settings = {"extract": params.model_dump(mode="json", exclude_none=True), "methods": methods}
    else:
        features = feature_columns(sheet, [data.id, data.target, data.patient, data.site])
        gaps, file_digests, settings, plots = [], [], {}, []
        named = {sheet.find(name) for name in (data.id, data.target, data.patient or "patient", data.site) if name}
        if ignored := [column for column in sheet.cells if column not in features and column not in named]:
            say(f"Not features, and left out: {listing(ignored, 20)}.")

    table = pd.concat([ids, features], axis=1)
    excluded = [(case, "", "", "named in data.exclude") for case in data.exclude]
    results.extract_record.unlink(missing_ok=True)
    write_parquet(results.features, table)
    write_csv(results.features_csv, table)
    write_csv(results.exclusions, pd.DataFrame(excluded + gaps, columns=["id", "region", "image", "reason"]))
    write_bytes(results.recurrence_plots, json.dumps(plots).encode() + b"\n")  # indented, each number would be a line
    digests = {
        "data_digest": digest(file_digest(data.sheet), file_digests),
        "sheet_digest": file_digest(data.sheet),
        "features_digest": file_digest(results.features),
    }
    write_json(results.extract_record, digests | settings)
    missing = f"; {np.isnan(features.to_numpy()).mean():.1%} missing" if features.isna().any(axis=None) else ""
    say(f"{len(table):,} cases x {features.shape[1]:,} features{missing}: {results.features}")


def _protect_inputs(sheets: Sequence[Path | None], results: Results) -> None:
    outputs = [results.features, results.features_csv, results.exclusions, results.predictions]
    for sheet in filter(None, sheets):
        if sheet.resolve() in [output.resolve() for output in outputs]:
            raise InputError(f"{sheet} is an input, and the study would write over it. Choose another --out.")
