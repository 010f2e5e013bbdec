"""The home screen: every run and sweep in one table, and the commands that act on them."""
