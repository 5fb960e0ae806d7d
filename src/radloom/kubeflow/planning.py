"""The two steps that cut a study into jobs.

No list of shards is ever empty, because what Kubeflow collects from no pods is not defined; an idle job stands in.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from radloom.extraction.second_reader import second_manifest
from radloom.findings import by_kind, errors_among, in_order, raise_on_errors
from radloom.kubeflow.cohort import RemoteSources, opened
from radloom.kubeflow.errors import handing_on_errors
from radloom.kubeflow.job import Job, working
from radloom.kubeflow.steps import Page, keeping_check_page
from radloom.report.check_page import render_check_pages
from radloom.runtime.files import write_bytes
from radloom.runtime.progress import say, warn
from radloom.runtime.shards import Shard
from radloom.runtime.stamp import code_stamp, digest, file_digest
from radloom.study import needs_search
from radloom.validation.sheet_checks import sheet_findings


def plan(request: str, page: Page) -> dict[str, Any]:
    """Checks the sheets for errors, and finds the digest of the data. `page` shows what the sheets' check found."""
    with handing_on_errors("plan") as ending:
        return _plan(request, page)
    return _stopped(ending.error, ["case_shards"], ["extract", "preprocess", "models", "evaluate", "register"])


def plan_training(text: str, inputs: Sequence[str]) -> dict[str, Any]:
    """Checks the models for errors, and sorts them by whether they need a GPU."""
    with handing_on_errors("plan-training") as ending:
        return _plan_training(text, inputs)
    return _stopped(ending.error, ["search_shards", "network_shards", "plain_shards"], ["search"])


def _plan(request: str, page: Page) -> dict[str, Any]:
    with working(request) as (job, study), opened(job.cohort, study.params.data) as sources:
        params, cohort = study.params, job.cohort
        findings = in_order(sheet_findings(sources, params.cv))
        with keeping_check_page(study.results, page):
            (html,) = render_check_pages(params.data.sheet.name, by_kind(findings), None).values()
            write_bytes(study.results.check_page, html.encode())
            raise_on_errors(errors_among(findings))
        if isinstance(sources, RemoteSources):
            cohort = cohort | {"revision": sources.data_revision()}
        elif not job.out and os.access(os.curdir, os.W_OK):
            warn("The pods could change the cohort. Mount its volume read-only: see 'The cohort' in docs/kubeflow.md.")
        code, stamps = code_stamp(), []
        sheets = [file_digest(sheet.path) for sheet in sources.sheets]
        for other in filter(None, [params.data.second_reader, params.data.joined_table]):
            sheets.append(file_digest(sources.read(other).path))
        if params.data.manifest:
            from radloom.extraction.run import Scans

            scans = Scans(sources, params.extract, study.results.cache)
            count = min(params.kubeflow.case_shards, len(scans.manifest.cases))
            for number in range(1, count + 1):  # a revision fixes the files; on a volume they must be read
                files = None if "revision" in cohort else scans.contents(study.jobs, Shard(number, count))
                stamps.append(digest(code, scans.recipe, files))
            if params.data.second_reader and "revision" not in cohort:
                second = Scans(sources, params.extract, study.results.cache, second_manifest(sources))
                sheets.append(digest(second.contents(study.jobs)))
        say(f"{len(sources.labels):,} cases, in {max(len(stamps), 1)} shards.")

    reading = Job(job.params, cohort)
    sections = ["data", "extract", "device"] if params.has_deep_features else ["data", "extract"]
    case_shards = [
        reading.narrowed(*sections, stamp=stamp, shard=(number, len(stamps))) for number, stamp in enumerate(stamps, 1)
    ]
    sharding = {"kubeflow": {"split_shards": params.kubeflow.split_shards}}
    modelling = Job(job.params | sharding, stamp=code, asked=job.asked)
    return {
        "case_shards": _texts(case_shards),
        "extract": reading.narrowed("data", "extract", "cv", stamp=digest(code, stamps, sheets)).text(),
        "preprocess": reading.narrowed("data", "cv", "prepare", stamp=digest(code, sheets)).text(),
        "models": modelling.narrowed("search", "models", "device", "kubeflow").text(),
        "evaluate": modelling.narrowed("models", "report").text(),
        "register": job.narrowed("tracking").text(),
    }


def _plan_training(text: str, inputs: Sequence[str]) -> dict[str, Any]:
    from radloom.validation.batches import cpu_batches
    from radloom.validation.builder import uses_networks
    from radloom.workspace.dataset_files import load_dataset

    with working(text, inputs) as (job, study):
        study.check_models()
        count = min(study.params.kubeflow.split_shards, len(cpu_batches(load_dataset(study.results))))
    shards = [(number, count) for number in range(1, count + 1)]
    searches = needs_search(study.params, study.models)
    searching = [job.narrowed("search", "device", shard=shard) for shard in shards if searches]
    training: dict[bool, list[Job]] = {True: [], False: []}
    for name, model in study.models.items():
        alone = replace(job, params=job.params | {"models": {name: job.params["models"].get(name) or {}}}, asked=[])
        training[uses_networks(model)] += [alone.narrowed("search", "models", "device", shard=each) for each in shards]
    on_cpu = replace(job, params=job.params | {"device": "cpu"}).narrowed("search", "device")
    return {
        "search_shards": _texts(searching),
        "search": (on_cpu if searching else Job()).text(),
        "network_shards": _texts(training[True]),
        "plain_shards": _texts(training[False]),
    }


def _stopped(error: str, loops: Sequence[str], steps: Sequence[str]) -> dict[str, Any]:
    """Kubeflow wants every output of a step, even those that no step will read."""
    text = Job(error=error).text()
    return {name: [text] for name in loops} | dict.fromkeys(steps, Job().text())


def _texts(jobs: Sequence[Job]) -> list[str]:
    return [job.text() for job in jobs or [Job()]]
