"""The trained agents that come with dqn-tui. Each is a file here, named after its game."""

from pathlib import Path


def by_game() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.safetensors"))}
