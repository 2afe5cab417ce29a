"""One way to compile a kernel, so that all share the same flags and cache rules."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba.core import event
from numba.core.registry import CPUDispatcher
from numba.extending import register_jitable

from surefoot.core.code_cache import CodeCache
from surefoot.core.threads import interruptibly

Function = TypeVar("Function", bound=Callable[..., Any])

# Reassociation lets long rows vectorise. The other fast-math flags break infinities or slow it.
OPTIONS = {"fastmath": {"reassoc"}, "error_model": "numpy"}
# Helpers allocate and return no arrays. Without `_nrt=False`, each call would count references.
INLINE_OPTIONS = {**OPTIONS, "forceinline": True, "_nrt": False}

# Numba checks only a kernel's own file for changes, but kernels inline code from these.
_PACKAGE = Path(__file__).parents[1]
_SHARED = (
    "core/arena.py",
    "core/compiled.py",
    "core/counts.py",
    "core/rows.py",
    "core/streams.py",
    "core/types.py",
    "bellman/*.py",
    "sampling/lotteries.py",
    "sampling/worlds.py",
)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def _compile_for_args(self, *arguments: Any) -> Any:
        """Raised within Numba, an interrupt can be swallowed, or leave it half set up."""
        return interruptibly(super()._compile_for_args, *arguments)


class _Notice(event.Listener):  # type: ignore[misc]
    """Tells a terminal why it waits, once."""

    is_given = False

    def on_start(self, compiling: Any) -> None:
        if isinstance(compiling.data["dispatcher"], _Kernel) and not self.is_given:
            self.is_given = True
            if sys.stderr is not None and sys.stderr.isatty():
                print("Surefoot is compiling. Later runs skip this.", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _NOTICE := _Notice())


def kernel_with(*patterns: str) -> Callable[[Function], Function]:
    """As `kernel`, for one that also inlines code from the files that match."""
    paths = sorted(path for pattern in _SHARED + patterns for path in _PACKAGE.glob(pattern))
    tag = zlib.crc32(b"".join(path.read_bytes() for path in paths))

    def compile_later(function: Function) -> Function:
        compiled = _Kernel(function, targetoptions={"nopython": True, "nogil": True, **OPTIONS})
        with suppress(RuntimeError):  # no folder is writable
            compiled._cache = CodeCache(function, tag)
        return cast(Function, compiled)

    return compile_later


_plain_kernel = kernel_with()


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk if possible.

    A kernel that Python calls must take no Generator and return no tuple that holds an array.
    Numba converts those by calling Python, and crashes if Ctrl-C arrives then.
    """
    return _plain_kernel(function)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, register_jitable(**INLINE_OPTIONS)(function))
