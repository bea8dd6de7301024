"""Whole recordings: tables of samples and events, gaze from a fitted eyeball, calibration, reflexes and PERCLOS."""
