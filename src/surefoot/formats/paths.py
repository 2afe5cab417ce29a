"""The paths that users give, checked before they are used."""

import glob
import os
import re
import stat
import tempfile
from pathlib import Path
from typing import Any

from surefoot.core.errors import InputError


def path_of(given: Any) -> Path:
    """With `~` expanded. It need not exist, but asking whether it does will not raise."""
    try:
        path = Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib fails on ~$book.xlsx)
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except TypeError:
        raise InputError(f"Expected a file's path, not {type(given).__name__}.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot use the path {str(given)!r:.200}: {cause}.") from None
    return path


def files_matching(pattern: Any) -> list[Path]:
    """The path itself, if it exists or nothing matches it."""
    path = path_of(pattern)
    matches = [] if path.exists() else sorted(glob.glob(str(path)), key=_natural)  # noqa: PTH207
    # Excel keeps a file named ~$... beside a workbook that is open.
    return [match for match in map(Path, matches) if not match.name.startswith("~$")] or [path]


def _natural(name: str) -> list[Any]:
    """day2 comes before day10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]


def contents(given: Any, most_bytes: int, remedy: str = "") -> bytes:
    """A file's bytes, or a pipe's."""
    path = path_of(given)
    try:
        if path.stat().st_size <= most_bytes:
            with path.open("rb") as file:
                data = file.read() if path.is_file() else file.read(most_bytes + 1)
            if len(data) <= most_bytes:
                return data
    except OSError as error:
        raise InputError(f"Cannot read {given}: {error.strerror}.") from None
    raise InputError(f"{given} is over the limit of {most_bytes >> 20:,} MiB. {remedy}".strip())


def writable(given: Any) -> Path:
    """Where a file of this name would go, through any links."""
    target = path_of(given).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {given}: it is a folder or a device, not a file.")
    # A rename would replace a protected file without complaint.
    if target.exists() and not (
        target.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP) and os.access(target, os.W_OK)
    ):
        raise InputError(f"Cannot write {given}: it is read-only.")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError:
        raise InputError(f"Cannot write {given}: its folder is missing or read-only.") from None
    return target
