"""The work that needs torch: training, evaluating, playing and benchmarking."""
