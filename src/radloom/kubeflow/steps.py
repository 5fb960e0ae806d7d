"""What the pods do: a stage, between the artifacts that it is given and the one that it hands on."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from radloom.errors import InputError
from radloom.kubeflow.errors import PAGE, handing_on_errors, stop
from radloom.kubeflow.job import Job, hand_on, working
from radloom.kubeflow.pod import image_tags, record_image
from radloom.runtime.files import replacing, write_json
from radloom.runtime.shards import Shard
from radloom.workspace.layout import Results


class Page(Protocol):
    """An output artifact of Kubeflow."""

    path: str  # in the pod
    uri: str  # in the artifact store


def stop_on_error(texts: Sequence[str]) -> None:
    for text in texts:
        if error := json.loads(text)["error"]:
            stop(error)


def extract_cases(text: str, output: str) -> None:
    with handing_on_errors("extract-cases", output), working(text) as (job, study):
        if job.shard:
            from radloom.kubeflow.cohort import opened  # an idle job does not wait for them
            from radloom.stages.extract import extract_shard

            shard = Shard(*job.shard)
            with opened(job.cohort, study.params.data) as sources:
                params = study.params
                measured = extract_shard(sources, params.extract, study.results, study.jobs, shard, params.device)
            write_json(study.results.cache / f"shard{shard.number}.json", measured)
        hand_on(study.results, output, study.results.cache)


def extract(text: str, inputs: Sequence[str], output: str, page: Page) -> None:
    from radloom.kubeflow.cohort import opened

    with (
        handing_on_errors("extract", output),
        working(text, inputs) as (job, study),
        opened(job.cohort, study.params.data) as study.sources,
    ):
        results = study.results
        measured: dict[str, str] = {}
        for shard in results.cache.glob("shard*.json"):
            measured |= json.loads(shard.read_bytes())
        study.measured = measured
        with keeping_check_page(results, page):
            study.check()
            study.extract()
        hand_on(results, output, *results.folder.glob("[!.]*.*"))


def preprocess(text: str, inputs: Sequence[str], output: str) -> None:
    from radloom.kubeflow.cohort import opened

    with (
        handing_on_errors("preprocess", output),
        working(text, inputs) as (job, study),
        opened(job.cohort, study.params.data) as study.sources,
    ):
        study.preprocess()
        hand_on(study.results, output, study.results.preprocess_record.parent)


def search(step: str, text: str, inputs: Sequence[str], output: str) -> None:
    with handing_on_errors(step, output), working(text, inputs) as (job, study):
        if job.shard:
            study.run_shard("search", *job.shard)
        elif job.params:
            study.search()
        hand_on(study.results, output, study.results.search_record.parent)


def train(step: str, text: str, inputs: Sequence[str], output: str) -> None:
    with handing_on_errors(step, output), working(text, inputs) as (job, study):
        if job.shard:
            study.run_shard("train", *job.shard)
        elif job.params:
            study.train()
        hand_on(study.results, output, study.results.cache if job.shard else study.results.models)


def evaluate(
    text: str, inputs: Sequence[str], output: str, report: str, word_folder: str
) -> tuple[dict[str, float], list[list[float]]]:
    """Gives each model's main metric, and any ROC curve of the headline's model as Kubeflow draws it."""
    import pandas as pd

    with handing_on_errors("evaluate", output) as ending, working(text, inputs) as (_, study):
        study.evaluate()
        results = study.results
        _copy_file(results.report, Path(report))
        _copy_file(results.word_report, Path(word_folder, results.word_report.name))
        headline, metrics = (json.loads(path.read_bytes()) for path in (results.headline, results.metrics))
        curve = pd.read_csv(results.roc_points(headline["model"]))
        hand_on(results, output, *results.folder.glob("[!.]*"))
    if ending.error:
        return {}, []
    scores = {f"{headline['metric']}_{name}": own[headline["metric"]] for name, own in metrics.items()}
    if curve.empty:
        return scores, []
    # The curve is a mean over repeats, so no one threshold belongs to a point; Kubeflow wants the column.
    return scores, [curve["fpr"].tolist(), curve["tpr"].tolist(), [0.0] * len(curve)]


def register(text: str, inputs: Sequence[str]) -> tuple[str, list[str]]:
    """Gives the receipt, and the jobs of the last `stop_on_error`."""
    from radloom.stages.register import register
    from radloom.workspace.lineage import confirmed

    receipt = {}
    with handing_on_errors("register") as ending, working(text, inputs) as (job, study):
        results = study.results
        record_image(results.folder)
        tags = confirmed(job.commit) | image_tags(results.folder)
        if job.out:  # first, so that a server that is down costs no results
            _copy(results.folder, Path(job.out))
            results = Results(Path(job.out))
        receipt = register(study.params.tracking, results, tags)
    return json.dumps(receipt), [Job(error=ending.error).text()]


@contextmanager
def keeping_check_page(results: Results, page: Page) -> Iterator[None]:
    """Makes the page an artifact, however the block ends. An error then says where it is."""
    try:
        yield
    except InputError as error:
        if results.check_page.is_file():
            error.args = (f"{str(error).removesuffix(f': {results.check_page}')}\n{PAGE}{page.uri}",)
        raise
    finally:
        if results.check_page.is_file():
            _copy_file(results.check_page, Path(page.path))


def _copy(source: Path, target: Path) -> None:
    for file in filter(Path.is_file, source.rglob("[!.]*")):
        _copy_file(file, target / file.relative_to(source))


def _copy_file(source: Path, target: Path) -> None:
    with replacing(target) as temporary:
        shutil.copyfile(source, temporary)
