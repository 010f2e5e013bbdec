"""Our trainer against Stable-Baselines3's: `python -m tests.benchmarks.peers [GAME ...]`."""

import sys
from pathlib import Path

from tests.benchmarks import turns

SB3 = Path(__file__).resolve().with_name("sb3.py")


def sb3(variant, game, device="cpu"):
    return turns.Waiting("-P", SB3, variant, game, device)


if __name__ == "__main__":
    for game in sys.argv[1:] or ["SpaceInvaders", "Breakout", "Seaquest"]:
        print(game)
        with turns.scratch():
            contenders = {
                "ours": turns.Ours("auto", game).speed,
                "SB3 usual": sb3("usual", game).ready().turn,
                "ours in float32": turns.Ours("float32", game, "--precision", "float32").speed,
                "SB3 fastest": sb3("fastest", game).ready().turn,
            }
            speeds = turns.alternate(contenders, turns=7, seconds=3)
        for pair in (("ours", "SB3 usual"), ("ours", "SB3 fastest"), ("ours in float32", "SB3 usual")):
            turns.print_ratio(speeds, *pair)
