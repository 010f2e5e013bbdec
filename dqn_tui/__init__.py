"""Watch the DQN of Mnih et al. (2015) learn to play Atari in your terminal."""

__version__ = "0.1.0"
