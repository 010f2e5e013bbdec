"""The names of the scalars that the trainer itself adds to `train` rows, beside those of the parts."""

DIAGNOSTICS, ACTIONS, MACHINE, ROUND = GROUPS = ("diagnostics/", "actions/", "machine/", "round_ms/")
PHASES = ("choosing", "emulator", "acting", "updating", "upkeep")  # of a round, in order


def is_measurement(name: str) -> bool:
    return name.startswith(GROUPS)
