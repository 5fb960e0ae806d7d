"""predict: saves a model's predictions of new cases. Where they have labels, it is scored too."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from radloom.errors import InputError
from radloom.outcomes.kinds import outcome_of
from radloom.prediction.apply import Predictions, apply_bundle, log_warnings
from radloom.prediction.explain import explain
from radloom.prediction.model import load_model
from radloom.prediction.overrides import Overrides
from radloom.runtime.files import write_csv, write_json
from radloom.runtime.progress import say
from radloom.workspace.layout import protect_inputs


def predict(
    model: str,
    cases: Path,
    out: Path,
    inputs: Path | None,
    overrides: Mapping[str, Any],
    jobs: int | None,
    explanations: Path | None = None,
) -> bool:
    """Whether no case had an error.

    `inputs` is a file for what the model was given, and `explanations` one for what each feature contributed.
    """
    for flag, path in {"out": out, "inputs": inputs, "explain": explanations}.items():
        if path and path.is_dir():
            raise InputError(f"--{flag} {path} is a folder. Name a file, such as {path / 'predictions.csv'}")
    if explanations and explanations.resolve() in [path.resolve() for path in (out, inputs) if path]:
        raise InputError(f"--explain needs a file of its own, and {explanations} is taken by --out or --inputs.")
    given = Overrides.parse(overrides)
    scores_file, drift_file = out.with_suffix(".metrics.json"), out.with_suffix(".drift.json")
    sheets = [Path(given.data[key]) for key in ("labels", "joined_table") if given.data.get(key)]
    protect_inputs([cases, *sheets], filter(None, [out, scores_file, drift_file, inputs, explanations]))
    cache = out.with_name(f".{out.name}.cache")  # kept after a case with an error, for the next try
    loaded = load_model(model)
    found = apply_bundle(loaded.bundle, cases, given, cache, jobs, keep_going=True)
    write_csv(out, found.table.assign(**loaded.identity._asdict()))
    write_json(drift_file, found.drift.as_json() | loaded.identity._asdict())
    if inputs:
        write_csv(inputs, pd.concat([found.table[["id"]], found.inputs.drop(columns="id", errors="ignore")], axis=1))
    if not found.errors:
        shutil.rmtree(cache, ignore_errors=True)
    say(f"{len(found.table):,} cases: {out}")
    log_warnings(found)
    if explanations:
        write_csv(explanations, explain(found.bundle, found.inputs, found.table))
        say(f"Contributions: {explanations}")

    scores_file.unlink(missing_ok=True)
    if found.scorable.any():
        write_json(scores_file, _scores(found))
        say(f"Scores: {scores_file}")
    return not found.errors


def _scores(found: Predictions) -> dict[str, Any]:
    seen = found.scorable & (False if found.trained_on is None else found.trained_on)
    new = found.scorable & ~seen
    scores = found.scores(new) | {"cases": int(new.sum()), "training_cases_left_out": int(seen.sum())}
    outcome = outcome_of(found.bundle)
    scores |= outcome.stated
    if seen.any():
        say(f"{seen.sum():,} cases trained this model, and are left out of its scores.")
    if found.trained_on is None:
        say("There are too few features to know training cases by. Make sure that none is among these.")
    if outcome.metric.name in scores:
        say(f"On {new.sum():,} new cases:  {outcome.summarise(scores)}")
    elif new.any():
        say("Scores need new cases that differ in their outcome.")
    return scores
