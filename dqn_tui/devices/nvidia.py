"""The NVIDIA GPUs that this process was given, found without CUDA, which may be what is at fault."""

import contextlib
import enum
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

_PCI_VENDOR, _PCI_DISPLAY_CLASS = "0x10de", "0x03"
_CONTAINER_FILES = (".dockerenv", "run/.containerenv", "run/systemd/container")
_CONTAINER_VARIABLES = (
    "container",
    "KUBERNETES_SERVICE_HOST",
    "SINGULARITY_CONTAINER",
    "APPTAINER_CONTAINER",
)
_JOB_GPU_VARIABLES = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "CUDA_VISIBLE_DEVICES")
_SMI = ("nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader")


class State(enum.Enum):
    """Of the driver."""

    WORKING = enum.auto()
    NO_LIBRARY = enum.auto()  # not installed, or not where the loader looks
    NOT_LOADED = enum.auto()
    MISMATCHED = enum.auto()  # its libraries were upgraded under the kernel's module
    FORBIDDEN = enum.auto()
    FAILING = enum.auto()


class Card(NamedTuple):
    name: str = "the NVIDIA GPU"
    capability: tuple[int, int] | None = None


class Survey(NamedTuple):
    state: State
    cards: tuple[Card, ...] = ()
    version: str = ""  # of the driver, such as 550.54.15


def why_withheld() -> str | None:
    """How the user or a scheduler has kept the GPUs from this process, if they have."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None and not re.match(r"\s*(\d|GPU-|MIG-)", visible):
        return "CUDA_VISIBLE_DEVICES hides every GPU"
    if "SLURM_JOB_ID" in os.environ and not any(map(os.environ.get, _JOB_GPU_VARIABLES)):
        return "this job was given no GPU"
    return None


def survey(root: Path = Path("/")) -> Survey:
    found = _ask_nvml()
    if found.state is State.NO_LIBRARY:
        found = _ask_smi()
    nodes = list(root.glob("dev/nvidia[0-9]*"))
    if found.cards or found.state is State.WORKING:
        return found
    if found.state is State.MISMATCHED:  # a job's control group bars the nodes of other jobs' GPUs
        barred = nodes and not any(os.access(node, os.R_OK) for node in nodes)
        return found if barred else found._replace(cards=(Card(),))
    # A container sees its host's bus, whatever it was given.
    if _in_container(root) and (found.state is State.NO_LIBRARY or not nodes):
        return found
    if not _on_the_bus(root):
        return found
    loaded = (root / "proc/driver/nvidia/version").exists()
    return Survey(found.state if loaded else State.NOT_LOADED, (Card(),))


def _ask_nvml() -> Survey:
    import pynvml

    try:
        pynvml.nvmlInit()
        version, count = pynvml.nvmlSystemGetDriverVersion(), pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        states = {
            pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: State.NO_LIBRARY,
            pynvml.NVML_ERROR_DRIVER_NOT_LOADED: State.NOT_LOADED,
            pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: State.MISMATCHED,
            pynvml.NVML_ERROR_NO_PERMISSION: State.FORBIDDEN,
        }
        return Survey(states.get(error.value, State.FAILING))
    cards = []
    for index in range(count):
        card = Card()
        try:
            gpu = pynvml.nvmlDeviceGetHandleByIndex(index)
            card = Card(f"the {pynvml.nvmlDeviceGetName(gpu)}")
            card = card._replace(capability=tuple(pynvml.nvmlDeviceGetCudaComputeCapability(gpu)))
        except pynvml.NVMLError as error:
            if error.value == pynvml.NVML_ERROR_NO_PERMISSION:  # it is another job's
                continue
        cards.append(card)
    return Survey(State.WORKING, tuple(cards), version)


def _ask_smi() -> Survey:
    """`nvidia-smi` may find the driver's libraries where this process does not."""
    try:
        answer = subprocess.run(_SMI, capture_output=True, text=True, errors="replace", timeout=20).stdout
    except OSError, subprocess.TimeoutExpired:
        answer = ""
    if "version mismatch" in answer:
        return Survey(State.MISMATCHED)
    rows = re.findall(r"^(.+), (\d+)\.(\d+), (\d[\d.]*)$", answer, re.M)
    cards = tuple(Card(f"the {name}", (int(major), int(minor))) for name, major, minor, _ in rows)
    return Survey(State.NO_LIBRARY, cards, rows[0][3] if rows else "")


def _in_container(root: Path) -> bool:
    marked = any((root / name).exists() for name in _CONTAINER_FILES)
    return marked or any(map(os.environ.get, _CONTAINER_VARIABLES))


def _on_the_bus(root: Path) -> bool:
    """Whether there is a card that has not been passed to a virtual machine."""
    for device in root.glob("sys/bus/pci/devices/*"):
        with contextlib.suppress(OSError):
            if (
                (device / "vendor").read_text().startswith(_PCI_VENDOR)
                and (device / "class").read_text().startswith(_PCI_DISPLAY_CLASS)
                and (device / "driver").resolve().name != "vfio-pci"
            ):
                return True
    return False
