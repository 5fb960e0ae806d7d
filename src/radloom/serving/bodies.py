"""Reading the body of a request, within limits: a form, or one JSON object."""

import asyncio
import hashlib
from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qsl

from pydantic_core import from_json
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect, Request

from radloom.errors import InputError
from radloom.serving.errors import TooLargeError, TooSlowError
from radloom.serving.fields import Upload
from radloom.serving.options import MEGABYTE, ServerOptions

FORM, JSON = "multipart/form-data", "application/json"
_PLAIN_FORM = "application/x-www-form-urlencoded"
_MOST_TEXT = 16  # MB that are no file, and so are held in memory
_MOST_FILES, _MOST_FIELDS = 64, 25_000


async def read_fields(request: Request, options: ServerOptions, folder: Path) -> dict[str, Any]:
    """By name. A file is saved in `folder`, and its value is an `Upload`."""
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    kind = media_type.decode("latin-1").lower()
    if kind not in (FORM, JSON, _PLAIN_FORM):
        raise InputError(f"Send the case as {FORM}, or its features as {JSON}.")
    try:
        async with asyncio.timeout(options.timeout):
            if kind == FORM:
                return await _Form(folder).read(_chunks(request, options.max_upload), parameters.get(b"boundary", b""))
            body = b"".join([chunk async for chunk in _chunks(request, min(options.max_upload, _MOST_TEXT))])
    except ClientDisconnect:
        raise InputError("The connection was closed before the request's end.") from None
    except TimeoutError:
        raise TooSlowError(f"The request did not arrive within {options.timeout} s.") from None
    body = body.removeprefix(BOM_UTF8)
    is_json = kind == JSON or body.startswith(b"{")  # `curl --data` calls any body a form
    return _json_object(body) if is_json else _plain_form(body)


async def _chunks(request: Request, most_megabytes: int) -> AsyncIterator[bytes]:
    """They are counted as they arrive, since a body need not state its length."""

    def check(size: int) -> None:
        if size > most_megabytes * MEGABYTE:
            fix = "Compress or crop the scan, or start the server with a higher --max-upload."
            raise TooLargeError(f"The request is larger than {most_megabytes:,} MB.", fix)

    check(int(request.headers.get("content-length", 0)))
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        check(size)
        yield chunk


class _Form:
    """Takes the parts of a multipart form from the parser, and writes each file straight to its place.

    Starlette's own reader would spool a file elsewhere first, and drops an unfinished last part in silence.
    """

    def __init__(self, folder: Path):
        self._folder = folder
        self._fields: dict[str, Any] = {}
        self._files = self._text_size = 0
        self._is_complete = False
        # Of the part that is being read:
        self._header, self._value, self._disposition, self._text = (bytearray() for _ in range(4))
        self._name = self._client_name = ""
        self._file: BinaryIO | None = None
        self._digest = hashlib.sha256()

    async def read(self, chunks: AsyncIterator[bytes], boundary: bytes) -> dict[str, Any]:
        try:
            parser = MultipartParser(
                boundary,
                {
                    "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                    "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._start_part,
                    "on_part_data": self._add_to_part,
                    "on_part_end": self._end_part,
                    "on_end": self._end_form,
                },
            )
            async for chunk in chunks:
                parser.write(chunk)
        except FormParserError:
            raise InputError(f"The body is not valid {FORM}.", "Check its boundary.") from None
        finally:
            if self._file:
                self._file.close()
        if not self._is_complete:
            raise InputError("The form is cut short: it lacks its closing boundary.", "Send it again.")
        return self._fields

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = self._value
        self._header, self._value = bytearray(), bytearray()

    def _start_part(self) -> None:
        _, parameters = parse_options_header(bytes(self._disposition))
        self._name = parameters.get(b"name", b"").decode(errors="replace")
        self._disposition, self._text = bytearray(), bytearray()
        self._files += b"filename" in parameters
        self._count_text(len(self._name))
        if self._files > _MOST_FILES or len(self._fields) >= _MOST_FIELDS:
            raise TooLargeError(f"The form has over {_MOST_FILES} files or {_MOST_FIELDS:,} fields.", "Zip a series.")
        if b"filename" in parameters:
            self._client_name = parameters[b"filename"].decode(errors="replace")
            self._file, self._digest = (self._folder / str(self._files)).open("wb"), hashlib.sha256()

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        part = memoryview(data)[start:end]
        if self._file:
            self._file.write(part)
            self._digest.update(part)
        else:
            self._count_text(len(part))
            self._text += part

    def _end_part(self) -> None:
        value: Upload | str = self._text.decode(errors="replace")
        if self._file:
            if self._file.tell() or self._client_name:  # a browser sends neither for a file that was not chosen
                value = Upload(Path(self._file.name), self._client_name, self._digest.hexdigest())
            self._file.close()
            self._file = None
        _add(self._fields, self._name, value)

    def _end_form(self) -> None:
        self._is_complete = True

    def _count_text(self, size: int) -> None:
        self._text_size += size
        if self._text_size > _MOST_TEXT * MEGABYTE:
            raise TooLargeError(f"The form has over {_MOST_TEXT} MB of text.", "Send each scan with a file name.")


def _plain_form(body: bytes) -> dict[str, Any]:
    if body.count(b"&") >= _MOST_FIELDS:
        raise TooLargeError(f"The form has over {_MOST_FIELDS:,} fields.")
    fields: dict[str, Any] = {}
    for name, value in parse_qsl(body.decode(errors="replace"), keep_blank_values=True):
        _add(fields, name, value)
    return fields


def _add(fields: dict[str, Any], name: str, value: Upload | str) -> None:
    if name in fields:
        raise InputError(f"The field {name[:100]} is given twice.", "Send one case, and a series as one zip file.")
    fields[name] = value


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        fields = from_json(body, cache_strings="keys")
    except ValueError as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError("The body must be one JSON object, with the fields of one case.")
    return fields
