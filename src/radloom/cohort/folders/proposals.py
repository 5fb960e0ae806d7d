"""What `init` makes of a folder: the `data` and `extract` sections, and a manifest where there are only scans."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from radloom.cohort.folders.usual_names import Proposal, proposed_survival, usual_column
from radloom.cohort.sheets.files import ENDINGS
from radloom.cohort.sheets.manifest import choice_columns, file_columns, read_manifest
from radloom.cohort.sheets.sheet import SeveralPagesError, Sheet, read_sheet
from radloom.errors import InputError, listing
from radloom.inference.spelling import normalise_name
from radloom.params.study import Data
from radloom.runtime.files import write_bytes, write_csv
from radloom.runtime.progress import say

_UNMATCHED = Path("unmatched.csv")
_OWN_FOLDERS = ("results", "mlruns")


def proposed_data(given: dict[str, Any], by_channel: bool) -> list[Proposal]:
    """Where the cohort is, and what its columns are. Without `data.root`, the files lie where DVC cannot take them.

    `given` are the keys of `data` that the user set. With `by_channel`, the channels of a file become images.
    """
    root = given.get("root") or Path("data")
    if named := given.get("manifest") or given.get("table"):
        return _of_sheet(named, root, given)
    sheets = _sheets(root)
    candidates = [path for path in sheets if path.name.lower().startswith("manifest.")] or sheets
    if manifest := _manifest_among(candidates, given):
        return _of_sheet(manifest, root, given)
    if "root" not in given and not sheets and (beside_params := _manifest_among(_sheets(Path()), given)):
        return _of_sheet(beside_params, None, given)
    folder = root if "root" in given or _holds_the_cohort(root, given.get("labels")) else Path()
    if proposals := _of_scans(folder, given, by_channel):
        return proposals
    return _of_sheet(candidates[0] if len(candidates) == 1 else root / "manifest.csv", root, given)


def proposed_measuring(data: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The regions and the `extract` options that the files of a manifest call for."""
    if data.get("manifest"):
        from radloom.cohort.folders.scan_sample import proposed_extraction, proposed_regions

        with suppress(InputError):
            id_column, parsed = str(data["id"]), Data.parse(data, "--set")
            sheet = read_sheet(Path(data["manifest"]), id_column, parsed.page)
            manifest = read_manifest(sheet, id_column, {})
            rows_choose_labels = "label" in map(normalise_name, choice_columns(sheet, parsed.outcome_columns))
            regions = {} if rows_choose_labels else proposed_regions(manifest)
            return regions, proposed_extraction(manifest)
    return {}, {}


def _sheets(folder: Path) -> list[Path]:
    files = sorted([*folder.glob("[!.~]*"), *folder.glob("*/manifest.*")])
    return [path for path in files if path.name.lower().endswith(ENDINGS) and path != _UNMATCHED]


def _holds_the_cohort(root: Path, labels: Path | None) -> bool:
    """Whether `root` has files, and the spreadsheet does not lie outside it."""
    if not any(root.glob("*")):
        return False
    if labels:
        return labels.resolve().is_relative_to(root.resolve())
    return bool(_sheets(root)) or not _sheets(Path())


def _manifest_among(sheets: list[Path], given: dict[str, Any]) -> Path | None:
    for path in sheets:
        with suppress(InputError):
            if _names_files(_first_page(path, given.get("id"), given.get("page", ()))):
                return path
    return None


def _names_files(sheet: Sheet) -> bool:
    """PyRadiomics' own tables name their masks too, beside their many features."""
    return bool(file_columns(sheet.cells.columns, "mask")) and len(sheet.cells.columns) <= 100


def _first_page(path: Path, id_column: str | None, pages: tuple[str, ...]) -> Sheet:
    """Enough to know the columns by. The study itself will ask which pages are meant."""
    try:
        return read_sheet(path, id_column, pages)
    except SeveralPagesError as error:
        return read_sheet(path, id_column, error.pages[:1])


def _of_sheet(path: Path, root: Path | None, given: dict[str, Any]) -> list[Proposal]:
    sheets = [_first_page(path, given.get("id"), given.get("page", ()))] if path.is_file() else []
    kind = "table" if sheets and not _names_files(sheets[0]) else "manifest"
    proposals = [Proposal("data.root", root.as_posix())] if root else []
    proposals += [Proposal(f"data.{kind}", path.as_posix()), usual_column("id", sheets)]
    if given.get("labels") and given["labels"].is_file():
        sheets.append(_first_page(given["labels"], given.get("labels_id"), given.get("labels_page", ())))
    survival = proposed_survival(sheets, given)
    return proposals + ([usual_column("target", sheets)] if survival is None else survival)


def _of_scans(folder: Path, given: dict[str, Any], by_channel: bool) -> list[Proposal]:
    from radloom.cohort.folders.discovery import find_layout
    from radloom.cohort.folders.draft import Draft
    from radloom.cohort.scans.dicom import visible_files

    files = [file for file in visible_files(folder) if file.parts[0] not in _OWN_FOLDERS]
    layout = find_layout(files)
    left = [(path.as_posix(), reason) for path, reason in layout.unmatched.items()]
    if not layout.rows:
        _tell_unmatched(left)
        # Beside many scans, a sheet holds classes and not features.
        is_of_scans = len(left) > 5 and folder == Path("data")
        return _of_sheet(folder / "manifest.csv", folder, {}) if is_of_scans else []
    sheets = [file for file in files if file.name.lower().endswith(ENDINGS) and file != _UNMATCHED]
    sheets = sorted(sheets, key=lambda file: len(file.parts))[:20]
    draft = Draft(layout, folder, [given["labels"]] if given.get("labels") else sheets, given, by_channel)

    path = _unused(folder / "manifest.csv")
    write_bytes(path, draft.table.to_csv(index=False, lineterminator="\n").encode())  # ids must stay as they are
    say(f"Found {len(draft.table):,} cases with {listing(draft.table.columns[1:], 20)}: {path}")
    for remark in draft.remarks:
        say(remark)
    _tell_unmatched(left + draft.unmatched)
    root = [Proposal("data.root", folder.as_posix())] if folder != Path() else []
    return [*root, Proposal("data.manifest", path.as_posix()), *draft.proposals]


def _unused(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}_{number}") for number in range(2, 1000))
    return next(each for each in (path, *numbered) if not each.exists())


def _tell_unmatched(left: list[tuple[str, str]]) -> None:
    if left:
        table = pd.DataFrame(left, columns=["item", "reason"])
        write_csv(path := _unused(_UNMATCHED), table)
        say(f"Not matched, and listed in {path}:")
        for reason, items in list(table.groupby("reason", sort=False)["item"])[:10]:
            say(f"  {listing(items, 4)}: {reason}")
