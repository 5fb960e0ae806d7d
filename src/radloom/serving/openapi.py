"""The OpenAPI description of `POST /predict`, whose fields depend on the model."""

from typing import Any

import numpy as np

from radloom.inference.bundle import REASON, SETTINGS_DIGEST, Bundle
from radloom.prediction.features import file_column
from radloom.prediction.model import Identity
from radloom.serving.bodies import FORM, JSON
from radloom.serving.fields import LONGEST_ID, REGIONS, Interface

Schema = dict[str, Any]

_ID = {"type": "string", "minLength": 1, "maxLength": LONGEST_ID, "description": "The case.", "examples": ["case-017"]}
_IDENTITY = {name: {"type": "string"} for name in Identity._fields}
_FILES = {
    "image": "NIfTI, NRRD, MetaImage, a picture, a DICOM file, or a zip file of a DICOM series.",
    "mask": "A label map in the same formats, an RTSTRUCT or a DICOM SEG.",
}
_REFUSALS = {
    401: "The token is missing or wrong.",
    408: "The request did not arrive in time.",
    413: "The request, or what it unpacks to, is too large.",
    422: "The input is wrong. `detail` gives the cause and the fix.",
    503: "The server is too busy, or could not finish the case.",
}
SECURED = {"security": [{"token": []}], "responses": {"401": {"description": _REFUSALS[401]}}}
TOKEN_SCHEME = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}


def describe_predict(bundle: Bundle, interface: Interface) -> Schema:
    """The request's body and the responses."""
    features = _object({"id": _ID} | _json_fields(interface))
    bodies = {JSON: {"schema": features}}
    if interface.files:
        about = "Of the settings with which the features were extracted, from `radloom predict --inputs`."
        features["properties"][SETTINGS_DIGEST] = {"type": "string", "description": about}
        features["required"].append(SETTINGS_DIGEST)
        bodies = {FORM: {"schema": _scans(interface)}} | bodies

    error = _object({"id": {"type": ["string", "null"]}, "detail": {"type": "string"}} | _IDENTITY)
    responses = {"200": _response("The prediction.", _answer(bundle))}
    responses |= {str(status): _response(about, error) for status, about in _REFUSALS.items()}
    return {"requestBody": {"required": True, "content": bodies}, "responses": responses}


def _scans(interface: Interface) -> Schema:
    files = {
        file_column(kind, name): {"type": "string", "format": "binary", "description": _FILES[kind]}
        for kind, name in interface.files
    }
    schema = _object({"id": _ID} | files | _form_fields(interface))
    about = 'If the mask has other labels or names than in training, as JSON: `{"tumour": ["GTV-1"]}`'
    schema["properties"].setdefault(REGIONS, {"type": "string", "description": about, "default": ""})
    return schema


def _json_fields(interface: Interface) -> dict[str, Schema]:
    fields: dict[str, Schema] = {
        name: {"type": ["number" if kind is float else "string", "null"]} for name, kind in interface.inputs.items()
    }
    for name in fields.keys() & interface.levels.keys():
        fields[name]["enum"] = [*interface.levels[name], None]
    return fields


def _form_fields(interface: Interface) -> dict[str, Schema]:
    """They start empty on the page, so that no value is sent that nobody chose."""
    fields: dict[str, Schema] = {}
    for name, kind in interface.beside_scans.items():
        about = f"{'A number' if kind is float else 'Text'}, or empty if it is missing."
        fields[name] = {"type": "string", "default": "", "description": about}
        if name in interface.levels:
            fields[name]["enum"] = ["", *interface.levels[name]]
    return fields


def _answer(bundle: Bundle) -> Schema:
    predicted = bundle.readout.columns(np.zeros((1, len(bundle.readout.outputs))))
    columns = {name: {"type": "string" if each.dtype == object else "number"} for name, each in predicted.items()}
    columns["out_of_range"] = {"type": "boolean", "description": "If true, do not trust the prediction."}
    columns[REASON] = {"type": "string", "description": "Why the case is flagged."}
    if bundle.harmonisation:
        columns["harmonised"] = {"type": "boolean", "description": "Whether ComBat knew the centre."}
    return _object({"id": _ID} | columns | _IDENTITY)


def _object(properties: dict[str, Any]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _response(about: str, schema: Schema) -> Schema:
    return {"description": about, "content": {JSON: {"schema": schema}}}
