"""The panels of the dashboard, one to a file."""
