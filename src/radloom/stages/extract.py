"""extract: images and masks to one row per case. A ready table passes through."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from radloom.cohort.cohort import Sources
from radloom.extraction.result import Extraction, Gap, extract_features
from radloom.features.ibsi.names import IDENTIFIER_HEADER, identifier_rows
from radloom.options import Device
from radloom.params.extract import Extract
from radloom.params.study import Data
from radloom.runtime.files import write_bytes, write_csv, write_features, write_json
from radloom.runtime.progress import say
from radloom.runtime.shards import Shard
from radloom.runtime.stamp import digest, file_digest
from radloom.workspace.layout import LAYOUT, Results, protect_inputs


def extract_shard(
    sources: Sources, params: Extract, results: Results, jobs: int, shard: Shard, device: Device = "auto"
) -> dict[str, str]:
    """Gives the digest of each case's files. A case's errors wait in the cache, for one message on all shards."""
    if not sources.data.manifest:
        return {}
    from radloom.extraction.run import Scans

    return Scans(sources, params, results.cache, device=device).examine(jobs, shard, drawing=True)


def extract(
    sources: Sources,
    params: Extract,
    results: Results,
    jobs: int,
    measured: Mapping[str, str] | None = None,
    device: Device = "auto",
) -> pd.DataFrame:
    """`measured` is what the shards gave: the files of those cases are not read again."""
    data = sources.data
    protect_inputs([data.sheet, data.joined_table, data.labels, data.second_reader], results.tables)
    extraction = extract_features(sources, params, results.cache, jobs, measured, device)

    results.extract_record.unlink(missing_ok=True)
    _write_tables(extraction, data, results)
    write_json(results.extract_record, _record(extraction, data, results), indent=None)

    cases, features = extraction.features.shape
    is_missing = np.isnan(extraction.features.to_numpy())
    missing = f"; {is_missing.mean():.1%} missing" if is_missing.any() else ""
    say(f"{cases:,} cases x {features:,} features{missing}: {results.features}")
    return extraction.features.set_axis(pd.Index(extraction.ids, name="id"))


def _write_tables(extraction: Extraction, data: Data, results: Results) -> None:
    write_features(results.features, results.features_csv, extraction.ids, extraction.features)

    readings = extraction.second_readings or [pd.DataFrame(index=extraction.ids[:0])]
    by_rater = pd.concat(dict(enumerate(readings)), names=["rater", "case"])
    write_bytes(results.second_readings, by_rater.to_parquet())

    excluded = [Gap(case, "", "", "named in data.exclude") for case in data.exclude]
    write_csv(results.exclusions, pd.DataFrame(excluded + extraction.gaps, columns=Gap._fields))

    identifiers = identifier_rows(extraction.features.columns)
    write_csv(results.ibsi_identifiers, pd.DataFrame(identifiers, columns=IDENTIFIER_HEADER))

    plots = json.dumps(extraction.recurrence_plots)  # indented, each number would be a line
    write_bytes(results.recurrence_plots, plots.encode() + b"\n")


def _record(extraction: Extraction, data: Data, results: Results) -> dict[str, Any]:
    sheet_digest = file_digest(data.sheet)
    of_first_reader = list(extraction.file_digests[0].values()) if extraction.file_digests else []
    acquisition = extraction.acquisition
    return {
        "layout": LAYOUT,
        "data_digest": digest(sheet_digest, of_first_reader),
        "sheet_digest": sheet_digest,
        "features_digest": file_digest(results.features),
        "second_readings_digest": file_digest(results.second_readings),
        "scans": extraction.file_digests,
        "extraction": extraction.recipe,
        "same_scans": extraction.same_scans,
        "second_readings": len(extraction.second_readings),
        "warnings": extraction.warnings,
        "notes": extraction.notes,
        "acquisition": acquisition.astype(object).where(acquisition.notna(), None).to_dict("list"),
        "scan_records": extraction.scan_records,
    }
