"""The options of `radloom serve`."""

from pathlib import Path
from typing import NamedTuple

MEGABYTE = 2**20


class ServerOptions(NamedTuple):
    """As the command's help describes them. Sizes are in megabytes, and the timeout in seconds."""

    host: str = "127.0.0.1"
    port: int = 8000
    jobs: int = 1
    max_upload: int = 512
    max_unpacked: int = 1024
    timeout: int = 300
    token: str | None = None
    audit_log: Path | None = None
