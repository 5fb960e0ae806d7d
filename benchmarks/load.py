"""A bounded load test of a `radloom serve` on this machine. A tenth of the requests are faulty."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

from urllib3 import encode_multipart_formdata


def post(port, body, headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
        connection.request("POST", "/predict", body, headers)
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read(), parse_constant=_refuse)


def form(fields):
    """The body and the headers. Bytes are sent as a file."""
    parts = {name: (name, value) if isinstance(value, bytes) else str(value) for name, value in fields.items()}
    body, kind = encode_multipart_formdata(parts)
    return body, {"Content-Type": kind}


def load_test(port, cases, requests, *, too_large, at_once=16, headers=None, start=0):
    """How many requests of each kind were answered rightly, and how many were `wrong`.

    `cases` are pairs of a request's fields and its expected columns. `too_large` is a size above the server's limit.
    """

    def send(number):
        fields, expected = cases[number % len(cases)]
        fields = fields | {"id": f"request-{number}"}
        mask = next(name for name in fields if name.startswith("mask"))
        fault = _FAULTS[number // 10 % len(_FAULTS)] if number % 10 == 9 else "sound"
        if fault == "damaged file":
            fields[mask] = fields[mask][: len(fields[mask]) // 2]
        elif fault == "oversized":
            fields[mask] = bytes(too_large)
        body, own_headers = form(fields)
        own_headers |= headers or {}
        if fault == "connection cut":
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                own_headers["Content-Length"] = len(body)
                connection.request("POST", "/predict", body[: len(body) // 2], own_headers)
            return fault
        bodies = {"body cut": body[: len(body) // 2], "no form": body[::-1]}
        status, answer = post(port, bodies.get(fault, body), own_headers)
        if fault != "sound":
            return fault if status == (413 if fault == "oversized" else 422) else "wrong"
        is_right = status == 200 and answer["id"] == fields["id"]
        return fault if is_right and all(abs(answer[key] - expected[key]) < 1e-6 for key in expected) else "wrong"

    with ThreadPoolExecutor(at_once) as clients:
        return Counter(clients.map(send, range(start, start + requests)))


_FAULTS = ("damaged file", "oversized", "connection cut", "body cut", "no form")


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON.")
