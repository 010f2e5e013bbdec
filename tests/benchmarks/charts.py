"""Times `dqn-tui compare` and the dashboard's large chart on a real terminal, with few runs and with many.

python -m tests.benchmarks.charts

The targets are 1.5 s to open with 20 runs of 50M steps, and 50 ms for a key.
"""
