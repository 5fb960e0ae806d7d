"""What a server records: the audit log, Prometheus' metrics, and the drift of the latest cases."""

import json
from collections import OrderedDict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from time import monotonic
from typing import BinaryIO
from uuid import uuid4

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector, generate_latest

from radloom.inference.bundle import REASON
from radloom.prediction.drift import Drift, DriftTest
from radloom.prediction.model import Model
from radloom.serving.predictor import Answer

WINDOW = 200  # cases
_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


@dataclass
class Visit:
    """One request for a prediction, as far as it got."""

    client: str | None
    request_id: str = field(default_factory=lambda: uuid4().hex)
    started: float = field(default_factory=monotonic)
    id: str | None = None
    files_sha256: dict[str, str] = field(default_factory=dict)
    answer: Answer | None = None


class Monitor:
    """Use it from one thread.

    Args:
        model: The served model.
        audit_log: Gets a line of JSON for each request for a prediction. It is not buffered.
    """

    def __init__(self, model: Model, audit_log: BinaryIO):
        self._identity, self._audit_log = model.identity._asdict(), audit_log
        self._test = DriftTest(model.bundle)
        self._latest: OrderedDict[bytes, np.ndarray] = OrderedDict()
        no_case = np.empty((0, len(model.bundle.features)))
        self._counts = self._test.count(no_case, no_case)

        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Info("radloom_model", "The served model.", registry=registry).info(self._identity)
        self.in_progress = Gauge(
            "radloom_requests_in_progress", "Requests that wait or are at work.", registry=registry
        )
        self._requests = Counter("radloom_requests", "Requests for a prediction.", ["status"], registry=registry)
        self._seconds = Histogram("radloom_prediction_seconds", "Time to answer.", buckets=_SECONDS, registry=registry)
        self._flagged = Counter("radloom_out_of_range", "Predictions that were flagged.", registry=registry)
        self._drifted = Gauge("radloom_drifted_inputs", "Inputs that drifted in the latest cases.", registry=registry)
        self._compared = Gauge("radloom_drift_cases", "How many cases were tested for drift.", registry=registry)

    def record(self, visit: Visit, status: int) -> None:
        """Reasons and errors may quote a feature or a clinical value, so the log has neither."""
        seconds = monotonic() - visit.started
        columns = visit.answer.columns if visit.answer else {}
        entry = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "request_id": visit.request_id,
            "client": visit.client,
            "status": status,
            "seconds": round(seconds, 3),
            "id": visit.id,
            "files_sha256": visit.files_sha256,
            "answer": {name: value for name, value in columns.items() if name != REASON} or None,
        }
        line = json.dumps(entry | self._identity).encode() + b"\n"
        if self._audit_log.write(line) != len(line):
            raise OSError("the line was cut short")
        self.count(status)
        if visit.answer:
            self._seconds.observe(seconds)
            self._flagged.inc(columns["out_of_range"])
            self._remember(visit.answer)

    def count(self, status: int) -> None:
        self._requests.labels(status).inc()

    def drift(self) -> Drift:
        return self._test.judge(self._counts)

    def metrics(self) -> bytes:
        drift = self.drift()
        self._drifted.set(drift.drifted_inputs)
        self._compared.set(drift.cases)
        return generate_latest(self._registry)

    def _remember(self, answer: Answer) -> None:
        """A case that is sent again counts once."""
        if answer.inputs_digest in self._latest:
            return
        self._latest[answer.inputs_digest] = answer.drift_counts
        self._counts += answer.drift_counts
        if len(self._latest) > WINDOW:
            self._counts -= self._latest.popitem(last=False)[1]
