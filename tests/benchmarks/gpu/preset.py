"""One preset as a `turns.Waiting` process: `dqn-tui bench`'s figures, and a profile of its kernels."""

import json
import sys

import msgspec
from torch import profiler

from dqn_tui.config import presets
from dqn_tui.trainer import bench

SMALL = {"compile": False, "envs": 2, "batch_size": 2, "warmup_steps": 40, "held_out_states": 2, "threads": 1}


def kernel_table(learning):
    on_gpu = learning.host.on_gpu
    rounds, activity = (20, profiler.ProfilerActivity.CUDA) if on_gpu else (2, profiler.ProfilerActivity.CPU)
    with profiler.profile(activities=[activity]) as profile:
        for _ in range(rounds):
            learning.accelerator.play_round()
        learning.host.synchronise()
    kernels = [
        (kernel.self_device_time_total if on_gpu else kernel.self_cpu_time_total, kernel.count, kernel.key)
        for kernel in profile.key_averages()
    ]
    kernels = sorted((kernel for kernel in kernels if kernel[0]), reverse=True)
    total = (
        sum(kernel[0] for kernel in kernels),
        sum(kernel[1] for kernel in kernels),
        "all, some side by side",
    )
    rows = [
        f"{time / rounds:10.1f} {count / rounds:7.1f}  {name[:110]}"
        for time, count, name in (total, *kernels)
    ]
    return "\n".join(["µs a round   calls  kernel", *rows, ""])


if __name__ == "__main__":
    preset, game, device = sys.argv[1:]
    values = {"game": game, "preset": preset, "device": device}
    settings, notices = presets.build(values | (SMALL if device == "cpu" else {})), []
    learning = bench.begin_learning(settings, notices.append)
    print("ready", flush=True)
    for line in sys.stdin:
        result = msgspec.to_builtins(bench.time_parts(settings, learning, lambda _: None, float(line)))
        print(json.dumps(result | {"notices": notices, "kernels": kernel_table(learning)}), flush=True)
