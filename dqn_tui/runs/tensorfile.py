"""Safetensors files with a format version, a typed header and a checksum. No pickle."""

import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from dqn_tui.runs import files
from dqn_tui.runs.directory import FORMAT_VERSION, refuse_newer
from dqn_tui.text.errors import Damaged, UserError

type Tensors = Mapping[str, NDArray[Any]]
type Migration = Callable[
    [dict[str, Any], dict[str, NDArray[Any]]], tuple[dict[str, Any], dict[str, NDArray[Any]]]
]


def under(prefix: str, tensors: Tensors) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}


def _checksum(metadata: Mapping[str, str], tensors: Tensors) -> str:
    crc = zlib.crc32((metadata["dqn_tui_format"] + metadata["header"]).encode())
    for name, array in sorted(tensors.items()):
        crc = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.data, crc)
    return f"{crc:08x}"


def write(path: Path, header: msgspec.Struct, tensors: Tensors, reason: files.Reason | None = None) -> None:
    tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    metadata = {"dqn_tui_format": str(FORMAT_VERSION), "header": msgspec.json.encode(header).decode()}
    metadata["crc32"] = _checksum(metadata, tensors)
    with files.replacing(path, reason) as partial:
        partial.touch()  # gives the plain reason when the folder cannot be written, and the usual mode
        mode = partial.stat().st_mode
        try:
            safetensors.numpy.save_file(dict(tensors), partial, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(None, str(error).rpartition(": ")[2]) from None
        partial.chmod(mode)


def read[H](
    path: Path, kind: type[H], migrate: Migration, header_only: bool = False
) -> tuple[H, dict[str, NDArray[Any]]]:
    """The header and the tensors, checked, and put through `migrate` if they are of format 1.

    With `header_only`, no tensors and no check.
    """
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if "dqn_tui_format" not in metadata:
                raise Damaged(path, "it was not written by dqn-tui")
            refuse_newer(path, int(metadata["dqn_tui_format"]))
            tensors = {} if header_only else {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if not header_only and metadata["crc32"] != _checksum(metadata, tensors):
            raise Damaged(path, "its checksum does not match")
        header = msgspec.json.decode(metadata["header"])
        if metadata["dqn_tui_format"] == "1":
            header, tensors = migrate(header, tensors)
        return msgspec.convert(header, kind), tensors
    except OSError as error:
        cause = error.strerror or str(error).removesuffix(f": {path}")
        raise UserError(f"Cannot read {path} ({cause}); check the path.") from None
    except safetensors.SafetensorError, msgspec.DecodeError, KeyError, ValueError, TypeError:
        raise Damaged(path, "it is cut short, or is another kind of file") from None
