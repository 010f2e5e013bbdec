"""Why PyTorch cannot use a GPU that is there, and what mends that."""

import os
import re
import shlex
import sys
from typing import NamedTuple

from dqn_tui.devices.nvidia import Card, State, Survey

_LEAST_DRIVERS = {12: 525, 13: 580}  # by CUDA's major version; any minor version runs on those


class Build(NamedTuple):
    """One that PyTorch publishes for a release that dqn-tui runs on."""

    tag: str
    cuda: int
    oldest: tuple[int, int]  # compute capabilities
    newest: tuple[int, int]


_BUILDS = (
    Build("cu130", 13, (7, 5), (99, 9)),
    Build("cu126", 12, (5, 0), (9, 9)),
    Build("cu128", 12, (7, 5), (12, 9)),
)
_DRIVER_FAULTS = {
    State.NOT_LOADED: "NVIDIA's driver is not loaded; run `sudo modprobe nvidia` or install it",
    State.MISMATCHED: "NVIDIA's driver and its libraries differ in version, as after an upgrade; "
    "run `sudo reboot`",
    State.FORBIDDEN: "this account may not open /dev/nvidia*; join the group that `ls -l /dev/nvidia0` shows",
}


def fault(found: Survey, built_for: str | None, complaint: str) -> str | None:
    """A sentence, or None if there is no GPU to miss.

    `built_for` is the CUDA version of PyTorch's build, and `complaint` is what PyTorch said as CUDA failed.
    """
    # Only a driver that is there is too old or at odds with itself, even if NVML cannot be asked.
    heard = found.state is State.NO_LIBRARY and re.search(r"too old|Error 80[234]", complaint)
    if not (found.cards or heard):
        return None
    card = max(found.cards, key=lambda card: card.capability or (0, 0), default=Card())
    if found.state in _DRIVER_FAULTS:
        return _sentence(card, _DRIVER_FAULTS[found.state])
    if unfit := misfit(card, found.version, built_for, complaint):
        return unfit
    if re.search("Error 80[34]", complaint):
        return _sentence(card, _DRIVER_FAULTS[State.MISMATCHED])
    if found.state is State.NO_LIBRARY and not heard:
        cause = "the driver's libcuda.so.1 is not found; install it, or add its folder to LD_LIBRARY_PATH"
    elif (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) and "No CUDA GPUs" in complaint:
        cause = f"CUDA_VISIBLE_DEVICES={visible} names no GPU; set it to one that `nvidia-smi -L` lists"
    else:
        said = re.search(r"Error \d+: [^(\n]+", complaint) or re.match(r"[^.(\n]*", complaint)
        detail = f" ({said[0].strip()})" if said and said[0] else ""
        cause = f"CUDA does not start{detail}; see what `nvidia-smi` says, and reboot if it persists"
    return _sentence(card, cause)


def misfit(card: Card, driver: str, built_for: str | None, complaint: str) -> str | None:
    """A sentence, if PyTorch's build is the wrong one for this card or this version of the driver."""
    runs = _newest_cuda(driver, complaint)
    if not built_for:
        cause = "it is a CPU-only build"
    elif "no kernel image" in complaint:
        level = " (compute capability {}.{})".format(*card.capability) if card.capability else ""
        age = "new" if card.capability and card.capability >= (10, 0) else "old"
        cause = f"the card{level} is too {age} for its CUDA {built_for} build"
    elif "too old" in complaint or (runs is not None and runs < int(built_for.partition(".")[0])):
        version = f"version {driver}" if driver else f"for CUDA {runs}" if runs else "as installed"
        cause = f"NVIDIA's driver ({version}) is too old for its CUDA {built_for} build"
    else:
        return None
    return _sentence(card, f"{cause}; {_cure(card, runs)}")


def _newest_cuda(driver: str, complaint: str) -> int | None:
    """The major version of the newest CUDA that the driver runs."""
    if found := re.search(r"found version (\d+)", complaint):
        return int(found[1]) // 1000
    if not driver:
        return None
    branch = int(driver.partition(".")[0])
    return max((cuda for cuda, least in _LEAST_DRIVERS.items() if branch >= least), default=11)


def _cure(card: Card, runs: int | None) -> str:
    builds = [b for b in _BUILDS if not card.capability or b.oldest <= card.capability <= b.newest]
    if not builds:
        return "no build runs on so old a card, so fit a newer one"
    if fitting := [build for build in builds if runs is None or build.cuda <= runs]:
        return f"run `{_install(fitting[0])}`"
    least = _LEAST_DRIVERS[builds[0].cuda]
    return f"upgrade the driver to {least} or later and run `{_install(builds[0])}`"


def _install(build: Build) -> str:
    pip = f"{shlex.quote(sys.executable)} -m pip"
    return f"{pip} install --force-reinstall torch --index-url https://download.pytorch.org/whl/{build.tag}"


def _sentence(card: Card, cause_and_cure: str) -> str:
    return f"PyTorch cannot use {card.name} because {cause_and_cure}, or use --device cpu."
