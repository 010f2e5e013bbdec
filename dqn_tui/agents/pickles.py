"""The arrays and numbers in a pickle or a file of `torch.save`, found without importing or calling anything.

Every name in the pickle gets a `_Record`, which only notes what it was given. The records of tensors are then
read as data. So a checkpoint can be read whatever else is in it, such as arguments, spaces or whole modules.
"""

import io
import pickle
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Contents = dict[str, Any]  # arrays and plain values, by their dotted paths

BFLOAT16 = np.dtype([("upper_half", "<u2")])  # of a float32, as NumPy has no such type
_STORAGES: dict[str, np.dtype[Any]] = {
    "DoubleStorage": np.dtype("<f8"),
    "FloatStorage": np.dtype("<f4"),
    "HalfStorage": np.dtype("<f2"),
    "BFloat16Storage": BFLOAT16,
    "LongStorage": np.dtype("<i8"),
    "IntStorage": np.dtype("<i4"),
    "ShortStorage": np.dtype("<i2"),
    "ComplexFloatStorage": np.dtype("<c8"),
}
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_MODULE_FIELDS = ("_modules", "_parameters", "_buffers")  # which a state dict's names leave out
_SYSTEM_MODULES = ("os", "posix", "nt", "subprocess", "socket", "runpy")
_EVALUATORS = ("eval", "exec", "execfile", "__import__")


class Hostile(Exception):
    """The pickle names something that no model has a use for. The argument is that name."""


class _Record:
    kind = ""  # the name that it stands in for, without its module
    arguments: tuple[Any, ...]
    entries: dict[Any, Any]
    state: Any = None

    def __new__(cls, *arguments: Any, **_: Any) -> Self:
        record = super().__new__(cls)
        record.arguments, record.entries = arguments, {}
        return record

    def __call__(self, *_: Any) -> _Record:
        return _Record()

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries[key] = value

    def append(self, value: Any) -> None:
        self.entries[len(self.entries)] = value


class _Reader(pickle._Unpickler):
    """Python's own unpickler: the one in C would fill gigabytes for one corrupt index."""

    def __init__(self, file: io.BytesIO, storages: Mapping[str, bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self.storages = storages
        self.dtypes: dict[str, np.dtype[Any]] = {}

    def find_class(self, module: str, name: str) -> type[_Record]:
        if module in _SYSTEM_MODULES or (module in ("builtins", "__builtin__") and name in _EVALUATORS):
            raise Hostile(f"{module}.{name}")
        return type("Record", (_Record,), {"kind": name})

    def persistent_load(self, identity: Any) -> Any:
        if identity[0] == "module":  # the first format keeps a module's source beside its class
            return identity[1]
        _, storage, key, *_ = identity
        self.dtypes[key] = _STORAGES.get(storage.kind, np.dtype("u1"))
        return _Storage(self, key)


class _Storage:
    def __init__(self, reader: _Reader, key: str) -> None:
        self._reader, self._key = reader, key

    def array(self) -> NDArray[Any]:
        return np.frombuffer(self._reader.storages[self._key], self._reader.dtypes[self._key])


def read(content: bytes, storages: Mapping[str, bytes] | None = None) -> Contents:
    """A pickle, with the storages from beside it in PyTorch's zip; or PyTorch's first format, whole."""
    return dict(_walk("", _unpickle(content, storages or {}), set()))


def _unpickle(content: bytes, storages: Mapping[str, bytes]) -> Any:
    file = io.BytesIO(content)
    if (first := _Reader(file, storages).load()) != _LEGACY_MAGIC:
        return first
    found: dict[str, bytes] = {}
    _Reader(file, {}).load(), _Reader(file, {}).load()  # the format's version, and the system's
    thing = (reader := _Reader(file, found)).load()
    for key in _Reader(file, {}).load():
        size = int.from_bytes(file.read(8), "little") * reader.dtypes[key].itemsize
        found[key] = file.read(size)
        if len(found[key]) < size:
            raise EOFError
    return thing


def _walk(path: str, thing: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if isinstance(thing, int | float | str):
        yield path, thing
    elif isinstance(thing, type):
        yield path, getattr(thing, "kind", "")
    elif isinstance(thing, _Record) and (array := _array(thing)) is not None:
        yield path, array
    elif id(thing) not in seen:
        seen.add(id(thing))
        for key, inner in _parts(thing):
            step = str(key) if isinstance(key, str | int) and key not in _MODULE_FIELDS else ""
            yield from _walk(f"{path}.{step}".strip("."), inner, seen)


def _parts(thing: Any) -> list[tuple[Any, Any]]:
    if isinstance(thing, _Record):
        return [*thing.entries.items(), ("", thing.state), *enumerate(thing.arguments)]
    if isinstance(thing, dict):
        return list(thing.items())
    return list(enumerate(thing)) if isinstance(thing, list | tuple) else []


def _array(record: _Record) -> NDArray[Any] | None:
    """A view of the file's bytes, which NumPy holds within their bounds, if the record is of an array."""
    match record.kind, record.arguments:
        case "_rebuild_parameter" | "_rebuild_parameter_with_state", (tensor, *_):
            return _array(tensor)
        case "_rebuild_tensor" | "_rebuild_tensor_v2", (storage, offset, shape, strides, *_):
            if isinstance(storage, _Record):  # `pickle.dump` nests a file of the first format
                storage = _unpickle(_bytes(storage.arguments[0]), {})
            flat = storage.array()
            size = flat.itemsize
            return np.ndarray(shape, flat.dtype, flat, int(offset) * size, [int(n) * size for n in strides])
        case "_reconstruct", _ if isinstance(record.state, tuple):
            _, shape, dtype, by_column, content = record.state
            return _floats(content, dtype, shape, "F" if by_column else "C")
        case "_frombuffer", (content, dtype, shape, order, *_):
            return _floats(content, dtype, shape, order)
    return None


def _floats(content: Any, dtype: _Record, shape: Any, order: Any) -> NDArray[Any] | None:
    if (code := dtype.arguments[0]) not in ("f2", "f4", "f8"):
        return None
    return np.frombuffer(_bytes(content), dtype.state[1] + code).reshape(shape, order=order)


def _bytes(content: Any) -> bytes:
    """Protocol 2 holds bytes as a call that encodes text."""
    content = content.arguments[0] if isinstance(content, _Record) else content
    return content.encode("latin1") if isinstance(content, str) else bytes(memoryview(content))
