"""What `preprocess` fixes for all later stages: the rows, the splits, and each split's fitted preparation."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import safetensors.numpy

from radloom.inference.preparation import Preparation
from radloom.models.base import Dataset
from radloom.stages.files import Results, read_record, write_bytes, write_csv, write_json, write_parquet

FINAL = "final"


class Split(NamedTuple):
    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray
    seed: int

    @property
    def name(self) -> str:
        return FINAL if self.repeat < 0 else f"repeat{self.repeat}_fold{self.fold}"


def splits_of(folds: np.ndarray, seed: int) -> list[Split]:
    """`folds[repeat, row]` is the fold in which the row is tested. The last split is the final model's."""
    rows = np.arange(folds.shape[1])
    return [
        Split(
            repeat,
            fold,
            np.flatnonzero(of_row != fold),
            np.flatnonzero(of_row == fold),
            int(np.random.SeedSequence([seed + repeat, fold]).generate_state(1)[0]),
        )
        for repeat, of_row in enumerate(folds)
        for fold in range(of_row.max() + 1)
    ] + [Split(-1, -1, rows, rows[:0], seed)]


@dataclass(frozen=True)
class Study:
    cases: pd.DataFrame  # id, patient, target
    X: np.ndarray
    folds: np.ndarray
    preparations: dict[str, Preparation]  # by split
    record: dict[str, Any]

    @property
    def splits(self) -> list[Split]:
        """Those of the cross-validation."""
        return self.all_splits[:-1]

    @property
    def all_splits(self) -> list[Split]:
        return splits_of(self.folds, self.record["cv"]["seed"])

    @property
    def blocks(self) -> dict[str, list[int]]:
        return self.record["blocks"]

    def training_set(self, split: Split, columns: np.ndarray | None = None) -> Dataset:
        """The only door through which a model gets its rows."""
        columns = np.arange(self.X.shape[1]) if columns is None else columns
        labels, patients = (self.cases[key].to_numpy(str)[split.train] for key in ("target", "patient"))
        preparation = self.preparations[split.name].of_columns(columns)
        return Dataset(self.X[np.ix_(split.train, columns)], labels, patients, preparation)

    def save(self, results: Results) -> None:
        arrays = {"X": self.X, "folds": self.folds} | {
            f"{split}.{key}": value
            for split, fitted in self.preparations.items()
            for key, value in vars(fitted).items()
        }
        results.preprocess_record.unlink(missing_ok=True)
        write_parquet(results.cases, self.cases)
        write_csv(results.splits_csv, self.cases.assign(**{f"repeat{r}": fold for r, fold in enumerate(self.folds)}))
        write_bytes(results.arrays, safetensors.numpy.save({key: np.array(a, order="C") for key, a in arrays.items()}))
        write_json(results.preprocess_record, self.record)

    @classmethod
    def load(cls, results: Results) -> Self:
        record = read_record(results.preprocess_record, "preprocess")
        arrays = safetensors.numpy.load_file(results.arrays)
        preparations = {
            split.name: Preparation(*(arrays[f"{split.name}.{field.name}"] for field in fields(Preparation)))
            for split in splits_of(arrays["folds"], record["cv"]["seed"])
        }
        return cls(pd.read_parquet(results.cases), arrays["X"], arrays["folds"], preparations, record)
