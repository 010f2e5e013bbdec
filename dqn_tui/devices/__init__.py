"""Choosing a device, and the speed that is put around the algorithm from outside."""
