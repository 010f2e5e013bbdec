"""Explorers, which turn Q-values into actions. `--exploration` chooses one."""
