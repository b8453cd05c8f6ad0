"""Where the scripts keep work that can be made again, and how they say that more is left."""

from pathlib import Path

RUNS = Path(__file__).parent.parent / "runs"
UNFINISHED = 75
"""The exit status of a script whose time ran out. The same command goes on from there."""
