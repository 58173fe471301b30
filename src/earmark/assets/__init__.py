"""Files that ship in the package: models, engine presets and example clips."""

from pathlib import Path

ASSETS = Path(__file__).parent
