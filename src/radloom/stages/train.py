"""train: on each split, tunes and fits one model on the training rows and predicts the test rows.

The model of the final split becomes the bundle.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from radloom.errors import listing
from radloom.inference.bundle import DESCRIPTION
from radloom.inference.storage import pack, unpack
from radloom.model_params import Model, Search
from radloom.models.base import Dataset, fit_many
from radloom.stages.assembly import Assembly, uses_networks, uses_search
from radloom.stages.batches import work_in_batches
from radloom.stages.bundles import new_bundle, release, save_bundle
from radloom.stages.encodings import has_encoding, load_encoding, search_key
from radloom.stages.files import Results, write_bytes, write_csv, write_json, write_parquet
from radloom.stages.outcomes import outcome_of
from radloom.stages.progress import say
from radloom.stages.shards import Shard
from radloom.stages.study import FINAL, Split, Study
from radloom.stamp import code_stamp, digest, file_digest

_CODE = ("models", "inference", "stages/assembly.py", "stages/outcomes.py", "stages/study.py", "stages/train.py")
_LIBRARIES = ("numpy", "optuna", "scikit-learn", "torch")
_SLOW_IN_PYTHON = ("auto", "forest", "siamese")


@dataclass(frozen=True)
class _Trainer:
    """Fits batches, in any process. Finished splits go to the cache, so an interrupted run goes on from them."""

    assembly: Assembly
    study: Study
    device: str
    results: Results
    key: str

    def entry(self, split: Split) -> Path:
        return self.results.cache / f"{digest(self.key, split.name)}.json"

    def __call__(self, splits: Sequence[Split], threads: int) -> None:
        estimators = [self.assembly.estimator(split.seed) for split in splits]
        fit_many(estimators, [self._training_set(split) for split in splits], device=self.device, jobs=threads)
        for split, estimator in zip(splits, estimators, strict=True):
            outcome = outcome_of(estimator, self.study.X[split.test][:, self.assembly.columns])
            if split.name == FINAL:
                outcome["model"], weights, _ = pack(estimator.frozen())
                write_bytes(self.entry(split).with_suffix(".safetensors"), weights)
            write_bytes(self.entry(split), json.dumps(outcome).encode())

    def write_bundle(self) -> None:
        assembly, final = self.assembly, self.study.all_splits[-1]
        entry, X = self.entry(final), self.study.X[final.train][:, assembly.columns]
        model = unpack(json.loads(entry.read_bytes())["model"], entry.with_suffix(".safetensors").read_bytes())
        bundle = new_bundle(assembly.name, model, assembly.settings(), self.study.record, assembly.columns, X)
        save_bundle(bundle, self.results.bundle(assembly.name))

    def _training_set(self, split: Split) -> Dataset:
        assembly, encoders = self.assembly, self.results.encoders(split.name)
        data = self.study.training_set(split, assembly.columns)
        if uses_search(assembly.model, assembly.search) and has_encoding(
            encoders, search_key(self.study, assembly.search)
        ):
            return data._replace(encoding=load_encoding(encoders))
        return data if assembly.shares_preparation else data._replace(preparation=None)


def train(
    name: str,
    model: Model,
    search: Search,
    device: str,
    results: Results,
    jobs: int,
    shard: Shard | None = None,
    *,
    listed: bool = True,
) -> None:
    """`listed` is false for a kind that was asked for on the command line and is not in `models`."""
    study = Study.load(results)
    assembly, device = Assembly(name, model, search, study.record), device if uses_networks(model) else "cpu"
    reduces = any(stage.reduce != "none" for stage in model.stages)
    inputs = study.record["digest"], model, search_key(study, search) if reduces else None, device
    key = digest(inputs, [code_stamp(part) for part in _CODE], [release(library) for library in _LIBRARIES])
    trainer = _Trainer(assembly, study, device, Results(results.folder.absolute()), key)
    slow = any(stage.tune or stage.kind in _SLOW_IN_PYTHON for stage in model.stages)
    work_in_batches(
        f"train {name}",
        study,
        trainer,
        lambda split: trainer.entry(split).is_file(),
        jobs,
        device=device,
        shard=shard,
        in_processes=slow,
    )
    if shard:
        return

    outcomes = [(split, json.loads(trainer.entry(split).read_bytes())) for split in study.splits]
    results.model_record(name).unlink(missing_ok=True)
    write_parquet(results.model_predictions(name), pd.concat(_predictions(study, *pair) for pair in outcomes))
    _write_if_any(results.model_trials(name), [trial for pair in outcomes for trial in _trials(*pair)])
    _write_if_any(results.similar_cases(name), [row for pair in outcomes for row in _similar_cases(study, *pair)])
    write_json(results.model_outcomes(name), [_without_rows(outcome) for _, outcome in outcomes], indent=None)
    trainer.write_bundle()
    record = {"study": study.record["digest"], "listed": listed, "options": assembly.settings()}
    write_json(results.model_record(name), record | {"bundle_digest": file_digest(results.bundle(name) / DESCRIPTION)})
    if missed := {block for _, o in outcomes for stage in o["stages"].values() for block in stage["threshold_missed"]}:
        say(f"{name}: in some splits no latent size of {listing(sorted(missed))} met the error threshold.")


def _predictions(study: Study, split: Split, outcome: dict[str, Any]) -> pd.DataFrame:
    rows = study.cases.iloc[split.test][["id", "target"]].reset_index(drop=True)
    rows[[f"p_{name}" for name in study.record["classes"]]] = outcome["probabilities"]
    return rows.assign(repeat=split.repeat, fold=split.fold)


def _trials(split: Split, outcome: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"repeat": split.repeat, "fold": split.fold, "stage": name, "trial": number} | trial
        for name, stage in outcome["stages"].items()
        for number, trial in enumerate(stage["trials"])
    ]


def _similar_cases(study: Study, split: Split, outcome: dict[str, Any]) -> list[dict[str, Any]]:
    ids, targets = study.cases["id"].to_numpy(), study.cases["target"].to_numpy()
    return [
        {"repeat": split.repeat, "fold": split.fold, "id": ids[row], "similar_id": ids[other]}
        | {"similar_target": targets[other], "similarity": similarity}
        for row, nearest, similarities in zip(split.test, *outcome.get("similar", ([], [])), strict=False)
        for other, similarity in zip(split.train[nearest], similarities, strict=True)
    ]


def _without_rows(outcome: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in outcome.items() if key not in ("probabilities", "similar")}


def _write_if_any(path: Path, rows: list[dict[str, Any]]) -> None:
    if rows:
        write_csv(path, pd.DataFrame(rows))
    else:
        path.unlink(missing_ok=True)
