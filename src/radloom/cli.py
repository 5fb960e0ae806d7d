"""The command line. It only calls the stages, and imports each one when it is needed."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from radloom.errors import InputError

if TYPE_CHECKING:
    from radloom.stages.sources import Sources


class _Stages:
    """The stage commands, on one command line's parameters."""

    def __init__(self, options: argparse.Namespace):
        from radloom.params import load_params
        from radloom.stages.files import Results
        from radloom.stages.stamps import check_stamps

        check_stamps()
        self.params = load_params(options.params, options.set)
        self.results, self.jobs = Results(options.out), _jobs(options)
        self.asked = getattr(options, "model", [])
        self.models = self.params.chosen_models(self.asked)

    @cached_property
    def sources(self) -> "Sources":
        from radloom.stages.sources import Sources

        return Sources(self.params.data)

    def extract(self) -> None:
        """measure every case, or read a ready feature table"""
        from radloom.stages.extract import extract

        extract(self.sources, self.params.extract, self.results, self.jobs)

    def preprocess(self) -> None:
        """join the labels, fix the folds, fit imputation and scaling in each"""
        from radloom.stages.preprocess import preprocess

        preprocess(self.sources, self.params.cv, self.params.prepare, self.results, self.jobs)

    def search(self) -> None:
        """train each fold's autoencoders, for all latent sizes"""
        from radloom.stages.search import search

        search(self.params.search, self.params.device, self.results, self.jobs)

    def train(self) -> None:
        """cross-validate the models"""
        from radloom.stages.train import train

        for name, model in self.models.items():
            listed = name in self.params.models
            train(name, model, self.params.search, self.params.device, self.results, self.jobs, listed=listed)

    def evaluate(self) -> None:
        """write the metrics, figures and report"""
        from radloom.stages.evaluate import evaluate, trained_models

        evaluate(self.models if self.asked else trained_models(self.models, self.results), self.results)

    def register(self) -> None:
        """log the study to MLflow"""
        from radloom.stages.register import register

        register(self.params.tracking, self.results)

    def run(self) -> None:
        """do all the stages, in one process"""
        from radloom.stages.assembly import Assembly, uses_search
        from radloom.stages.files import read_record
        from radloom.stages.preprocess import check_labels

        search, self.asked = self.params.search, list(self.models)
        check_labels(self.sources, self.params.cv)
        self.extract()
        self.preprocess()
        for name, model in self.models.items():  # a fault in the last model should not wait for the others
            Assembly(name, model, search, read_record(self.results.preprocess_record, "preprocess"))
        if search.scatter or any(uses_search(model, search) for model in self.models.values()):
            self.search()
        self.train()
        self.evaluate()
        self.register()


def _init(options: argparse.Namespace) -> None:
    """make a folder a study: params.yaml, dvc.yaml, and its data under DVC"""
    from radloom.stages.init import init

    init(options.folder, options.set, options.demo, _jobs(options))


def _demo(options: argparse.Namespace) -> None:
    """write the synthetic demo cohort"""
    from radloom.stages.demo import write_demo

    write_demo(options.folder, _jobs(options))


def _ui(options: argparse.Namespace) -> int:
    """open MLflow on the studies logged in this folder"""
    from radloom.tracking.ui import serve_ui

    return serve_ui(options.port)


def _jobs(options: argparse.Namespace) -> int:
    from joblib import cpu_count

    return options.jobs or cpu_count()


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="radloom", description="Radiomics from scans to a validated, tracked model.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[[argparse.Namespace], int | None], about: str | None
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=about)
        added.set_defaults(action=action)
        if name != "ui":
            added.add_argument("--jobs", type=_positive, metavar="N", help="cores to use (default: all)")
        if name not in ("ui", "demo"):
            added.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="set a parameter")
        return added

    init = command("init", _init, _init.__doc__)
    init.add_argument("folder", nargs="?", type=Path, default=Path(), help="holds data/ (default: here)")
    init.add_argument("--demo", action="store_true", help="fill it with the synthetic cohort")
    for name in ("run", "extract", "preprocess", "search", "train", "evaluate", "register"):
        method = getattr(_Stages, name)
        stage = command(name, lambda options, method=method: method(_Stages(options)), method.__doc__)  # type: ignore[misc]
        stage.add_argument("--params", type=Path, metavar="FILE", help="default: params.yaml, if there is one")
        stage.add_argument("--out", type=Path, default=Path("results"), metavar="DIR", help="default: results")
        if name in ("run", "train", "evaluate"):
            stage.add_argument(
                "--model", action="append", default=[], metavar="NAME", help="a key of models, or a kind"
            )
    command("ui", _ui, _ui.__doc__).add_argument("--port", type=_positive, default=5000)
    command("demo", _demo, _demo.__doc__).add_argument("folder", type=Path)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    # The cores go to cases and stacks. On matrices this small, BLAS threads only get in each other's way.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    try:
        return options.action(options) or 0
    except (InputError, OSError) as error:
        print(f"\n{error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
