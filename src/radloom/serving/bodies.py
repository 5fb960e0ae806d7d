"""Reading the body of a request, within limits: a form, or one JSON object."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from pydantic_core import from_json
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from radloom.errors import InputError, listing
from radloom.serving.errors import TooLargeError, TooSlowError
from radloom.serving.fields import Upload
from radloom.serving.options import MEGABYTE, ServerOptions

FORM, JSON = "multipart/form-data", "application/json"
_PLAIN_FORM = "application/x-www-form-urlencoded"
_MOST_WITHOUT_FILES = 16  # MB; such a body is held in memory
_MOST_FILES, _MOST_FIELDS, _LONGEST_FIELD = 64, 25_000, 4096


@asynccontextmanager
async def read_body(request: Request, options: ServerOptions) -> AsyncIterator[dict[str, Any]]:
    """The fields by name. Files stay open until the block ends."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in (FORM, JSON, _PLAIN_FORM):
        raise InputError(f"Send the case as {FORM}, or its features as {JSON}.")
    body = _LimitedBody(request, options.max_upload if kind == FORM else min(options.max_upload, _MOST_WITHOUT_FILES))
    limited = Request(request.scope, body.receive)
    try:
        try:
            async with asyncio.timeout(options.timeout):
                fields = _json_object(await limited.body()) if kind == JSON else await _form(limited)
        except ClientDisconnect:
            raise InputError("The connection was closed before the request's end.") from None
        except TimeoutError:
            raise TooSlowError(f"The request did not arrive within {options.timeout} s.") from None
        if kind == FORM and not body.end.rstrip().endswith(b"--"):  # the parser drops an unfinished part in silence
            raise InputError("The form is cut short: it lacks its closing boundary.", "Send it again.")
        yield fields
    finally:
        await limited.close()


def save_uploads(fields: dict[str, Any], folder: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """The fields with their files saved in `folder`, and the SHA-256 of each file."""
    saved, digests = dict(fields), {}
    for number, (name, value) in enumerate(fields.items()):
        if not isinstance(value, UploadFile):
            continue
        if not value.filename and not value.size:  # as a browser sends a file that was not chosen
            saved[name] = ""
            continue
        saved[name], digest = Upload(folder / str(number), value.filename or ""), hashlib.sha256()
        with saved[name].path.open("wb") as file:
            while part := value.file.read(MEGABYTE):
                digest.update(part)
                file.write(part)
        digests[name[:100]] = digest.hexdigest()
    return saved, digests


class _LimitedBody:
    """Counts what arrives, since a body need not state its length."""

    def __init__(self, request: Request, megabytes: int):
        self._request, self._megabytes = request, megabytes
        self._size, self.end = 0, b""
        self._check(int(request.headers.get("content-length", 0)))

    async def receive(self) -> Message:
        message = await self._request.receive()
        part = message.get("body", b"")
        self._size += len(part)
        self._check(self._size)
        self.end = (self.end + part[-100:])[-100:]
        return message

    def _check(self, size: int) -> None:
        if size > self._megabytes * MEGABYTE:
            fix = "Compress or crop the scan, or start the server with a higher --max-upload."
            raise TooLargeError(f"The request is larger than {self._megabytes:,} MB.", fix)


async def _form(request: Request) -> dict[str, Any]:
    try:
        form = await request.form(max_files=_MOST_FILES, max_fields=_MOST_FIELDS, max_part_size=_LONGEST_FIELD)
    except HTTPException as error:
        raise InputError(f"The form cannot be read. {error.detail}") from None
    if repeated := [name for name, count in Counter(name for name, _ in form.multi_items()).items() if count > 1]:
        raise InputError(
            f"The field {listing(repeated)} is given twice.", "Send one case, and a series as one zip file."
        )
    return dict(form)


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        fields = from_json(body, cache_strings="keys")
    except ValueError as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError("The body must be one JSON object, with the fields of one case.")
    return fields
