"""The dialogs of the dashboard."""
