"""Whether a run is working, judged from its settings and its history alone. Start at `verdict.py`."""
