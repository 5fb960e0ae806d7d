"""One model on every split: tuned and fitted on the training rows, and applied to the test rows."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from radloom.inference.bundle import Bundle
from radloom.inference.storage import pack, unpack
from radloom.models.base import TrainingSet, fit_many
from radloom.models.kinds import KINDS
from radloom.runtime.files import write_bytes
from radloom.runtime.shards import Shard
from radloom.runtime.stamp import digest, import_stamp, release
from radloom.validation.batches import work_in_batches
from radloom.validation.builder import EstimatorBuilder, uses_networks, uses_search
from radloom.validation.bundling import new_bundle
from radloom.validation.classifiers import similar_cases
from radloom.validation.dataset import Dataset
from radloom.validation.encodings import has_encoding, load_encoding, search_key
from radloom.validation.importance import permutation_importance
from radloom.validation.split_data import SplitData
from radloom.validation.split_result import SplitResult, split_result
from radloom.validation.splits import FINAL, Split

_LIBRARIES = ("numpy", "optuna", "scikit-learn", "scipy", "torch")
_OF_SINGLE_ROWS = ("outputs", "similar", "model")


class CrossValidated(NamedTuple):
    predictions: pd.DataFrame  # the external cases have repeat and fold -1
    trials: pd.DataFrame
    similar_cases: pd.DataFrame
    splits: list[SplitResult]  # what each split chose, the final one last
    bundle: Bundle
    device: str  # what trained the splits; they may have been trained on several


@dataclass(frozen=True)
class CrossValidator:
    """Finished splits go to the cache, so an interrupted run goes on from them.

    Parameters
    ----------
    builder
        Makes the model's estimator for a split.
    dataset
        The rows and their splits.
    device
        Where networks train.
    cache
        The folder of finished splits. Other processes use it too, so the path is absolute.
    encoders
        Gives the file in which `search` left the autoencoders of the split with this name.
    """

    builder: EstimatorBuilder
    dataset: Dataset
    device: str
    cache: Path
    encoders: Callable[[str], Path]

    def fit(self, jobs: int, shard: Shard | None = None) -> None:
        """Fits the splits that are not in the cache, or a shard's part of them."""
        stages = self.builder.model.stages
        work_in_batches(
            f"train {self.builder.name}",
            self.dataset,
            self._fit_batch,
            lambda split: self._entry(split).is_file(),
            jobs,
            device=self._device,
            shard=shard,
            in_processes=any(stage.tune or KINDS[stage.kind].holds_gil for stage in stages),
        )

    def collect(self) -> CrossValidated:
        """From the cache, once all splits are fitted."""
        fitted = [(split, json.loads(self._entry(split).read_bytes())) for split in self.dataset.all_splits]
        tested = [(split, result) for split, result in fitted if len(split.test)]
        return CrossValidated(
            predictions=pd.concat(self._predictions(split, result) for split, result in tested),
            trials=pd.DataFrame(trial for split, result in fitted for trial in _trials(split, result)),
            similar_cases=similar_cases(self.dataset.cases, tested),
            splits=[{key: result[key] for key in result if key not in _OF_SINGLE_ROWS} for _, result in fitted],
            bundle=self._bundle(*fitted[-1]),
            device=", ".join(sorted({result["device"] for _, result in fitted})),
        )

    @property
    def _device(self) -> str:
        return self.device if uses_networks(self.builder.model) else "cpu"

    @cached_property
    def _key(self) -> str:
        builder = self.builder
        search = search_key(self.dataset, builder.search) if builder.model.reduces else None
        inputs = self.dataset.key, builder.model, builder.settings(), search, self._device
        return digest(inputs, import_stamp(__name__), [release(library) for library in _LIBRARIES])

    def _entry(self, split: Split) -> Path:
        return self.cache / f"{digest(self._key, split.name)}.json"

    def _data_of(self, split: Split) -> SplitData:
        return SplitData(self.dataset, split, self.builder.prepare, self.builder.columns)

    def _fit_batch(self, splits: Sequence[Split], threads: int) -> None:
        batch = [self._data_of(split) for split in splits]
        estimators = [self.builder.estimator(data.split.seed, data.blocks) for data in batch]
        fit_many(estimators, [self._training_set(data) for data in batch], device=self._device, jobs=threads)
        for split, data, estimator in zip(splits, batch, estimators, strict=True):
            result = split_result(estimator, data) | {"device": _device_name(self._device)}
            if split.repeat == 0 and self.builder.model.importance:  # one repeat tests every row
                result["importance"] = permutation_importance(estimator.frozen(), data)
            if split.name == FINAL:
                result["model"], weights, _ = pack(estimator.frozen())
                write_bytes(self._entry(split).with_suffix(".safetensors"), weights)
            write_bytes(self._entry(split), json.dumps(result).encode())

    def _training_set(self, data: SplitData) -> TrainingSet:
        model, search, encoders = self.builder.model, self.builder.search, self.encoders(data.split.name)
        is_shared = uses_search(model, search, self.dataset.description.prepare)
        if is_shared and has_encoding(encoders, search_key(self.dataset, search)):
            return data.training_set()._replace(encoding=load_encoding(encoders))
        return data.training_set()

    def _predictions(self, split: Split, result: SplitResult) -> pd.DataFrame:
        outcome = self.dataset.description.outcome
        cases = self.dataset.cases.iloc[split.test][["id", "patient", "site", *outcome.columns]]
        predicted = pd.DataFrame(outcome.readout(result["threshold"]).columns(np.array(result["outputs"])))
        if result["threshold"] is not None:
            predicted["threshold"] = result["threshold"]
        return cases.reset_index(drop=True).join(predicted).assign(repeat=split.repeat, fold=split.fold)

    def _bundle(self, final: Split, result: SplitResult) -> Bundle:
        model = unpack(result["model"], self._entry(final).with_suffix(".safetensors").read_bytes())
        return new_bundle(self.builder.name, model, result["threshold"], self.builder.settings(), self._data_of(final))


def _device_name(device: str) -> str:
    if device == "cpu":  # models without networks never import torch
        return device
    from radloom.models.device import device_name

    return device_name(device)


def _trials(split: Split, result: SplitResult) -> list[dict[str, Any]]:
    return [
        {"repeat": split.repeat, "fold": split.fold, "stage": name, "trial": number} | trial
        for name, stage in result["stages"].items()
        for number, trial in enumerate(stage["trials"])
    ]
