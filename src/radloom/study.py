"""A study from Python. The command line and Kubeflow's pods call it too. Each stage imports its code when it runs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from radloom.errors import Finding, InputError
from radloom.params.models import Model
from radloom.params.study import Params
from radloom.runtime.environment import under_dvc
from radloom.runtime.lock import locked
from radloom.runtime.process import command_settings, cores, plain_matplotlib
from radloom.runtime.shards import Shard
from radloom.workspace.durations import timed
from radloom.workspace.freshness import Freshness, Reading
from radloom.workspace.given import ParamsLike, read_given
from radloom.workspace.layout import Results

if TYPE_CHECKING:
    import pandas as pd

    from radloom.cohort.cohort import Sources
    from radloom.results import DatasetTables, Report, TrainedModel


@dataclass
class Call:
    """What one call of a `Study` has read. The next call reads anew, since the user may have edited a file."""

    params: Params
    freshness: Freshness
    asked: Sequence[str] = ()  # the names of models that the call was given
    in_order: bool = False  # the earlier results have just been made, and need no check
    measured: Mapping[str, str] | None = None  # the digest of each case that shards have measured
    params_file: Path | None = None

    @cached_property
    def sources(self) -> Sources:
        from radloom.cohort.cohort import Sources

        return Sources(self.params.data)

    @property
    def models(self) -> dict[str, Model]:
        return self.params.chosen_models(self.asked)


class Study:
    """A study: from a cohort to validated models and a report.

    `run` does all stages, and each stage has a method too. They write the files that the commands write, and return
    the results as objects. Each call reads the parameters and the data anew, and reuses the work that is still valid.
    Bad input raises `radloom.InputError`.

    Parameters
    ----------
    params : path, mapping, Params or None
        A parameter file, or a mapping with the same sections and keys. In a mapping, `data.table`, `data.manifest`,
        `data.joined_table`, `data.labels` and `data.second_reader` may be DataFrames, and paths start at the working
        folder. None stands for `params.yaml`, or for the defaults if there is no such file.
    out : path, default="results"
        The folder of the results.
    jobs : int or None, default=None
        How many cores to use. None uses all. It changes no result.
    overrides : mapping or None, default=None
        Values that replace those of `params`, by dotted keys as with `--set`: `{"cv.repeats": 2}`.
    """

    def __init__(
        self,
        params: ParamsLike,
        out: str | os.PathLike[str] = "results",
        *,
        jobs: int | None = None,
        overrides: Mapping[str, Any] | None = None,
    ):
        self._given_params, self._overrides = params, overrides or {}
        self._results = Results(Path(out).expanduser())
        self._jobs = cores(jobs)
        read_given(params, self._overrides, self._results)  # a wrong parameter shows at once

    def __repr__(self) -> str:
        return f"<Study in {self.out}>"

    @property
    def params(self) -> Params:
        """The parameters as they are now, with their defaults. They cannot be changed here."""
        return read_given(self._given_params, self._overrides, self._results).params

    @property
    def out(self) -> Path:
        """The folder of the results."""
        return self._results.folder

    def run(self, *models: str, register: bool = True) -> Report:
        """Do all stages in order, and return the report.

        Parameters
        ----------
        *models : str
            The models to train, each a key of `models` or a kind with its defaults. By default, all of `models`.
        register : bool, default=True
            Whether to log the study to MLflow at the end.
        """
        with self._call(models) as call:
            call = replace(call, asked=list(call.models), in_order=True)
            self._check(call)
            self._extract(call)
            self._preprocess(call)
            self._check_models(call)
            call.freshness.set_aside_outdated(retrained=call.models)
            if needs_search(call.params, call.models):
                self._search(call)
            self._train(call)
            report = self._evaluate(call)
            if register:
                self._register(call)
            return report

    def check(self) -> list[Finding]:
        """Check the cohort, and return the warnings and notes. Errors raise one `InputError` that lists them all."""
        with self._call() as call:
            return self._check(call)

    def extract(self) -> pd.DataFrame:
        """Measure every case, or read the ready table. Return the features, indexed by id."""
        with self._call() as call:
            return self._extract(call)

    def preprocess(self) -> DatasetTables:
        """Join the outcome, fix the folds, and fit imputation and scaling in each. Return the dataset and folds."""
        with self._call() as call:
            return self._preprocess(call)

    def search(self) -> pd.DataFrame:
        """Train each fold's autoencoders. Return their reconstruction errors by block and latent size."""
        with self._call() as call:
            import pandas as pd

            self._search(call)
            return pd.read_parquet(self._results.reconstruction_errors)

    def train(self, *models: str) -> dict[str, TrainedModel]:
        """Cross-validate the models, and fit each one on all training cases. Return them by name.

        A baseline that the cohort has no columns for is left out.

        Parameters
        ----------
        *models : str
            The models to train, each a key of `models` or a kind with its defaults. By default, all of `models`.
        """
        with self._call(models, shared=True) as call:
            from radloom.results import TrainedModel

            self._train(call)
            trained = [name for name in call.models if self._results.model_predictions(name).is_file()]
            return {name: TrainedModel._read(self._results, name) for name in trained}

    def evaluate(self, *models: str) -> Report:
        """Write the metrics, the figures and the report, and return the report.

        Parameters
        ----------
        *models : str
            The models to report on. By default, all that are trained.
        """
        with self._call(models) as call:
            return self._evaluate(call)

    def register(self) -> dict[str, Any]:
        """Log the study to MLflow, and version its models. Return its `experiment`, `run_id`, `model` and `versions`.

        The store is the one that `MLFLOW_TRACKING_URI` or `mlflow.set_tracking_uri` names, or else `mlflow.db` in
        the working folder.
        """
        with self._call(shared=True) as call:
            return self._register(call)

    def promote(self, version: int | str | None = None, *, override: str | None = None, dry_run: bool = False) -> None:
        """Make a registered model the champion. If it fails a condition of `promote`, raise `radloom.InputError`.

        Parameters
        ----------
        version : int, str or None, default=None
            A version's number or alias, or a model's name. None is the leading model of the study in `out`, or the
            challenger if `out` holds no study.
        override : str or None, default=None
            A reason to promote it although it fails a condition. It is recorded on the version.
        dry_run : bool, default=False
            Whether to judge it only, and change nothing.
        """
        from radloom.stages.promote import is_of_study, promote

        which = None if version is None else str(version)
        if is_of_study(self._results, which):
            with self._call(shared=True) as call:
                call.freshness.require_study()
                call.freshness.require_evaluation()
        with command_settings:
            promote(self.params, self._results, which, override, self._jobs, dry_run=dry_run)

    def maps(
        self,
        *,
        cases: str | Sequence[str] = (),
        rois: str | Sequence[str] = (),
        features: str | Sequence[str] = (),
        radius: int | None = None,
        bundle: str | os.PathLike[str] | None = None,
        top: int | None = None,
    ) -> pd.DataFrame:
        """Write voxel maps on each scan's grid. Return a row for each: `id`, `feature`, `map` and `picture`.

        Parameters
        ----------
        cases : str or list of str, default=()
            The ids of the cases to map. By default, all.
        rois : str or list of str, default=()
            The names of the ROIs to map. By default, all.
        features : str or list of str, default=()
            Each is a column's name, its end (`"glcm_Contrast"`), or a pattern with `*`. By default, all are mapped.
        radius : int or None, default=None
            How many voxels a window reaches from its centre. None is `kernelRadius` of `extract.settings`, or 1.
        bundle : path, str or None, default=None
            A model, as for `radloom.load_model`. The features that it relies on are then mapped, with its settings.
        top : int or None, default=None
            With `bundle`, the most features to map. None is 20.
        """
        from radloom.stages.maps import Request, write_maps

        request = Request.of(cases, rois, features, radius, bundle, top)
        with self._call(shared=True) as call:
            return write_maps(call.params, request, self._results.maps, self._jobs)

    def run_shard(self, stage: Literal["extract", "search", "train"], number: int, shards: int, *models: str) -> None:
        """Do one part of a stage, on one of several machines that share `out`. The stage's own method then finishes.

        Parameters
        ----------
        stage : {"extract", "search", "train"}
            The stage whose work is shared.
        number : int
            Which part to do, from 1 to `shards`.
        shards : int
            How many parts there are.
        *models : str
            For `train`, the models to train. By default, all of `models`.
        """
        work = {"extract": self._extract_shard, "search": self._search, "train": self._train}
        if stage not in work or not 1 <= number <= shards:
            raise InputError(f"A shard is part 1 to N of extract, search or train; got {number}/{shards} of {stage}.")
        with self._call(models, shared=True) as call:
            work[stage](call, Shard(number, shards))

    def _search_if_used(self) -> None:
        """For DVC, whose pipeline has this stage whatever the models are."""
        from radloom.stages.search import skip_search

        with self._call() as call:
            if needs_search(call.params, call.models):
                self._search(call)
            else:
                with call.freshness.recording(call.freshness.of_search()):
                    skip_search(self._results)

    @contextmanager
    def _call(self, models: Sequence[str] = (), *, shared: bool = False) -> Iterator[Call]:
        if not all(isinstance(name, str) for name in models):
            raise InputError("Name each model in an argument of its own, as in train('auto', 'logistic').")
        given = read_given(self._given_params, self._overrides, self._results)
        params = given.params
        params.check_primary(models)
        freshness = Freshness(params, params.chosen_models(models), given.origin, self._results, self._jobs)
        with command_settings, locked(self._results.locks, shared=shared):
            given.save_frames()
            yield Call(params, freshness, models, params_file=given.file)

    @contextmanager
    def _stage(
        self,
        call: Call,
        reading: Reading,
        shard: Shard | None = None,
        fetch: Callable[[list[Path]], None] | None = None,
    ) -> Iterator[None]:
        """Records how long a stage takes, and what it read. A shard writes no record."""
        recording = nullcontext() if shard else call.freshness.recording(reading, fetch)
        with recording, timed(self._results, reading.record, finishes=not shard):
            yield

    def _check(self, call: Call) -> list[Finding]:
        from radloom.stages.check import check
        from radloom.validation.sheet_checks import sheet_findings

        with timed(self._results, self._results.extract_record, finishes=False):
            of_sheets = sheet_findings(call.sources, call.params.cv)
            return check(call.sources, call.params.extract, self._results, self._jobs, of_sheets, call.measured)

    def _extract(self, call: Call) -> pd.DataFrame:
        from radloom.stages.extract import extract

        params = call.params
        with self._stage(call, call.freshness.of_extract(), fetch=call.sources.require):
            return extract(call.sources, params.extract, self._results, self._jobs, call.measured, params.device)

    def _extract_shard(self, call: Call, shard: Shard) -> None:
        from radloom.stages.extract import extract_shard

        with timed(self._results, self._results.extract_record, finishes=False):
            extract_shard(call.sources, call.params.extract, self._results, self._jobs, shard, call.params.device)

    def _preprocess(self, call: Call) -> DatasetTables:
        from radloom.results import DatasetTables
        from radloom.stages.preprocess import preprocess

        params, freshness = call.params, call.freshness
        if not call.in_order:
            freshness.require_features()
        with self._stage(call, freshness.of_preprocess(), fetch=call.sources.require):
            preprocessed = preprocess(call.sources, params.cv, params.prepare, self._results, self._jobs)
        if not call.in_order and not under_dvc():  # DVC replaces the models itself
            freshness.set_aside_outdated()
        return DatasetTables._of(preprocessed)

    def _check_models(self, call: Call) -> None:
        """An error in the last model should not wait for the others."""
        from radloom.validation.builder import EstimatorBuilder
        from radloom.workspace.dataset_files import load_description

        description = load_description(self._results)
        for name, model in call.models.items():
            EstimatorBuilder(name, model, call.params.search, description)

    def _search(self, call: Call, shard: Shard | None = None) -> None:
        from radloom.stages.search import search

        if not call.in_order:
            call.freshness.require_study()
        with self._stage(call, call.freshness.of_search(), shard):
            search(call.params.search, call.params.device, self._results, self._jobs, shard)

    def _train(self, call: Call, shard: Shard | None = None) -> None:
        from radloom.stages.train import train

        params, freshness = call.params, call.freshness
        if not call.in_order:
            freshness.require_study()
        for name, model in call.models.items():
            listed = name in params.models
            with self._stage(call, freshness.of_train(name, model), shard):
                train(name, model, params.search, params.device, self._results, self._jobs, shard, listed=listed)

    def _evaluate(self, call: Call) -> Report:
        from radloom.results import Report
        from radloom.stages.evaluate import evaluate, trained_models

        names = list(call.models) if call.asked else trained_models(call.models, self._results)
        if not call.in_order:
            call.freshness.require_study()
            call.freshness.require_models(names)
        is_whole = call.params.models.keys() <= set(names)
        others = [] if is_whole else trained_models(call.params.models, self._results)
        with self._stage(call, call.freshness.of_evaluate(names)), plain_matplotlib():
            evaluate(names, call.params.report, self._results, [name for name in others if name not in names])
        return Report._read(self._results)

    def _register(self, call: Call) -> dict[str, Any]:
        from radloom.stages.register import register
        from radloom.workspace.lineage import at_lasting_store, lineage_of_results

        if not call.in_order:
            call.freshness.require_study()
            call.freshness.require_evaluation()
        lineage = lineage_of_results(self._results, call.params_file, self._jobs)
        with at_lasting_store(self._results) as results:
            return register(call.params.tracking, results, lineage)


def needs_search(params: Params, models: Mapping[str, Model]) -> bool:
    encoding = [model for model in models.values() if model.stages[0].reduce == "autoencoder"]
    if params.search.scatter or not encoding:
        return bool(params.search.scatter)
    from radloom.validation.builder import uses_search  # only now: it imports all the estimators

    return any(uses_search(model, params.search, params.prepare) for model in encoding)
