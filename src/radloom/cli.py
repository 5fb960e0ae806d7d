"""The command line. It only calls `Study` and the stages, and imports each when it is needed."""

import argparse
import errno
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from radloom.errors import InputError
from radloom.runtime.environment import under_dvc, use_one_thread
from radloom.runtime.process import collect_garbage_rarely, cores
from radloom.runtime.progress import printing
from radloom.runtime.shards import Shard
from radloom.serving.options import ServerOptions

_STAGES = {
    "run": "run all stages, in one process",
    "check": "check the cohort for errors and warnings, and draw each case's segmentation",
    "extract": "extract each case's features, or read a feature table",
    "preprocess": "join the outcome, assign the folds, and fit imputation and scaling in each fold",
    "search": "train each fold's autoencoders, for all latent sizes",
    "train": "cross-validate the models, and save each as a bundle fitted on all development cases",
    "evaluate": "write the metrics, figures and report",
    "register": "log the study to MLflow, and version its bundles",
}
_CLUSTER_FLAGS = ("host", "namespace", "experiment")


def _stage(options: argparse.Namespace) -> int:
    from radloom.study import Study
    from radloom.workspace.stamps import check_stamps

    check_stamps()
    study = Study(options.params, options.out, jobs=options.jobs, overrides=_overrides(options))
    if options.verify:
        from radloom.cohort.cohort import Sources
        from radloom.extraction.verify import verify

        params = study.params
        return int(not verify(Sources(params.data), params.extract, cores(options.jobs)))
    if options.shard:
        study.run_shard(options.command, options.shard.number, options.shard.shards, *options.model)
    elif options.command == "search" and under_dvc():
        study._search_if_used()
    else:
        getattr(study, options.command)(*options.model)
    return 0


def _init(options: argparse.Namespace) -> None:
    """set up a study in a folder: write params.yaml and dvc.yaml, and put the data under DVC"""
    from radloom.stages.init import init

    init(options.folder, options.set, options.demo, cores(options.jobs))


def _predict(options: argparse.Namespace) -> int:
    """predict new cases with a trained model, and evaluate it if their outcomes are known"""
    from radloom.stages.predict import predict

    files = options.cases, options.out, options.inputs
    return 0 if predict(options.bundle, *files, _overrides(options), options.jobs, options.explain) else 2


def _maps(options: argparse.Namespace) -> None:
    """write voxel maps of features as NIfTI files on each scan's grid, each with a picture"""
    from radloom.study import Study

    study = Study(options.params, options.out, jobs=options.jobs, overrides=_overrides(options))
    chosen = {"cases": options.case, "rois": options.roi, "features": options.feature}
    study.maps(**chosen, radius=options.radius, bundle=options.bundle, top=options.top)


def _serve(options: argparse.Namespace) -> None:
    """answer requests over HTTP with a trained model, from scans and masks or from features"""
    from radloom.stages.serve import serve

    given = {name: vars(options)[name] for name in ServerOptions._fields}
    serve(options.bundle, ServerOptions(**given), _overrides(options))


def _promote(options: argparse.Namespace) -> None:
    """make a registered model the champion if it meets the promotion criteria, or roll back"""
    from radloom.stages.promote import roll_back, show_history
    from radloom.study import Study

    study = Study(options.params, options.out, jobs=options.jobs, overrides=_overrides(options))
    if options.history:
        show_history(study.params.tracking)
    elif options.rollback:
        roll_back(study.params.tracking, options.rollback, dry_run=options.dry_run)
    else:
        study.promote(options.version, override=options.override, dry_run=options.dry_run)


def _submit(options: argparse.Namespace) -> int:
    """run the study on Kubeflow, or run the same pipeline on this machine"""
    from radloom.kubeflow.request import Request

    flags = [f"kubeflow.{key}={json.dumps(vars(options)[key])}" for key in _CLUSTER_FLAGS if vars(options)[key]]
    request = Request(options.params, [*options.set, *flags], options.model)
    if options.local:
        from radloom.kubeflow.local import run_locally

        return run_locally(request, options.out, cores(options.jobs))
    from radloom.kubeflow.submit import submit

    return submit(request, options.token or os.environ.get("KF_PIPELINES_TOKEN"), options.wait)


def _demo(options: argparse.Namespace) -> None:
    """write the synthetic demo cohort"""
    from radloom.stages.demo import write_demo

    write_demo(options.folder, cores(options.jobs))


def _ui(options: argparse.Namespace) -> None:
    """open MLflow's web interface for the studies logged in this folder"""
    from radloom.tracking.ui import serve_ui

    serve_ui(options.port)


def _overrides(options: argparse.Namespace) -> dict[str, object]:
    from radloom.params.study import parse_assignments

    return parse_assignments(options.set)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def _shard(text: str) -> Shard:
    if not (parts := re.fullmatch(r"(\d+)/(\d+)", text)) or not 1 <= int(parts[1]) <= int(parts[2]):
        raise argparse.ArgumentTypeError("give K/N, such as 1/4")
    return Shard(int(parts[1]), int(parts[2]))


def _reason(text: str) -> str:
    if not 0 < len(text.strip()) <= 1000:
        raise argparse.ArgumentTypeError("give a reason, of up to 1,000 characters")
    return text.strip()


_OPTIONS: dict[str, dict] = {
    "params": {"type": Path, "metavar": "FILE", "help": "the parameters (default: params.yaml, if there is one)"},
    "set": {"action": "append", "default": [], "metavar": "KEY=VALUE", "help": "set a parameter, such as cv.folds=10"},
    "out": {"type": Path, "default": Path("results"), "metavar": "DIR", "help": "the output folder (default: results)"},
    "jobs": {"type": _positive, "metavar": "N", "help": "cores to use (default: all)"},
    "model": {
        "action": "append",
        "default": [],
        "metavar": "NAME",
        "help": "use only this model: a key of models in params.yaml, or a kind of model; may be repeated",
    },
    "shard": {
        "type": _shard,
        "metavar": "K/N",
        "help": "do part K of N of the work; afterwards, run the command without --shard to finish",
    },
    "verify": {
        "action": "store_true",
        "help": "only compare five cases' features with PyRadiomics; exit with 1 if they differ",
    },
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from radloom.runtime.stamp import release

        print(f"radloom {release('radloom')}")
        parser.exit()


def _add_server_options(serve: argparse.ArgumentParser) -> None:
    serve.add_argument("bundle", metavar="MODEL", help="a bundle's folder, or models:/name/version")
    serve.add_argument("--host", help="the address to listen on (default: %(default)s, this machine only)")
    numbers = {
        "port": ("N", "the port to listen on"),
        "jobs": ("N", "cases to work on at once, each in its own process"),
        "max-upload": ("MB", "the largest request"),
        "max-unpacked": ("MB", "the most that a request's files may unpack to"),
        "timeout": ("SECONDS", "the longest time for an upload, and for the work on it"),
    }
    for name, (unit, about) in numbers.items():
        serve.add_argument(f"--{name}", type=_positive, metavar=unit, help=f"{about} (default: %(default)s)")
    serve.add_argument("--token", help="a bearer token to require (default: $RADLOOM_TOKEN, which `ps` does not show)")
    serve.add_argument("--audit-log", type=Path, metavar="FILE", help="append the audit log here (default: stdout)")
    serve.set_defaults(**ServerOptions(token=os.environ.get("RADLOOM_TOKEN"))._asdict())


def _add_map_options(maps: argparse.ArgumentParser) -> None:
    choices = {
        "case": ("ID", "map only this case"),
        "roi": ("NAME", "map only this ROI"),
        "feature": ("NAME", "map only this feature: a column's name, its end (glcm_Contrast), or a pattern with *"),
    }
    for name, (kind, about) in choices.items():
        maps.add_argument(f"--{name}", action="append", default=[], metavar=kind, help=f"{about}; may be repeated")
    maps.add_argument(
        "--radius",
        type=_positive,
        metavar="N",
        help="voxels from a window's centre to its edge (default: kernelRadius of extract.settings, or 1)",
    )
    maps.add_argument(
        "--bundle",
        metavar="MODEL",
        help="map the features that this model relies on, with its settings: a folder, or models:/name@alias",
    )
    maps.add_argument("--top", type=_positive, metavar="N", help="with --bundle, the most features (default: 20)")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="radloom", description="Radiomics from scans to a validated, tracked model.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version, and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    def command(name: str, action: Callable[[argparse.Namespace], int | None], shared: str) -> argparse.ArgumentParser:
        about = _STAGES.get(name, action.__doc__)
        added = commands.add_parser(name, help=about, description=about)
        added.set_defaults(action=action, model=[], shard=None, verify=False)
        for option in shared.split():
            added.add_argument(f"--{option}", **_OPTIONS[option])
        return added

    init = command("init", _init, "set jobs")
    init.add_argument("folder", nargs="?", type=Path, default=Path(), help="the study's folder (default: here)")
    init.add_argument("--demo", action="store_true", help="fill the folder with the synthetic demo cohort")

    more = {"run": "model", "extract": "shard verify", "search": "shard", "train": "model shard", "evaluate": "model"}
    for name in _STAGES:
        command(name, _stage, f"params set out jobs {more.get(name, '')}")

    promote = command("promote", _promote, "params set out jobs")
    promote.add_argument("--version", help="a number, alias or name (default: the leading model of the study in --out)")
    promote.add_argument("--dry-run", action="store_true", help="say what would happen, and change nothing")
    mode = promote.add_mutually_exclusive_group()
    mode.add_argument("--override", type=_reason, metavar="REASON", help="promote even if the criteria are not met")
    undo = "restore the previous champion"
    mode.add_argument("--rollback", type=_reason, nargs="?", const="No reason given.", metavar="REASON", help=undo)
    mode.add_argument("--history", action="store_true", help="list every change of champion")

    predict = command("predict", _predict, "set jobs")
    predict.add_argument("bundle", metavar="MODEL", help="a bundle's folder, or models:/name@alias")
    predict.add_argument("cases", metavar="CASES", type=Path, help="a sheet of images and masks, or of features")
    predict.add_argument(
        "--out",
        type=Path,
        default="predictions.csv",
        metavar="FILE",
        help="the file of predictions (default: %(default)s)",
    )
    predict.add_argument(
        "--inputs",
        type=Path,
        metavar="FILE",
        help="also save the model's inputs, in the form that a served model takes",
    )
    predict.add_argument("--explain", type=Path, metavar="FILE", help="also save what each feature adds to each case")

    _add_map_options(command("maps", _maps, "params set out jobs"))
    _add_server_options(command("serve", _serve, "set"))

    submit = command("submit", _submit, "params set model out jobs")
    submit.add_argument("--local", action="store_true", help="run the pipeline on this machine, into --out")
    for name in _CLUSTER_FLAGS:
        submit.add_argument(f"--{name}", help=f"the Kubeflow {name} (default: the parameter kubeflow.{name})")
    submit.add_argument("--token", help="a bearer token (default: $KF_PIPELINES_TOKEN, which `ps` does not show)")
    submit.add_argument("--wait", action="store_true", help="wait for the run; exit with 1 if it fails")

    command("ui", _ui, "").add_argument("--port", type=_positive, default=5000, help="default: %(default)s")
    command("demo", _demo, "jobs").add_argument("folder", type=Path, help="where to write it")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    use_one_thread()
    if arguments is None and options.command != "serve":  # the process is ours, and ends with the command
        collect_garbage_rarely()
    try:
        with printing():
            return options.action(options) or 0
    except (InputError, OSError) as error:
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "\nFinished work is kept. Make room on the disk, and run again." if full else ""
        print(f"\n{error}{fix}", file=sys.stderr)
        return 2
    except MemoryError:
        print("\nThere is not enough memory. Finished work is cached; run again with fewer --jobs.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
