"""Keep compiled kernels on disk, so that no state of the cache can stop a run or mislead it.

Numba's own store has one index for all of a kernel's signatures. Two processes that compile at
once can leave it pointing to the wrong code, and a damaged or outdated index raises. Here each
signature has one file, which says what it holds.
"""

import os
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class CodeCache(FunctionCache):  # type: ignore[misc]
    """`tag` changes with any source that the function inlines. Numba chooses the folder."""

    def __init__(self, function: Callable[..., Any], tag: int) -> None:
        super().__init__(function)
        stamp = repr((numba.__version__, tag, self._impl.locator.get_source_stamp())).encode()
        self._cache_file = _Files(Path(self.cache_path, self._impl.filename_base), stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # whatever is wrong with a file, compiling again mends it
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs only time
            super().save_overload(signature, compiled)


class _Files:
    def __init__(self, stem: Path, stamp: bytes) -> None:
        self._stem, self._stamp = stem, stamp

    def load(self, key: Any) -> Any:
        header, _, content = self._path(key).read_bytes().partition(b"\n")
        if header != self._header(content):
            return None
        saved_key, code = pickle.loads(content)
        return code if saved_key == key else None

    def save(self, key: Any, code: Any) -> None:
        path, content = self._path(key), dumps((key, code))
        draft = path.with_suffix(f".{os.urandom(6).hex()}.tmp")
        try:
            draft.write_bytes(self._header(content) + b"\n" + content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{zlib.crc32(repr(key).encode()):08x}.nbc")

    def _header(self, content: bytes) -> bytes:
        return b"%s %d" % (self._stamp, zlib.crc32(content))
