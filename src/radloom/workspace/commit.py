"""A git commit's files: those that git holds, and those whose checksums it holds for DVC."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from radloom.runtime.process import environment, log_level
from radloom.workspace.git import git, git_bytes

if TYPE_CHECKING:
    from dvc_data.hashfile.hash_info import HashInfo

Difference = Literal["outside", "absent", "changed"]


@dataclass(frozen=True)
class Commit:
    """One commit of the repository that holds a study.

    Attributes:
        id: Its hash.
        root: The top of the repository's working tree.
        folder: The study's folder, from which DVC finds its project.
    """

    id: str
    root: Path
    folder: Path

    @classmethod
    def find(cls, folder: Path, revision: str = "HEAD") -> Self | None:
        """None if `folder` lies in no repository, or that has no such commit."""
        found = git(folder, "rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")
        root = found and git(folder, "rev-parse", "--show-toplevel")
        return cls(found, Path(root), folder.resolve()) if found and root else None

    def read(self, path: Path) -> bytes | None:
        """The committed content of a file that git holds."""
        blob = self._blobs.get(self._place(path))
        return git_bytes(self.root, "cat-file", "blob", blob) if blob else None

    def differences(self, files: Iterable[Path]) -> set[Difference]:
        """The ways in which these files on disk are not the commit's.

        Contents are compared, since `git status` is silent on files that are ignored or assumed to be unchanged.
        """
        places = {file: self._place(file) for file in files}
        if not all(place.is_relative_to(self.root) for place in places.values()):
            return {"outside"}
        in_git = {file: self._blobs[place] for file, place in places.items() if place in self._blobs}
        others = {file: place for file, place in places.items() if file not in in_git}
        found: set[Difference] = set()
        if self._blobs_on_disk(in_git) != list(in_git.values()):
            found.add("changed")
        if any(place not in self._checksums for place in others.values()):
            found.add("absent")
        elif others and not self._have_checksums({file: self._checksums[place] for file, place in others.items()}):
            found.add("changed")
        return found

    def has_more_in(self, folders: Iterable[Path]) -> bool:
        """Whether the commit has a file in one of these folders that is missing on disk."""
        places = set(map(self._place, folders))
        committed = (*self._blobs, *self._checksums) if places else ()
        return any(not places.isdisjoint(file.parents) and not file.exists() for file in committed)

    def _place(self, path: Path) -> Path:
        """Links inside the repository are not followed: a file of DVC's may be a link into its cache."""
        place = Path(os.path.normpath(path.absolute()))
        return place if place.is_relative_to(self.root) else path.parent.resolve() / path.name

    @cached_property
    def _blobs(self) -> dict[Path, str]:
        listed = git_bytes(self.root, "ls-tree", "-r", "-z", self.id) or b""
        entries = [os.fsdecode(line).split("\t", 1) for line in listed.split(b"\0") if line]
        return {self.root / name: about.split()[-1] for about, name in entries}

    def _blobs_on_disk(self, files: Collection[Path]) -> list[str]:
        """As git would store them, with its line endings and filters."""
        names = b"".join(os.fsencode(file.absolute()) + b"\n" for file in files)
        return (git_bytes(self.root, "hash-object", "--stdin-paths", given=names) or b"").decode().split()

    @cached_property
    def _checksums(self) -> dict[Path, "HashInfo"]:
        """Of each file that DVC versions. A folder's list of files comes from DVC's cache, and never from a remote."""
        if not any(file.suffix == ".dvc" or file.name == "dvc.lock" for file in self._blobs):
            return {}
        with environment({"DVC_NO_ANALYTICS": "1"}):
            from dvc.exceptions import DvcException
            from dvc.repo import Repo

            checksums: dict[Path, HashInfo] = {}
            try:
                with log_level("dvc", "ERROR"), Repo(str(self.folder)) as repo:
                    project = Path(repo.root_dir)
                    with repo.switch(self.id):
                        for out in repo.index.outs:
                            if not (out.is_in_repo and out.use_cache and out.hash_info):
                                continue
                            place = project.joinpath(*out.index_key[1])
                            if out.hash_info.isdir:
                                checksums |= {place.joinpath(*key): each for key, _, each in out.get_obj() or ()}
                            else:
                                checksums[place] = out.hash_info
            except DvcException:  # it is no project of DVC's, or its files are broken in this commit
                return {}
        return checksums

    def _have_checksums(self, expected: dict[Path, "HashInfo"]) -> bool:
        from dvc_data.hashfile.hash import file_md5

        return all(file_md5(str(file), name=str(each.name)) == each.value for file, each in expected.items())
