"""Heads, which turn features into Q-values and own the loss. `--head` chooses one."""
