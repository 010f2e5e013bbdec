"""How ε falls. It is here, and not with the explorers, because the dashboard draws it without PyTorch."""

import math


def linear(step: int, warmup_steps: int, start: float, end: float, decay_steps: float) -> float:
    learning_steps = step - warmup_steps
    if learning_steps < 0:
        return 1.0
    return end if learning_steps >= decay_steps else start + (end - start) * learning_steps / decay_steps


def exponential(
    step: int, warmup_steps: int, start: float, end: float, time_constant_steps: float, off_steps: float
) -> float:
    if step < warmup_steps:
        return 1.0
    return end + (start - end) * math.exp(-step / time_constant_steps) if step < off_steps else 0.0
