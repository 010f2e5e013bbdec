"""Screens and series to terminal cells, as pure functions."""
