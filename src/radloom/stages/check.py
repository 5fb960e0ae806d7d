"""check: every fault of the cohort at once, before the long run, and a page to look at it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from radloom.errors import Finding, InputError
from radloom.evaluation.check_page import render_check_page
from radloom.params.extract import Extract
from radloom.stages.files import Results, protect_inputs, write_bytes, write_csv
from radloom.stages.findings import LEVELS, by_kind, describe, describe_faults, faults_among, in_order
from radloom.stages.progress import say
from radloom.stages.sources import Sources


def check(
    sources: Sources,
    params: Extract,
    results: Results,
    jobs: int,
    of_sheets: Sequence[Finding],
    measured: Mapping[str, str] | None = None,
) -> None:
    """`of_sheets` are the findings on the sheets and labels. With what the shards `measured`, no image is read."""
    data = sources.data
    protect_inputs([data.sheet, data.labels], results.tables)
    findings, survey = list(of_sheets), None
    sheet_faults = faults_among(findings)
    if data.manifest:
        from radloom.stages.scanning.scans import Scans  # a table should not wait for ITK and Numba
        from radloom.stages.scanning.survey import survey_of

        try:
            scans = Scans(sources, params, results.cache)
        except InputError as error:
            if not any(fault.cause in str(error) for fault in sheet_faults):
                findings.append(Finding("fault", "", "", str(error)))
        else:
            if sheet_faults and not measured:
                say(f"{describe(sheet_faults)}\n\nThe run will stop for that. The images are checked too.")
            contents = measured or scans.examine(jobs, measuring=scans.plan.is_cheap and not sheet_faults, drawing=True)
            findings += scans.findings(contents)
            survey = survey_of(scans, contents)

    findings = in_order(findings)
    write_csv(results.check_csv, pd.DataFrame(findings, columns=Finding._fields))
    write_bytes(results.check_page, render_check_page(data.sheet.name, by_kind(findings), survey).encode())
    counts = Counter(finding.level for finding in findings)
    tally = ", ".join(f"{counts[level]:,} {level}{'' if counts[level] == 1 else 's'}" for level in LEVELS)
    if faults := faults_among(findings):
        told = describe_faults(faults, len(survey.cases) if survey else 0)
        raise InputError(f"{told}\n{tally}: {results.check_page}")
    if doubts := [finding for finding in of_sheets if finding.level == "doubt"]:
        say(describe(doubts))  # extract sums up those of the images
    say(f"{tally}: {results.check_page}")
