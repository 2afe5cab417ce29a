"""Let forked workers read and write tables.

A fork does not copy Polars' threads, so a query in the child would wait for them for ever. There,
such a call goes to a fresh interpreter, which stays for the next one.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from numba.core.serialize import dumps  # unlike pickle's, it takes lambdas

from surefoot.core.errors import SurefootError

Function = TypeVar("Function", bound=Callable[..., Any])


def queries_polars(function: Function) -> Function:
    """For a function that filters, joins, sorts, reads or writes frames.

    It may get copies of its arguments, so it must not change them, or draw from a Generator.
    """

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if _delegate is None:
            return function(*arguments, **keywords)
        return _delegate.call(call, arguments, keywords)

    return cast(Function, call)


class _Delegate:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Any = None

    def call(self, *request: Any) -> Any:
        with self._lock:
            process: Any = self._process or _started()
            self._process = None
            try:
                process.stdin.write(dumps((Path.cwd(), *request)))
                process.stdin.flush()
                outcome, error = pickle.load(process.stdout)
                self._process = process
            except (EOFError, BrokenPipeError):
                raise SurefootError("The process that handles this worker's tables died.") from None
            finally:
                if self._process is None:  # its answer would reach the next caller
                    process.kill()
        if error is not None:
            raise error
        return outcome


def _started() -> Any:
    # Not through multiprocessing, which allows a pool's workers no children.
    code = (
        f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; import {__name__} as m; m.serve()"
    )
    return subprocess.Popen(
        [sys.executable, "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the worker to handle
    )


def serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        folder, function, arguments, keywords = pickle.load(sys.stdin.buffer)
        try:
            os.chdir(folder)
            answer = dumps((function(*arguments, **keywords), None))
        except Exception as error:
            answer = dumps((None, error))
        try:
            answers.write(answer)
            answers.flush()
        except BrokenPipeError:  # the worker was stopped
            os._exit(0)


def _after_fork() -> None:
    global _delegate
    _delegate = _Delegate() if "polars" in sys.modules else None


_delegate: _Delegate | None = None
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
