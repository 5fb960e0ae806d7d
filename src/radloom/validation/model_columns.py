"""Which of a dataset's columns a model uses. It needs no estimator, so a baseline is skipped without their imports."""

import numpy as np

from radloom.cohort.sheets.tables import matching_columns
from radloom.columns import Column
from radloom.inference.spelling import normalise_name
from radloom.params.models import Model
from radloom.validation.dataset import Description


def model_columns(name: str, model: Model, description: Description) -> np.ndarray:
    """The numbers of the columns that the model's `inputs` and `columns` allow."""
    allowed = np.ones(len(description.columns), bool)
    if model.inputs == "volume":
        allowed = np.array([_is_volume(column, description.data.volume) for column in description.typed_columns])
    elif model.inputs != "all":
        allowed = description.is_feature == (model.inputs == "radiomics")
    if model.columns:
        key = f"models.{name}.columns"
        matched = {found for pattern in model.columns for found in matching_columns(description.columns, pattern, key)}
        allowed &= [column in matched for column in description.columns]
    return np.flatnonzero(allowed)


def _is_volume(column: Column, named: str | None) -> bool:
    return normalise_name(column.name) == normalise_name(named) if named else column.is_volume
