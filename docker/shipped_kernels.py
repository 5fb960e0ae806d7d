"""Numba reads a cache only where it can write, so the image's kernels are linked into a folder where it can.

A kernel that the image lacks is then compiled as usual: Numba replaces a link, and never writes through it.
"""

from contextlib import suppress
from pathlib import Path

from numba.core.caching import UserProvidedCacheLocator


class Locator(UserProvidedCacheLocator):
    def ensure_cache_path(self) -> None:
        super().ensure_cache_path()
        cache = Path(self.get_cache_path())
        for shipped in Path("/opt/kernels", cache.name).glob("*"):
            with suppress(FileExistsError):
                (cache / shipped.name).symlink_to(shipped)
