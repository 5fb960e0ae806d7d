"""promote: moves the alias `champion` through a gate, or back."""

from radloom.errors import InputError
from radloom.params.study import Params, Tracking
from radloom.prediction.gate import Gate
from radloom.runtime.progress import say, warn
from radloom.tracking.registry import CHALLENGER, CHAMPION, Registry, ReportedResult, Version, open_registry
from radloom.workspace.evaluated import EvaluatedStudy
from radloom.workspace.layout import Results, read_record


def promote(
    params: Params,
    results: Results,
    which: str | None,
    override: str | None,
    jobs: int,
    *,
    dry_run: bool = False,
) -> None:
    """`which` is a version's number, alias or name, and `override` a reason to pass a gate that refuses."""
    if override is not None and not override.strip():
        raise InputError("An override needs a reason.")
    with open_registry(params.tracking.registered_name) as registry:
        champion = registry.holder(CHAMPION)
        candidate, result = _candidate(registry, results, which)
        if champion and champion.number == candidate.number:
            say(f"{candidate} is the champion already.")
            return
        gate = Gate(params.promote, registry, candidate, result, champion, jobs, params.extract.encoder_folder)
        conditions = gate.conditions()
        listed = "".join(f"\n  {'passed' if each.is_met else 'FAILED'}  {each.finding}" for each in conditions)
        failed = [each.finding for each in conditions if not each.is_met]
        if failed and override is None:
            raise InputError(f"{candidate} is not promoted:{listed}\nTo promote it all the same: --override REASON")
        outcome = f"{CHAMPION}{', by override' if failed else ''}:{listed}"
        if dry_run:
            say(f"Dry run. {candidate} would become {outcome}")
            return
        present = registry.holder(CHAMPION)  # scoring a holdout of scans takes minutes
        if (present and present.number) != (champion and champion.number):
            raise InputError(f"The champion changed while {candidate} was judged. Run the command again.")
        why = " ".join(each.finding for each in conditions)
        if failed:
            why = f"Override: {override} (The gate refused: {' '.join(failed)})"
        registry.promote(candidate, why, overridden=bool(failed))
    (warn if failed else say)(f"{candidate} is now {outcome}")


def roll_back(tracking: Tracking, reason: str, *, dry_run: bool = False) -> None:
    with open_registry(tracking.registered_name) as registry:
        version = registry.previous_champion()
        if dry_run:
            say(f"Dry run. {version} would be {CHAMPION} again.")
            return
        registry.roll_back(version, reason)
    say(f"{version} is {CHAMPION} again.")


def show_history(tracking: Tracking) -> None:
    with open_registry(tracking.registered_name) as registry:
        for move in registry.history():
            print(f"{move.time}  {move.action}  {move.before or 'none'} -> {move.after}  by {move.by}  {move.why}")


def _candidate(registry: Registry, results: Results, which: str | None) -> tuple[Version, ReportedResult | None]:
    """By default the leading model of the study in `results`, whatever was registered since from elsewhere."""
    if which is not None:
        version = registry.version(which)
    elif results.headline.is_file():
        return _leader(registry, EvaluatedStudy(results))
    elif results.register_record.is_file():  # of release 0.1.0
        numbers = read_record(results.register_record, "register")["versions"].values()
        version = max((registry.version(str(number)) for number in numbers), key=lambda each: each.score or 0)
    else:
        version = registry.version(CHALLENGER)
        say(f"There is no study in {results.folder}, so the candidate is the {CHALLENGER}.")
    return version, version.result


def _leader(registry: Registry, study: EvaluatedStudy) -> tuple[Version, ReportedResult | None]:
    version = study.leader(registry.validated_on(study.description.folds_digest).values())
    if version is None:
        raise InputError(
            f"The study in {study.results.folder} is not registered as {registry.name}. Run `radloom register`, or "
            f"name another study's model, as in --version {CHALLENGER}."
        )
    if version.model is None or version.model not in study.models:
        say(f"{version.model} leads this study, although the last report leaves it out.")
        return version, version.result
    return version, study.result(version.model, version)
