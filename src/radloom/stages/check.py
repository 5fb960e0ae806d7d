"""check: finds all errors and warnings in the cohort before the long run, and writes a page that shows them."""

import shutil
from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from radloom.cohort.cohort import Sources
from radloom.errors import Finding, InputError
from radloom.findings import LEVELS, by_kind, describe, describe_errors, errors_among, in_order, to_tell
from radloom.params.extract import Extract
from radloom.report.check_page import FURTHER_PAGES, render_check_pages
from radloom.runtime.files import write_bytes, write_csv
from radloom.runtime.progress import say, warn
from radloom.validation.validity import acquisition_findings
from radloom.workspace.layout import Results, protect_inputs

_COLUMNS = ["level", "case", "place", "cause", "fix"]


def check(
    sources: Sources,
    params: Extract,
    results: Results,
    jobs: int,
    of_sheets: Sequence[Finding],
    measured: Mapping[str, str] | None = None,
) -> list[Finding]:
    """`of_sheets` are the findings on the sheets and labels. With what the shards `measured`, no image is read."""
    data = sources.data
    protect_inputs([data.sheet, data.labels], results.tables)
    sheet_errors = errors_among(of_sheets)
    of_scans: list[Finding] = []
    survey = acquisition = None
    if data.manifest:
        from radloom.extraction.survey import check_scans  # a table should not wait for ITK and Numba

        of_scans, survey, acquisition = check_scans(sources, params, results.cache, jobs, sheet_errors, measured)
    of_labels = list(of_sheets)
    if acquisition is not None and not sheet_errors:
        of_labels += _of_acquisition(acquisition, sources)

    findings = in_order([*of_labels, *of_scans])
    write_csv(results.check_csv, pd.DataFrame(findings, columns=Finding._fields)[_COLUMNS])
    # A pod keeps only one file.
    pages = render_check_pages(data.sheet.name, by_kind(findings), survey, in_one_page=measured is not None)
    _write_pages(pages, results)

    last_line = f"{_tally(findings)}: {results.check_page}"
    errors = errors_among(findings)
    if errors:
        cases = len(survey.cases) if survey else 0
        raise InputError(f"{describe_errors(errors, cases)}\n{last_line}")
    told_now = to_tell(of_labels)  # extract sums up those of the images
    if told_now:
        warn(describe(told_now))
    say(last_line)
    return findings


def _write_pages(pages: Mapping[str, str], results: Results) -> None:
    further = results.folder / FURTHER_PAGES
    shutil.rmtree(further, ignore_errors=True)
    write_bytes(further / ".keep", b"")  # DVC expects the folder, and warns if it is empty
    for path, page in pages.items():
        write_bytes(results.folder / path, page.encode())


def _tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.level for finding in findings)
    return ", ".join(f"{counts[level]:,} {level}{'' if counts[level] == 1 else 's'}" for level in LEVELS)


def _of_acquisition(acquisition: pd.DataFrame, sources: Sources) -> list[Finding]:
    try:
        cases = sources.labels
    except InputError:  # that is among the findings on the sheets
        return []
    return list(acquisition_findings(acquisition, cases[cases["stratum"] != ""], sources.labelling))
