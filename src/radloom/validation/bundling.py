"""The final split's model as a bundle."""

import os
from pathlib import Path
from typing import Any

from radloom.inference.bundle import Bundle
from radloom.inference.distribution import Distribution
from radloom.inference.fingerprints import Fingerprints
from radloom.inference.steps import Transform
from radloom.inference.training_range import TrainingRange
from radloom.params.study import Data
from radloom.runtime.stamp import release
from radloom.validation.dataset import Description
from radloom.validation.split_data import SplitData

_LIBRARIES = ("radloom", "numpy", "scipy", "scikit-learn", "torch", "simpleitk", "numba", "pywavelets")


def new_bundle(
    name: str, model: Transform, threshold: float | None, options: dict[str, Any], final: SplitData
) -> Bundle:
    description = final.dataset.description
    categories = description.categories
    columns = [description.columns[number] for number in final.columns]
    variables = {categories[column][0] if column in categories else column for column in columns}
    X = final.dataset.X[final.split.train]
    patients = final.dataset.cases["patient"].to_numpy(str)[final.split.train]
    harmonisation = final.harmonisation.of_columns(final.columns) if final.harmonisation else None
    return Bundle(
        name=name,
        readout=description.outcome.readout(threshold),
        sheet=_sheet(description.data, with_site=bool(harmonisation)),
        options=options,
        versions={library: release(library) for library in _LIBRARIES},
        extraction=_extraction(description),
        features=columns,
        clinical=[variable for variable in description.clinical if variable in variables],
        categories={column: pair for column, pair in categories.items() if pair[0] in variables},
        harmonisation=harmonisation,
        model=model,
        training_range=TrainingRange.of(X[:, final.columns]),
        fingerprints=Fingerprints.of(X[:, : description.features], description.columns),
        training_distribution=Distribution.of(final.rows(final.split.train), patients),
    )


def _extraction(description: Description) -> dict[str, Any] | None:
    """An encoder's folder is named from the working folder, or by its name alone: its path may name a person."""
    if description.extraction is None:
        return None
    settings = dict(description.extraction["extract"])
    if settings.get("encoder_folder"):
        folder = Path(os.path.abspath(settings["encoder_folder"]))  # noqa: PTH100  resolve() would follow links
        is_within = folder.is_relative_to(Path.cwd())
        settings["encoder_folder"] = folder.relative_to(Path.cwd()).as_posix() if is_within else folder.name
    return description.extraction | {"extract": settings, "training_scans": description.training_scans}


def _sheet(data: Data, *, with_site: bool) -> dict[str, Any]:
    """A served model takes the centre in a column of its own, even where the sheet has it in a part of another."""
    keys = {"id", "patient", *data.outcome_keys} | ({"site"} if with_site else set())
    sheet = data.model_dump(mode="json", include=keys, exclude_none=True)
    if isinstance(sheet.get("site"), dict):
        sheet |= {"site": "site", "site_from": sheet["site"]}
    return sheet
