"""One Textual app for each command that has a screen."""
