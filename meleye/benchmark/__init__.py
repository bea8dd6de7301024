"""Timing meleye on this computer, beside MediaPipe where that is installed."""
