"""The process around the loop: commands, checkpoints, history, evaluations and the game on show."""
