"""What a file is, by its content, and the arrays in it, however they were packed."""

import bz2
import gzip
import io
import json
import lzma
import re
import tarfile
import zipfile
from compression import zstd
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import safetensors

from dqn_tui.agents import pickles
from dqn_tui.agents.pickles import Contents
from dqn_tui.text import units
from dqn_tui.text.errors import Damaged, UserError

MAX_BYTES = 100_000_000  # unpacked; the paper's network and its target take 14 MB
OWN_MARK = b'"dqn_tui_format"'
_MOST_WRAPPINGS = 4
_DTYPES: dict[str, Any] = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": pickles.BFLOAT16}
_COMPRESSIONS: dict[str, Any] = {"gzip": gzip, "bz2": bz2, "xz": lzma, "zstd": zstd}
_SIGNATURES = {
    "safetensors": rb'.{4}\0{4}\{\s*"',  # first, since its length may begin as any other does
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "pickle": rb"\x80[\x02-\x05]",
    "tar": rb".{257}ustar",
    "gzip": rb"\x1f\x8b\x08",
    "bz2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
}
_WANTED = "give a DQN's weights from PyTorch"
_STRANGERS = {
    rb"version https://(git-lfs|hawser)": "only a Git LFS pointer to a file; run `git lfs pull`",
    rb"/annex/objects/": "only a git-annex pointer to a file; run `git annex get`",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|\?xml)": "an HTML page; download the raw file",
    rb"\x89HDF": f"an HDF5 file, as from Keras; {_WANTED}",
    rb"[\x81-\x8f]\xa6params": f"a Flax file, as from CleanRL's JAX scripts; {_WANTED}",
    rb"\x08.\x12.(pytorch|tf2onnx)": f"an ONNX model; {_WANTED}",
    rb"7z\xbc\xaf|Rar!": "a 7z or RAR archive; unpack it first",
}


def kind_of(head: bytes) -> str | None:
    """The container that a file's first bytes announce."""
    return next((kind for kind, pattern in _SIGNATURES.items() if re.match(pattern, head, re.S)), None)


def stranger(head: bytes) -> str | None:
    """What a file is and what to do, if it is of a kind that gets taken for a model."""
    return next((words for pattern, words in _STRANGERS.items() if re.match(pattern, head, re.S)), None)


def read(path: Path) -> Contents:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror or error}); check the path.") from None
    try:
        return _open(path, content, _MOST_WRAPPINGS)
    except UserError:
        raise
    except pickles.Hostile as error:
        raise UserError(
            f"{path} is a pickle that calls {str(error)[:60]!r}, so opening it elsewhere could run code; "
            "do not trust it."
        ) from None
    except Exception:  # what these formats' readers raise on a malformed file is not documented
        raise Damaged(path, "it is cut short or corrupt") from None


def _open(path: Path, content: bytes, wrappings: int) -> Contents:
    _check_size(path, len(content))
    verb = "is" if wrappings == _MOST_WRAPPINGS else "holds"
    if wrappings < 0:
        raise UserError(f"{path} is packed too many times over; unpack it first.")
    match kind := kind_of(content):
        case None:
            text = re.fullmatch(rb"[^\0-\x08]*", content[:1000])
            what = "an empty file" if not content else "text" if text else "data of no known kind"
            words = stranger(content) or f"{what}, not a PyTorch model; download or save it again"
            raise UserError(f"{path} {verb} {words}.")
        case "pickle":
            return pickles.read(content)
        case "safetensors":
            if OWN_MARK in content:
                raise UserError(f"{path} holds weights of dqn-tui's own; unpack it first.")
            return {
                name: np.frombuffer(entry["data"], _DTYPES[entry["dtype"]]).reshape(entry["shape"])
                for name, entry in safetensors.deserialize(content)
                if entry["dtype"] in _DTYPES
            }
        case "zip" | "tar":
            return _open_archive(path, _members(path, content, kind), wrappings)
        case _:
            with _COMPRESSIONS[kind].open(io.BytesIO(content)) as file:
                return _open(path, file.read(MAX_BYTES + 1), wrappings - 1)


def _members(path: Path, content: bytes, kind: str) -> dict[PurePosixPath, bytes]:
    members = {}
    if kind == "zip":
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            for member in archive.infolist():
                if member.flag_bits & 1:
                    raise UserError(f"{path} is a zip with a password; unpack it first.")
                with archive.open(member) as file:
                    members[member.filename.replace("\\", "/")] = file.read(member.file_size)
    else:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
            _check_size(path, sum(entry.size for entry in tar))
            for entry in filter(tarfile.TarInfo.isfile, tar):
                members[entry.name] = (tar.extractfile(entry) or io.BytesIO()).read()
    return {PurePosixPath(name): inner for name, inner in members.items()}


def _open_archive(path: Path, members: dict[PurePosixPath, bytes], wrappings: int) -> Contents:
    if members and all(name.suffix == ".npy" for name in members):
        return {name.stem: np.load(io.BytesIO(inner)) for name, inner in members.items()}
    models = (
        [name for name in members if name.name == "policy.pth"]
        or [name for name in members if name.name == "data.pkl"]
        or [name for name, inner in members.items() if kind_of(inner)]
    )
    if len(models) != 1:
        names = ", ".join(repr(str(name)[-60:]) for name in (models or list(members))[:3]) or "nothing"
        if models:
            raise UserError(
                f"{path} holds several files that may be models ({names}); unpack it and give one."
            )
        raise UserError(f"{path} is an archive of {names}, not a PyTorch model; {_WANTED}.")
    data = (model := models[0]).with_name("data")  # PyTorch's folder of storages, or SB3's description
    if model.name == "data.pkl":
        storages = {name.name: inner for name, inner in members.items() if name.parent == data}
        return pickles.read(members[model], storages)
    contents = _open(path, members[model], wrappings - 1)
    if model.name == "policy.pth" and data in members:
        described = json.loads(members[data])  # whose pickles are only text here
        contents = described | (described.get("policy_kwargs") or {}) | contents
    return contents


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(
            f"{path} unpacks to more than the limit of {units.size(MAX_BYTES)}; "
            "give the weights alone, of a DQN with the paper's network."
        )
