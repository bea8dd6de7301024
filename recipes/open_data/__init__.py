"""Openly licensed pictures: where they come from, and how open models label them."""
