"""The algorithm: tensors in, tensors out, and no thread, clock or file. Start at `loop.py`."""
