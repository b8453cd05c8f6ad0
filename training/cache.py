"""Where the scripts keep work that can be made again."""

from pathlib import Path

RUNS = Path(__file__).parent.parent / "runs"
