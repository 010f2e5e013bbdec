"""The check that a GPU has enough to do."""

from dqn_tui.health.evidence import Evidence
from dqn_tui.health.finding import Finding
from dqn_tui.runs.messages import Level
from dqn_tui.runs.scalars import MACHINE, PHASES, ROUND
from dqn_tui.text import units

# At best, the emulators leave a large GPU waiting for most of a round, so a low load alone is no fault.
_LOW_LOAD, _IDLE_LOAD, _ENOUGH_CORES = 0.25, 0.05, 8


def starved_gpu(evidence: Evidence) -> Finding | None:
    settings, load = evidence.settings, evidence.typical(MACHINE + "gpu_load")
    if load is None or load >= _LOW_LOAD:
        return None
    phases = {phase: evidence.typical(ROUND + phase) or 0 for phase in PHASES}
    cores, total = evidence.typical(MACHINE + "cpu_cores") or 0, sum(phases.values())
    slowest, run = max(phases, key=phases.__getitem__), units.shell_word(evidence.run)
    restart = f"dqn-tui stop {run}; dqn-tui resume {run}"
    level, command = Level.WARNING, f"dqn-tui bench --game {settings.game} --preset {settings.preset}"
    if slowest == "emulator" and cores < min(settings.envs, _ENOUGH_CORES):
        cause = f"The {settings.envs} games share {cores:g} of the CPU's cores; give the job one for each."
        command = f"{restart} --threads 0" if settings.threads else command
    elif slowest == "updating" and not settings.cuda_graph:
        cause, command = (
            "Without CUDA graphs, the host sends each kernel by itself.",
            f"{restart} --cuda-graph",
        )
    elif load < _IDLE_LOAD:
        cause = "See whether other work is taking this job's cores."
    else:
        level, cause, command = Level.HEALTHY, "That is usual, and it has room for a second run.", ""
    return Finding(
        "starved_gpu",
        level,
        f"the GPU is starved: it is busy {load:.0%} of the time",
        f"The GPU is busy {load:.0%} of the time. Of a round's {total:.1f} ms, the largest part is "
        f"{phases[slowest]:.1f} ms ({slowest}). {cause}",
        command,
    )
