"""serve: answers requests for predictions over HTTP, until it is stopped."""

import logging
import os
import re
import signal
import socket
import sys
from collections.abc import Mapping
from functools import partial
from ipaddress import ip_address
from typing import Any, BinaryIO

import uvicorn

from radloom.errors import InputError
from radloom.prediction.model import load_model
from radloom.prediction.overrides import Overrides
from radloom.runtime.progress import say, warn
from radloom.serving.app import Endpoints
from radloom.serving.options import MEGABYTE, ServerOptions
from radloom.serving.predictor import Predictor
from radloom.serving.workers import Workers


def serve(source: str, options: ServerOptions, overrides: Mapping[str, Any]) -> None:
    """`source` is a bundle's folder or a registered model. It is loaded once, so moving an alias changes nothing."""
    if options.token is not None and not re.fullmatch(r"[!-~]+", options.token):
        raise InputError("The token is empty, or has a space or a sign beyond ASCII. Correct --token or RADLOOM_TOKEN.")
    given = Overrides.parse(overrides, data_keys=["regions"])
    model = load_model(source)
    new_predictor = partial(Predictor, model.bundle, given, options.max_unpacked * MEGABYTE)
    workers = Workers(options.jobs, new_predictor, options.timeout)
    name, version, digest = model.identity
    say(f"Loading {name}, version {version}, digest {digest[:12]}.")

    with _bound(options) as listener, _audit_log(options) as audit_log, workers.running():
        app = Endpoints(model, options, workers, audit_log).app()
        address = listener.getsockname()[0]
        if not options.token and not ip_address(address).is_loopback:
            warn(f"Anyone who can reach {address} may use this model. To require a token, set RADLOOM_TOKEN.")
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again after the last answer
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it would quote a faulty form
        listener.listen()
        say(f"Serving at http://{f'[{address}]' if ':' in address else address}:{options.port}/docs")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", server_header=False, ws="none")).run([listener])


def _bound(options: ServerOptions) -> socket.socket:
    """Before the workers start, so that a port that is taken is told at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in options.host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    try:
        listener.bind((options.host, options.port))
    except (OSError, OverflowError) as error:
        listener.close()
        cause = f"The server cannot listen on {options.host}, port {options.port} ({error})."
        raise InputError(cause, "Choose another --host or --port.") from None
    return listener


def _audit_log(options: ServerOptions) -> BinaryIO:
    """A new file may be read only by its owner, since it names cases."""
    if options.audit_log is None:
        return os.fdopen(sys.stdout.fileno(), "wb", buffering=0, closefd=False)
    options.audit_log.parent.mkdir(parents=True, exist_ok=True)
    return os.fdopen(os.open(options.audit_log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab", buffering=0)
