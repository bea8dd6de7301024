"""Measurements from landmarks and pixels."""
