"""Pictures for the demo. `CREDITS.md` gives their source."""
