"""Machine code on disk.

Numba's own cache looks only at a kernel's file, not at the helpers compiled into it, and trusts
what it reads. Here a file is used only if its checksum fits its contents and all the source.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        package = function.__module__.rpartition(".")[0]
        stamp = numba.__version__, self._impl.locator.get_source_stamp(), _source_digest(package)
        self._cache_file = _CheckedFiles(Path(self.cache_path, self._impl.filename_base), stamp)

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # such as a full disk
            super().save_overload(signature, compiled)


class _CheckedFiles:
    """A file for each key, which is a signature and a processor. There is no index to go stale."""

    def __init__(self, stem: Path, stamp: object) -> None:
        self._stem, self._stamp = stem, stamp

    def load(self, key: object) -> object | None:
        try:
            contents = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, pickled = contents[:_CHECKSUM_BYTES], contents[_CHECKSUM_BYTES:]
        return pickle.loads(pickled) if checksum == self._checksum(key, pickled) else None

    def save(self, key: object, code: object) -> None:
        pickled = dumps(code)
        self._path(key).write_bytes(self._checksum(key, pickled) + pickled)

    def _path(self, key: object) -> Path:
        return Path(f"{self._stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")

    def _checksum(self, key: object, pickled: bytes) -> bytes:
        return hashlib.sha256(repr((self._stamp, key)).encode() + pickled).digest()


@cache
def _source_digest(package: str) -> bytes:
    sources = (file.read_bytes() for file in files(package).iterdir() if file.name.endswith(".py"))
    return hashlib.sha256(b"\0".join(sorted(sources))).digest()
