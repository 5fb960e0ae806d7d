"""What one pod is asked to do, and the folder in which it does it."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from radloom.errors import InputError, MachineError
from radloom.kubeflow.errors import raise_earlier_error
from radloom.kubeflow.pod import IMAGE_FILES, record_image
from radloom.params.changes import Origin
from radloom.params.study import Params
from radloom.runtime.progress import printing
from radloom.study import Call, Study
from radloom.workspace.freshness import Freshness
from radloom.workspace.layout import Results

if TYPE_CHECKING:
    from radloom.cohort.cohort import Sources

SAID = "radloom: "  # it marks our lines in a pod's log


@dataclass(frozen=True)
class Job:
    """Kubeflow reuses a step whose arguments are unchanged, so a job holds all that it depends on, and no more."""

    params: dict[str, Any] = field(default_factory=dict)  # as written; none: there is nothing to do
    cohort: dict[str, str] = field(default_factory=dict)  # folder, and any repository and revision
    stamp: str = ""  # of the data and the code
    shard: tuple[int, int] | None = None
    commit: dict[str, str] = field(default_factory=dict)
    out: str | None = None  # of a local run
    asked: list[str] = field(default_factory=list)  # the models named with --model
    error: str = ""  # in place of all else, for `stop_on_error`

    def narrowed(self, *sections: str, **changes: Any) -> Self:
        asked = self.asked if "models" in sections else []
        return replace(self, params={key: self.params.get(key) for key in sections}, asked=asked, **changes)

    def text(self) -> str:
        """Kubernetes expands $(...) in arguments, Argo {{...}}, and kfp.local the word python3."""
        text = json.dumps(asdict(self))
        return text.replace("$", r"\u0024").replace("{{", r"{\u007b").replace("python3", r"python\u0033")


class PodStudy(Study):
    """A study in a folder of its own. The pipeline has just made the earlier results, so they need no check."""

    def __init__(self, params: Params, out: Path, asked: Sequence[str]):
        super().__init__(params, out)
        self.results, self.jobs = self._results, self._jobs
        self.models, self._asked = params.chosen_models(asked), asked
        self.sources: Sources | None = None  # of the opened cohort
        self.measured: Mapping[str, str] | None = None  # by the shards

    def check_models(self) -> None:
        with self._call() as call:
            self._check_models(call)

    @contextmanager
    def _call(self, models: Sequence[str] = (), *, shared: bool = False) -> Iterator[Call]:
        params = self.params
        freshness = Freshness(params, self.models, Origin(), self.results, self.jobs)
        call = Call(params, freshness, self._asked, in_order=True, measured=self.measured)
        if self.sources:
            call.sources = self.sources
        yield call


@contextmanager
def working(text: str, inputs: Sequence[str] = ()) -> Iterator[tuple[Job, PodStudy]]:
    """The job, and its study in a scratch folder that holds the files of all `inputs`."""
    raise_earlier_error(inputs)
    job = Job(**json.loads(text))
    with TemporaryDirectory() as scratch, printing(SAID, hidden=scratch + os.sep):
        out = Path(scratch, "results")
        for folder in inputs:
            if not Path(folder).is_dir():
                raise MachineError(f"The artifact {folder} has been deleted.", "Submit with kubeflow.cache: false.")
            shutil.copytree(folder, out, dirs_exist_ok=True)
        try:
            values = {key: value for key, value in job.params.items() if value is not None}
            yield job, PodStudy(Params.parse(values, "Parameters"), out, job.asked)
        except InputError as error:
            error.args = (str(error).replace(scratch + os.sep, ""),)
            raise


def hand_on(results: Results, output: str, *parts: Path) -> None:
    """Moves these files and folders of the results into an output artifact, with the images that made them."""
    Path(output).mkdir(parents=True, exist_ok=True)
    Path(output, ".artifact").touch()  # an object store keeps no empty folder
    record_image(results.folder)
    for part in filter(Path.exists, [*parts, results.durations, *results.folder.glob(IMAGE_FILES)]):
        shutil.move(part, Path(output, part.relative_to(results.folder)))
