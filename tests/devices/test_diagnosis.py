"""A GPU that PyTorch cannot use stops a run, and one that was never given does not. All are simulated."""

import functools
import os
import warnings

import pynvml
import pytest
import torch

from dqn_tui.devices import hardware, nvidia
from dqn_tui.devices.hardware import CPU
from dqn_tui.text.errors import UserError

TOO_OLD = "CUDA initialization: The NVIDIA driver on your system is too old (found version {}). Please update"
ERROR = "CUDA initialization: Unexpected error from cudaGetDeviceCount(). Did you run some? Error {} (Trig"
A100, V100, K80, RTX_5090 = ("A100", (8, 0)), ("V100", (7, 0)), ("K80", (3, 7)), ("RTX 5090", (12, 0))
ON_THE_BUS = {"sys/bus/pci/devices/0/vendor": "0x10de\n", "sys/bus/pci/devices/0/class": "0x030200\n"}
LOADED = ON_THE_BUS | {"proc/driver/nvidia/version": ""}
NO_LIBRARY, NOT_LOADED = pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED
OLD_DRIVER = {"cards": [A100], "driver": "550.54.15", "warning": TOO_OLD.format(12040)}


@pytest.fixture
def simulate(monkeypatch, tmp_path):
    def machine(cards=(), driver="580.65", nvml=0, build="13.2", warning="", files=(), smi="", env=()):
        def start_nvml():
            if nvml:
                raise pynvml.NVMLError(nvml)

        def start_cuda():
            raise RuntimeError("No CUDA GPUs are available")

        def is_available():
            if warning:
                warnings.warn(warning, stacklevel=1)
            return False

        for name, text in {**dict(files), "nvidia-smi": f"#!/bin/sh\necho '{smi}'"}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        (tmp_path / "nvidia-smi").chmod(0o700)
        monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path), **dict(env)})
        monkeypatch.setattr(nvidia, "survey", functools.partial(nvidia.survey, tmp_path))
        monkeypatch.setattr(pynvml, "nvmlInit", start_nvml)
        monkeypatch.setattr(pynvml, "nvmlSystemGetDriverVersion", lambda: driver)
        monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: len(cards))
        monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", lambda index: cards[index])
        monkeypatch.setattr(pynvml, "nvmlDeviceGetName", lambda card: card[0])
        monkeypatch.setattr(pynvml, "nvmlDeviceGetCudaComputeCapability", lambda card: card[1])
        monkeypatch.setattr(torch.cuda, "is_available", is_available)
        monkeypatch.setattr(torch.cuda, "init", start_cuda)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: bool(build))
        monkeypatch.setattr(torch.version, "cuda", build)

    return machine


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        (
            OLD_DRIVER,
            r"A100 because .* \(version 550.54.15\) is too old for its CUDA 13.2 .* pip install .*cu126`",
        ),
        (OLD_DRIVER | {"warning": ""}, "too old .*cu126`"),
        (OLD_DRIVER | {"cards": [RTX_5090], "driver": "570.1"}, "too old .*cu128`"),
        (OLD_DRIVER | {"driver": "470.1", "warning": TOO_OLD.format(11040)}, "upgrade the driver to 580"),
        (OLD_DRIVER | {"env": {"SLURM_JOB_ID": "1", "CUDA_VISIBLE_DEVICES": "0"}}, "too old"),
        (
            OLD_DRIVER | {"nvml": NO_LIBRARY, "files": {".dockerenv": ""}},
            r"\(for CUDA 12\) is too old .*cu126`",
        ),
        ({"cards": [A100], "build": None}, "CPU-only build; run .*cu130`"),
        ({"cards": [V100], "build": None}, "CPU-only build; run .*cu126`"),
        ({"cards": [K80], "build": None}, "no build runs on so old a card"),
        ({"nvml": NO_LIBRARY, "smi": "A100, 8.0, 535.1", "build": None}, "A100 .* CPU-only .*cu126`"),
        ({"nvml": NO_LIBRARY, "smi": "A100, 8.0, 580.1"}, "LD_LIBRARY_PATH"),
        ({"nvml": NO_LIBRARY, "files": LOADED}, "LD_LIBRARY_PATH"),
        ({"nvml": NO_LIBRARY, "files": ON_THE_BUS}, "not loaded; run `sudo modprobe nvidia` or install"),
        ({"nvml": NOT_LOADED, "files": ON_THE_BUS}, "not loaded"),
        ({"nvml": pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH}, "differ in version.*reboot"),
        ({"nvml": pynvml.NVML_ERROR_NO_PERMISSION, "files": LOADED}, "may not open"),
        ({"cards": [A100], "warning": ERROR.format("803: unsupported")}, "differ in version"),
        ({"cards": [A100], "warning": ERROR.format("802: not ready")}, r"start \(Error 802: not ready\);"),
        ({"cards": [A100], "env": {"CUDA_VISIBLE_DEVICES": "3"}}, "CUDA_VISIBLE_DEVICES=3 names no GPU"),
    ],
)
def test_an_unusable_gpu_is_an_error_with_its_cause_and_cure(simulate, recwarn, machine, words):
    simulate(**machine)
    for device in ("auto", "cuda"):
        with pytest.raises(UserError, match=rf"^PyTorch cannot use .*{words}.*, or use --device cpu\.$"):
            hardware.choose(device)
    assert hardware.choose("cpu").device == CPU
    assert not recwarn


@pytest.mark.parametrize(
    "machine",
    [
        *(OLD_DRIVER | {"env": {"CUDA_VISIBLE_DEVICES": hidden}} for hidden in ("", "-1", "NoDevFiles")),
        OLD_DRIVER | {"env": {"SLURM_JOB_ID": "1"}},
        OLD_DRIVER | {"cards": [], "files": LOADED},  # a control group with none
        OLD_DRIVER | {"nvml": NOT_LOADED},  # a cluster's image, on a node with no card
        {"nvml": NO_LIBRARY},
        {"nvml": NO_LIBRARY, "build": None},
        {"nvml": NO_LIBRARY, "files": LOADED | {".dockerenv": ""}},
        {"nvml": NOT_LOADED, "files": LOADED, "env": {"KUBERNETES_SERVICE_HOST": "cluster"}},
        {"nvml": NO_LIBRARY, "warning": ERROR.format("34: CUDA driver is a stub library")},
        {"nvml": NO_LIBRARY, "files": ON_THE_BUS | {"sys/bus/pci/devices/0/class": "0x040300\n"}},
    ],
)
def test_with_no_gpu_given_the_cpu_trains(simulate, machine):
    simulate(**machine)
    host = hardware.choose("auto")
    assert host.device == CPU and host.note


@pytest.mark.parametrize(
    ("card", "build", "words"),
    [
        (V100, "13.2", r"V100 because the card \(compute capability 7.0\) is too old .*cu126`"),
        (RTX_5090, "12.6", "is too new for its CUDA 12.6 build.*cu130`"),
    ],
)
def test_a_card_that_the_build_has_no_code_for(simulate, monkeypatch, card, build, words):
    def compute(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for")

    simulate([card], build=build)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: card[0])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: card[1])
    monkeypatch.setattr(torch, "ones", compute)
    with pytest.raises(UserError, match=words):
        hardware.choose("auto")
