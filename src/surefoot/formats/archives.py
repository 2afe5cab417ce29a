"""`.npz` files of plain arrays and one JSON header, never a pickle."""

import json
import math
import zipfile
import zlib
from collections.abc import Callable
from tokenize import TokenError
from typing import Any, TypeVar, get_type_hints

import numpy as np

from surefoot.core.errors import InputError
from surefoot.core.labels import as_text
from surefoot.core.types import Array, FilePath
from surefoot.formats.paths import path_of
from surefoot.formats.writing import replacing

Content = TypeVar("Content")
Header = dict[str, Any]

# Surefoot does not compress, but a file that was zipped again still opens.
MOST_EXPANSION, ALWAYS_UNPACKED = 100, 2**28

_CHECKSUM = ', "checksum": '  # the header's last entry, which covers all before it
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
)


def write_archive(path: FilePath, version: int, header: Header, arrays: dict[str, Any]) -> None:
    """Arrays that are None are left out."""
    text = json.dumps({"format_version": version, **header}, default=_plain)
    arrays = {name: np.asarray(array) for name, array in arrays.items() if array is not None}
    text = f"{text[:-1]}{_CHECKSUM}{_checksum(text[:-1], arrays)}}}"
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def _checksum(header: str, arrays: dict[str, Array]) -> int:
    """The zip's own checks miss an array that was dropped, or replaced by another."""
    total = zlib.crc32(header.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), total)
        total = zlib.crc32(np.ascontiguousarray(array).data, total)
    return total


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.bool_ | np.number) else as_text(value)


def read_archive(
    path: FilePath, version: int, kind: str, build: Callable[[Header, dict[str, Array]], Content]
) -> Content:
    """`version` is the latest that `build` knows, and `kind` says what the file should hold."""
    try:
        arrays = _arrays(path)
        text = arrays.pop("header").tobytes().decode()
        header = json.loads(text)
        if (found := header.get("kind", "a result")) != kind:
            hint = " Pass features= to load it." * found.endswith("features")
            raise InputError(f"{path} holds {found!s:.40}, not {kind}.{hint}")
        if header["format_version"] <= version:
            if "checksum" in header:
                require(header["checksum"] == _checksum(text.rpartition(_CHECKSUM)[0], arrays))
            return build(header, arrays)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(f"{path} is damaged, or is not {kind} saved by Surefoot.") from None
    raise InputError(
        f"{path} has format version {header['format_version']}, and this Surefoot reads up to "
        f"{version}. Upgrade Surefoot."
    )


def _arrays(path: FilePath) -> dict[str, Array]:
    """Sizes are checked first, since NumPy allocates whatever an array declares."""
    arrays, file = {}, path_of(path)
    with zipfile.ZipFile(file) as archive:
        most = max(MOST_EXPANSION * file.stat().st_size, ALWAYS_UNPACKED)
        require(sum(part.file_size for part in archive.infolist()) <= most)
        for part in archive.infolist():
            with archive.open(part) as stream:
                require(np.lib.format.read_magic(stream) == (1, 0))
                shape, _, kind = np.lib.format.read_array_header_1_0(stream)
                require(kind.kind in "biuf" and kind.isnative)
                require(math.prod(shape) * kind.itemsize == part.file_size - stream.tell())
                stream.seek(0)
                arrays[part.filename.removesuffix(".npy")] = np.lib.format.read_array(stream)
    return arrays


def require(holds: Any) -> None:
    """While a file is read. Compiled code checks no bounds, so it must get nothing unsound."""
    if not holds:
        raise ValueError


def shaped(array: Array, kinds: str, *shape: int | None) -> Array:
    """`kinds` are NumPy's letters, and None is any length. "f" alone means float64."""
    require(array.dtype.kind in kinds and array.ndim == len(shape))
    require(kinds != "f" or array.dtype == np.float64)
    require(all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)))
    return array


def positions(array: Array, stop: Any, *shape: int | None, least: Any = 0) -> Array:
    require(((shaped(array, "iu", *shape) >= least) & (array < stop)).all())
    return array


def starts(array: Array, count: int, total: int) -> Array:
    """Where each of `count` segments begins, and the last ends."""
    positions(array, total + 1, count + 1)
    require(array[0] == 0 and array[-1] == total and (array[1:] >= array[:-1]).all())
    return array


def texts(entry: Any) -> tuple[str, ...]:
    require(isinstance(entry, list | tuple) and all(isinstance(text, str) for text in entry))
    return tuple(entry)


def typed(record: Content) -> Content:
    """A named tuple of plain values, each of its declared type."""
    hints = get_type_hints(type(record))
    require_types({name: getattr(record, name) for name in hints}, hints)
    return record


def require_types(entries: Header, kinds: dict[str, Any]) -> None:
    """A flag is saved as the user gave it, which may be 1 or None."""
    wider = {float: int | float, int: int | float, bool: int | None}
    require(all(isinstance(entries[name], wider.get(kind, kind)) for name, kind in kinds.items()))
