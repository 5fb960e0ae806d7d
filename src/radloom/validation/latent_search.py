"""For each split and block: autoencoders for all latent sizes, and their reconstruction errors. It reads no label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from radloom.cohort.sheets.tables import matching_columns
from radloom.models.base import fit_many
from radloom.params.models import Autoencoder, Search
from radloom.runtime.shards import Shard
from radloom.validation.batches import work_in_batches
from radloom.validation.builder import autoencoder_for
from radloom.validation.dataset import Dataset
from radloom.validation.encodings import has_encoding, load_encoding, save_encoding, search_key
from radloom.validation.split_data import SplitData
from radloom.validation.splits import Split

Panels = dict[tuple[str, str], list[int]]  # (block, sequence) -> columns
_MOST_TRAINING_ROWS = 300  # of a split, for the curve of the training error


@dataclass(frozen=True)
class LatentSearch:
    """`encoders` gives the file for the autoencoders of the split with this name."""

    dataset: Dataset
    params: Search
    device: str
    encoders: Callable[[str], Path]
    jobs: int

    def fit(self, shard: Shard | None = None) -> None:
        """Fits the splits that have no file yet, or a shard's part of them."""
        key, options = search_key(self.dataset, self.params), self.params.options(Autoencoder)
        sizes = range(1, self.params.max_latent_size + 1)

        def fit_batch(splits: Sequence[Split], threads: int) -> None:
            batch = [SplitData(self.dataset, split) for split in splits]
            own_options = [options | {"blocks": data.blocks, "random_state": data.split.seed} for data in batch]
            autoencoders = [autoencoder_for(each, sizes) for each in own_options]
            unlabelled = [data.training_set()._replace(y=None) for data in batch]
            fit_many(autoencoders, unlabelled, device=self.device, jobs=threads)
            for split, autoencoder in zip(splits, autoencoders, strict=True):
                save_encoding(self.encoders(split.name), autoencoder.encoding_, key)

        def is_finished(split: Split) -> bool:
            return has_encoding(self.encoders(split.name), key)

        work_in_batches("search", self.dataset, fit_batch, is_finished, self.jobs, device=self.device, shard=shard)

    def errors(self) -> pd.DataFrame:
        """By split, block and latent size: on the rows that trained the autoencoders, and on those they held out."""
        return pd.concat(Parallel(self.jobs, prefer="threads")(map(delayed(self._errors), self.dataset.splits)))

    def panels(self) -> Panels:
        """Of the scatter plot. Sequences are named by the patterns of `search.scatter`, or else by the features."""
        description, scatter = self.dataset.description, self.params.scatter
        sequences = {column.name: column.image for column in description.typed_columns} if scatter is True else {}
        for sequence, pattern in scatter.items() if isinstance(scatter, dict) else ():
            names = matching_columns(description.columns, pattern, f"search.scatter.{sequence}")
            sequences |= dict.fromkeys(names, sequence)
        panels: Panels = {}
        for block, columns in description.blocks.items():
            for column in columns:
                if description.columns[column] in sequences:
                    panels.setdefault((block, sequences[description.columns[column]]), []).append(column)
        return {panel: columns for panel, columns in panels.items() if len(columns) >= 2}

    def scatter(self, panels: Panels) -> pd.DataFrame:
        """Every case in the plane of a 2-D autoencoder that the first split fitted. It is only for a figure."""
        dataset, split = self.dataset, self.dataset.splits[0]
        blocks = {str(number): columns for number, columns in enumerate(panels.values())}
        options = self.params.options(Autoencoder) | {"blocks": blocks, "separate": True, "random_state": split.seed}
        autoencoder = autoencoder_for(options, [2])
        data = SplitData(dataset, split, dataset.description.prepare.model_copy(update={"min_icc": None}))
        fit_many([autoencoder], [data.training_set()._replace(y=None)], device=self.device, jobs=self.jobs)

        rows = dataset.final_split.train
        X, targets = data.rows(rows), dataset.cases[dataset.description.outcome.columns[-1]].to_numpy()[rows]
        scaled, tables = autoencoder.preparation_.scaled(X), []
        for (block, sequence), coder in zip(panels, autoencoder.encoding_.coders.values(), strict=True):
            points = pd.DataFrame(coder.encoder(2).transform(scaled), columns=["x", "y"])
            has_block = ~np.isnan(X[:, coder.columns]).all(axis=1)
            tables.append(points.assign(block=block, sequence=sequence, target=targets)[has_block])
        return pd.concat(tables)

    def _errors(self, split: Split) -> pd.DataFrame:
        encoding, data = load_encoding(self.encoders(split.name)), SplitData(self.dataset, split)
        preparation = self.dataset.preparations[split.name].of_columns(data.columns)
        training = np.random.default_rng(split.seed).permutation(np.delete(split.train, encoding.held_out))
        parts = {"training": np.sort(training[:_MOST_TRAINING_ROWS]), "held_out": split.train[encoding.held_out]}
        errors = []
        for name, rows in parts.items():
            for block, curve in encoding.errors(data.rows(rows), preparation).items() if len(rows) else ():
                errors += [(split.repeat, split.fold, block, name, size, error) for size, error in curve.items()]
        return pd.DataFrame(errors, columns=["repeat", "fold", "block", "rows", "latent_size", "error"])
