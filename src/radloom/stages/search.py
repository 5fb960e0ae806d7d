"""search: for each split and block, an ordered autoencoder that serves every latent size. It reads no label."""

import numpy as np
import pandas as pd
import safetensors.numpy

from radloom.errors import InputError
from radloom.models.autoencoder import BlockAutoencoder
from radloom.models.base import fit_many
from radloom.models.network import Layer
from radloom.params import Search
from radloom.stages.files import Results, read_record, write_bytes, write_csv, write_json
from radloom.stages.progress import progress_bar
from radloom.stages.study import Split, Study


def search(params: Search, device: str, results: Results, jobs: int) -> None:
    study, errors = Study.load(results), []
    options = {"latent_size": params.max_latent_size, **params.options("max_latent_size")}
    results.search_record.unlink(missing_ok=True)
    with progress_bar("search", len(study.splits), "splits") as bar:
        for splits in study.batches():
            encoders = [BlockAutoencoder(blocks=study.blocks, random_state=split.seed, **options) for split in splits]
            datasets = [study.training_set(split)._replace(y=None) for split in splits]
            fit_many(encoders, datasets, device=device, jobs=jobs, progress=bar.update)
            for split, encoder in zip(splits, encoders, strict=True):
                _save(encoder, split, results)
                errors.append(_errors(encoder, split, study))
    write_csv(results.reconstruction_errors, pd.concat(errors))
    used = BlockAutoencoder(**options).get_params()
    settings = {"max_latent_size": params.max_latent_size} | {
        key: used[key] for key in Search.model_fields if key in used
    }
    write_json(results.search_record, {"study": study.record["digest"], "search": settings})


def searched_settings(study: Study, results: Results) -> dict[str, float]:
    record = read_record(results.search_record, "search")
    if record["study"] != study.record["digest"]:
        raise InputError(f"{results.search_record.parent} is from other data or splits. Run `radloom search` again.")
    return record["search"]


def load_encoders(split: Split, study: Study, results: Results) -> dict[str, list[Layer]]:
    arrays = safetensors.numpy.load_file(results.encoders(split.name))
    return {
        name: [Layer(*(arrays[f"{block}.{layer}.{part}"] for part in Layer._fields)) for layer in range(2)]
        for block, name in enumerate(study.blocks)
    }


def _save(encoder: BlockAutoencoder, split: Split, results: Results) -> None:
    arrays = {
        f"{block}.{number}.{part}": array
        for block, layers in enumerate(encoder.encoders_.values())
        for number, layer in enumerate(layers)
        for part, array in layer._asdict().items()
    }
    write_bytes(results.encoders(split.name), safetensors.numpy.save(arrays))


def _errors(encoder: BlockAutoencoder, split: Split, study: Study) -> pd.DataFrame:
    """On the rows that trained the autoencoder, and on the training rows that it held out."""
    rows = {
        "training_error": np.delete(split.train, encoder.held_out_),
        "held_out_error": split.train[encoder.held_out_],
    }
    curves = {name: encoder.reconstruction_errors(study.X[part]) for name, part in rows.items() if len(part)}
    return pd.concat(
        pd.DataFrame(
            {"repeat": split.repeat, "fold": split.fold, "block": block, "latent_size": np.arange(len(curve)) + 1}
            | {name: of_block[block] for name, of_block in curves.items()}
        )
        for block, curve in curves["training_error"].items()
    )
