"""One registered model: its versions, its aliases, and the record of every move of `champion`."""

import getpass
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple, Self

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from radloom.errors import InputError, listing
from radloom.tracking import LOCAL_STORE, tracking_uri
from radloom.tracking.client import connect
from radloom.tracking.model import BUNDLE, MODEL, log_model
from radloom.tracking.runs import as_markdown, changed_tags

CHALLENGER, CHAMPION = "challenger", "champion"
METRIC_TAG, FOLDS_TAG = "radloom.metric", "radloom.folds_digest"
_KEY_TAG, _RESULT_TAG, _HISTORY_TAG = "radloom.version_digest", "radloom.result", "radloom.history."
_LONGEST_RECORD = 5000  # a server keeps no longer tag of a registered model


class ReportedResult(NamedTuple):
    """What a study's report says of a model. For the leading model it is the headline.

    Attributes:
        value: Of the main metric.
        low: The lower end of its 95% confidence interval, or None where there are too few patients for one.
        high: The upper end, or None.
        basis: `external`, `primary`, `single` or `corrected`, as in the headline.
        models: How many models the report compares.
        sentence: The result in words.
        warnings: Those at the top of the report.
    """

    value: float
    low: float | None
    high: float | None
    basis: str
    models: int
    sentence: str
    warnings: Sequence[str]

    @property
    def paragraphs(self) -> list[str]:
        return [self.sentence, *(f"Warning: {warning}" for warning in self.warnings)]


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
    def model(self) -> str | None:
        """Its name in the study."""
        return self.tags.get("model")

    @property
    def key(self) -> str | None:
        """Stands for its bundle and its validation. A version that radloom did not register has none."""
        return self.tags.get(_KEY_TAG)

    @property
    def metric(self) -> str:
        """The name of the metric that ranks it, and of the tag that holds its value. Release 0.1.0 knew one."""
        return self.tags.get(METRIC_TAG, "auc")

    @property
    def score(self) -> float | None:
        """Under cross-validation, and not corrected for any choice."""
        return float(self.tags[self.metric]) if {self.metric, FOLDS_TAG} <= self.tags.keys() else None

    @property
    def folds(self) -> str | None:
        return self.tags.get(FOLDS_TAG)

    @property
    def result(self) -> ReportedResult | None:
        """Release 0.1.0 recorded none."""
        return ReportedResult(**json.loads(self.tags[_RESULT_TAG])) if _RESULT_TAG in self.tags else None

    def __str__(self) -> str:
        return f"{self.name} version {self.number}" + (f" ({self.model})" if self.model else "")


class Move(NamedTuple):
    """One change of the champion. `before` and `after` are the numbers of versions."""

    time: str
    action: Literal["promote", "rollback"]
    before: int | None
    after: int
    why: str
    by: str = "unknown"  # release 0.1.0 did not record it


@dataclass(frozen=True)
class Registry:
    client: MlflowClient
    name: str

    def create(self) -> None:
        """Unless the registered model exists."""
        if self._model() is None:
            self.client.create_registered_model(self.name)

    def validated_on(self, folds: str) -> dict[str | None, Version]:
        """The versions with this digest of the data and folds, by their keys."""
        found = self.client.search_model_versions(f"name = '{self.name}' AND tags.`{FOLDS_TAG}` = '{folds}'")
        return {version.key: version for version in map(Version.of, found)}

    def add(self, bundle: Path, run_id: str, key: str, tags: dict[str, str], result: ReportedResult) -> Version:
        log_model(self.client, run_id, bundle, tags)
        tags = tags | {_KEY_TAG: key, _RESULT_TAG: _as_json(result)}
        source, description = f"runs:/{run_id}/{MODEL}", as_markdown(result.paragraphs)
        return Version.of(self.client.create_model_version(self.name, source, run_id, tags, description=description))

    def update(self, version: Version, tags: dict[str, str], result: ReportedResult) -> None:
        """For a version that a later study holds too. Its warnings may be resolved, or its rivals be others."""
        self._tag(version, changed_tags(version.tags, tags))
        if result != version.result:
            self.client.update_model_version(self.name, str(version.number), as_markdown(result.paragraphs))
            self._tag(version, {_RESULT_TAG: _as_json(result)})

    def version(self, which: str) -> Version:
        """By its number, an alias, or the name of its model in the study, of which the latest counts."""
        aliases = self._existing().aliases
        if not which.isdecimal() and which not in aliases:
            versions = map(Version.of, self.client.search_model_versions(f"name = '{self.name}'"))
            if named := [version for version in versions if version.model == which]:
                return max(named, key=lambda version: version.number)
            choices = f"Give a number, a model's name, or one of: {listing(aliases)}."
            fix = "Run `radloom promote`." if which == CHAMPION else choices
            raise InputError(f"The model {self.name} has no alias {which}. {fix}")
        return Version.of(self.client.get_model_version(self.name, aliases.get(which, which)))

    def holder(self, alias: str) -> Version | None:
        """The version that has this alias."""
        number = self._existing().aliases.get(alias)
        return None if number is None else Version.of(self.client.get_model_version(self.name, number))

    def metrics(self, version: Version) -> dict[str, float]:
        """Those of its run."""
        return self.client.get_run(str(version.run_id)).data.metrics

    def download(self, version: Version, folder: Path) -> Path:
        """Only the bundle: no code from the registry is run."""
        if not version.run_id or not version.key:
            raise InputError(f"radloom did not register {version}, so it has no bundle. Name another version.")
        return Path(self.client.download_artifacts(version.run_id, BUNDLE, str(folder)))

    def set_alias(self, alias: str, version: Version) -> None:
        self.client.set_registered_model_alias(self.name, alias, str(version.number))

    def history(self) -> list[Move]:
        tags = sorted(self._existing().tags.items())
        return [Move(**json.loads(value)) for key, value in tags if key.startswith(_HISTORY_TAG)]

    def promote(self, version: Version, why: str, *, overridden: bool) -> None:
        """The records are written first, so that no champion is ever without them."""
        move = self._record("promote", version, why)
        tags = {"radloom.promoted_by": move.by, "radloom.promoted_at": move.time}
        self._tag(version, tags | ({"radloom.override": f"{move.time}, {move.by}. {move.why}"} if overridden else {}))
        self.set_alias(CHAMPION, version)

    def previous_champion(self) -> Version:
        """The one before the last promotion that is not yet undone."""
        earlier: list[int | None] = []
        for move in self.history():
            earlier = [*earlier, move.before] if move.action == "promote" else earlier[:-1]
        if not earlier or earlier[-1] is None:
            raise InputError(f"The model {self.name} has no earlier champion to go back to. Promote another version.")
        return self.version(str(earlier[-1]))

    def roll_back(self, version: Version, why: str) -> None:
        """To the `previous_champion`."""
        champion = self.holder(CHAMPION)
        move = self._record("rollback", version, why)
        if champion:
            self._tag(champion, {"radloom.rolled_back": f"{move.time}, {move.by}. {why}"})
        self.set_alias(CHAMPION, version)

    def rollback_of(self, version: Version) -> Move | None:
        """The rollback that withdrew it, unless it has been the champion again since."""
        moves = [move for move in self.history() if version.number in (move.before, move.after)]
        return moves[-1] if moves and moves[-1].action == "rollback" and moves[-1].after != version.number else None

    def _record(self, action: Literal["promote", "rollback"], version: Version, why: str) -> Move:
        before, now = self.holder(CHAMPION), datetime.now(UTC).isoformat(timespec="seconds")
        move = Move(now, action, before.number if before else None, version.number, " ".join(why.split()), _user())
        excess = len(_as_json(move)) - _LONGEST_RECORD
        if excess > 0:
            move = move._replace(why=move.why[: max(len(move.why) - excess, _LONGEST_RECORD // 10)])
        self.client.set_registered_model_tag(self.name, f"{_HISTORY_TAG}{len(self.history()) + 1:04}", _as_json(move))
        return move

    def _tag(self, version: Version, tags: Mapping[str, str]) -> None:
        for key, value in tags.items():
            self.client.set_model_version_tag(self.name, str(version.number), key, value)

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
    """The bundle, and the version that `uri` now stands for."""
    if not (parts := re.fullmatch(r"models:/([^/]+)[@/]([\w-]+)", uri)):
        raise InputError(f"Write {uri} as models:/name@alias or models:/name/version.")
    with open_registry(parts[1]) as registry:
        version = registry.version(parts[2])
        return registry.download(version, folder), version


def _as_json(record: ReportedResult | Move) -> str:
    return json.dumps(record._asdict(), ensure_ascii=False)


def _user() -> str:
    """The login on this machine, and any account on the server, which several people may share."""
    try:
        login = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        login = f"uid {os.getuid()}"
    account = os.environ.get("MLFLOW_TRACKING_USERNAME")
    return f"{login} (MLflow account {account})" if account else login
