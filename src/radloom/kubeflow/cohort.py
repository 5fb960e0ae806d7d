"""How a pod comes by the cohort: on a volume, or file by file from its DVC remote at a revision."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from radloom.cohort.cohort import Sources
from radloom.errors import InputError, MachineError
from radloom.params.study import Data
from radloom.workspace.git import git

MOUNT = "/cohort"
# Key of the secret -> variable. Under their own names, Kubeflow's launcher could take them for those of its store.
SECRET_VARIABLES = {
    key: f"RADLOOM_{key}"
    for key in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL", "GIT_USERNAME", "GIT_PASSWORD")
}
_CREDENTIALS = 'credential.helper=!f() { echo "username=$GIT_USERNAME"; echo "password=$GIT_PASSWORD"; }; f'


class RemoteSources(Sources):
    """In a clone of the study. A file is fetched when it is first needed."""

    def __init__(self, data: Data):
        from dvc.api import DVCFileSystem

        super().__init__(data)
        self._remote = DVCFileSystem(".")

    def require(self, paths: Iterable[Path]) -> None:
        from radloom.cohort.scans.dicom import is_dicom
        from radloom.cohort.scans.rasters import detached_voxels

        paths = list(paths)
        self.check_versioned(paths)
        self._fetch(paths)
        self._fetch([file for path in paths for file in detached_voxels(path)])
        if files := [path for path in paths if path.is_file() and is_dicom(path)]:
            from radloom.cohort.scans.dicom.headers import has_companions

            # Only their headers tell which of its neighbours continue a slice.
            folders = {path.parent for path in files if has_companions(path)}
            listed = (entry for folder in folders for entry in self._remote.ls(_key(folder), detail=True))
            self._fetch([Path(entry["name"].lstrip("/")) for entry in listed if entry["type"] == "file"])

    def data_revision(self) -> str:
        """The last commit that changed the data, so that one of parameters or notes repeats no extraction."""
        pointer = f"{self.data.root}.dvc"
        touched = Path(pointer).is_file() and git(Path(), "log", "-1", "--format=%H", "--", pointer, ".dvc/config")
        return touched or str(git(Path(), "rev-parse", "HEAD"))

    def _fetch(self, paths: list[Path]) -> None:
        wanted = {_key(path) for path in paths if not path.is_file()}  # a folder may be here in part
        found = {file.lstrip("/") for path in wanted if self._remote.exists(path) for file in self._remote.find(path)}
        files = sorted(file for file in found if not Path(file).exists())
        try:
            if files:
                self._remote.get(files, files)
        except Exception as error:  # each kind of remote has errors of its own
            raise MachineError(
                f"The DVC remote did not give {files[0]} ({error!r}). Run `dvc push`, and check kubeflow.cohort_secret."
            ) from None


@contextmanager
def opened(cohort: Mapping[str, str], data: Data) -> Iterator[Sources]:
    """Within it, the working folder is the study's."""
    if "repository" not in cohort:
        with _inside(Path(cohort["folder"])):
            yield Sources(data)
        return
    with TemporaryDirectory() as scratch:
        os.environ.update({key: os.environ[name] for key, name in SECRET_VARIABLES.items() if name in os.environ})
        os.environ.update(DVC_NO_ANALYTICS="1", DVC_SITE_CACHE_DIR=f"{scratch}/dvc", GIT_TERMINAL_PROMPT="0")
        clone, login = Path(scratch, "study"), ["-c", _CREDENTIALS] if "GIT_PASSWORD" in os.environ else []
        if git(Path(scratch), *login, "clone", "--quiet", "--", cohort["repository"], clone.name) is None:
            raise MachineError(f"git cannot clone {cohort['repository']}. Check it, and kubeflow.cohort_secret.")
        if git(clone, "checkout", "--quiet", cohort["revision"], "--") is None:
            raise InputError(f"{cohort['repository']} has no revision {cohort['revision']}. Run `git push`.")
        with _inside(clone / cohort["folder"]):
            if not Path(".dvc").is_dir():
                raise InputError(f"{cohort['folder']} of the repository is no DVC project. Set kubeflow.folder.")
            yield RemoteSources(data)


def _key(path: Path) -> str:
    return Path(os.path.normpath(path)).as_posix()


def _inside(folder: Path) -> chdir:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Set kubeflow.folder to where the study lies.")
    return chdir(folder)
