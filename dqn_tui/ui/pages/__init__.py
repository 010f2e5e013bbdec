"""The pages that a viewer can show: which panels each has, and what they are given to draw."""
