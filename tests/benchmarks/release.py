"""Each preset against an earlier release: `python -m tests.benchmarks.release CHECKOUT [PRESET ...]`.

CHECKOUT holds that release, which must be able to run in this environment.
"""

import os
import sys
from pathlib import Path

from tests.benchmarks import turns

if __name__ == "__main__":
    earlier = os.environ | {"PYTHONPATH": str(Path(sys.argv[1]).resolve())}
    no_compiler = os.environ | {"CXX": "/absent/g++"}
    for preset in sys.argv[2:] or ("nature", "fast", "rainbow", "drqn"):
        print(preset)
        with turns.scratch():
            flags = ("SpaceInvaders", "--preset", preset)
            contenders = {
                "compiled": turns.Ours("compiled", *flags).speed,
                "earlier": turns.Ours("earlier", *flags, env=earlier).speed,
                "no compiler": turns.Ours("eager", *flags, env=no_compiler).speed,
            }
            assert "Updates run compiled" in Path("compiled/train.log").read_text()
            assert "Compiling failed" in Path("eager/train.log").read_text()
            speeds = turns.alternate(contenders, turns=7, seconds=3)
        for name in ("compiled", "no compiler"):
            turns.print_ratio(speeds, name, "earlier")
