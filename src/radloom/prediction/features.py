"""The features of new cases: read from a table, or extracted from images with a bundle's settings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from radloom.cohort.cohort import Sources
from radloom.cohort.sheets.joined_table import beside, rows_of_cases
from radloom.cohort.sheets.manifest import file_columns
from radloom.cohort.sheets.numbers import read_numbers
from radloom.cohort.sheets.sheet import Sheet
from radloom.columns import JOINED
from radloom.errors import Finding, InputError, listing
from radloom.extraction.settings_digest import settings_digest, value_settings
from radloom.findings import describe
from radloom.inference.bundle import SETTINGS_DIGEST, Bundle
from radloom.params.extract import DEEP_OPTIONS
from radloom.prediction.overrides import Overrides
from radloom.runtime.process import cores
from radloom.runtime.progress import warn
from radloom.workspace.layout import Results


@dataclass(frozen=True)
class Values:
    """Some of a model's inputs.

    Attributes:
        table: A row for each case, in the order of the sheet.
        errors: Those that leave a case without a prediction.
        flags: By id, how a case's scans or masks differ from those of training.
        settings_digest: Of the extraction settings, if radloom has just extracted the features.
    """

    table: pd.DataFrame
    errors: list[Finding] = field(default_factory=list)
    flags: dict[str, list[str]] = field(default_factory=dict)
    settings_digest: str | None = None


def scan_features(bundle: Bundle) -> list[str]:
    """The features that the bundle can extract itself. A model that was trained on a table has none."""
    return [name for name in bundle.measured if not name.startswith(JOINED)] if bundle.extraction else []


def file_column(kind: str, name: str) -> str:
    """The manifest's column for an image or a mask of a recipe."""
    return f"{kind}_{name}" if name else kind


def features_of(sources: Sources, bundle: Bundle, cache: Path, jobs: int | None, given: Overrides) -> Values:
    """The features that the model uses, and those by which its training cases are recognised.

    They are extracted from images if the model was trained on images and the sheet has none of its features.
    """
    sheet, of_scans = sources.sheet, scan_features(bundle)
    joined = [name for name in bundle.measured if name.startswith(JOINED)]
    if of_scans and not any(map(sheet.find, of_scans)):
        own = _joined(sources, joined)  # first, so that an error in it does not wait for the scans
        measured = _from_images(sources, bundle, cache, jobs, given)
        return replace(measured, table=beside(measured.table, own.table), errors=own.errors + measured.errors)
    if bundle.extraction and joined and not of_scans:
        return _joined(sources, joined)
    if of_scans:
        _refuse_other_settings(sheet, bundle)
    identifying = filter(sheet.find, bundle.fingerprints.features)
    return _from_table(sources, list(dict.fromkeys([*bundle.measured, *identifying])), bundle)


def numbers_of(sources: Sources, sheet: Sheet, columns: Sequence[str], names: Sequence[str]) -> Values:
    """These `columns` of any sheet with the cases' ids, under the model's `names`. Text is an error of its case."""
    if not columns:
        return Values(pd.DataFrame(index=range(len(sources.ids))))
    numbers, own_ids = read_numbers(sheet, columns, required=True, keep_going=True), sheet.ids(sources.data.id)
    errors = [Finding("error", own_ids.iloc[row], "", message) for row, message in numbers.errors.items()]
    table = numbers.table.set_axis(names, axis=1).set_axis(own_ids.to_numpy())
    return Values(
        table.reindex(sources.ids).reset_index(drop=True), [error for error in errors if error.case in sources.ids]
    )


def _joined(sources: Sources, features: list[str]) -> Values:
    """From `data.joined_table`, or else from the sheet of cases itself."""
    cases, data = sources.sheet, sources.data
    table = rows_of_cases(cases, sources.read(data.joined_table), data.id) if features and data.joined_table else cases
    names = [feature.removeprefix(JOINED) for feature in features]
    columns = [table.find(feature) or table.find(name) for feature, name in zip(features, names, strict=True)]
    missing = [name for name, column in zip(names, columns, strict=True) if column is None]
    if missing:
        raise InputError(
            f"{table.path} lacks {len(missing):,} of the {len(names):,} features of the model's joined table: "
            f"{listing(missing, 4)}. Add these columns, or name their table:  --set data.joined_table=FILE"
        )
    absent = sources.ids[~sources.ids.isin(table.ids(data.id))]
    if len(absent):
        warn(f"Not in {table.path}, so its features are missing: {listing(absent, 20)}.")
    return numbers_of(sources, table, list(filter(None, columns)), features)


def _refuse_other_settings(sheet: Sheet, bundle: Bundle) -> None:
    """A table tells its settings by a column, or by the record beside it while it is where `extract` wrote it."""
    assert bundle.extraction is not None
    fix = "Give the sheet of images, which the model then measures by its own settings."
    column = sheet.find(SETTINGS_DIGEST)
    if column and set(sheet.cells[column]) - {"", settings_digest(bundle.extraction)}:
        raise InputError(f"{sheet.path} was measured with other settings than the model: its {column} differs.", fix)

    results = Results(sheet.path.parent)
    if sheet.path not in (results.features, results.features_csv) or not results.extract_record.is_file():
        return
    recipe = json.loads(results.extract_record.read_bytes()).get("extraction")
    if not recipe:
        return
    used, wanted = value_settings(recipe), value_settings(bundle.extraction)
    # The table may have more features than the model takes: deep ones, or those of further rings.
    further = [f"extract.{key}" for key in DEEP_OPTIONS if key not in bundle.extraction["extract"]]
    further += [key for key in used.keys() - wanted.keys() if key.startswith("data.")]
    for key in sorted((used.keys() | wanted.keys()).difference(further)):
        if used.get(key) != wanted.get(key):
            theirs, ours = (json.dumps(each[key]) if key in each else "its default" for each in (used, wanted))
            raise InputError(f"{sheet.path} was measured with {key}: {theirs}, and the model with {ours}.", fix)


def _from_table(sources: Sources, features: list[str], bundle: Bundle) -> Values:
    sheet = sources.sheet
    columns = [sheet.find(feature) for feature in features]
    missing = [feature for feature, column in zip(features, columns, strict=True) if column is None]
    if missing:
        cause = f"{sheet.path} lacks {len(missing):,} of the model's {len(columns):,} features: {listing(missing, 4)}."
        fix = "Add these columns; leave a cell empty where the value is missing."
        if bundle.extraction is None and file_columns(sheet.cells, "mask"):
            fix = "The model was trained on a table, so it cannot measure images. Give it a table of those features."
        raise InputError(f"{cause} {fix}")
    return numbers_of(sources, sheet, list(filter(None, columns)), features)


def _from_images(sources: Sources, bundle: Bundle, cache: Path, jobs: int | None, given: Overrides) -> Values:
    from radloom.prediction.scans import NewScans  # a table should not wait for ITK and Numba

    scans = NewScans(sources, bundle, cache, given)
    cases = scans.measure_all(cores(jobs))
    findings = [finding for case in cases for finding in case.findings]
    errors = [finding for finding in findings if finding.level == "error"]
    if others := [finding for finding in findings if finding.level != "error"]:
        warn(describe(others))
    if not errors and not any(case.has_features for case in cases):
        raise InputError(f"No case has any features. Case {sources.ids[0]}: {cases[0].flags[0]}. Check data.regions.")
    flags = {name: case.flags for name, case in zip(sources.ids, cases, strict=True) if case.flags}
    table = pd.DataFrame(np.array([case.features for case in cases]), columns=scans.names)
    return Values(table, errors, flags, settings_digest(scans.recipe))
