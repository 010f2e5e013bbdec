"""Whether this machine can train the default preset. Unlike the checks of a run, these load PyTorch."""

import importlib.util
import os
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

from dqn_tui.config import footprint
from dqn_tui.config.settings import Settings
from dqn_tui.devices import cuda, hardware, machine, nvidia
from dqn_tui.health.finding import Finding
from dqn_tui.runs.directory import RUNS
from dqn_tui.runs.messages import Level
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

_DEFAULT = Settings(game="SpaceInvaders")
_EXAMPLE = f"dqn-tui --game {_DEFAULT.game}"
_LEAST_REPLAY, _ENOUGH_CORES = 10_000, 8


def _fine(name: str, message: str) -> Finding:
    return Finding(name, Level.HEALTHY, "", message)


def check() -> list[Finding]:
    try:
        host = hardware.choose("auto")
    except UserError as error:
        gpu_bytes, gpu = 0, Finding("gpu", Level.FAILING, "the GPU cannot be used", str(error))
    else:
        gpu_bytes = cuda.free_memory(host.device) if host.on_gpu else 0
        gpu = _gpu(host, gpu_bytes)
    on_gpu = gpu.level is Level.HEALTHY
    return [
        gpu,
        _driver(),
        compiler(on_gpu),
        _cores(on_gpu),
        memory(machine.free_memory(), gpu_bytes),
        disk(),
    ]


def _gpu(host: hardware.Hardware, free_bytes: int) -> Finding:
    if host.on_gpu:
        return _fine(
            "gpu", f"{cuda.name_of(host.device)} as {host.device}, with {units.size(free_bytes)} free."
        )
    message = f"{host.note}, so runs train on the CPU, where the `fast` preset gets furthest."
    return Finding("gpu", Level.WARNING, "there is no GPU to train on", message, f"{_EXAMPLE} --preset fast")


def _driver() -> Finding:
    found = nvidia.survey()
    if found.version:
        return _fine("driver", f"NVIDIA's driver is {found.version}. {cuda.build()}.")
    if not found.cards:
        return _fine("driver", f"There is no NVIDIA card, so none is needed. {cuda.build()}.")
    message = (
        f"NVIDIA's driver does not answer ({found.state.name.lower().replace('_', ' ')}). {cuda.build()}."
    )
    return Finding("driver", Level.WARNING, "the GPU's driver does not answer", message, "nvidia-smi")


def compiler(on_gpu: bool) -> Finding:
    """`torch.compile` builds a Python module: in C around Triton's kernels, and for a CPU in C++."""
    variable, usual, language = ("CC", "gcc", "c") if on_gpu else ("CXX", "g++", "c++")
    program = os.environ.get(variable) or usual
    command = [program, "-fsyntax-only", f"-I{sysconfig.get_path('include')}", f"-x{language}", "-"]
    if not shutil.which(program):
        lack = f"{shlex.quote(program)} is not installed"
    elif subprocess.run(command, input=b"#include <Python.h>\n", capture_output=True).returncode:
        lack = f"{shlex.quote(program)} cannot compile Python.h, which is in Python's development package"
    elif on_gpu and not importlib.util.find_spec("triton"):
        lack = "Triton is not installed"
    else:
        return _fine("compiler", f"{shutil.which(program)} works, as torch.compile needs.")
    message = f"{lack}, so updates will not be compiled, and will be slower."
    return Finding(
        "compiler", Level.WARNING, "torch.compile cannot work", message, f"{_EXAMPLE} --no-compile"
    )


def _cores(on_gpu: bool) -> Finding:
    cores = machine.cores()
    message = f"This job may use {cores} of the CPU's cores."
    if on_gpu and cores < _ENOUGH_CORES:
        message += (
            f" The GPU will wait for the {_DEFAULT.envs} emulators, which are fastest with a core each."
        )
        return Finding("cores", Level.WARNING, "there are too few cores for a GPU", message, "dqn-tui bench")
    return _fine("cores", message)


def memory(host_bytes: int, gpu_bytes: int) -> Finding:
    replay = footprint.replay_bytes(_DEFAULT.replay_capacity)
    host_room, gpu_room = host_bytes - footprint.HOST_RESERVE, gpu_bytes - footprint.GPU_RESERVE
    message = f"{units.size(host_bytes)} is free. The default replay takes {units.size(replay)}"
    if replay <= (room := max(host_room, gpu_room)):
        return _fine("memory", f"{message}, and fits {'on the GPU' if replay <= gpu_room else 'in that'}.")
    fits = int(0.95 * _DEFAULT.replay_capacity * room / replay) // _LEAST_REPLAY * _LEAST_REPLAY
    if fits <= 0:
        return Finding("memory", Level.FAILING, "memory is short", f"{message}, and no run would fit.")
    command = f"{_EXAMPLE} --replay-capacity {fits}"
    return Finding("memory", Level.WARNING, "memory is short", f"{message}, and does not fit.", command)


def disk() -> Finding:
    folder = (RUNS if RUNS.is_dir() else Path()).absolute()
    if not os.access(folder, os.W_OK | os.X_OK):
        message = f"You cannot write to {folder}; change to a folder where you can, or give --run-dir."
        return Finding("disk", Level.FAILING, "runs cannot be stored here", message)
    free, needed = shutil.disk_usage(folder).free, footprint.disk(_DEFAULT)
    message = f"{units.size(free)} is free in {folder}. A whole run takes about {units.size(needed)}."
    if free < needed:
        return Finding("disk", Level.WARNING, "the disk is nearly full", message, f"dqn-tui clean {RUNS}")
    return _fine("disk", message)
