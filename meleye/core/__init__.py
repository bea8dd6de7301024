"""Conventions and records that every other package shares."""
