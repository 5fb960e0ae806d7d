"""train: fits one model on each split's training rows and predicts its test rows."""

from typing import Any

import numpy as np
import pandas as pd

from radloom.cohort.labels import class_named
from radloom.errors import InputError
from radloom.models.autoencoder import encode
from radloom.models.base import Classifier, Dataset, fit_many
from radloom.models.logistic import LogisticClassifier
from radloom.models.mlp import MLPClassifier
from radloom.params import AutoencoderMlp, Mlp, Model
from radloom.stages.files import Results, write_json, write_parquet
from radloom.stages.progress import progress_bar
from radloom.stages.search import load_encoders, searched_settings
from radloom.stages.study import Split, Study


def train(name: str, model: Model, device: str, results: Results, jobs: int, *, listed: bool = True) -> None:
    """`listed` is false for a kind that was asked for on the command line and is not in `models`."""
    study, predictions = Study.load(results), []
    record: dict[str, Any] = {"study": study.record["digest"], "listed": listed}
    if isinstance(model, AutoencoderMlp):
        record["search"] = searched_settings(study, results)
        check_latent_size(name, model, record["search"]["max_latent_size"])
    with progress_bar(f"train {name}", len(study.splits), "splits") as bar:
        for splits in study.batches():
            classifiers = [_classifier(name, model, study, split) for split in splits]
            datasets, tests = zip(*(_inputs(model, study, split, results) for split in splits), strict=True)
            fit_many(classifiers, datasets, device=device, jobs=jobs, progress=bar.update)
            for split, classifier, X in zip(splits, classifiers, tests, strict=True):
                rows = study.cases.iloc[split.test][["id", "target"]].reset_index(drop=True)
                rows[[f"p_{each}" for each in classifier.classes_]] = classifier.predict_proba(X)
                predictions.append(rows.assign(repeat=split.repeat, fold=split.fold))

    used = classifiers[0].get_params() | model.model_dump(exclude_none=True)
    results.model_record(name).unlink(missing_ok=True)
    write_parquet(results.model_predictions(name), pd.concat(predictions))
    write_json(results.model_record(name), record | {"options": {key: used[key] for key in type(model).model_fields}})


def check_latent_size(name: str, model: AutoencoderMlp, largest: int) -> None:
    if model.latent_size > largest:
        raise InputError(
            f"models.{name}.latent_size is {model.latent_size}, and search.max_latent_size is {largest}. "
            "Lower the first, or raise the second."
        )


def _classifier(name: str, model: Model, study: Study, split: Split) -> Classifier:
    options = model.options("latent_size")
    if isinstance(model.class_weight, dict):
        classes, key = list(study.record["classes"]), f"models.{name}.class_weight"
        options["class_weight"] = {class_named(each, classes, key): w for each, w in model.class_weight.items()}
    if isinstance(model, AutoencoderMlp):
        options["scaling"] = "none"
    return (
        MLPClassifier(random_state=split.seed, **options) if isinstance(model, Mlp) else LogisticClassifier(**options)
    )


def _inputs(model: Model, study: Study, split: Split, results: Results) -> tuple[Dataset, np.ndarray]:
    """The classifier's training set and test rows: features, or their codes."""
    training = study.training_set(split)
    if not isinstance(model, AutoencoderMlp):
        return training, study.X[split.test]
    encoders = load_encoders(split, study, results)
    codes = encode(study.X, study.preparations[split.name], study.blocks, encoders, model.latent_size)
    return training._replace(X=codes[split.train], preparation=None), codes[split.test]
