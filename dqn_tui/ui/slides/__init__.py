"""The pages of `dqn-tui explain`: what each says and draws, for the screen and for plain text."""
