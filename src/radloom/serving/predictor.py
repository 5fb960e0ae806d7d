"""What a worker does: from one case as it was sent to its answer."""

import json
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from radloom.cohort.cohort import Sources
from radloom.cohort.sheets.cells import Cells
from radloom.cohort.sheets.manifest import Case
from radloom.cohort.sheets.sheet import Sheet
from radloom.errors import InputError, MachineError
from radloom.inference.bundle import REASON, Bundle
from radloom.params.study import Data
from radloom.prediction.apply import error_as_reason, flag
from radloom.prediction.drift import DriftTest
from radloom.prediction.features import file_column
from radloom.prediction.overrides import Overrides
from radloom.serving.fields import REGIONS, Interface, Submission

if TYPE_CHECKING:
    from radloom.prediction.scans import NewScans

_BYTES_OF_A_VOXEL = 2  # in CT and MRI
_REGIONS_EXAMPLE = '{"tumour": ["GTV-1"]}'


class Answer(NamedTuple):
    """The prediction of one case.

    Attributes:
        columns: Those of the bundle's prediction, as JSON takes them.
        drift_counts: What the test for drift needs of the case. It is no feature value.
        inputs_digest: Tells a case that is sent again.
    """

    columns: dict[str, Any]
    drift_counts: np.ndarray
    inputs_digest: bytes


class Predictor:
    """Keeps a model and its plan of extraction ready. It remembers nothing of a case.

    Args:
        bundle: The model.
        given: How the requests' files differ from those of training.
        most_bytes: What the files of a request may unpack to.
    """

    def __init__(self, bundle: Bundle, given: Overrides, most_bytes: int):
        self._bundle, self._given, self._most_bytes = bundle, given, most_bytes
        self._files = Interface(bundle).files
        self._drift = DriftTest(bundle)
        self._scans = lru_cache(16)(self._new_scans)

    def warm_up(self, scratch: Path) -> None:
        """Measures a synthetic case, so that no request waits for an import, a kernel or the encoder."""
        if not self._files:
            return
        import SimpleITK as sitk

        import radloom.cohort.scans.dicom.segments
        import radloom.cohort.scans.dicom.series
        import radloom.serving.uploads  # noqa: F401
        from radloom.cohort.scans.scan import limit_voxels

        scans = self._scans("")
        shape = (16,) * scans.recipe.get("dimensions", [3])[-1]
        ball = np.linalg.norm(np.indices(shape) - 7.5, axis=0) < 6
        paths = {"image": scratch / "image.nii.gz", "mask": scratch / "mask.nii.gz"}
        sitk.WriteImage(
            sitk.GetImageFromArray(np.random.default_rng(0).integers(1, 99, shape, np.int16)), paths["image"]
        )
        sitk.WriteImage(sitk.GetImageFromArray(ball.astype(np.uint8)), paths["mask"])
        scans.measure(_case("", {file: paths[file[0]] for file in self._files}, label=1))
        limit_voxels(self._most_bytes // _BYTES_OF_A_VOXEL)

    def answer(self, submission: Submission, scratch: Path) -> Answer:
        """`scratch` holds the uploads. Raises an `InputError` if the case can have no prediction."""
        values = submission.values
        flags: list[str] = []
        if submission.files is not None:
            features, flags = self._measure(submission, scratch)
            values = features | values
        table = {name: [value] for name, value in values.items()}
        X = self._bundle.matrix(table)
        answers = self._bundle.answers(table, X)
        flag(answers, 0, flags)
        if np.isnan(answers[self._bundle.readout.outputs[0]][0]):
            raise InputError(f"The case has no prediction: {answers[REASON][0]}.")
        counts = self._drift.count(X, self._bundle.harmonised(table, X)).astype(np.uint8)
        return Answer({name: column.item() for name, column in answers.items()}, counts, xxh3_128_digest(X.tobytes()))

    def _measure(self, submission: Submission, scratch: Path) -> tuple[dict[str, float | str], list[str]]:
        from radloom.serving.uploads import Unpacker

        unpacker, paths = Unpacker(self._most_bytes), {}
        for file, upload in (submission.files or {}).items():
            try:
                paths[file] = unpacker.readable(upload.path, upload.client_name)
            except InputError as error:
                raise type(error)(f"{file_column(*file)}: {error}") from None

        scans = self._scans(submission.regions)
        label = None if scans.names_labels else submission.label
        case = scans.measure(_case(submission.id, paths, label, submission.mask_channel))
        if errors := [finding for finding in case.findings if finding.level == "error"]:
            message = "\n".join(map(error_as_reason, errors))
            for (kind, name), path in paths.items():
                message = message.replace(f"{kind} {path}", file_column(kind, name))
            if "data.regions" in message:
                message += f"\nFor this request alone, send the field {REGIONS}, as in {_REGIONS_EXAMPLE}"
            kind_of_error = MachineError if any(error.code == "out-of-memory" for error in errors) else InputError
            raise kind_of_error(message.replace(f"{scratch}{os.sep}", ""))
        if not case.has_features:
            raise InputError(f"The case has no features: {case.flags[0]}.", "Check its mask and the names of its ROIs.")
        return dict(zip(scans.names, case.features.tolist(), strict=True)), case.flags

    def _new_scans(self, regions: str) -> "NewScans":
        """With the plan for a manifest that has the model's columns."""
        from radloom.prediction.scans import NewScans  # a model of a table should not load ITK and Numba

        assert self._bundle.extraction is not None
        stated = self._given.data.get(REGIONS, self._bundle.extraction[REGIONS])
        try:
            stated = json.loads(regions) if regions else stated
        except (ValueError, RecursionError):
            raise InputError(f"The field {REGIONS} is not JSON.", f"Write it as in {_REGIONS_EXAMPLE}") from None
        if isinstance(stated, dict):  # a ring is as in training, whatever its parent's labels are
            trained = self._bundle.extraction[REGIONS] or {}
            rings = {name: region for name, region in trained.items() if isinstance(region, dict)}
            stated = stated | {name: ring for name, ring in rings.items() if name not in stated}
        sources = Sources(Data.parse({REGIONS: stated}, "The request" if regions else "--set data"))
        columns = ["id", *(file_column(*file) for file in self._files)]
        sources.sheet = Sheet(Path("request"), Cells.of(columns, [(1, columns)]))
        return NewScans(sources, self._bundle, Path(), self._given)


def _case(name: str, paths: Mapping[tuple[str, str], Path], label: int | None, channel: int | None = None) -> Case:
    images, masks = ({key: path for (of, key), path in paths.items() if of == kind} for kind in ("image", "mask"))
    return Case(name, images, masks, label, channel)
