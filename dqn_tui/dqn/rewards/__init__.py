"""Rewards to learn from. `--reward` chooses one; scores stay the game's own."""
