"""Compiled functions that pick their implementation by the class of their first argument."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from surefoot.core.compiled import INLINE_OPTIONS, Function

_REGISTRIES: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}


def generic(declaration: Function) -> Function:
    """Declare such a function. Only its signature is used, and only compiled code may call it.

    The choice is made when the caller compiles, and the implementation is inlined. A compiled
    function passed as an argument would be neither inlined nor cached.
    """
    registry = _REGISTRIES[declaration] = {}

    def implementation(first: Any, *rest: Any) -> Callable[..., Any]:
        return registry[first.instance_class]

    overload(declaration, jit_options=INLINE_OPTIONS, strict=False)(implementation)
    return declaration


def implements(declaration: Callable[..., Any], kind: type) -> Callable[[Function], Function]:
    """Register a generic function's implementation for a class of NamedTuple."""

    def register(function: Function) -> Function:
        _REGISTRIES[declaration][kind] = function
        return function

    return register
