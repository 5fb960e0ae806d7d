"""One registered model: its versions, its aliases, and the record of every move of `champion`."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple, Self

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from radloom.errors import InputError, listing
from radloom.runtime.stamp import UNCOMMITTED_TAG
from radloom.tracking import LOCAL_STORE, tracking_uri
from radloom.tracking.client import connect
from radloom.tracking.model import BUNDLE, MODEL, log_model

CHALLENGER, CHAMPION = "challenger", "champion"
METRIC_TAG, FOLDS_TAG = "radloom.metric", "radloom.folds_digest"
_KEY_TAG, _HISTORY_TAG = "radloom.version_digest", "radloom.history."


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    run_id: str | None
    tags: Mapping[str, str]

    @classmethod
    def of(cls, found: ModelVersion) -> Self:
        return cls(found.name, int(found.version), found.run_id, found.tags)

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"

    @property
    def metric(self) -> str:
        """The name of the metric that ranks it, and of the tag that holds its value. Release 0.1.0 knew one."""
        return self.tags.get(METRIC_TAG, "auc")

    @property
    def score(self) -> float | None:
        return float(self.tags[self.metric]) if {self.metric, FOLDS_TAG} <= self.tags.keys() else None

    @property
    def folds(self) -> str | None:
        return self.tags.get(FOLDS_TAG)

    def __str__(self) -> str:
        return f"{self.name} version {self.number}" + (f" ({self.tags['model']})" if "model" in self.tags else "")


class Move(NamedTuple):
    time: str
    action: Literal["promote", "rollback"]
    before: int | None
    after: int
    why: str


@dataclass(frozen=True)
class Registry:
    client: MlflowClient
    name: str

    def add(self, bundle: Path, run_id: str, key: str, tags: dict[str, str]) -> tuple[Version, bool]:
        """The version of this `key`, and whether it is new."""
        if self._model() is None:
            self.client.create_registered_model(self.name)
        for found in self.client.search_model_versions(f"tags.`{_KEY_TAG}` = '{key}'"):
            if found.name == self.name:
                if found.tags.get(UNCOMMITTED_TAG) != "false":  # a study is often run first and committed afterwards
                    for tag in tags.items() - found.tags.items():
                        self.client.set_model_version_tag(self.name, found.version, *tag)
                return Version.of(found), False
        log_model(self.client, run_id, bundle, tags)
        made = self.client.create_model_version(self.name, f"runs:/{run_id}/{MODEL}", run_id, tags | {_KEY_TAG: key})
        return Version.of(made), True

    def version(self, which: str) -> Version:
        """By its number, an alias, or the name of its model in the study, of which the latest counts."""
        aliases = self._existing().aliases
        if not which.isdecimal() and which not in aliases:
            versions = map(Version.of, self.client.search_model_versions(f"name = '{self.name}'"))
            if named := [version for version in versions if version.tags.get("model") == which]:
                return max(named, key=lambda version: version.number)
            choices = f"Give a number, a model's name, or one of: {listing(aliases)}."
            fix = "Run `radloom promote`." if which == CHAMPION else choices
            raise InputError(f"The model {self.name} has no alias {which}. {fix}")
        return Version.of(self.client.get_model_version(self.name, aliases.get(which, which)))

    def champion(self) -> Version | None:
        return self.version(CHAMPION) if CHAMPION in self._existing().aliases else None

    def set_alias(self, alias: str, version: Version) -> None:
        self.client.set_registered_model_alias(self.name, alias, str(version.number))

    def history(self) -> list[Move]:
        tags = sorted(self._existing().tags.items())
        return [Move(**json.loads(value)) for key, value in tags if key.startswith(_HISTORY_TAG)]

    def set_champion(self, version: Version, why: str, action: Literal["promote", "rollback"] = "promote") -> None:
        """The reason is written first, so that no move is ever without one."""
        before, now = self.champion(), datetime.now(UTC).isoformat(timespec="seconds")
        move = Move(now, action, before.number if before else None, version.number, why)
        key = f"{_HISTORY_TAG}{len(self.history()) + 1:04}"
        self.client.set_registered_model_tag(self.name, key, json.dumps(move._asdict(), ensure_ascii=False))
        self.set_alias(CHAMPION, version)

    def roll_back(self, why: str) -> Version:
        """Undoes the last promotion that is not yet undone."""
        earlier: list[int | None] = []
        for move in self.history():
            earlier = [*earlier, move.before] if move.action == "promote" else earlier[:-1]
        if not earlier or earlier[-1] is None:
            raise InputError(f"The model {self.name} has no earlier champion to go back to. Promote another version.")
        self.set_champion(version := self.version(str(earlier[-1])), why, "rollback")
        return version

    def _model(self) -> RegisteredModel | None:
        try:
            return self.client.get_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None

    def _existing(self) -> RegisteredModel:
        if (model := self._model()) is None:
            names = listing(each.name for each in self.client.search_registered_models()) or "none"
            raise InputError(f"MLflow has no model {self.name}; it has: {names}. Check the name, or register a study.")
        return model


@contextmanager
def open_registry(name: str) -> Iterator[Registry]:
    if tracking_uri() == LOCAL_STORE and not Path("mlflow.db").is_file():
        raise InputError("There is no mlflow.db here. Go to the study's folder, or set MLFLOW_TRACKING_URI.")
    with connect("Check the model's name and version, MLFLOW_TRACKING_URI and its credentials.") as client:
        yield Registry(client, name)


def download_bundle(uri: str, folder: Path) -> tuple[Path, Version]:
    """The bundle, and the version that `uri` now stands for. No code from the registry is run."""
    if not (parts := re.fullmatch(r"models:/([^/]+)[@/]([\w-]+)", uri)):
        raise InputError(f"Write {uri} as models:/name@alias or models:/name/version.")
    with open_registry(parts[1]) as registry:
        version = registry.version(parts[2])
        if not version.run_id or _KEY_TAG not in version.tags:
            raise InputError(f"radloom did not register {version}, so it has no bundle. Name another version.")
        return Path(registry.client.download_artifacts(version.run_id, BUNDLE, str(folder))), version
