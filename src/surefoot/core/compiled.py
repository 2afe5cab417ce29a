"""One way to compile a kernel, so that all share the same flags and cache rules."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reassociation lets long rows vectorise. The other fast-math flags break infinities or slow it.
OPTIONS = {"fastmath": {"reassoc"}, "error_model": "numpy"}
# Helpers allocate nothing. Without `_nrt=False`, each call would count references atomically.
INLINE_OPTIONS = {**OPTIONS, "forceinline": True, "_nrt": False}

# Numba checks only a kernel's own file for changes, but kernels inline code from these.
_PACKAGE = Path(__file__).parents[1]
_INLINED = [Path(__file__), _PACKAGE / "core/rows.py", *sorted(_PACKAGE.glob("bellman/*.py"))]
_CACHE_TAG = zlib.crc32(b"".join(path.read_bytes() for path in _INLINED))


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk if possible."""
    function.__qualname__ += f"_{_CACHE_TAG:08x}"
    try:
        compiled = numba.njit(function, cache=True, nogil=True, **OPTIONS)
    except RuntimeError:  # no writable cache directory
        compiled = numba.njit(function, nogil=True, **OPTIONS)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, numba.extending.register_jitable(**INLINE_OPTIONS)(function))
