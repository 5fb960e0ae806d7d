"""The server's endpoints."""

import asyncio
import hmac
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi_swagger import patch_fastapi
from prometheus_client import CONTENT_TYPE_LATEST

from radloom.errors import InputError, MachineError
from radloom.prediction.features import file_column
from radloom.prediction.model import Model
from radloom.runtime.progress import warn
from radloom.serving.bodies import read_fields
from radloom.serving.errors import UnauthorisedError, status_of
from radloom.serving.fields import Fields, Interface, Upload
from radloom.serving.monitor import Monitor, Visit
from radloom.serving.openapi import SECURED, TOKEN_SCHEME, describe_predict
from radloom.serving.options import ServerOptions
from radloom.serving.workers import Workers

_MOST_WAITING = 64  # requests beyond those at work. Each holds its upload on the disk
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
# The page keeps no token in the browser, and sends the description to no validator on the web.
_PAGE = {"tryItOutEnabled": True, "validatorUrl": None, "displayRequestDuration": True}


class Endpoints:
    """A method for each. Their docstrings are shown on the OpenAPI page.

    Args:
        model: The served model.
        options: The server's.
        workers: They must be running.
        audit_log: Where the audit log goes.
    """

    def __init__(self, model: Model, options: ServerOptions, workers: Workers, audit_log: BinaryIO):
        self._model, self._options, self._workers = model, options, workers
        self._identity = model.identity._asdict()
        self._interface = Interface(model.bundle)
        self._monitor = Monitor(model, audit_log)
        self._threads = ThreadPoolExecutor(options.jobs)
        self._in_progress = 0
        self._monitor.in_progress.set_function(lambda: self._in_progress)

    def app(self) -> FastAPI:
        name, version, digest = self._model.identity
        app = FastAPI(
            title=f"radloom: {name}",
            version=version,
            description=f"Predicts one case at a time. The model's digest is `{digest}`.",
            docs_url=None,
            redoc_url=None,
            swagger_ui_oauth2_redirect_url=None,
        )
        app.exception_handler(UnauthorisedError)(lambda _, error: self._refusal(error))
        patch_fastapi(app, swagger_ui_parameters=_PAGE)  # the page's scripts then come from this server
        secured = SECURED if self._options.token else {}
        predict = describe_predict(self._model.bundle, self._interface)
        app.post("/predict", openapi_extra=secured | predict)(self.predict)
        app.get("/model", openapi_extra=secured)(self.model)
        app.get("/drift", openapi_extra=secured)(self.drift)
        app.get("/metrics", openapi_extra=secured, response_class=PlainTextResponse)(self.metrics)
        app.get("/health")(self.health)
        if secured:
            app.openapi()["components"] = TOKEN_SCHEME
        return app

    async def predict(self, request: Request) -> Response:
        """Predict one case, from its scans and masks or from its features. No upload is kept."""
        visit = Visit(request.client.host if request.client else None)
        try:
            self._authorise(request)
            await self._predict(request, visit)
            assert visit.answer is not None
            response = JSONResponse({"id": visit.id} | visit.answer.columns | self._identity)
        except InputError as error:
            response = self._refusal(error, visit.id)
        except OSError as error:
            response = self._refusal(MachineError(f"The upload cannot be stored ({error.strerror})."), visit.id)
        try:
            self._monitor.record(visit, response.status_code)
        except OSError as error:
            warn(f"The audit log cannot be written: {error}")
            response = self._refusal(MachineError("The audit log cannot be written, so no answer is given."), visit.id)
            self._monitor.count(response.status_code)
        response.headers.update({"X-Request-ID": visit.request_id, "Cache-Control": "no-store"})
        return response

    async def model(self, request: Request) -> dict[str, Any]:
        """The model: its identity, the fields that it takes, its outputs, and its extraction settings."""
        self._authorise(request)
        interface, bundle = self._interface, self._model.bundle
        recipe = bundle.extraction or {}
        return self._identity | {
            "outcome": bundle.readout.outcome,
            "outputs": self._model.outputs,
            "files": [file_column(*file) for file in interface.files],
            "fields": list(interface.beside_scans),
            "levels": interface.levels,
            "inputs": list(interface.inputs),
            "regions": recipe.get("regions"),
            "extract": recipe.get("extract"),
            "settings_digest": interface.settings_digest,
        }

    async def drift(self, request: Request) -> dict[str, Any]:
        """Whether the latest cases, as a group, differ from the training cases."""
        self._authorise(request)
        return self._monitor.drift().as_json() | self._identity

    async def metrics(self, request: Request) -> Response:
        """Requests, times, flags and drift, for Prometheus."""
        self._authorise(request)
        return Response(self._monitor.metrics(), media_type=CONTENT_TYPE_LATEST)

    async def health(self) -> dict[str, str]:
        """Answers once the model is ready, also while every worker is busy. It needs no token."""
        return {"status": "ok"} | self._identity

    async def _predict(self, request: Request, visit: Visit) -> None:
        if self._in_progress >= self._options.jobs + _MOST_WAITING:
            raise MachineError("Too many requests are waiting.", "Try again in a few seconds.")
        self._in_progress += 1
        try:
            # All files of the request lie in this folder, which is gone before the answer is sent.
            with TemporaryDirectory(prefix="radloom-request-") as scratch:
                sent = await read_fields(request, self._options, Path(scratch))
                visit.files_sha256 = {name[:100]: sent[name].sha256 for name in sent if isinstance(sent[name], Upload)}
                await asyncio.wrap_future(self._threads.submit(self._answer, sent, Path(scratch), visit))
        finally:
            self._in_progress -= 1

    def _answer(self, sent: dict[str, Any], scratch: Path, visit: Visit) -> None:
        """In a thread, which waits for a worker."""
        fields = Fields(sent)
        visit.id = self._interface.case_id(fields)
        visit.answer = self._workers.answer(self._interface.submission(fields), scratch)

    def _authorise(self, request: Request) -> None:
        if not self._options.token:
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.strip().encode(), self._options.token.encode()):
            raise UnauthorisedError("The token is missing or wrong.", "Send the header  Authorization: Bearer TOKEN")

    def _refusal(self, error: InputError, case: str | None = None) -> JSONResponse:
        status = status_of(error)
        detail = str(error).encode(errors="replace").decode()  # it may quote a damaged header
        return JSONResponse({"id": case, "detail": detail} | self._identity, status, _HEADERS.get(status))
