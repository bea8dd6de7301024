"""Results for people and spreadsheets: JSON lines, CSV, and a recording's HTML page."""
