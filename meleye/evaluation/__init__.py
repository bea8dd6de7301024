"""Scores from results and labels. Nothing here takes a model."""
