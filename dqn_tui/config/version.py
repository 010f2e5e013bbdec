"""The version of dqn-tui, which every state and weights file records."""

VERSION = "0.3.0.dev0"
