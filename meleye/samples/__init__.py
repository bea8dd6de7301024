"""Pictures for the demo and the benchmark. `CREDITS.md` gives their source."""

from pathlib import Path

PHOTOGRAPH = Path(__file__).with_name("astronaut.jpg")
CLOSE_UP = Path(__file__).with_name("infrared_style.png")
