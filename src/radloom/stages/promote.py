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
            fixes = dict.fromkeys(each.fix for each in conditions if each.fix)
            lines = [f"{candidate} is not promoted:{listed}", *fixes, "To promote it all the same: --override REASON"]
            raise InputError("\n".join(lines))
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


def is_of_study(results: Results, which: str | None) -> bool:
    """Whether `which` stands for a model of the study in `results`, whatever was registered since from elsewhere."""
    return results.headline.is_file() and (which is None or results.bundle(which).is_dir())


def _candidate(registry: Registry, results: Results, which: str | None) -> tuple[Version, ReportedResult | None]:
    if is_of_study(results, which):
        return _of_study(registry, EvaluatedStudy(results), which)
    receipt = read_record(results.register_record, "register") if results.register_record.is_file() else {}
    if which is not None:
        version = registry.version(which)
    elif receipt.get("model") == registry.name:  # release 0.1.0 wrote no headline
        versions = [registry.version(str(number)) for number in receipt["versions"].values()]
        version = max(versions, key=lambda each: each.score or 0)
    else:
        version = registry.version(CHALLENGER)
        say(f"There is no study in {results.folder}, so the candidate is the {CHALLENGER}.")
    return version, version.result


def _of_study(registry: Registry, study: EvaluatedStudy, name: str | None) -> tuple[Version, ReportedResult | None]:
    own = study.own_versions(registry.validated_on(study.description.folds_digest).values())
    wanted = name or study.headline["model"]
    if wanted not in own:
        raise InputError(
            f"The model {wanted} in {study.results.folder} is no version of {registry.name}. Run `radloom register`, "
            f"or name another study's model by its number, or with --version {CHALLENGER}."
        )
    chosen = name or study.leader(own)
    if chosen != wanted:
        say(f"{chosen} leads this study, although the last report leaves it out.")
    version = own[chosen]
    return version, study.result(chosen, version) if chosen in study.models else version.result
