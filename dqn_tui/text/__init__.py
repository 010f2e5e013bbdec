"""Errors, counts, sizes and durations, in words for people."""
