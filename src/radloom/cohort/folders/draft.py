"""The manifest that a folder calls for, and the parameters that go with it, each with its reason."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from radloom.cohort.folders.channels import channels_of
from radloom.cohort.folders.layouts import Layout
from radloom.cohort.folders.levels import codes_in, levels_of, may_share_patients, tcga_centres
from radloom.cohort.folders.spreadsheets import Join, best_join
from radloom.cohort.folders.usual_names import Proposal, proposed_survival, usual_column
from radloom.cohort.sheets.column_names import ID_LIKE, PATIENT_LIKE
from radloom.cohort.sheets.sheet import SeveralPagesError, read_sheet
from radloom.errors import listing
from radloom.inference.spelling import normalise_name, spelling

_IF_MEANT = "If they are the classes or the centres, name it in data.target or data.site."


class Draft:
    """Writes nothing: its `table`, `proposals`, `remarks` and `unmatched` are for `init` to save and to tell.

    Parameters
    ----------
    layout
        The cases and their files.
    folder
        Where the manifest will lie.
    spreadsheets
        Those that may list the cases.
    given
        The keys of `data` that the user set.
    by_channel
        Whether the channels of a file become images.
    """

    def __init__(
        self, layout: Layout, folder: Path, spreadsheets: Sequence[Path], given: Mapping[str, Any], by_channel: bool
    ):
        self.proposals: list[Proposal] = []
        self.remarks: list[str] = []
        self.unmatched: list[tuple[str, str]] = []  # a case or an id, and the reason
        self._layout, self._given = layout, given
        self._levels = levels_of(layout.folders)
        self._facts: dict[str, Mapping[str, str]] = {}  # columns, by case

        patients, reason = self._patients_by_files()
        column = given.get("labels_id") or given.get("id")
        self._join = best_join(spreadsheets, list(layout.rows), column, patients, given.get("labels_page", ()))
        self._id_column = self._add_ids()
        self._add_patients(patients, reason)
        classes = self._add_classes()
        self._add_other_folders()
        self._add_centres(classes)

        files = pd.DataFrame.from_dict(layout.rows, orient="index").sort_index(axis=1)
        files = self._with_channels(files) if by_channel else files
        files = files.map(lambda path: path.relative_to(folder).as_posix(), na_action="ignore")
        files = files.rename(columns={normalise_name(self._id_column): f"{normalise_name(self._id_column)}_file"})
        self.table = pd.concat([pd.DataFrame(self._facts, index=files.index), files], axis=1)
        if layout.of_slices:
            self.remarks.append("Each folder of numbered pictures is read as one volume.")
        if layout.further_lesions:
            further = listing(layout.further_lesions, 3)
            self.remarks.append(f"Further masks of an image are taken for lesions, each in a row: {further}.")

    def _add(self, name: str, values: Mapping[str, str]) -> str:
        """Adds a column, under a name that neither the manifest nor the spreadsheet has."""
        taken = set(map(normalise_name, [*self._facts, *(self._join.sheet.cells if self._join else ())]))
        while name in taken:
            name = f"{name}_by_files"
        self._facts[name] = values
        return name

    def _add_ids(self) -> str:
        cases, join = list(self._layout.rows), self._join
        by_case = join.ids if join and not join.by_patient else {}
        column = self._given.get("id") or (join.column if join and by_case else "id")
        self._facts[column] = {case: by_case.get(case, case) for case in cases}
        self.proposals.append(Proposal("data.id", column))
        if join is None:
            return column
        path, whom = join.sheet.path, "patients" if join.by_patient else "cases"
        reason = f"its column {join.column} names the {whom} of {len(join.ids):,} of the {len(cases):,} rows"
        self.proposals.append(Proposal("data.labels", path.as_posix(), reason))
        if join.pages:
            self.proposals.append(Proposal("data.labels_page", list(join.pages), "no other page has these ids"))
        if join.by_patient or normalise_name(join.column) != normalise_name(column):
            self.proposals.append(Proposal("data.labels_id", join.column))
            self.proposals.append(Proposal("data.labels_by", "patient" if join.by_patient else "case"))
        if respelt := [f"{case} as {known}" for case, known in by_case.items() if case != known]:
            self.remarks.append(f"{len(respelt):,} ids are spelt as in {path}: {listing(respelt, 3)}.")
        self._list_unmatched(join)
        return column

    def _list_unmatched(self, join: Join) -> None:
        path, used = join.sheet.path, {"", *join.ids.values()}
        self.unmatched += [(case, f"it has no row in {path}") for case in self._layout.rows if case not in join.ids]
        sheet = join.sheet
        with suppress(SeveralPagesError):
            sheet = read_sheet(path, join.column, join.pages)  # with the ids known, totals and legends are left out
        listed = sheet.cells[join.column]
        self.unmatched += [(each, f"its row in {path} has no scans") for each in listed if each not in used]

    def _patients_by_files(self) -> tuple[dict[str, str], str]:
        """By case, and what shows them."""
        for level in self._levels:
            if level.role == "patient":
                return level.names, f"each of the folders {listing(sorted(set(level.names.values())), 3)} is a patient"
        rows, further = self._layout.rows, self._layout.further_lesions
        tags = {case: self._layout.patient_tags.get(further.get(case, case), "") for case in rows}
        if all(tags.values()) and 1 < len(set(tags.values())) < len(rows):  # one for all is an anonymiser's
            return tags, "some cases share the PatientID of their DICOM files"
        firsts = [case for case in rows if case not in further]
        patients = {case: further.get(case, case) for case in rows}
        paths = (next(iter(rows[case].values())) for case in firsts)
        homes = {path if path.is_dir() else path.parent for path in paths}
        if len(homes) == len(firsts) and not may_share_patients(firsts):
            return patients, "each folder of scans is taken for a different patient"
        return (patients, "the lesions of one image are one patient's") if further else ({}, "")

    def _add_patients(self, patients: dict[str, str], reason: str) -> None:
        join = self._join
        if join and join.by_patient:
            own = {case: join.ids.get(case) or patients.get(case, case) for case in self._layout.rows}
            if normalise_name(join.column) == "patient" and normalise_name(self._id_column) != "patient":
                name, self._facts["patient"] = "patient", own  # both sheets then have it, with the same values
            else:
                name = self._add("patient", own)
            self.proposals.append(Proposal("data.patient", name, f"the rows of {join.sheet.path} are patients"))
        elif patients and not (join and _names_patients(join)):
            ids = self._facts[self._id_column]
            own = {case: ids.get(patient, patient) for case, patient in patients.items()}
            is_the_id = normalise_name(self._id_column) == "patient" and own == ids
            name = self._id_column if is_the_id else self._add("patient", own)
            self.proposals.append(Proposal("data.patient", name, reason))

    def _add_classes(self) -> Mapping[str, str]:
        """From the spreadsheet, or else from the folders. Gives them by case, as far as they are known."""
        join = self._join
        proposal = _target_in(join) if join else usual_column("target", [])
        target = self._given.get("target") or (proposal.value if proposal.reason else "")
        folders = next((level.names for level in self._levels if level.role == "class"), None)
        survival = proposed_survival([join.sheet] if join else [], self._given)
        if folders and (survival is not None or (join and target)):  # the outcome is in the spreadsheet
            self._add("folder", folders)
        if survival is not None:
            self.proposals += survival
            return folders or {}
        if join and target:
            self.proposals.append(proposal)
            column = join.sheet.find(target)
            by_id = dict(zip(join.sheet.cells[join.column], join.sheet.cells[column], strict=True)) if column else {}
            return {case: by_id.get(name, "") for case, name in join.ids.items()}
        if folders:
            reason = f"the folders {listing(sorted(set(folders.values())))} are taken for the classes"
            self.proposals.append(Proposal("data.target", self._add(target or "class", folders), reason))
            if target:  # a parameter that the user set is not proposed
                self.remarks.append(f"In the column {target}, {reason}.")
            return folders
        self.proposals.append(proposal)
        if join is None:
            self.remarks.append(
                "No spreadsheet has these ids. Name one that does in data.labels, or add the classes to the manifest."
            )
        return {}

    def _add_other_folders(self) -> None:
        for level in self._levels:
            if level.role in ("patient", "class"):
                continue
            column, folders = self._add(level.role, level.names), sorted(set(level.names.values()))
            tests = [name for name in folders if "test" in name.lower()]
            if level.role == "site":
                self.proposals.append(Proposal("data.site", column, f"by the folders {listing(folders)}"))
            elif level.role == "split" and 0 < len(tests) < len(folders):
                self.proposals.append(Proposal("data.split", column, f"by the folders {listing(folders)}"))
                if "split" not in self._given:
                    self.proposals.append(Proposal("data.external", tests, "these cases are only tested on"))
            else:
                self.remarks.append(f"The column {column} holds the folders {listing(folders)}. {_IF_MEANT}")

    def _add_centres(self, classes: Mapping[str, str]) -> None:
        if any(level.role == "site" for level in self._levels):
            return
        if centres := tcga_centres(self._layout.rows):
            reason = "the second part of a TCGA barcode is the centre"
            self.proposals.append(Proposal("data.site", self._add("site", centres), reason))
            return
        codes = codes_in(self._layout.rows)
        if not codes or any(_same_groups(codes, known) for known in (classes, *(each.names for each in self._levels))):
            return
        listed = listing(sorted(set(codes.values())))
        if classes:
            reason = f"the codes {listed} in the ids are taken for the centres"
            self.proposals.append(Proposal("data.site", self._add("site", codes), reason))
        else:
            self.remarks.append(f"The column {self._add('code', codes)} holds the ids' codes {listed}. {_IF_MEANT}")

    def _with_channels(self, files: pd.DataFrame) -> pd.DataFrame:
        """Of a single image column. Beside others, its channels would not know their masks."""
        if "image" not in files or files.columns.str.startswith("image").sum() > 1:
            return files
        channels = channels_of(files["image"].dropna().tolist())
        if not channels:
            return files
        reason = "the files hold several channels, and each is measured as an image of its own"
        self.proposals.append(Proposal("extract.channel", channels, reason))
        images = pd.DataFrame({f"image_{name}": files["image"] for name in channels})
        return pd.concat([images, files.drop(columns="image")], axis=1)


def _target_in(join: Join) -> Proposal:
    """The column with a usual name, or else the only other one. A guess among several could pass unseen."""
    usual = usual_column("target", [join.sheet])
    others = [column for column in join.sheet.cells if column != join.column]
    if usual.reason or len(others) != 1:
        return usual
    return Proposal("data.target", others[0], f"{join.sheet.path} has no other column")


def _names_patients(join: Join) -> bool:
    """Whether the spreadsheet may know better than the folders who the patients are."""
    names = (name for name in join.sheet.cells if PATIENT_LIKE.fullmatch(name) or ID_LIKE.fullmatch(name))
    columns = (join.sheet.cells[name] for name in names)
    return any(len(cells) / 10 < cells[cells != ""].nunique() < (cells != "").sum() for cells in columns)


def _same_groups(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    pairs = {(ours[case], spelling(name)) for case, name in theirs.items() if name}
    return bool(pairs) and len(pairs) == len(dict(pairs)) == len({name for _, name in pairs})
