"""One step of play and one update, made on a copy of an agent and recorded for `dqn-tui explain`."""
