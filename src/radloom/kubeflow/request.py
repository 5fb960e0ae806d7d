"""From a study's parameters to the one argument of its pipeline."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from radloom.errors import InputError
from radloom.kubeflow.cohort import MOUNT
from radloom.kubeflow.job import Job
from radloom.params.changes import Origin
from radloom.params.study import PATHS, load_params, parse_assignments, read_values
from radloom.workspace.git import git
from radloom.workspace.lineage import lineage_of_request


class Request:
    def __init__(self, file: Path | None, assignments: Sequence[str], models: Sequence[str]):
        self.params, self._values = load_params(file, assignments), read_values(file, parse_assignments(assignments))
        self.origin = Origin.of_command(file, assignments)
        self.params.data.sheet  # noqa: B018  it raises if no data is named
        self._file = file
        self.folder = (file.parent if file else Path()).absolute()
        self.params.check_primary(models)
        self.models, self._asked = self.params.chosen_models(models), list(models)

    def job(self, out: Path | None = None) -> Job:
        """With `out`, for this machine."""
        values = {key: value for key, value in self._values.items() if key != "promote"}
        values["kubeflow"] = self.params.kubeflow.model_dump(include={"case_shards", "split_shards"})
        if out is None:
            values["device"] = self._device()
        portable = out is None or self.params.kubeflow.repository is not None
        for section, key in PATHS:
            if isinstance(written := (values.get(section) or {}).get(key), str):
                path = Path(os.path.relpath(written, self.folder))
                if portable and ".." in path.parts:
                    raise InputError(
                        f"{section}.{key}: {written} lies outside {self.folder}, and the pods get only that folder. "
                        "Move it there."
                    )
                values[section] = values[section] | {key: path.as_posix()}
        cohort, chosen = self._cohort(out is not None), self.params.model_copy(update={"models": self.models})
        lineage = lineage_of_request(chosen, self._file, local=out is not None)
        return Job(values, cohort, commit=lineage, out=str(out) if out else None, asked=self._asked)

    def _device(self) -> str:
        """Never `auto`: a pod whose GPU does not work must fail, and not train on its CPUs."""
        device, pool = self.params.device, self.params.kubeflow.gpu
        if device == "cuda" and not pool:
            raise InputError("device is cuda, and kubeflow.gpu is false, so no pod has a GPU.", "Change one of them.")
        return "cuda" if pool and device != "cpu" else "cpu"

    def _cohort(self, local: bool) -> dict[str, str]:
        cluster, root = self.params.kubeflow, self.params.data.root
        if cluster.repository is None:
            return {"folder": str(self.folder if local else PurePosixPath(MOUNT, cluster.folder or ""))}
        if (address := urlsplit(cluster.repository)).scheme.startswith("http") and "@" in address.netloc:
            raise InputError(
                "kubeflow.repository holds a login, which every run would show. Use kubeflow.cohort_secret."
            )
        if root is None:
            raise InputError("A cohort from its DVC remote needs data.root, the folder that DVC versions. Set it.")
        revision = cluster.revision or git(self.folder, "rev-parse", "HEAD")
        if not revision:
            raise InputError(f"{self.folder} has no commit. Commit the study, or set kubeflow.revision.")
        if not cluster.revision and git(self.folder, "status", "--porcelain", "--", f"{root.absolute()}.dvc"):
            raise InputError(f"{root}.dvc is not committed, so the pods would read other data. Commit and push it.")
        folder = cluster.folder or git(self.folder, "rev-parse", "--show-prefix") or "."
        return {"repository": cluster.repository, "revision": revision, "folder": folder}
