"""Networks, which turn screens into features. `--network` chooses one."""
