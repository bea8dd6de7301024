"""Judging an iris for enrolment, and unwrapping it for a matcher."""
